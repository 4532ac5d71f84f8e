import shutil

from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.model_io.registry import resolve_model_path
from linepatrol.register.recheck import Rechecker
from linepatrol.storage.run_store import open_run
from support.imported_graphs import draw_red_rectangle, write_rf_detr_model


def test_relative_model_path_is_found_from_another_working_directory(copy_run):
    with open_run(run_directory := copy_run("september")) as store:
        config = store.config.get_run_config().model_copy(update={"model": "own.onnx"})
    assert Rechecker(config, run_directory).detector is None

    shutil.copy(resolve_model_path("hardware"), run_directory.parent / "own.onnx")
    assert Rechecker(config, run_directory).detector.card == config.card


def test_model_without_class_names_gets_those_of_the_run(copy_run, tmp_path):
    model_path, classes_path = write_rf_detr_model(tmp_path / "m.onnx"), tmp_path / "classes.toml"
    classes_path.write_text("[classes]\na={}\nb={}\nc={}\nd={}")
    changes = {"model": str(model_path), "card": load_model_card(model_path, classes_path)}
    with open_run(run_directory := copy_run("september")) as store:
        config = store.config.get_run_config().model_copy(update=changes | {"effort": "fast"})
    photo = draw_red_rectangle((960, 600), (500, 300, 600, 380))
    assert Rechecker(config, run_directory).detector(photo).labels.tolist() == ["c", "d"]
