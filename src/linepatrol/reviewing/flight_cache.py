"""A cache of a run's `FlightSummary`, whose tower assignment can take a second."""

from collections.abc import Set

from linepatrol.reviewing.run_summary import FlightSummary
from linepatrol.storage.run_store import RunStore


class FlightCache:
    def __init__(self) -> None:
        self._revision = -1
        self._flight: FlightSummary | None = None

    def get_flight(self, store: RunStore, photo_numbers: Set[int]) -> FlightSummary:
        """Return the flight, reloaded if it is outdated or lacks one of `photo_numbers`."""
        revision = store.config.get_revision()
        # Review can bring a removed photo back into the run without a new revision.
        if not (
            self._flight
            and revision == self._revision
            and photo_numbers <= self._flight.photos.keys()
        ):
            self._flight, self._revision = FlightSummary.from_ingest(store), revision
        return self._flight.apply_tower_choices(store.photo_reviews.get_tower_choices())
