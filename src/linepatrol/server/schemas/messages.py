"""`LocalizedMessage`, with which a page changes its language without another request."""

from functools import cache
from typing import Self

from linepatrol.reports.i18n import Translator
from linepatrol.server.schemas.base import DisplayText, ResponseModel

_get_translator = cache(Translator)


class LocalizedMessage(ResponseModel):
    en: DisplayText
    zh: DisplayText

    @classmethod
    def from_english(cls, message: str) -> Self:
        return cls(
            **{code: _get_translator(code).translate_message(message) for code in cls.model_fields}
        )
