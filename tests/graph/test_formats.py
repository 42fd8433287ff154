"""Runs that earlier releases stored: two steps on `toys.problem(12, 2)`, finished or waiting for a review."""

import gzip
from contextlib import closing
from pathlib import Path

import pytest
import toys

from acqforge import Decision, discover, resume
from acqforge.cli import main
from acqforge.graph.store import FORMAT, Store


def unpack(name, folder):
    folder.mkdir()
    packed = Path(__file__).with_name("stored") / f"{name}.sqlite.gz"
    (folder / "run.sqlite").write_bytes(gzip.decompress(packed.read_bytes()))
    with closing(Store(folder)) as store:
        return store.get("result"), store.candidates()


def test_a_finished_run_of_format_1_is_handed_over_unchanged(tmp_path):
    result, candidates = unpack("format-1-finished", folder := tmp_path / "run")
    main(["report", str(folder)])
    assert "candidate" in (folder / "report.html").read_text()
    again = resume(folder, problem=toys.problem(12, 2), models=toys.Scripted()).result
    assert again | {"settings": None} == result | {"settings": None}
    assert toys.stored(folder, "builtin", "model") == candidates


@pytest.mark.parametrize("name", ["format-1-finished", "format-1-paused"])
def test_a_run_of_format_1_that_goes_on_is_scored_again_and_keeps_its_old_scores(tmp_path, name):
    _, before = unpack(name, folder := tmp_path / "run")
    problem = toys.problem(12, 2)
    run = resume(folder, problem=problem, models=toys.Scripted(), steps=3, reviewer=lambda request: Decision())
    new = discover(problem, tmp_path / "new", models=toys.Scripted(), steps=0, **toys.QUICK)
    assert (run.finished, run.result["candidates"]["proposed"]) == (True, 12)
    assert run.result["held_out"]["seed"] == new.result["held_out"]["seed"]
    with closing(Store(folder)) as store, closing(Store(new.folder)) as fresh:
        assert store.format == FORMAT
        assert [(c.code, c.status) for c in store.candidates()[: len(before)]] == [(c.code, c.status) for c in before]
        assert store.measurement(1, "train") == fresh.measurement(1, "train")
        assert store.measurement(1, "train in format 1") not in (None, store.measurement(1, "train"))
        assert store.get("fitness in format 1") == {str(c.id): c.fitness for c in before if c.status == "scored"}
        assert all(store.members(island, 1) for island in range(run.result["settings"]["islands"]))
