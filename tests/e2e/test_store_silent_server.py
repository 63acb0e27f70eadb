"""A ZooKeeper server goes silent, and the session moves. Sessions here outlast the tests, so no
timeout of the C client can explain a move. The servers run with the sample zoo.cfg's ticks."""

import socket
import time
from pathlib import Path

import pytest

from cluster import PRODUCT_DEFAULT, conf_flags, firesteel
from faults import LEADER_TIMEOUT, Rig, epoch_of
from processes import Ports, wait_for
from zookeeper import Ensemble

SAMPLE = Path(__file__).resolve().parents[2] / "deploy/examples/zoo.cfg"
URL = "spark.deploy.zookeeper.url"
WATCHFUL = {LEADER_TIMEOUT: PRODUCT_DEFAULT}
CONNECTED = "connected to ZooKeeper at 127.0.0.1:"
SILENT = "is silent while another server answers"
PAUSE_S = 2


@pytest.fixture(scope="module")
def ensemble(tmp_path_factory):
    ticks = [line for line in SAMPLE.read_text().splitlines()
             if line.startswith(("tickTime=", "initLimit=", "syncLimit="))]
    ports = Ports()
    ensemble = Ensemble(tmp_path_factory.mktemp("zookeeper"), ports, 3, overrides=ticks)
    try:
        yield ensemble
    finally:
        ensemble.stop()
        ports.release()


@pytest.fixture
def rig(tmp_path, ensemble):
    rig = Rig(tmp_path, ensemble.start())
    # A server that the last test froze may not know yet that it no longer leads.
    wait_for(lambda: [server.mode() for server in ensemble.servers].count("follower") == 2,
             "ZooKeeper to settle")
    yield rig
    for server in ensemble.servers:
        server.thaw()
    rig.stop()


def in_use(master, servers):
    """The server or relay that the master last connected to."""
    port = int(master.log().rpartition(CONNECTED)[2].partition(",")[0])
    return next(server for server in servers if server.port == port)


def start_on(rig, server):
    """Starts a master whose session is on `server`."""
    master = rig.add_master(WATCHFUL, relayed=True)
    for relay in master.route.relays:
        if relay.target_port != server.port:
            relay.cut()
    rig.start_candidate(master).route.heal()
    return master


def check_starts_despite_silence(rig, addresses):
    """The client dials in a random order, so this repeats until it has met a silent server."""
    master = rig.add_master({**WATCHFUL, URL: ",".join(addresses)})
    for _ in range(100):
        if SILENT in rig.start_candidate(master).log():
            break
        master.kill()
    assert rig.leader() is master


def pause(servers):
    for server in servers:
        server.freeze()
    time.sleep(PAUSE_S)
    for server in servers:
        server.thaw()


def test_a_session_leaves_each_blackholed_server_in_turn(rig):
    master = rig.start_master(WATCHFUL, relayed=True)
    term, nodes = epoch_of(master), rig.candidates()
    for _ in range(4):
        relay = in_use(master, master.route.relays)
        relay.blackhole()
        rig.submit("--", "true")
        assert f"{relay.address} {SILENT}" in master.log()
        relay.heal()
    assert len(rig.state()["activedrivers"]) == 4
    assert (epoch_of(master), rig.candidates()) == (term, nodes)


@pytest.mark.parametrize("mode", ["follower", "leader"])
def test_an_idle_session_leaves_a_frozen_server(rig, mode):
    server = rig.zookeeper.in_mode(mode)
    master = start_on(rig, server)
    term = epoch_of(master)
    server.freeze()
    wait_for(lambda: in_use(master, master.route.relays).target_port != server.port, "the move")
    rig.submit("--", "true")
    server.thaw()
    rig.zookeeper.start()
    rig.submit("--", "true")
    assert epoch_of(master) == term


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_new_session_finds_the_one_server_that_answers(rig, count):
    relays = rig.route_to((rig.zookeeper.servers * 2)[:count]).relays
    for relay in relays[:-1]:
        relay.blackhole()
    check_starts_despite_silence(rig, [relay.address for relay in relays])


