"""Commands, the library and workers, when a master or a worker goes silent.

No test measures time. Every timeout that could end a wait for the silent one, ZooKeeper's session
included, is longer than the test."""

import json
import os
import signal
import socket
from pathlib import Path

import pytest

from cluster import PRODUCT_DEFAULT, firesteel, program
from faults import LEADER_TIMEOUT, NEVER, WORKER_TIMEOUT
from native import messages
from operators import cli, cli_json, gated
from processes import wait_for
from scripted_leader import ScriptedLeader
from sleepers import SLEEPER, sleeper_pid, wait_for_end
from web import CREATE, create_request, get, post

SETTINGS = {LEADER_TIMEOUT: PRODUCT_DEFAULT, WORKER_TIMEOUT: 600}
BLOCKING = Path(os.environ["FIRESTEEL_BUILD"]) / "bin/library_blocking"


@pytest.fixture
def vanished():
    """An address that drops every SYN, as Linux does while a listener's queue is full."""
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        with socket.create_connection(listener.getsockname()):
            yield f"127.0.0.1:{listener.getsockname()[1]}"


def start(rig, command, *arguments, url=None):
    return rig.start_client(command, "--timeout", NEVER, *arguments, url=url)


def freeze_leader(rig):
    leader = rig.leader()
    leader.freeze()
    return leader


def test_what_starts_while_the_first_masters_in_its_url_are_silent_finds_the_leader(rig, vanished):
    rig.start_masters(3, SETTINGS)
    worker = rig.start_worker(cores=8, memory="8g")
    ended, doomed = rig.submit("--", "echo", "hello"), rig.submit("--", *SLEEPER)
    rig.wait_for_state(ended, "FINISHED")
    frozen = freeze_leader(rig)
    others = [master.address for master in rig.masters if master is not frozen]
    url = "spark://" + ",".join([frozen.address, vanished, *others])

    commands = [start(rig, *words, url=url) for words in [
        ["status", "--json"], ["logs", ended], ["kill", doomed], ["run", "--", "true"],
        ["submit", "--wait", "--", "true"], ["drain", "--undo", worker.address], ["workers"],
        ["apps"], ["drivers"], ["events"], ["show", ended], ["explain", ended]]]
    rig.start_worker(url=url)
    assert [command.wait() for command in commands] == [0] * len(commands)
    status, logs, kill, *_ = (command.log() for command in commands)
    assert [master["problem"] for master in json.loads(status)["masters"][:2]] == [
        "does not answer"] * 2
    assert (logs, kill) == ("hello\n", f"{doomed} is KILLED\n")
    assert start(rig, "step-down", url=url).wait() == 0
    wait_for(lambda: ended in firesteel("complete", f"firesteel show --master {url} ").stdout,
             "ids to be completed")


def test_what_is_under_way_goes_on_with_the_next_leader(rig):
    rig.start_masters(3, SETTINGS)
    worker = rig.start_worker(cores=8, memory="8g")
    command, open_gate = gated(rig, "echo before", "echo after")
    driver = rig.submit("--", *command)
    waiting = {
        "before": start(rig, "run", "--", *command),
        "is RUNNING": start(rig, "submit", "--wait", "--", *command),
        "status: ": rig.start_process("blocking", [BLOCKING, rig.url, *command]),
        "before\n": start(rig, "logs", "-f", driver),
    }
    interrupted = rig.start_app("--", *SLEEPER)
    pid = sleeper_pid(rig, interrupted.id, 0)
    for words, process in waiting.items():
        process.wait_for_log(words)
    wait_for(lambda: rig.worker_entry(worker)["coresused"] == 5, "everything to be placed")
    drain = start(rig, "drain", "--wait", worker.address)
    drain.wait_for_log("processes left")
    events = start(rig, "events", "-f")
    events.wait_for_log("drained")

    freeze_leader(rig)
    interrupted.child.send_signal(signal.SIGINT)
    open_gate()
    assert [process.wait() for process in (*waiting.values(), drain)] == [0] * 5
    assert "after" in waiting["before"].log() and "after" in waiting["before\n"].log()
    assert interrupted.wait() == 128 + signal.SIGINT
    wait_for_end(pid)
    events.wait_for_log("leader.elected", count=2)


