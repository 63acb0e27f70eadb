"""The releases in tests/releases.txt: their programs, and the stores that they wrote."""

import base64
import json
import shutil
import socket
from contextlib import ExitStack, contextmanager

from google.protobuf.json_format import MessageToDict

from faults import ask
from native import messages
from processes import TIMEOUT_S, ROOT, SAMPLES
from stores import EmbeddedRig


def releases():
    lines = (ROOT / "tests" / "releases.txt").read_text().splitlines()
    return [Release(line) for line in lines if line and not line.startswith("#")]


class Release:
    """Its source and its build exist once `tests/run --full` has run."""

    def __init__(self, commit):
        self.commit = commit
        self.samples = SAMPLES / "store" / commit
        self.source = ROOT / "build" / "releases" / commit
        self.program = self.source / "build" / "release" / "bin" / "firesteel"
        self.libraries = self.source / "build" / "release" / "lib"

    def __str__(self):
        return self.commit


class StoreSample:
    """The files that are kept of one store. tests/samples/store/README.md describes them."""

    def __init__(self, samples, rig):
        self.rig = rig
        self.embedded = isinstance(rig, EmbeddedRig)
        self.folder = samples / ("embedded" if self.embedded else "zookeeper")

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def write(self, name, value):
        (self.folder / name).write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n")

    def znodes(self, *path):
        """All but the ephemeral ones, each before its children."""
        client = self.rig.zookeeper.client()
        for child in sorted(client.get_children(self.rig.znode(*path))):
            data, stat = client.get(self.rig.znode(*path, child))
            if not stat.ephemeralOwner:
                yield "/".join([*path, child]), {"version": stat.version,
                                                 "data": base64.b64encode(data or b"").decode()}
                yield from self.znodes(*path, child)

    def save(self):
        """Copies the rig's store to the sample."""
        self.folder.mkdir(parents=True)
        if self.embedded:
            self.rig.sql("PRAGMA wal_checkpoint(TRUNCATE)")
            shutil.copyfile(self.rig.file, self.folder / "store.db")
        else:
            self.write("znodes.json", dict(self.znodes()))

    def install(self):
        """Copies the sample to the rig's store."""
        if self.embedded:
            self.rig.own.mkdir(parents=True)
            shutil.copyfile(self.folder / "store.db", self.rig.file)
            return
        client = self.rig.zookeeper.client()
        for key, znode in self.read("znodes.json").items():
            data = base64.b64decode(znode["data"])
            client.create(self.rig.znode(key), data, makepath=True)
            for _ in range(znode["version"]):
                client.set(self.rig.znode(key), data)


@contextmanager
def listening_as_peers(dump):
    """Listens at each stored peer's address, as a master drops a peer that refuses its dial.

    Yields the listeners of the Spark peers.
    """
    endpoints = [record["driver"] if key.startswith("apps/") else record["description"]["endpoint"]
                 for key, record in dump.items() if key.startswith(("apps/", "workers/"))]
    with ExitStack() as stack:
        listeners = [(stack.enter_context(socket.create_server((at["host"], at["port"]))), at)
                     for at in endpoints if at["port"]]
        yield [listener for listener, at in listeners if at["spark_reference"]["bytes"]]


def wait_to_receive(connection, text):
    """Reads from a socket until `text`, such as the name of a Spark message, has come."""
    connection.settimeout(TIMEOUT_S)
    received = b""
    while text not in received:
        part = connection.recv(4096)
        assert part, received
        received += part


def loaded_state(link):
    """The details of each worker, app and driver that the leader lists, in the lists' order."""
    def details(id):
        response = ask(link, messages().RequestDetails(id=id))
        found = getattr(response, response.WhichOneof("found"))
        shown = MessageToDict(found, including_default_value_fields=True,
                              preserving_proto_field_name=True)
        # The first is the present time, and the second is worded anew by each release.
        return {key: value for key, value in shown.items()
                if key not in ("last_heard_ms", "waiting_reason")}

    state = ask(link, messages().RequestMasterState())
    assert state.store.unreadable_records == 0
    lists = ("active_apps", "completed_apps", "active_drivers", "completed_drivers")
    return {"store": f"{state.epoch.store:016x}", "epoch": state.epoch.counter,
            "workers": [details(id) for id in sorted(w.description.id for w in state.workers)],
            **{name: [details(entry.id) for entry in getattr(state, name)] for name in lists}}
