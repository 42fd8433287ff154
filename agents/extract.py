"""Finding the intended function in a model's reply."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from acqforge.agents import source
from acqforge.agents.model import Reply
from acqforge.sandbox.shape import NAME as SHAPE
from acqforge.sandbox.signature import INPUTS

NoFunctionCause = Literal["empty", "refusal", "truncated", "thinking", "no_code"]

IDEA = "# Idea: "  # opens the comment that we prefill; the code may not bear it out, so it is removed
_LONGEST = 100_000  # characters of an answer that are read, counted from its end
_MOST_LINES = 100  # in a statement with unindented lines, or in a body without a header
_MOST_PARTS = 12  # between fences, that are searched for such a body

_FENCE = re.compile(r"(?:```|~~~)[`~]*(?:[\w+-]*[ \t]*$|python )?|</?code>", re.MULTILINE)
_DEF = re.compile(r"^([ \t]*)def \w+ ?\(", re.MULTILINE)
_RETURN = re.compile(r"^[ \t]*return\b", re.MULTILINE)
_REFUSAL = re.compile(r"\b(sorry|can['’]?t|cannot|unable|won['’]t|not able|decline)\b", re.IGNORECASE)


class NoFunction(Exception):
    def __init__(self, cause: NoFunctionCause, message: str) -> None:
        super().__init__(cause, message)
        self.cause = cause
        self.message = message

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class _Statement:
    text: str
    node: ast.stmt | None  # None for a function that is not valid Python


def without_thoughts(text: str) -> str | None:
    """What follows a reasoning model's thoughts, or None if they never end."""
    answer = re.split(r"</think(?:ing)?>", text)[-1]
    return None if re.search(r"<think(?:ing)?>", answer) else answer


def extract(reply: Reply, parents: Sequence[str]) -> str:
    """The function that the reply proposes, with the imports, constants and helpers that it uses.

    Code with a syntax error is returned as it is, for the critic to repair. Unless it shapes the prior itself, it
    keeps the shape of the last parent.
    """
    written = [list(_statements(parent)) for parent in parents]
    code = _proposal(reply, parents, known={_essence(each) for parent in written for each in parent})
    inherited = [each.text for parent in written[-1:] for each in parent if _is_shape(each)]
    return code if SHAPE in code else "\n\n\n".join([*inherited[-1:], code])


def _proposal(reply: Reply, parents: Sequence[str], known: set[str]) -> str:
    answer = without_thoughts(reply.text)
    if answer is None or (reply.truncated and not answer.strip()):
        raise NoFunction("thinking", "the model ran out of tokens while thinking; raise max_tokens")
    if not answer.strip():
        raise NoFunction("empty", "the reply is empty")
    answer = re.sub(rf"^[ \t]*{IDEA}.*\n", "", answer[-_LONGEST:].replace("\r\n", "\n"), flags=re.MULTILINE)
    parts = _FENCE.split(answer)
    if reply.truncated:
        parts[-1] = _without_cut_function(parts[-1])
    statements = [statement for part in parts for statement in _statements(part)]

    proposed = [each for each in statements if _is_function(each) and re.search(r"\breturn\b", each.text)]
    if new := [each for each in proposed if _essence(each) not in known]:
        return _assemble(new, statements)
    if reply.truncated:
        raise NoFunction("truncated", "the reply was cut off before the function ended; raise max_tokens")
    if body := next(filter(None, map(_lone_body, reversed(parts[-_MOST_PARTS:]))), None):
        return f"{_header(parents)}\n{textwrap.indent(body, '    ')}\n"
    if proposed:
        return _assemble(proposed, statements)  # a parent again: the search will count it as a duplicate
    if _REFUSAL.search(answer) and not _DEF.search(answer):
        raise NoFunction("refusal", "the model declined to answer")
    raise NoFunction("no_code", "the reply holds no function that returns something")


