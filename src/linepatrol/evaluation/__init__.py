"""Evaluation of detections against ground truth: matching, metrics and calibration."""
