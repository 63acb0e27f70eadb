"""Hosts made of namespaces, on a network that reaches nothing else. They need no root."""

import pickle
import shlex
import subprocess
import sys
from pathlib import Path

from cluster import Cluster


def run_isolated(script, *arguments):
    """Runs a Python script where it may make a Network. All that it starts ends with it."""
    subprocess.run(["unshare", "--map-root-user", "--net", "--mount", "--uts", "--pid",
                    "--kill-child", "--mount-proc", sys.executable, "-B", script, *arguments],
                   check=True)


def tell_in_isolation(story, folder, *arguments, namespaces=()):
    """Calls story(cluster, *arguments) in a process whose network has only its own loopback.

    It is for what listens on every address, or on a fixed port. The cluster has no ZooKeeper.
    `namespaces` are more flags for unshare, such as "--mount".
    """
    subprocess.run(["unshare", "--map-root-user", "--net", *namespaces,
                    sys.executable, "-B", __file__],
                   input=pickle.dumps((story, folder, arguments)), check=True)


def _tell(story, folder, arguments):
    shell("ip link set lo up")
    cluster = Cluster(folder, None)
    try:
        story(cluster, *arguments)
    finally:
        cluster.stop()


def shell(script, *arguments):
    subprocess.run(["sh", "-ec", f"PATH=$PATH:/usr/sbin\n{script}", "-", *arguments], check=True)


def make_etc_writable(folder):
    """Covers /etc with links to what it held."""
    old, new = folder / "old-etc", folder / "etc"
    old.mkdir()
    new.mkdir()
    for entry in Path("/etc").iterdir():
        (new / entry.name).symlink_to(entry.readlink() if entry.is_symlink() else old / entry.name)
    shell('mount --rbind /etc "$1"; mount --bind "$2" /etc', old, new)


class Network:
    """The caller becomes the host "client". Each other host has its own /var and /etc/hosts."""

    def __init__(self, folder, names):
        self.folder = folder
        self.addresses = {name: f"192.0.2.{n}" for n, name in enumerate(["client", *names], 1)}
        table = "127.0.0.1 localhost\n" + "".join(
            f"{address} {name}\n" for name, address in self.addresses.items())
        make_etc_writable(folder)
        Path("/etc/hosts").unlink()
        Path("/etc/hosts").write_text(table)
        shell("""mount -t tmpfs run /run
                 hostname client
                 ip link set lo up
                 ip link add name switch type bridge
                 ip address add "$1/24" dev switch
                 ip link set switch up""", self.addresses["client"])
        for name in names:
            self.file(name, "/var").mkdir(parents=True)
            self.file(name, "/etc/hosts").write_text(table)
            shell("""ip netns add "$1"
                     ip link add name "$1" type veth peer name eth0 netns "$1"
                     ip link set "$1" master switch up
                     nsenter --net="/run/netns/$1" sh -ec "ip link set lo up; ip link set eth0 up
                                                           ip address add $2/24 dev eth0"
                  """, name, self.addresses[name])

    def file(self, host, path):
        """Where to write what that host will see at `path`."""
        file = self.folder / host / str(path).lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def on(self, host, argv):
        """A command that runs `argv` on that host, in the same process."""
        steps = [["hostname", host], *(["mount", "--bind", str(self.file(host, path)), path]
                                       for path in ("/etc/hosts", "/var"))]
        return ["nsenter", f"--net=/run/netns/{host}", "unshare", "--mount", "--uts", "sh", "-ec",
                "; ".join([*map(shlex.join, steps), 'exec "$@"']), "-", *argv]


if __name__ == "__main__":
    _tell(*pickle.load(sys.stdin.buffer))
