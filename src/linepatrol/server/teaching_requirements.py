"""What teaching needs besides examples. Checking it imports no torch and uses no network."""

import re
from importlib import metadata

from linepatrol.model_io.imported.reader import load_model_card
from linepatrol.server.schemas.teaching import TeachingRequirements
from linepatrol.teaching.config import HEAD_SOURCE_MODEL
from linepatrol.utils.errors import format_install_command

_EXTRA = "train"


def check_requirements() -> TeachingRequirements:
    encoder = load_model_card(HEAD_SOURCE_MODEL).encoder
    assert encoder
    return TeachingRequirements(
        missing_packages=_list_missing_packages(),
        install_command=format_install_command(_EXTRA),
        encoder=encoder.check_availability(),
        encoder_repository=encoder.repository,
    )


def _list_missing_packages() -> list[str]:
    matches = (
        re.match(rf"""([\w.-]+).*extra == ['"]{_EXTRA}['"]""", requirement)
        for requirement in metadata.requires("linepatrol") or ()
    )
    return [m[1] for m in matches if m and not any(metadata.distributions(name=m[1]))]
