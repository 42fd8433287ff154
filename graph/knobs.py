"""The numbers in a function that can be tuned: its own constants, and the shape of its prior."""

from __future__ import annotations

import ast
from collections.abc import Iterator

import numpy as np

from acqforge.agents import source
from acqforge.sandbox import shape
from acqforge.sandbox.signature import check
from acqforge.tasks.task import Array

# The usual step of each, in natural logarithms. Odds take long ones, since a few results outweigh them.
SHAPE_STEPS = {"spread": 0.7, "peaks": 0.7, "residual": 1.0, "noise": 1.0, "closeness": 1.5, "focus": 0.3, "doubt": 1.0}
CONSTANT_STEP = 0.4
MOST_CONSTANTS = 8
SMALLEST = 1e-4  # a smaller constant only guards a division


class Knobs:
    """Of a function that passes the static checks. Each is turned by a factor, so none changes its sign."""

    def __init__(self, code: str) -> None:
        self._code, signature = code, check(code)
        self._shape = vars(signature.shape) if signature.inputs & {"transfer_mean", "transfer_std"} else {}
        found = [constant for function in source.functions(ast.parse(code)) for constant in _constants(function)]
        self._constants = sorted(found, key=lambda node: (node.lineno, node.col_offset))[-MOST_CONSTANTS:]

    def __len__(self) -> int:
        return len(self._constants) + len(self._shape)

    def turned(self, turns: Array) -> str:
        """The code with each number moved by that many of its usual steps, and rounded to two digits."""
        own, others = np.split(turns, [len(self._constants)])
        edits = [
            source.replacing(node, repr(_rounded(np.exp(CONSTANT_STEP * turn) * node.value)))
            for node, turn in zip(self._constants, own, strict=True)
        ]
        code = source.edited(self._code, edits)
        if not self._shape:
            return code
        factors = {
            name: _rounded(np.clip(value * np.exp(SHAPE_STEPS[name] * turn), shape.LEAST, shape.MOST))
            for (name, value), turn in zip(self._shape.items(), others, strict=True)
        }
        return shape.reshaped(code, shape.Shape(**factors))


def _constants(node: ast.AST) -> Iterator[ast.Constant]:
    """Fractions, and whole numbers that multiply or divide. Other whole numbers may be axes or counts."""
    scales = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div)
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Constant):
            match child.value:
                case float(value) | int(value) if (scales or type(value) is float) and SMALLEST <= value < 1 / SMALLEST:
                    yield child
        elif not isinstance(child, ast.Subscript | ast.JoinedStr):
            yield from _constants(child)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
