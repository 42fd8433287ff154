"""The built-in functions: those in `functions.toml`, and in `found.toml` the winners of our searches."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Function:
    """An acquisition function by the name that the user knows it by."""

    name: str
    code: str
    about: str = ""
    constants: tuple[float, ...] = ()  # if any, the values to try for CONSTANT in the code, the usual one first
    builtin: bool = False  # only built-ins may run outside the sandbox
    found_on: str = ""  # the problem whose sources a search of ours used to find it

    def variants(self) -> list[str]:
        """The runnable code for each constant, or just the code."""
        return [self.code.replace("CONSTANT", repr(constant)) for constant in self.constants] or [self.code]


@cache
def builtins() -> dict[str, Function]:
    folder = files("acqforge.evals")
    entries = [tomllib.loads((folder / name).read_text("utf-8")) for name in ("functions.toml", "found.toml")]
    return {
        name: Function(name, e["code"], e["about"], tuple(e.get("constants", ())), True, e.get("problem", ""))
        for name, e in (entries[0] | entries[1]).items()
    }
