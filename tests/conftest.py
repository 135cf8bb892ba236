import os
import shutil
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = Path(os.environ.get("SONGRIG_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings, which is not part of the repository."""
    if not DATA.is_dir():
        pytest.skip(f"no real recordings at {DATA}; set SONGRIG_DATA")
    return DATA


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory):
    """Keep the tests' light out of the user's own budgets."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(autouse=True)
def _empty_state_folder(_own_state_folder, monkeypatch):
    """A wire that one test leaves disarmed, or with its light spent, must not darken the next."""
    monkeypatch.setenv("XDG_STATE_HOME", str(Path(os.environ["XDG_STATE_HOME"], uuid.uuid4().hex)))


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Never the developer's. Fixtures that outlast a test use this one."""
    os.environ["SONGRIG_CACHE"] = str(folder := tmp_path_factory.mktemp("cache"))
    os.environ.pop("SONGRIG_CACHE_GB", None)
    return folder


@pytest.fixture(autouse=True)
def cache_folder(_own_cache):
    """Each test begins with an empty cache, so that none passes on another's work."""
    os.environ["SONGRIG_CACHE"] = str(folder := _own_cache / uuid.uuid4().hex)
    yield folder
    os.environ["SONGRIG_CACHE"] = str(_own_cache)
    shutil.rmtree(folder, ignore_errors=True)


def pytest_collection_modifyitems(items):
    """Slow files first, so that no worker is left with one at the end."""
    slow = ("tests/live/", "tests/models/test_", "tests/control/", "tests/models/", "tests/cli/")
    items.sort(key=lambda item: [*map(item.nodeid.startswith, slow), True].index(True))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """CI installs every system package, so there a skip is a failure. Real recordings are not
    part of the repository, and may be absent anywhere."""
    report = yield
    if report.skipped and os.environ.get("CI") and "no real recordings" not in str(report.longrepr):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def day_75(tmp_path_factory):
    """A folder of the demo bird's song from the day after his bundle's last, and its truth."""
    from rig.virtual.demo import BIRD

    folder = tmp_path_factory.mktemp("day_75")
    return folder, BIRD.write(folder, [75], 24)