def test_a_new_session_leaves_an_address_that_does_not_even_accept(rig):
    # The kernel drops each SYN once a listener's backlog is full.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as full:
        with socket.create_connection(full.getsockname()):
            check_starts_despite_silence(
                rig, ["127.0.0.1:%d" % full.getsockname()[1], *rig.zookeeper.url.split(",")[:2]])


def test_a_dump_leaves_a_server_that_is_silent_or_goes_silent(rig):
    rig.start_master()
    driver = rig.submit("--", "true")
    route = rig.route_to(rig.zookeeper.servers)
    flags = conf_flags({**rig.recovery, URL: route.addresses,
                        "spark.firesteel.zookeeper.sessionTimeout": "10min"})
    first, second, last = route.relays
    first.blackhole()
    struck = second.at_request(driver, lambda: (second.blackhole(), last.heal()))
    last.cut()
    dump = firesteel("store", "dump", *flags)
    assert dump.returncode == 0, dump.stderr
    assert struck() and driver in dump.stdout


def test_a_session_stays_on_a_server_that_is_only_slow(rig):
    master = rig.start_master(WATCHFUL, relayed=True)
    rig.leader()
    relay = in_use(master, master.route.relays)
    for other in master.route.relays:
        if other is not relay:
            other.blackhole()
    questions = []

    def delay_the_write(chunk):
        if chunk == b"srvr":
            questions.append(chunk)
        elif b"slow-write" in chunk:
            master.route.heal()
            time.sleep(PAUSE_S)
        return chunk
    relay.requests.edit = delay_the_write
    connections = master.log().count(CONNECTED)
    began = time.monotonic()
    rig.submit("--", "echo", "slow-write")
    assert master.log().count(CONNECTED) == connections
    assert 0 < len(questions) <= 10 * (time.monotonic() - began) + 1


def test_a_session_stays_while_every_server_is_silent(rig):
    master = rig.start_master(WATCHFUL, relayed=True)
    rig.leader()
    relays = master.route.relays
    master.route.blackhole()
    log, before = master.log(), [relay.accepted for relay in relays]
    time.sleep(PAUSE_S)
    assert all(relay.accepted - count <= 2 for relay, count in zip(relays, before))
    assert master.log().count(SILENT) == log.count(SILENT)
    master.route.heal()
    rig.submit("--", "true")


def test_a_leader_timeout_of_zero_asks_no_server(rig):
    master = rig.start_master({LEADER_TIMEOUT: 0}, relayed=True)
    rig.leader()
    relays = master.route.relays
    before = [relay.accepted for relay in relays]
    in_use(master, relays).blackhole()
    waiting = rig.start_client("submit", "--", "true")
    wait_for(lambda: master.json()["activedrivers"], "the submission to arrive")
    time.sleep(PAUSE_S)
    assert waiting.running() and [relay.accepted for relay in relays] == before
    master.route.heal()
    assert waiting.wait() == 0


@pytest.mark.parametrize("frozen", ["its own server", "ZooKeeper's leader", "every server"])
def test_the_leader_keeps_its_epoch_when_zookeeper_pauses(rig, frozen):
    ensemble = rig.zookeeper
    follower, head = ensemble.in_mode("follower"), ensemble.in_mode("leader")
    leader = start_on(rig, follower)
    for server in ensemble.servers:
        if server is not follower:
            start_on(rig, server)
    term, nodes = epoch_of(leader), rig.candidates()
    pause({"its own server": [follower], "ZooKeeper's leader": [head],
           "every server": ensemble.servers}[frozen])
    ensemble.start()
    rig.submit("--", "true")
    wait_for(lambda: rig.candidates() == nodes, "the challenges to end")
    assert epoch_of(leader) == term


@pytest.mark.parametrize("mode", ["follower", "leader"])
def test_a_leader_is_replaced_when_the_standbys_server_freezes_with_it(rig, mode):
    server = rig.zookeeper.in_mode(mode)
    leader, successor = start_on(rig, server), start_on(rig, server)
    assert rig.leader() is leader
    before = rig.submit("--", "true")
    server.freeze()
    leader.freeze()
    assert rig.leader(other_than=leader) is successor
    leader.kill()
    after = rig.submit("--", "true")
    assert [driver["id"] for driver in rig.state()["activedrivers"]] == [before, after]
