"""A reload changes a daemon's settings and certificate, and disturbs nothing."""

import os
import re
import shlex
import signal
import ssl
import subprocess
from pathlib import Path

import pytest

from cluster import program
from processes import ROOT, clean_environment, is_running, wait_for
from sleepers import SLEEPER, sleeper_pid
from web import get, https, make_certificate

FAILED = "the reload has failed, and changed nothing"


def start_with_file(cluster, master_settings, worker_settings):
    master = cluster.start_candidate(cluster.add_master().configure(master_settings))
    worker = cluster.add_worker(cores=4).configure(worker_settings).start()
    worker.wait_for_log("registered with the leader")
    return master, worker


def test_a_master_schedules_and_retains_by_its_new_settings(cluster):
    limits = {"spark.deploy.maxDrivers": 1, "spark.deploy.defaultCores": 1}
    master, _ = start_with_file(cluster, limits, {})
    cluster.start_master()
    cluster.wait_for_state(cluster.submit("--memory", "1m", "--", "true"), "FINISHED")
    first, second = [cluster.submit("--memory", "1m", "--", *SLEEPER) for _ in range(2)]
    app = cluster.start_app("--executors", 2, "--memory", "1m", "--", *SLEEPER)
    pids = [sleeper_pid(cluster, first), sleeper_pid(cluster, app.id, 0)]
    assert (cluster.entry(second)["state"], cluster.entry(app.id)["cores"]) == ("SUBMITTED", 1)

    wanted = {"spark.deploy.maxDrivers": 2, "spark.deploy.retainedDrivers": 0}
    log = master.configure({**wanted, "spark.deploy.maxExecutorRetries": "many"}).reload()
    assert f'{FAILED}: {master.properties}:3: spark.deploy.maxExecutorRetries: "many"' in log
    master.properties.unlink()
    assert FAILED in master.reload()
    assert cluster.entry(second)["state"] == "SUBMITTED" and cluster.state()["completeddrivers"]

    log = master.configure({**wanted, "spark.firesteel.maxConnections": 99}).reload()
    assert re.findall(r"spark\..*", log) == [
        "spark.firesteel.maxConnections needs a restart to change from 200000 to 99",
        "spark.deploy.defaultCores has changed from 1 to 2147483647",
        "spark.deploy.maxDrivers has changed from 1 to 2",
        "spark.deploy.retainedDrivers has changed from 200 to 0"]
    pids += [sleeper_pid(cluster, second), sleeper_pid(cluster, app.id, 1)]
    wait_for(lambda: not cluster.stored("history"), "the history to be deleted")
    assert re.findall(r"spark\.\S*", master.reload()) == ["spark.firesteel.maxConnections"]
    assert all(map(is_running, pids))
    assert cluster.leader() is master and master.log().count("elected leader") == 1


def test_a_worker_cleans_up_by_its_new_settings_and_logs_no_password(lone_cluster):
    _, worker = start_with_file(lone_cluster, {}, {"spark.hadoop.gone": "x"})
    ended = lone_cluster.submit("--", "true")
    lone_cluster.wait_for_state(ended, "FINISHED")
    pid = sleeper_pid(lone_cluster, lone_cluster.submit("--", *SLEEPER))

    log = worker.configure({
        "spark.worker.cleanup.appDataTtl": 0, "spark.worker.ui.retainedDrivers": 0,
        "spark.hadoop.fs.azure.account.key": "made-up", "spark.shuffle.service.enabled": "true",
    }).reload()
    assert "spark.hadoop.fs.azure.account.key has changed\n" in log and "made-up" not in log
    assert "spark.hadoop.gone has changed\n" in log
    assert "spark.shuffle.service.enabled needs a restart" in log
    wait_for(lambda: not (worker.work_dir / ended).exists(), "the clean-up")
    assert ended not in get(worker.web_port, "/").text
    assert is_running(pid)


def test_new_connections_get_the_new_certificate(lone_cluster, tmp_path):
    def serves(certificate):
        tls = ssl.create_default_context(cafile=certificate)
        return all(get(port, "/healthz", None, tls).status for port in
                   (master.web_port, master.rest_port, worker.web_port))

    certificate, key = make_certificate(tmp_path, "IP:127.0.0.1")
    master, worker = start_with_file(lone_cluster, *[https(certificate, key)] * 2)
    old_certificate = certificate.rename(tmp_path / "old.crt")
    old_key = key.rename(tmp_path / "old.key")
    make_certificate(tmp_path, "IP:127.0.0.1")
    for daemon in master, worker:
        assert FAILED in daemon.configure(https(certificate, old_key)).reload()
    assert serves(old_certificate)
    for daemon in master, worker:
        daemon.configure(https(certificate, key)).reload()
        daemon.wait_for_log(f"serving the new certificate in {certificate}")
    assert serves(certificate)
    assert "https.certificate needs a restart" in master.configure({}).reload()
    assert serves(certificate)


def test_settings_that_came_through_a_pipe_are_kept(lone_cluster, tmp_path):
    master = lone_cluster.add_master()
    os.mkfifo(tmp_path / "pipe")
    master.argv += ["--properties-file", str(tmp_path / "pipe")]
    master.start()
    (tmp_path / "pipe").write_text("spark.deploy.maxDrivers 1\n")
    master.wait_for_status("ALIVE")
    assert "is not a regular file, so it cannot be read again" in master.reload()


def systemctl_reload(daemon, kind, url):
    """Runs the unit's ExecReload commands as systemd would. Returns whether all succeeded."""
    unit = (ROOT / f"deploy/systemd/firesteel-{kind}.service").read_text()
    for name, value in {"${MAINPID}": daemon.pid, "${FIRESTEEL_MASTER}": url,
                        "/etc/firesteel/firesteel.conf": daemon.properties}.items():
        unit = unit.replace(name, str(value))
    environment = clean_environment(PATH=f"{Path(program()).parent}:/usr/bin:/bin")
    return all(subprocess.run(shlex.split(command), env=environment).returncode == 0
               for command in re.findall(r"^ExecReload=(.*)$", unit, re.M))


@pytest.mark.parametrize("name", ["HUP", "TERM"])
def test_the_units_reload_whatever_the_decommission_signal_is(lone_cluster, name):
    settings = {"spark.worker.decommission.signal": name}
    master, worker = start_with_file(lone_cluster, settings, settings)
    for daemon, kind in (master, "master"), (worker, "worker"):
        daemon.configure({"spark.worker.timeout": "soon"})
        assert not systemctl_reload(daemon, kind, lone_cluster.url)
        daemon.configure({**settings, "spark.decommission.enabled": "true"})
        assert systemctl_reload(daemon, kind, lone_cluster.url)
        daemon.wait_for_log("spark.decommission.enabled has changed from false to true")
    assert lone_cluster.worker_entry(worker)["state"] == "ALIVE"
    worker.child.send_signal(signal.Signals[f"SIG{name}"])
    lone_cluster.wait_for_worker(worker, "DECOMMISSIONED")
    worker.configure(settings).reload(signal.SIGURG)  # so that SIGTERM stops it
