"""How a function reshapes the prior behind its transfer inputs. It is read from the code, and never run."""

import ast
from dataclasses import dataclass, fields

from acqforge.sandbox.failure import CandidateError

NAME = "TRANSFER_PRIOR"
LEAST, MOST = 0.01, 100.0  # beyond these, covariances lose the precision that conditioning needs


@dataclass(frozen=True)
class Shape:
    """Factors on the usual prior."""

    spread: float = 1.0  # how far a task may differ from the sources, in the ways that they differ from each other
    peaks: float = 1.0  # how readily it shares one source's best points
    residual: float = 1.0  # how far it may differ in ways of its own
    noise: float = 1.0
    closeness: float = 1.0  # the odds that it is nearly a mix of the sources
    focus: float = 1.0  # how sharply that mix favours the sources that match its results
    doubt: float = 1.0  # the odds that the sources are of no use


FACTORS = tuple(field.name for field in fields(Shape))


def declaration(tree: ast.Module) -> ast.Assign | ast.AnnAssign | None:
    """The last top-level statement that assigns the shape."""
    for statement in reversed(tree.body):
        match statement:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)) if name == NAME:
                return statement
    return None


def read(tree: ast.Module) -> Shape:
    statement = declaration(tree)
    for node in ast.walk(tree):
        # Set in a function, or changed later, it would silently have no effect.
        match node:
            case ast.Name(name, ast.Store()) | ast.Subscript(ast.Name(name), _, ast.Store()) if name == NAME:
                if not statement or node.lineno != statement.lineno:
                    raise CandidateError.at("inputs", node.lineno, f"set {NAME} once, outside any function")
    if not statement:
        return Shape()
    try:
        factors = dict(ast.literal_eval(statement.value or ""))
    except (ValueError, TypeError, SyntaxError):
        problem = f'{NAME} must be plain numbers by name, such as {{"residual": 0.5}}'
        raise CandidateError.at("inputs", statement.lineno, problem) from None
    for name, value in factors.items():
        if name not in FACTORS:
            raise CandidateError.at("inputs", statement.lineno, f"{NAME} has no {name}; use {', '.join(FACTORS)}")
        if type(value) not in (int, float) or not LEAST <= value <= MOST:
            raise CandidateError.at("inputs", statement.lineno, f"{name} must be a number from {LEAST} to {MOST:g}")
    return Shape(**factors)


def reshaped(code: str, shape: Shape) -> str:
    """Valid code, with this shape declared in place of any other. Factors of 1 are left out."""
    tree, lines = ast.parse(code), code.split("\n")
    factors = ", ".join(f'"{name}": {value:g}' for name, value in vars(shape).items() if value != 1)
    written = [f"{NAME} = {{{factors}}}"] if factors else []
    if old := declaration(tree):
        lines[old.lineno - 1 : old.end_lineno] = written
    elif written:
        first = next(node for node in tree.body if isinstance(node, ast.FunctionDef))
        line = (first.decorator_list[0] if first.decorator_list else first).lineno - 1
        lines[line:line] = [*written, "", ""]
    return "\n".join(lines).lstrip("\n")
