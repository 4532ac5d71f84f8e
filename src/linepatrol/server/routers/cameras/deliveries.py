"""The messages that a run's receivers have not accepted."""

from fastapi import APIRouter

from linepatrol.server.routers.cameras.common import ConsoleDependency
from linepatrol.server.schemas.cameras import DeliveryRequest, DeliveryView
from linepatrol.server.schemas.messages import LocalizedMessage

_MAX_LISTED_COUNT = 1000

router = APIRouter(prefix="/runs/{run_id}/deliveries")


@router.get("")
def list_deliveries(console: ConsoleDependency) -> list[DeliveryView]:
    """Return the failed messages and then the waiting ones, each with the oldest first."""
    messages = sorted(console.list_deliveries(), key=lambda message: message.status != "failed")
    return [
        DeliveryView(
            id=message.id,
            destination=message.destination,
            is_failed=message.status == "failed",
            error=LocalizedMessage.from_english(message.error) if message.error else None,
            event_id=message.content["id"],
            **{key: message.content[key] for key in ("camera", "label", "state", "time")},
        )
        for message in messages[:_MAX_LISTED_COUNT]
    ]


@router.post("/retry")
def retry_deliveries(console: ConsoleDependency, body: DeliveryRequest) -> None:
    for message_id in body.ids:
        console.retry_delivery(message_id)


@router.post("/dismiss")
def dismiss_deliveries(console: ConsoleDependency, body: DeliveryRequest) -> None:
    for message_id in body.ids:
        console.dismiss_delivery(message_id)
