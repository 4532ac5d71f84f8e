"""The SQLite database of a workspace: records, repositories and migrations."""
