"""Lookup and download of timm's pretrained weights."""

import difflib

import timm

from linepatrol.modeling.hub import fetch_hub_weights


def validate_timm_name(model_name: str) -> None:
    """Raise `ValueError` unless `model_name` is a timm architecture, with or without a tag."""
    names = {*timm.list_models(), *timm.list_models(include_tags=True)}
    if model_name not in names:
        similar = ", ".join(difflib.get_close_matches(model_name.lower(), names))
        raise ValueError(
            f"timm has no model '{model_name}'. "
            + (f"Similar names: {similar}" if similar else "See timm.list_models()")
        )


def resolve_pretrained_name(model_name: str) -> str | None:
    """Return `model_name` with its pretrained tag, or None if the hub has no weights for it."""
    config = timm.get_pretrained_cfg(model_name)
    if config is None or not config.hf_hub_id:
        return None
    return model_name if "." in model_name or not config.tag else f"{model_name}.{config.tag}"


def fetch_imagenet_weights(model_name: str) -> str:
    """Return the path of the weights of `model_name`. Cached weights need no network access."""
    repository = timm.get_pretrained_cfg_value(model_name, "hf_hub_id")
    assert repository
    error_hint = (
        "Go online once, set HF_HUB_CACHE to a directory that has them, or train the default "
        "recipe with --from hardware."
    )
    return str(fetch_hub_weights(repository, error_hint))
