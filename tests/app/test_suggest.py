import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from acqforge import Campaign, Problem
from acqforge.advice import figures
from acqforge.cli import main
from acqforge.forecast import Estimate

EXAMPLE = Path(__file__).parents[2] / "examples" / "coupling"
HEAD = 'objective = "y"\ngoal = "maximize"\n'


@pytest.fixture(autouse=True)
def example(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLE, tmp_path / "example"))


@pytest.fixture
def suggest(capsys):
    def call(*arguments, status=0):
        assert main(["suggest", *arguments]) == status
        out, err = capsys.readouterr()
        return list(csv.reader(io.StringIO(out))), err

    return call


def save(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def test_it_prints_what_a_campaign_would_ask_and_leaves_the_file_alone(suggest):
    before = Path("results.csv").read_bytes()
    (header, *rows), remarks = suggest("problem.toml", "--results", "results.csv", "-n", "3", "--seed", "4")
    campaign = Campaign(Problem.load("problem.toml"), seed=4)
    for row in csv.DictReader(io.StringIO(before.decode())):
        campaign.tell(row, row["yield"])
    assert [row[:3] for row in rows] == [list(map(str, point.values())) for point in campaign.ask(3)]
    assert header[:5] == ["ligand", "temperature", "loading", "yield", "predicted"]
    for blank, value, low, high, reason in (row[3:] for row in rows):
        assert not blank and float(low) < float(value) < float(high) and "chance to beat" in reason
    assert "6 measured, 1 pending, 1 failed" in remarks
    assert Path("results.csv").read_bytes() == before


def test_its_output_is_a_results_file_of_pending_points(suggest):
    four, _ = suggest("problem.toml", "-n", "4")
    save("planned.csv", four[:3])
    assert suggest("problem.toml", "--results", "planned.csv", "-n", "2")[0][1:] == four[3:]


def test_pool_cells_come_back_as_given_until_the_pool_runs_out(suggest):
    pool = [
        ["0.50", "Éther", "A-1"],
        ["1e-3", "NA", "A-2"],
        ["-2.0", "a, b", "A-3"],
        ["007", "éther ", "A-4"],
    ]
    save("pool.csv", [["x", "solvent", "vial", "Y"], *([*row, "9"] for row in pool)])
    Path("p.toml").write_text(f'{HEAD}pool = "pool.csv"\ninputs = ["x", "solvent"]\n')
    (header, *rows), remarks = suggest("p.toml", "-n", "6")
    assert header == ["x", "solvent", "y", "predicted", "predicted_low", "predicted_high", "reason", "vial"]
    assert sorted([*row[:2], row[-1]] for row in rows) == sorted(pool)
    assert "Only 4 of the 6" in remarks
    save("done.csv", [header, *rows])
    rows, remarks = suggest("p.toml", "--results", "done.csv")
    assert rows == [header] and "No allowed point is left" in remarks


def test_formulas_are_made_text_and_read_back_as_the_same_points(suggest):
    choices = '["=1+1", "@SUM(A1)", "-2+3", "+Co", "+CO"]'
    inputs = f'"=kind" = {{ choices = {choices} }}\nreason = {{ low = -2, high = -1, step = 1 }}\n'
    Path("p.toml").write_text(f"{HEAD}[inputs]\n{inputs}")
    (header, *rows), _ = suggest("p.toml", "-n", "10")
    assert header[:2] == ["'=kind", "reason"] and len(set(header)) == len(header)
    assert {row[0] for row in rows} == {"'=1+1", "'@SUM(A1)", "'-2+3", "'+Co", "'+CO"}
    assert {row[1] for row in rows} == {"-2", "-1"}
    save("planned.csv", [header, *rows[1:]])
    assert suggest("p.toml", "--results", "planned.csv", "-n", "2")[0][1:] == rows[:1]


def test_notes_go_to_standard_error(suggest):
    save("wide.csv", [["ligand", "temperature", "loading", "yield"], ["L1", 130, 1, 4]])
    rows, remarks = suggest("problem.toml", "--results", "wide.csv")
    assert len(rows) == 2 and "outside the bounds of 'temperature'" in remarks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--results", "typo.csv"], "typo.csv"),
        (["-n", "0"], "1 to 1,000"),
        (["--function", "eii"], "mean 'ei'"),
    ],
)
def test_bad_input_prints_no_rows(suggest, arguments, message):
    rows, remarks = suggest("problem.toml", *arguments, status=2)
    assert not rows and message in remarks


@pytest.mark.parametrize(
    ("estimate", "printed"),
    [
        ((61.2345, 55.0101, 67.46), ["61.2", "55", "67.5"]),
        ((1.23456e14, 1.1e14, 1.36912e14), ["1.235e+14", "1.1e+14", "1.369e+14"]),
        ((1.234e-9, -1e-14, 2.468e-9), ["1.23e-09", "0", "2.47e-09"]),
        ((1000.00123, 1000.001, 1000.00146), ["1000.00123", "1000.001", "1000.00146"]),
    ],
)
def test_predictions_have_the_digits_that_their_interval_warrants(estimate, printed):
    assert figures(Estimate(*estimate)) == printed


def test_it_imports_nothing_of_the_search():
    code = "import sys; from acqforge.cli import main; main(['suggest', 'problem.toml']); print(*sys.modules)"
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    modules = {name.partition(".")[0] for name in output.splitlines()[-1].split()}
    assert "numpy" in modules and not modules & {"langgraph", "langchain", "langchain_core", "torch"}
