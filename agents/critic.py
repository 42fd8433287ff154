"""Making a candidate work: mechanical fixes where they are certain, and the prompt for a model's repair."""

import ast
import io
import re
import tokenize
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from acqforge.agents import source, templates
from acqforge.agents.model import Prompt
from acqforge.sandbox.allowed import HELPERS, PRELUDE
from acqforge.sandbox.signature import INPUTS, PAPER_INPUTS

# What models write -> the one thing that it can mean.
_MEANT = {
    **{f"np.{name}": name for name in ("float", "int", "math", *HELPERS)},
    **{f"np.{name}": f"special.{name}" for name in ("erf", "erfc", "expit", "softmax", "logsumexp")},
    **{name: f"np.{name}" for name in ("exp", "log", "log1p", "sqrt", "tanh", "sin", "cos", "pi", "clip")},
    **{name: f"special.{name}" for name in ("erf", "expit", "softmax")},
    "sigmoid": "special.expit",
    "np.sigmoid": "special.expit",
    "np.Inf": "np.inf",
    "np.NINF": "(-np.inf)",
    "np.product": "np.prod",
    "np.trapz": "np.trapezoid",
}
# What a line may do besides giving its value.
_EFFECT = re.compile(r"random|rng|rvs|out=|:=|next\(|\.(pop|sort|fill|put|at)\(")


def mend(code: str, offered: Sequence[str]) -> str:
    """Apply the fixes that cannot change what the author meant. Comments and layout stay."""
    if "\r" in code:
        code = io.StringIO(code, newline=None).read()
    fixes: list[Callable[[ast.Module, str], Iterator[source.Edit]]]
    fixes = [
        _redundant_imports,
        _misnamed,
        _shadowed_helpers,
        _unused_lines,
        partial(_signature, offered=offered),
    ]
    tree = source.try_parse(code)
    for fix in fixes:
        if tree is None or not source.functions(tree):
            break
        fixed = source.edited(code, list(fix(tree, code))).lstrip("\n")
        if fixed != code and (parsed := source.try_parse(fixed)):
            code, tree = fixed, parsed
    return code


def repair_prompt(broken: Sequence[tuple[str, str]], *, offered: Sequence[str], template: str | None = None) -> Prompt:
    """One sample for each (code, error)."""
    return Prompt(
        text=templates.render("critique", template, inputs={name: INPUTS[name] for name in offered}),
        asks=tuple(f"\n\n```python\n{code.strip()}\n```\nError: {error}" for code, error in broken),
        starts=("```python\ndef acquisition",) * len(broken),
        expected_length=max((len(code) for code, _ in broken), default=0),
    )


def _bound(tree: ast.AST) -> set[str]:
    """Every name that the code gives a meaning of its own, in any scope."""
    names = source.names(tree, ast.Store)
    for node in ast.walk(tree):
        match node:
            case ast.arg(name) | ast.FunctionDef(name):
                names.add(name)
            case ast.alias(name, asname):
                names.add(asname or name)
    return names


def _redundant_imports(tree: ast.Module, code: str) -> Iterator[source.Edit]:
    lines = code.split("\n")
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom) and node.lineno < len(lines):
            module = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            in_scope = all(PRELUDE.get(each.asname or each.name) == module + each.name for each in node.names)
            if in_scope and lines[node.lineno - 1].strip() == ast.unparse(node):
                yield (node.lineno, 0), (node.lineno + 1, 0), ""


