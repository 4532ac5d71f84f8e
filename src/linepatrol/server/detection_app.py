"""The HTTP detection service. Uploads stay in memory, and only until the response is sent."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import FastAPI, HTTPException, Query, Request, Security
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from fastapi.security import HTTPBearer
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from linepatrol.inference.config import Effort
from linepatrol.inference.detector import Detector
from linepatrol.inference.results import PhotoResult, UnreadPhoto
from linepatrol.media.image_io import open_image
from linepatrol.model_io.model_card import ModelCard
from linepatrol.server.api_schema import DETECT_RESPONSES, UPLOAD_REQUEST_SCHEMA, HealthResponse
from linepatrol.server.pixel_budget import PixelBudget
from linepatrol.server.request_body import IncompleteBodyError, iterate_body_chunks
from linepatrol.server.security_middleware import AccessPolicy, BodyPolicy, SecurityMiddleware
from linepatrol.server.static_routes import add_api_page_routes
from linepatrol.utils.concurrency import get_default_worker_count
from linepatrol.utils.errors import PhotoError, RefusedError

_MAX_MEGAPIXELS = 120  # For one photo, and for all that are being decoded at once.
_BASELINE_JPEG_WEIGHT = 0.25  # It is decoded without a copy, and usually at a reduced scale.
_MIN_UPLOAD_BYTES_PER_SECOND = 100_000  # A slow client must not keep its queue slot.


def create_detection_app(
    detector: Detector, access_policy: AccessPolicy, *, max_mb: int, queue_size: int
) -> FastAPI:
    app = FastAPI(
        title="linepatrol",
        summary="Finds components and defects in photos of power lines.",
        version=metadata.version("linepatrol"),
        docs_url=None,  # FastAPI's two documentation pages load their scripts from a CDN.
        redoc_url=None,
    )
    app.add_middleware(
        SecurityMiddleware,
        policy=access_policy,
        get_body_policy=lambda _: BodyPolicy(max_mb * 10**6),
        is_page=lambda path: path == "/",
        public_path="/health",
    )
    add_api_page_routes(app)
    worker_count = get_default_worker_count()
    executor = ThreadPoolExecutor(worker_count)
    # A request takes its slot before its body is read, which bounds the memory for uploads.
    limiter = CapacityLimiter(worker_count + queue_size)
    pixel_budget = PixelBudget(_MAX_MEGAPIXELS * 10**6)
    # This only documents the token in OpenAPI. `SecurityMiddleware` checks it.
    token_dependencies = [Security(HTTPBearer(auto_error=False))] if access_policy.token else []

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        first_error = error.errors()[0]
        return JSONResponse({"detail": f"{first_error['loc'][-1]}: {first_error['msg']}."}, 400)

    @app.exception_handler(IncompleteBodyError)
    def handle_incomplete_body(_: Request, error: IncompleteBodyError) -> Response:
        return JSONResponse({"detail": str(error)}, 408, {"Connection": "close"})

    @app.exception_handler(RefusedError)
    def handle_refused_error(_: Request, error: RefusedError) -> Response:
        return JSONResponse({"detail": str(error)}, 500)

    @app.post(
        "/detect",
        responses=DETECT_RESPONSES,
        openapi_extra=UPLOAD_REQUEST_SCHEMA,
        dependencies=token_dependencies,
    )
    async def detect_photo(
        request: Request,
        effort: Annotated[
            Effort | None, Query(description="Overrides the server's effort.")
        ] = None,
        min_score: Annotated[
            float | None, Query(ge=0, le=1, description="Overrides the threshold of every class.")
        ] = None,
        name: Annotated[
            str | None, Query(max_length=1000, description="Returned as `image`.")
        ] = None,
    ) -> Response:
        """Return the detections of one photo, in the format of `linepatrol detect`."""
        pipeline = replace(detector.pipeline, effort=effort or detector.pipeline.effort)
        request_detector = Detector(pipeline, detector.card, min_score)
        if not limiter.available_tokens:
            raise HTTPException(503, "The queue is full.", {"Retry-After": "1"})
        async with limiter:
            file_name, content = await _read_upload(request)
            result = await asyncio.wrap_future(
                executor.submit(_detect_in_upload, request_detector, content, pixel_budget)
            )
        return Response(
            result.to_json(name or file_name or "photo") + "\n",
            status_code=422 if isinstance(result, UnreadPhoto) else 200,
            media_type="application/json",
        )

    @app.get("/model", dependencies=token_dependencies)
    async def get_model_card() -> ModelCard:
        """Return the model card: classes, thresholds, metrics and terms."""
        return detector.card

    @app.get("/health")
    async def get_health() -> HealthResponse:
        """Return the server's load. This bypasses the queue and requires no token."""
        return HealthResponse(
            status="ok" if limiter.available_tokens else "full",
            requests=limiter.borrowed_tokens,
            capacity=int(limiter.total_tokens),
        )

    return app


def _detect_in_upload(detector: Detector, content: bytes, budget: PixelBudget) -> PhotoResult:
    placeholder_path = Path()
    try:
        with open_image(placeholder_path, content) as image:
            pixel_count = image.width * image.height
            is_baseline_jpeg = image.format in ("JPEG", "MPO") and "progressive" not in image.info
    except PhotoError as error:
        return UnreadPhoto(placeholder_path, error.cause)
    if pixel_count > _MAX_MEGAPIXELS * 10**6:
        return UnreadPhoto(
            placeholder_path,
            f"The photo exceeds the limit of {_MAX_MEGAPIXELS} megapixels. Crop it.",
        )
    weight = _BASELINE_JPEG_WEIGHT if is_baseline_jpeg else 1
    with budget.reserve_pixels(int(pixel_count * weight)):
        return detector.detect_file(placeholder_path, content)


async def _read_upload(request: Request) -> tuple[str | None, bytes]:
    """Return the name, if any, and the content of a file sent as the body or in a form."""
    chunks = iterate_body_chunks(request, _MIN_UPLOAD_BYTES_PER_SECOND)
    if not request.headers.get("content-type", "").lower().startswith("multipart/"):
        return None, b"".join([chunk async for chunk in chunks])
    parser = MultiPartParser(request.headers, chunks, max_files=1, max_fields=0)
    parser.spool_max_size = 0  # Zero disables spooling to a temporary file.
    with suppress(MultiPartException, ValueError):
        upload = next(iter((await parser.parse()).values()), None)
        if isinstance(upload, UploadFile):
            with upload.file as buffer:
                return upload.filename, buffer.read()
    raise HTTPException(
        400, "The form must contain exactly one file. Pass parameters in the query string."
    )
