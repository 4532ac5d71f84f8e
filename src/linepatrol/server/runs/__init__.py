"""The runs that the application serves: their catalog, and an in-memory snapshot of each."""
