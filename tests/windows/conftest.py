import pytest

from rigs.windows import Wine
from support.windows import WindowsBench, WindowsModules


@pytest.fixture(scope="session")
def started_wine(tmp_path_factory):
    wine = Wine(tmp_path_factory.mktemp("wine"))
    yield wine
    wine.close()


@pytest.fixture
def wine(started_wine):
    started_wine.reset()
    return started_wine


@pytest.fixture
def windows(wine):
    return WindowsModules(wine)


@pytest.fixture
def bench(tmp_path, windows):
    return WindowsBench(tmp_path, windows)
