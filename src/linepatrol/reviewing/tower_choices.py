"""The towers that reviewers chose for photos, and their equivalents in the current tower list."""

from collections.abc import Callable, Iterable

from linepatrol.geo.tower import Site, Tower
from linepatrol.storage.records import Location, TowerChoice

# A location is the same if it is unchanged, or else if it was only renamed, or else only moved.
_MATCH_KEYS: tuple[Callable[[Location | TowerChoice], object], ...] = (
    lambda location: (location.line, location.name, location.position),
    lambda location: location.position,
    lambda location: (location.line, location.name),
)


def build_tower_choice(location: Location | None) -> TowerChoice:
    if location is None:
        return TowerChoice(name=None)
    return TowerChoice(name=location.name, line=location.line, position=location.position)


def resolve_tower_choices(
    choices: Iterable[TowerChoice], locations: Iterable[Location]
) -> dict[TowerChoice, Location | None]:
    """Map each of `choices` to one of `locations`, or to a new location if none matches."""
    candidates = list(locations)[::-1]  # The first of equal keys wins.
    indexes = [(key, {key(x): x for x in candidates if key(x)}) for key in _MATCH_KEYS]

    def resolve_choice(choice: TowerChoice) -> Location | None:
        if choice.name is None:
            return None
        for key, index in indexes:
            if key(choice) in index:
                return index[key(choice)]
        if choice.line:
            return Tower(choice.line, choice.name, choice.position)
        return Site(choice.name, choice.position)

    return {choice: resolve_choice(choice) for choice in set(choices)}
