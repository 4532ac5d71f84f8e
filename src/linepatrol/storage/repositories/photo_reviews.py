"""Storage of reviewers' decisions about whole photos."""

from collections.abc import Iterable

from linepatrol.storage.records import PhotoReview, TowerChoice
from linepatrol.storage.repositories.base import Repository


class PhotoReviewRepository(Repository):
    def get_review(self, photo_number: int) -> PhotoReview:
        """Return an unsigned record for a photo without a decision."""
        sql = "SELECT json FROM photo_reviews WHERE image_number = ?"
        if text := self._query_value(sql, photo_number):
            return PhotoReview.model_validate_json(text)
        return PhotoReview(photo_number=photo_number)

    def save_reviews(self, reviews: Iterable[PhotoReview]) -> None:
        self._connection.executemany(
            "REPLACE INTO photo_reviews "
            "VALUES (?, (SELECT revision + 1 FROM review_revision), ?, ?)",
            (
                (r.photo_number, r.tower is not None, r.model_dump_json(exclude_defaults=True))
                for r in reviews
            ),
        )

    def get_versions(self, since: int = -1) -> dict[int, int]:
        """Return, by photo number, the versions above `since`. An absent photo has version 0."""
        sql = "SELECT image_number, version FROM photo_reviews WHERE version > ?"
        return dict(self._execute_sql(sql, since))

    def get_tower_choices(self) -> dict[int, TowerChoice]:
        rows = self._execute_sql("SELECT json FROM photo_reviews WHERE has_tower")
        reviews = (PhotoReview.model_validate_json(text) for (text,) in rows)
        return {review.photo_number: review.tower for review in reviews if review.tower}
