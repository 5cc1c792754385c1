"""Real runs, against what the simulator's own scripts made of them."""

import csv
import re

import pytest

CASES = "derived-old-formats fgd-all-scheduled fgd-tuned multi-policy packing-deschedule-inflation random-deletions"


def table(file):
    return list(csv.DictReader(file.read_text().splitlines()))


def value(cell):
    return float(cell) if re.fullmatch(r"[\d.]+", cell) else cell


def cells(file):
    """(the run's cluster hash, column) -> values."""
    rows = table(file)
    if file.name == "analysis.csv":
        return {(row["ccmd"], name): [value(cell)] for row in rows for name, cell in row.items() if cell}
    keys = {title: re.search(r"ccmd_(\w+)-.*-(\w+)$", title).groups() for title in rows[0]}
    return {key: [value(row[title]) for row in rows if row[title]] for title, key in keys.items()}


@pytest.mark.parametrize("case", CASES.split())
def test_the_export_agrees_with_analysis_py(store, shared_data, tmp_path, case):
    expected, out = shared_data / "simulator" / case / "expected", tmp_path / "out"
    store.ingest([expected.with_name("log")])
    store.export("simulator", out)
    assert store.sql("from rejects").fetchall() == []
    query = (
        "select cluster_hash from simulator_runs semi join (from simulator_events where phase > 1) using (source_id)"
    )
    miscounted = {run for (run,) in store.sql(query).fetchall()}
    for file in expected.glob("*.csv"):
        ours = cells(out / file.name)
        for (run, column), values in cells(file).items():
            if column != "policy" and not (file.name == "analysis_cdol.csv" and run in miscounted):
                assert ours[run, column] == values, (file.name, run, column)
    for file in expected.glob("*.out"):
        assert sorted((out / file.name).read_text().split("\n===\n")) == sorted(file.read_text().split("\n===\n"))


@pytest.mark.parametrize(
    ("name", "column", "tolerance"),
    [("allo", "allocated_percent", 0), ("frag", "frag_capacity_percent", 0), ("frag_ratio", "frag_percent", 1e-12)],
)
def test_curves_equal_those_of_the_merge_scripts(store, shared_data, name, column, tolerance):
    case = shared_data / "simulator" / "fgd-tuned"
    store.ingest([case / "log"])
    (row,) = table(case / "merged" / f"analysis_{name}_discrete.csv")
    curve = store.sql(f"select arrived_percent, {column} from simulator_curves where arrived_percent <= 130").fetchall()
    merged = {int(load): float(cell) for load, cell in row.items() if load.isdigit() and cell}
    assert dict(curve) == pytest.approx(merged, rel=0, abs=tolerance)
