"""The arguments, options and exit codes that several commands share."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from linepatrol.inference.config import DetectorConfig

type _Command = Callable[..., None]

EXIT_INCOMPLETE = 1  # The job finished, but some inputs were unreadable or a check found errors.
EXIT_REFUSED = 2

ModelOption = Annotated[
    str,
    Option(
        metavar="M",
        help="A bundled model, a training directory or an .onnx file (also YOLO or RF-DETR).",
    ),
]
HostOption = Annotated[
    str, Option(metavar="ADDRESS", help="Address to bind; a non-loopback one requires a token.")
]

_DATASET_FORMATS = "Pascal VOC, YOLO, COCO, CVAT, Label Studio or LabelMe"
DatasetArgument = Annotated[Path, Argument(metavar="DATA", help=f"A {_DATASET_FORMATS} dataset.")]
DatasetsArgument = Annotated[
    list[Path], Argument(metavar="DATA...", help=f"{_DATASET_FORMATS} datasets.")
]
RenameOption = Annotated[
    list[str] | None,
    Option(metavar="OLD=NEW", help="Rename or merge a class, or drop it with OLD=; repeatable."),
]
ClassesOption = Annotated[
    Path | None, Option(metavar="FILE", help="TOML file of class roles, parents and display names.")
]

_DETECTOR_OPTIONS = {
    "defect_model": Annotated[
        str | None, Option(metavar="M", help="A second model, for the defects on each component.")
    ],
    "classes": ClassesOption,
    "effort": Annotated[
        str, Option(metavar="E", help="fast, standard (adds close-ups) or thorough (adds tiles).")
    ],
    "min_score": Annotated[
        float | None, Option(metavar="S", help="Override the score threshold of every class.")
    ],
    "suppression": Annotated[
        str | None,
        Option(
            metavar="S", help="voting, nms, soft-linear or soft-gaussian (default: the model's)."
        ),
    ],
    "runtime": Annotated[str, Option(metavar="R", help="openvino or onnxruntime.")],
    "device": Annotated[str, Option(metavar="D", help="cpu, or cuda for an NVIDIA GPU.")],
}


def expand_detector_options(**annotation_overrides: object) -> Callable[[_Command], _Command]:
    """Replace a command's `detector_options` parameter with one option per key of its TypedDict.

    The command receives the values as a dictionary. `annotation_overrides` replaces the
    annotations, and so the help, of single options.
    """

    def decorate_command(command: _Command) -> _Command:
        parameters = [*signature(command).parameters.values()]
        option_names = command.__annotations__["detector_options"].__annotations__
        index = [parameter.name for parameter in parameters].index("detector_options")
        parameters[index : index + 1] = [
            Parameter(
                name,
                Parameter.KEYWORD_ONLY,
                default=getattr(DetectorConfig, name),
                annotation=annotation,
            )
            for name, annotation in (_DETECTOR_OPTIONS | annotation_overrides).items()
            if name in option_names
        ]

        @wraps(command)
        def run_command(**arguments: Any) -> None:
            detector_options = {name: arguments.pop(name) for name in option_names}
            command(**arguments, detector_options=detector_options)

        # Typer reads the parameters from these two attributes.
        run_command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {p.name: p.annotation for p in parameters}
        return run_command

    return decorate_command


def parse_renames(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if pair.count("=") != 1:
            raise BadParameter(f"Expected OLD=NEW, got {pair!r}", param_hint="--rename")
    return dict(pair.split("=") for pair in pairs or ())
