"""The defaults of teaching. This module imports nothing, so that `--help` starts quickly."""

DEFAULT_MINUTES = 3.0
HEAD_SOURCE_MODEL = "hardware-large"
