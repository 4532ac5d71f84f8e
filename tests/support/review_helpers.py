"""Reading review results back from findings.csv."""

import linepatrol
from support.run_helpers import read_csv_rows


def read_findings_csv(run, *columns):
    """Write findings.csv, and return its `columns` by finding number."""
    linepatrol.report(run, formats=["csv"])
    return {
        row["finding"]: [row[column] for column in columns]
        for row in read_csv_rows(run / "findings.csv")
    }


def read_tower_1_rows(run, *columns):
    """Return `columns` of the findings.csv rows on tower-1, by finding number."""
    linepatrol.report(run, formats=["csv"])
    return {
        row["finding"]: tuple(row[column] for column in columns)
        for row in read_csv_rows(run / "findings.csv")
        if row["tower"] == "tower-1"
    }
