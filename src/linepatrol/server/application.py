"""The FastAPI application behind `app` and `review`."""

from importlib import metadata

from fastapi import APIRouter, FastAPI

from linepatrol.server.context import ApplicationContext
from linepatrol.server.error_handlers import add_error_handlers
from linepatrol.server.routers import (
    cameras,
    decisions,
    files,
    findings,
    flights,
    images,
    jobs,
    metrics,
    photos,
    register,
    register_edits,
    register_reports,
    reports,
    runs,
    session,
    suggestions,
    taught_models,
    teaching,
    towers,
    work_orders,
)
from linepatrol.server.schemas.errors import ErrorResponse
from linepatrol.server.security_middleware import AccessPolicy, BodyPolicy, SecurityMiddleware
from linepatrol.server.static_routes import add_bundle_routes

_ROUTER_MODULES = (
    *(session, runs, findings, photos, images, towers, decisions, suggestions, reports),
    *(cameras, files, flights, jobs),
    *(register, register_edits, register_reports, work_orders, teaching, taught_models),
)
_BODY_POLICIES = {
    "PUT": BodyPolicy(10**12, "application/octet-stream"),  # An upload, which is streamed to disk.
    "POST": BodyPolicy(2 * 10**6, "application/json"),  # A decision on 100,000 findings fits.
}


def create_api() -> FastAPI:
    """Return the API without its context and guard, which is enough to build its schema."""
    app = FastAPI(
        title="linepatrol application",
        version=metadata.version("linepatrol"),
        openapi_url=None,
        generate_unique_id_function=lambda route: route.name,
    )
    api = APIRouter(prefix="/api", responses={"default": {"model": ErrorResponse}})
    for module in _ROUTER_MODULES:
        api.include_router(module.router)
    app.include_router(api)
    app.include_router(metrics.router)
    return app


def create_application(context: ApplicationContext, access_policy: AccessPolicy) -> FastAPI:
    app = create_api()
    app.state.context = context
    app.add_middleware(
        SecurityMiddleware,
        policy=access_policy,
        get_body_policy=lambda method: _BODY_POLICIES.get(method, _BODY_POLICIES["POST"]),
        is_page=lambda path: not path.startswith("/api/"),
    )
    add_error_handlers(app)
    add_bundle_routes(app)
    return app
