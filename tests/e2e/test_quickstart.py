"""deploy/quickstart, as a user runs it."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from cluster import get_json
from processes import ROOT, Process, clean_environment, wait_for
from spark import JVM_TIMEOUT_S, QUICK_JVM, sparks

QUICKSTART = ROOT / "deploy" / "quickstart"


class Quickstart(Process):
    """Has a TMPDIR of its own, which also marks every process that descends from it."""

    def __init__(self, folder, *arguments, **environment):
        self.temporary = folder / "temporary files"
        self.temporary.mkdir()
        env = clean_environment(SPARK_HOME=sparks()[-1].home, TMPDIR=self.temporary, **environment)
        # A shell that starts the tests in the background has them ignore SIGINT.
        argv = ["env", "--default-signal=INT", QUICKSTART, *arguments]
        super().__init__("quickstart", argv, folder, env)

    def wait_for_output(self, text):
        wait_for(lambda: text in self.log() or not self.running(), repr(text), JVM_TIMEOUT_S)
        assert text in self.log()

    def press_ctrl_c(self):
        os.killpg(self.pid, signal.SIGINT)

    def descendants(self):
        """Their command lines, by process id."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if f"TMPDIR={self.temporary}\0".encode() in (process / "environ").read_bytes():
                    found[int(process.name)] = (process / "cmdline").read_bytes()
            except OSError:
                continue
        return found

    def check_end(self, status, keeps_logs=False):
        assert self.wait(JVM_TIMEOUT_S) == status
        wait_for(lambda: not self.descendants(), "all its processes to end")
        assert bool(list(self.temporary.glob("firesteel.*"))) == keeps_logs


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, **environment):
        started.append(Quickstart(tmp_path, *arguments, **environment).start())
        return started[-1]
    yield start
    for quickstart in started:
        quickstart.kill()


def test_the_job_outlives_a_killed_leader_and_a_frozen_one(start):
    quickstart = start(SPARK_DAEMON_JAVA_OPTS="-Dspark.deploy.recoveryMode=NONE")
    quickstart.check_end(0)
    output = quickstart.log()
    assert f"Spark {sparks()[-1].version} has registered as app-" in output
    assert "Killing the leader, master-1, with SIGKILL" in output
    assert re.search(r"master-2 took over within \d+ ms", output)
    assert "Freezing the new leader, master-2, with SIGSTOP" in output
    # Waiting for its ZooKeeper session to expire would take over 4 s.
    assert int(re.search(r"master-3 took over within (\d+) ms", output)[1]) < 4000
    assert output.count("The job has followed it") == 2
    assert "master-2 is thawed, finds that it has lost the lead" in output
    assert "664579 primes, which is right" in output


def test_keep_leaves_a_whole_cluster_up_until_ctrl_c(start):
    quickstart = start("--keep", JAVA_TOOL_OPTIONS=QUICK_JVM)
    quickstart.wait_for_output("Press Ctrl-C")
    output = quickstart.log()
    pages = [get_json(f"{url}/json/") for url in re.findall(r"master-\d +(http://\S+)", output)]
    assert [page["status"] for page in pages] == ["STANDBY", "STANDBY", "ALIVE"]

    os.kill(int(re.search(r"kill -KILL (\d+)", output)[1]), signal.SIGKILL)
    advice = re.search(r"Try:\n(.*)\n +kill ", output, re.DOTALL)[1]
    assert "Python sees app-" in subprocess.check_output(
        ["bash", "-ec", advice], input='print("Python sees", sc.applicationId)\n', text=True,
        env=clean_environment(PYSPARK_DRIVER_PYTHON_OPTS="-i", JAVA_TOOL_OPTIONS=QUICK_JVM),
        timeout=JVM_TIMEOUT_S)

    quickstart.press_ctrl_c()
    quickstart.check_end(0)


def test_ctrl_c_along_the_way_cleans_up(start):
    quickstart = start()
    quickstart.wait_for_output("Running a PySpark job")
    quickstart.press_ctrl_c()
    quickstart.check_end(128 + signal.SIGINT)


def test_a_process_that_dies_is_named_and_the_logs_stay(start):
    quickstart = start()
    quickstart.wait_for_output("zookeeper is at")
    [zookeeper] = [pid for pid, line in quickstart.descendants().items() if b"ZooKeeper" in line]
    os.kill(zookeeper, signal.SIGKILL)
    quickstart.check_end(1, keeps_logs=True)
    assert "quickstart: zookeeper ended before" in quickstart.log()
    assert Path(re.search("The logs are in (.*)", quickstart.log())[1], "zookeeper.log").exists()


@pytest.mark.parametrize("arguments, environment, cause", [
    (["--kep"], {}, "--kep"),
    ([], {"SPARK_HOME": "/no/such spark"}, "SPARK_HOME is /no/such spark"),
])
def test_a_mistake_is_one_line(arguments, environment, cause):
    result = subprocess.run([QUICKSTART, *arguments], env=clean_environment(**environment),
                            text=True, capture_output=True)
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert cause in line
