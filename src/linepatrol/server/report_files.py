"""Listing and serving report files, of a run or of the register."""

from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from fastapi.responses import FileResponse

from linepatrol.server.schemas.runs import ReportView

# Anyone may have edited a report, so it runs no script. The same origin lets its links work.
_REPORT_CONTENT_POLICY = (
    "sandbox allow-same-origin allow-modals; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)


def build_report_view(path: Path, report_format: str, directory_url: str) -> ReportView:
    url, status = f"{directory_url}/{quote(path.name)}", path.stat()
    return ReportView(
        name=path.name,
        format=report_format,
        size_bytes=status.st_size,
        modified=datetime.fromtimestamp(status.st_mtime).astimezone(),
        open_url=url if path.suffix == ".html" else None,
        download_url=f"{url}?download=true",
    )


def build_report_response(path: Path, is_download: bool) -> FileResponse:
    headers = {"Content-Security-Policy": _REPORT_CONTENT_POLICY}
    if path.suffix == ".html" and not is_download:
        return FileResponse(path, headers=headers, media_type="text/html")
    return FileResponse(
        path, headers=headers, media_type="application/octet-stream", filename=path.name
    )
