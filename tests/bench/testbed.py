"""A cluster with a host for each daemon, made of namespaces, with the sample zoo.cfg."""

import os
import shutil
import signal
import socket
import sys
import tempfile
from pathlib import Path
from subprocess import CalledProcessError

from cluster import conf_flags, firesteel, program
from faults import Ledger, ask
from hosts import Network, run_isolated, shell
from native import Link, messages, model
from processes import ROOT, TIMEOUT_S, Process, clean_environment, is_running, wait_for
from zookeeper import JARS, MAIN_CLASS

SAMPLE = ROOT / "deploy" / "examples" / "zoo.cfg"
MASTER_PORT, ZOOKEEPER_PORT = 7077, 2181
WORKERS = 3

# The bridge drops the packets, so that their sender gets no error. It still passes ARP, since a
# host behind a router would not learn from ARP that its peer is gone.
FILTER = """
table bridge faults {
    set cut { type ipv4_addr . ipv4_addr; }
    chain from_hosts { type filter hook prerouting priority 0; ip saddr . ip daddr @cut drop; }
    chain from_client { type filter hook output priority 0; ip saddr . ip daddr @cut drop; }
}"""


def check_program(parser):
    path = os.environ.setdefault("FIRESTEEL_PROGRAM", str(ROOT / "build/release/bin/firesteel"))
    if not Path(path).exists():
        parser.error(f"{path} has not been built")


def run_inside(script, *arguments):
    """Runs `script --inside FOLDER ARGUMENTS` where it may make a Testbed. Returns whether that
    succeeded. If not, the folder stays, with the logs."""
    folder = tempfile.mkdtemp(prefix="firesteel-bench.")
    try:
        run_isolated(script, "--inside", folder, *arguments)
    except CalledProcessError:
        print(f"The logs are in {folder}", file=sys.stderr)
        return False
    shutil.rmtree(folder)
    return True


class RemoteLink(Link):
    def __init__(self, host):
        self.socket = socket.create_connection((host, MASTER_PORT), timeout=TIMEOUT_S)


def state_of(master, brief=True):
    with RemoteLink(master.name) as link:
        return ask(link, messages().RequestMasterState(brief=brief))


def mode_of(server):
    """"leader" or "follower", or None if that ZooKeeper server does not serve."""
    try:
        with socket.create_connection((server.name, ZOOKEEPER_PORT), timeout=1) as link:
            link.sendall(b"srvr")
            return link.makefile().read().partition("Mode: ")[2].partition("\n")[0] or None
    except OSError:
        return None


class Testbed:
    """Each daemon has its host's name. Apps and submissions are on the host "client". All of them
    end with the caller, which is the first process of its namespace."""

    def __init__(self, folder, apps, masters=3, zoo_cfg_overrides=()):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.folder = folder
        os.environ["FIRESTEEL_PROGRAM"] = shutil.copy(program(), folder)  # outlasts a rebuild
        zookeepers, masters, workers = (
            [f"{kind}{n + 1}" for n in range(count)]
            for kind, count in (("zk", 3), ("m", masters), ("w", WORKERS)))
        self.network = Network(folder, zookeepers + masters + workers)
        shell('nft "$1"', FILTER)
        self.url = "spark://" + ",".join(f"{host}:{MASTER_PORT}" for host in masters)
        self.ledger = Ledger(folder)

        (folder / "zoo.cfg").write_text("\n".join([SAMPLE.read_text(), *zoo_cfg_overrides]))
        self.zookeepers = [self.start_zookeeper(host) for host in zookeepers]
        self.wait_for_zookeeper()
        store = conf_flags({
            "spark.deploy.recoveryMode": "ZOOKEEPER",
            "spark.deploy.zookeeper.url": ",".join(f"{z}:{ZOOKEEPER_PORT}" for z in zookeepers)})
        self.master_conf = folder / "masters.conf"
        self.master_conf.touch()
        self.masters = [self.daemon(host, "master", "--properties-file", self.master_conf, *store)
                        for host in masters]
        for master in self.masters:
            self.start_master(master)
        self.workers = [self.daemon(host, "worker", "--cores", apps, "--memory", "4g", "--work-dir",
                                    "/var/work", self.url).start() for host in workers]
        wait_for(lambda: state_of(self.leader()).totals.alive_workers == WORKERS, "the workers")
        self.apps = [Process(f"app-{n}", [program(), "run", "--master", self.url, "--memory", "1m",
                                          "--", *self.ledger.job(f"app-{n}")], folder).start()
                     for n in range(apps)]
        wait_for(lambda: len(self.executors()) == apps, "the executors")

    def daemon(self, host, kind, *arguments):
        argv = self.network.on(host, [program(), kind, "--host", host, "--conf",
                                      "spark.firesteel.allowUnauthenticated=true", *arguments])
        return Process(host, argv, self.folder, clean_environment(SPARK_LOCAL_DIRS="/var"))

    def start_zookeeper(self, host):
        self.network.file(host, "/var/lib/zookeeper/myid").write_text(f"{host[-1]}\n")
        # With UsePerfData, JVMs that have the same id in different namespaces share a file in /tmp.
        argv = ["java", "-XX:-UsePerfData", "-cp", ":".join(map(str, JARS)), MAIN_CLASS, "zoo.cfg"]
        return Process(host, self.network.on(host, argv), self.folder).start()

    def start_master(self, master):
        words = "standing for election"
        before = master.log().count(words)
        master.start().wait_for_log(words, before + 1)

    def wait_for_zookeeper(self):
        """Waits until all servers serve. Returns them, the leader first."""
        def in_order():
            modes = {server: mode_of(server) for server in self.zookeepers}
            return (sorted(map(str, modes.values())) == ["follower", "follower", "leader"]
                    and sorted(modes, key=modes.get, reverse=True))
        return wait_for(in_order, "ZooKeeper to serve")

    def leader(self, other_than=()):
        """Waits for a master that is ALIVE."""
        masters = [master for master in self.masters if master not in other_than]
        return wait_for(lambda: next(
            (m for m in masters if state_of(m).state == model().MASTER_ALIVE), None), "a leader")

    def submit(self):
        """Returns once a leader has accepted a driver that ends at once."""
        result = firesteel("submit", "--master", self.url, "--timeout", f"{TIMEOUT_S}s",
                           "--memory", "1m", "--", "true")
        assert result.returncode == 0, result.stderr

    def executors(self):
        """Those that run. One that has restarted has another pid."""
        return {run for event, run in self.ledger.notes()
                if event == "start" and is_running(run.pid)}

    def cut(self, some, others=None):
        """Drops all packets between two lists of daemons, or between `some` and every host."""
        addresses = self.network.addresses
        pairs = [(addresses[daemon.name], addresses[other]) for daemon in some
                 for other in (addresses if others is None else [o.name for o in others])]
        shell('nft "add element bridge faults cut { $1 }"',
              ", ".join(f"{a} . {b}, {b} . {a}" for a, b in pairs))

    def heal(self):
        shell("nft flush set bridge faults cut")
