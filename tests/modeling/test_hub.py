"""Fetching and verifying the weights of an encoder. The hub client is mocked."""

import hashlib
import socket
from unittest.mock import Mock

import huggingface_hub
import pytest

from linepatrol import RefusedError
from linepatrol.modeling import hub
from linepatrol.modeling.hub import ENCODER_DIRECTORY_ENV_VAR, WEIGHTS_FILE_NAME, EncoderReference

ENCODER = EncoderReference(name="vit.tag", sha256=hashlib.sha256(b"weights").hexdigest())
OFFLINE_HINT = rf"https://huggingface\.co/timm/vit\.tag .* set {ENCODER_DIRECTORY_ENV_VAR}"


@pytest.fixture
def weights_path(tmp_path):
    path = tmp_path / WEIGHTS_FILE_NAME
    path.write_bytes(b"weights")
    return path


@pytest.fixture
def download(monkeypatch, weights_path):
    download = Mock(return_value=str(weights_path))
    monkeypatch.delenv(ENCODER_DIRECTORY_ENV_VAR, raising=False)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", Mock())
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(
        huggingface_hub,
        "try_to_load_from_cache",
        lambda *_: str(weights_path) if download.called else None,
    )
    return download


def test_download_is_announced_and_made_once(download, caplog):
    assert [ENCODER.read_weights(), ENCODER.read_weights()] == [b"weights"] * 2
    download.assert_called_once_with("timm/vit.tag", WEIGHTS_FILE_NAME)
    assert caplog.text.count("Downloading the weights timm/vit.tag") == 1


def test_failed_download_gives_offline_instructions(download):
    download.side_effect = ConnectionError
    with pytest.raises(RefusedError, match=f"could not be fetched.*{OFFLINE_HINT}"):
        ENCODER.read_weights()


def test_unanswered_download_times_out(monkeypatch):
    monkeypatch.delenv(ENCODER_DIRECTORY_ENV_VAR, raising=False)
    monkeypatch.setattr(hub, "_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", Mock(side_effect=AssertionError))
    with socket.create_server(("127.0.0.1", 0)) as silent_server:
        url = f"http://127.0.0.1:{silent_server.getsockname()[1]}/weights"
        monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda *_: url)
        with pytest.raises(RefusedError, match=f"Timeout.*{OFFLINE_HINT}"):
            ENCODER.read_weights()


def test_download_with_another_checksum_is_refused(download, weights_path):
    weights_path.write_bytes(b"weighty")
    with pytest.raises(RefusedError, match=f"expects {ENCODER.sha256}.*{OFFLINE_HINT}"):
        ENCODER.read_weights()


def test_encoder_directory_never_falls_back_to_a_download(download, weights_path, monkeypatch):
    monkeypatch.setenv(ENCODER_DIRECTORY_ENV_VAR, str(weights_path.parent))
    assert ENCODER.read_weights() == b"weights"
    weights_path.unlink()
    with pytest.raises(RefusedError, match=f"contains no model.safetensors.*{OFFLINE_HINT}"):
        ENCODER.read_weights()
    download.assert_not_called()
