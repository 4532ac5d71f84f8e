"""The checks of a job's input files."""

import pytest

from linepatrol.jobs.validation import validate_sources
from linepatrol.utils.coded_errors import CodedError


def test_sidecar_that_links_outside_the_roots_is_refused(tmp_path):
    (root := tmp_path / "root").mkdir()
    (root / "a.mp4").touch()
    (tmp_path / "private.txt").touch()
    validate_sources([root], [root])

    (root / "a.srt").symlink_to(tmp_path / "private.txt")

    with pytest.raises(CodedError, match=r"a\.srt' is or links outside"):
        validate_sources([root], [root])
