"""What a candidate asks for, and whether it obeys the rules, found without running it."""

import ast
import builtins
from collections.abc import Collection
from dataclasses import dataclass, field

from acqforge.sandbox.allowed import BUILTINS, HELPERS, PRELUDE
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.policy import Compiled, advice, parse, restrict
from acqforge.sandbox.shape import Shape, read

INPUTS = {
    "mean": "the predicted value of each of the M points, from this task's results alone, shape (M,)",
    "std": "the standard deviation of that prediction, shape (M,)",
    "transfer_mean": "the predicted value of each point, also using the source tasks, shape (M,)",
    "transfer_std": "the standard deviation of the transfer prediction, shape (M,)",
    "source_values": "each of the S source tasks' predictions, shape (S, M)",
    "source_weights": "how well each source task has matched this task so far, shape (S,)",
    "best": "the lowest value so far, a number",
    "progress": "the share of the budget spent, a number from 0 to 1",
    "points": "the points, scaled to the unit cube, shape (M, d)",
    "observed_points": "the n points tried so far, shape (n, d)",
    "observed_values": "their values, shape (n,)",
}
TRANSFER_INPUTS = frozenset({"transfer_mean", "transfer_std", "source_values", "source_weights"})

# The paper's parameters -> the inputs that they are made from.
PAPER_INPUTS = {
    "x_points": "points",
    "eval_points": "points",
    "predictive_mean": "mean",
    "predictive_var": "std",
    "incumbent": "best",
}

_KNOWN = INPUTS.keys() | PAPER_INPUTS.keys()
_IN_SCOPE = BUILTINS | {*PRELUDE, *HELPERS}


@dataclass(frozen=True)
class Signature:
    name: str  # of the function to call
    inputs: frozenset[str]  # keys of INPUTS
    paper: bool  # takes the paper's parameters, and returns a point or an index
    shape: Shape = field(default_factory=Shape)  # of the prior behind the transfer inputs


@dataclass(frozen=True)
class Checked:
    """All that the static checks learn."""

    signature: Signature
    parameters: tuple[str, ...]  # those to pass, by the function's own names
    compiled: Compiled


def check(code: str, offered: Collection[str] = INPUTS) -> Signature:
    """The candidate's signature, or a CandidateError. `offered` names the inputs that the problem has."""
    return analyze(code, offered).signature


def analyze(code: str, offered: Collection[str] = INPUTS) -> Checked:
    tree = parse(code)
    function = _entry_point(tree)
    signature, parameters = _read(function, offered, read(tree))
    compiled = restrict(tree)
    for name, line in compiled.free.items():
        if name not in _IN_SCOPE:
            raise _undefined(name, line, signature, offered)
    return Checked(signature, parameters, compiled)


def _parameters(function: ast.FunctionDef) -> tuple[str, ...]:
    """The parameters that need a value from us: the inputs, and any other without a default."""
    args = function.args
    positional = args.posonlyargs + args.args
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults + args.kw_defaults
    pairs = zip(positional + args.kwonlyargs, defaults, strict=True)
    return tuple(arg.arg for arg, default in pairs if arg.arg in _KNOWN or default is None)


def _entry_point(tree: ast.Module) -> ast.FunctionDef:
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    if not functions:
        raise CandidateError("syntax", "there is no function; define acquisition(...) at the top level")
    if "acquisition" in functions:
        return functions["acquisition"]
    called = {
        node.func.id
        for function in functions.values()
        for node in ast.walk(function)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id != function.name
    }

    def merit(function: ast.FunctionDef) -> tuple[bool, bool, bool, int]:
        wanted = set(_parameters(function))
        return bool(wanted & _KNOWN), function.name not in called, wanted <= _KNOWN, function.lineno

    return max(functions.values(), key=merit)


def _read(function: ast.FunctionDef, offered: Collection[str], shape: Shape) -> tuple[Signature, tuple[str, ...]]:
    parameters = _parameters(function)
    paper = any(name in PAPER_INPUTS for name in parameters) and not any(name in INPUTS for name in parameters)
    available = [*PAPER_INPUTS, "beta"] if paper else [name for name in INPUTS if name in offered]
    for name in parameters:
        if name not in available:
            problem = "is not offered for this problem" if name in INPUTS else "is not an input"
            remedy = f"the parameters can be {', '.join(available)}"
            raise CandidateError.at("inputs", function.lineno, f"{name} {problem}; {remedy}")
    if function.args.posonlyargs:
        raise CandidateError.at("inputs", function.lineno, "inputs are passed by name; remove the /")
    inputs = PAPER_INPUTS.values() if paper else parameters
    return Signature(function.name, frozenset(inputs), paper, shape), parameters


def _undefined(name: str, line: int, signature: Signature, offered: Collection[str]) -> CandidateError:
    if name in (PAPER_INPUTS if signature.paper else offered):
        return CandidateError.at("inputs", line, f"{name} is not defined; add it to the function's parameters")
    if hasattr(builtins, name):
        return CandidateError.at("forbidden", line, f"{name} is not allowed")
    return CandidateError.at("error", line, f"{name} is not defined{advice(name, _IN_SCOPE | {*offered})}")
