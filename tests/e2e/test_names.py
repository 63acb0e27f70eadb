"""Host names resolve as they do for other programs, and a slow name server holds nobody up.

Most of these tests run in namespaces of their own, with their own /etc and name server.
"""

import os
import re
import select
import socket
import struct
import threading
from pathlib import Path

from cluster import check_one_line, firesteel
from fake_peers import NO_TIMEOUT, FakePeers
from hosts import make_etc_writable, tell_in_isolation
from native import messages
from processes import wait_for

LOG_LINE = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z (INFO|WARN|ERROR) ")
TRUNCATED = 0x0200
ADDRESS_RECORD = 1


def dns_reply(query, flags=0):
    """Says that the name has the address 127.0.0.1 and no other, unless it is truncated."""
    question = query[12:query.index(0, 12) + 5]
    answers = not flags and struct.unpack(">H", question[-4:-2]) == (ADDRESS_RECORD,)
    record = struct.pack(">HHHIH4B", 0xC00C, ADDRESS_RECORD, 1, 0, 4, 127, 0, 0, 1)
    return (query[:2] + struct.pack(">5H", 0x8180 | flags, 1, answers, 0, 0) + question
            + record * answers)


def serve_names_over_tcp_only(address):
    """Like a server whose replies are too long for a datagram."""
    datagrams = silent_name_server(address)
    listener = socket.create_server((address, 53))

    def truncate():
        while True:
            query, client = datagrams.recvfrom(512)
            datagrams.sendto(dns_reply(query, TRUNCATED), client)

    def answer():
        while True:
            with listener.accept()[0] as client, client.makefile("rb") as queries:
                while size := queries.read(2):
                    reply = dns_reply(queries.read(struct.unpack(">H", size)[0]))
                    client.sendall(struct.pack(">H", len(reply)) + reply)

    for serve in truncate, answer:
        threading.Thread(target=serve, daemon=True).start()


def silent_name_server(address):
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind((address, 53))
    return server


def write_etc(name, text):
    Path("/etc", name).unlink(missing_ok=True)
    Path("/etc", name).write_text(text)


def use_name_server(address):
    write_etc("resolv.conf", f"nameserver {address}\noptions timeout:30 attempts:5\n")


def with_own_etc(cluster, story):
    make_etc_writable(cluster.folder)
    write_etc("nsswitch.conf", "hosts: files dns\n")
    write_etc("hosts", "127.0.0.1 localhost\n")
    use_name_server("127.0.0.2")
    story(cluster)


def tell_with_own_etc(story, folder):
    tell_in_isolation(with_own_etc, folder, story, namespaces=["--mount", "--uts"])


def test_a_name_for_loopback_gets_a_warning(lone_cluster):
    master = lone_cluster.add_master()
    master.argv += ["--host", "127.1"]  # only a resolver knows it for 127.0.0.1
    lone_cluster.start_candidate(master)
    assert f"127.1:{master.port} is a loopback address here" in master.log()


def change_the_name_server(cluster):
    master = cluster.add_master()
    master.env["SPARK_PUBLIC_DNS"] = "master.test"
    cluster.start_candidate(master)
    url = f"spark://master.test:{master.port}"
    worker = cluster.add_worker(url=url, SPARK_PUBLIC_DNS="worker.test").start()
    worker.wait_for_log("cannot resolve master.test: ")
    check_one_line(firesteel("apps", "--master", url, "--timeout", "1s"), 3, "does not resolve")

    serve_names_over_tcp_only("127.0.0.3")
    use_name_server("127.0.0.3")
    worker.wait_for_log("registered with the leader")
    assert worker.log().count("cannot resolve") == 1
    assert all(map(LOG_LINE.match, worker.log().splitlines())), worker.log()
    # It fetches the output from the worker's web port, by name.
    assert firesteel("run", "--master", url, "--", "echo", "hello").stdout == "hello\n"


def test_a_failure_is_logged_and_a_new_name_server_is_used_over_tcp(tmp_path):
    tell_with_own_etc(change_the_name_server, tmp_path)


def look_up_many_names_in_vain(cluster):
    master = cluster.start_masters(1, NO_TIMEOUT)
    with silent_name_server("127.0.0.2") as server, FakePeers(cluster, master) as peers:
        for n in range(200):
            peers.register(messages().RegisterWorker(serial=1, description={
                "id": f"worker-{n}", "process_id": 1, "capacity": {"cores": 1, "memory_mb": 1},
                "endpoint": {"host": f"worker-{n}.test", "port": 1}}), "registered_worker")
        peers.settle()
        for link in peers.links:
            link.close()
        assert b"worker-" in server.recv(512)
        master.wait_for_log("too many names are being looked up")
        assert len(list(Path(f"/proc/{master.pid}/task").iterdir())) <= 1 + 16
        assert len(master.json()["workers"]) == 200
        assert master.terminate() == 0


def test_a_silent_name_server_costs_a_few_threads_and_holds_nothing_up(tmp_path):
    tell_with_own_etc(look_up_many_names_in_vain, tmp_path)


def shake_hands_on_a_nameless_host(cluster):
    socket.sethostname("nameless")
    with silent_name_server("127.0.0.2") as server:
        handshakes = cluster.start_process(
            "handshakes", [Path(os.environ["FIRESTEEL_BUILD"], "bin", "test_auth_gates")])

        def queried():
            return select.select([server], [], [], 0)[0]

        wait_for(lambda: queried() or not handshakes.running(), "the handshakes")
        assert not queried() and handshakes.wait() == 0


def test_no_handshake_looks_up_the_name_of_its_own_host(tmp_path):
    tell_with_own_etc(shake_hands_on_a_nameless_host, tmp_path)
