"""A Firesteel cluster of real processes on loopback."""

import contextlib
import json
import os
import signal
import subprocess
import tempfile
import urllib.request
import uuid
from http.client import HTTPException
from pathlib import Path

from processes import (TIMEOUT_S, SANITIZER_MARKS, Ports, Process, clean_environment,
                       processes_below, read_proc, wait_for)

HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))

# As the value of a setting: leave it out, even if the harness has a value of its own.
PRODUCT_DEFAULT = None


def program():
    """The program under test, which CTest names."""
    return os.environ["FIRESTEEL_PROGRAM"]


def firesteel(*arguments, **environment):
    """Runs a command to its end."""
    return subprocess.run(
        [program(), *map(str, arguments)], env=clean_environment(**environment), text=True,
        errors="replace", capture_output=True, stdin=subprocess.DEVNULL, timeout=2 * TIMEOUT_S)


def check_one_line(result, status, *causes):
    """Asserts that the command failed with `status`, and one line that names all `causes`."""
    assert (result.returncode, result.stdout) == (status, "")
    [line] = result.stderr.splitlines()
    assert all(str(cause) in line for cause in causes), line


def get_json(url, timeout=TIMEOUT_S):
    with HTTP.open(url, timeout=timeout) as page:
        return json.load(page)


def conf_flags(settings):
    return [flag for key, value in settings.items() if value is not PRODUCT_DEFAULT
            for flag in ("--conf", f"{key}={value}")]


def gpu_settings(cluster, *addresses):
    """Settings that give these GPUs to a Firesteel worker or a stock one."""
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=cluster.folder, delete=False) as file:
        json.dump([{"id": {"componentName": "spark.worker", "resourceName": "gpu"},
                    "addresses": addresses}], file)
    return {"spark.worker.resource.gpu.amount": len(addresses),
            "spark.worker.resourcesFile": file.name}


class Daemon(Process):
    def __init__(self, kind, name, cluster, arguments, env=None):
        self.port = cluster.ports.take()
        self.web_port = cluster.ports.take()
        self.address = f"127.0.0.1:{self.port}"
        self.web_url = f"http://127.0.0.1:{self.web_port}"
        self.headers = {}  # for json() and metrics()
        argv = [program(), kind, "--port", self.port, "--webui-port", self.web_port, *arguments]
        super().__init__(name, argv, cluster.folder, env)

    def without_sanitizers(self):
        """Makes the daemon run the release build."""
        self.argv[0] = os.environ["FIRESTEEL_RELEASE_PROGRAM"]
        return self

    def json(self):
        """Its /json/ page, or {} if it is down or frozen. One that is only slow is waited for."""
        if self.frozen:
            return {}
        try:
            return get_json(urllib.request.Request(f"{self.web_url}/json/", headers=self.headers))
        except (OSError, HTTPException):
            return {}

    def configure(self, settings):
        """Writes its properties file. The first call must come before it starts."""
        if "--properties-file" not in self.argv:
            self.properties = self.folder / f"{self.name}.conf"
            self.argv += ["--properties-file", str(self.properties)]
        draft = self.properties.with_suffix(".new")
        draft.write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
        draft.rename(self.properties)
        return self

    def reload(self, number=signal.SIGHUP):
        """Returns what it logs until the reload has succeeded or failed."""
        log = self.follow_log()
        self.child.send_signal(number)
        wait_for(lambda: "settings are reloaded" in log() or "reload has failed" in log(),
                 f"{self.name} to reload")
        return log()

    def status(self):
        return self.json().get("status")

    def wait_for_status(self, status):
        wait_for(lambda: self.status() == status, f"{self.name} to be {status}")


