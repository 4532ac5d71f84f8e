"""The body of every error response of the application."""

from pydantic import Field, computed_field

from linepatrol.server.schemas.base import DisplayText, ResponseModel
from linepatrol.server.schemas.messages import LocalizedMessage
from linepatrol.server.schemas.review import ReviewUpdate
from linepatrol.utils.coded_errors import ErrorCode


class ErrorView(ResponseModel):
    code: ErrorCode
    params: dict[str, int | float | str] = {}
    detail: DisplayText = Field(description="The message in English.")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def localized_detail(self) -> LocalizedMessage:
        return LocalizedMessage.from_english(self.detail)


class ErrorResponse(ErrorView):
    current: ReviewUpdate | None = Field(None, description="Set for `version_conflict`.")
