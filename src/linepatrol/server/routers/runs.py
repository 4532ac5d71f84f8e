"""The list of runs, and the totals and classes of each."""

from typing import Literal

from fastapi import APIRouter

from linepatrol.reports.i18n import Translator
from linepatrol.reviewing.added_classes import add_class
from linepatrol.server.context import ContextDependency, RunDependency, SnapshotDependency
from linepatrol.server.runs.tower_views import count_review
from linepatrol.server.schemas.runs import (
    ClassView,
    NewClassRequest,
    RunDetails,
    RunList,
    UnreadFileView,
)
from linepatrol.storage.records import RunConfig
from linepatrol.storage.run_store import open_run
from linepatrol.structures.class_metadata import ClassMetadata

router = APIRouter(prefix="/runs", tags=["runs"])


@router.get("")
def list_runs(context: ContextDependency) -> RunList:
    items = context.runs.list_items()
    return RunList(items=items, unavailable=context.runs.list_unavailable_runs())


@router.get("/{run_id}")
def get_run(run: RunDependency, snapshot: SnapshotDependency) -> RunDetails:
    with open_run(run.directory) as store:
        run_config, has_cameras = store.config.get_run_config(), bool(store.cameras.list_cameras())
    flight = snapshot.layout.flight
    return RunDetails(
        id=run.id,
        name=run.directory.name,
        kind="watch" if has_cameras else "flight",
        model=run_config.model,
        effort=run_config.effort,
        language=run_config.language,
        revision=snapshot.revision,
        flight_revision=snapshot.flight_revision,
        classes=[_build_class_view(run_config, name) for name in run_config.classes],
        counts=count_review(
            snapshot.findings.values(), len(flight.photos), len(snapshot.checked_photos)
        ),
        unread_count=sum(bool(file.error) for file in flight.files),
    )


@router.get("/{run_id}/unread-files")
def list_unread_files(
    snapshot: SnapshotDependency, language: Literal["en", "zh"] = "en"
) -> list[UnreadFileView]:
    files, translator = snapshot.layout.flight.files, Translator(language)
    return [
        UnreadFileView(path=str(f.display_path), cause=translator.translate_cause(f.error))
        for f in files
        if f.error
    ]


@router.post("/{run_id}/classes")
def create_class(run: RunDependency, body: NewClassRequest) -> ClassView:
    """Add a class that no model detects, so that a reviewer can draw it."""
    with open_run(run.directory) as store, store.begin_write():
        name = add_class(store, body.name, ClassMetadata(role=body.role, parent=body.parent))
        return _build_class_view(store.config.get_run_config(), name)


def _build_class_view(run_config: RunConfig, name: str) -> ClassView:
    metadata = run_config.classes[name]
    return ClassView(
        name=name,
        role=metadata.role or "defect",
        parent=metadata.parent,
        display=metadata.display,
        is_experimental=name in run_config.experimental_classes,
        is_detected=name in run_config.card.class_metadata,
    )
