"""The base classes of request and response bodies."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from linepatrol.utils.text import sanitize_text

# Text from a file name or a user's file, which may hold surrogates that JSON cannot encode.
type DisplayText = Annotated[str, BeforeValidator(sanitize_text)]


class RequestModel(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class ResponseModel(BaseModel):
    """Every field is sent, so the generated client's types have no optional fields."""

    model_config = ConfigDict(json_schema_serialization_defaults_required=True)
