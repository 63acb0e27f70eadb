"""HTTPS on the ports of masters and workers, and the command line as its client."""

import ssl
import subprocess

import pytest

from cluster import conf_flags, firesteel, program
from processes import clean_environment
from secured import bearer, command, start_greeter, start_master, start_worker
from web import CREATE, connect, create_request, get, https, make_certificate, post, read_to_end

BEARER = bearer()


def test_https_covers_every_port_and_the_command_line(lone_cluster, tmp_path):
    certificate, key = make_certificate(tmp_path, "IP:127.0.0.1")
    tls = ssl.create_default_context(cafile=certificate)
    master = start_master(lone_cluster, https(certificate, key))
    worker = start_worker(lone_cluster, https(certificate, key))

    state = get(worker.web_port, "/json/", BEARER, tls).json
    assert state["masterwebuiurl"] == f"https://127.0.0.1:{master.web_port}"
    state = get(master.web_port, "/json/", BEARER, tls).json
    assert state["workers"][0]["webuiaddress"] == f"https://127.0.0.1:{worker.web_port}"
    for port in master.web_port, master.rest_port, worker.web_port:
        assert get(port, "/json/", None, tls).status == 401
        with pytest.raises(ConnectionError):
            get(port, "/json/", BEARER)
    old = subprocess.run(["openssl", "s_client", "-connect", f"127.0.0.1:{master.web_port}",
                          "-tls1_1", "-cipher", "ALL@SECLEVEL=0"],
                         stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "alert protocol version" in old.stderr

    refusal = post(master.port, CREATE, create_request(), BEARER)
    assert refusal.status == 403
    assert f"REST is at https://127.0.0.1:{master.rest_port}" in refusal.json["message"]
    assert get(master.web_port, "/json/", BEARER, tls).json["activedrivers"] == []
    large = create_request(padding="x" * 1_000_000)
    assert post(master.rest_port, CREATE, large, BEARER, tls).json["success"]

    result = command(lone_cluster, "run", "--", "seq", 300000, SSL_CERT_FILE=certificate)
    assert result.returncode == 0 and result.stdout.count("\n") == 300000, result.stderr
    result = command(lone_cluster, "run", "--", "echo", "hello")
    assert "hello" not in result.stdout and "certificate is not trusted" in result.stderr


def test_the_command_line_connects_again_over_https(lone_cluster, tmp_path):
    certificate, key = make_certificate(tmp_path, "IP:127.0.0.1")
    settings = {"spark.firesteel.handshakeTimeout": "1s", **https(certificate, key)}
    lone_cluster.start_master()
    worker = lone_cluster.start_worker(settings=settings)
    script = f"echo one; until [ -e {tmp_path}/go ]; do sleep 0.05; done; echo two"
    run = lone_cluster.start_process(
        "run", [program(), "run", "--master", lone_cluster.url, "--", "sh", "-c", script],
        clean_environment(SSL_CERT_FILE=certificate))
    run.wait_for_log("one\n")

    # When a newer connection has been closed as idle, the command's must have been too.
    run.freeze()
    tls = ssl.create_default_context(cafile=certificate)
    peer = tls.wrap_socket(connect(worker.web_port), server_hostname="127.0.0.1")
    assert read_to_end(peer).startswith(b"HTTP/1.1 408 ")
    (tmp_path / "go").touch()
    run.thaw()
    assert run.wait() == 0 and "two\n" in run.log()


def test_the_command_line_checks_the_name_in_a_certificate(lone_cluster, tmp_path):
    certificate, key = make_certificate(tmp_path, "DNS:other.invalid")
    start_master(lone_cluster)
    worker = start_worker(lone_cluster, https(certificate, key))
    result = command(lone_cluster, "logs", start_greeter(lone_cluster, worker),
                     SSL_CERT_FILE=certificate)
    assert result.returncode != 0 and "IP address mismatch" in result.stderr


@pytest.mark.parametrize("kind", ["master", "worker"])
def test_bad_files_stop_the_start(lone_cluster, tmp_path, kind):
    certificate, key = make_certificate(tmp_path, "DNS:one.invalid")
    _, other_key = make_certificate(tmp_path, "DNS:other.invalid")
    locked_key = tmp_path / "locked.key"
    subprocess.run(["openssl", "pkey", "-in", key, "-aes128", "-passout", "pass:open", "-out",
                    locked_key], check=True)
    rest = ["--work-dir", tmp_path, f"spark://127.0.0.1:{lone_cluster.ports.take()}"]
    for settings, words in [
        (https(certificate), "https.key"),
        (https(key=key), "https.certificate"),
        (https(tmp_path / "none", key), "No such file"),
        (https(key, key), "is not a certificate chain"),
        (https(certificate, other_key), "is not the certificate's key"),
        (https(certificate, locked_key), "no passphrase"),
    ]:
        result = firesteel(kind, "--port", 0, "--webui-port", 0, *conf_flags(settings),
                           *(rest if kind == "worker" else []))
        assert result.returncode != 0 and words in result.stderr, result.stderr
        assert len(result.stderr.splitlines()) == 1, result.stderr
