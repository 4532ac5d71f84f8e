"""The jobs that teach a model and compare it with another. Their directory is the model's."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import override

from linepatrol.jobs.spec import JobSpec
from linepatrol.utils.errors import RefusedError, require_extra
from linepatrol.utils.progress import ProgressCallback


@dataclass(frozen=True)
class CompareJob(JobSpec):
    kind = "compare"
    lane = "compute"

    old_model_id: str
    old_model: str  # Its name or path.
    run_id: str
    run_directory: str

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.jobs.model_records import Comparison
        from linepatrol.reviewing.model_comparison import compare_models

        photos = compare_models(Path(self.run_directory), self.old_model, str(directory), progress)
        comparison = Comparison(old_model=self.old_model_id, run_id=self.run_id, photos=photos)
        comparison.write_record(directory)


@dataclass(frozen=True)
class TeachJob(JobSpec):
    """Teach a model, and compare it with the starting model on the first of the runs."""

    kind = "teach"
    lane = "compute"

    start_model_id: str
    start_model: str  # Its name or path.
    run_directories: dict[str, str]  # By run ID.
    classes: list[str]
    minutes: float

    @override
    def run_job(self, directory: Path, progress: ProgressCallback) -> None:
        from linepatrol.jobs.model_records import TeachingRound, read_json_record
        from linepatrol.teaching.result import RESULT_FILE_NAME, TeachingResult

        # A resumed job may already have its model.
        if not (result := read_json_record(TeachingResult, directory / RESULT_FILE_NAME)):
            with require_extra("train"):
                from linepatrol.workflows.teach import teach
            result = teach(
                self.run_directories.values(),
                directory,
                start_from=self.start_model,
                minutes=self.minutes,
                only=self.classes,
                progress=progress,
            )
        run_ids = [self._find_run_id(p.photo_number, p.path) for p in result.proposals]
        teaching_round = TeachingRound(start_model=self.start_model_id, proposal_run_ids=run_ids)
        teaching_round.write_record(directory)
        first_run = next(iter(self.run_directories.items()))
        CompareJob(self.start_model_id, self.start_model, *first_run).run_job(directory, progress)

    def _find_run_id(self, photo_number: int | None, path: Path) -> str | None:
        from linepatrol.reviewing.teaching_examples import find_image_file
        from linepatrol.storage.run_store import open_run

        for run_id, directory in self.run_directories.items():
            # `get_image` refuses a number that the run lacks.
            with open_run(Path(directory)) as store, suppress(RefusedError):
                image = store.images.get_image(photo_number or 0)
                if find_image_file(image, Path(directory)) == path:
                    return run_id
        return None
