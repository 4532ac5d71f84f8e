"""The libraries that the package and the commands import."""

import os
import subprocess
import sys


def run_python(code, *arguments):
    """Return the words that `code` prints in a new process without telemetry opt-outs or `CI`."""
    environment = {k: v for k, v in os.environ.items() if k != "CI" and "TELEMETRY" not in k}
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.check_output(command, env=environment, text=True).split()


def test_inspect_imports_no_torch(flight_directory, tmp_path):
    code = "import sys, linepatrol; linepatrol.inspect(*sys.argv[1:]); print(*sys.modules)"
    modules = run_python(code, flight_directory, tmp_path)
    assert "openvino" in modules
    assert not {"torch", "ray"} & set(modules)


def test_cli_imports_no_slow_libraries():
    modules = run_python("import sys, linepatrol.cli.main; print(*sys.modules)")
    assert not {"numpy", "pydantic", "rich"} & set(modules)


def test_training_libraries_load_with_telemetry_disabled():
    code = (
        "import linepatrol.workflows.train, huggingface_hub.constants as hub, openvino_telemetry;"
        "print(hub.HF_HUB_DISABLE_TELEMETRY, openvino_telemetry.Telemetry.opted_out_by_env())"
    )
    assert run_python(code) == ["True", "True"]


def test_tables_import_no_training_libraries():
    modules = run_python("import sys, linepatrol.cli.tables; print(*sys.modules)")
    assert not {"torch", "matplotlib"} & set(modules)
