"""Debian's ZooKeeper, alone or as an ensemble, on loopback."""

import socket
from pathlib import Path

from kazoo.client import KazooClient

from processes import Process, wait_for

JARS = [Path("/usr/share/java") / jar for jar in ("zookeeper.jar", "slf4j-nop.jar")]
MAIN_CLASS = "org.apache.zookeeper.server.quorum.QuorumPeerMain"

# Pairs of settings and JVM options: as ZooKeeper ships, and for a quick start and short sessions.
STOCK = (["tickTime=2000", "initLimit=10", "syncLimit=5"], [])
FAST_TUNING = (["tickTime=100", "initLimit=200", "syncLimit=20", "maxSessionTimeout=600000",
                "maxClientCnxns=0", "forceSnapshotSync=true"],
               ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
                "-Dzookeeper.preAllocSize=1024", "-Dzookeeper.enforceQuota=true"])


class Server(Process):
    def __init__(self, name, folder, port, number, peers, tuning):
        settings, jvm_options = tuning
        self.port = port
        self.data = Path(folder) / f"{name}-data"
        self.data.mkdir()
        (self.data / "myid").write_text(f"{number}\n")
        self.config = Path(folder) / f"{name}.cfg"
        self.config.write_text("\n".join([
            f"dataDir={self.data}", f"clientPort={port}", "clientPortAddress=127.0.0.1",
            "admin.enableServer=false", *settings, *peers, ""]))
        assert all(jar.exists() for jar in JARS), "ZooKeeper is not installed: run tests/run"
        argv = ["java", *jvm_options, "-cp", ":".join(map(str, JARS)), MAIN_CLASS, self.config]
        super().__init__(name, argv, folder)

    def mode(self):
        """"leader", "follower" or "standalone", or None if it does not serve."""
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as link:
                link.sendall(b"srvr")
                answer = link.makefile().read()
        except OSError:
            return None
        return answer.partition("Mode: ")[2].partition("\n")[0] or None


class Ensemble:
    def __init__(self, folder, ports, size=1, tuning=FAST_TUNING, overrides=(), jvm_options=()):
        tuning = [*tuning[0], *overrides], [*tuning[1], *jvm_options]
        peers = [f"server.{n + 1}=127.0.0.1:{ports.take()}:{ports.take()}"
                 for n in range(size if size > 1 else 0)]
        self.servers = [Server(f"zookeeper-{n + 1}", folder, ports.take(), n + 1, peers, tuning)
                        for n in range(size)]
        self.url = ",".join(f"127.0.0.1:{server.port}" for server in self.servers)
        self._client = None

    def start(self):
        """Starts those that are down, and waits until all serve."""
        for server in self.servers:
            if not server.running():
                server.start()
        wait_for(lambda: all(server.mode() for server in self.servers), "ZooKeeper to serve")
        return self

    def in_mode(self, mode):
        """Waits for a server that is "leader" or "follower"."""
        return wait_for(lambda: next((s for s in self.servers if s.mode() == mode), None),
                        f"a ZooKeeper {mode}")

    def client(self):
        if self._client is None:
            self._client = KazooClient(self.url)
            self._client.start()
        wait_for(lambda: self._client.connected, "the test's own ZooKeeper session")
        return self._client

    def stop(self):
        if self._client is not None:
            self._client.stop()
            self._client.close()
            self._client = None
        for server in self.servers:
            server.kill()
