import pytest

from linepatrol.monitoring.sources.camera_pattern import CameraPattern
from support.stub_cameras import Hazard


@pytest.mark.parametrize("name", ["@eaDir", "#recycle", "#snapshot", "$RECYCLE.BIN"])
def test_nas_directories_are_skipped_at_every_level(site, name):
    site.upload()
    for camera in (name, f"{name}/gate", f"gate/{name}/a.jpg"):
        site.upload(Hazard("smoke", 20), camera=camera)
    (site.root / "ftp/gate/directory.jpg").mkdir()

    assert site.watch_once()[1:3] == (0, [])
    assert [camera.name for camera in site.console.list_cameras()] == ["gate"]
    assert "gate" not in CameraPattern(f"{site.root}/ftp/*/{{camera}}").discover_directories()
