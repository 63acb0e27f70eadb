"""Every way in except HTTP, tried with the secret, with none and with a wrong one."""

import os
import socket
import ssl
import struct
from pathlib import Path

import pytest
from kazoo.exceptions import NoAuthError
from kazoo.security import OPEN_ACL_UNSAFE

from cluster import firesteel, program
from native import Link, messages
from processes import SAMPLES, clean_environment, wait_for
from secured import (SECRET, bearer, check_unseen, command, daemon_settings, derive, start_masters,
                     start_worker, use_token, write_properties, znodes, zookeeper_as_master)
from web import CREATE, create_request, post

ON = "spark.authenticate true\n"
KEY = "spark.authenticate.secret"
NO_SECRET = "it lets in only those who hold the cluster's secret"
WRONG_SECRET = "it does not hold the same secret"
CHECK_EXISTENCE = (SAMPLES / "spark/4.1.2/CheckExistence.bin").read_bytes()


@pytest.mark.parametrize("saved", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n\r\n", " {} \n"])
def test_a_secret_file_may_be_saved_in_any_usual_way(tmp_path, saved):
    file, properties = tmp_path / "secret", tmp_path / "conf"
    file.write_bytes(saved.format(SECRET).encode())
    properties.write_text(f"{ON}{KEY}.file {file}\n")
    for result in (firesteel("token", "--secret-file", file),
                   firesteel("token", "--properties-file", properties),
                   firesteel("token", FIRESTEEL_SECRET_FILE=file)):
        assert result.stdout == derive("http") + "\n"


@pytest.mark.parametrize("properties, saved, status, cause", [
    (ON, None, 2, f"it needs {KEY}"),
    (f"{ON}{KEY}\n{SECRET}", None, 2, "the secret is empty"),
    (f"{ON}{KEY} '{SECRET}'", None, 2, "the quotes would be part"),
    (ON, b"\n", 2, "the secret is empty"),
    (ON, SECRET.encode("utf-16"), 2, "save it as UTF-8"),
    (ON, f"{SECRET}\n{SECRET}\n".encode(), 2, "several lines"),
    (f"{ON}{KEY} {SECRET}", b"other", 2, "give the secret in one way"),
    (f"{ON}{KEY}.file /no/such/file", None, 2, "/no/such/file"),
    ("spark.network.crypto.enabled true", None, 2, "nothing is encrypted unless"),
    (f"{ON}spark.network.crypto.cipher AES/GCM/NoPadding", b"x", 2, "any cipher but"),
    (f"{KEY} {SECRET}", None, 0, "anyone is let in"),
    ("spark.authentication true", None, 0, "no such setting"),
    (f"{ON}{KEY} {SECRET}\nspark.redaction.regex ^$\nspark.master.ui.title {SECRET}", None, 0,
     "(redacted)"),
], ids=lambda value: str(value)[-24:])
def test_settings_name_the_fault_and_never_the_secret(tmp_path, properties, saved, status, cause):
    if saved:
        (tmp_path / "secret").write_bytes(saved)
        properties += f"\n{KEY}.file {tmp_path}/secret"
    (tmp_path / "conf").write_text(properties)
    result = firesteel("config", "master", "--properties-file", tmp_path / "conf")
    output = result.stdout + result.stderr
    assert (result.returncode, cause in output, SECRET in output) == (status, True, False), output


@pytest.mark.parametrize("words, cause", [
    ([f"{KEY}={SECRET}"], "can read a command line"),
    ([KEY, SECRET], "is not spark.KEY=VALUE"),
    ([f"{KEY} {SECRET}=="], "is not spark.KEY=VALUE"),
], ids=["right", "two words", "a blank"])
def test_a_secret_on_the_command_line_is_not_repeated(words, cause):
    result = firesteel("config", "master", "--conf", "spark.authenticate=true", "--conf", *words)
    assert cause in result.stderr and SECRET not in result.stdout + result.stderr


def test_clients_and_workers_are_told_why_they_are_kept_out(lone_cluster):
    cluster = lone_cluster
    master = start_masters(cluster, 1)
    blocking = Path(os.environ["FIRESTEEL_BUILD"], "bin", "library_blocking")
    for secret, cause in ("", NO_SECRET), ("another", WRONG_SECRET):
        environment = clean_environment(_SPARK_AUTH_SECRET=secret)
        worker = cluster.add_worker(settings=secret and daemon_settings(cluster, secret)).start()
        library = cluster.start_process("library", [blocking, cluster.url, "true"], environment)
        clients = [
            cluster.start_process("cli", [program(), *words], {
                **environment, "FIRESTEEL_MASTER": cluster.url})
            for words in (["status"], ["submit", "--", "true"], ["run", "--", "true"])]
        for client in clients:
            assert client.wait() == 3
            assert "no master lets us in" in client.log()
            assert f"{master.address} cannot be used: {cause}" in client.log()
        worker.wait_for_log(cause)
        library.wait_for_log(cause)
    state = cluster.state()
    assert state["workers"] == state["activedrivers"] == state["activeapps"] == []


def test_a_client_with_a_secret_does_not_trust_a_master_without(lone_cluster):
    master = lone_cluster.start_masters(1)
    result = firesteel("apps", "--master", lone_cluster.url, _SPARK_AUTH_SECRET=SECRET)
    assert result.returncode == 3 and "has no secret" in result.stderr
    assert "spark.authenticate is false here" in master.log()


def test_no_daemons_port_serves_a_peer_without_the_secret(lone_cluster):
    cluster = lone_cluster
    master = start_masters(cluster, 1)
    for daemon in master, start_worker(cluster):
        with Link(daemon.port) as link:
            link.send(messages().RequestMasterState(), request_id=1)
            assert link.receive().answer.message == NO_SECRET
            with pytest.raises(EOFError):
                link.read(1)
        with Link(daemon.port) as link:
            # Spark would report a closed link instead of the reason, so the link stays open for
            # as many requests as a handshake may have.
            for _ in range(3):
                link.socket.sendall(CHECK_EXISTENCE)
                [size] = struct.unpack(">q", link.read(8))
                assert b"needs spark.authenticate=true" in link.read(size - 8)
            link.socket.sendall(CHECK_EXISTENCE)
            with pytest.raises(EOFError):
                link.read(1)
        with socket.create_connection(("127.0.0.1", daemon.port)) as plain:
            with pytest.raises(ssl.SSLError):
                ssl.create_default_context().wrap_socket(plain, server_hostname="localhost")


def test_a_handshake_that_stalls_is_cut_off(lone_cluster):
    master = start_masters(lone_cluster, 1, {"spark.firesteel.handshakeTimeout": "1s"})
    with Link(master.port) as tls, Link(master.port) as spark, Link(master.port) as refused:
        refused.socket.sendall(CHECK_EXISTENCE)
        for link, start in (tls, b"\x16\x03\x01"), (spark, bytes(3)):
            link.socket.sendall(start)
            with pytest.raises(EOFError):
                link.read(1)
        refused.wait_for_close()
    assert master.log().count("has not finished its handshake in time") == 2


def test_programs_get_the_secret_and_nothing_else_keeps_it(cluster):
    leader = start_masters(cluster, 2)
    properties = write_properties(cluster)
    cluster.submit("--properties-file", properties, "--env", f"_SPARK_AUTH_SECRET={SECRET}",
                   "/nfs/job.py")
    request = create_request(properties={KEY: SECRET}, environmentVariables={"COPY": SECRET})
    assert post(leader.rest_port, CREATE, request, bearer()).json["success"]
    start_worker(cluster)
    cluster.kill_leader()

    nested = command(cluster, "run", "--", program(), "submit", "--wait", "--", "true")
    assert nested.returncode == 0, nested.stderr
    assert cluster.entry(nested.stdout.strip())["state"] == "FINISHED"
    assert len(cluster.state()["activedrivers"]) == 2
    check_unseen(cluster)


def check_closed(cluster, top):
    with zookeeper_as_master(cluster) as client:
        for path in znodes(client, top):
            assert [acl.id.scheme for acl in client.get_acls(path)[0]] == ["digest"], path
    outsider = cluster.zookeeper.client()
    with pytest.raises(NoAuthError):
        outsider.get(cluster.znode("epoch"))
    with pytest.raises(NoAuthError):
        outsider.delete(cluster.znode("commit"))


def test_the_store_is_closed_to_other_masters(cluster):
    leader = start_masters(cluster, 1)
    cluster.submit("--properties-file", write_properties(cluster), "--", "true")
    check_closed(cluster, cluster.zookeeper_dir)
    for settings, cause in [({}, "has no secret"),
                            (daemon_settings(cluster, "another"), "does not hold the secret")]:
        outsider = cluster.add_master(settings).start()
        outsider.wait_for_log(f"denies access to this master, which {cause}")
        assert outsider.terminate() == 0
        assert "standing for election" not in outsider.log()
    assert cluster.leader() is leader


def test_an_open_store_is_closed_and_its_secret_can_be_changed(cluster):
    master = cluster.start_masters(1)
    id = cluster.submit("--", "true")
    for secret in "the first", SECRET:
        assert master.terminate() == 0
        with zookeeper_as_master(cluster, "the first") as client:
            for path in znodes(client, cluster.znode()):
                client.set_acls(path, OPEN_ACL_UNSAFE)
        master = use_token(cluster.add_master(daemon_settings(cluster, secret)), secret).start()
        master.wait_for_log("admits only masters with the secret")
        wait_for(lambda: cluster.entry(id), "the driver")
    check_closed(cluster, cluster.znode())
    cluster.zookeeper.client().create(f"{cluster.zookeeper_dir}/master_status")
    printed = firesteel("token", "--zookeeper", _SPARK_AUTH_SECRET=SECRET).stdout
    assert printed == f"firesteel:{derive('zookeeper')}\n"
