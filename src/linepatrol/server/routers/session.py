"""What a page needs on opening: the application's options and its event stream."""

from collections.abc import AsyncIterable
from importlib import metadata

from fastapi import APIRouter
from fastapi.sse import EventSourceResponse

from linepatrol.server.context import ContextDependency
from linepatrol.server.schemas.events import ServerEvent
from linepatrol.server.schemas.runs import ApplicationView
from linepatrol.storage.run_store import open_run
from linepatrol.utils.login import get_login_name

router = APIRouter(tags=["session"])


@router.get("/application")
def get_application(context: ContextDependency) -> ApplicationView:
    run_id, language = None, context.options.language
    if not context.workspace:
        with open_run(context.directory) as store:
            run_config = store.config.get_run_config()
        run_id, language = run_config.id, language or run_config.language
    return ApplicationView(
        mode="workspace" if context.workspace else "run",
        name=context.directory.name,
        run_id=run_id,
        default_reviewer=context.options.reviewer or get_login_name(),
        is_reviewer_given=bool(context.options.reviewer),
        language=language,
        version=metadata.version("linepatrol"),
    )


@router.get("/events", response_class=EventSourceResponse)
async def stream_events(context: ContextDependency) -> AsyncIterable[ServerEvent]:
    """Send a `ServerEvent` for each change, whichever page or process made it."""
    async for event in context.events.stream_events():
        yield event
