"""Random faults under a steady load, checked against what the clients were promised.

    FIRESTEEL_CHAOS_SEED       chooses the faults and their order; their timing still varies
    FIRESTEEL_CHAOS_KILLS      runs until this many leaders were killed, instead of for 20 s
    FIRESTEEL_CHAOS_SILENCES   only silences leaders, until this many were evicted for it
"""

import collections
import itertools
import os
import random
import re
import signal
import time

from cluster import PRODUCT_DEFAULT
from faults import EVICTED_FOR_SILENCE, LEADER_TIMEOUT, NEVER, SESSION_TIMEOUT, WORKER_TIMEOUT, ids
from processes import FULL, read_proc, wait_for
from workers import KEEP_WORK

DEFAULT_SEED = 963  # its first faults are of many kinds
ROUND_S = 120 if FULL else 20
SESSION_S = 1.5
CORES = 6
RESIDENTS = 3
MOST_CLIENTS = 6
MOST_PARKED = 50
HISTORY = 500
# Each silent leader that wakes up doubles the leader timeout, and so slows the next two losses.
SHARE_THAT_WAKES = 0.1
SHARE_THAT_RESTARTS = 0.25
RELOADED = {
    "spark.deploy.spreadOutApps": ("true", "false"),
    "spark.deploy.spreadOutDrivers": ("true", "false"),
    "spark.deploy.workerSelectionPolicy": ("CORES_FREE_ASC", "MEMORY_FREE_DESC", "WORKER_ID"),
    "spark.deploy.maxDrivers": (4, 100),
    "spark.worker.ui.retainedDrivers": (0, 1000),
    "spark.firesteel.handshakeTimeout": ("20s", "30s"),
    "spark.firesteel.maxConnections": (1000, 2000),  # which needs a restart
}


class Load:
    """Real clients, and the record of what each was told."""

    def __init__(self, rig, rng):
        self.rig = rig
        self.rng = rng
        self.names = (f"job-{number}" for number in itertools.count())
        self.route = rig.route_to(rig.masters)
        self.url = f"spark://{self.route.addresses}"
        self.residents = [rig.start_resident(f"resident-{number}", executors=2, url=self.url)
                          for number in range(RESIDENTS)]
        self.clients = []
        self.promised = {"driver": {}, "parked": {}, "app": {}}  # of each kind, ids by name
        self.outcomes = {}

    def add(self):
        self.collect()
        if len(self.clients) == MOST_CLIENTS:
            return
        kind = self.rng.choices(list(self.promised), weights=(6, 1, 2))[0]
        if kind == "parked" and len(self.promised[kind]) >= MOST_PARKED:
            kind = "driver"
        command = {"driver": ["submit"], "parked": ["submit", "--cores", CORES + 1],
                   "app": ["run", "--executors", 2]}[kind]
        name = next(self.names)
        job = self.rig.ledger.job(name, self.rng.choice((0, 0.05, 0.3)))
        client = self.rig.start_client(*command, "--timeout", NEVER, "--memory", "1m", "--", *job,
                                       url=self.url)
        self.clients.append((kind, name, client))

    def collect(self):
        for kind, name, client in [entry for entry in self.clients if not entry[2].running()]:
            self.clients.remove((kind, name, client))
            assert client.wait() == 0, f"{client.name}:\n{client.log()}"
            self.promised[kind][name] = re.search(r"(app|driver)-\S+", client.log()).group()

    def audit(self):
        """Returns the leader's /json/, once it lists every driver whose submission succeeded."""
        def complete_state():
            # We retry, because a deposed leader may serve stale state for a moment. A driver that
            # is really lost never reappears, so the wait still fails.
            state = self.rig.state()
            self.outcomes.update((entry["id"], entry) for entry in state["completeddrivers"])
            known = {*ids(state["activedrivers"]), *self.outcomes}
            return known.issuperset(promised) and state

        promised = [*self.promised["driver"].values(), *self.promised["parked"].values()]
        state = wait_for(complete_state, "every promised driver to be listed")
        for worker in state["workers"]:
            assert 0 <= worker["coresused"] <= worker["cores"], worker
        return state

    def settle(self):
        def is_idle():
            self.collect()
            state = self.audit()
            return (not self.clients and state["aliveworkers"] == len(self.rig.workers)
                    and state["coresused"] == 2 * RESIDENTS
                    and sorted(ids(state["activeapps"])) == [app.id for app in self.residents]
                    and set(ids(state["activedrivers"])) == set(self.promised["parked"].values()))
        wait_for(is_idle, "all work to be done")


