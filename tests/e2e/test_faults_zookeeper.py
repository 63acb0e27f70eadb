"""ZooKeeper fails in part or altogether. No master exits, no executor ends, and service resumes."""

import contextlib
import shutil
import time

import pytest

from fake_peers import NO_TIMEOUT, FakePeers
from faults import SESSION_TIMEOUT, SOON, ask, epoch_of, ids, submission
from native import Link, messages, pack
from processes import FULL, wait_for
from zookeeper import Ensemble

URL = "spark.deploy.zookeeper.url"
NO_SESSION = "no session with ZooKeeper"


def start_busy(rig, session_timeout):
    rig.start_masters(settings={SESSION_TIMEOUT: session_timeout})
    rig.start_worker()
    return rig.start_resident()


def check_resumed(rig, app):
    rig.check_serves()
    rig.check_undisturbed(app)
    assert all(master.running() for master in rig.masters)
    rig.wait_for_candidates(len(rig.masters))


def wait_for_all_to_stand_by(rig):
    for master in rig.masters:
        master.wait_for_status("STANDBY")


def test_outages_shorter_than_a_session_change_no_leader(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(3)
    ensemble = rig.zookeeper
    app = start_busy(rig, "30s")
    leader = rig.leader()
    term = epoch_of(leader)

    port = int(leader.log().split("connected to ZooKeeper at 127.0.0.1:")[1].split(",")[0])
    next(server for server in ensemble.servers if server.port == port).kill()
    rig.check_serves()
    ensemble.start()
    ensemble.in_mode("leader").kill()
    rig.check_serves()

    ensemble.in_mode("follower").kill()
    waiting = rig.start_client("submit", "--", *rig.ledger.job("waiting", seconds=0))
    wait_for(lambda: leader.json()["activedrivers"], "the submission to arrive")
    for server in ensemble.servers:
        server.kill()
    assert waiting.running() and rig.ledger.runs("waiting") == []
    ensemble.start()
    assert waiting.wait() == 0
    check_resumed(rig, app)
    assert len(rig.ledger.wait_for_runs("waiting")) == 1
    assert epoch_of(leader) == term


def test_outages_longer_than_a_session_end_by_themselves(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(3)
    ensemble = rig.zookeeper
    app = start_busy(rig, SOON)

    frozen = ensemble.in_mode("leader")
    frozen.freeze()
    rig.check_serves()
    frozen.thaw()

    ensemble.start()
    for server in ensemble.servers[:2]:
        server.kill()
    wait_for_all_to_stand_by(rig)
    ensemble.start()
    check_resumed(rig, app)

    for server in ensemble.servers:
        server.freeze()
    wait_for_all_to_stand_by(rig)
    for server in ensemble.servers:
        server.thaw()
    check_resumed(rig, app)


def submit_and_hang_up(master):
    """Submits, asks and hangs up, as clients that have given up and been started again do."""
    with contextlib.suppress(OSError, EOFError), Link(master.port) as link:
        link.send(messages().Hello())
        link.send(submission("again", ["true", "x" * 100_000]))
        link.socket.sendall(pack(messages().RequestDriverStatus(driver_id="none"), 1) * 100)
        link.send(messages().RequestMasterState(), 2)
        link.receive_until("master_state_response")


@pytest.mark.parametrize("seconds", [3, 180] if FULL else [3])
def test_an_outage_of_every_server_takes_no_memory(rig_with_own_zookeeper, seconds):
    rig = rig_with_own_zookeeper(1)
    for _ in range(3):
        # A sanitizer would keep what is freed.
        rig.start_candidate(rig.add_master({SESSION_TIMEOUT: SOON}).without_sanitizers())
    rig.start_worker()
    app = rig.start_resident()

    rig.zookeeper.stop()
    wait_for_all_to_stand_by(rig)
    before = [(master.resident_bytes(), master.descriptors()) for master in rig.masters]
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for master in rig.masters:
            submit_and_hang_up(master)
        time.sleep(0.02)  # or the closed connections would use up the machine's ports
    for master, (memory, files) in zip(rig.masters, before):
        assert master.resident_bytes() < memory + (2 << 20)
        wait_for(lambda: master.descriptors() < files + 4, "the last links to be closed")
        master.wait_for_log(NO_SESSION)
        assert master.log().count(NO_SESSION) == 1
    rig.zookeeper.start()
    check_resumed(rig, app)


def test_a_wiped_store_is_a_new_one(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(1)
    app = start_busy(rig, SOON)
    old = epoch_of(rig.step_down())
    rig.zookeeper.stop()
    shutil.rmtree(rig.zookeeper.servers[0].data / "version-2")
    rig.zookeeper.start()

    assert app.wait() == 1 and "does not know this app" in app.log()
    rig.check_serves()
    assert epoch_of(rig.leader()).store != old.store
    wait_for(lambda: rig.state()["coresused"] == 0, "the forgotten executor to end")


def test_a_restored_store_serves_once_its_epoch_is_deleted(rig_with_own_zookeeper, tmp_path):
    rig = rig_with_own_zookeeper(1)
    (server,) = rig.zookeeper.servers
    app = start_busy(rig, SOON)
    rig.check_serves()
    backup = shutil.copytree(server.data, tmp_path / "backup")
    for _ in range(10):
        rig.step_down()

    rig.zookeeper.stop()
    shutil.rmtree(server.data)
    backup.rename(server.data)
    wait_for_all_to_stand_by(rig)
    rig.zookeeper.start()
    rig.leader()
    rig.zookeeper.client().delete(rig.znode("epoch"))
    check_resumed(rig, app)


def write_filler(ensemble, count):
    for _ in range(count):
        ensemble.client().create("/filler-", sequence=True)


@contextlib.contextmanager
def missing_writes(rig, follower):
    """Makes the follower miss the writes of the block. It then runs alone and uses up the same
    transaction ids, so that when it rejoins, the ensemble takes it for up to date."""
    rig.zookeeper.client().create("/last-in-common")
    wait_for(lambda: any(b"last-in-common" in log.read_bytes()
                         for log in follower.data.glob("*/log.*")), "the follower to catch up")
    follower.kill()
    yield
    (rig.folder / "alone").mkdir()
    alone = Ensemble(rig.folder / "alone", rig.ports)
    moved = (follower.data / "version-2").rename(alone.servers[0].data / "version-2")
    try:
        write_filler(alone.start(), 20)
    finally:
        alone.stop()
    moved.rename(follower.data / "version-2")
    write_filler(rig.zookeeper, 40)
    rig.zookeeper.start()


def test_a_master_leaves_a_server_that_has_missed_a_write(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(3, "forceSnapshotSync=false")
    master = rig.start_master(relayed=True)
    follower = rig.zookeeper.in_mode("follower")
    with missing_writes(rig, follower):
        missed = rig.submit("--", "true")

    assert master.terminate() == 0
    for server, relay in zip(rig.zookeeper.servers, master.route.relays):
        if server is not follower:
            relay.cut()
    master.start()
    assert rig.state()["activedrivers"] == []
    master.route.heal()

    later = rig.submit("--", "true")
    assert ids(rig.state()["activedrivers"]) == [missed, later]
    assert "may differ from the other servers" in master.log()


@pytest.mark.parametrize("count, host", [(2, "127.0.0.1"), (4, "localhost")])
def test_each_server_of_an_even_list_is_found(rig, count, host):
    relays = rig.route_to(rig.zookeeper.servers * count).relays
    master = rig.start_master({SESSION_TIMEOUT: "10s",
                               URL: ",".join(f"{host}:{relay.port}" for relay in relays)})
    term = epoch_of(master)
    for only in relays + relays[::-1]:
        only.heal()
        for relay in relays:
            if relay is not only:
                relay.cut()
        rig.submit("--", "true")
    assert epoch_of(master) == term


def test_a_master_that_starts_before_zookeeper_waits_for_it(rig):
    master = rig.add_master({SESSION_TIMEOUT: SOON}, relayed=True)
    master.route.cut()
    master.start().wait_for_log(NO_SESSION)
    assert master.status() == "STANDBY"
    master.route.heal()
    assert rig.leader() is master


@pytest.mark.parametrize("fault", ["cut", "blackhole"])
def test_sigterm_needs_no_zookeeper(rig, fault):
    leader = rig.start_master(relayed=True)
    successor = rig.start_master()
    getattr(leader.route, fault)()
    assert leader.terminate() == 0
    assert rig.leader() is successor


def test_a_leader_that_stops_sends_all_that_its_last_commit_has_released(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(1)
    [server] = rig.zookeeper.servers
    leader = rig.start_masters(1, NO_TIMEOUT)
    workers, executors = 4, 4000
    with FakePeers(rig, leader) as peers:
        for _ in range(workers):
            peers.add_worker(cores=executors // workers, memory_gb=executors)
        peers.settle()
        server.freeze()
        app = peers.add_app("large", executors=executors, cores=1)
        wait_for(lambda: leader.json()["coresused"] == executors, "the placements")
        leader.child.terminate()
        leader.wait_for_log("stopping on SIGTERM")
        server.thaw()
        heard = 0
        with contextlib.suppress(EOFError):
            while True:
                heard += app.receive().HasField("executor_added")
    assert leader.wait() == 0
    assert len(rig.stored("apps")) == 1
    assert heard == executors


def test_a_warm_standby_takes_over_what_came_and_went_while_it_followed(rig):
    leader = rig.start_masters(2)
    successor = rig.masters[1]

    def submit(first, count):
        with Link(leader.port) as link:
            for number in range(first, first + count):
                link.send(submission(f"job-{number}", ["true"]), request_id=1)
            return [link.receive().submit_driver_response.driver_id for _ in range(count)]

    def calls():
        return int(rig.zookeeper.client().command(b"srvr").split("Received: ")[1].split()[0])

    successor.freeze()
    early = submit(0, 1000)
    before = calls()
    successor.thaw()
    # Our own `srvr` counts as a call too, so we ask too seldom to reach that number ourselves.
    wait_for(lambda: time.sleep(0.2) or calls() > before + len(early), "the standby to read ahead")
    with Link(leader.port) as link:
        ask(link, messages().RequestKillDriver(driver_id=early[0]))
    late = submit(len(early), 10)
    leader.kill()
    assert rig.leader() is successor
    state = rig.state()
    assert ids(state["activedrivers"]) == early[1:] + late
    assert ids(state["completeddrivers"]) == early[:1]
