"""General-purpose utilities with no domain knowledge."""
