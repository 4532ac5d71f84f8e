import linepatrol
from support.stub_cameras import Hazard

VISIT = [Hazard("machinery", 20)], [], [], []


def test_quota_deletes_oldest_snapshots_except_confirmed_ones(site):
    site.configure("quota_mb = 0.06")
    site.upload_series(*VISIT)
    site.watch_once()
    site.review_event(0, state="confirmed")
    site.upload_series(*VISIT * 4)
    site.watch_once()

    events = [entry.event for entry in reversed(site.console.list_events())]
    confirmed, oldest, *_, newest = images = [*map(site.console.find_event_images, events)]
    assert (len(confirmed), len(oldest), len(newest)) == (3, 0, 4)
    assert sum(path.stat().st_size for paths in images[1:] for path in paths.values()) <= 60_000
    assert len(linepatrol.report(site.run, formats=["csv"]).inspection.findings) == 5
