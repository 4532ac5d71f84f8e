"""Hypothesis strategies for integer boxes and detections, and a pixel-level reference."""

from hypothesis import strategies as st

from linepatrol.structures.detections import Detections

BOXES = st.builds(
    lambda x, y, width, height: (x, y, x + width, y + height),
    *[st.integers(-20, 80)] * 2,
    *[st.integers(1, 60)] * 2,
)
DETECTIONS = st.lists(st.tuples(st.sampled_from("ab"), BOXES, st.floats(0.02, 1)), max_size=25).map(
    lambda rows: Detections.from_lists(*zip(*rows, strict=True))
)


def rasterize_box(box):
    """Return the set of the (x, y) pixels in an integer xyxy box."""
    return {(x, y) for x in range(box[0], box[2]) for y in range(box[1], box[3])}
