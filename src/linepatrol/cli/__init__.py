"""The command line. Each command parses its arguments, calls a workflow and prints the result."""

import lazy_loader

# The display modules are imported on first use, so that `--help` loads neither Rich nor NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
