"""`firesteel dev`, in a network namespace, where the usual ports are ours to take."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cluster import firesteel, program
from processes import TIMEOUT_S, SANITIZER_MARKS, clean_environment, wait_for
from sleepers import SLEEPER, wait_for_end

USUAL_URL = "spark://127.0.0.1:7077,127.0.0.1:7078,127.0.0.1:7079"


class Host:
    def __init__(self, cluster):
        self.cluster = cluster
        holder = cluster.start_process("network", [
            "unshare", "--map-root-user", "--net", "sh", "-c",
            "ip link set lo up && echo ready && exec sleep 600"])
        holder.wait_for_log("ready")
        self.enter = ["nsenter", f"--target={holder.pid}", "--user", "--net",
                      "--preserve-credentials"]

    def launch(self, **environment):
        environment = clean_environment(**{"TMPDIR": self.cluster.folder, **environment})
        return self.cluster.start_process("dev", [*self.enter, program(), "dev"], environment)

    def start(self, **environment):
        """The result has what it printed: `url`, `pids` by name, and `home`."""
        dev = self.launch(**environment)
        dev.wait_for_log("Ctrl-C")
        dev.url = re.search("FIRESTEEL_MASTER=(.*)", dev.log())[1]
        dev.pids = {name: int(pid) for name, pid in re.findall(r"(\S+) +pid (\d+)", dev.log())}
        dev.home = Path(re.search(r"The logs are in (.*?)\. ", dev.log())[1])
        return dev

    def shell(self, script):
        return subprocess.run([*self.enter, "sh", "-ec", script], env=clean_environment(),
                              stdout=subprocess.PIPE, text=True, check=True,
                              timeout=TIMEOUT_S).stdout

    def ask(self, dev, *arguments):
        return json.loads(subprocess.check_output(
            [*self.enter, program(), arguments[0], "--json", "--master", dev.url, *arguments[1:]],
            env=clean_environment(), timeout=TIMEOUT_S))

    def start_job(self, dev):
        """Returns its pid."""
        output = dev.home / "work" / self.ask(dev, "submit", "--", *SLEEPER)["id"] / "stdout"
        return int(wait_for(lambda: output.exists() and output.read_text(), "the job to start"))


@pytest.fixture
def host(lone_cluster):
    return Host(lone_cluster)


def test_what_it_suggests_works_and_ctrl_c_leaves_nothing(host):
    dev = host.start()
    assert dev.url == USUAL_URL
    assert re.findall(r"http://127.0.0.1:(\d+)", dev.log()) == ["8080", "8081", "8082", "8083"]
    assert [worker["has_spark"] for worker in host.ask(dev, "workers")] == [False]
    job = host.start_job(dev)

    leader = re.search(r"(\S+) +pid .* leads", dev.log())[1]
    output = host.shell(dev.log().split("try:")[1].split("For Spark")[0])
    assert output.count("hello\n") == 2
    dev.wait_for_log(f"{leader} has ended")
    dev.wait_for_log("leads now")
    successor = re.search(r"leads now: pid (\d+)", dev.log())[1]
    assert int(successor) in set(dev.pids.values()) - {dev.pids[leader]}
    wait_for(lambda: host.ask(dev, "drivers")[0]["state"] == "RUNNING", "the job to be known")

    os.killpg(dev.pid, signal.SIGINT)
    assert dev.wait() == 0
    assert not any(mark in dev.log() for mark in SANITIZER_MARKS)
    wait_for_end(job, *dev.pids.values())
    assert not dev.home.exists()


def test_its_daemons_and_their_jobs_end_when_it_is_killed(host):
    dev = host.start()
    job = host.start_job(dev)
    dev.child.kill()
    wait_for_end(job, *dev.pids.values())


def test_a_second_one_takes_other_ports_and_no_settings_but_spark_home(host, tmp_path):
    first = host.start()
    os.kill(first.pids["master-1"], signal.SIGKILL)
    first.wait_for_log("master-1 has ended")

    for name in ("conf", "jars"):
        (tmp_path / "spark" / name).mkdir(parents=True)
    (tmp_path / "spark/conf/spark-defaults.conf").write_text("spark.authenticate true\n")
    wrong = "-Dspark.worker.timeout=wrong"
    second = host.start(SPARK_HOME=tmp_path / "spark", SPARK_MASTER_OPTS=wrong,
                        SPARK_WORKER_OPTS=wrong, SPARK_DAEMON_JAVA_OPTS=wrong,
                        SPARK_LOCAL_IP="not an address", SPARK_WORKER_CORES="none",
                        _SPARK_AUTH_SECRET="another cluster's", FIRESTEEL_SECRET_FILE="/no/such")
    assert "unset _SPARK_AUTH_SECRET FIRESTEEL_SECRET_FILE" in second.log()
    assert not set(re.findall(r":(\d+)", second.log())) & set(re.findall(r":(\d+)", first.log()))
    assert [worker["has_spark"] for worker in host.ask(second, "workers")] == [True]
    assert second.terminate() == 0 and not second.home.exists()

    for name in ("master-2", "master-3"):
        os.kill(first.pids[name], signal.SIGKILL)
    assert first.wait() == 1 and "no master is left" in first.log()
    wait_for_end(first.pids["worker"])
    assert (first.home / "worker.log").exists()


def test_it_says_why_it_cannot_start(host, tmp_path):
    too_long_for_sqlite = tmp_path.joinpath(*["x" * 200] * 3)
    too_long_for_sqlite.mkdir(parents=True)
    dev = host.launch(TMPDIR=too_long_for_sqlite)
    assert dev.wait() == 1
    assert re.search("master-. could not start: .*store.db: unable to open", dev.log())
    assert firesteel("dev", "--port").returncode == 2
