"""`Detections`, box operations and class metadata."""
