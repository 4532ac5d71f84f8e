from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import pytest

from linepatrol.register.history import derive_history
from linepatrol.storage.register.records import DefectRow, FlightRecord, Sighting, TowerRecord

DEFECT = DefectRow(id="D0000001", anchor_id=1)
TOWERS = {1: TowerRecord(id=1, kind="tower", line="East")}


def make_flight(month, **fields):
    started = datetime(2026, month, 1)
    flight = FlightRecord(
        **dict.fromkeys(("run_id", "model", "config_digest", "photos_digest"), "same"),
        **dict.fromkeys(("photo_count", "finding_count", "reviewed_count"), 1),
        id=month,
        directory=Path(),
        started=started,
        ended=started,
        date_source="photos",
        lines=["East"],
        labels=["broken"],
        tower_ids=[1],
    )
    return replace(flight, **fields)


def make_sighting(month, suggested_grade="general", chosen_grade=None):
    return Sighting(
        **dict.fromkeys(("id", "photo_id", "flight_id", "photo_number"), month),
        finding="P1-1",
        label="broken",
        model_label="broken",
        box=[0, 0, 1, 1],
        score=0.5,
        state="confirmed" if chosen_grade else "open",
        grade=chosen_grade or suggested_grade,
        suggested_grade=suggested_grade,
        is_regraded=bool(chosen_grade),
        tower_id=1,
        photo_name="a.jpg",
        taken_on=date(2026, month, 1),
    )


def derive(sightings, defect=DEFECT, flights=None):
    flights = flights or [make_flight(sighting.flight_id) for sighting in sightings]
    return derive_history(defect, sightings, [], {flight.id: flight for flight in flights}, TOWERS)


@pytest.mark.parametrize(
    ("grades", "expected"),
    [
        ([["general"], ["serious"], ["serious"]], "new general, worse serious, persisting serious"),
        (
            [["serious"], ["general"], ["serious"]],
            "new serious, persisting serious, persisting serious",
        ),
        (
            [["serious", "general"], ["serious"], ["critical"]],
            "new general, persisting general, worse critical",
        ),
        ([["general"], ["general", "critical"]], "new general, worse critical"),
    ],
)
def test_grade_history(grades, expected):
    _, observations = derive([make_sighting(month, *g) for month, g in enumerate(grades, start=1)])
    assert ", ".join(f"{o.status} {o.grade}" for o in observations) == expected


def test_each_grade_period_starts_with_the_flight_that_reached_it():
    sightings = [make_sighting(1), make_sighting(2, "critical"), make_sighting(3, "critical")]
    defect, _ = derive(sightings)
    assert (defect.general_since.month, defect.serious_since, defect.critical_since.month) == (
        1,
        None,
        2,
    )
    defect, _ = derive(sightings, replace(DEFECT, chosen_grade="serious", chosen_grade_flight_id=3))
    assert (defect.grade, defect.serious_since.month, defect.critical_since) == ("serious", 2, None)


def test_only_a_sighting_after_the_repair_reopens():
    repair = {"repaired_on": "2026-03-15", "cutoff": "2026-03-15", "last_flight_id": 1}
    repaired = replace(DEFECT, repairs=[repair])
    assert derive([make_sighting(1), make_sighting(3)], repaired)[0].status == "repaired"
    defect, _ = derive([make_sighting(1), make_sighting(4)], repaired)
    assert (defect.status, defect.reopened, defect.general_since.month) == ("persisting", True, 4)


def test_flight_of_another_line_or_without_the_class_says_nothing():
    flights = [make_flight(1), make_flight(2, lines=["West"]), make_flight(3, labels=["smoke"])]
    assert derive([make_sighting(1)], flights=flights)[0].status == "new"
    assert (
        derive([make_sighting(1)], flights=[*flights, make_flight(4)])[0].status
        == "not_photographed"
    )
