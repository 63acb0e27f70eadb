"""A peer that passes a limit, or speaks for another, is refused while the others are served."""

import resource
import threading
from contextlib import ExitStack, suppress

import pytest

from cluster import firesteel
from fake_peers import NO_TIMEOUT, FakePeers, allow_many_files
from faults import NEVER
from native import FRAME_LIMIT, HEADER, MARK, Link, messages, model, pack
from processes import TIMEOUT_S, wait_for
from secured import start_master
from sleepers import SLEEPER
from web import create

MOST = 2**31 - 1
HANDSHAKE_TIMEOUT = "spark.firesteel.handshakeTimeout"


def check_served(link):
    link.send(messages().RequestMasterState(brief=True), request_id=9)
    assert link.receive_until("master_state_response").request_id == 9


def submit(link, **description):
    description = {"cores": 1, "memory_mb": 1, "command": {"arguments": ["true"]}, **description}
    link.send(messages().RequestSubmitDriver(description=description), request_id=1)
    return link.receive_until("submit_driver_response").submit_driver_response


def test_a_peer_that_stalls_in_its_handshake_is_cut_off(lone_cluster):
    master = lone_cluster.start_masters(1, {HANDSHAKE_TIMEOUT: "2s"})
    with Link(master.port) as bystander, Link(master.port) as mute, Link(master.port) as slow:
        check_served(bystander)
        slow.socket.sendall(HEADER.pack(MARK, 10))
        mute.wait_for_close()
        slow.wait_for_close()
        check_served(bystander)
    assert master.log().count("has not finished its handshake in time") == 2


def test_connections_that_say_nothing_cannot_keep_others_out(lone_cluster):
    master = lone_cluster.start_masters(
        1, {"spark.firesteel.maxConnections": 2, HANDSHAKE_TIMEOUT: NEVER})
    with Link(master.port) as first, ExitStack() as stack:
        check_served(first)
        silent = [stack.enter_context(Link(master.port)) for _ in range(20)]
        silent[0].wait_for_close()
        check_served(stack.enter_context(Link(master.port)))
        check_served(first)
    assert "spark.firesteel.maxConnections" in master.log()


def test_a_peer_that_never_reads_is_cut_off(lone_cluster):
    master = lone_cluster.start_masters(1)
    echoed = pack(messages().RequestKillDriver(driver_id="x" * (1 << 20)), request_id=1)
    with Link(master.port) as bystander, Link(master.port) as unread:
        with pytest.raises(ConnectionError):
            for _ in range(200):
                unread.socket.sendall(echoed)
        check_served(bystander)
    master.wait_for_log("it does not read what it is sent")


def test_unfinished_frames_cannot_fill_the_memory(lone_cluster):
    master = lone_cluster.start_masters(1)
    unfinished = HEADER.pack(MARK, FRAME_LIMIT - HEADER.size) + bytes(FRAME_LIMIT - 100)
    with ExitStack() as links:
        for _ in range(18):
            with suppress(ConnectionError):
                links.enter_context(Link(master.port)).socket.sendall(unfinished)
        master.wait_for_log("too much is buffered for all links together")
        check_served(links.enter_context(Link(master.port)))


def test_others_are_served_during_a_flood(lone_cluster):
    master = lone_cluster.start_masters(1)
    unanswered = pack(messages().EndAcknowledged())
    flooding, done = threading.Event(), threading.Event()

    def flood():
        while not done.is_set():
            flooder.socket.sendall(unanswered * 1000)
            flooding.set()

    with Link(master.port) as bystander, Link(master.port) as flooder:
        thread = threading.Thread(target=flood)
        thread.start()
        try:
            assert flooding.wait(TIMEOUT_S)
            for _ in range(50):
                check_served(bystander)
            assert thread.is_alive()
        finally:
            done.set()
            thread.join()


