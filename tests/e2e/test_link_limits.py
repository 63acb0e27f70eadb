"""A master that is short of descriptors: who gets in, who is told why not, and who survives."""

import os
import struct
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cluster import check_one_line, firesteel
from fake_peers import NO_TIMEOUT, FakePeers
from native import Link, body_name, messages
from processes import SAMPLES, wait_for
from web import metrics

CHECK_EXISTENCE = (SAMPLES / "spark/4.1.2/CheckExistence.bin").read_bytes()
MAX_CONNECTIONS = "spark.firesteel.maxConnections"


def start_master(cluster, descriptors, settings=None):
    master = cluster.add_master(settings)
    master.argv = ["prlimit", f"--nofile={descriptors}", *master.argv]
    return cluster.start_candidate(master)


def check_existence(link):
    """Sends the first request of every Spark peer, and returns the reply."""
    link.socket.sendall(CHECK_EXISTENCE)
    [size] = struct.unpack(">q", link.read(8))
    return link.read(size - 8)


@contextmanager
def spark_apps(leader, count):
    """Simulated drivers, which register with the leader and then listen for its successor."""
    program = Path(os.environ["FIRESTEEL_BUILD"], "bin", "bench_load")
    with subprocess.Popen([program, str(leader.port), "1"], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as load:
        print(f"queue {count} 1", file=load.stdin, flush=True)
        assert load.stdout.readline()
        yield


def app_states(master):
    return [app["state"] for app in master.json().get("activeapps", [])]


def test_the_apps_that_fit_a_leader_fit_its_successor(cluster):
    leader, standby = (start_master(cluster, 256, {"spark.worker.timeout": 5}) for _ in range(2))
    with spark_apps(cluster.leader(), 150), ExitStack() as links:
        # A real driver also connects to each standby, and never closes that link.
        for _ in range(150):
            check_existence(links.enter_context(Link(standby.port)))
        leader.kill()
        wait_for(lambda: standby.status() == "ALIVE" and "UNKNOWN" not in app_states(standby),
                 "every app to be found or given up")
        assert app_states(standby) == ["WAITING"] * 150
        assert firesteel("apps", "--master", cluster.url).returncode == 0
    assert "cannot accept a connection" not in standby.log()


def test_a_successor_with_too_few_links_gives_up_nobody_whom_it_could_not_dial(cluster):
    leader = cluster.start_masters(1)
    standby = cluster.start_master({MAX_CONNECTIONS: 8, "spark.deploy.recoveryTimeout": "3s"})
    with spark_apps(leader, 20), FakePeers(cluster, leader) as peers:
        # A native app has no port to dial, so its end shows that the timeout has passed.
        peers.add_app("silent")
        peers.settle()
        leader.kill()
        wait_for(lambda: standby.json().get("completedapps"), "the timeout")
        assert sorted(app_states(standby)) == ["UNKNOWN"] * 12 + ["WAITING"] * 8
        assert "cannot dial" in standby.log()


def test_a_leader_full_of_workers_keeps_room_for_operators_and_masters(rig):
    leader = rig.start_masters(1, {MAX_CONNECTIONS: 16, **NO_TIMEOUT})
    with FakePeers(rig, leader) as peers:
        for _ in range(14):
            peers.add_worker()
        peers.settle()
        refusal = peers.add_worker().receive_until("register_worker_failed")
        assert MAX_CONNECTIONS in refusal.register_worker_failed.message
        peers.links.pop().close()
        result = firesteel("run", "--master", rig.url, "--", "true")
        assert result.returncode != 0 and MAX_CONNECTIONS in result.stderr

        standby = rig.start_master()
        assert firesteel("workers", "--master", rig.url).stdout.count("ALIVE") == 14
        assert metrics(leader)["firesteel_master_links_refused_total"] == 0
        # Sessions never time out here, so the standby takes over only if the leader let it in.
        leader.kill()
        standby.wait_for_status("ALIVE")


def test_an_idle_link_makes_room_for_a_new_one(lone_cluster):
    master = lone_cluster.start_masters(1, {MAX_CONNECTIONS: 4, **NO_TIMEOUT})
    with FakePeers(lone_cluster, master) as peers, ExitStack() as links:
        worker = peers.add_worker()
        peers.settle()
        idle = [links.enter_context(Link(master.port)) for _ in range(3)]
        for link in idle:
            check_existence(link)
        wait_for(lambda: firesteel("workers", "--master", lone_cluster.url).returncode == 0,
                 "the command line to get in")
        idle[0].wait_for_close()
        worker.send(messages().RequestMasterState(brief=True), request_id=2)
        assert worker.receive_until("master_state_response").request_id == 2


def test_a_master_with_no_room_says_so_and_counts_it(cluster):
    master = cluster.start_masters(1, {MAX_CONNECTIONS: 1, **NO_TIMEOUT})
    with FakePeers(cluster, master) as peers:
        peers.add_worker()
        peers.settle()
        with Link(master.port) as native, Link(master.port) as spark:
            native.send(messages().Hello())
            refusal = native.receive()
            assert body_name(refusal) == "answer" and MAX_CONNECTIONS in refusal.answer.message
            assert MAX_CONNECTIONS.encode() in check_existence(spark)
        counts = metrics(master)
        assert (counts["firesteel_master_links"], counts["firesteel_master_links_limit"],
                counts["firesteel_master_links_refused_total"]) == (1, 1, 2)
        check_one_line(firesteel("apps", "--master", cluster.url), 3,
                       "no master lets us in: ", MAX_CONNECTIONS)
        cluster.start_master()
        check_one_line(firesteel("apps", "--master", cluster.url, "--timeout", "1s"), 3,
                       "no leader lets us in: ", MAX_CONNECTIONS, "stands by")
