import pytest

from linepatrol.utils import concurrency
from linepatrol.utils.cgroups import read_cpu_quota


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/a/b", {"a/b/cpu.max": "400000 100000", "a/cpu.max": "200000 100000"}, 2),
        (
            "3:cpu,cpuacct:/docker/a",
            {"cpu/cpu.cfs_quota_us": "50", "cpu/cpu.cfs_period_us": "100"},
            0.5,
        ),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, None),
    ],
)
def test_cpu_quota(tmp_path, membership, files, expected):
    assert read_cpu_quota(tmp_path) is None
    contents = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (contents | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert read_cpu_quota(tmp_path) == expected


@pytest.mark.parametrize(("quota", "expected"), [(None, 8), (0.5, 1), (2.5, 3), (64, 8)])
def test_quota_limits_core_count(monkeypatch, quota, expected):
    monkeypatch.delenv(concurrency.CORE_COUNT_ENV_VAR, raising=False)
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    monkeypatch.setattr(concurrency, "read_cpu_quota", lambda: quota)
    assert concurrency.get_core_count() == expected
