"""Review decisions, grading, and the summary of a reviewed run."""
