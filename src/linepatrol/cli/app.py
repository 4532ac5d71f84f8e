"""The Typer application, and the commands detect, evaluate and models.

Commands import NumPy, Rich and their workflows only when they run, so that `--help` is fast.
"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option, Typer

import linepatrol
from linepatrol import cli
from linepatrol.cli import data, inspect, register, server, teach, train, watch
from linepatrol.cli.options import (
    EXIT_INCOMPLETE,
    ClassesOption,
    DatasetArgument,
    ModelOption,
    RenameOption,
    expand_detector_options,
    parse_renames,
)
from linepatrol.inference.config import (
    DEFAULT_MODEL,
    DetectorOptions,
)

# Help is plain text, because importing Rich would double its start-up time.
app = Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
app.add_typer(inspect.app)
app.add_typer(register.app, name="register")
app.add_typer(server.app)
app.add_typer(watch.app)
app.add_typer(teach.app)
app.add_typer(data.app, name="data")
app.add_typer(train.app)


@app.callback(invoke_without_command=True)
def _handle_global_options(
    context: Context,
    version: Annotated[bool, Option("--version", help="Show the version and exit.")] = False,
) -> None:
    """Find components and defects in photos of power lines."""
    if version:
        from importlib import metadata

        print(f"linepatrol {metadata.version('linepatrol')}")
        raise Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
@expand_detector_options()
def detect(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Photos or directories.")],
    model: ModelOption = DEFAULT_MODEL,
    *,
    detector_options: DetectorOptions,
) -> None:
    """Print each photo's detections as a line of JSON."""
    from linepatrol.inference.results import UnreadPhoto

    exit_code = 0
    for result in linepatrol.detect(paths, model, **detector_options):
        print(result.to_json(), flush=True)
        if isinstance(result, UnreadPhoto):
            print(f"Not inspected: {result.path}: {result.error}", file=sys.stderr)
            exit_code = EXIT_INCOMPLETE
    raise Exit(exit_code)


@app.command()
@expand_detector_options()
def evaluate(
    data: DatasetArgument,
    model: Annotated[
        str | None, Option(metavar="M", help=f"The model to score (default {DEFAULT_MODEL}).")
    ] = None,
    predictions: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Score detect output, or COCO or Ultralytics results, instead."
        ),
    ] = None,
    *,
    detector_options: DetectorOptions,
    only: Annotated[
        list[str] | None, Option(metavar="CLASS", help="Score this class only; repeatable.")
    ] = None,
    rename: RenameOption = None,
    include_training_photos: Annotated[
        bool,
        Option("--include-training-photos", help="Also score the model's training photos."),
    ] = False,
    corruptions: Annotated[
        bool, Option("--corruptions", help="Also score under noise, bad light and weather.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write evaluation.html here.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print all metrics as JSON.")] = False,
) -> None:
    """Score a model or a predictions file on a labelled dataset."""
    with cli.progress.display_progress() as progress:
        evaluation = linepatrol.evaluate(
            data,
            model,
            predictions=predictions,
            only=only or (),
            rename=parse_renames(rename),
            include_training_photos=include_training_photos,
            corruptions=corruptions,
            out=out,
            progress=progress,
            **detector_options,
        )
    if as_json:
        print(evaluation.to_json())
    else:
        cli.tables.print_evaluation(evaluation)
    raise Exit(EXIT_INCOMPLETE if evaluation.without_result else 0)


@app.command()
def models(
    model: Annotated[
        str | None, Argument(metavar="[M]", help="A model (default: every bundled model).")
    ] = None,
    classes: ClassesOption = None,
    as_json: Annotated[bool, Option("--json", help="Print each card as a line of JSON.")] = False,
) -> None:
    """Show a model's classes, metrics, training data and terms."""
    from linepatrol.model_io.imported.reader import load_model_card
    from linepatrol.model_io.registry import list_bundled_models

    for name in [model] if model else list_bundled_models():
        card = load_model_card(name, classes)
        if as_json:
            print(card.model_dump_json(ensure_ascii=True))
        else:
            cli.tables.print_model_card(name, card)
