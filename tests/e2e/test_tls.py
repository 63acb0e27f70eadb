"""spark.ssl.rpc.* and spark.ssl.standalone.*, with recorded frames in place of Spark."""

import socket
import ssl
import struct
import subprocess
from contextlib import suppress

import pytest

from cluster import check_one_line, conf_flags, firesteel
from key_stores import PASSWORD, Identity, keytool, under
from processes import SAMPLES, TIMEOUT_S, clean_environment, wait_for
from releases import wait_to_receive
from secured import bearer, command, daemon_settings, derive, start_master, start_worker
from spark import QUICK_JVM
from web import CREATE, connect, create_request, get, https, post

FRAMES = SAMPLES / "spark" / "4.1.2"
CHECK_EXISTENCE = (FRAMES / "CheckExistence.bin").read_bytes()
RECORDED_PORT = 17220


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    return Identity(tmp_path_factory.mktemp("authority"), "authority")


@pytest.fixture
def own(tmp_path, authority):
    """The daemons' identity. Only a daemon that sends its whole chain is trusted."""
    return Identity(tmp_path, "own", Identity(tmp_path, "intermediate", authority))


def dial(port, context):
    return context.wrap_socket(connect(port), server_hostname="127.0.0.1")


def register_driver(master, context, port):
    """Returns the link of an app whose driver says that it listens on `port`."""
    frames = (FRAMES / "RegisterApplication.bin").read_bytes()
    link = dial(master.port, context)
    link.sendall(frames.replace(struct.pack(">i", RECORDED_PORT), struct.pack(">i", port)))
    wait_to_receive(link, b"RegisteredApplication")
    return link


def is_trusted(cluster, master, authority, driver):
    """Whether the master's probe goes on to speak to a driver that has this identity."""
    port = cluster.ports.take()
    with socket.create_server(("127.0.0.1", port)) as listener:
        listener.settimeout(TIMEOUT_S)
        with register_driver(master, authority.client(), port), suppress(ssl.SSLError):
            with driver.server().wrap_socket(listener.accept()[0], server_side=True) as probe:
                wait_to_receive(probe, b"CheckExistence")
                return True
    master.wait_for_log(f":{port}: spark.ssl.rpc.trustStore or .certChain does not trust its")
    return False


def test_one_port_serves_spark_in_tls_beside_native_peers_and_http(lone_cluster, authority, own):
    settings = under("rpc.", **own.key_store())
    master, worker = start_master(lone_cluster, settings), start_worker(lone_cluster, settings)
    for daemon in master, worker:
        with dial(daemon.port, authority.client()) as link:
            link.sendall(CHECK_EXISTENCE)
            wait_to_receive(link, b"needs spark.authenticate=true")
        with connect(daemon.port) as link:
            link.sendall(CHECK_EXISTENCE)
            wait_to_receive(link, b"needs TLS: spark.ssl.rpc.enabled=true")
        daemon.wait_for_log("this cluster needs TLS")
    assert post(master.port, CREATE, create_request(), bearer()).json["success"]
    result = command(lone_cluster, "run", "--", "env")
    assert "FIRESTEEL_APP_ID" in result.stdout and PASSWORD not in result.stdout


