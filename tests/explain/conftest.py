import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """SLSQP's tiny matrices take many times longer when BLAS threads compete for a core."""
    with threadpool_limits(1):
        yield
