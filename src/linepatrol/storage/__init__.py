"""The SQLite database of a run: records, repositories and migrations."""
