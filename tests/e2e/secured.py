"""Starts daemons and commands with a secret, and checks that the secret leaks nowhere."""

import hashlib
import hmac
import json
from contextlib import contextmanager

from kazoo.client import KazooClient

from cluster import firesteel
from processes import processes_below, read_proc, wait_for

# Longer than 57 bytes, because Spark's Base64 of such a secret has a line break in it.
SECRET = "made-up-" + "0123456789abcdef" * 4


def derive(label, secret=SECRET):
    return hmac.new(secret.encode(), f"firesteel {label}".encode(), hashlib.sha256).hexdigest()


def bearer(secret=SECRET):
    """The Authorization header with the token for this secret."""
    return {"Authorization": f"Bearer {derive('http', secret)}"}


def write_properties(cluster, secret=SECRET, settings=None):
    settings = {"spark.authenticate": "true", "spark.authenticate.secret": secret,
                **(settings or {})}
    path = cluster.folder / "secret.conf"
    path.write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    return path


def daemon_settings(cluster, secret=SECRET):
    path = cluster.folder / f"{derive('file', secret)}.secret"
    path.write_text(secret + "\n")
    return {"spark.authenticate": "true", "spark.authenticate.secret.file": path}


def use_token(daemon, secret=SECRET):
    """Makes the daemon's json() present the token."""
    daemon.headers = bearer(secret)
    return daemon


def start_master(cluster, settings=None):
    return use_token(cluster.start_master({**daemon_settings(cluster), **(settings or {})}))


def start_worker(cluster, settings=None):
    settings = {**daemon_settings(cluster), **(settings or {})}
    return use_token(cluster.start_worker(settings=settings))


def start_masters(cluster, count, settings=None):
    """Returns the leader."""
    for _ in range(count):
        start_master(cluster, settings)
    return cluster.leader()


def command(cluster, name, *arguments, **environment):
    """Runs a firesteel command that has the secret, and waits for it to end."""
    return firesteel(name, "--properties-file", write_properties(cluster), "--master", cluster.url,
                     *arguments, **environment)


def start_greeter(cluster, worker):
    """Submits a driver that prints "hello" and keeps running. Returns its id once it has
    printed."""
    result = command(cluster, "submit", "--name", "greeter", "--",
                     "sh", "-c", "echo hello; exec sleep 600")
    assert result.returncode == 0, result.stderr
    log = worker.work_dir / result.stdout.strip() / "stdout"
    wait_for(lambda: log.exists() and log.read_text(), "the driver to speak")
    return log.parent.name


@contextmanager
def zookeeper_as_master(cluster, secret=SECRET):
    credentials = [("digest", f"firesteel:{derive('zookeeper', secret)}")]
    client = KazooClient(cluster.zookeeper.url, auth_data=credentials)
    client.start()
    try:
        yield client
    finally:
        client.stop()
        client.close()


def znodes(client, path):
    yield path
    for child in client.get_children(path):
        yield from znodes(client, f"{path}/{child}")


def check_unseen(cluster, text=SECRET):
    places = {pid: read_proc(pid, "cmdline") for pid in processes_below(cluster.folder)}
    assert any(places.values())
    for pattern in ("*.log", "**/stderr", "**/stdout"):
        places.update({path: path.read_bytes() for path in cluster.folder.glob(pattern)})
    for daemon in cluster.masters + cluster.workers:
        places[daemon.name] = json.dumps(use_token(daemon).json()).encode()
    if cluster.zookeeper:
        with zookeeper_as_master(cluster) as client:
            places.update({path: client.get(path)[0] or b""
                           for path in znodes(client, cluster.zookeeper_dir)})
    assert [place for place, data in places.items() if text.encode() in data] == []
