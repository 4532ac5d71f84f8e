"""The OpenAPI request and response schemas of the detection service."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from linepatrol.structures.box_ops import Box


class DetectionSchema(BaseModel):
    label: str = Field(examples=["insulator"])
    score: float = Field(examples=[0.93])
    box: Box = Field(
        description="x0, y0, x1, y1, in pixels of the upright, full-size photo.",
        examples=[[1210.5, 640.0, 1580.5, 1722.0]],
    )
    component: int | None = Field(None, description="Index of the defect's parent component.")


class DetectionResponse(BaseModel):
    image: str = Field(examples=["DJI_0001.JPG"])
    width: int = Field(examples=[4000])
    height: int = Field(examples=[3000])
    detections: list[DetectionSchema]


class UnreadPhotoResponse(BaseModel):
    image: str
    error: str


class ErrorResponse(BaseModel):
    detail: str


class HealthResponse(BaseModel):
    status: Literal["ok", "full"] = Field(description="While `full`, /detect returns 503.")
    requests: int = Field(description="Requests being received, queued or processed.")
    capacity: int = Field(description="Request count at which new requests get status 503.")


_BINARY_FILE_SCHEMA = {"type": "string", "format": "binary"}
UPLOAD_REQUEST_SCHEMA = {
    "requestBody": {
        "required": True,
        "description": "One JPEG, PNG, TIFF, BMP or WebP file: as the body, or in a form.",
        "content": {
            "application/octet-stream": {"schema": _BINARY_FILE_SCHEMA},
            "multipart/form-data": {
                "schema": {
                    "type": "object",
                    "properties": {"file": _BINARY_FILE_SCHEMA},
                    "required": ["file"],
                }
            },
        },
    },
}
_ERROR_DESCRIPTIONS = {
    400: "A parameter or the form is invalid.",
    401: "The token is missing or invalid.",
    408: "The upload stalled or was too slow.",
    411: "The request has no Content-Length.",
    413: "The body exceeds the size limit.",
    503: "The queue is full. Retry after Retry-After seconds.",
}
DETECT_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": DetectionResponse},
    422: {"model": UnreadPhotoResponse, "description": "The photo could not be inspected."},
    **{
        status_code: {"model": ErrorResponse, "description": description}
        for status_code, description in _ERROR_DESCRIPTIONS.items()
    },
}
