"""Storage of a run's configuration and revision counter."""

from linepatrol.storage.records import RunConfig
from linepatrol.storage.repositories.base import Repository
from linepatrol.utils.errors import RefusedError


class RunConfigRepository(Repository):
    def find_run_config(self) -> RunConfig | None:
        text = self._query_value("SELECT json FROM run_config")
        return RunConfig.model_validate_json(text) if text else None

    def get_run_config(self) -> RunConfig:
        if run_config := self.find_run_config():
            return run_config
        raise RefusedError(
            f"Run '{self._run_directory}' is empty, because its inspection never began. "
            "Run the inspection again."
        )

    def save_run_config(self, run_config: RunConfig) -> None:
        sql = "REPLACE INTO run_config (rowid, revision, json) VALUES (1, ?, ?)"
        self._execute_sql(sql, self.get_revision() + 1, run_config.model_dump_json())

    def get_revision(self) -> int:
        """Return a counter of changes to images, files, towers and configuration, not to review."""
        return self._query_value("SELECT revision FROM run_config") or 0

    def increment_revision(self) -> None:
        self._execute_sql("UPDATE run_config SET revision = revision + 1")
