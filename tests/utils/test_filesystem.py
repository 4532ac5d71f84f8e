from pathlib import Path

import pytest

from linepatrol.utils.errors import RefusedError
from linepatrol.utils.filesystem import (
    create_directory_atomically,
    write_atomically,
    write_bytes_atomically,
)


def write_then_fail(context, file_name=""):
    with context as temporary_path:
        (temporary_path / file_name).write_text("partial")
        raise KeyboardInterrupt


def test_interrupted_write_keeps_previous_content(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("previous")
    with pytest.raises(KeyboardInterrupt):
        write_then_fail(write_atomically(path))
    assert [*tmp_path.iterdir()] == [path]
    assert path.read_text() == "previous"


def test_interrupted_directory_is_removed(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        write_then_fail(create_directory_atomically(tmp_path / "output"), "a.txt")
    assert [*tmp_path.iterdir()] == []


def test_existing_directory_is_filled_only_if_empty(tmp_path):
    with create_directory_atomically(tmp_path) as staging_directory:
        (staging_directory / "a.txt").touch()
    assert [*tmp_path.iterdir()] == [tmp_path / "a.txt"]
    with pytest.raises(RefusedError, match="is not empty"), create_directory_atomically(tmp_path):
        pass


@pytest.fixture
def rename_errors(monkeypatch):
    """The errors that the next renames raise, as Windows does while a file is open."""
    errors, replace = [], Path.replace

    def replace_or_fail(source, target):
        if errors:
            raise errors.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_or_fail)
    monkeypatch.setattr("time.sleep", lambda _: None)
    return errors


def test_rename_is_retried(tmp_path, rename_errors):
    rename_errors += [PermissionError(13, "Access is denied")] * 2
    write_bytes_atomically(tmp_path / "a.txt", b"new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.txt", "new")]


@pytest.mark.parametrize(
    ("open_output", "file_name"), [(write_atomically, ""), (create_directory_atomically, "a.txt")]
)
def test_failed_rename_keeps_finished_output(tmp_path, rename_errors, open_output, file_name):
    rename_errors += [PermissionError(13, "Access is denied")] * 9
    with pytest.raises(PermissionError) as raised, open_output(tmp_path / "output") as kept_path:
        (kept_path / file_name).write_text("new")
    assert f"kept as '{kept_path}'" in raised.value.strerror
    assert (kept_path / file_name).read_text() == "new"
