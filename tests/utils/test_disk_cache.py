import os

import pytest

from linepatrol.utils import disk_cache
from linepatrol.utils.disk_cache import DiskCache


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(disk_cache, "user_cache_path", lambda *_, **__: tmp_path)
    return DiskCache("test", max_bytes=250)


def test_eviction_keeps_the_most_recently_used_files(cache):
    for index, name in enumerate("abc"):
        cache.write_file(name, bytes(100))
        os.utime(cache.directory / name, (0, index))
    assert cache.read_file("a") == bytes(100)
    cache.evict_files()
    assert sorted(path.name for path in cache.directory.iterdir()) == ["a", "c"]


@pytest.mark.parametrize(
    "damage", [lambda x: b"", lambda x: x[:-1], lambda x: bytes(len(x)), lambda x: b"K" + x[1:]]
)
def test_damaged_file_is_a_miss(cache, damage):
    cache.write_file("a", b"content")
    (cache.directory / "a").write_bytes(damage((cache.directory / "a").read_bytes()))
    assert cache.read_file("a") is None
