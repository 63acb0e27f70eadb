"""What the fault tests share: a cluster behind relays, and work that records what became of it."""

import os
import signal
from collections import namedtuple
from pathlib import Path

from cluster import Cluster, firesteel, program
from native import Link, body_name, messages, model
from processes import is_running, wait_for
from relay import Relay, Route
from sleepers import wait_for_end

RECORDED_JOB = Path(__file__).resolve().parent / "jobs" / "recorded.sh"

SESSION_TIMEOUT = "spark.firesteel.zookeeper.sessionTimeout"
LEADER_TIMEOUT = "spark.firesteel.leaderTimeout"
GRACE = "spark.firesteel.recoveryGrace"
RECOVERY_TIMEOUT = "spark.deploy.recoveryTimeout"
WORKER_TIMEOUT = "spark.worker.timeout"

# A timeout longer than any test, which proves that what the test sees was not caused by it.
NEVER = "10min"
SOON = "1500ms"

EVICTED_FOR_SILENCE = "has not answered our challenge"  # in the log of the standby

Run = namedtuple("Run", "name id worker pid")


class Ledger:
    """A file in which each job records its own start and end, to check the masters against."""

    def __init__(self, folder):
        self.path = folder / "ledger"
        self.path.touch()

    def job(self, name, seconds="infinity"):
        return [str(word) for word in (RECORDED_JOB, self.path, name, seconds)]

    def notes(self):
        """("start" or "end", Run), oldest first."""
        lines = (line.split() for line in self.path.read_text().split("\n")[:-1])
        return [(event, Run(*words, int(pid))) for event, *words, pid in lines]

    def runs(self, name):
        return [run for event, run in self.notes() if event == "start" and run.name == name]

    def wait_for_runs(self, name, count=1):
        wait_for(lambda: len(self.runs(name)) >= count, f"{count} runs of {name}")
        return self.runs(name)


def finish(run):
    """Makes the job's process exit with status 0."""
    os.kill(run.pid, signal.SIGUSR1)
    wait_for_end(run.pid)


def ask(link, body, request_id=1):
    """Sends a request, and returns the body of its reply."""
    link.send(body, request_id)
    while (message := link.receive()).request_id != request_id:
        pass
    return getattr(message, body_name(message))


def await_election(link):
    """Returns the epoch of the master on `link`, once it leads."""
    link.send(messages().Hello())
    return link.receive_until("master_changed").epoch


def epoch_of(leader):
    with Link(leader.port) as link:
        return await_election(link)


def submission(token, command, cores=1):
    return messages().RequestSubmitDriver(token=token, description=model().DriverDescription(
        cores=cores, memory_mb=1, command=model().Command(arguments=command)))


def registration(token, command, executors):
    profile = model().Profile(cores=1, memory_mb=1, target=executors)
    return messages().RegisterApplication(token=token, description=model().ApplicationDescription(
        name=token, default_profile=profile, command=model().Command(arguments=command)))


def ids(entries):
    return [entry["id"] for entry in entries]


def routes_to(master, routes):
    """The relays of `routes` that end at `master`, as one Route."""
    return Route([relay for route in routes for relay in route.relays
                  if relay.target_port == master.port])


