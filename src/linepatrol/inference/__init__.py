"""Inference: the pipeline and its stages, backends, tiling, NMS, fusion and tracking."""
