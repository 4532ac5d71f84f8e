"""The commands that require the `train` extra."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli.options import (
    EXIT_INCOMPLETE,
    ClassesOption,
    DatasetsArgument,
    ModelOption,
    RenameOption,
    parse_renames,
)
from linepatrol.experiments.config import (
    DEFAULT_COMPONENT_TARGET,
    DEFAULT_DEFECT_TARGET,
    DEFAULT_MAX_SCALE,
    DEFAULT_SCALED_RECIPE,
    DEFAULT_SEED_COUNT,
)
from linepatrol.inference.config import DEFAULT_MODEL, DEFAULT_SCORE_THRESHOLD
from linepatrol.utils.errors import require_extra
from linepatrol.utils.progress import ProgressCallback, ignore_progress
from linepatrol.workflows.output_directories import DEFAULT_EXPLANATION_DIRECTORY

app = Typer()

RunsDirectoryOption = Annotated[
    Path, Option(metavar="DIR", help="Directory for the runs; existing runs are resumed.")
]
MinutesOption = Annotated[
    float | None, Option(metavar="N", help="Total time budget of each training run.")
]
EpochsOption = Annotated[int | None, Option(metavar="N", help="Train for N epochs instead.")]
TrainingDeviceOption = Annotated[str, Option(metavar="D", help="auto, cpu or cuda.")]


@app.command()
def train(
    data: DatasetsArgument,
    out: Annotated[Path, Option(metavar="DIR", help="New directory for the run and model.")],
    recipe: Annotated[
        str, Option(metavar="R", help="large, a published method or a TOML file.")
    ] = "default",
    start_from: Annotated[
        str | None,
        Option("--from", metavar="M", help="Fine-tune this model (default: ImageNet weights)."),
    ] = None,
    drop_classes: Annotated[
        bool, Option("--drop-classes", help="Drop the classes of --from that DATA lacks.")
    ] = False,
    teacher: Annotated[
        str | None, Option(metavar="M", help="Distil this model or timm network into the new one.")
    ] = None,
    classes: ClassesOption = None,
    rename: RenameOption = None,
    background: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Photos that show none of the classes.")
    ] = None,
    unseen: Annotated[
        list[Path] | None,
        Option(metavar="DATA", help="A dataset of another source, only scored for the model card."),
    ] = None,
    minutes: MinutesOption = None,
    epochs: EpochsOption = None,
    resume: Annotated[bool, Option("--resume", help="Resume the run in --out.")] = False,
    device: TrainingDeviceOption = "auto",
) -> None:
    """Train a model on your own labelled photos."""
    from linepatrol.utils.concurrency import get_torchrun_rank

    is_main_process = not get_torchrun_rank()
    with _require_torch_with_progress(show_progress=is_main_process) as progress:
        trained_model = linepatrol.train(
            data,
            out,
            recipe=recipe,
            start_from=start_from,
            drop_classes=drop_classes,
            teacher=teacher,
            classes=classes,
            rename=parse_renames(rename),
            background=background or (),
            unseen=unseen or (),
            minutes=minutes,
            epochs=epochs,
            resume=resume,
            device=device,
            progress=progress,
        )
    if is_main_process:
        cli.tables.print_model_card(str(trained_model.path), trained_model.card)


@app.command()
def compare(
    data: DatasetsArgument,
    out: RunsDirectoryOption,
    recipe: Annotated[
        list[str] | None, Option(metavar="R", help="Repeatable; the first is the reference.")
    ] = None,
    study: Annotated[
        str | None,
        Option(metavar="S", help="Study of each recipe: ablation, corruptions or splits."),
    ] = None,
    predictions: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Another detector's results; repeatable.")
    ] = None,
    min_score: Annotated[
        float, Option(metavar="S", help="Score threshold for recall and F1 of --predictions.")
    ] = DEFAULT_SCORE_THRESHOLD,
    seeds: Annotated[int, Option(metavar="N", help="Runs per recipe.")] = DEFAULT_SEED_COUNT,
    start_from: Annotated[
        str | None, Option("--from", metavar="M", help="Start every recipe from this baseline.")
    ] = None,
    minutes: Annotated[
        float | None,
        Option(metavar="N", help="Time budget of the first run; the others get as many samples."),
    ] = None,
    epochs: EpochsOption = None,
    input_size: Annotated[
        int | None, Option(metavar="N", help="Override the input size of every recipe.")
    ] = None,
    classes: ClassesOption = None,
    device: TrainingDeviceOption = "auto",
) -> None:
    """Train recipes on equal samples, and score them side by side."""
    with _require_torch_with_progress() as progress:
        from linepatrol.cli.experiment_tables import print_comparison

        rows = linepatrol.compare(
            data,
            out,
            recipe or (),
            study=study,
            predictions=predictions or (),
            min_score=min_score,
            seeds=seeds,
            start_from=start_from,
            minutes=minutes,
            epochs=epochs,
            input_size=input_size,
            classes=classes,
            device=device,
            progress=progress,
        )
    print_comparison(rows, out)


@app.command()
def search_scales(
    data: DatasetsArgument,
    out: RunsDirectoryOption,
    classes: Annotated[Path, Option(metavar="FILE", help="TOML file with each defect's parent.")],
    recipe: Annotated[
        str, Option(metavar="R", help="An EfficientDet recipe.")
    ] = DEFAULT_SCALED_RECIPE,
    target: Annotated[
        float, Option(metavar="AP50", help="Target AP50 of the component model.")
    ] = DEFAULT_COMPONENT_TARGET,
    defect_target: Annotated[
        float, Option(metavar="AP50", help="Target AP50 of the defect model.")
    ] = DEFAULT_DEFECT_TARGET,
    largest: Annotated[
        int, Option(metavar="N", help="Largest EfficientDet scale to train.")
    ] = DEFAULT_MAX_SCALE,
    minutes: MinutesOption = None,
    epochs: EpochsOption = None,
    input_size: Annotated[
        int | None,
        Option(metavar="N", help="Input size of D0 (default 512); the others scale."),
    ] = None,
    device: TrainingDeviceOption = "auto",
) -> None:
    """Find the smallest EfficientDets for components and for their defects."""
    with _require_torch_with_progress() as progress:
        from linepatrol.cli.experiment_tables import print_scale_search

        search = linepatrol.search_scales(
            data,
            out,
            classes,
            recipe=recipe,
            target=target,
            defect_target=defect_target,
            largest=largest,
            minutes=minutes,
            epochs=epochs,
            input_size=input_size,
            device=device,
            progress=progress,
        )
    print_scale_search(search)


@app.command()
def explain(
    photo: Annotated[Path, Argument(metavar="PHOTO")],
    out: Annotated[Path, Option(metavar="DIR", help="Directory for the images.")] = Path(
        DEFAULT_EXPLANATION_DIRECTORY
    ),
    model: ModelOption = DEFAULT_MODEL,
    branch: Annotated[int, Option(metavar="N", help="Branch number; 1 is the finest.")] = 1,
) -> None:
    """Draw a branch's feature maps, their sum, and the attention weights."""
    with _require_torch_with_progress():
        image_paths = linepatrol.explain(photo, out, model, branch=branch)
    print(*image_paths, sep="\n")


