"""The report of one toy run whose every name and text is markup, in each state that a run can be in."""

import os
import re
import shutil
from contextlib import closing, contextmanager
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
import toys

from acqforge.graph import folder as folders
from acqforge.graph.build import SearchGraph
from acqforge.graph.driver import drive
from acqforge.graph.settings import resolve
from acqforge.graph.store import Store
from acqforge.report.page import write_report
from acqforge.report.snapshot import MOST_LISTED
from acqforge.tasks.errors import InputError
from acqforge.tasks.icf.pulse import RANGES
from acqforge.tasks.space import Numeric, Space

OFFLINE = "gpu quic background-networking component-update sync"


def markup(place):
    return f"</pre></svg><img src=\"{place}.png\"><script>document.title='{place}'</script>"


def answer(prompt):
    reply = toys.script(prompt)
    return reply.replace("\n    return", f"\n    # {markup('code')}\n    return").replace(
        "Explore more", f"Explore {markup('advice')}"
    )


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder, graph, problem = tmp_path_factory.mktemp("report"), SearchGraph(), toys.problem(test=6, trials=4)
    problem = replace(
        problem,
        name=markup("problem"),
        objective=markup("objective"),
        space=Space((Numeric(markup("column"), 0, 1), Numeric("y" * 200, 0, 1))),
        test=(replace(problem.test[0], name=markup("task")), *problem.test[1:]),
    )
    settings = resolve({"steps": 2, "reflect_every": 1, **toys.QUICK})
    models = {"generate": toys.Scripted(answer=answer)}
    with folders.create(folder, problem, settings, list(graph.nodes), models) as run:
        drive(run, graph)
        run.store.put("guidance", [markup("guidance")])
        with run.store.transaction():  # the run holds its lock, and is in the middle of a write
            write_report(folder)
    return folder


@pytest.fixture
def store(finished, tmp_path):
    """A copy of the store alone, to be changed."""
    shutil.copy(finished / "run.sqlite", tmp_path)
    with closing(Store(tmp_path)) as store:
        yield store


@contextmanager
def changing(store, kind):
    value = store.get(kind)
    yield value
    store.put(kind, value)


def crown(store, guard=True):
    """Make the finalist the winner."""
    with changing(store, "result") as result, changing(store, "settings") as settings:
        finalist = result["decision"]["finalist"]
        result["decision"] |= {"winner": finalist, "passed": True}
        result["winner"]["id"] = finalist
        result["held_out"]["winner"] = result["held_out"].pop("finalist")
        settings["guard"] = guard
    return finalist


def text_of(folder):
    body = write_report(folder).read_text("utf-8").partition("<body>")[2]
    return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())


def test_the_verdict_comes_first_and_the_rest_in_order(finished, store, tmp_path):
    page = (finished / "report.html").read_text("utf-8")
    sections = "verdict function regret tasks progress ancestry choices best reflections failures cost candidates"
    assert re.findall(r'<(?:section|div) id="(\w+)"', page) == sections.split()
    assert all(sentence in text_of(tmp_path) for sentence in store.get("result")["verdict"])


def test_a_returned_seed_is_called_a_builtin_and_the_finalist_unproven(store, tmp_path):
    finalist, text = store.get("decision")["finalist"], text_of(tmp_path)
    assert "best.py holds transfer (built-in seed) It is built into acqforge: this search did not find it" in text
    assert f"The finalist is candidate {finalist} unproven" in text
    assert f"Ancestry of candidate {finalist}" in text
    assert f"times with candidate {finalist} (unproven finalist)" in text
    assert "(winner)" not in text


@pytest.mark.parametrize(
    ("guard", "headline", "name"),
    [(True, "beat the seed", "(winner)"), (False, "did best on validation", "(unproven winner)")],
)
def test_only_the_guard_proves_a_winner(store, tmp_path, guard, headline, name):
    winner, text = crown(store, guard), text_of(tmp_path)
    assert f"Candidate {winner} {headline}" in text
    assert f"best.py holds candidate {winner} {name} Written by the model Scripted" in text


def test_a_winner_that_failed_on_a_test_task_is_warned_of(store, tmp_path):
    crown(store)
    with changing(store, "result") as result:
        del result["held_out"]["winner"], result["contrasts"]["search"], result["contrasts"]["total"]
    text = text_of(tmp_path)
    assert "Verdict Do not use the winner" in text
    assert "(winner)" not in text


def test_a_killed_run_shows_its_best_so_far_and_no_verdict(store, tmp_path):
    store.put("result", None)
    best = next(c for c in store.ranking() if c.origin == "model")
    text = text_of(tmp_path)
    assert "Verdict This run is unfinished" in text
    assert f"The best in training so far is candidate {best.id} unproven" in text
    assert "What the search gained" not in text
    assert "best.py" not in text


def test_a_run_that_has_gone_on_dates_its_verdict_and_shows_its_present(store, tmp_path):
    store.put("parents", {"island": 0, "parents": [1]}, step=3)
    store.add(3, 0, "model", "another", "def newest(mean): ...", [1], "scored")
    store.update(newest := store.candidates(3)[0].id, fitness=1.9, seconds=99.0)
    text = text_of(tmp_path)
    assert "This run is unfinished It has gone on since it last stopped, in step 2" in text
    assert f"The best in training so far is candidate {newest} unproven" in text
    assert "9 candidates in 3 steps" in text


