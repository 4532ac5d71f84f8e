"""Classes that reviewers add to a run, in order to draw what no model detects yet."""

from linepatrol.storage.run_store import RunStore
from linepatrol.structures.class_metadata import (
    ClassMetadata,
    build_class_name_lookup,
    normalize_class_name,
)
from linepatrol.utils.coded_errors import CodedError

_MAX_NAME_LENGTH = 80


def add_class(store: RunStore, name: str, metadata: ClassMetadata) -> str:
    """Add the class in the caller's transaction, and return its name without extra whitespace."""
    name = " ".join(name.split())
    if not (0 < len(name) <= _MAX_NAME_LENGTH and name.isprintable()):
        raise CodedError(
            "invalid_request",
            f"Class name {name[:_MAX_NAME_LENGTH]!r} is invalid. "
            f"Pass 1 to {_MAX_NAME_LENGTH} printable characters.",
            field="name",
        )
    run_config = store.config.get_run_config()
    if existing := build_class_name_lookup(run_config.classes).get(normalize_class_name(name)):
        raise CodedError(
            "class_exists",
            f"Class '{name}' exists as '{existing}'. Use that class.",
            label=existing,
        )
    components = [label for label, entry in run_config.classes.items() if not entry.is_finding]
    if metadata.parent is not None and (
        metadata.role != "defect" or metadata.parent not in components
    ):
        raise CodedError(
            "invalid_request",
            f"Parent '{metadata.parent}' is invalid for a class with role '{metadata.role}'. "
            f"Give only a defect a parent, one of: {', '.join(components)}.",
            field="parent",
        )
    changes = {
        "classes": run_config.classes | {name: metadata},
        "added_classes": [*run_config.added_classes, name],
    }
    store.config.save_run_config(run_config.model_copy(update=changes))
    return name
