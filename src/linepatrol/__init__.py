"""Find components and defects in photos of power lines.

>>> import linepatrol
>>> detections = linepatrol.load("hardware")("tower.jpg")
>>> linepatrol.inspect("flight", out="report")
"""

import lazy_loader

from linepatrol.utils.telemetry_opt_out import disable_telemetry

# Libraries read their opt-out variables once, on import, so this must precede any such import.
disable_telemetry()

# `__init__.pyi` lists the exports. Each is imported on first use, so that `--help` loads no NumPy
# and detection loads no torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
