import pytest

from linepatrol import RefusedError
from linepatrol.monitoring import config_reloader
from linepatrol.monitoring.config_editor import ConfigEditor
from support.mock_cameras import PASSWORD, run_webhook_server, wait_until
from support.stub_cameras import Hazard, create_stub_detector, write_still

MACHINE = Hazard("machinery", 20)
CONFIG_TEXT = f"""# North line.
webhook = "http://127.0.0.1/hook/{PASSWORD}"  # Control room.

[cameras.gate]
source = "rtsp://tower:{PASSWORD}@127.0.0.1/a?password={PASSWORD}"
dwell = 5  # Trucks pass here.

# On the dam.
[cameras.dam]
source = "."
"""


@pytest.fixture
def editor(tmp_path):
    (tmp_path / "cameras.toml").write_text(CONFIG_TEXT)
    classes = create_stub_detector().card.class_metadata
    return ConfigEditor(tmp_path / "cameras.toml", tmp_path, classes)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_edits_keep_comments_passwords_and_permissions(editor, tmp_path, encoding, newline):
    path = tmp_path / "cameras.toml"
    path.write_text(CONFIG_TEXT, encoding, newline=newline)
    path.chmod(0o600)
    config = editor.read_config()
    config = editor.update_camera(config.version, "gate", config.cameras["gate"] | {"dwell": 9})
    config = editor.update_settings(config.version, config.settings | {"quota_mb": 5})
    config = editor.update_defaults(config.version, {"thresholds": {"smoke": 0.5}})
    config = editor.update_camera(config.version, '塔 "7".1', {"source": ".", "fps": None})

    assert PASSWORD not in repr(config)
    assert config.cameras["gate"] == {"source": "rtsp://127.0.0.1/…", "dwell": 9}
    assert (config.settings["quota_mb"], config.defaults) == (5, {"thresholds": {"smoke": 0.5}})
    text = path.read_bytes().decode()
    assert all(line + newline in text for line in CONFIG_TEXT.replace("= 5", "= 9").splitlines())
    assert path.stat().st_mode & 0o777 == 0o600

    config = editor.remove_camera(config.version, "gate")
    assert [*config.cameras] == ["dam", '塔 "7".1']
    assert "# On the dam.\n[cameras.dam]" in path.read_text()


@pytest.mark.parametrize(
    ("changes", "expected_message"),
    [
        ({"dwell": -1}, "greater than or equal to 0"),
        ({"classes": ["whale"]}, "no class 'whale'"),
        ({"source": f"http://a:{PASSWORD}@127.0.0.1/"}, "must start with rtsp://"),
        ({"source": "rtsp://127.0.0.2/…"}, "Enter the whole URL"),
        ({"source": "missing"}, "no such file"),
        ({"source": None}, "has no source"),
        ({"ca_file": "cameras.toml"}, "PEM format"),
        ({"thresholds": {"smoke": None}}, "no TOML value"),
    ],
)
def test_invalid_edit_changes_nothing(editor, tmp_path, changes, expected_message):
    with pytest.raises(RefusedError, match=expected_message) as error:
        editor.update_camera(editor.read_config().version, "gate", changes)
    assert PASSWORD not in str(error.value)
    assert (tmp_path / "cameras.toml").read_text() == CONFIG_TEXT


@pytest.mark.parametrize(
    "text",
    [
        'cameras = {a = {source = "."}, b = {source = "."}}  # Kept.',
        'cameras.a.source = "."\n# Kept.\ncameras.b.source = "."',
        '[cameras.a]\nsource="."\n[cameras.a.thresholds]\nbird=1\n# Kept.\n[cameras.b]\nsource="."',
    ],
)
def test_every_toml_layout_can_be_edited(editor, tmp_path, text):
    (tmp_path / "cameras.toml").write_text(text)
    config = editor.update_camera(editor.read_config().version, "a", {"thresholds": {"smoke": 0.5}})
    assert config.cameras["a"]["thresholds"] == {"smoke": 0.5}
    config = editor.update_camera(config.version, "c", {"source": "."})
    assert [*editor.remove_camera(config.version, "a").cameras] == ["b", "c"]
    assert "# Kept." in (tmp_path / "cameras.toml").read_text()


def test_stale_edit_is_refused(editor):
    version = editor.read_config().version
    editor.update_camera(version, "dam", {"dwell": 1})
    with pytest.raises(RefusedError, match="has changed"):
        editor.remove_camera(version, "dam")


def test_running_watch_applies_edits_and_keeps_open_events(site, monkeypatch):
    monkeypatch.setattr(config_reloader, "_CONFIG_SETTLE_SECONDS", 0.05)
    site.upload(MACHINE)
    write_still(site.root / "dam", [MACHINE])
    with run_webhook_server() as (url, requests), site.watch_live():
        wait_until(site.read_events)
        site.configure("dwel = 1")
        assert "dwel" in wait_until(lambda: site.console.get_watch_status().config_error)
        site.configure(f'webhook = "{url}"')
        config_path = site.console.get_watch_status().config_path
        editor = ConfigEditor(config_path, site.run, create_stub_detector().card.class_metadata)
        config = editor.update_camera(editor.read_config().version, "dam", {"source": "dam"})
        wait_until(lambda: requests)
        site.upload(MACHINE, Hazard("smoke", 200))
        wait_until(lambda: len(requests) == 2)
        editor.remove_camera(config.version, "dam")
        wait_until(lambda: len(requests) == 3)

    alarms = ["{camera} {label} {state}".format_map(request.message) for request in requests]
    assert alarms == ["dam machinery start", "gate smoke start", "dam machinery end"]
    assert [camera.is_watched for camera in site.console.list_cameras()] == [False, True]
    assert site.console.get_watch_status().config_error is None
