"""Phrases that the reports of runs and of registers share."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date

from linepatrol.reports.i18n import Translator

_MAX_LISTED_COUNT = 6


def format_names(names: Iterable[str], translate: Translator) -> str:
    """Join the first few distinct `names` that are not empty, and count the others."""
    distinct = [*filter(None, dict.fromkeys(names))]
    text = translate.join_names(distinct[:_MAX_LISTED_COUNT])
    other_count = len(distinct) - _MAX_LISTED_COUNT
    return translate("{} and {} more", text, other_count) if other_count > 0 else text


def format_date_range(dates: Collection[date], translate: Translator) -> str:
    if not dates:
        return translate("not recorded")
    first, last = min(dates), max(dates)
    return str(first) if first == last else translate("{} to {}", first, last)


def format_review_progress(reviewed_count: int, finding_count: int, translate: Translator) -> str:
    if not finding_count:
        return translate("no findings to review")
    # Rounded down, so that 100% means all.
    percent = 100 * reviewed_count // finding_count
    return translate("{} of {} findings ({}%)", reviewed_count, finding_count, percent)


def mark_experimental(name: str, is_experimental: bool, translate: Translator) -> str:
    return translate("{} (experimental)", name) if is_experimental else name


def format_experimental_warning(names: Collection[str], translate: Translator) -> str:
    """`names` has the class of each unconfirmed finding of an experimental class."""
    if not names:
        return ""
    return translate(
        "Unconfirmed findings of experimental classes in these totals: {} ({}). Check them "
        "before you act on them.",
        len(names),
        format_names(names, translate),
    )


def format_attributes(attributes: Mapping[str, str], translate: Translator) -> str:
    return " · ".join(translate("{}: {}", *item) for item in attributes.items() if item[1])


def name_attribute_columns(names: Iterable[str], reserved_names: Iterable[str]) -> dict[str, str]:
    """Return a unique heading for each distinct attribute name, by prefixing those that collide."""

    def build_key(name: str) -> str:
        return name.casefold().replace(" ", "_")

    used_keys, headings = {*map(build_key, reserved_names)}, {}
    for name in dict.fromkeys(names):
        heading = name
        while build_key(heading) in used_keys:
            heading = f"tower_{heading}" if name.isascii() else f"杆塔{heading}"
        used_keys.add(build_key(heading))
        headings[name] = heading
    return headings
