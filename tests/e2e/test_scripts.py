"""The start scripts, and the files that Spark's own scripts and daemons read beside their keys."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cluster import Cluster, check_one_line, firesteel, get_json, program
from hosts import Network, run_isolated, shell
from processes import (ROOT, SANITIZER_MARKS, TIMEOUT_S, clean_environment, is_running, read_proc,
                       wait_for)

SBIN = Path(program()).parents[1] / "share/firesteel/sbin"
SSHD = ROOT / "build/openssh/usr/sbin/sshd"
MASTER_FILE = "spark-site-org.apache.spark.deploy.master.Master-1"

SPARK_ENV = """
SPARK_IDENT_STRING=site
SPARK_PID_DIR=/var/pids
SPARK_LOG_DIR="$SPARK_HOME/all logs"
SPARK_LOG_MAX_FILES=1
SPARK_NICENESS=3
SPARK_LOCAL_DIRS=/var
SPARK_WORKER_DIR=/var/work
SPARK_WORKER_PORT=7100
SPARK_WORKER_CORES=1
if [[ $(hostname) == w2 ]]; then
    declare -x SPARK_WORKER_INSTANCES=2 SPARK_WORKER_CORES=$((1 + 2))
fi
SPARK_SSH_OPTS="-F $(dirname "${BASH_SOURCE[0]}" | sed 's|/[^/]*/conf$||')/ssh_config"
"""
SPARK_DEFAULTS = """
spark.firesteel.allowUnauthenticated true
spark.firesteel.worker.orphanTimeout 60s
spark.decommission.enabled true
spark.worker.decommission.signal USR1
"""


class Site:
    """A master's host and two workers' hosts, with one Spark folder and an SSH server on each."""

    def __init__(self, folder):
        self.cluster = Cluster(folder, None)
        self.network = Network(folder, ["m1", "w1", "w2"])
        self.home = folder / "Spark's home"
        for name in ("conf", "jars", "sbin"):
            (self.home / name).mkdir(parents=True)
        for script in SBIN.glob("*-*.sh"):
            (self.home / "sbin" / script.name).symlink_to(script)
        (self.home / "conf/spark-env.sh").write_text(SPARK_ENV)
        (self.home / "conf/spark-defaults.conf").write_text(SPARK_DEFAULTS)
        (self.home / "conf/workers").write_bytes(b"\xef\xbb\xbf# ours\r\nw1 \r\n\r\nw2 # big\r\nw1")

        # An SSH server that is not root needs no user or folder of its own.
        Path("/etc/passwd").unlink()
        Path("/etc/passwd").write_text(
            f"root:*:0:0::{folder}:/bin/sh\nspark:*:1000:1000::{folder}:/bin/sh\n")
        shell('ssh-keygen -q -t ed25519 -N "" -f "$1"', folder / "key")
        (folder / "ssh_config").write_text(
            f"User spark\nPort 2222\nIdentityFile {folder}/key\nBatchMode yes\nLogLevel ERROR\n"
            "KexAlgorithms curve25519-sha256\n"
            f"StrictHostKeyChecking accept-new\nUserKnownHostsFile {folder}/known_hosts\n")
        for host in ("w1", "w2"):
            self.cluster.start_process(f"sshd-{host}", self.network.on(host, [
                "unshare", "--map-user=1000", "--map-group=1000", SSHD, "-De", "-f/dev/null",
                "-p2222", f"-h{folder}/key", f"-oAuthorizedKeysFile={folder}/key.pub",
                "-oStrictModes=no", "-oPidFile=none"])).wait_for_log("Server listening")

    def run(self, host, script, *arguments, status=0):
        result = subprocess.run(
            self.network.on(host, [self.home / "sbin" / script, *arguments]), text=True,
            env=clean_environment(), stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            timeout=3 * TIMEOUT_S)
        assert result.returncode == status, result.stdout
        return result.stdout

    def pids(self, host):
        return [int(file.read_text()) for file in self.network.file(host, "/var/pids").glob("*")]

    def wait_for_workers(self, *expected):
        def listed():
            return sorted((w["webuiaddress"], w["port"], w["cores"], w["state"])
                          for w in get_json("http://m1:8080/json/")["workers"])
        wait_for(lambda: listed() == list(expected), f"the workers {expected}")


def operate_a_cluster(site):
    first, second = (site.network.addresses[host] for host in ("w1", "w2"))
    workers = [(f"http://{first}:8081", 7100, 1, "ALIVE"),
               (f"http://{second}:8081", 7100, 3, "ALIVE"),
               (f"http://{second}:8082", 7101, 3, "ALIVE")]
    assert "WARN" not in site.run("m1", "start-all.sh")
    site.wait_for_workers(*workers)
    assert get_json("http://m1:8080/json/")["url"] == "spark://m1:7077"
    master = int(site.network.file("m1", f"/var/pids/{MASTER_FILE}.pid").read_text())
    assert os.getpriority(os.PRIO_PROCESS, master) == min(os.nice(0) + 3, 19)
    assert site.run("m1", "start-all.sh", status=1).count("Stop it first") == 4

    notes = site.cluster.folder / "job"
    assert firesteel("submit", "--master", "spark://m1:7077", "--cores", 2, "--memory", "1m", "--",
                     "sh", "-c", f"echo $$ > {notes}; exec sleep 1000").returncode == 0
    job = int(wait_for(lambda: notes.exists() and notes.read_text(), "the job"))
    ignored = int(re.search(rb"SigIgn:\s+(\w+)", read_proc(job, "status"))[1], 16)
    assert ignored & 0x7fffffff == 0, hex(ignored)  # the C library keeps the next two for itself
    site.run("m1", "stop-workers.sh", "--keep-work")
    assert site.pids("w2") == [] and is_running(job)
    site.run("m1", "start-workers.sh")
    site.wait_for_workers(*workers)
    assert is_running(job)

    site.run("w1", "decommission-worker.sh")
    site.wait_for_workers((*workers[0][:3], "DECOMMISSIONED"), *workers[1:])

    # A host that cannot be reached fails the script, but spares no other.
    (site.home / "conf/workers").write_text("m1\nw1\nw2\n")
    daemons = [pid for host in ("m1", "w1", "w2") for pid in site.pids(host)]
    assert "stop-worker.sh failed on m1\n" in site.run("m1", "stop-all.sh", status=1)
    assert len(daemons) == 4 and not any(map(is_running, [*daemons, job]))
    assert site.run("m1", "stop-master.sh") == "no master 1 to stop\n"

    logs = site.home / "all logs"
    assert not any(mark in log.read_text() for log in logs.iterdir() for mark in SANITIZER_MARKS)
    assert '"soon" is not' in site.run("m1", "start-master.sh", "--port", "soon", status=1)
    assert "will not listen on m1:7077" in site.run(
        "m1", "start-master.sh", "--properties-file", "/dev/null", status=1)
    assert {log.name: "soon" in log.read_text() for log in logs.glob("*Master*")} == {
        f"{MASTER_FILE}-m1.out": False, f"{MASTER_FILE}-m1.out.1": True}


def test_the_scripts_operate_a_cluster_through_ssh(tmp_path):
    run_isolated(__file__, tmp_path)


@pytest.fixture
def home(tmp_path):
    (tmp_path / "conf").mkdir()
    return tmp_path


def environment_of(home, **extra):
    return clean_environment(SPARK_HOME=home, SPARK_PID_DIR=home, **extra)


def script(home, name, *arguments, **environment):
    return subprocess.run([SBIN / name, *arguments], env=environment_of(home, **environment),
                          text=True, capture_output=True, timeout=TIMEOUT_S)


def test_without_daemonizing_the_script_becomes_the_daemon(home, lone_cluster):
    lone_cluster.start_masters(1)
    worker = lone_cluster.start_process(
        "worker", [SBIN / "start-worker.sh", lone_cluster.url],
        environment_of(home, SPARK_NO_DAEMONIZE="", SPARK_LOCAL_IP="127.0.0.1",
                       SPARK_WORKER_PORT="tcp://10.0.0.5:8081", SPARK_WORKER_WEBUI_PORT=0))
    worker.wait_for_log("registered with the leader")
    assert read_proc(worker.pid, "comm") == b"firesteel\n"
    check_one_line(script(home, "stop-worker.sh", "--keep-work"), 1, "orphanTimeout")
    check_one_line(script(home, "decommission-worker.sh"), 1, "spark.decommission.enabled")
    assert script(home, "stop-worker.sh").stdout == "stopping worker 1\n"
    assert worker.wait() == 0


@pytest.mark.parametrize("name, stopped", [("org.apache.spark.deploy.master.Master", True),
                                           ("stranger", False)])
def test_a_pid_file_may_name_sparks_daemon_or_be_stale(home, lone_cluster, name, stopped):
    process = lone_cluster.start_process(
        "other", [sys.executable, "-uc", "import signal; print('up'); signal.pause()", name])
    process.wait_for_log("up")
    # Spark 3.5.5 writes this name when USER is unset.
    (home / "spark--org.apache.spark.deploy.master.Master-1.pid").write_text(f"{process.pid}\n")
    assert script(home, "stop-master.sh", USER="").returncode == 0
    assert process.running() != stopped


@pytest.mark.parametrize("text, cause", [
    (b"w1,w2\n", "'w1,w2' is not a host"), (b"-oProxyCommand=x\n", "is not a host"),
    (b"# none\n", "lists no host"), ("w1\n".encode("utf-16"), "UTF-16")])
def test_a_wrong_workers_file_is_named(home, text, cause):
    (home / "conf/workers").write_bytes(text)
    check_one_line(script(home, "stop-workers.sh"), 1, "conf/workers", cause)


def test_config_loads_spark_env_only_when_told_to(home):
    file = home / "conf/spark-env.sh"
    file.write_bytes(b"\xef\xbb\xbfSPARK_MASTER_PORT=$((7000 + 1))\r\n[ -f absent ] && true\r\n")
    bare = firesteel("config", "master", SPARK_HOME=home)
    assert f"{file} was not loaded" in bare.stderr and re.search("--port +7077", bare.stdout)
    loaded = firesteel("config", "master", SPARK_HOME=home, FIRESTEEL_SPARK_ENV=file)
    assert loaded.stderr == "" and re.search("--port +7001", loaded.stdout)


@pytest.mark.parametrize("text, cause", [(b"A='b\n", "syntax error"), (None, "is not a file"),
                                         ("A=b\n".encode("utf-16"), "UTF-16")])
def test_a_spark_env_that_cannot_be_loaded_whole_is_a_wrong_setting(home, text, cause):
    file = home / "conf/spark-env.sh"
    if text:
        file.write_bytes(text)
    result = firesteel("config", "master", FIRESTEEL_SPARK_ENV=file)
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(f"{file} .*{cause}", result.stderr)


def test_config_names_all_that_it_would_pass_over_or_refuse(home):
    (home / "conf/metrics.properties").write_text(
        "*.sink.graphite.class=org.apache.spark.metrics.sink.GraphiteSink\n"
        "*.sink.graphite.host=graphite\n"
        "driver.sink.csv.class=org.apache.spark.metrics.sink.CsvSink\n"
        "*.sink.prometheusServlet.class=org.apache.spark.metrics.sink.PrometheusServlet\n"
        "*.sink.prometheusServlet.path=/metrics/prometheus\n")
    (home / "conf/spark-defaults.conf").write_text(
        "spark.acls.enable true\nspark.metrics.conf.worker.sink.jmx.class JmxSink\n")
    result = firesteel("config", "worker", "spark://m1:7077", "--cores", "many", SPARK_HOME=home,
                       SPARK_WORKER_INSTANCES=2, SPARK_LOG_DIR=home,
                       SPARK_DAEMON_JAVA_OPTS="-javaagent:/exporter.jar=key")
    assert re.findall(r"(\S+) has no effect", result.stderr) == [
        "worker.sink.jmx.class", "*.sink.graphite.class", "SPARK_LOG_DIR", "SPARK_WORKER_INSTANCES",
        "-javaagent"]
    assert re.findall(r"^firesteel: .*?(--cores|spark.acls.enable): ", result.stderr, re.M) == [
        "--cores", "spark.acls.enable"]


if __name__ == "__main__":
    operate_a_cluster(Site(Path(sys.argv[1])))
