"""The graph: its nodes, the routes between them, and the way to change either."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime

from acqforge.graph import finale, nodes, review, tuning
from acqforge.graph.run import Run, State
from acqforge.tasks.errors import InputError

Node = Callable[[State, Run], State | None]


@dataclass(frozen=True)
class Branch:
    """Go to `target` if the condition holds. `label` is for diagrams."""

    label: str
    target: str
    holds: Callable[[State, Run], object]


def _finalist_rejected(state: State, run: Run) -> bool:
    return state["finalist"] is not None and run.store.candidate(state["finalist"]).status == "rejected"


BROKEN = Branch("broken", "repair", nodes.repairable)
WRITTEN = Branch("edits", "evaluate", lambda state, run: run.store.candidates(state["step"], "ready"))
TUNED = replace(WRITTEN, label="tuned")
BUDGET = Branch("budget left", "select_parents", lambda state, run: run.budget_left(state))
REJECTED = Branch("rejected", "pick_finalist", _finalist_rejected)

# Each node with its branches, of which the first that holds is taken, and where it leads otherwise.
LAYOUT: list[tuple[Node, list[Branch], str]] = [
    (nodes.seed_islands, [BUDGET], "pick_finalist"),
    (nodes.select_parents, [], "generate"),
    (nodes.generate, [], "critique"),
    (nodes.critique, [BROKEN], "review_candidates"),
    (nodes.repair, [], "critique"),
    (review.review_candidates, [], "evaluate"),
    (nodes.evaluate, [], "score"),
    (nodes.score, [], "tune"),
    (tuning.tune, [TUNED], "review_progress"),
    (review.review_progress, [WRITTEN], "reflect"),
    (nodes.reflect, [BUDGET], "pick_finalist"),
    (finale.pick_finalist, [], "review_finalist"),
    (review.review_finalist, [WRITTEN, REJECTED], "finalize"),
    (finale.finalize, [], END),
]
# Functions that a custom review adds before one of these nodes would otherwise never be evaluated.
PAST_EVALUATION = {
    "score",
    "tune",
    "review_progress",
    "reflect",
    "select_parents",
    "pick_finalist",
    "review_finalist",
    "finalize",
}


class SearchGraph:
    """The search's graph, open to change. A node is a function of the state and the run."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {node.__name__: node for node, _, _ in LAYOUT}
        self._routes = {node.__name__: (branches, default) for node, branches, default in LAYOUT}
        self._inserted: dict[str, list[str]] = {}  # the nodes that come before each, in order

    @property
    def changes(self) -> list[str]:
        """The names of the nodes that were inserted or replaced."""
        built_in = SearchGraph().nodes
        return [name for name, node in self.nodes.items() if node is not built_in.get(name)]

    def replace(self, name: str, node: Node) -> Self:
        self._require(name)
        self.nodes[name] = node
        return self

    def insert(self, name: str, node: Node, *, before: str) -> Self:
        """Run `node` on every way into the built-in node `before`, after any that were inserted there earlier."""
        self._require(before)
        if name in self.nodes:
            raise InputError(f"The graph already has a node {name!r}. Use another name, or `replace`.")
        self.nodes[name] = node
        self._inserted.setdefault(before, []).append(name)
        return self

    def compile(
        self,
        checkpointer: BaseCheckpointSaver | None = None,
        context_schema: type = Run,
        run_of: Callable[[Any], Run] = lambda context: context,
    ) -> CompiledStateGraph:
        """For LangGraph. A host that can pass only JSON as context gives its schema, and the way to a run."""
        graph: StateGraph = StateGraph(State, context_schema=context_schema)
        for name, node in self.nodes.items():
            graph.add_node(name, _timed(node, run_of))
        graph.add_edge(START, self._entry("seed_islands"))
        for name, (branches, default) in self._routes.items():
            self._connect(graph, name, branches, self._entry(default), run_of)
        for target, names in self._inserted.items():
            for name, following in zip(names, [*names[1:], target], strict=True):
                self._connect(graph, name, [WRITTEN] if target in PAST_EVALUATION else [], following, run_of)
        return graph.compile(checkpointer=checkpointer, name="acqforge")

    def diagram(self) -> str:
        """The graph in Mermaid's language."""
        return self.compile().get_graph().draw_mermaid(with_styles=False)

    def _connect(
        self, graph: StateGraph, name: str, branches: list[Branch], default: str, run_of: Callable[[Any], Run]
    ) -> None:
        def route(state: State, runtime: Runtime) -> str:
            run = run_of(runtime.context)
            return next((branch.label for branch in branches if branch.holds(state, run)), "else")

        if branches:
            targets: dict[Hashable, str] = {branch.label: self._entry(branch.target) for branch in branches}
            graph.add_conditional_edges(name, route, {**targets, "else": default})
        else:
            graph.add_edge(name, default)

    def _entry(self, name: str) -> str:
        return self._inserted.get(name, [name])[0]

    def _require(self, name: str) -> None:
        if name not in self._routes:
            raise InputError(f"The graph has no built-in node {name!r}. Choose from {', '.join(self._routes)}.")


def _timed(node: Node, run_of: Callable[[Any], Run]) -> Any:
    """Only a node that finishes spends the time budget: one that fails or waits for a reviewer does not."""

    def call(state: State, runtime: Runtime) -> State | None:
        run, began = run_of(runtime.context), time.monotonic()
        update = node(state, run)
        run.store.put("seconds", run.seconds + time.monotonic() - began)
        return update

    return call