class Chaos:
    """Each fault is a method that injects it, and returns a function that undoes it."""

    def __init__(self, rig, rng, load):
        self.rig = rig
        self.rng = rng
        self.load = load
        *self.steady, self.fragile = rig.workers
        self.counts = collections.Counter()
        self.killed_workers = set()
        self.maintenance_rng = random.Random(str(rng.getstate()))  # keeps the order of faults

    def kill_leader(self):
        return self.kill(self.rig.leader())

    def kill_two_masters(self):
        leader = self.rig.leader()
        return self.kill(leader, self.rng.choice([m for m in self.rig.masters if m is not leader]))

    def kill_all_masters(self):
        self.rig.leader()
        return self.kill(*self.rig.masters)

    def kill(self, *masters):
        self.counts["leaders killed"] += 1
        for master in masters:
            master.kill()
        return lambda: [master.start() for master in masters]

    def stop_leader(self):
        leader = self.rig.leader()
        assert leader.terminate() == 0
        return leader.start

    def freeze_leader(self):
        return self.freeze(self.rig.leader())

    def freeze_worker(self):
        return self.freeze(self.rng.choice(self.steady))

    def freeze_zookeeper(self):
        return self.freeze(self.rng.choice(self.rig.zookeeper.servers))

    @staticmethod
    def freeze(process):
        process.freeze()
        return process.thaw

    def kill_zookeeper(self):
        for server in self.rng.sample(self.rig.zookeeper.servers, self.rng.choice((1, 1, 2, 3))):
            server.kill()
        return self.rig.zookeeper.start

    def kill_worker(self):
        self.killed_workers.add(self.fragile)
        self.fragile.kill()
        return self.fragile.start

    def partition_leader(self):
        return self.partition(self.rig.leader().route)

    def partition_worker(self):
        return self.partition(self.rng.choice(self.steady).route)

    def partition_clients(self):
        return self.partition(self.load.route)

    def partition(self, route):
        getattr(route, self.rng.choice(("cut", "blackhole", "hold_replies")))()
        reset = self.rng.choice((False, True))

        def undo():
            if reset:
                route.reset()
            route.heal()
        return undo

    def reload_a_daemon(self):
        """It may be frozen, cut off or starting, but must have got far enough to catch SIGHUP."""
        rng = self.maintenance_rng
        daemon = rng.choice(self.rig.masters + self.rig.workers)
        caught = re.search(rb"SigCgt:\s*(\w+)", read_proc(daemon.pid, "status"))
        if daemon.running() and caught and int(caught[1], 16) & 1 << signal.SIGHUP - 1:
            daemon.configure({key: rng.choice(values) for key, values in RELOADED.items()})
            daemon.child.send_signal(signal.SIGHUP)
            self.counts["reloads"] += 1

    def restart_a_worker(self):
        """One whose work outlives it. It may be cut off, or still be adopting that work."""
        rng = self.maintenance_rng
        worker, stop = rng.choice(self.steady), rng.choice((signal.SIGTERM, signal.SIGKILL))
        if rng.random() < SHARE_THAT_RESTARTS and not worker.frozen:
            worker.child.send_signal(stop)
            worker.wait()
            worker.start()
            self.counts["workers restarted"] += 1

    def run_load(self, seconds):
        end = time.monotonic() + seconds
        self.restart_a_worker()
        self.reload_a_daemon()
        self.load.add()
        while time.monotonic() < end:
            time.sleep(0.03)
            self.load.add()

    def inject_fault(self, others_per_kill):
        """Injects a random fault, and sometimes also kills the leader while it lasts."""
        leave_a_leader = (self.freeze_worker, self.freeze_zookeeper, self.kill_worker,
                          self.partition_leader, self.partition_worker, self.partition_clients)
        others = (*leave_a_leader, self.kill_two_masters, self.kill_all_masters, self.stop_leader,
                  self.freeze_leader, self.kill_zookeeper)
        fault = self.rng.choices((self.kill_leader, *others),
                                 [len(others) / others_per_kill] + [1] * len(others))[0]
        overlap = self.rng.random() < 0.5 and fault in leave_a_leader
        seconds = self.rng.uniform(0, 0.1 if fault == self.kill_leader else 2 * SESSION_S)
        self.counts[fault.__name__] += 1
        print(time.strftime("%T", time.gmtime()), fault.__name__, f"for {seconds:.2f} s",
              "and kill_leader" * overlap)
        undos = [fault()]
        self.run_load(seconds / 2)
        if overlap:
            undos.append(self.kill_leader())
        self.run_load(seconds / 2)
        for undo in undos:
            undo()
        self.run_load(self.rng.uniform(0, 0.1))

    def silence_leader(self):
        """Freezes the leader or blackholes all its links, until another leads. Then restarts it,
        or sometimes lets it wake up as a deposed leader."""
        leader = self.rig.leader()
        links = self.rig.links_of(leader)
        standbys = [master for master in self.rig.masters if master is not leader]
        logs = [standby.follow_log() for standby in standbys]
        fault = self.rng.choice((leader.freeze, links.blackhole))
        kind = "frozen" if fault == leader.freeze else "blackholed"
        wakes = self.rng.random() < SHARE_THAT_WAKES
        print(time.strftime("%T", time.gmtime()), leader.name, kind, "and woken" * wakes)

        def is_replaced():
            self.load.add()
            return any(standby.status() == "ALIVE" for standby in standbys)
        fault()
        wait_for(is_replaced, f"a successor to {leader.name}")
        if any(EVICTED_FOR_SILENCE in log() for log in logs):
            self.counts.update(["silent leaders evicted", kind] + ["woken"] * wakes)
        self.run_load(self.rng.uniform(0, 0.1))

        if wakes:
            leader.thaw()
        else:
            leader.kill()
            leader.start()
        links.heal()  # which also delivers what a dead leader had sent
        leader.wait_for_status("STANDBY")


