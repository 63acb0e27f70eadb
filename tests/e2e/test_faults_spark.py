"""Failovers under a real Spark driver, which checks no epoch and sends no token.

Each test covers several faults, because a JVM is slow to start.
"""

import concurrent.futures
import os
import re
import signal

import pytest

from faults import LEADER_TIMEOUT, NEVER, RECOVERY_TIMEOUT, WORKER_TIMEOUT
from processes import wait_for
from spark import JVM_TIMEOUT_S, Stage, sparks


def followed(job):
    """The address of each master that the driver has switched to, from its log."""
    return re.findall(r"Master has changed, new master is at spark://(\S+)", job.process.log())


def register_with_a_dying_leader(rig, spark):
    """Kills the leader after it stores the app, before it replies. The driver retries in 20 s."""
    (relay,) = rig.leader().route.relays
    relay.at_request("/apps/", relay.hold_replies)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        starting = pool.submit(spark.submit, rig)
        stored = wait_for(lambda: rig.stored("apps"), "the app's record", JVM_TIMEOUT_S)
        rig.kill_leader()
        job = starting.result()
    relay.heal()
    assert rig.stored("apps") == stored == [job.id]
    return job


def hold_the_next_announcement(rig, leader):
    """Has the leader prepare a MasterChanged, and holds it back.

    A leader repeats MasterChanged when a master joins, but only after a commit. This starts a
    master, and holds ZooKeeper's reply to that commit.
    """
    def commits():
        return rig.zookeeper.client().exists(rig.znode("commit")).version

    (relay,) = leader.route.relays
    before = commits()
    held = relay.at_request("/commit", relay.hold_replies)
    rig.start_candidate(rig.masters[0])
    wait_for(lambda: held() and commits() > before, "a commit")
    return relay


@pytest.mark.parametrize("story", ["quick", "slow"])
def test_a_driver_finds_the_true_leader(rig, story):
    """A deposed leader's late MasterChanged misleads the driver, and the new leader wins it back.

    The new leader repeats MasterChanged when the deposed one rejoins the election. In the slow
    story that never happens, and the driver has to wait for the repeat that comes every minute.
    """
    spark = sparks()[-1]
    _, stale, successor = [rig.start_master(relayed=True) for _ in range(3)]
    spark.start_worker(rig)
    if story == "slow":
        job = register_with_a_dying_leader(rig, spark)
        executor = 1  # the order for the first one died with the leader
    else:
        job = spark.submit(rig)
        executor = 0
        wait_for(job.executors, "the executor to start")
        rig.kill_leader()
    executors = job.wait_for_executors(executor)
    stage = Stage(job, tasks=1)

    relay = hold_the_next_announcement(rig, stale)
    rig.zookeeper.client().delete(rig.candidates()[0])
    # The successor sends MasterChanged twice. Wait for both, so that neither helps below.
    wait_for(lambda: followed(job).count(successor.address) >= 2, "the second MasterChanged")
    seen = len(followed(job))
    if story == "slow":
        relay.requests.open.clear()
    relay.replies.open.set()

    wait_for(lambda: stale.address in followed(job)[seen:], "the late MasterChanged")
    wait_for(lambda: followed(job)[-1] == successor.address, "the driver to turn back",
             JVM_TIMEOUT_S)
    relay.heal()
    stale.wait_for_status("STANDBY")
    assert stage.finish() == {executor} and job.executors() == executors
    assert job.ask("kill_executor", executor)
    job.wait_for_executors()
    job.stop()
    rig.wait_for_state(job.id, "FINISHED")
    assert "unregistered it" in successor.log()


def test_a_job_gets_a_new_executor_while_its_old_leader_is_frozen(rig):
    """The driver's link to the old leader stays open, and no timeout but the leader's runs out."""
    spark = sparks()[-1]
    # The default is too short for a sanitized master that shares its cores with starting JVMs.
    frozen = rig.start_masters(
        2, {LEADER_TIMEOUT: "2s", WORKER_TIMEOUT: NEVER, RECOVERY_TIMEOUT: NEVER})
    spark.start_worker(rig)
    job = spark.submit(rig)
    first = wait_for(job.executors, "the executor to start")[0]

    frozen.freeze()
    os.kill(first, signal.SIGKILL)
    assert Stage(job, tasks=1).finish() == {1}
    job.stop()
    rig.wait_for_state(job.id, "FINISHED")
    assert "unregistered it" in rig.leader().log()
