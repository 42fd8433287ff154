"""Runs that are killed, interrupted, starved of disk or let down by their server, and then resumed."""

import json
import multiprocessing
import os
import random
import signal
import sqlite3
import subprocess
import time
from collections import Counter
from contextlib import closing
from dataclasses import replace

import pytest
import toys
from chat_server import ChatServer, Failure, Hang
from shell import COMMAND, acqforge, descendants, processes, wait_for

from acqforge import InputError, discover, resume
from acqforge.agents.model import ModelError
from acqforge.cli import main
from acqforge.graph.store import Store

QUICK = "samples = 4\nreplays = 4\nislands = 2\ntuning = 1\n"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "quick.toml").write_text(QUICK)
    return toys.problem_file(tmp_path, sources=9), tmp_path / "quick.toml"


def query(folder, sql):
    with closing(sqlite3.connect(folder / "run.sqlite", timeout=30)) as db:
        return db.execute(sql).fetchall()


def essence(folder):
    """All that a run found, without its clock."""
    with closing(Store(folder)) as store:
        candidates = [replace(candidate, seconds=None) for candidate in store.candidates()]
    result = json.loads((folder / "result.json").read_text())
    tables = [query(folder, f"SELECT * FROM {table} ORDER BY 1, 2") for table in ("members", "measurements")]
    return candidates, tables, result["decision"], result["held_out"], (folder / "best.py").read_text()


def test_a_run_killed_at_20_moments_ends_as_an_unbroken_one_on_other_workers(files, tmp_path):
    problem, config = files
    broken, rng = tmp_path / "broken", random.Random(0)
    # Forks of a process that has imported everything, so that the kills land in the run and not in imports.
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(["acqforge.discovery", "langchain_openai", "GPy"])
    with ChatServer(toys.serve) as server:
        options = {"config": config, "models": server.spec, "steps": 30}
        discover(problem, tmp_path / "whole", workers=1, **options)
        asked_once = Counter((request.text, request.seed) for request in server.requests)
        server.requests.clear()

        def activity():
            return query(broken, "SELECT COUNT(*) FROM checkpoints") if (broken / "events.jsonl").exists() else None

        left_behind, unanswered = set(), 0
        for kill in range(20):
            if kill:
                process = forks.Process(target=resume, args=(broken,))
            else:
                process = forks.Process(target=discover, args=(problem, broken), kwargs=options | {"workers": 2})
            before = kill and activity()
            process.start()
            wait_for(lambda: server.requests and activity() != before)  # noqa: B023
            time.sleep(rng.uniform(0, 0.15))
            left_behind |= descendants(process.pid)
            process.kill()
            process.join()
            assert process.exitcode == -signal.SIGKILL
            time.sleep(0.05)  # for requests already sent to arrive
            [(replies,)] = query(broken, "SELECT COUNT(*) FROM replies")
            assert len(server.requests) - replies <= unanswered + 8  # only those in flight may be asked again
            unanswered = len(server.requests) - replies
        acqforge("resume", broken)

    assert essence(broken) == essence(tmp_path / "whole")
    assert {(request.text, request.seed) for request in server.requests} == set(asked_once)
    assert left_behind
    wait_for(lambda: not left_behind & processes().keys(), 10)


def test_ctrl_c_hands_over_the_best_so_far_and_a_second_process_is_refused(files, tmp_path):
    problem, config = files
    out = tmp_path / "run"
    with ChatServer(lambda request: Hang() if request.number == 9 else toys.serve(request)) as server:
        command = [
            *COMMAND,
            "discover",
            problem,
            "--out",
            out,
            "--config",
            config,
            "--steps",
            "3",
            "--model",
            server.spec,
        ]
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
        ) as process:
            wait_for(lambda: len(server.requests) > 9)
            with pytest.raises(InputError, match="Another process is working on"):
                resume(out)
            assert acqforge("report", out).stdout.strip() == str(out / "report.html")
            os.killpg(process.pid, signal.SIGINT)  # as a terminal does
            errors = process.communicate(timeout=120)[1]
        assert (process.returncode, "Traceback" in errors) == (130, False)
        assert f"acqforge resume {out}" in errors
        result = json.loads((out / "result.json").read_text())
        assert (result["status"], result["origin"]) == ("interrupted", "builtin")
        assert all((out / name).is_file() for name in ("best.py", result["unproven"][0]))
        assert resume(out).result["candidates"]["proposed"] == 12


