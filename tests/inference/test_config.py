"""`DetectorConfig`, and the options that the public functions and commands derive from it."""

from dataclasses import fields
from typing import get_args

import pytest
from typer.main import get_command

import linepatrol
from linepatrol.cli.app import app
from linepatrol.inference.backends.registry import BACKEND_BY_RUNTIME
from linepatrol.inference.config import OPTION_CHOICES, DetectorConfig, DetectorOptions
from linepatrol.inference.nms import NMS_DECAY_FUNCTIONS
from linepatrol.inference.pipeline import EFFORT_STAGES
from linepatrol.model_io.model_card import NmsMethod

ALL_OPTIONS = {"defect_model", "classes", "effort", "min_score", "suppression", "runtime", "device"}
OPTIONS_BY_COMMAND = {
    "detect": ALL_OPTIONS,
    "evaluate": ALL_OPTIONS,
    "inspect": ALL_OPTIONS,
    "serve": ALL_OPTIONS - {"min_score", "suppression"},
    "watch": {"classes", "effort", "runtime"},
}


def test_every_field_is_an_option():
    assert {field.name for field in fields(DetectorConfig)} == {"model", *ALL_OPTIONS}
    assert DetectorOptions.__annotations__.keys() == ALL_OPTIONS


def test_every_choice_has_an_implementation():
    assert OPTION_CHOICES["effort"] == tuple(EFFORT_STAGES)
    assert OPTION_CHOICES["runtime"] == tuple(BACKEND_BY_RUNTIME)
    assert OPTION_CHOICES["suppression"] == tuple(NMS_DECAY_FUNCTIONS) == get_args(NmsMethod)


@pytest.mark.parametrize("name", OPTION_CHOICES)
def test_unknown_choice_is_refused(name):
    with pytest.raises(linepatrol.RefusedError, match=f"Unknown --{name} 'other'"):
        DetectorConfig(**{name: "other"})


@pytest.mark.parametrize(("command", "expected_names"), OPTIONS_BY_COMMAND.items())
def test_command_has_exactly_its_options(command, expected_names):
    parameters = get_command(app).commands[command].params
    defaults = {p.name: p.default for p in parameters if p.name in ALL_OPTIONS}
    assert defaults == {name: getattr(DetectorConfig(), name) for name in expected_names}


@pytest.mark.parametrize(
    ("function_name", "accepted_names"), [("load", ALL_OPTIONS), *OPTIONS_BY_COMMAND.items()]
)
def test_function_rejects_other_keywords(function_name, accepted_names, flight_directory):
    for name in {"efort", *ALL_OPTIONS} - accepted_names:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            getattr(linepatrol, function_name)(flight_directory, **{name: None})
