"""Default output directories. This module imports nothing, so that `--help` is fast."""

DEFAULT_REPORT_DIRECTORY = "linepatrol-report"
DEFAULT_EXPLANATION_DIRECTORY = "linepatrol-explanation"
DEFAULT_CHECK_DIRECTORY = "linepatrol-check"
DEFAULT_WATCH_DIRECTORY = "linepatrol-watch"
