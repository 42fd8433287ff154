"""A run's settings: validated once, and stored with the run."""

from __future__ import annotations

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from acqforge.agents.model import ROLES, Role, RoleSettings
from acqforge.tasks.errors import InputError
from acqforge.tasks.names import did_you_mean

Gate = Literal["candidates", "best", "final"]

DEFAULT_MINUTES = 10.0

# Algorithm 1 of the paper, with the 12 samples a prompt of FunBO, on which it builds.
PAPER_RECIPE = {
    "samples": 12,
    "prompt_style": "paper",
    "start_from": ("paper-ei",),
    "fitness": "score",
    "transfer": False,
    "mend": False,
    "repairs": 0,
    "reflect_every": 0,
    "skip_duplicates": False,
    "racing": False,
    "tuning": 0,
    "committee": False,
    "guard": False,
    "overlap": False,
}


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    # The budget: the search ends when any one is spent.
    steps: int | None = Field(None, ge=0)
    minutes: float | None = Field(None, gt=0)
    tokens: int | None = Field(None, ge=1)

    seed: int = Field(0, ge=0, lt=2**32)
    workers: int | None = Field(None, ge=1, le=1024)
    ray: str | None = None  # the address of a cluster for the replays
    models: dict[Role, RoleSettings] = {}

    review: frozenset[Gate] = frozenset()
    review_every: int = Field(0, ge=0)  # steps

    # A recipe only changes the defaults of the settings below it.
    recipe: Literal["default", "paper"] = "default"
    samples: int = Field(32, ge=1, le=1000)  # candidates a step
    islands: int = Field(0, ge=0, le=1000)  # 0 scales them to the budget
    replays: int = Field(0, ge=0, le=10_000)  # seeds on each training task; 0 scales them to the problem
    prompt_style: Literal["ideas", "paper"] = "ideas"
    start_from: tuple[str, ...] = ()  # built-in functions, the seed first; none means the strongest
    fitness: Literal["regret_area", "score"] = "regret_area"
    transfer: bool = True
    mend: bool = True
    repairs: int = Field(1, ge=0, le=10)  # rounds a step
    reflect_every: int = Field(3, ge=0)  # steps, from the first
    skip_duplicates: bool = True
    racing: bool = True
    tuning: int = Field(4, ge=0, le=1000)  # rounds of trials, each time that the leader's numbers are tuned
    committee: bool = True
    guard: bool = True
    overlap: bool = True  # a server writes the next step's candidates while this step's are replayed

    @property
    def roles(self) -> dict[Role, RoleSettings]:
        """The roles that this run calls on. One without a model of its own uses the generator's."""
        generator = self.models.get("generate", RoleSettings())
        inherited = generator.model_dump(include={"model", "key_variable", "timeout", "retries", "concurrency"})
        used = {"generate": True, "critique": self.repairs, "reflect": self.reflect_every}
        roles = {role: self.models.get(role, RoleSettings()) for role in ROLES if used[role]}
        return {
            role: own if "model" in own.model_fields_set else RoleSettings(**inherited | _given(own))
            for role, own in roles.items()
        }

    def stored(self) -> dict[str, Any]:
        """As JSON values. Roles keep only what was given, so that they go on following the generator."""
        models = {role: _given(own) for role, own in self.models.items()}
        return self.model_dump(mode="json") | {"models": models, "review": sorted(self.review)}


def resolve(*layers: Mapping[str, Any]) -> Settings:
    """Settings from layers of values, later ones winning, over the defaults of their recipe."""
    values = merged(*layers)
    if values.get("recipe") == "paper":
        values = PAPER_RECIPE | values
    settings = _validate(values, "Settings")
    if settings.steps is settings.minutes is settings.tokens is None:
        settings = settings.model_copy(update={"minutes": DEFAULT_MINUTES})
    if not settings.islands:  # FunBO's ten, once each can have a few steps; a step takes about a minute
        steps = settings.steps or settings.minutes or 0
        settings = settings.model_copy(update={"islands": int(min(max(steps // 4, 2), 10))})
    return settings


def merged(*layers: Mapping[str, Any]) -> dict[str, Any]:
    """Later values win, and tables are merged key by key."""
    values: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items()):
        both_tables = isinstance(value, Mapping) and isinstance(values.get(key), Mapping)
        values[key] = merged(values[key], value) if both_tables else value
    return values


def read_config(path: Path) -> dict[str, Any]:
    """The values in a settings file. The paths of prompts are relative to it."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the settings file {path}: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}.") from None
    for role, own in _validate(values, str(path)).models.items():
        if own.prompt:
            values["models"][role]["prompt"] = str((path.parent / own.prompt).resolve())
    return values


def _given(own: RoleSettings) -> dict[str, Any]:
    return own.model_dump(exclude_unset=True)


def _validate(values: Mapping[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        place = [str(part) for part in fault["loc"] if part != "[key]"]
        advice = f"{fault['msg']}."
        if fault["type"] == "extra_forbidden":
            known = list((RoleSettings if len(place) > 1 else Settings).model_fields)
            advice = "No such setting." + (did_you_mean(place[-1], known) or f" Use: {', '.join(known)}.")
        raise InputError(f"{origin}: {'.'.join(place)}: {advice}") from None
