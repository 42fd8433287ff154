"""Putting a step's prompts to the models. Each reply is stored as it arrives, and none is paid for twice."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

import numpy as np

from acqforge.agents.model import Prompt, Reply, Role
from acqforge.agents.models import Models
from acqforge.agents.remote import in_background
from acqforge.graph.store import Store


class Asker:
    def __init__(
        self, folder: Path, store: Store, models: Models, rng: Callable[[str, int], np.random.Generator]
    ) -> None:
        self._folder, self._store, self._models, self._rng = folder, store, models, rng
        self._under_way: dict[tuple[int, str], Future[None]] = {}
        self._closed = threading.Event()

    def pose(self, step: int, name: str, prompt: Prompt) -> None:
        """Fix the step's prompt of that name, unless it is fixed already."""
        if not self._store.get(f"prompt {name}", step):
            self._store.put(f"prompt {name}", vars(prompt), step)

    def start(self, role: Role, step: int, name: str) -> None:
        """Have the replies collected in the background."""

        def collect() -> None:
            with closing(Store(self._folder)) as store:  # a connection's transactions are not for two threads
                self._collect(store, role, step, name)

        self._under_way[step, name] = in_background(collect)

    def replies(self, role: Role, step: int, name: str) -> dict[int, tuple[str, Reply]]:
        """All the replies to a posed prompt, by slot, each with its model. Raises ModelError."""
        if under_way := self._under_way.pop((step, name), None):
            under_way.result()
        self._collect(self._store, role, step, name)
        return self._store.replies(step, name)

    def close(self) -> None:
        self._closed.set()

    def _collect(self, store: Store, role: Role, step: int, name: str) -> None:
        prompt = Prompt(**store.get(f"prompt {name}", step))
        missing = sorted(set(range(len(prompt))) - store.replies(step, name).keys())
        seed = int(self._rng(name, step).integers(2**31))
        for replies in self._models.sample(role, prompt, missing, seed):
            if self._closed.is_set():  # the run may belong to another process by now
                return
            store.add_replies(step, name, role, self._models.name(role), replies)
