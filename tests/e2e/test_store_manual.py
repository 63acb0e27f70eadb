"""The manual's ZooKeeper commands, run as written on a store that the secret protects."""

import re
import subprocess
from pathlib import Path

import pytest
from kazoo.exceptions import NoAuthError

from cluster import program
from processes import ROOT, TIMEOUT_S, clean_environment, wait_for
from secured import SECRET, command, daemon_settings, start_masters, use_token, zookeeper_as_master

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


def test_changing_the_secret(cluster):
    master = start_masters(cluster, 1)
    driver = command(cluster, "submit", "--", "true").stdout.strip()
    assert master.terminate() == 0
    script = block("security.md", "setAcl")
    run(cluster, script)
    master = use_token(cluster.add_master(daemon_settings(cluster, "new")), "new").start()
    master.wait_for_log("admits only masters with the secret")
    wait_for(lambda: cluster.entry(driver), "the queued driver")

    [protect] = re.findall("`(setAcl .*?)`", (ROOT / "docs/security.md").read_text())
    run(cluster, re.sub("setAcl .*", protect, script), "new")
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
