"""Reading candidates' source code, which may be broken."""

import ast
from collections.abc import Collection, Iterable
from functools import lru_cache

from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.policy import parse
from acqforge.sandbox.shape import declaration
from acqforge.sandbox.signature import INPUTS, PAPER_INPUTS

Position = tuple[int, int]  # line from 1, and column in bytes, as `ast` counts
Edit = tuple[Position, Position, str]


def try_parse(code: str) -> ast.Module | None:
    try:
        return parse(code)
    except CandidateError:
        return None


def edited(code: str, edits: Iterable[Edit]) -> str:
    lines = code.encode().split(b"\n")
    for (first, start), (last, end), text in sorted(edits, reverse=True):
        lines[first - 1 : last] = [lines[first - 1][:start] + text.encode() + lines[last - 1][end:]]
    return b"\n".join(lines).decode()


def replacing(node: ast.expr, text: str) -> Edit:
    return (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0), text


def functions(tree: ast.Module) -> list[ast.FunctionDef]:
    return [node for node in tree.body if isinstance(node, ast.FunctionDef)]


def parameters(function: ast.FunctionDef) -> list[str]:
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]


def names(node: ast.AST, context: type[ast.expr_context] = ast.Load) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name.partition(".")[0] for alias in statement.names}
    return names(statement, ast.Store)


def main_function(among: Collection[ast.FunctionDef]) -> ast.FunctionDef:
    """The last one that takes our inputs and is no other's helper, or the nearest to that."""

    def takes_inputs(function: ast.FunctionDef) -> bool:
        return any(name in INPUTS or name in PAPER_INPUTS for name in parameters(function))

    helpers = {name for each in among if takes_inputs(each) for name in names(each) - {each.name}}
    return max(
        reversed(list(among)),
        key=lambda each: (takes_inputs(each), each.name not in helpers, each.name.startswith("acquisition")),
    )


@lru_cache(16)  # every reply is compared with the same parents
def bare(code: str, *, name: str = "acquisition", docstring: str | None = None) -> str:
    """The code without comments, docstrings or the prior's shape, as prompts show it. Its main function gets `name`."""
    tree = try_parse(code)
    if tree is None or not functions(tree):
        return code.strip()
    for function in functions(tree):
        if ast.get_docstring(function) is not None and len(function.body) > 1:
            del function.body[0]
    main = main_function(functions(tree))
    main.name = name
    if docstring:
        main.body.insert(0, ast.Expr(ast.Constant(docstring)))
    tree.body = [node for node in tree.body if not isinstance(node, ast.Expr) and node is not declaration(tree)]
    return ast.unparse(tree)