def test_running_out_of_descriptors_sheds_connections_and_logs_few_of_them(lone_cluster):
    master = lone_cluster.start_masters(1)
    with Link(master.port) as bystander:
        check_served(bystander)
        limits = resource.prlimit(master.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(master.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        for port in [master.port, master.web_port, master.rest_port] * 100:
            with Link(port) as link:
                link.wait_for_close()
        check_served(bystander)
        resource.prlimit(master.pid, resource.RLIMIT_NOFILE, limits)
    with Link(master.port) as newcomer:
        check_served(newcomer)
    assert 0 < master.log().count("cannot accept a connection") < 200


def test_queues_have_an_end(lone_cluster):
    master = lone_cluster.start_masters(1, {"spark.firesteel.maxActive": 2})
    with Link(master.port) as link:
        assert [submit(link).success for _ in range(2)] == [True, True]
        assert "spark.firesteel.maxActive" in submit(link).message
    for _ in range(2):
        lone_cluster.start_app("--", "true")
    refused = firesteel("run", "--master", lone_cluster.url, "--", "true")
    assert refused.returncode == 1 and "spark.firesteel.maxActive" in refused.stderr


@pytest.mark.parametrize("amount", [0, -1, MOST + 1])
def test_impossible_amounts_are_refused_by_every_route(lone_cluster, amount):
    cluster = lone_cluster
    master = cluster.start_masters(1)
    for flag, key, value in [("--cores", "spark.driver.cores", str(amount)),
                             ("--memory", "spark.driver.memory", f"{amount}m")]:
        for command in "run", "submit":
            assert firesteel(command, "--master", cluster.url, flag, value, "true").returncode == 2
        assert firesteel("worker", flag, value, cluster.url).returncode == 2
        reply = create(master.rest_port, properties={key: value})
        assert reply.status == 400 and key in reply.text

    wrapped = amount if amount <= MOST else amount - 2**32
    for field in "cores", "memory_mb":
        with Link(master.port) as link:
            assert "must be from 1" in submit(link, **{field: wrapped}).message
            link.send(messages().RegisterWorker(description={
                "id": "w", "endpoint": {"host": "127.0.0.1", "port": cluster.ports.take()},
                "capacity": {"cores": 1, "memory_mb": 1, field: wrapped}}))
            assert "must be from 1" in str(link.receive_until("register_worker_failed"))
    state = cluster.state()
    assert state["workers"] == state["activedrivers"] == state["activeapps"] == []


def test_the_largest_amounts_add_up(lone_cluster):
    master = lone_cluster.start_masters(1, NO_TIMEOUT)
    with FakePeers(lone_cluster, master) as peers, Link(master.port) as link:
        for _ in range(3):
            peers.add_worker(cores=MOST, memory_gb=MOST >> 10)
        peers.settle()
        assert submit(link, cores=MOST, memory_mb=MOST).success
        for _ in range(2):
            assert submit(link, cores=MOST).success
        peers.add_app("huge", executors=MOST, cores=MOST, memory_gb=MOST >> 10)
        peers.settle()
        wait_for(lambda: lone_cluster.state()["coresused"] == 3 * MOST, "all cores to be taken")
        state = lone_cluster.state()
        assert (state["cores"], state["memory"]) == (3 * MOST, 3 * (MOST >> 10 << 10))
        assert state["activedrivers"][0]["state"] == "SUBMITTED"


def test_a_link_speaks_only_for_what_it_registered_as(lone_cluster):
    cluster = lone_cluster
    master = cluster.start_masters(1, NO_TIMEOUT)
    cluster.start_worker()
    app = cluster.start_app("--", *SLEEPER)
    driver = cluster.submit("--", *SLEEPER)
    wait_for(lambda: cluster.state()["coresused"] == 2, "both to be placed")
    ended = {"state": model().PROCESS_EXITED, "exit_code_known": True}
    with FakePeers(cluster, master) as peers, Link(master.port) as nobody:
        links = [nobody, peers.add_worker(), peers.add_app("other", executors=0)]
        peers.settle()
        for link in links:
            for claim in [
                    messages().ExecutorStateChanged(id={"owner": app.id}, status=ended),
                    messages().DriverStateChanged(id={"owner": driver, "driver": True},
                                                  status=ended),
                    messages().KillExecutors(app_id=app.id, executor_ids=[0]),
                    messages().RequestExecutors(app_id=app.id, profiles=[{"target": 5}]),
                    messages().UnregisterApplication(app_id=app.id),
                    messages().MasterChangeAcknowledged(app_id=app.id, token="a guess")]:
                link.send(claim)
            check_served(link)
        assert cluster.entry(app.id)["cores"] == 1
        assert cluster.entry(app.id)["state"] == cluster.entry(driver)["state"] == "RUNNING"
        assert [executor["id"] for executor in cluster.workers[0].json()["executors"]] == [0]


def test_no_jar_or_id_reaches_outside_its_folder(lone_cluster):
    cluster = lone_cluster
    master = cluster.start_masters(1)
    worker = cluster.start_worker()
    (cluster.folder / "a.jar").write_text("a jar")
    with Link(master.port) as link:
        for name in "..", "%2E%2E":
            id = submit(link, jar_url=f"file://{cluster.folder}/{name}").driver_id
            cluster.wait_for_state(id, "ERROR")
        id = submit(link, jar_url=f"file://{worker.work_dir}/..%2Fa.jar").driver_id
        cluster.wait_for_state(id, "FINISHED")
        assert set(cluster.folder.rglob("*.jar")) == {
            cluster.folder / "a.jar", worker.work_dir / id / "a.jar"}

        link.send(messages().RegisterWorker(description={
            "id": "../w", "endpoint": {"host": "127.0.0.1", "port": cluster.ports.take()},
            "capacity": {"cores": 1, "memory_mb": 1}}))
        link.receive_until("register_worker_failed")
    assert firesteel("config", "master", "--conf",
                     "spark.deploy.appIdPattern=../%s-%d").returncode == 2


def test_unauthenticated_links_are_few_and_do_not_fill_the_log(lone_cluster):
    allow_many_files()
    master = start_master(lone_cluster, {HANDSHAKE_TIMEOUT: NEVER})
    with ExitStack() as stack:
        silent = [stack.enter_context(Link(master.port)) for _ in range(4096 + 200)]
        silent[199].wait_for_close()
    assert 0 < master.log().count("too many have yet to authenticate") < 200
