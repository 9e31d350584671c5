import pytest

from tests.internet.memory_internet import Internet


@pytest.fixture
def internet():
    return Internet()