class Cluster:
    """Owns every process that it starts. `zookeeper` is an Ensemble, or None for no recovery."""

    master_defaults = {}  # conftest.py sets these for tests, so that benchmarks do not get them

    def __init__(self, folder, zookeeper):
        self.folder = Path(folder)
        self.zookeeper = zookeeper
        self.zookeeper_dir = f"/test-{uuid.uuid4().hex}"
        self.ports = Ports()
        self.masters = []
        self.workers = []
        self.others = []

    @property
    def url(self):
        return "spark://" + ",".join(master.address for master in self.masters)

    @property
    def recovery(self):
        """The settings that name its store."""
        return {} if self.zookeeper is None else {
            "spark.deploy.recoveryMode": "ZOOKEEPER",
            "spark.deploy.zookeeper.url": self.zookeeper.url,
            "spark.deploy.zookeeper.dir": self.zookeeper_dir,
        }

    def add_master(self, settings=None, env=None):
        """Returns a master that has not been started."""
        rest_port = self.ports.take()
        flags = conf_flags({"spark.master.rest.port": rest_port, **self.master_defaults,
                            **self.recovery, **(settings or {})})
        master = Daemon("master", f"master-{len(self.masters) + 1}", self, flags, env)
        master.rest_port = rest_port
        self.masters.append(master)
        return master

    def start_candidate(self, master):
        """Starts or restarts a master, and waits until it has joined the election. With no store,
        waits until it is ALIVE."""
        words = "standing for election" if self.recovery else "now ALIVE"
        before = master.log().count(words)
        master.start().wait_for_log(words, before + 1)
        return master

    def start_master(self, *arguments, **options):
        return self.start_candidate(self.add_master(*arguments, **options))

    def start_masters(self, count=3, settings=None):
        """Starts masters, which join the election in the order of the list. Returns the leader."""
        for _ in range(count):
            self.start_master(settings)
        return self.leader()

    def add_worker(self, cores=2, memory="4g", settings=None, url=None, **environment):
        """Returns a worker that has not been started."""
        name = f"worker-{len(self.workers) + 1}"
        flags = ["--cores", cores, "--memory", memory, "--work-dir", self.folder / name,
                 *conf_flags(settings or {}), url or self.url]
        env = clean_environment(SPARK_LOCAL_DIRS=self.folder, **environment)
        worker = Daemon("worker", name, self, flags, env)
        worker.work_dir = self.folder / name
        self.workers.append(worker)
        return worker

    def start_worker(self, *arguments, **options):
        worker = self.add_worker(*arguments, **options).start()
        worker.wait_for_log("registered with the leader")
        return worker

    def start_process(self, name, argv, env=None):
        self.others.append(Process(f"{name}-{len(self.others) + 1}", argv, self.folder, env))
        return self.others[-1].start()

    def start_app(self, *arguments, url=None):
        """`firesteel run` in the background, once it is registered. The result has an `id`."""
        app = self.start_process("app", [program(), "run", "--master", url or self.url, *arguments])
        app.wait_for_log("registered as ")
        app.id = app.log().split("registered as ")[1].split()[0]
        return app

    def submit(self, *arguments):
        """Returns the driver's id."""
        result = firesteel("submit", "--master", self.url, *arguments)
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    def leader(self, other_than=None):
        """Waits for an ALIVE master."""
        candidates = [master for master in self.masters if master is not other_than]
        return wait_for(
            lambda: next((m for m in candidates if m.running() and m.status() == "ALIVE"), None),
            "a leader")

    def kill_leader(self):
        """SIGKILL. Returns the next leader."""
        self.leader().kill()
        return self.leader()

    def state(self):
        """The leader's /json/."""
        return wait_for(lambda: self.leader().json(), "the leader's page")

    def entry(self, id):
        """A worker, an app or a driver as the leader lists it, or {}."""
        state = self.state()
        lists = ("workers", "activeapps", "completedapps", "activedrivers", "completeddrivers")
        return next((item for name in lists for item in state[name] if item["id"] == id), {})

    def wait_for_state(self, id, state):
        wait_for(lambda: self.entry(id).get("state") == state, f"{id} to be {state}")

    def worker_entry(self, worker):
        """The leader's newest entry for a worker on this worker's port."""
        return [entry for entry in self.state()["workers"] if entry["port"] == worker.port][-1]

    def wait_for_worker(self, worker, state):
        wait_for(lambda: self.worker_entry(worker)["state"] == state,
                 f"{worker.name} to be {state}")

    def znode(self, *names):
        return "/".join([self.zookeeper_dir, "firesteel", *names])

    def stored(self, folder):
        """The ids of the records in one folder of the store."""
        return sorted(self.zookeeper.client().get_children(self.znode(folder)))

    def stop_keepers(self):
        """Ends the work that has outlived its workers."""
        for pid in processes_below(self.folder):
            if read_proc(pid, "comm") == b"keeper\n":
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGTERM)

    def stop(self):
        """Stops the daemons cleanly, and checks that none has crashed or leaked."""
        daemons = self.workers + self.masters
        try:
            for process in self.others:
                process.kill()
            statuses = {daemon.name: daemon.terminate() for daemon in daemons if daemon.running()}
        finally:
            for daemon in daemons:
                daemon.kill()
            self.stop_keepers()
            self.ports.release()
        for process in daemons + [p for p in self.others if p.argv[0] == program()]:
            log = process.log()
            assert not any(mark in log for mark in SANITIZER_MARKS), f"{process.name}:\n{log}"
        assert not any(statuses.values()), statuses