class Rig(Cluster):
    """A cluster whose links can go through relays, and whose work keeps a ledger."""

    def __init__(self, folder, zookeeper):
        super().__init__(folder, zookeeper)
        self.ledger = Ledger(self.folder)
        self.routes = []

    def route_to(self, servers):
        self.routes.append(Route([Relay(self.ports, server.port) for server in servers]))
        return self.routes[-1]

    def add_master(self, settings=None, env=None, relayed=False):
        """The master's ZooKeeper session never times out, unless `settings` say otherwise."""
        route = self.route_to(self.zookeeper.servers) if relayed else None
        url = {"spark.deploy.zookeeper.url": route.addresses} if relayed else {}
        master = super().add_master({SESSION_TIMEOUT: NEVER, **url, **(settings or {})}, env)
        master.route = route
        return master.configure({})

    def add_worker(self, *arguments, **options):
        return super().add_worker(*arguments, **options).configure({})

    def start_candidate(self, master):
        """Also waits until the master has exchanged Hello with the candidates ahead of it. Before
        that, it would not evict a dead leader."""
        super().start_candidate(master)
        # A master polls all its sockets together, so once it has answered an HTTP request, it has
        # also read any Hello that was sent before.
        for other in [master, *self.masters, master]:
            if other.running():
                other.status()
        return master

    def start_relayed_masters(self, count=3, settings=None):
        """As start_masters(). Each master reaches ZooKeeper through its `route`, and the other
        masters through its `route_to_masters`."""
        masters = [self.add_master(settings, relayed=True) for _ in range(count)]
        for master in masters:
            others = [other for other in masters if other is not master]
            master.route_to_masters = self.route_to(others)
            # A master learns the others' addresses from the names of their election nodes.
            for other, relay in zip(others, master.route_to_masters.relays):
                master.route.translate(f"@{other.address},", f"@{relay.address},")
            self.start_candidate(master)
        return self.leader()

    def start_relayed_worker(self, **options):
        route = self.route_to(self.masters)
        worker = self.start_worker(url=f"spark://{route.addresses}", **options)
        worker.route = route
        return worker

    def links_of(self, master):
        """Every relay to and from one of the relayed masters, as one Route."""
        return Route([*master.route.relays, *master.route_to_masters.relays,
                      *routes_to(master, self.routes).relays])

    def start_client(self, command, *arguments, url=None):
        return self.start_process(
            command, [program(), command, "--master", url or self.url, *arguments])

    def start_resident(self, name="resident", executors=1, url=None):
        """Starts an app whose executors run until killed. The result lists them in `runs`."""
        app = self.start_app("--memory", "1m", "--executors", executors, "--",
                             *self.ledger.job(name), url=url)
        app.runs = self.ledger.wait_for_runs(name, executors)
        return app

    def submit_recorded(self, name, seconds="infinity", cores=1):
        return self.submit("--memory", "1m", "--cores", cores, "--",
                           *self.ledger.job(name, seconds))

    def step_down(self):
        """Returns the next leader."""
        result = firesteel("step-down", "--master", self.url)
        assert result.returncode == 0, result.stderr
        return next(master for master in self.masters
                    if result.stdout == f"spark://{master.address}\n")

    def candidates(self):
        """The paths of the election's znodes, the leader's first."""
        names = sorted(self.stored("election"), key=lambda name: name.rpartition("-")[2])
        return [self.znode("election", name) for name in names]

    def wait_for_candidates(self, length):
        wait_for(lambda: len(self.candidates()) == length, f"{length} candidates")

    def wait_for_heartbeats(self, worker, count=1):
        """Waits until the leader has heard the worker that many more times."""
        for _ in range(count):
            last = self.worker_entry(worker)["lastheartbeat"]
            wait_for(lambda: self.worker_entry(worker)["lastheartbeat"] != last, "a heartbeat")

    def check_undisturbed(self, app):
        """Asserts that the leader knows the app, and that its original processes still run."""
        self.wait_for_state(app.id, "RUNNING")
        assert self.entry(app.id)["cores"] == len(app.runs)
        assert self.ledger.runs(app.runs[0].name) == app.runs
        assert app.running() and all(is_running(run.pid) for run in app.runs)

    def check_serves(self):
        """Asserts that the cluster accepts a new driver, and runs it exactly once."""
        name = f"probe-{len(self.ledger.notes())}"
        driver = self.submit_recorded(name, seconds=0)
        self.wait_for_state(driver, "FINISHED")
        assert [run.id for run in self.ledger.runs(name)] == [driver]

    def stop(self):
        try:
            for route in self.routes:
                route.heal()
            for daemon in self.masters + self.workers:
                if daemon.frozen:
                    daemon.thaw()
            super().stop()
        finally:
            for route in self.routes:
                route.cut()
