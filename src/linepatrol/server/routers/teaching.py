"""The examples that teaching can use, what else it requires, and starting it."""

from functools import lru_cache
from pathlib import Path

from fastapi import APIRouter

from linepatrol.jobs.teaching import TeachJob
from linepatrol.reviewing.example_counts import ExampleCounts, count_examples
from linepatrol.server.context import ContextDependency, WorkspaceDependency
from linepatrol.server.events import read_change_signature
from linepatrol.server.job_views import submit_job
from linepatrol.server.model_catalog import find_models, resolve_model
from linepatrol.server.schemas.flights import JobView
from linepatrol.server.schemas.teaching import ClassExamples, TeachingRequirements, TeachRequest
from linepatrol.server.teaching_requirements import check_requirements
from linepatrol.storage.run_store import RUN_FILENAME
from linepatrol.utils.coded_errors import CodedError
from linepatrol.utils.grouping import group_by
from linepatrol.utils.text import sanitize_file_name

router = APIRouter(prefix="/teaching", tags=["teaching"])


@router.get("/requirements")
def get_requirements() -> TeachingRequirements:
    return check_requirements()


@router.get("/examples")
def list_examples(context: ContextDependency) -> list[ClassExamples]:
    entries = [
        (label, run_id, counts)
        for run_id, directory in context.runs.scan_directories().items()
        for label, counts in _count_cached(
            directory, read_change_signature(directory / RUN_FILENAME)
        ).items()
    ]
    entries.sort(key=lambda entry: (entry[0], -entry[2].box_count - entry[2].rejected_count))
    return [
        ClassExamples(
            name=label,
            display=group[0][2].metadata.display,
            photo_count=sum(counts.photo_count for *_, counts in group),
            box_count=sum(counts.box_count for *_, counts in group),
            rejected_count=sum(counts.rejected_count for *_, counts in group),
            run_ids=[run_id for _, run_id, _ in group],
        )
        for label, group in group_by(entries, lambda entry: entry[0]).items()
    ]


@router.post("")
def teach_model(
    context: ContextDependency, workspace: WorkspaceDependency, body: TeachRequest
) -> JobView:
    """Queue a job that teaches `classes` from every run that has examples of them."""
    _require_software(body.is_download_allowed)
    run_ids = {examples.name: examples.run_ids for examples in list_examples(context)}
    for label in body.classes:
        if label not in run_ids:
            message = f"Class '{label}' has no examples. Mark some, or omit the class."
            raise CodedError("class_without_examples", message, label=label)
    name = sanitize_file_name(body.name.strip())
    directory = workspace.models_directory / name
    if (
        directory.exists()
        or name in find_models(workspace)
        or any(job.directory == directory for job in context.jobs.list_jobs())
    ):
        message = f"The workspace has a model or a job '{name}'. Choose another name."
        raise CodedError("model_name_in_use", message, name=name)
    directories = context.runs.scan_directories()
    spec = TeachJob(
        start_model_id=body.start_model,
        start_model=resolve_model(workspace, body.start_model),
        run_directories={i: str(directories[i]) for label in body.classes for i in run_ids[label]},
        classes=body.classes,
        minutes=body.minutes,
    )
    return submit_job(context, spec, directory)


@lru_cache(maxsize=256)
def _count_cached(directory: Path, _signature: object) -> dict[str, ExampleCounts]:
    return count_examples(directory)


def _require_software(is_download_allowed: bool) -> None:
    requirements = check_requirements()
    if requirements.missing_packages:
        raise CodedError(
            "train_extra_missing",
            f"Required package '{requirements.missing_packages[0]}' is not installed. "
            f"Run: {requirements.install_command}",
            command=requirements.install_command,
        )
    if requirements.encoder == "downloadable" and not is_download_allowed:
        raise CodedError(
            "download_not_allowed",
            f"Encoder '{requirements.encoder_repository}' must be downloaded from huggingface.co. "
            "Set 'is_download_allowed'.",
        )
