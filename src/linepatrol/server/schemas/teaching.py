"""The bodies of the teaching and taught-model routers."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from linepatrol.modeling.hub import EncoderAvailability
from linepatrol.server.schemas.base import DisplayText, RequestModel, ResponseModel
from linepatrol.storage.records import ReviewState
from linepatrol.structures.box_ops import Box
from linepatrol.teaching.config import DEFAULT_MINUTES
from linepatrol.teaching.result import TaughtClass


class TeachingRequirements(ResponseModel):
    missing_packages: list[str]
    install_command: DisplayText
    encoder: EncoderAvailability
    encoder_repository: str


class ClassExamples(ResponseModel):
    """The examples of one class in all runs."""

    name: str
    display: dict[str, str]
    photo_count: int
    box_count: int
    rejected_count: int
    run_ids: list[str] = Field(description="The run with the most examples comes first.")


class TeachRequest(RequestModel):
    name: str = Field(max_length=80, pattern=r"^[^.\s]")
    start_model: str = Field(description="The `id` of a listed model.")
    classes: list[str] = Field(min_length=1)
    minutes: float = Field(DEFAULT_MINUTES, ge=1, le=600)
    is_download_allowed: bool = Field(False, description="Whether the encoder may be downloaded.")


class TaughtModelView(ResponseModel):
    id: DisplayText
    name: DisplayText
    created: datetime
    start_model: DisplayText | None = Field(description="Null if the command line taught it.")
    classes: list[TaughtClass]


class TaughtModelList(ResponseModel):
    active_model: DisplayText
    previous_model: DisplayText | None = Field(description="The one to switch back to.")
    items: list[TaughtModelView] = Field(description="Newest first.")


class ActivationRequest(RequestModel):
    model: str
    expected_model: str = Field(description="The active model that the user saw.")


class ProposedBox(ResponseModel):
    label: str
    score: float
    box: Box
    state: ReviewState


class ProposalView(ResponseModel):
    index: int
    run_id: str
    photo: int
    photo_name: DisplayText
    size_wh: tuple[int, int]
    boxes: list[ProposedBox]


class ProposalDecisionRequest(RequestModel):
    reviewer: str
    proposal_index: int = Field(ge=0)
    box_index: int = Field(ge=0)
    expected_state: ReviewState
    state: Literal["confirmed", "rejected"]


class ComparisonRequest(RequestModel):
    old_model: str
    run_id: str
