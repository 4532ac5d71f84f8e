"""Format 5: versions of findings and photos, drawn components, and reviewers' tower choices."""

import sqlite3

_STATEMENTS = (
    # A version is the review revision at which the row last changed.
    "ALTER TABLE findings ADD version INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE findings ADD is_component INTEGER NOT NULL DEFAULT 0",
    "CREATE INDEX findings_by_version ON findings (version)",
    """CREATE TABLE photo_reviews (
        image_number INTEGER PRIMARY KEY REFERENCES images,
        version INTEGER NOT NULL,
        has_tower INTEGER NOT NULL,
        json TEXT NOT NULL
    )""",
    "CREATE INDEX photo_reviews_by_version ON photo_reviews (version)",
    "CREATE INDEX checked_images ON images (number) WHERE is_checked",
    """CREATE VIEW review_revision AS SELECT max(
        (SELECT coalesce(max(version), 0) FROM findings),
        (SELECT coalesce(max(version), 0) FROM photo_reviews)
    ) AS revision""",
)


def upgrade_schema(connection: sqlite3.Connection) -> None:
    for statement in _STATEMENTS:
        connection.execute(statement)
