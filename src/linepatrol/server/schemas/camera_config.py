"""The bodies that configure cameras and the workspace's `watch`."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat

from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.server.schemas.errors import ErrorView


class _Settings(BaseModel):
    """Keys of cameras.toml. In a change, null removes a key, and an absent key is kept.

    In a response, a URL has only its scheme and host.
    """

    model_config = ConfigDict(str_strip_whitespace=True, allow_inf_nan=False)


class DetectionSettings(_Settings):
    classes: Annotated[list[str], Field(min_length=1)] | None = None
    thresholds: dict[str, Annotated[float, Field(gt=0, le=1)]] | None = None
    dwell: NonNegativeFloat | None = None
    cooldown: NonNegativeFloat | None = None
    silence: PositiveFloat | None = None
    fps: NonNegativeFloat | None = None


class CameraSettings(DetectionSettings):
    source: str | None = None
    ca_file: str | None = None


class SiteSettings(_Settings):
    webhook: str | None = None
    proxy: str | None = None
    mqtt: str | None = None
    ca_file: str | None = None
    quota_mb: PositiveFloat | None = None
    discover: list[str] | None = None


class ConfiguredCamera(ResponseModel):
    name: str
    settings: CameraSettings


class WatchableClass(ResponseModel):
    name: str
    display: dict[str, str]
    is_default: bool = Field(description="It is watched if no setting lists the classes.")


class CameraConfigView(ResponseModel):
    version: str
    path: DisplayText
    classes: list[WatchableClass]
    settings: SiteSettings
    defaults: DetectionSettings
    cameras: list[ConfiguredCamera]


class _ConfigRequest(RequestModel):
    version: str


class CameraNameRequest(_ConfigRequest):
    name: str = Field(max_length=200)


class CameraSettingsRequest(CameraNameRequest):
    changes: CameraSettings


class DefaultSettingsRequest(_ConfigRequest):
    changes: DetectionSettings


class SiteSettingsRequest(_ConfigRequest):
    changes: SiteSettings


class WatchServiceView(ResponseModel):
    is_enabled: bool = Field(description="The server keeps `watch` running.")
    is_running: bool
    model: DisplayText
    run_id: str | None = Field(description="Null until `watch` has first started.")
    error: ErrorView | None = Field(description="Why an enabled `watch` is not running.")


class WatchServiceRequest(RequestModel):
    is_enabled: bool | None = None
    model: str | None = Field(None, description="The `id` of a listed model.")