def test_orders_that_the_silent_leader_was_sent_are_carried_out_once(rig):
    leader = rig.start_masters(2, SETTINGS)
    route = rig.route_to(rig.masters)
    relay = route.relays[rig.masters.index(leader)]
    struck = relay.at_request("only-once", leader.freeze)
    submit = start(rig, "submit", "--name", "only-once", "--", "true",
                   url=f"spark://{route.addresses}")
    assert (submit.wait(), struck()) == (0, True)
    assert rig.stored("drivers") == submit.log().split()


def test_pages_name_the_next_leader_and_a_worker_stops_with_it(rig):
    rig.start_masters(3, SETTINGS)
    worker = rig.start_worker()
    driver = rig.submit("--", *SLEEPER)
    pid = sleeper_pid(rig, driver)
    frozen = freeze_leader(rig)
    leader = rig.leader()
    [standby] = set(rig.masters) - {frozen, leader}
    wait_for(lambda: leader.web_url in get(worker.web_port, "/").text, "the worker's link")
    wait_for(lambda: leader.web_url in get(standby.web_port, "/readyz").text, "the standby's hint")
    assert [post(master.rest_port, CREATE, create_request()).json["success"]
            for master in (standby, leader)] == [False, True]

    leader.freeze()
    assert worker.terminate() == 0
    wait_for_end(pid)
    assert rig.leader() is standby


def test_a_leader_that_has_lost_zookeeper_does_not_pass_for_a_healthy_one(rig):
    old, new = rig.start_master(SETTINGS, relayed=True), rig.start_master(SETTINGS)
    old.wait_for_status("ALIVE")
    old.route.blackhole()
    new.wait_for_status("ALIVE")
    assert get(old.web_port, "/readyz").status == 503
    assert get(old.rest_port, "/v1/submissions/readyz").status == 503
    status = cli_json(rig, "status")
    assert (status["leader"], status["masters"][0]["problem"]) == (
        f"spark://{new.address}", "cannot reach its store")
    assert start(rig, "submit", "--", "true").wait() == 0


def test_status_shows_that_the_leader_timeout_has_been_lengthened(rig):
    rig.start_masters(2, SETTINGS)
    frozen = freeze_leader(rig)
    rig.leader()
    frozen.thaw()
    wait_for(lambda: cli_json(rig, "status")["live_evictions"], "it to rejoin")
    assert cli_json(rig, "status")["leader_timeout_ms"] > 500
    assert "000 ms, evicted masters that were alive: " in cli(rig, "status").stdout


def test_explain_says_that_a_worker_is_silent(lone_cluster):
    lone_cluster.start_masters(1, SETTINGS)
    worker = lone_cluster.start_worker()
    worker.freeze()
    lone_cluster.wait_for_worker(worker, "UNKNOWN")
    driver = lone_cluster.submit("--", "true")
    assert "1 worker is UNKNOWN (not answering)" in cli(lone_cluster, "explain", driver).stdout
    worker.thaw()
    lone_cluster.wait_for_state(driver, "FINISHED")


def test_logs_wait_once_for_a_frozen_worker_however_many_executors_it_has(lone_cluster):
    with ScriptedLeader() as leader, socket.create_server(("127.0.0.1", 0)) as frozen:
        web_url = f"http://127.0.0.1:{frozen.getsockname()[1]}"
        logs = lone_cluster.start_process("logs", [program(), "logs", "--master", leader.url, "a"])
        executors = [{"worker_web_ui_url": web_url, "process": {"id": {"owner": "a", "number": n}}}
                     for n in range(3)]
        leader.accept().answer(
            "request_details", messages().DetailsResponse(app={"id": "a", "executors": executors}))
        assert logs.wait() == 1
        assert logs.log().count(f"from {web_url}: it does not answer") == 3

        frozen.setblocking(False)
        requests = b""
        with pytest.raises(BlockingIOError):
            while True:
                with frozen.accept()[0] as connection:
                    requests += connection.recv(1 << 16)
        assert requests.count(b"GET ") == 1
