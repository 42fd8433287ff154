"""One function made of the best few. Each owes its place partly to luck, and their vote averages that out."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from acqforge.agents import source
from acqforge.graph.candidate import Candidate
from acqforge.sandbox.shape import declaration, reshaped
from acqforge.sandbox.signature import INPUTS, check

SIZES = range(3, 6)
VOTE = """def votes(member, **inputs):
    # A member may change its inputs, so it gets copies.
    costs = -1.0 * np.ravel(member(**{{name: 1.0 * inputs[name] for name in inputs}}))
    return -np.log1p(np.searchsorted(np.sort(costs), costs))


def acquisition({inputs}):
    # Each member ranks the points, and the lowest product of ranks wins.
    return (
        {calls}
    )
"""


def members(ranking: Sequence[Candidate]) -> list[Candidate]:
    """The first few that are a lone function giving scores, so that no names can clash; or none."""

    def lone(code: str) -> bool:
        tree = ast.parse(code)
        return len(tree.body) == 1 + bool(declaration(tree)) and not check(code).paper

    found = [candidate for candidate in ranking if lone(candidate.code)][: SIZES[-1]]
    return found if len(found) in SIZES else []


def code(committee: Sequence[Candidate]) -> str:
    """They share one prior, which has the first one's shape."""
    wanted = {f"candidate_{member.id}": check(member.code).inputs for member in committee}
    functions = [source.bare(member.code, name=name) for name, member in zip(wanted, committee, strict=True)]
    calls = [f"votes({name}, {_listed(inputs, '{0}={0}')})" for name, inputs in wanted.items()]
    vote = VOTE.format(inputs=_listed(frozenset().union(*wanted.values()), "{}"), calls="\n        + ".join(calls))
    return reshaped("\n\n\n".join([*functions, vote]), check(committee[0].code).shape)


def _listed(inputs: frozenset[str], form: str) -> str:
    return ", ".join(form.format(name) for name in INPUTS if name in inputs)
