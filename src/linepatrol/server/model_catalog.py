"""The models that a workspace offers, by ID."""

from pathlib import Path

from linepatrol.inference.config import DEFAULT_MODEL
from linepatrol.jobs.model_records import ActiveModel
from linepatrol.model_io.registry import MODEL_FILE_NAME, list_bundled_models
from linepatrol.server.workspace import Workspace
from linepatrol.utils.coded_errors import CodedError


def find_models(workspace: Workspace) -> dict[str, Path]:
    directory = workspace.models_directory
    files = {path.name: path for path in directory.glob("*.onnx")}
    files |= {path.parent.name: path for path in directory.glob(f"[!.]*/{MODEL_FILE_NAME}")}
    return list_bundled_models() | {f"models/{name}": files[name] for name in sorted(files)}


def resolve_model(workspace: Workspace, model_id: str) -> str:
    if (path := find_models(workspace).get(model_id)) is None:
        raise CodedError(
            "model_not_found", f"There is no model '{model_id}'. Choose another.", model=model_id
        )
    if model_id in list_bundled_models():
        return model_id
    return str(path.parent if path.name == MODEL_FILE_NAME else path)  # Runs show its last part.


def read_active_model(workspace: Workspace) -> ActiveModel:
    """Return the default for new flights. A model that was deleted counts as never chosen."""
    stored, models = ActiveModel.read_record(workspace.models_directory), find_models(workspace)
    choices = [i for i in (stored.model, stored.previous) if i in models] if stored else []
    model, *previous = choices or [DEFAULT_MODEL]
    return ActiveModel(model=model, previous=next(iter(previous), None))
