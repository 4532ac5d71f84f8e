"""Translation of reports and messages. The key of a phrase is its English text."""

import errno
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from linepatrol.utils.errors import RefusedError

UNKNOWN_CAUSE = "The file cannot be read. detections.jsonl has the original error message."

_MAX_MESSAGE_LENGTH = 1000  # Bounds the backtracking and the recursion on a user's text.
_MESSAGE_CATALOGS = {"en": ("en_messages",), "zh": ("zh_messages", "zh_causes")}
_NESTED_KEYS = {"cause", "location"}
_LANGUAGE_CODES = {
    **dict.fromkeys(("en", "english"), "en"),
    **dict.fromkeys(("zh", "cn", "chinese", "中文"), "zh"),
}


class Translator:
    def __init__(self, language: str) -> None:
        code = _LANGUAGE_CODES.get(language.lower().replace("_", "-").split("-")[0])
        if code is None:
            raise RefusedError(f"Unknown language '{language}'. Use en or zh.")
        self.language = code
        self.translations: dict[str, str] = (
            {} if code == "en" else tomllib.loads(_read_catalog(code))
        )

    def __call__(self, phrase: str, *values: object) -> str:
        """Return the translation of `phrase`, with `values` in its `{}` placeholders."""
        return self.translations.get(phrase, phrase).format(*values)

    def translate_terms(self, text: str) -> str:
        """Translate the known terms of `text`, which commas or parentheses separate."""
        return "".join(self.translations.get(term, term) for term in re.split(r"(, |[()])", text))

    def translate_cause(self, cause: str) -> str:
        """Translate the stored error message of an unread file."""
        if self.language == "en":
            return cause
        translation = _apply_catalog(f"{self.language}_causes", cause, self.translate_cause)
        return translation or self(UNKNOWN_CAUSE)

    def translate_message(self, message: str) -> str:
        """Translate a refusal or a warning for the application. Unknown text is kept."""
        if len(message) > _MAX_MESSAGE_LENGTH:
            return message
        for name in _MESSAGE_CATALOGS[self.language]:
            if translation := _apply_catalog(name, message, self.translate_message):
                return translation
        subject, separator, cause = message.partition(": ")  # The subject is a file or a key.
        return f"{subject}: {self.translate_message(cause)}" if separator else message

    def join_names(self, names: Iterable[str]) -> str:
        return ("、" if self.language == "zh" else ", ").join(names)

    def join_sentences(self, sentences: Iterable[str]) -> str:
        return ("" if self.language == "zh" else " ").join(filter(None, sentences))


def _read_catalog(name: str) -> str:
    return (Path(__file__).with_name("locales") / f"{name}.toml").read_text(encoding="utf-8")


def _apply_catalog(name: str, message: str, translate_nested: Callable[[str], str]) -> str | None:
    """Return `message` in the first template of the catalog `name` that matches it."""
    for pattern, template in _load_templates(name):
        if match := pattern.fullmatch(message):
            values = match.groupdict()
            nested = {key: translate_nested(values[key]) for key in values.keys() & _NESTED_KEYS}
            return template.format_map(values | nested)
    return None


@cache
def _load_templates(name: str) -> list[tuple[re.Pattern[str], str]]:
    catalog = tomllib.loads(_read_catalog(name))
    system_errors = {
        os.strerror(code): text
        for error_name, text in catalog.get("errno", {}).items()
        if (code := getattr(errno, error_name, None))
    }
    templates = catalog["messages"] | system_errors
    return [(_compile_template(english), text) for english, text in templates.items()]


def _compile_template(template: str) -> re.Pattern[str]:
    pattern = re.sub(r"\\{(\w+)\\}", r"(?P<\1>.*?)", re.escape(template))
    later_sentences = "(?: .*)?" if template.endswith(".") else ""
    return re.compile(pattern + later_sentences, re.DOTALL)


ENGLISH_TRANSLATOR = Translator("en")
