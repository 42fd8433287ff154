"""Workers on a Ray cluster. Ray runs a share again if its node is lost; a replay gives the same result anywhere."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from threadpoolctl import threadpool_limits

from acqforge.evals.splits import Case
from acqforge.evals.worker import Outcome, Pools, Share, Worker
from acqforge.tasks.errors import InputError

RETRIES = 5


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            import ray
        except ImportError:
            raise InputError("Ray is not installed. Install acqforge with its extra: pip install '.[ray]'.") from None
        self._ray = ray
        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            if address == "local":
                raise InputError("Give the address of a running Ray cluster. This machine's cores need no Ray.")
            try:
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (ConnectionError, ValueError, RuntimeError) as error:
                raise InputError(
                    f"No Ray cluster answers at {address} ({error}). Start one: ray start --head"
                ) from None
        self._task = ray.remote(num_cpus=1, max_retries=RETRIES)(_run)
        self._sent: dict[tuple[Case, ...], Any] = {}

    @property
    def cores(self) -> int:
        return int(self._ray.cluster_resources().get("CPU", 0)) or 1

    def submit(self, share: Share, cases: Sequence[Case]) -> Future[Outcome]:
        key = tuple(cases)
        if key not in self._sent:
            self._sent[key] = self._ray.put(key)
        # Inside a list, the data travel as a reference, which a worker fetches only if it lacks them.
        reference = self._task.remote(share, [self._sent[key]])
        future: Future[Outcome] = Future()

        def settle(done: Future[Outcome]) -> None:
            if not future.set_running_or_notify_cancel():
                return
            if error := done.exception():
                future.set_exception(ConnectionError(f"The Ray cluster could not run a replay: {error}"))
            else:
                future.set_result(done.result())

        future.add_done_callback(lambda own: own.cancelled() and self._ray.cancel(reference))
        reference.future().add_done_callback(settle)
        return future

    def close(self) -> None:
        self._sent.clear()
        if self._connected_here:
            self._ray.shutdown()


# These live in each of Ray's worker processes, from one share to the next.
_cases: dict[str, Sequence[Case]] = {}
_workers: list[Worker] = []


def _run(share: Share, references: list[Any]) -> Outcome:
    import ray

    [reference] = references
    if reference.hex() not in _cases:
        _cases[reference.hex()] = ray.get(reference)
    if not _workers:
        threadpool_limits(1)
        _workers.append(Worker(Pools()))
    return _workers[0].run(share, _cases[reference.hex()])
