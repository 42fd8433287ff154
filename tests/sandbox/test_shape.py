import numpy as np
import pytest

from acqforge.sandbox.export import standalone
from acqforge.sandbox.failure import CandidateError
from acqforge.sandbox.shape import FACTORS, Shape, reshaped
from acqforge.sandbox.signature import check

FUNCTION = "def acquisition(transfer_mean):\n    return -transfer_mean\n"


@pytest.mark.parametrize("seed", range(10))
def test_a_written_shape_is_read_back_also_from_an_exported_file(seed):
    rng, code = np.random.default_rng(seed), f'"""About."""\nimport math\n{FUNCTION}'
    for _ in range(3):
        shape = Shape(**{name: int(rng.integers(1, 9999)) / 100 for name in FACTORS if rng.random() < 0.4})
        code = reshaped(code, shape)
        assert check(code).shape == check(standalone(code)).shape == shape
        assert code.count("TRANSFER_PRIOR") == (shape != Shape())


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('TRANSFER_PRIOR = {"nois": 2}', "has no nois; use spread"),
        ('TRANSFER_PRIOR = {"noise": 0}', "noise must be a number from 0.01 to 100"),
        ('TRANSFER_PRIOR = {"noise": "2"}', "noise must be a number"),
        ('TRANSFER_PRIOR = {"noise": np.exp(1)}', "plain numbers by name"),
        ("TRANSFER_PRIOR = 3", "plain numbers by name"),
        ('TRANSFER_PRIOR = {}\nTRANSFER_PRIOR["noise"] = 2', "line 2.*once, outside any function"),
        ('def helper():\n    TRANSFER_PRIOR = {"noise": 2}', "line 2.*once, outside any function"),
    ],
)
def test_a_shape_that_could_not_take_effect_is_refused(code, message):
    with pytest.raises(CandidateError, match=message):
        check(f"{code}\n{FUNCTION}")
