"""Opt-outs from the usage reporting of third-party libraries, since grid data is confidential."""

import os

_OPT_OUT_ENV_VARS = {
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def disable_telemetry() -> None:
    """Set the opt-out variables. Call before importing OpenVINO, ONNX Runtime, NNCF, timm, Ray."""
    os.environ.update(_OPT_OUT_ENV_VARS)
