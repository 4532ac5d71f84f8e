"""Install linepatrol into `.venv`, then run a command or the checks. Any Python 3 can start this.

python3 run.py inspect examples/flight    any linepatrol command
python3 run.py test                       linters, type checker and tests
"""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
VENV_DIRECTORY = ROOT / ".venv"
BIN_DIRECTORY = VENV_DIRECTORY / ("Scripts" if os.name == "nt" else "bin")
EXTRAS_BY_COMMAND = {
    "test": "[dev]",
    "watch": "[video]",
    **dict.fromkeys(("train", "compare", "search-scales", "explain", "export"), "[train]"),
}
STATIC_CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])
PYTEST_COMMAND = ["pytest", "--numprocesses=2", "--dist=loadfile"]
SETUP_ERROR_STATUS = 2


def is_pinned_python(command):
    """Return whether `command` starts an interpreter of `PYTHON_VERSION`."""
    try:
        result = subprocess.run([*command, "--version"], capture_output=True, text=True)
    except OSError:
        return False
    return result.stdout.startswith(f"Python {PYTHON_VERSION}.")


def find_python_commands(scratch_directory):
    """Yield commands that may start the pinned interpreter. The last may download it, with uv."""
    yield [sys.executable]
    yield ["py", f"-{PYTHON_VERSION}"] if os.name == "nt" else [f"python{PYTHON_VERSION}"]
    print(f"Finding or downloading Python {PYTHON_VERSION} with uv", file=sys.stderr)
    uv = shutil.which("uv")
    if uv is None:
        pip_install = [sys.executable, "-m", "pip", "install", "--target", scratch_directory, "uv"]
        subprocess.run(pip_install, capture_output=True)
        uv = Path(scratch_directory, "bin", "uv")
    yield [uv, "run", "--no-project", "--python", PYTHON_VERSION, "python"]


def create_venv(*options):
    with tempfile.TemporaryDirectory() as scratch_directory:
        python = next(filter(is_pinned_python, find_python_commands(scratch_directory)), None)
        if python is None:
            print(
                f"linepatrol needs Python {PYTHON_VERSION}, which was not found and could not be "
                "downloaded. Install it from https://www.python.org/downloads/ and run this again.",
                file=sys.stderr,
            )
            sys.exit(SETUP_ERROR_STATUS)
        subprocess.run([*python, "-m", "venv", *options, VENV_DIRECTORY], check=True)


def install_project(extras):
    """Install once per version of pyproject.toml, so that later runs need no network."""
    requirements = f"{ROOT}{extras}".encode() + (ROOT / "pyproject.toml").read_bytes()
    marker = VENV_DIRECTORY / f"installed-{hashlib.sha256(requirements).hexdigest()[:12]}"
    if marker.exists():
        return
    python = BIN_DIRECTORY / "python"
    if not is_pinned_python([python]):
        create_venv("--clear")
    elif not shutil.which("pip", path=BIN_DIRECTORY):
        create_venv()
    print(f"Installing linepatrol{extras} into {VENV_DIRECTORY}", file=sys.stderr)
    # pip rather than uv, which ignores the user's pip configuration, such as a mirror.
    pip_install = [python, "-m", "pip", "install", "--quiet", "--editable", f".{extras}"]
    subprocess.run(pip_install, cwd=ROOT, stdout=sys.stderr, check=True)
    marker.touch()


def main(arguments):
    command = arguments[0] if arguments else None
    install_project(EXTRAS_BY_COMMAND.get(command, ""))
    if command != "test":
        subprocess.run([BIN_DIRECTORY / "linepatrol", *arguments], check=True)
        return
    for program, *options in (*STATIC_CHECKS, [*PYTEST_COMMAND, *arguments[1:]]):
        subprocess.run([BIN_DIRECTORY / program, *options], cwd=ROOT, check=True)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    except KeyboardInterrupt:
        sys.exit(130)
