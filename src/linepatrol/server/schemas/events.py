"""The messages of the event stream."""

from typing import Literal

from pydantic import Field

from linepatrol.server.schemas.base import ResponseModel

type EventTopic = Literal[
    "connected", "runs", "run", "jobs", "register", "models", "cameras", "watch"
]


class ServerEvent(ResponseModel):
    """Data of `topic` has changed. After `connected`, any data may have changed."""

    topic: EventTopic
    run_id: str | None = Field(default=None, description="Set for `run` and `cameras`.")
    revision: int | None = Field(default=None, description="Set for `run`.")
    flight_revision: str | None = Field(default=None, description="Set for `run`.")