@pytest.mark.parametrize(
    ("status", "command"), [("paused", "review"), ("interrupted", "resume"), ("model_failed", "resume")]
)
def test_a_stopped_run_says_how_to_go_on(store, tmp_path, status, command):
    store.put("result", store.get("result") | {"status": status})
    assert re.search(f"This run is unfinished [^.]*go on with acqforge {command}", text_of(tmp_path))


def test_a_run_without_candidates(tmp_path):
    Store.create(tmp_path, {"problem": {"name": "new", "reference": None}, "settings": resolve().stored()})
    assert "No candidate has been scored." in text_of(tmp_path)


def test_a_folder_without_a_run_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no run"):
        write_report(tmp_path)


def test_missing_ratios_and_intervals_are_left_out(store, tmp_path):
    with changing(store, "result") as result:
        result["held_out"]["winner"]["regret_area"] = 0.0
        for contrast in result["contrasts"].values():
            contrast["ratio"] = None
            for name in ("regret_area", "final_regret", "experiments_saved"):
                contrast[name] |= {"low": None, "high": None}
    assert not re.search(r"\b(None|nan|inf)\b", text_of(tmp_path))


def test_the_papers_fitness_is_named(store, tmp_path):
    assert "Equation 1" not in text_of(tmp_path)
    store.put("settings", resolve({"recipe": "paper"}).stored())
    assert "Fitness is the score (Equation 1" in text_of(tmp_path)


@pytest.mark.parametrize(("reference", "drawn"), [("icf", True), ("icf-family", True), ("/icf.toml", False)])
def test_the_best_pulse_is_drawn_for_the_fusion_problems(store, tmp_path, reference, drawn):
    store.put("problem", {"name": "icf", "reference": reference})
    for step, seen in store.history("inspection").items():
        for end, name in enumerate(("best", "optimum")):
            seen[name]["settings"] = {input_: bounds[end] for input_, bounds in RANGES.items()}
        store.put("inspection", seen, step)
    assert ("Laser power (TW)" in text_of(tmp_path)) == drawn


def test_the_best_point_is_the_winners_and_the_choices_are_the_finalists(store, tmp_path):
    *_, seen = store.history("inspection").values()
    store.put("inspection", seen | {"candidate": 1}, 1)
    text = text_of(tmp_path)
    assert f"Where candidate {store.get('decision')['finalist']} chooses differently" in text
    assert "The best point that the built-in “transfer” found" in text


def test_a_long_run_gives_a_small_page_that_keeps_its_fittest(store, tmp_path):
    first = len(store.candidates()) + 1
    fitness = np.random.default_rng(0).uniform(-2, 1, 20_000)
    fitness[15_000] = 1.987
    with store.transaction():
        for i, value in enumerate(fitness.tolist()):
            store.add(3 + i, 0, "model", "m", f"def f{i}():\n" + "    pass\n" * 40, [first + i - 1], "scored")
            store.update(first + i, fitness=value, seconds=10.0 + i)
        for step in range(3, 1000):
            store.put("reflection", {"candidate": 1, "findings": ["found"] * 80, "guidance": "advice"}, step)
    store.put("seconds", 20_010.0)
    page = write_report(tmp_path).read_text("utf-8")
    listed = page.partition('id="candidates"')[2]
    assert len(page) < 1_000_000
    assert listed.count("<details>") == MOST_LISTED
    assert listed.index("def f15000(") < listed.index("def f19999(")


@pytest.fixture(scope="module")
def browser():
    def missing(reason):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("Chromium is not on PATH")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("Playwright is not installed")
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{feature}" for feature in OFFLINE.split())]
        with playwright.chromium.launch(executable_path=chromium, args=flags) as browser:
            yield browser


@pytest.fixture
def page(browser, finished):
    with browser.new_page() as page:
        page.complaints, page.urls = [], []
        page.on("console", lambda message: page.complaints.append(message.text))
        page.on("pageerror", lambda error: page.complaints.append(str(error)))
        page.on("request", lambda request: page.urls.append(request.url))
        page.goto((finished / "report.html").as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        yield page


def test_the_page_loads_nothing_else_and_logs_nothing(page):
    assert page.urls == [page.url]
    assert page.complaints == []


def test_the_policy_forbids_loading_even_a_file_beside_the_page(page, finished):
    (finished / "beside.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    load = "Object.assign(new Image(), {src: 'beside.svg'}).decode().then(() => 'loaded', () => 'refused')"
    assert page.evaluate(load) == "refused"


def test_markup_is_shown_as_text(page):
    shown = page.inner_text("body")
    for place in ("problem", "objective", "column", "task", "code", "advice", "guidance"):
        assert markup(place) in shown
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1


def test_candidates_sort_by_number_and_by_text(page):
    def sorted_by(heading, column):
        page.locator("#candidates").get_by_role("button", name=heading).click()
        return page.locator(f"#candidates td:nth-child({column})").all_inner_texts()

    numbers = [str(number) for number in range(1, page.locator("#candidates tbody tr").count() + 1)]
    assert len(numbers) > 10  # or else sorting them as text would do
    assert sorted_by("No.", 1) == numbers
    assert sorted_by("No.", 1) == numbers[::-1]
    for sign in (1, -1):  # those without a fitness come last either way
        cells = sorted_by("Fitness", 3)
        values = [np.inf if cell == "–" else sign * float(cell.replace("−", "-")) for cell in cells]
        assert values == sorted(values)
    origins = sorted_by("Origin", 5)
    assert [origin[0] for origin in origins] == sorted(origin[0] for origin in origins)
    assert page.complaints == []


@pytest.mark.parametrize("width", [320, 720])
def test_a_narrow_page_does_not_scroll_sideways(page, width):
    page.set_viewport_size({"width": width, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
