"""A refused dial shows that a Spark peer is dead only if its address has answered before."""

import itertools
import re
import socket
import struct
from contextlib import ExitStack

import pytest

from faults import NEVER, RECOVERY_TIMEOUT, WORKER_TIMEOUT, ids
from processes import TIMEOUT_S, SAMPLES, wait_for
from releases import wait_to_receive
from secured import SECRET, start_masters, write_properties
from spark import sparks
from spark_java import NEWEST, Submission, start_stock_worker
from web import metrics

FRAMES = SAMPLES / "spark" / "4.1.2"
NO_TIMEOUTS = {WORKER_TIMEOUT: 600, RECOVERY_TIMEOUT: NEVER}
SASL = {"spark.authenticate": "true"}
SCHEMES = {"open": {}, "sasl": SASL, "crypto": {**SASL, "spark.network.crypto.enabled": "true"}}

# The recorded registration, the port in it, the master's reply, and the state of one that is gone.
KINDS = {"driver": ("RegisterApplication", 17220, b"RegisteredApplication", "FINISHED"),
         "worker": ("worker-0", 17100, b"RegisteredWorker", "DEAD")}


def warnings_about(master, port):
    return [line for line in master.log().splitlines() if "WARN" in line and f":{port}" in line]


class ReplayedPeer(ExitStack):
    """Registers with the frames of a real one, and a port of its own. close() is its death."""

    def __init__(self, cluster, kind, listens):
        super().__init__()
        sample, recorded_port, reply, self.state_when_gone = KINDS[kind]
        self.port = cluster.ports.take()
        frames = (FRAMES / f"{sample}.bin").read_bytes()
        frames = frames.replace(struct.pack(">i", recorded_port), struct.pack(">i", self.port))
        frames = frames.replace(b"%d" % recorded_port, b"%05d" % self.port)
        if listens:
            listener = self.enter_context(socket.create_server(("127.0.0.1", self.port)))
        link = self.enter_context(socket.create_connection(("127.0.0.1", cluster.leader().port)))
        link.sendall(frames)
        wait_to_receive(link, reply)
        self.id = (ids(cluster.state()["activeapps"])[-1] if kind == "driver" else
                   cluster.worker_entry(self)["id"])
        if listens:
            self.answer_check_existence(listener)

    @staticmethod
    def answer_check_existence(listener):
        listener.settimeout(TIMEOUT_S)
        with listener.accept()[0] as link:
            wait_to_receive(link, b"CheckExistence")
            link.sendall((FRAMES / "Boolean.bin").read_bytes())
            while link.recv(4096):  # the master hangs up once it has read the reply
                pass


def kill_unseen(rig, peer):
    """Kills the peer and the leader, so that only the next leader can notice the peer's death."""
    rig.submit("--", "true")  # its commit includes, or follows, the one that stores the answer
    leader = rig.leader()
    leader.freeze()
    peer.close()
    leader.kill()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("fault", ["closed link", "failover"])
def test_only_a_peer_that_once_answered_is_removed_when_it_refuses(rig, kind, fault):
    leader = rig.start_masters(2, NO_TIMEOUTS)
    with ReplayedPeer(rig, kind, listens=False) as unreachable, \
            ReplayedPeer(rig, kind, listens=True) as reachable:
        wait_for(lambda: warnings_about(leader, unreachable.port), "a warning")
        assert warnings_about(leader, reachable.port) == []
        if fault == "failover":
            kill_unseen(rig, reachable)
        else:
            unreachable.close()
            rig.wait_for_state(unreachable.id, "UNKNOWN")
            reachable.close()

        # The master dials the unreachable one first, so by now that dial has been refused too.
        rig.wait_for_state(reachable.id, reachable.state_when_gone)
        assert rig.entry(unreachable.id)["state"] == "UNKNOWN"


def complaints(process):
    """A JVM's warnings and errors, less the one that Hadoop logs at every start."""
    return [line for line in process.log().splitlines()
            if re.search(r" (WARN|ERROR) |Exception", line) and "NativeCodeLoader" not in line]


@pytest.mark.parametrize("spark, scheme", zip(sparks(), itertools.cycle(SCHEMES)), ids=str)
def test_real_peers_answer_quietly_and_their_death_is_noticed_at_once(
        lone_cluster, monkeypatch, spark, scheme):
    cluster, security = lone_cluster, SCHEMES[scheme]
    if security:
        master = start_masters(cluster, 1, {**NO_TIMEOUTS, **security})
        flags = ["--properties-file", write_properties(cluster, settings=security)]
        monkeypatch.setenv("_SPARK_AUTH_SECRET", SECRET)
    else:
        master, flags = cluster.start_masters(1, NO_TIMEOUTS), []
    submission = Submission(cluster, spark, mode="client", flags=flags)
    worker = start_stock_worker(cluster, spark, 1, security)
    job = submission.run().register()
    job.wait_for_executors(0)
    wait_for(lambda: metrics(master)["firesteel_master_links"] == 2, "both probes to end")

    assert "does not answer" not in master.log()
    assert complaints(submission.submitter) == [] and complaints(worker) == []
    submission.submitter.kill()
    cluster.wait_for_state(job.id, "FINISHED")
    worker.kill()
    cluster.wait_for_worker(worker, "DEAD")


def test_a_real_driver_that_cannot_be_dialled_is_not_ended_by_a_refusal(rig):
    leader = rig.start_masters(2, NO_TIMEOUTS)
    port = rig.ports.take()
    job = Submission(rig, sparks()[NEWEST], {
        "spark.driver.bindAddress": "127.0.0.1", "spark.driver.host": "127.0.7.8",
        "spark.driver.port": port}, mode="client").run().register()
    wait_for(lambda: warnings_about(leader, port), "a warning")
    with ReplayedPeer(rig, "driver", listens=True) as reachable:
        kill_unseen(rig, reachable)

    # The new leader dials the older app first, so by now that dial has been refused too.
    rig.wait_for_state(reachable.id, "FINISHED")
    assert rig.entry(job.id)["state"] == "UNKNOWN" and job.process.running()
