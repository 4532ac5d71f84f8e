"""Routes for the static files of the web pages."""

from pathlib import Path

from fastapi import FastAPI, HTTPException
from fastapi.responses import FileResponse

# `mimetypes` reads the Windows registry, which often maps ".js" to text/plain.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".png": "image/png",
    ".txt": "text/plain",
    ".woff2": "font/woff2",
}
_API_PAGE_DIRECTORY = Path(__file__).with_name("api_page")
_BUNDLE_DIRECTORY = Path(__file__).with_name("bundle")
_ASSETS_PREFIX = "assets/"  # The names of these files contain a hash of their content.


def add_api_page_routes(app: FastAPI) -> None:
    """Serve the detection service's page at `/` and `/docs`, and its files at `/static/{name}`."""
    files = {path.name: path for path in _list_static_files(_API_PAGE_DIRECTORY)}

    def get_static_file(name: str = "index.html") -> FileResponse:
        return _build_file_response(files.get(name))

    for route in ("/", "/docs", "/static/{name}"):
        app.add_api_route(route, get_static_file, include_in_schema=False)


def add_bundle_routes(app: FastAPI) -> None:
    """Serve the built front end. Any other page is one of its routes, so it gets `index.html`."""

    @app.get("/{name:path}", include_in_schema=False)
    def get_bundle_file(name: str) -> FileResponse:
        files = {
            path.relative_to(_BUNDLE_DIRECTORY).as_posix(): path
            for path in _list_static_files(_BUNDLE_DIRECTORY)
        }
        if not name.startswith((_ASSETS_PREFIX, "api/")):
            return _build_file_response(files.get(name) or files.get("index.html"))
        response = _build_file_response(files.get(name))
        response.headers["Cache-Control"] = "private, max-age=31536000, immutable"
        return response


def _list_static_files(directory: Path) -> list[Path]:
    return [path for path in directory.rglob("*") if path.suffix in _MEDIA_TYPES]


def _build_file_response(path: Path | None) -> FileResponse:
    if path is None:
        raise HTTPException(404)
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix])
