import numpy as np
import pytest
import toys

from acqforge.evals import cores
from acqforge.evals.executor import Executor, Job
from acqforge.evals.library import builtins
from acqforge.evals.splits import Cases

CASES = Cases(toys.problem(6, 0)).leave_one_out()
CODES = [builtins()["transfer"].code, "def acquisition(mean):\n    return mean[999]", builtins()["ucb"].code] * 4


def outcomes(executor, cases=CASES):
    with executor.run([Job(code, cases, range(3), 8) for code in CODES]) as found:
        return [np.array(outcome).tolist() if isinstance(outcome, list) else str(outcome) for outcome in found]


def test_a_workers_process_gives_what_a_thread_does_and_its_death_is_named(monkeypatch):
    with Executor(1) as executor:
        expected = outcomes(executor)
    started = []
    monkeypatch.setattr(cores, "THREAD_SECONDS", 0)
    monkeypatch.setattr(
        cores, "_Process", lambda make=cores._Process: started.append(make()) or started[-1], raising=True
    )
    with Executor(2) as executor:
        assert outcomes(executor) == outcomes(executor) == expected
        [process] = started
        process.child.kill()
        with pytest.raises(ConnectionError, match="use fewer workers"):
            outcomes(executor)


def test_tasks_that_share_a_batch_choose_as_they_do_alone():
    with Executor(1) as executor:
        together, alone = outcomes(executor), outcomes(executor, CASES[4:5])
    assert [together[0][4:5], together[2][4:5]] == [alone[0], alone[2]]
