import pytest

from sim_proc.compiling.kernels import DYNAMICS, KERNELS


@pytest.fixture(autouse=True)
def _compiled():
    KERNELS.include(DYNAMICS)
    KERNELS.load_now()
