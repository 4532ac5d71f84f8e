"""`RegisterLink`: the register that the application updates, and the runs that it holds."""

from contextlib import suppress
from pathlib import Path
from typing import Self

from linepatrol.jobs.kinds import REGISTER_ACTOR
from linepatrol.register.run_link import list_candidate_workspaces
from linepatrol.server.events import read_change_signature
from linepatrol.storage.register.store import REGISTER_FILENAME
from linepatrol.storage.run_store import RUN_FILENAME
from linepatrol.utils.errors import RefusedError
from linepatrol.workflows.register import Register


class RegisterLink:
    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace
        self._cache: tuple[object, dict[Path, str]] = (None, {})

    @classmethod
    def create(cls, workspace: Path) -> Self:
        Register.create(workspace, REGISTER_ACTOR)
        return cls(workspace)

    @classmethod
    def find_for_run(cls, run_directory: Path) -> Self | None:
        """Return the link to the register that holds the run."""
        for link in map(cls, list_candidate_workspaces(run_directory)):
            with suppress(RefusedError):
                if run_directory in link.get_run_ids():
                    return link
        return None

    def read_signature(self) -> object:
        return read_change_signature(self.workspace / REGISTER_FILENAME)

    def get_run_ids(self) -> dict[Path, str]:
        """Return the ID of each run of the register, by the directory that it was added from."""
        if (signature := self.read_signature()) != self._cache[0]:
            flights = Register(self.workspace, REGISTER_ACTOR).list_flights()
            self._cache = signature, {f.directory.resolve(): f.run_id for f in flights}
        return self._cache[1]

    def list_run_directories(self) -> list[Path]:
        return [path for path in self.get_run_ids() if (path / RUN_FILENAME).is_file()]
