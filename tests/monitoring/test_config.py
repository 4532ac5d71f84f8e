import shutil

import pytest

import linepatrol
from support.label_writers import write_text_file
from support.mock_cameras import PASSWORD, wait_until
from support.stub_cameras import Hazard, write_still


@pytest.mark.parametrize(
    ("toml_text", "expected_message"),
    [
        (f'[cameras.a]\nsource = "rtsp:/tower:{PASSWORD}@127.0.0.1/a"', "must start with rtsp://"),
        (f'[cameras.a]\nsource = "tower:{PASSWORD}@127.0.0.1/a"', "must start with rtsp://"),
        (f'webhook = "ftp://{PASSWORD}"\n[cameras.a]\nsource = "."', "not an http"),
        ('[cameras.a]\nsource = "."\nclasses = ["whale"]', "no class 'whale'"),
        (
            '[cameras.a]\nsource = "."\nzones = [[[0, 0], [640, 0], [0, 480]]]',
            "less than or equal to 1",
        ),
        ('[cameras.a]\nsource = "."\nzones = [[[0, 0], [0.5, 0.5], [1, 1]]]', "lie on a line"),
        (f'mqtt = "http://a:{PASSWORD}@127.0.0.1"\n[cameras.a]\nsource = "."', "not an mqtt"),
        ("[cameras.a]\ndwel = 1", "unknown key"),
        ("[cameras.a]", "has no source"),
        ("quota_mb = 1", "defines no camera"),
        ('discover = "none/{camera}"', "No directory matches"),
        ('discover = "*"', "once"),
    ],
)
def test_invalid_config_is_refused(tmp_path, toml_text, expected_message):
    write_text_file(tmp_path / "cameras.toml", toml_text)
    with pytest.raises(linepatrol.RefusedError, match=expected_message) as error:
        linepatrol.watch(tmp_path / "cameras.toml", tmp_path / "run")
    assert PASSWORD not in str(error.value)
    assert not (tmp_path / "run").exists()


def test_restart_watches_the_other_cameras_while_a_known_directory_is_missing(site):
    site.upload()
    write_still(site.root / "share")
    site.configure('[cameras.far]\nsource = "share"')
    site.watch_once()
    shutil.rmtree(site.root / "share")
    site.upload(Hazard("smoke", 20))

    with site.watch_live():
        wait_until(lambda: site.read_transitions() == ["smoke start"])
    with pytest.raises(linepatrol.RefusedError, match="no such file"):
        site.watch_once()


def test_discovered_cameras_of_an_unmounted_share_become_silent(site):
    site.configure("[defaults]\nsilence = 0.2")
    site.upload(Hazard("smoke", 20))
    site.watch_once()
    shutil.rmtree(site.root / "ftp")

    with site.watch_live():
        wait_until(lambda: site.read_transitions() == ["smoke start", "camera_silent start"])


def test_camera_that_was_removed_while_stopped_ends_its_events(site):
    site.upload(Hazard("smoke", 20), camera="old")
    site.upload()
    site.watch_once()
    shutil.rmtree(site.root / "ftp/old")

    with site.watch_live():
        wait_until(lambda: site.read_transitions() == ["smoke start", "smoke end"])
