"""Detection datasets: loading, validation, deduplication, splitting and writing."""
