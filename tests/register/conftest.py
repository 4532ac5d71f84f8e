import shutil

import pytest

import linepatrol


@pytest.fixture
def june_register(flights, tmp_path):
    """D0000001 is broken, D0000002 flashover, D0000003 nest and D0000004 missing_disc."""
    workspace = shutil.copytree(flights / "one-flight", tmp_path / "workspace")
    return linepatrol.Register(workspace, "tester")


@pytest.fixture
def register(flights, tmp_path):
    workspace = shutil.copytree(flights / "two-flights", tmp_path / "workspace")
    return linepatrol.Register(workspace, "tester")


@pytest.fixture
def copy_run(flights, tmp_path):
    return lambda name: shutil.copytree(flights / name, tmp_path / name)
