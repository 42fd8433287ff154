"""Who picks a campaign's next point: the user's function, or a stand-in while results are too few."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cached_property
from os import PathLike

from acqforge.evals.chooser import Runner
from acqforge.evals.measures import STARTS
from acqforge.evidence import Evidence
from acqforge.functions import find, signature_on
from acqforge.picking import Picker
from acqforge.points import Points
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.process import Sandbox
from acqforge.sandbox.program import Program
from acqforge.sandbox.signature import TRANSFER_INPUTS
from acqforge.tasks.errors import InputError
from acqforge.tasks.problem import Problem

# Inputs that are empty or all zero at first. A function that takes them was never scored in that state.
HISTORY = {"observed_points", "observed_values", "source_weights"}

Pick = Callable[[Picker], Points]


class Strategy:
    def __init__(self, name: str | PathLike[str], problem: Problem) -> None:
        self._function, self._problem = find(name), problem
        self._signature = signature_on(self._function, problem)
        self._wanted = self._signature.inputs
        if "source_values" in self._wanted and not problem.sources:
            raise InputError(f"{self._function.name} needs sources, and {problem.name} has none. Add some, or use ei.")

    @contextmanager
    def picking(self, evidence: Evidence) -> Iterator[tuple[Pick, str]]:
        """How to pick under this evidence, and why. The reason is empty if predictions can give it."""
        opening, sources = len(evidence.measured) < STARTS, evidence.shared.sources
        informed = bool(sources and self._wanted & TRANSFER_INPUTS)
        if opening and not informed and (not sources or self._wanted & {"mean", "std", *HISTORY}):
            yield Picker.spread, "space-filling start"
            return
        reason = ""
        if not evidence.varied:
            reason = "promising in the sources" if informed and opening else "explores: no two results differ yet"
        strategy = Strategy("transfer", self._problem) if opening and self._wanted & HISTORY else self
        try:
            with strategy._load() as runner:
                yield lambda picker: picker.by_function(runner, strategy._signature), reason
        except CandidateError as error:
            raise CandidateError(error.cause, f"{self._function.name} failed: {error}") from None

    def _load(self) -> AbstractContextManager[Runner]:
        return nullcontext(self._program) if self._function.builtin else self._sandbox.load(self._code)

    @cached_property
    def _program(self) -> Program:
        return Program(self._code)

    @cached_property
    def _sandbox(self) -> Sandbox:
        sandbox = Sandbox()
        weakref.finalize(self, sandbox.close)
        return sandbox

    @cached_property
    def _code(self) -> str:
        """With its constant, if it has one, tuned on the sources."""
        if not self._function.constants:
            return self._function.code
        from acqforge.evals.comparison import Tuner
        from acqforge.evals.executor import Executor
        from acqforge.evals.splits import Cases

        cases = Cases(self._problem).among(self._problem.sources)
        with Executor() as executor:
            return Tuner(executor, self._function, cases, self._problem.trials).code()
