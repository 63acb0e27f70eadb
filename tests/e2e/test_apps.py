"""The life of an app, as its driver sees it in the native protocol."""

import os
import signal
import socket
import struct

from faults import GRACE, NEVER, SESSION_TIMEOUT, WORKER_TIMEOUT
from native import Link, body_name, messages, model, records
from processes import SAMPLES, TIMEOUT_S, is_running, wait_for
from scripted_leader import Term
from sleepers import SLEEPER, sleeper_pid, wait_for_end

SPARK_HEADER = struct.Struct(">8xBq")  # after its size: the kind of a frame, and its request id
SPARK_RESPONSE = 4


class Driver(Link):
    """Registers an app whose executors have one core, and sleep."""

    def __init__(self, master, token="token", port=0):
        super().__init__(master.port)
        self.token = token
        self.endpoint = model().Endpoint(host="127.0.0.1", port=port) if port else None
        self.id = ""
        self.requests = 0
        self.send(messages().Hello())

    def send_registration(self, executors):
        description = model().ApplicationDescription(
            name="sleepers", command=model().Command(arguments=SLEEPER),
            default_profile=model().Profile(cores=1, memory_mb=256, target=executors))
        self.send(messages().RegisterApplication(
            token=self.token, description=description, driver=self.endpoint))

    def register(self, executors=0):
        self.send_registration(executors)
        self.id = self.next("registered_application").app_id
        return self.id

    def next(self, name):
        return getattr(self.receive_until(name), name)

    def next_update(self, state):
        while (update := self.next("executor_updated")).status.state != state:
            continue
        return update

    def heard_before_reply(self, request):
        """Returns the kinds of message that came before the reply, and the reply."""
        self.requests += 1
        self.send(request, self.requests)
        heard = []
        while (message := self.receive()).request_id != self.requests:
            heard.append(body_name(message))
        return heard, message

    def ask(self, request):
        """Checks that it succeeds. Returns the kinds of message that came before the Answer."""
        heard, reply = self.heard_before_reply(request)
        assert reply.answer.success, reply
        return heard

    def request_executors(self, target):
        return self.ask(messages().RequestExecutors(
            app_id=self.id, profiles=[model().Profile(target=target)]))

    def kill_executors(self, *numbers):
        return self.ask(messages().KillExecutors(app_id=self.id, executor_ids=numbers))


def app_znodes(cluster):
    """When each znode that concerns apps was last written."""
    return {(folder, id): cluster.zookeeper.client().exists(cluster.znode(folder, id)).mzxid
            for folder in ("apps", "app-states", "ids") for id in cluster.stored(folder)}


def test_a_standby_ignores_a_registration(cluster):
    leader = cluster.start_masters(2)
    with Driver(cluster.masters[1]) as ignored:
        ignored.send_registration(1)
        heard, reply = ignored.heard_before_reply(messages().RequestMasterState())
        assert heard == ["hello"]
        assert reply.master_state_response.state == model().MASTER_STANDBY
        assert not reply.master_state_response.active_apps
        assert cluster.stored("apps") == []

        # Nor has it kept the request for the day that it leads.
        leader.kill()
        ignored.next("master_changed")
        heard, reply = ignored.heard_before_reply(messages().RequestMasterState())
        assert heard == []
        assert not reply.master_state_response.active_apps
        assert [ignored.register()] == cluster.stored("apps")


def test_a_standby_ignores_a_registration_from_spark(cluster):
    cluster.start_masters(2)
    registration, request = ((SAMPLES / "spark/4.1.2" / name).read_bytes()
                             for name in ("RegisterApplication.bin", "CheckExistence.bin"))
    with Link(cluster.masters[1].port) as link:
        link.socket.sendall(registration + request)
        kind, request_id = SPARK_HEADER.unpack(link.read(SPARK_HEADER.size))
    assert (kind, request_id) == (SPARK_RESPONSE, SPARK_HEADER.unpack_from(request)[1])
    assert cluster.masters[1].json()["activeapps"] == cluster.stored("apps") == []


def test_an_app_is_stored_before_its_driver_is_told(cluster):
    leader = cluster.start_masters(1, {SESSION_TIMEOUT: NEVER})
    [zookeeper] = cluster.zookeeper.servers
    with Driver(leader) as driver:
        driver.next("master_changed")
        zookeeper.freeze()
        driver.send_registration(0)
        heard, reply = driver.heard_before_reply(messages().RequestMasterState())
        zookeeper.thaw()
        assert heard == []
        assert [app.name for app in reply.master_state_response.active_apps] == ["sleepers"]

        id = driver.next("registered_application").app_id
        value, _ = cluster.zookeeper.client().get(cluster.znode("apps", id))
        record = records().AppRecord.FromString(value)
        assert (record.format, record.id, record.token) == (1, id, driver.token)
        assert record.description.command.arguments == SLEEPER


def test_a_repeat_gets_the_same_id_and_stores_nothing_more(cluster):
    leader = cluster.start_masters(2)
    with Driver(leader) as driver, Driver(leader) as on_another_link:
        id = driver.register()
        stored = app_znodes(cluster)
        assert driver.register() == id
        assert on_another_link.register() == id
        assert app_znodes(cluster) == stored

    leader = cluster.kill_leader()
    with Driver(leader) as driver, Driver(leader, token="another") as stranger:
        assert driver.register() == id
        assert app_znodes(cluster) == stored
        assert stranger.register() != id
        assert cluster.stored("apps") == [id, stranger.id]


