"""A cluster on either persistence engine, with its store as a test can read and change it."""

import json
import sqlite3
from contextlib import closing, contextmanager

from cluster import conf_flags, firesteel
from faults import Rig, ask
from native import Link, messages

FOLDERS = ("ids", "history", "apps", "drivers", "app-states", "workers", "driver-states")


class StoreRig(Rig):
    """Each kind can read(), write(), back_up() and forget_epoch(). A key is "FOLDER/ID"."""

    def kill_masters(self):
        """Kills the standbys first, so that none takes over."""
        for master in sorted(self.masters, key=lambda master: master.status() == "ALIVE"):
            master.kill()

    def dump(self, settings=None):
        result = firesteel("store", "dump", *conf_flags({**self.recovery, **(settings or {})}))
        assert (result.returncode, result.stderr) == (0, "")
        return json.loads(result.stdout)


class ZooKeeperRig(StoreRig):
    def read(self):
        keys = [f"{folder}/{id}" for folder in FOLDERS for id in self.stored(folder)]
        return {key: self.zookeeper.client().get(self.znode(key))[0] for key in keys}

    def write(self, key, value):
        client = self.zookeeper.client()
        client.ensure_path(self.znode(key))
        client.set(self.znode(key), value)

    def back_up(self):
        """Returns a function that restores it, with the epoch's counter as it was."""
        client = self.zookeeper.client()
        records, (epoch, stat) = self.read(), client.get(self.znode("epoch"))

        def restore():
            client.delete(self.znode(), recursive=True)
            for key, value in [*records.items(), *[("epoch", epoch)] * stat.version]:
                self.write(key, value)
        return restore

    def forget_epoch(self):
        self.zookeeper.client().delete(self.znode("epoch"))


class EmbeddedRig(StoreRig):
    def __init__(self, folder):
        super().__init__(folder, None)
        self.directory = self.folder / "recovery földer"
        self.own = self.directory / "firesteel"
        self.file = self.own / "store.db"

    @property
    def recovery(self):
        return {"spark.deploy.recoveryMode": "FILESYSTEM",
                "spark.deploy.recoveryDirectory": self.directory}

    @contextmanager
    def database(self):
        with closing(sqlite3.connect(self.file, isolation_level=None)) as database:
            yield database

    def sql(self, statement, *values):
        with self.database() as database:
            return database.execute(statement, values).fetchall()

    def read(self):
        return dict(self.sql("SELECT folder || '/' || id, value FROM records"))

    def write(self, key, value):
        self.sql("REPLACE INTO records VALUES (?, ?, ?)", *key.split("/"), value)

    def back_up(self):
        """Returns a function that restores it."""
        copy = self.folder / "backup.db"
        self.sql("VACUUM INTO ?", str(copy))

        def restore():
            for file in self.own.glob("store.db*"):
                file.unlink()
            copy.rename(self.file)
        return restore

    def forget_epoch(self):
        self.sql("DELETE FROM epoch")


def snapshot(master):
    with Link(master.port) as link:
        return ask(link, messages().RequestMasterState())
