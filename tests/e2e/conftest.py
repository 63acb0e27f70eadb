"""The fixtures that several files use."""

from pathlib import Path

import pytest

# A failed assertion in the harness then shows its values, as one in a test does.
pytest.register_assert_rewrite(
    *(file.stem for file in Path(__file__).parent.glob("*.py") if file.stem != __name__))

from cluster import Cluster  # noqa: E402
from faults import LEADER_TIMEOUT, Rig  # noqa: E402
from processes import Ports  # noqa: E402
from stores import EmbeddedRig, ZooKeeperRig  # noqa: E402
from zookeeper import Ensemble  # noqa: E402

# Many tests freeze a leader and expect it to stay, and a sanitized master on a busy core can pause
# for the whole default timeout. A test about silence passes {LEADER_TIMEOUT: PRODUCT_DEFAULT}.
Cluster.master_defaults = {LEADER_TIMEOUT: 0}


@pytest.fixture(scope="session")
def shared_zookeeper(tmp_path_factory):
    """One server for all tests, each in its own znode. A test may freeze it, but not kill it."""
    ports = Ports()
    ensemble = Ensemble(tmp_path_factory.mktemp("zookeeper"), ports)
    try:
        yield ensemble.start()
    finally:
        ensemble.stop()
        ports.release()


@pytest.fixture
def cluster(tmp_path, shared_zookeeper):
    """An empty cluster on the shared ZooKeeper."""
    cluster = Cluster(tmp_path, shared_zookeeper)
    yield cluster
    shared_zookeeper.servers[0].thaw()
    cluster.stop()


@pytest.fixture
def lone_cluster(tmp_path):
    """The same without ZooKeeper, for a master with no recovery mode."""
    cluster = Cluster(tmp_path, None)
    yield cluster
    cluster.stop()


@pytest.fixture
def rig(tmp_path, shared_zookeeper):
    """An empty cluster with the means to inject faults."""
    rig = Rig(tmp_path, shared_zookeeper)
    yield rig
    rig.stop()


@pytest.fixture
def rig_with_own_zookeeper(tmp_path):
    """A function make(size, *settings) that returns a rig, for tests that kill ZooKeeper."""
    rig = Rig(tmp_path, None)

    def make(size, *settings, **options):
        rig.zookeeper = Ensemble(tmp_path, rig.ports, size, overrides=settings, **options)
        rig.zookeeper.start()
        return rig
    try:
        yield make
        rig.stop()
    finally:
        rig.zookeeper.stop()


@pytest.fixture(params=["embedded", "zookeeper"])
def store(request, tmp_path):
    """A rig on each engine in turn. Nothing runs in it yet."""
    rig = (EmbeddedRig(tmp_path) if request.param == "embedded" else
           ZooKeeperRig(tmp_path, request.getfixturevalue("shared_zookeeper")))
    yield rig
    rig.stop()


@pytest.fixture(scope="session")
def shared_browser():
    from browser import Browser  # Selenium is slow to import, and few files need it
    with Browser() as browser:
        yield browser


@pytest.fixture
def browser(shared_browser):
    """A browser. The test fails if a page threw an exception or violated its security policy."""
    yield shared_browser
    shared_browser.driver.get("about:blank")
    assert shared_browser.complaints() == []


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """Shows the end of each log with a failure."""
    report = (yield).get_result()
    folder = getattr(item, "funcargs", {}).get("tmp_path")
    if report.failed and folder:
        for log in sorted(folder.glob("*.log")):
            lines = log.read_text(errors="replace").splitlines()
            report.sections.append((log.name, "\n".join(lines[-40:])))