@app.command()
def export(
    out: Annotated[Path, Option(metavar="DIR", help="New or empty output directory.")],
    model: ModelOption = DEFAULT_MODEL,
    precision: Annotated[str, Option(metavar="P", help="float32 or int8.")] = "float32",
    photos: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Typical photos for INT8 calibration and the parity check."),
    ] = None,
    size: Annotated[
        str | None, Option(metavar="WxH", help="Fix the input size, such as 640x480.")
    ] = None,
) -> None:
    """Export a model as ONNX and OpenVINO IR, and check both against torch."""
    with _require_torch_with_progress() as progress:
        files = linepatrol.export(
            out, model, precision=precision, photos=photos or (), size=size, progress=progress
        )
    for file in files:
        print(
            f"{file.path}: {'agrees' if file.is_close else 'DOES NOT AGREE'} with torch. Over "
            f"{file.agreement.boxes} boxes, the mean IoU is {file.agreement.mean_iou} "
            f"and scores differ by {file.agreement.mean_score_difference}."
        )
    if not all(file.is_close for file in files):
        print("Pass more --photos that show the model's classes, or use --precision float32.")
        raise Exit(EXIT_INCOMPLETE)


@contextmanager
def _require_torch_with_progress(show_progress: bool = True) -> Iterator[ProgressCallback]:
    display = cli.progress.display_progress() if show_progress else nullcontext(ignore_progress)
    with require_extra("train"), display as progress:
        yield progress
