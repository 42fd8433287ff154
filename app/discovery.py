"""Starting and resuming a search from Python. The commands do the same through these functions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import structlog

from acqforge.agents.model import ROLES, ModelError
from acqforge.evals.guard import TOO_FEW
from acqforge.events import logging_to
from acqforge.graph import folder
from acqforge.graph.build import SearchGraph
from acqforge.graph.driver import Progress, Reviewer, drive
from acqforge.graph.run import Run
from acqforge.graph.settings import read_config, resolve
from acqforge.report.page import write_report
from acqforge.tasks.problem import Problem

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    # A spec such as "hf:gpt2", a table of a role's settings, or a LangChain chat model.
    Model = str | Mapping[str, Any] | BaseChatModel

log = structlog.get_logger()


@dataclass(frozen=True)
class Discovery:
    """A run as it was handed over. It stands for its folder wherever a function is wanted."""

    folder: Path
    result: dict[str, Any]  # what result.json holds

    @property
    def finished(self) -> bool:
        """False if the run waits for a review."""
        return self.result["status"] == "finished"

    @property
    def code(self) -> str:
        return self.result["winner"]["code"]

    @property
    def verdict(self) -> str:
        return " ".join(self.result["verdict"])

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<Discovery in {self.folder}: {self.verdict}>"


def discover(
    problem: Problem | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    config: str | PathLike[str] | None = None,
    models: Model | Mapping[str, Model] | None = None,
    graph: SearchGraph | None = None,
    reviewer: Reviewer | None = None,
    watch: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> Discovery:
    """Evolve acquisition functions for a problem, and hand over the winner with its held-out result.

    `models` is one model for all roles, or a mapping from roles to models. `settings`, such as `minutes`,
    `steps` and `seed`, override those in the file `config`. Without a `reviewer`, a run pauses at a review.
    """
    values, objects = _layers(config, models, settings)
    graph = graph or SearchGraph()
    # Overlapping does some of a node's work before its turn, which a user's own nodes would not expect.
    resolved = resolve({"overlap": False} if graph.changes else {}, *values)
    problem = problem if isinstance(problem, Problem) else Problem.load(Path(problem))
    opening = folder.create(Path(out or free_folder(problem.name)), problem, resolved, graph.changes, objects)
    return _conduct(opening, graph, reviewer, watch)


def resume(
    out: str | PathLike[str],
    *,
    problem: Problem | str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    models: Model | Mapping[str, Model] | None = None,
    graph: SearchGraph | None = None,
    reviewer: Reviewer | None = None,
    watch: Callable[[Progress], None] | None = None,
    **settings: Any,
) -> Discovery:
    """Go on with a run, if need be with a new total budget or other models.

    `problem` is needed only if it was built in Python or its files have moved.
    """
    values, objects = _layers(config, models, settings)
    if problem is not None and not isinstance(problem, Problem):
        problem = Problem.load(Path(problem))
    graph = graph or SearchGraph()
    return _conduct(folder.reopen(Path(out), problem, values, graph.changes, objects), graph, reviewer, watch)


def free_folder(name: str) -> Path:
    return next(path for n in itertools.count(1) if not (path := Path("runs", f"{name}-{n}")).exists())


def _conduct(
    opening: AbstractContextManager[Run],
    graph: SearchGraph,
    reviewer: Reviewer | None,
    watch: Callable[[Progress], None] | None,
) -> Discovery:
    with opening as run, logging_to(run.folder / folder.EVENTS):
        tasks = {part: len(getattr(run.split, part)) for part in ("train", "validation", "guard", "test")}
        log.info("run_started", folder=str(run.folder), model=run.models.name("generate"), **tasks)
        for note in run.problem.notes:
            log.warning("data_note", note=note)
        if run.settings.guard and not run.split.guard:
            log.warning("no_guard", note=f"This run will return its seed, whatever it finds. {TOO_FEW}")
        try:
            result = drive(run, graph, reviewer, watch)
        except (KeyboardInterrupt, ModelError) as error:
            write_report(run.folder)
            error.add_note(f"Nothing is lost. Go on with: acqforge resume {run.folder}")
            raise
        write_report(run.folder)
        log.info("run_ended", status=result["status"], **result["candidates"])
        return Discovery(run.folder, result)


def _layers(
    config: str | PathLike[str] | None,
    models: Model | Mapping[str, Model] | None,
    settings: Mapping[str, Any],
) -> tuple[list[dict[str, Any]], dict[Any, BaseChatModel]]:
    """The layers of settings, the file's first, and the roles that were given model objects."""
    by_role = models if isinstance(models, Mapping) else dict.fromkeys(ROLES, models) if models else {}
    tables = {role: {"model": model} if isinstance(model, str) else model for role, model in by_role.items()}
    objects = {role: model for role, model in tables.items() if not isinstance(model, Mapping)}
    given = {name: value for name, value in settings.items() if value is not None}
    given["models"] = {role: {} if role in objects else table for role, table in tables.items()}
    return [read_config(Path(config)) if config else {}, given], objects
