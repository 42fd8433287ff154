"""Finding the function that a user names: a built-in, a `.py` file or a run's folder."""

from __future__ import annotations

from os import PathLike, fspath
from pathlib import Path

from acqforge.evals.library import Function, builtins
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.signature import TRANSFER_INPUTS, Signature, check
from acqforge.tasks.errors import InputError
from acqforge.tasks.names import did_you_mean
from acqforge.tasks.problem import Problem

LARGEST_FILE = 1_000_000  # bytes; the sandbox's own limit on code is lower


def find(name: str | PathLike[str]) -> Function:
    name = fspath(name)
    if name in builtins():
        return builtins()[name]
    path = Path(name).expanduser()
    if path.is_dir():
        path /= "best.py"
        if not path.is_file():
            raise InputError(f"{name} holds no best.py. Give a run's folder; if it was killed, resume it first.")
    elif not path.is_file():
        advice = did_you_mean(name, builtins()) or f" The built-ins are {', '.join(builtins())}."
        raise InputError(f"{name} is no built-in function, file or run's folder.{advice}")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path} is too large to be a function. Give a .py file or a run's folder.")
    try:
        return Function(name, path.read_text("utf-8-sig"))
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path} ({error}). Give a Python file saved as UTF-8.") from None


def signature_on(function: Function, problem: Problem) -> Signature:
    """What the function asks for. Raises CandidateError if it breaks the sandbox's rules."""
    try:
        signature = check(function.variants()[0])
    except CandidateError as error:
        raise CandidateError(error.cause, f"{function.name}: {error}") from None
    if signature.inputs & TRANSFER_INPUTS and not problem.transfers:
        raise InputError(
            f"{function.name} needs sources with the same inputs as the task, and in {problem.name} they differ. "
            "Use a function of mean and std, such as ei."
        )
    return signature
