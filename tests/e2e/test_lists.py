"""Lists that are longer than a page, and pages that are longer than a socket's buffers."""

import json
import socket
import subprocess
from http.client import HTTPConnection

import pytest

import web
from cluster import firesteel, program
from fake_peers import NO_TIMEOUT, FakePeers
from faults import ask
from native import Link, messages
from processes import FULL, TIMEOUT_S, wait_for
from releases import releases

DRIVERS = WORKERS = 1100  # a page has 1,000
LARGE_APPS = 80


def queue_drivers(master):
    description = {"cores": 100, "memory_mb": 1, "command": {"arguments": ["true"]}}
    with Link(master.port) as link:
        for number in range(DRIVERS):
            link.send(messages().RequestSubmitDriver(description=description), number + 1)
        return [link.receive().submit_driver_response.driver_id for _ in range(DRIVERS)]


def listed_ids(result):
    assert result.returncode == 0, result.stderr
    return [row["id"] for row in json.loads(result.stdout)]


def start_reading(master, path):
    """Returns the response once its head has come. The master then soon waits for this client."""
    connection = HTTPConnection("127.0.0.1", master.web_port)
    connection.sock = socket.socket()
    connection.sock.settimeout(TIMEOUT_S)
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.sock.connect(("127.0.0.1", master.web_port))
    connection.request("GET", path, headers={"Connection": "close"})
    return connection.getresponse()


def test_long_lists(cluster):
    master = cluster.start_masters(1, NO_TIMEOUT)
    ids = queue_drivers(master)
    assert listed_ids(firesteel("drivers", "--json", "--master", cluster.url)) == ids
    with Link(master.port) as link:
        link.send(messages().RequestMasterState(), 1)
        assert [driver.id for driver in link.receive().master_state_response.active_drivers] == ids
    page = web.get(master.web_port, "/api/list/drivers?sort=-&skip=1050&limit=3").json
    assert [row["id"] for row in page["rows"]] == ids[::-1][1050:1053] and page["total"] == DRIVERS
    assert f"\nfiresteel_cluster_drivers {DRIVERS}\n" in web.get(master.web_port, "/metrics").text

    with FakePeers(cluster, master) as peers:
        for _ in range(LARGE_APPS):
            peers.add_app("large", user="x" * 150_000)
        ids = sorted(answer.app_id for answer in peers.settle())
        head = web.receive(web.send(master.web_port, "HEAD", "/json/"))
        assert (head.status, head.text) == (200, "")

        # A client that does not read holds up no other, and its page stays right meanwhile.
        with start_reading(master, "/json/") as slow, start_reading(master, "/json/") as cut_off:
            for id in ids[0], ids[-1]:
                assert firesteel("kill", id, "--master", cluster.url).returncode == 0
            assert len(web.get(master.web_port, "/json/completedapps").json["completedapps"]) == 2
            state = json.load(slow)
            assert [app["id"] for app in state["activeapps"]] == ids[:-1]
            assert [app["id"] for app in state["completedapps"]] == ids[-1:]
            assert len(state["activedrivers"]) == DRIVERS

            assert firesteel("step-down", "--master", cluster.url).returncode == 0
            with pytest.raises(ConnectionResetError):
                cut_off.read()


def test_an_app_on_more_workers_than_a_page_has_is_shown_and_all_are_decommissioned(cluster):
    master = cluster.start_masters(1, NO_TIMEOUT)
    with FakePeers(cluster, master) as peers:
        workers = [peers.add_worker() for _ in range(WORKERS)]
        peers.settle()
        peers.add_app("wide", executors=WORKERS)
        [app] = peers.settle()
        for link in workers:
            link.receive_until("launch_executor")
        shown = firesteel("show", app.app_id, "--json", "--master", cluster.url)
        executors = json.loads(shown.stdout)["executors"]
        assert len({executor["worker"] for executor in executors}) == WORKERS

        hosts = [worker["host"] for worker in web.get(master.web_port, "/json/").json["workers"]]
        with Link(master.port) as link:
            assert ask(link, messages().DecommissionWorkersOnHosts(hosts=hosts)).success
        for link in workers:
            link.receive_until("decommission_worker")
        wait_for(lambda: master.log().count("is DECOMMISSIONED; ordered by someone") == WORKERS,
                 "each worker's event to say who ordered it")


@pytest.mark.parametrize("release", releases(), ids=str)
class TestBetweenReleases:
    __test__ = FULL  # only `tests/run --full` builds them

    @pytest.mark.parametrize("older", ["master", "client"])
    def test_a_long_list_comes_whole(self, lone_cluster, release, older):
        master = lone_cluster.add_master()
        if older == "master":
            master.argv[0] = release.program
        ids = queue_drivers(lone_cluster.start_candidate(master))
        client = release.program if older == "client" else program()
        result = subprocess.run([client, "drivers", "--json", "--master", lone_cluster.url],
                                capture_output=True, text=True, timeout=TIMEOUT_S)
        assert listed_ids(result) == ids
