"""The bundled models, and the resolution of a model name or path to its ONNX file."""

from pathlib import Path

from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import PathLike

MODEL_FILE_NAME = "model.onnx"

_BUNDLED_DIRECTORY = Path(__file__).parents[1] / "bundled"


def list_bundled_models() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in _BUNDLED_DIRECTORY.glob("*.onnx")))


def resolve_model_path(model: PathLike) -> Path:
    """Return the ONNX file for a bundled model's name, a training directory or a file path."""
    bundled_paths = list_bundled_models()
    if isinstance(model, str) and model.lower() in bundled_paths:
        return bundled_paths[model.lower()]
    path = Path(model)
    if path.is_file():
        return path
    if (path / MODEL_FILE_NAME).is_file():
        return path / MODEL_FILE_NAME
    if path.is_dir():
        raise RefusedError(
            f"Directory '{path}' contains no {MODEL_FILE_NAME}. Finish its training with --resume."
        )
    raise RefusedError(
        f"Cannot load '{path}': no such model. "
        f"Pass {', '.join(bundled_paths)}, an .onnx file or a training directory."
    )


def get_portable_model_reference(model: PathLike) -> str | Path:
    """Return a bundled model's name, since its path differs by machine, or an absolute path."""
    path = resolve_model_path(model)
    return path.stem if path.parent == _BUNDLED_DIRECTORY else path.absolute()
