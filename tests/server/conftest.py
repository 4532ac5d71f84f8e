import shutil

import pytest

from linepatrol.server.context import ApplicationContext, PageOptions
from linepatrol.server.workspace import Workspace
from support.application_client import RunClient, create_client


@pytest.fixture
def run_copy(_inspected_directory, tmp_path):
    """The run of `run_directory`, without inspecting again. Its photos are shared and read-only."""
    return shutil.copytree(_inspected_directory / "run", tmp_path / "workspace/runs/first")


@pytest.fixture
def api(run_copy):
    return RunClient(run_copy)


@pytest.fixture
def workspace_context(tmp_path):
    (tmp_path / "root").mkdir()
    workspace = Workspace(tmp_path / "workspace", [tmp_path / "root"])
    return ApplicationContext.from_workspace(workspace, PageOptions())


@pytest.fixture
def workspace_client(workspace_context):
    return create_client(workspace_context)