def _without_cut_function(part: str) -> str:
    """Drop a function that runs to the end: cut short, it may still parse."""
    starts = [match.start() for match in _DEF.finditer(part) if not match[1]]
    if starts and not re.search(r"\n[^\s)\]}#]", part[starts[-1] :]):
        return part[: starts[-1]]
    return part


def _statements(part: str) -> Iterator[_Statement]:
    """The top-level statements among code and prose."""
    if margin := min((match[1] for match in _DEF.finditer(part)), key=len, default=""):
        part = re.sub(f"^{margin}", "", part, flags=re.MULTILINE)
    pieces = re.split(r"\n(?=[^\s)\]}#])", part)
    while pieces:
        text = pieces.pop(0)
        if not re.match(r"def |import |from |\w+(?:: ?\w+)? ?=", text):
            continue
        # A docstring or a bracket can hold unindented lines.
        for extra in range(min(len(pieces), _MOST_LINES) + 1 if _is_open(text) else 1):
            longer = "\n".join([text, *pieces[:extra]])
            if tree := source.try_parse(longer):
                del pieces[:extra]
                yield _Statement("\n".join(longer.split("\n")[: tree.body[-1].end_lineno]), tree.body[0])
                break
        else:
            if _DEF.match(text):
                yield _Statement(text.rstrip(), None)


def _is_open(text: str) -> bool:
    return text.count('"""') % 2 == 1 or (_DEF.match(text) is not None and text.rstrip().endswith((",", "(")))


def _is_function(statement: _Statement) -> bool:
    return statement.node is None or isinstance(statement.node, ast.FunctionDef)


def _is_shape(statement: _Statement) -> bool:
    return statement.node is not None and not _is_function(statement) and SHAPE in source.defined_by(statement.node)


def _essence(statement: _Statement) -> str:
    """What a function keeps when a model repeats it under another name or docstring."""
    return source.bare(statement.text)


def _assemble(proposed: Sequence[_Statement], statements: Sequence[_Statement]) -> str:
    valid = {each.node: each for each in proposed if isinstance(each.node, ast.FunctionDef)}
    if not valid or (proposed[-1].node is None and proposed[-1].text.startswith("def acquisition")):
        return proposed[-1].text + "\n"
    main = source.main_function(valid)
    # Values that a usage example gives to the inputs are not constants.
    defined = {name: each for each in statements if each.node for name in source.defined_by(each.node) - INPUTS.keys()}
    needed = {each for each in statements if _is_shape(each) and each is defined[SHAPE]}
    pending: list[ast.stmt] = [main]
    while pending:
        node = pending.pop()
        own = set(source.parameters(node)) if isinstance(node, ast.FunctionDef) else set()
        for name in source.names(node) - own - source.names(node, ast.Store) - {main.name}:
            if (found := defined.get(name)) and found.node and found not in needed:
                needed.add(found)
                pending.append(found.node)
    return "\n\n".join([*(each.text for each in statements if each in needed), valid[main].text]) + "\n"


def _lone_body(part: str) -> str | None:
    """The longest run of lines that is a function's body, in a part with no function."""
    returns = list(_RETURN.finditer(part))
    if not returns or _DEF.search(part):
        return None
    lines = part.split("\n")
    last = part.count("\n", 0, returns[-1].start())
    for first in range(max(0, last - _MOST_LINES), last + 1):
        for end in range(last + 1, min(last + 10, len(lines)) + 1):  # the return may span lines
            # Servers strip an answer, and with it the first line's indentation.
            stripped = "    " * (first == 0 and not lines[0].startswith(" ")) + "\n".join(lines[first:end])
            for body in map(textwrap.dedent, ("\n".join(lines[first:end]), stripped)):
                if source.try_parse(body):
                    return body.strip()
    return None


def _header(parents: Sequence[str]) -> str:
    tree = source.try_parse(parents[-1]) if parents else None
    arguments = (
        ast.unparse(source.main_function(source.functions(tree)).args) if tree and source.functions(tree) else ""
    )
    return f"def acquisition({arguments}):"
