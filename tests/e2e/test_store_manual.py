"""The manual's ZooKeeper commands, run as written on a store that the secret protects."""

import re
import subprocess
from pathlib import Path

import pytest
from kazoo.exceptions import NoAuthError

from cluster import program
from processes import ROOT, TIMEOUT_S, clean_environment, wait_for
from secured import (SECRET, command, daemon_settings, start_masters, start_worker, use_token,
                     zookeeper_as_master)

SECRET_FILE = "spark.authenticate.secret.file"


def block(page, words):
    """The one block of code on that page that holds these words."""
    blocks = re.findall(r"^( *)```\w*\n(.*?)^ *```", (ROOT / "docs" / page).read_text(),
                        re.MULTILINE | re.DOTALL)
    [(indent, text)] = [found for found in blocks if words in found[1]]
    return re.sub(f"^{indent}", "", text, flags=re.MULTILINE)


def run(cluster, script, secret=SECRET):
    """Runs it with this cluster's server, znode and secret in place of the manual's."""
    ours = {"zk1:2181": cluster.zookeeper.url, "/spark": cluster.zookeeper_dir,
            "/etc/firesteel/secret": str(daemon_settings(cluster, secret)[SECRET_FILE])}
    script = re.sub("|".join(ours), lambda match: ours[match[0]], script)
    result = subprocess.run(
        ["sh", "-c", script], text=True, capture_output=True, timeout=2 * TIMEOUT_S,
        env=clean_environment(PATH=f"{Path(program()).parent}:/usr/bin:/bin"))
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_deleting_the_epoch(cluster):
    master = start_masters(cluster, 1)
    with zookeeper_as_master(cluster) as client:
        created = client.exists(cluster.znode("epoch")).czxid
        run(cluster, block("guarantees.md", "/firesteel/epoch"))
        assert command(cluster, "submit", "--", "true").returncode == 0
        assert client.exists(cluster.znode("epoch")).czxid > created
    assert "a write was refused" in master.log()


def test_giving_up_an_app_whose_record_is_unreadable(cluster):
    master = start_masters(cluster, 1)
    start_worker(cluster)
    app = cluster.start_process("run", [
        program(), "run", "--master", cluster.url, "--secret-file",
        daemon_settings(cluster)[SECRET_FILE], "--", "sh", "-c", "echo started; exec sleep 600"])
    app.wait_for_log("started")
    master.kill()
    with zookeeper_as_master(cluster) as client:
        [id] = client.get_children(cluster.znode("apps"))
        client.set(cluster.znode("apps", id), b"corrupt")
        master.start().wait_for_log(f"cannot read the record apps/{id}")
        cluster.leader()
        script = block("guarantees.md", "/firesteel/apps/").replace("APP_ID", id)
        run(cluster, f"export FIRESTEEL_MASTER={cluster.url}\n{script}")
        assert client.get_children(cluster.znode("apps")) == []
    assert app.wait() == 1
    wait_for(lambda: cluster.state()["coresused"] == 0, "the app's executor to end")


def test_opening_the_store_and_protecting_its_parent(cluster):
    master = start_masters(cluster, 1)
    driver = command(cluster, "submit", "--", "true").stdout.strip()
    assert master.terminate() == 0
    script = block("security.md", "setAcl")
    [unprotect] = re.findall("`(setAcl .*?)`", (ROOT / "docs/security.md").read_text())
    run(cluster, re.sub("setAcl .*", unprotect, script))
    master = use_token(cluster.add_master(daemon_settings(cluster, "new")), "new").start()
    master.wait_for_log("admits only masters with the secret")
    wait_for(lambda: cluster.entry(driver), "the queued driver")

    run(cluster, script, "new")
    for path in cluster.zookeeper_dir, cluster.znode("drivers", driver):
        with zookeeper_as_master(cluster, "new") as client:
            assert client.get(path)
        with zookeeper_as_master(cluster) as client, pytest.raises(NoAuthError):
            client.get(path)


def test_asking_a_server_for_its_mode(cluster):
    start_masters(cluster, 1)
    [script] = re.findall("`(echo srvr .*?)`", (ROOT / "docs/deploying.md").read_text())
    answer = run(cluster, script)
    assert "Mode: " in answer and "Node count: " in answer
