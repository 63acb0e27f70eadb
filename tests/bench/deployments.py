"""The two cluster managers, and the load, as the benchmarks start and measure them."""

import os
import select
import subprocess
import time
import uuid
from pathlib import Path

from cluster import get_json
from processes import ROOT, Process, clean_environment, wait_for

TIMEOUT_S = 600
PROBE_DELAY_S = 2.2


def cpu_s(process):
    """The CPU time of all its threads, including those that have ended."""
    return time.clock_gettime(~process.pid << 3 | 2)  # the clock that clock_getcpuclockid() names


def resident_mb(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGESIZE") / 1e6


def peak_mb(process):
    """The most that it has had resident."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def descriptors(process):
    return len(os.listdir(f"/proc/{process.pid}/fd"))


class Load:
    """One process of the load generator."""

    def __init__(self, argv, check):
        self.check = check
        self.child = subprocess.Popen(list(map(str, argv)), text=True, stdin=subprocess.PIPE,
                                      stdout=subprocess.PIPE)
        self.pid = self.child.pid

    def begin(self, *command):
        print(*command, file=self.child.stdin, flush=True)

    def finish(self):
        """Waits for the command. Returns the three figures that load/main.c describes."""
        while not select.select([self.child.stdout], [], [], 5)[0]:
            self.check()
        line = self.child.stdout.readline()
        if not line:
            self.check()
        assert line, f"the load generator ended with status {self.child.wait()}"
        seconds, median, tail = map(float, line.split())
        return seconds, median, tail

    def do(self, *command):
        self.begin(*command)
        return self.finish()

    def kill(self):
        self.child.kill()
        self.child.wait()


class Deployment:
    """The daemons and loads of one run. A subclass says how a daemon is started."""

    def __init__(self, bench, zookeeper, *settings):
        self.bench = bench
        self.zookeeper = zookeeper
        self.folder = bench.folder / uuid.uuid4().hex
        self.folder.mkdir()
        self.zookeeper_dir = f"/{self.folder.name}"
        self.properties = self.folder / "spark.conf"
        self.properties.write_text(
            "spark.deploy.recoveryMode ZOOKEEPER\n"
            f"spark.deploy.zookeeper.url {zookeeper.url}\n"
            f"spark.deploy.zookeeper.dir {self.zookeeper_dir}\n"
            "spark.master.rest.enabled false\n" + "\n".join(settings))
        self.started = []
        self.elections_caused = 1

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in reversed(self.started):
            process.kill()

    def start(self, kind, *arguments, **environment):
        port, web_port = self.bench.ports.take(), self.bench.ports.take()
        argv = [*self.command(kind), "--host", "127.0.0.1", "--port", port, "--webui-port",
                web_port, "--properties-file", self.properties, *arguments]
        environment = clean_environment(SPARK_LOCAL_IP="127.0.0.1", **environment)
        del environment["G_SLICE"]
        daemon = Process(f"{kind}-{port}", argv, self.folder, environment).start()
        daemon.port, daemon.web_url = port, f"http://127.0.0.1:{web_port}"
        daemon.idle_share = 0
        self.started.append(daemon)
        return daemon

    def start_leader(self, **environment):
        leader = self.start("master", **environment)
        wait_for_status(leader, "ALIVE")
        return leader

    def start_standby(self, **environment):
        standby = self.start("master", **environment)
        wait_for_status(standby, "STANDBY")
        standby.wait_for_log(self.CANDIDATE_LOG)
        return standby

    def start_load(self, *masters, native=False):
        """Spark's peers dial the first of `masters`, and native ones all."""
        network = 1 + 4 * sum(isinstance(process, Load) for process in self.started)
        argv = [self.bench.build / "bin" / "bench_load", masters[0].port, network,
                *[url_of(masters)] * native]
        self.started.append(Load(argv, self.check_failovers))
        return self.started[-1]

    def count_in_logs(self, words):
        return sum(log.read_bytes().count(words) for log in self.folder.glob("master-*.log"))

    def check_failovers(self):
        """Returns how many failovers the benchmark did not cause. It fails unless that is 0."""
        needless = max(self.count_in_logs(self.ELECTED_LOG) - self.elections_caused, 0)
        assert needless == 0, f"{needless} needless failovers"
        return needless

    def kill_leader(self, leader, loads):
        """Returns the time of the kill. Each load finishes when its peers have a leader again."""
        for load in loads:
            load.begin("recover")
        wait_until_idle(leader)
        self.check_failovers()
        self.elections_caused += 1
        start = time.monotonic()
        leader.child.kill()
        return start

    def fail_over(self, leader, successor, loads):
        """Returns the seconds until `successor` is ALIVE, and checks that it has lost nothing."""
        before = allocations(leader)
        start = self.kill_leader(leader, loads)
        for load in loads:
            load.finish()
        wait_for_status(successor, "ALIVE")
        seconds = time.monotonic() - start
        assert allocations(successor) == before, "the allocations have changed"
        return seconds


class Firesteel(Deployment):
    CANDIDATE_LOG = "standing for election"
    ELECTED_LOG = b"elected leader"

    def command(self, kind):
        return [self.bench.build / "bin" / "firesteel", kind]

    def run_command(self, name, *masters):
        subprocess.run([*self.command(name), "--master", url_of(masters)], check=True,
                       capture_output=True)


class FirstRelease(Firesteel):
    """As `tests/run --full` has built it."""

    def command(self, kind):
        return [ROOT / "build/releases/8143dae/build/release/bin/firesteel", kind]


class StockSpark(Deployment):
    CANDIDATE_LOG = "Starting ZooKeeper LeaderElection agent"
    ELECTED_LOG = b"I have been elected leader"

    def command(self, kind):
        return [self.bench.spark_home / "bin" / "spark-class",
                f"org.apache.spark.deploy.{kind}.{kind.title()}"]


def url_of(masters):
    return "spark://" + ",".join(f"127.0.0.1:{master.port}" for master in masters)


def wait_for_status(master, status):
    """Pauses for 2% of the time so far between polls, so that polling hardly loads the master."""
    start = time.monotonic()
    while True:
        try:
            if get_json(f"{master.web_url}/json/status", TIMEOUT_S)["status"] == status:
                return
        except (OSError, ValueError):
            assert master.running(), master.log()
        assert time.monotonic() - start < TIMEOUT_S, f"{master.name} is not {status}"
        time.sleep(0.001 + (time.monotonic() - start) / 50)


def wait_until_idle(process):
    """Heartbeats take the share of a core in `process.idle_share`."""
    def is_idle():
        before = cpu_s(process)
        time.sleep(0.2)
        return cpu_s(process) - before < 0.2 * (0.05 + 2 * process.idle_share)
    wait_for(is_idle, f"{process.name} to be idle", TIMEOUT_S)


def cpu_of(master, work):
    """Returns the CPU seconds that `master` spends on work(), and the result of work()."""
    wait_until_idle(master)
    before, start = cpu_s(master), time.monotonic()
    result = work()
    time.sleep(PROBE_DELAY_S)  # so that what a leader puts off is counted too
    wait_until_idle(master)
    return cpu_s(master) - before - master.idle_share * (time.monotonic() - start), result


def allocations(master):
    """The live workers, the cores in use, and the cores of each app that has answered, by id."""
    state = get_json(f"{master.web_url}/json/", TIMEOUT_S)
    apps = {app["id"]: app["cores"] for app in state["activeapps"] if app["state"] != "UNKNOWN"}
    return state["aliveworkers"], state["coresused"], apps


def check_allocations(master, workers, cores_of_apps):
    alive, used, apps = allocations(master)
    assert (alive, used, sorted(apps.values())) == (
        workers, sum(cores_of_apps), sorted(cores_of_apps)), "the master has not done the work"
