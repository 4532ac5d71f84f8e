"""The base class of validated records, and TOML configuration loading."""

import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from linepatrol.utils.errors import RefusedError
from linepatrol.utils.text import read_text

MAX_CONFIG_SIZE_MB = 1


class StrictModel(BaseModel):
    """An immutable record that rejects unknown keys and non-finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        return read_toml(path, cls.model_validate)


def read_toml[ConfigT](path: Path, validate: Callable[[dict[str, Any]], ConfigT]) -> ConfigT:
    """Parse the TOML file at `path` and return the result of `validate` on its content."""
    if not path.is_file():
        raise RefusedError(f"Cannot read '{path}': no such file. Check the path.")
    try:
        return validate(tomllib.loads(read_text(path, MAX_CONFIG_SIZE_MB)))
    except RecursionError as error:
        raise RefusedError(f"File '{path}' is nested too deeply. Reduce the nesting.") from error
    except tomllib.TOMLDecodeError as error:
        raise RefusedError(f"File '{path}' is not valid TOML: {error}. Correct it.") from error
    except ValidationError as error:
        cause = format_validation_error(error)
        fix = "" if ". " in cause else " Correct it."  # A validator's second sentence is its fix.
        raise RefusedError(f"Invalid setting in '{path}': {cause}.{fix}") from error


def format_validation_error(error: ValidationError) -> str:
    """Format the first failure in `error` as `dotted.key: message`."""
    failure = error.errors()[0]
    message = (
        "unknown key"
        if failure["type"] == "extra_forbidden"
        else failure["msg"].removeprefix("Value error, ").removesuffix(".")
    )
    key = ".".join(map(str, failure["loc"]))
    return f"{key}: {message}" if key else message
