import shutil
import zipfile

import pytest

from linepatrol.data import archives
from linepatrol.utils.errors import RefusedError
from support.label_writers import (
    BOX,
    NEST_LABELS,
    WRITERS,
    read_labels_by_stem,
    read_splits_by_stem,
    write_cvat,
    write_text_file,
    write_voc,
)


@pytest.mark.parametrize("write_dataset", WRITERS)
def test_archive_with_photos_is_read(tmp_path, write_dataset):
    write_dataset(tmp_path / "source/val", NEST_LABELS)
    shutil.make_archive(tmp_path / "export", "zip", tmp_path / "source")
    shutil.rmtree(tmp_path / "source")
    assert read_labels_by_stem(tmp_path / "export.zip") == NEST_LABELS
    assert read_splits_by_stem(tmp_path / "export.zip") == {"a": "val"}


@pytest.mark.parametrize("write_dataset", WRITERS)
def test_archive_without_photos_replaces_the_labels_beside_it(tmp_path, write_dataset, caplog):
    write_cvat(tmp_path / "prelabels", {"a": [("kite", BOX)]})
    write_dataset(tmp_path / "source", NEST_LABELS)
    next((tmp_path / "source").rglob("*.jpg")).unlink()
    shutil.make_archive(tmp_path / "prelabels/export", "zip", tmp_path / "source")

    assert read_labels_by_stem(tmp_path / "prelabels/export.zip") == NEST_LABELS
    assert read_labels_by_stem(tmp_path / "prelabels") == {"a": [("kite", BOX)]}
    assert "export.zip' is not read" in caplog.text


def test_damaged_and_oversized_archives_are_refused(tmp_path, monkeypatch):
    write_text_file(tmp_path / "damaged.zip", "text")
    with zipfile.ZipFile(tmp_path / "large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", bytes(2_000_000))
    monkeypatch.setattr(archives, "_ALWAYS_ACCEPTED_SIZE_MB", 1)

    with pytest.raises(RefusedError, match="cannot be read"):
        read_labels_by_stem(tmp_path / "damaged.zip")
    with pytest.raises(RefusedError, match="2 MB, over the limit"):
        read_labels_by_stem(tmp_path / "large.zip")


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_member_names_with_backslashes_and_undeclared_encoding(tmp_path, encoding):
    write_voc(tmp_path / "source", NEST_LABELS)
    name = "绝缘子".encode(encoding)
    placeholder = "x" * len(name)  # `zipfile` declares the encoding of any other name.
    with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as archive:
        for file in (tmp_path / "source").rglob("a.*"):
            archive.writestr(f"val\\{placeholder}{file.suffix}", file.read_bytes())
    path.write_bytes(path.read_bytes().replace(placeholder.encode(), name))

    assert read_splits_by_stem(path) == {"绝缘子": "val"}