def test_a_jvm_gets_the_workers_passwords_in_variables_only(lone_cluster, tmp_path, own):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text('#!/bin/sh\necho "$@"; env; echo done\n')
    java.chmod(0o755)
    (tmp_path / "jars").mkdir()
    (tmp_path / "job.jar").touch()
    settings = {**daemon_settings(lone_cluster), **under("rpc.", **own.key_store())}
    master = start_master(lone_cluster, settings)
    worker = lone_cluster.start_worker(settings=settings, SPARK_HOME=tmp_path, JAVA_HOME=tmp_path)

    def launch(properties, **fields):
        request = create_request(properties=properties, appResource=f"file:{tmp_path}/job.jar",
                                 **fields)
        id = post(master.port, CREATE, request, bearer()).json["submissionId"]
        log = worker.work_dir / id / "stdout"
        wait_for(lambda: log.exists() and log.read_text().endswith("done\n"), "the driver's output")
        return id, *log.read_text().split("\n", 1)

    id, arguments, variables = launch({})
    assert f"-Dspark.ssl.rpc.keyStore={own.file('p12')} " in arguments
    assert PASSWORD not in arguments
    assert f"_SPARK_SSL_RPC_KEY_STORE_PASSWORD={PASSWORD}\n" in variables
    read_only = {"Authorization": f"Bearer {derive('http read-only')}"}
    page = get(worker.web_port, f"/log?driverId={id}&logType=stdout", read_only).text
    assert "_SPARK_SSL_RPC_KEY_STORE_PASSWORD=***" in page

    _, arguments, _ = launch({**under("rpc.", keyStore="/job.p12", keyPassword="unused"),
                              "spark.ssl.keyStorePassword": PASSWORD,
                              "spark.ssl.ui.keyStorePassword": "needed"})
    assert {word for word in arguments.split() if "-Dspark.ssl." in word} == {
        "-Dspark.ssl.rpc.enabled=true", "-Dspark.ssl.rpc.keyStore=/job.p12",
        "-Dspark.ssl.ui.keyStorePassword=needed"}

    _, arguments, variables = launch(
        {**under("rpc.", keyPassword="unused"), "spark.ssl.keyStorePassword": PASSWORD},
        mainClass="org.apache.spark.deploy.SparkSubmit",
        environmentVariables={"_SPARK_SSL_RPC_TRUST_STORE_PASSWORD": "unused"})
    assert "--conf spark.ssl.rpc.enabled=true" in arguments and "Password" not in arguments
    assert "unused" not in variables


def test_a_daemon_without_tls_says_why_it_refuses(lone_cluster, authority):
    master = start_master(lone_cluster)
    with pytest.raises(OSError):
        dial(master.port, authority.client())
    master.wait_for_log("it speaks TLS, but spark.ssl.rpc.enabled is false here")


def test_a_master_trusts_the_drivers_that_spark_would(lone_cluster, tmp_path, authority, own):
    signed = Identity(tmp_path, "signed", authority)
    stale = Identity(tmp_path, "stale", authority, expired=True)
    stranger = Identity(tmp_path, "stranger", expired=True)
    store = own.key_store("-legacy")
    master = lone_cluster.add_master().configure(under("rpc.", **store))
    lone_cluster.start_candidate(master)
    for options, trusted in [
        (store, {signed, stale, stranger}),
        ({**store, **authority.trust_store()}, {signed}),
        ({**store, **stranger.trust_store()}, {stranger}),
        (own.pem(), {signed}),
    ]:
        assert "are reloaded" in master.configure(under("rpc.", **options)).reload()
        assert trusted == {driver for driver in (signed, stale, stranger)
                           if is_trusted(lone_cluster, master, authority, driver)}

    assert "spark.ssl.rpc.certChain needs a restart" in master.configure({}).reload()
    assert is_trusted(lone_cluster, master, authority, signed)
    assert PASSWORD not in master.log()


def test_frames_just_before_a_goodbye_are_read(lone_cluster, authority, own):
    master = lone_cluster.start_master(under("rpc.", **own.pem()))
    with dial(master.port, authority.client()) as link:
        master.freeze()
        link.sendall((FRAMES / "RegisterApplication.bin").read_bytes())
        link.setblocking(False)
        with pytest.raises(ssl.SSLWantReadError):
            link.unwrap()
        master.thaw()
        wait_for(lambda: master.json()["activeapps"], "the app")
    assert "closing the link" not in master.log()


