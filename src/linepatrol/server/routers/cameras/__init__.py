"""The routers of the camera console."""

from fastapi import APIRouter

from linepatrol.server.routers.cameras import config, deliveries, events, service, status, zones

router = APIRouter(tags=["cameras"])
for module in (status, events, deliveries, zones, config, service):
    router.include_router(module.router)
