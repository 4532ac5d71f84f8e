"""Inspection of a flight: ingest, media processing, findings and tower assignment."""