def _misnamed(tree: ast.Module, code: str) -> Iterator[source.Edit]:
    bound = _bound(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Name(name) if name in _MEANT and name not in bound:
                yield source.replacing(node, _MEANT[name])
            case ast.Attribute(ast.Name("np"), name) if f"np.{name}" in _MEANT and "np" not in bound:
                yield source.replacing(node, _MEANT[f"np.{name}"])


def _shadowed_helpers(tree: ast.Module, code: str) -> Iterator[source.Edit]:
    """`ei = ei(...)` can never run in a function, so the variable gets another name."""
    taken = _bound(tree)
    for function in source.functions(tree):
        called = {node.func for node in ast.walk(function) if isinstance(node, ast.Call)}
        for helper in source.names(function, ast.Store).intersection(HELPERS) - {*source.parameters(function)}:
            uses = [node for node in ast.walk(function) if isinstance(node, ast.Name) and node.id == helper]
            if _is_read_first(helper, function.body) and f"{helper}_value" not in taken and called & {*uses}:
                yield from (source.replacing(node, f"{helper}_value") for node in uses if node not in called)


def _unused_lines(tree: ast.Module, code: str) -> Iterator[source.Edit]:
    """Assignments that nothing reads, which would only have inputs computed in vain."""
    main = source.main_function(source.functions(tree))
    lazy = (ast.Lambda, ast.FunctionDef, ast.GeneratorExp, ast.Global)  # these may read a variable later
    if any(isinstance(node, lazy) for line in main.body for node in ast.walk(line)):
        return
    lines = code.encode().split(b"\n")
    later = main.body[-1:]
    for line in reversed(main.body[:-1]):
        match line:
            case ast.Assign([ast.Name(name)], value, end_lineno=int(last)) if (
                not _is_read_first(name, later)
                and not _EFFECT.search(ast.unparse(value))
                and not source.names(value) & {each.name for each in source.functions(tree)}
                and not lines[line.lineno - 1][: line.col_offset].strip()
                and last < later[0].lineno
            ):
                yield (line.lineno, 0), (last + 1, 0), ""
            case _:
                later.insert(0, line)


def _is_read_first(name: str, statements: Sequence[ast.stmt]) -> bool:
    """Whether the statements may read `name` before they assign to it."""
    for statement in statements:
        updated = [node.target for node in ast.walk(statement) if isinstance(node, ast.AugAssign)]
        if name in source.names(statement) or any(name in source.names(each, ast.Store) for each in updated):
            return True
        if isinstance(statement, ast.Assign) and any(getattr(each, "id", "") == name for each in statement.targets):
            return False
    return False


def _signature(tree: ast.Module, code: str, offered: Sequence[str]) -> Iterator[source.Edit]:
    """Name the main function `acquisition`, and have it take just the inputs that it reads."""
    main = source.main_function(source.functions(tree))
    others = ast.Module([node for node in tree.body if node is not main], [])
    if main.name in source.names(tree) or main.args.posonlyargs or main.args.kwonlyargs:
        return  # its callers would need changing too
    name = main.name if any(each.name == "acquisition" for each in source.functions(others)) else "acquisition"
    given = [each.arg for each in main.args.args]
    defaults = dict(zip(reversed(given), reversed(main.args.defaults), strict=False))
    if PAPER_INPUTS.keys() & set(given):
        arguments = ast.unparse(main.args)
    else:
        outer = {each for node in others.body for each in source.defined_by(node)}
        inputs = [each for each in INPUTS if each in given or (each in offered and each not in outer)]
        extra = [each for each in given if each not in INPUTS]
        named = source.names(main) | source.names(main, ast.Store)
        kept = [each for each in inputs + extra if each in named and _is_read_first(each, main.body)]
        if {*kept} == {*given} and name == main.name:
            return
        written = [f"{each}={ast.unparse(defaults[each])}" if each in {*extra} & {*defaults} else each for each in kept]
        arguments = ", ".join(written)
    yield (main.lineno, 0), _end_of_header(code, main), f"def {name}({arguments}):"


def _end_of_header(code: str, function: ast.FunctionDef) -> source.Position:
    depth = 0
    for token in tokenize.generate_tokens(io.StringIO(code).readline):
        if token.type == tokenize.OP and token.start[0] >= function.lineno:
            depth += (token.string in "([{") - (token.string in ")]}")
            if token.string == ":" and depth == 0:
                break
    line, column = token.end
    return line, len(code.split("\n")[line - 1][:column].encode())
