"""A supervised streaming job keeps its JVMs through a restart of every daemon and a new secret."""

import json
import os
import signal

from cluster import firesteel
from processes import jvms_below, wait_for
from secured import SECRET, use_token, write_properties
from spark import JVM_TIMEOUT_S, sparks
from spark_java import NEWEST, Submission
from workers import KEEP_WORK, restart

NEW_SECRET = "made-up-and-new"
JOB = {"spark.cores.max": 2, "spark.sql.shuffle.partitions": 2, "spark.task.maxFailures": 1}


class Site:
    def __init__(self, rig, spark):
        self.rig = rig
        self.secret, self.accepted = rig.folder / "secret", rig.folder / "accepted"
        self.write_secrets(SECRET)
        settings = {"spark.authenticate": "true", "spark.authenticate.secret.file": self.secret,
                    "spark.firesteel.acceptedSecrets.file": self.accepted,
                    "spark.network.crypto.enabled": "true"}
        for _ in range(3):
            use_token(rig.start_master(settings))
        for _ in range(2):
            use_token(spark.start_worker(rig, settings={**settings, **KEEP_WORK}))
        properties = write_properties(rig, settings={"spark.network.crypto.enabled": "true"})
        self.job = Submission(rig, spark, JOB, main_class="Streaming",
                              flags=["--supervise", "--properties-file", properties])

    def write_secrets(self, main, *accepted):
        self.secret.write_text(f"{main}\n")
        self.accepted.write_text("".join(f"{secret}\n" for secret in accepted))

    def reload(self, main, *accepted):
        self.write_secrets(main, *accepted)
        for daemon in self.rig.masters + self.rig.workers:
            assert "settings are reloaded" in daemon.reload()
            use_token(daemon, main)

    def batches(self):
        path = self.job.folder / "batches"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def wait_for_batches(self):
        """The second of two more batches began after this call."""
        wanted = len(self.batches()) + 2
        wait_for(lambda: len(self.batches()) >= wanted, "the stream to go on", JVM_TIMEOUT_S)

    def on_other_secret(self):
        status = firesteel("status", "--json", "--master", self.rig.url, "--secret-file",
                           self.secret)
        return json.loads(status.stdout)["ids_on_other_secret"]

    def restart_every_daemon(self, stop):
        for worker in self.rig.workers:
            restart(worker, stop)
        for master in self.rig.masters:
            master.child.send_signal(stop)
            master.wait()
            self.rig.start_candidate(master)
        self.wait_for_batches()


def test_a_streaming_job_outlasts_all_maintenance(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(3)
    site = Site(rig, sparks()[NEWEST])
    site.wait_for_batches()
    app = site.batches()[0][0]

    def jvms():
        return {pid: folder for worker in rig.workers
                for pid, folder in jvms_below(worker.work_dir).items()}
    wait_for(lambda: len(jvms()) == 3, "the driver and both executors")
    before, workers = jvms(), {worker["id"] for worker in rig.state()["workers"]}

    site.restart_every_daemon(signal.SIGTERM)
    for server in rig.zookeeper.servers:
        server.kill()
        rig.zookeeper.start()
    site.reload(SECRET, NEW_SECRET)
    site.reload(NEW_SECRET, SECRET)
    site.restart_every_daemon(signal.SIGKILL)
    rig.wait_for_state(app, "RUNNING")
    wait_for(lambda: site.on_other_secret() == [app], "only the app to use the old secret")

    assert jvms() == before
    assert {worker["id"] for worker in rig.state()["workers"]} == workers
    assert all(id == app and int(counted) == int(largest) + 1
               for id, counted, largest in site.batches())

    # Once the driver has been restarted, with the new secret, the old one can go.
    [driver] = [pid for pid, folder in before.items() if folder.name == site.job.id]
    os.kill(driver, signal.SIGKILL)
    wait_for(lambda: site.batches()[-1][0] != app, "the next app's first batch", JVM_TIMEOUT_S)
    assert site.on_other_secret() == []
    site.reload(NEW_SECRET)
    rig.kill_leader()
    site.wait_for_batches()
    rig.wait_for_state(site.batches()[-1][0], "RUNNING")
    assert all(int(counted) == int(largest) + 1 for _, counted, largest in site.batches())
