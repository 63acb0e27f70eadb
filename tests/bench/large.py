"""The benchmarks of a large cluster, with three masters."""

import resource
import statistics
import struct
import subprocess
import time

from cluster import HTTP
from deployments import (TIMEOUT_S, Firesteel, allocations, check_allocations, cpu_of, cpu_s,
                         peak_mb, resident_mb, wait_until_idle)
from faults import ask
from native import Link, messages, records
from processes import wait_for

FULL_SIZE = 50000  # workers
WORKER_CORES = 8
PEERS_PER_LOAD = 2500  # each has up to five descriptors
HEARTBEAT_S = 15  # the load generator's, and stock Spark's
TURNS = struct.Struct("qq")  # what turns.c writes
WHOLE = "Kill until every peer is back, s"
PAGES = "json/", "metrics", "metrics/applications/json"


def most_workers():
    """A master takes peers for 49/64 of its open files, and each worker has two apps."""
    _, files = resource.getrlimit(resource.RLIMIT_NOFILE)
    return min(files // 4, FULL_SIZE)


class Loads:
    """So many peers of one kind, divided among processes of the load generator."""

    def __init__(self, cluster, count):
        self.parts = {cluster.start_load(): min(count - first, PEERS_PER_LOAD)
                      for first in range(0, count, PEERS_PER_LOAD)}

    def do(self, command):
        for load, count in self.parts.items():
            load.begin(command, count, WORKER_CORES)
        for load in self.parts:
            load.finish()


class Connected:
    """Each worker is filled by one app, and as many apps wait."""

    SETTINGS = (f"spark.firesteel.maxActive {3 * FULL_SIZE}",)
    PRELOADED = ("turns",)

    def __init__(self, bench, zookeeper, native):
        self.deployment = Firesteel(bench, zookeeper, *self.SETTINGS)
        self.native = native
        self.workers = bench.options.workers
        self.figures = {"Workers that are connected": self.workers}
        self.masters = []  # the leader first
        self.longest_pause_ns = 0

    @property
    def leader(self):
        return self.masters[0]

    def run(self):
        with self.deployment:
            self.measure()
        if WHOLE in self.figures:
            self.measure_bare_connections()
        return self.figures

    def start_master(self):
        turns = self.deployment.folder / f"turns-{len(self.deployment.started)}"
        turns.write_bytes(bytes(TURNS.size))
        folder = self.deployment.bench.build / "lib"
        libraries = ":".join(f"{folder}/libbench_{name}.so" for name in self.PRELOADED)
        start = self.deployment.start_standby if self.masters else self.deployment.start_leader
        self.masters.append(start(LD_PRELOAD=libraries, BENCH_TURNS=turns))
        self.masters[-1].turns = turns

    def start_load(self):
        return self.deployment.start_load(*self.masters, native=self.native)

    def note_longest_turn(self, phase):
        """Of any master, since the last call."""
        turns = [TURNS.unpack(master.turns.read_bytes()) for master in self.masters]
        cpu_ns, pause_ns = map(max, zip(*turns))
        assert cpu_ns > 0, "no turn was timed"
        self.figures[f"Longest turn {phase}, ms"] = cpu_ns / 1e6
        self.longest_pause_ns = max(self.longest_pause_ns, pause_ns)
        for master in self.masters:
            with open(master.turns, "r+b") as file:
                file.write(bytes(TURNS.size))

    def note_memory(self):
        self.figures.update({"Leader resident, MB": resident_mb(self.leader),
                             "Leader resident, at its peak, MB": peak_mb(self.leader),
                             "Standby resident, MB": resident_mb(self.masters[1])})

    def measure_idle(self):
        time.sleep(HEARTBEAT_S / 2)
        before = list(map(cpu_s, self.masters))
        time.sleep(HEARTBEAT_S)
        for master, cpu in zip(self.masters, before):
            master.idle_share = (cpu_s(master) - cpu) / HEARTBEAT_S
        for name, master in zip(("The leader", "A standby"), self.masters):
            self.figures[f"{name}'s share of a core for idle workers, %"] = master.idle_share * 100

    def measure_silence(self, load):
        def alive():
            with Link(self.leader.port) as link:
                return ask(link, messages().RequestMasterState(brief=True)).totals.alive_workers
        assert alive() == self.workers
        start = time.monotonic()
        load.do("silent", 1)
        wait_for(lambda: alive() < self.workers, "the silent worker to be UNKNOWN")
        self.figures["Until a silent worker is UNKNOWN, s"] = time.monotonic() - start
        load.do("silent", 0)
        wait_for(lambda: alive() == self.workers, "the worker to be ALIVE again")

    def note_cpu_per_app(self, name, loads, command):
        cpu, _ = cpu_of(self.leader, lambda: loads.do(command))
        self.figures[f"Master CPU per app {name}, ms"] = cpu / self.workers * 1000

    def measure_lists(self):
        for page in PAGES:
            HTTP.open(f"{self.leader.web_url}/{page}", timeout=TIMEOUT_S).read()
            wait_until_idle(self.leader)
        self.deployment.run_command("apps", self.leader)
        self.note_longest_turn("for whole lists")

    def fail_over(self, loads):
        """The only room for a new app is on the worker that registers last. Returns the time of
        the kill, once that app has an executor."""
        spare = self.start_load()
        spare.do("workers", 1, 1)
        killed = self.masters.pop(0)
        newcomer = self.start_load()
        self.loads = [spare, *(load for group in loads for load in group.parts)]
        with Link(self.leader.port) as link:
            link.send(messages().Hello())
            start = self.deployment.kill_leader(killed, self.loads)
            link.receive_until("master_changed")
        self.figures["Kill until a new leader takes apps, s"] = time.monotonic() - start
        newcomer.do("apps", 1, 1)
        self.figures["Kill until a new app has its executor, s"] = time.monotonic() - start
        newcomer.do("leave")
        return start

    def measure_failover(self, loads):
        alive, used, apps = allocations(self.leader)
        start = self.fail_over(loads)
        for load in self.loads:
            load.finish()
        self.leader.wait_for_log("peers yet to answer: 0")
        whole_s = time.monotonic() - start
        self.note_longest_turn("in the failover")
        wait_for(lambda: allocations(self.leader) == (alive + 1, used, apps), "the same books")
        self.figures[WHOLE] = whole_s

    def measure_bare_connections(self):
        argv = [self.deployment.bench.build / "bin" / "bench_connections", str(3 * self.workers)]
        bare_s = statistics.median(float(subprocess.check_output(argv)) for _ in range(3))
        self.figures["The same with bare connections, s"] = bare_s
        self.figures["Times as long as those"] = self.figures[WHOLE] / bare_s

    def step_down(self):
        self.figures["Longest turn by the clock, so far, ms"] = self.longest_pause_ns / 1e6
        self.figures["Needless failovers"] = self.deployment.check_failovers()
        self.deployment.run_command("step-down", *self.masters)
        self.leader.idle_share = self.masters[1].idle_share
        wait_until_idle(self.leader)
        self.note_longest_turn("when the leader steps down")

    def measure(self):
        for _ in range(3):
            self.start_master()
        workers, placed, queued = loads = [Loads(self, self.workers) for _ in range(3)]
        workers.do("workers")
        self.measure_idle()
        if self.native:
            self.measure_silence(next(iter(workers.parts)))
        self.note_cpu_per_app("placed", placed, "apps")
        self.note_cpu_per_app("queued", queued, "queue")
        self.note_memory()
        self.note_longest_turn("while they register")
        self.measure_lists()
        check_allocations(self.leader, self.workers, [WORKER_CORES, 0] * self.workers)
        self.measure_failover(loads)
        self.note_cpu_per_app("that ends and makes room", placed, "leave")
        check_allocations(self.leader, self.workers + 1, [WORKER_CORES] * self.workers)
        self.note_longest_turn("while they end")
        self.start_master()
        wait_until_idle(self.leader)
        self.note_longest_turn("when a master joins")
        self.step_down()


class MostlyAway(Connected):
    """The store also has as many copies of a real worker and app as make up the full size. Nobody
    answers at their addresses, so each leader dials them for as long as it lives."""

    SETTINGS = (*Connected.SETTINGS, "spark.deploy.recoveryTimeout 1h")
    PRELOADED = "turns", "more_files"

    def __init__(self, bench, zookeeper):
        super().__init__(bench, zookeeper, native=False)
        self.store = self.deployment.zookeeper.client()
        self.root = f"{self.deployment.zookeeper_dir}/firesteel"

    def take_record(self, folder, kind):
        [name] = self.store.get_children(f"{self.root}/{folder}")
        value, _ = self.store.get(f"{self.root}/{folder}/{name}")
        self.store.delete(f"{self.root}/{folder}/{name}")
        return kind.FromString(value)

    def take_models(self):
        self.start_master()
        load = self.start_load()
        load.do("workers", 1, WORKER_CORES)
        load.do("apps", 1, WORKER_CORES)
        wait_until_idle(self.leader)
        self.masters.pop().kill()
        load.kill()
        self.deployment.elections_caused += 1
        self.take_record("app-states", records().AppStateRecord)
        return (self.take_record("workers", records().WorkerRecord),
                self.take_record("apps", records().AppRecord))

    def copies(self, worker, app, number):
        """The keys and values of a worker, the app that fills it, and one that waits."""
        def host(network):
            return f"127.{network}.{number // 250}.{1 + number % 250}"
        for waits in 1, 0:
            app.sequence = 2 * number + waits
            app.id = f"app-20260101000000-{app.sequence:04}"
            app.driver.host = app.description.name = host(251 + waits)
            yield f"apps/{app.id}", app.SerializeToString()
        worker.dialable = False
        worker.executors[0].id.owner = app.id
        worker.description.endpoint.host = host(250)
        worker.description.id = f"worker-20250101000000-{host(250)}-7078"
        yield f"workers/{worker.description.id}", worker.SerializeToString()

    def fill_store(self):
        models = self.take_models()
        away = range(FULL_SIZE - self.workers)
        for first in away[::50]:
            multi = self.store.transaction()
            for number in away[first:first + 50]:
                for key, value in self.copies(*models, number):
                    multi.create(f"{self.root}/{key}", value)
            assert all(isinstance(path, str) for path in multi.commit())

    def measure(self):
        self.fill_store()
        start = time.monotonic()
        self.start_master()
        self.figures["Start of the first master until ALIVE, s"] = time.monotonic() - start
        self.note_longest_turn("while it starts")
        self.leader.idle_share = 1
        for _ in range(2):
            self.start_master()
        loads = [Loads(self, self.workers) for _ in range(3)]
        for group, command in zip(loads, ("workers", "apps", "queue")):
            group.do(command)
        self.note_longest_turn("while they register")
        self.measure_lists()
        with Link(self.leader.port) as link:
            totals = ask(link, messages().RequestMasterState(brief=True)).totals
        assert (totals.workers, totals.apps) == (FULL_SIZE, 2 * FULL_SIZE), totals
        for standby in self.masters[1:]:
            standby.wait_for_log("ready to take over")
        self.note_memory()
        self.fail_over(loads)
        for load in self.loads:
            load.finish()
        self.note_longest_turn("in the failover")
        self.figures["New leader resident, at its peak, MB"] = peak_mb(self.leader)
        self.step_down()