def check_promises(rig, load, killed_workers):
    """Asserts that no job ran twice, and that none was cut short unless its worker was killed."""
    runs = collections.defaultdict(list)
    ended = set()
    for event, run in rig.ledger.notes():
        if event == "end":
            ended.add(run)
        else:
            runs[run.name].append(run)
    started = [run.id for run in itertools.chain(*runs.values())]
    promised = [id for kind in load.promised.values() for id in kind.values()]
    assert len(set(started)) == len(started) and len(set(promised)) == len(promised)

    def is_fragile(worker_id):
        return any(worker_id.endswith(f"-{worker.port}") for worker in killed_workers)

    for name, id in load.promised["driver"].items():
        outcome = load.outcomes[id]
        if outcome["state"] == "FINISHED":
            assert [(run.id, run in ended) for run in runs[name]] == [(id, True)]
        else:
            assert outcome["state"] == "ERROR" and is_fragile(outcome["worker"]), outcome
            assert [run.id for run in runs[name]] in ([], [id])
    for name, id in load.promised["app"].items():
        assert all(run.id.startswith(f"{id}/") for run in runs[name])
        assert sum(run in ended for run in runs[name]) >= 2, runs[name]
        assert sum(not is_fragile(run.worker) for run in runs[name]) <= 2, runs[name]
    assert not any(runs[name] for name in load.promised["parked"])
    for app in load.residents:
        rig.check_undisturbed(app)


def check_never_overbooked(rig, workers):
    busy = collections.Counter()
    for event, run in rig.ledger.notes():
        if any(run.worker.endswith(f"-{worker.port}") for worker in workers):
            busy[run.worker] += 1 if event == "start" else -1
            assert busy[run.worker] <= CORES, run


def check_one_leader_per_epoch(rig):
    """Returns the number of elections."""
    epochs = [epoch for master in rig.masters
              for epoch in re.findall(r"elected leader, epoch (\d+)", master.log())]
    assert epochs and len(set(epochs)) == len(epochs)
    return len(epochs)


def test_promises_hold_under_random_faults(rig_with_own_zookeeper):
    seed = int(os.environ.get("FIRESTEEL_CHAOS_SEED") or DEFAULT_SEED)
    kills = int(os.environ.get("FIRESTEEL_CHAOS_KILLS") or 0)
    silences = int(os.environ.get("FIRESTEEL_CHAOS_SILENCES") or 0)
    print(f"FIRESTEEL_CHAOS_SEED={seed}")

    rig = rig_with_own_zookeeper(3)
    settings = {LEADER_TIMEOUT: PRODUCT_DEFAULT, WORKER_TIMEOUT: NEVER,
                "spark.deploy.retainedDrivers": HISTORY}
    if silences:
        rig.start_relayed_masters(3, {**settings, SESSION_TIMEOUT: NEVER})
    else:
        # These dial each other directly, since a relay would hide that a dead master refuses.
        for _ in range(3):
            rig.start_master({**settings, SESSION_TIMEOUT: f"{SESSION_S * 1000:.0f}ms"},
                             relayed=True)
    steady = [rig.start_relayed_worker(cores=CORES, settings=KEEP_WORK) for _ in range(2)]
    load = Load(rig, random.Random(seed))
    (rig.start_relayed_worker if silences else rig.start_worker)(cores=CORES)
    chaos = Chaos(rig, random.Random(seed), load)
    end = time.monotonic() + ROUND_S

    def is_done():
        if silences:
            return chaos.counts["silent leaders evicted"] >= silences
        return chaos.counts["leaders killed"] >= kills if kills else time.monotonic() >= end

    while not is_done():
        if silences:
            chaos.silence_leader()
        else:
            chaos.inject_fault(others_per_kill=0.25 if kills else 1)
        load.audit()
        assert all(daemon.running() for daemon in rig.masters + rig.workers)
    load.settle()

    check_promises(rig, load, chaos.killed_workers)
    check_never_overbooked(rig, steady)
    assert any("has changed" in master.log() for master in rig.masters)
    assert any("adopting" in worker.log() for worker in steady)
    parked = ids(rig.state()["activedrivers"])
    assert parked == sorted(parked, key=lambda id: int(id.rpartition("-")[2]))
    assert rig.stored("drivers") == sorted(parked)
    elections = check_one_leader_per_epoch(rig)
    promises = {kind: len(promised) for kind, promised in load.promised.items()}
    print(f"faults: {dict(chaos.counts)}\nelections: {elections}\npromises: {promises}")