def test_the_pages_move_to_a_port_of_their_own(lone_cluster, tmp_path, authority, own):
    ports = [lone_cluster.ports.take() for _ in range(2)]
    master, worker = (
        start(lone_cluster, {**under("", **own.key_store()), "spark.ssl.standalone.port": port})
        for start, port in zip((start_master, start_worker), ports))
    for daemon, port in zip((master, worker), ports):
        reply = get(daemon.web_port, "/json/?a=b%20c", {"Host": f"localhost:{daemon.web_port}"})
        assert (reply.status, reply.headers["Location"]) == (
            302, f"https://localhost:{port}/json/?a=b%20c")
        assert get(daemon.web_port, "/", {"Host": "[::1]"}).headers["Location"] == (
            f"https://[::1]:{port}/")
        assert get(daemon.web_port, "/", {"Host": "a b"}).status == 400
        assert get(port, "/json/", None, authority.client()).status == 401
    state = get(ports[0], "/json/", bearer(), authority.client()).json
    assert state["workers"][0]["webuiaddress"] == f"https://127.0.0.1:{ports[1]}"
    result = command(lone_cluster, "run", "--", "echo", "hi", SSL_CERT_FILE=authority.certificate)
    assert "hi" in result.stdout
    for port in master.port, master.rest_port:
        assert post(port, CREATE, create_request(), bearer()).json["success"]


def test_the_web_port_keeps_to_its_ciphers_and_its_clients(lone_cluster, tmp_path, authority, own):
    port, other = lone_cluster.ports.take(), Identity(tmp_path, "other")
    options = {**own.pem(), **authority.trust_store(), "port": port, "needClientAuth": "true"}

    def configure(**more):
        return master.configure({**under("standalone.", **options, **more),
                                 **https(other.certificate, other.key)})

    master = lone_cluster.add_master()
    lone_cluster.start_candidate(
        configure(enabledAlgorithms="NO_SUCH, TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"))
    client = authority.client(presenting=own)
    assert get(port, "/json/", None, client).status == 200
    with dial(port, client) as link:
        assert link.cipher()[:2] == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")
    for stranger in None, other:
        with pytest.raises(OSError):
            get(port, "/json/", None, authority.client(presenting=stranger))
    assert post(master.rest_port, CREATE, create_request(), None, other.client()).json["success"]

    configure(protocol="TLSv1.3").reload()
    assert get(port, "/json/", None, client).status == 200
    client.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError):
        dial(port, client)


def start_in_vain(settings):
    return firesteel("master", "--port", 0, "--webui-port", 0, *conf_flags(settings))


def test_bad_stores_stop_the_start(tmp_path, authority, own):
    store = {**own.key_store(), "needClientAuth": "true"}
    for options, words in [
        ({**store, "keyStore": tmp_path / "none"}, "No such file"),
        ({**store, "keyStore": own.chain}, "is not a store in PKCS#12"),
        ({**store, "keyStorePassword": "other"}, "is wrong"),
        ({"keyStore": store["keyStore"]}, "is not set"),
        ({**store, "keyPassword": "other"}, "keyPassword is wrong"),
        ({**store, "keyStore": authority.trust_store()["trustStore"]}, "holds no key"),
        ({**store, "trustStore": tmp_path / "none"}, "standalone.trustStore: "),
        ({**store, "enabledAlgorithms": "NO_SUCH"}, "none of them is a cipher suite"),
        ({**own.pem(), "privateKeyPassword": "other"}, "with that password"),
    ]:
        check_one_line(start_in_vain(under("standalone.", **options)), 1, words)


def test_the_command_in_the_refusal_converts_a_jks_store(lone_cluster, tmp_path):
    store = tmp_path / "the site's keys.jks"
    keytool("-genkeypair", "-keyalg", "EC", "-dname", "CN=site", "-storetype", "JKS", "-keystore",
            store, "-storepass", PASSWORD, "-keypass", PASSWORD)
    port = lone_cluster.ports.take()
    settings = {**under("", keyStore=store, keyStorePassword=PASSWORD, keyStoreType="JKS"),
                "spark.ssl.standalone.port": port}
    refusal = start_in_vain(settings)
    check_one_line(refusal, 1, "only Java reads")
    advice = refusal.stderr[refusal.stderr.index("keytool "):]
    assert advice in firesteel("config", "master", *conf_flags(settings)).stderr

    subprocess.run(["sh", "-c", advice], input=PASSWORD + "\n", text=True, check=True,
                   env=clean_environment(JAVA_TOOL_OPTIONS=QUICK_JVM))
    lone_cluster.start_master(settings)
    assert "BEGIN CERTIFICATE" in ssl.get_server_certificate(("127.0.0.1", port))
