"""A plain HTTP client for loopback, which follows no redirect and raises on no status."""

import json
import re
import socket
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection

from processes import TIMEOUT_S, ROOT, SAMPLES

PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"
REST_SAMPLES = SAMPLES / "rest"
CREATE = "/v1/submissions/create"


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)


def send(port, method, path, body=None, headers=None, tls=None):
    """Returns the connection, for receive(). `tls` is an SSLContext, for HTTPS."""
    connection = (HTTPSConnection("127.0.0.1", port, timeout=TIMEOUT_S, context=tls) if tls else
                  HTTPConnection("127.0.0.1", port, timeout=TIMEOUT_S))
    connection.request(method, path, body, headers or {})
    return connection


def receive(connection):
    with connection.getresponse() as response:
        reply = Reply(response.status, response.headers, response.read().decode())
    connection.close()
    return reply


def get(port, path, headers=None, tls=None):
    return receive(send(port, "GET", path, None, headers, tls))


def post(port, path, body=None, headers=None, tls=None):
    return receive(send(port, "POST", path, body, headers, tls))


def connect(port, data=b""):
    """A bare socket, for what no HTTP client would send."""
    peer = socket.create_connection(("127.0.0.1", port), TIMEOUT_S)
    peer.sendall(data)
    return peer


def read_to_end(peer):
    received = b""
    with peer, suppress(ConnectionResetError):
        while chunk := peer.recv(1 << 16):
            received += chunk
    return received


def create_request(sample="create", properties=None, **fields):
    """The JSON of a recorded submission, with some of it changed."""
    request = json.loads((REST_SAMPLES / f"{sample}.request.json").read_text())
    request["sparkProperties"].update(properties or {})
    return json.dumps({**request, **fields})


def create(port, *arguments, **fields):
    return post(port, CREATE, create_request(*arguments, **fields))


def status(port, id):
    return get(port, f"/v1/submissions/status/{id}")


def metrics(daemon):
    """The value of each sample, by its name with its labels."""
    page = get(daemon.web_port, "/metrics", headers=daemon.headers).text
    lines = re.findall(r"^([^#\n].*) (\S+)$", page, re.MULTILINE)
    return {name: float(value) for name, value in lines}


def promtool(*arguments, **options):
    result = subprocess.run([PROMTOOL, *arguments], text=True, capture_output=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def https(certificate=None, key=None):
    files = {"certificate": certificate, "key": key}
    return {f"spark.firesteel.https.{name}": path for name, path in files.items() if path}


def make_certificate(folder, name):
    """Returns the paths of a new certificate and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "group:P-256",
                    "-noenc", "-subj", "/CN=Test", "-addext", f"subjectAltName={name}",
                    "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key
