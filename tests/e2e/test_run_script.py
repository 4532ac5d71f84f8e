"""Interpreter selection in run.py, with shell scripts in place of Python 3.99 and uv."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stubs are shell scripts")

# `-m venv` installs a copy of the stub, and `-m pip` a `linepatrol` that prints its arguments.
PYTHON_STUB = """
case "$*" in
    *--version) echo "Python 3.99.1" ;;
    *"-m venv"*) mkdir -p .venv/bin; cp "$0" .venv/bin/python; cp "$0" .venv/bin/pip ;;
    *"-m pip"*) ln -sf /bin/echo .venv/bin/linepatrol ;;
esac
"""


@pytest.fixture
def checkout(tmp_path):
    shutil.copy(ROOT / "run.py", tmp_path)
    (tmp_path / "pyproject.toml").touch()
    (tmp_path / ".python-version").write_text("3.99\n")
    write_executable(tmp_path / "stubs/uv", "exit 2")
    return tmp_path


def write_executable(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def run_script(checkout):
    return subprocess.run(
        [sys.executable, "run.py", "inspect", "flight"],
        cwd=checkout,
        env={"PATH": f"{checkout / 'stubs'}{os.pathsep}{os.defpath}"},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("program", ["python3.99", "uv"])
def test_pinned_interpreter_comes_from_path_or_uv(checkout, program):
    write_executable(checkout / "stubs" / program, PYTHON_STUB)
    result = run_script(checkout)
    assert (result.returncode, result.stdout) == (0, "inspect flight\n")
    assert run_script(checkout).stderr == ""  # The second run installs nothing.


def test_venv_of_another_version_is_rebuilt(checkout):
    write_executable(checkout / "stubs/python3.99", PYTHON_STUB)
    write_executable(checkout / ".venv/bin/python", 'echo "Python 3.11.7"')
    assert run_script(checkout).stdout == "inspect flight\n"


def test_missing_interpreter_is_reported_in_one_line(checkout):
    result = run_script(checkout)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("linepatrol needs Python 3.99")
    assert not (checkout / ".venv").exists()


def test_pyproject_requires_the_pinned_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pinned_version = (ROOT / ".python-version").read_text().strip()
    assert project["requires-python"].startswith(f">={pinned_version},")