def test_a_recovering_master_registers_but_does_not_schedule(cluster):
    leader = cluster.start_masters(2, {GRACE: NEVER})
    successor = cluster.masters[1]
    silent, willing = cluster.start_worker(), cluster.start_worker()
    silent.freeze()
    leader.kill()
    willing.wait_for_log("registered with the leader", count=2)

    queued = cluster.submit("--", *SLEEPER)
    with Driver(successor) as driver:
        assert [driver.register(executors=1)] == cluster.stored("apps")
        assert driver.request_executors(1) == []
        page = successor.json()
        assert (page["status"], page["aliveworkers"], page["coresused"]) == ("RECOVERING", 1, 0)
        assert [app["state"] for app in page["activeapps"]] == ["WAITING"]
        assert [entry["state"] for entry in page["activedrivers"]] == ["SUBMITTED"]

        silent.thaw()
        assert driver.next("executor_added").id == 0
        assert successor.status() == "ALIVE"
        cluster.wait_for_state(queued, "RUNNING")


def test_executors_come_and_go_on_request(cluster):
    leader = cluster.start_masters(1)
    worker = cluster.start_worker(cores=4)
    with Driver(leader) as driver:
        driver.register(executors=1)
        added = driver.next("executor_added")
        assert (added.id, added.cores, added.memory_mb) == (0, 1, 256)
        assert added.worker_address == worker.address
        assert driver.next_update(model().PROCESS_RUNNING).id == 0

        driver.request_executors(3)
        pids = [sleeper_pid(cluster, driver.id, number) for number in range(3)]

        # A lower target kills nothing, and what is then killed is not replaced.
        driver.request_executors(2)
        assert cluster.entry(driver.id)["cores"] == 3
        driver.kill_executors(1)
        wait_for_end(pids[1])
        wait_for(lambda: cluster.entry(driver.id)["cores"] == 2, "the worker to report that end")
        assert "executor_added" not in driver.request_executors(2)
        assert cluster.entry(driver.id)["cores"] == 2

        # A kill leaves the target as it is.
        driver.kill_executors(0)
        pids.append(sleeper_pid(cluster, driver.id, 3))
        assert is_running(pids[2])

        driver.ask(messages().UnregisterApplication(app_id=driver.id))
        assert cluster.stored("apps") == cluster.stored("app-states") == []
        assert cluster.entry(driver.id)["state"] == "FINISHED"
        wait_for_end(*pids)
        wait_for(lambda: cluster.state()["coresused"] == 0, "the cores to be free")


def test_an_executor_that_ends_is_reported_and_replaced(lone_cluster):
    leader = lone_cluster.start_masters(1)
    lone_cluster.start_worker()
    with Driver(leader) as driver:
        driver.register(executors=1)
        os.kill(sleeper_pid(lone_cluster, driver.id, 0), signal.SIGKILL)
        end = driver.next_update(model().PROCESS_EXITED)
        assert (end.id, end.status.exit_code) == (0, 128 + signal.SIGKILL)
        assert driver.next("executor_added").id == 1
        assert is_running(sleeper_pid(lone_cluster, driver.id, 1))


def test_a_lost_worker_is_cleaned_up_and_its_executor_moves(cluster):
    leader = cluster.start_masters(1)
    doomed = cluster.start_worker()
    with Driver(leader) as driver:
        driver.register(executors=1)
        lost_id = driver.next("executor_added").worker_id
        pid = sleeper_pid(cluster, driver.id, 0)
        survivor = cluster.start_worker()

        doomed.kill()
        assert driver.next_update(model().PROCESS_LOST).id == 0
        assert driver.next("worker_removed").id == lost_id
        added = driver.next("executor_added")
        assert (added.id, added.worker_address) == (1, survivor.address)
        assert cluster.entry(lost_id)["state"] == "DEAD"
        assert cluster.stored("workers") == [added.worker_id]
        wait_for_end(pid)


def test_a_driver_that_no_longer_listens_is_cleaned_up_without_a_timeout(cluster):
    leader = cluster.start_masters(1, {WORKER_TIMEOUT: NEVER})
    cluster.start_worker()
    port = cluster.ports.take()
    with Driver(leader, port=port) as driver, socket.create_server(("127.0.0.1", port)) as listener:
        driver.register(executors=1)
        # A refusal proves nothing unless the address has once answered the leader's probe.
        listener.settimeout(TIMEOUT_S)
        with Term(listener.accept()[0], counter=0) as probe:
            probe.send(messages().Hello())
            probe.wait_for_close()
        pid = sleeper_pid(cluster, driver.id, 0)
    cluster.wait_for_state(driver.id, "FINISHED")
    wait_for_end(pid)
    assert cluster.stored("apps") == []


def test_a_driver_that_stays_away_is_cleaned_up(cluster):
    leader = cluster.start_masters(1, {WORKER_TIMEOUT: "1s"})
    with Driver(leader) as driver:
        driver.register()
    cluster.wait_for_state(driver.id, "FINISHED")
    wait_for(lambda: cluster.stored("apps") == [], "its znode to go")
