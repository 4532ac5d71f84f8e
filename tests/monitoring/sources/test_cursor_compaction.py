import os
import time

from linepatrol.monitoring.sources import cursor_compaction
from linepatrol.storage.run_store import open_run
from support.stub_cameras import Hazard

MACHINE = Hazard("machinery", 20)


def count_cursors(site):
    with open_run(site.run) as store:
        return sum(map(len, store.watch.get_file_cursors().values()))


def test_cursors_of_deleted_stills_go_unless_their_share_is_unmounted(site):
    paths = [site.upload() for _ in range(3)]
    site.watch_once()
    (site.root / "ftp/gate").rename(site.root / "unmounted")
    (site.root / "ftp/gate").mkdir()
    site.watch_once()
    assert count_cursors(site) == 3

    (site.root / "unmounted").replace(site.root / "ftp/gate")
    paths[0].unlink()
    site.watch_once()
    assert count_cursors(site) == 2


def test_old_stills_need_no_cursor_and_a_new_one_with_an_old_mtime_is_read(site, monkeypatch):
    monkeypatch.setattr(cursor_compaction, "_RETENTION_SECONDS", 0.02)
    site.upload_series([MACHINE], [], [], [])
    time.sleep(0.05)
    site.upload()
    assert (site.watch_once().events, count_cursors(site)) == (1, 1)
    assert site.watch_once().events == 0

    os.utime(site.upload(MACHINE), (1e9, 1e9))
    assert site.watch_once().events == 1
