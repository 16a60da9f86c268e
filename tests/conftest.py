import os
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import settings

from edge import bundle
from host_tools.sim.cohort import write_cohort
from tests.rig import Rig

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The real recordings."""
    if not os.environ.get("COTRUST_DATA"):
        pytest.skip("COTRUST_DATA names no folder of real recordings")
    return Path(os.environ["COTRUST_DATA"])


@pytest.fixture(scope="session")
def micropython():
    found = shutil.which("micropython")
    assert found, "MicroPython is not installed; make test installs it"
    return found


@pytest.fixture(scope="session")
def trust():
    return bundle.load("trust")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """Simulated people whom the shipped model has never met."""
    folder = tmp_path_factory.mktemp("cohort")
    write_cohort(folder, people=4, seed=901, pace=0.5)
    return folder


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(tmp_path)) as rig:
        yield rig