def test_a_full_disk_stops_the_run_cleanly_and_loses_nothing(files, tmp_path, monkeypatch, capsys):
    problem, config = files
    connect = sqlite3.connect

    def cramped(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA max_page_count = 70")  # SQLite then fails as it does on a full disk
        return db

    with ChatServer(toys.serve) as server:
        flags = ["--out", tmp_path / "run", "--config", config, "--steps", 6, "--model", server.spec]
        with monkeypatch.context() as patches:
            patches.setattr(sqlite3, "connect", cramped)
            assert main(["discover", str(problem), *map(str, flags)]) == 1
        assert "disk is full. If the disk is full, free some space" in capsys.readouterr().err
        assert 0 < query(tmp_path / "run", "SELECT COUNT(*) FROM candidates WHERE origin = 'model'")[0][0] < 24
        resume(tmp_path / "run")
        discover(problem, tmp_path / "whole", config=config, steps=6, models=server.spec)
    assert essence(tmp_path / "run") == essence(tmp_path / "whole")


@pytest.mark.parametrize("trouble", [Hang(), Failure(429), Failure(500)], ids=["hangs", "429", "500"])
def test_a_failing_endpoint_spends_no_budget_and_the_run_goes_on_with_another(files, tmp_path, trouble):
    problem, config = files
    out = tmp_path / "run"
    config.write_text(f"{QUICK}repairs = 0\nreflect_every = 1\n[models.generate]\nretries = 1\ntimeout = 2")
    with ChatServer(lambda request: trouble if request.number >= 5 else toys.serve(request)) as failing:
        with pytest.raises(ModelError):
            discover(problem, out, config=config, steps=3, models=failing.spec)
        assert len(failing.requests) == 5 + 4 * 2  # a step and its reflection; then one retry for each sample
    stopped = json.loads((out / "result.json").read_text())
    assert (stopped["status"], stopped["candidates"]["proposed"]) == ("model_failed", 4)
    islands = set(query(out, "SELECT island, candidate FROM members"))

    with ChatServer(toys.serve) as working:
        result = resume(out, models=working.spec).result
    assert (result["steps"], result["candidates"]["proposed"]) == (3, 12)
    assert "Explore more in the first trials." in working.requests[0].text
    assert islands < set(query(out, "SELECT island, candidate FROM members"))
    assert [row["calls"] for row in result["usage"] if row["role"] == "generate"] == [4, 8]


def test_an_endpoint_that_is_down_exits_1_and_says_how_to_go_on(files, tmp_path):
    problem, config = files
    config.write_text(f"{QUICK}[models.generate]\nretries = 0")
    with ChatServer(toys.serve) as server:
        pass
    stopped = acqforge(
        "discover", problem, "--out", tmp_path / "run", "--config", config, "--model", server.spec, status=1
    )
    assert "acqforge resume" in stopped.stderr.splitlines()[-1]
    assert stopped.stdout == ""


def test_a_finished_run_resumes_at_no_cost_and_extends_to_what_a_longer_one_finds(files, tmp_path):
    problem, config = files
    config.write_text(f"{QUICK}reflect_every = 0")
    with ChatServer(toys.serve) as server:
        first = discover(problem, tmp_path / "run", config=config, steps=1, models=server.spec)
        asked = len(server.requests)
        assert resume(first).result == first.result
        assert len(server.requests) == asked
        resume(first, steps=3)
        discover(problem, tmp_path / "whole", config=config, steps=3, models=server.spec)
    assert essence(tmp_path / "run")[0] == essence(tmp_path / "whole")[0]


@pytest.mark.parametrize("budget", [{"tokens": 1}, {"minutes": 1e-6}])
def test_a_cap_on_tokens_or_time_ends_the_search(tmp_path, budget):
    with ChatServer(toys.serve) as server:
        run = discover(toys.problem(), tmp_path, models=server.spec, steps=9, **toys.QUICK, **budget)
    assert (run.finished, run.result["steps"]) == (True, 1)


def test_what_would_corrupt_a_run_is_refused(files, tmp_path):
    problem, config = files
    run = discover(problem, tmp_path / "run", config=config, steps=0, models=toys.Scripted())
    before = (run.folder / "result.json").read_text()
    with pytest.raises(InputError, match="already holds a run"):
        discover(problem, run, models=toys.Scripted())
    with pytest.raises(InputError, match="is not empty"):
        discover(problem, tmp_path, models=toys.Scripted())
    with pytest.raises(InputError, match="had a model object from Python"):
        resume(run)
    with pytest.raises(InputError, match="cannot change its seed"):
        resume(run, seed=1, models=toys.Scripted())
    with (tmp_path / "past/task-3.csv").open("a") as table:
        table.write("0.31,0.77,0.2\n")
    with pytest.raises(InputError, match="have changed since the run began"):
        resume(run, models=toys.Scripted())
    query(run.folder, "PRAGMA user_version = 3")
    with pytest.raises(InputError, match="Upgrade acqforge"):
        resume(run)
    assert (run.folder / "result.json").read_text() == before


def test_each_role_reaches_its_own_model_and_the_key_reaches_no_file_or_log(files, tmp_path):
    problem, config = files
    key, out = "sk-not-a-real-key-4711", tmp_path / "run"
    config.write_text(f"{QUICK}reflect_every = 1\n[models.reflect]\ntemperature = 0.25")
    with (
        ChatServer(toys.serve) as writer,
        ChatServer(lambda request: Failure(401, f"Bad key {key}")) as thinker,
    ):
        models = ["--model", f"reflect={thinker.spec}", "--model", writer.spec]
        done = acqforge(
            "discover",
            problem,
            "--out",
            out,
            "--config",
            config,
            *models,
            status=1,
            env=os.environ | {"OPENAI_API_KEY": key},
        )
    assert [request.body["temperature"] for request in thinker.requests] == [0.25]
    assert writer.requests[0].headers["authorization"] == f"Bearer {key}"
    assert key not in done.stderr
    assert not [path for path in out.rglob("*") if path.is_file() and key.encode() in path.read_bytes()]
