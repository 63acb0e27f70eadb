"""Unmodified Spark through two failovers. It is one long test, as each JVM is slow to start."""

import os
import signal

import pytest

from processes import wait_for
from spark import Stage, sparks

# By default, a driver counts an executor that it has killed for another five seconds.
PROMPT_REMOVAL = {"spark.standalone.executorRemoveDelayOnDisconnection": "100ms"}


def fail_over_under(cluster, job):
    """Kills the leader while each executor runs a task. Returns the next leader."""
    executors = job.executors()
    stage = Stage(job, tasks=len(executors))
    leader = cluster.kill_leader()
    cluster.wait_for_state(job.id, "RUNNING")
    assert cluster.entry(job.id)["cores"] == len(executors)
    assert stage.finish() == set(executors)
    assert job.executors() == executors
    return leader


def check_newcomer(cluster, job, newcomer):
    assert cluster.stored("apps") == [job.id, newcomer.id]
    assert Stage(newcomer, tasks=1).finish() == {0}


def check_cleaned_up(cluster, driver, still_stored):
    cluster.wait_for_state(driver.id, "FINISHED")
    wait_for(lambda: not driver.executors(), f"the executors of {driver.id} to end")
    wait_for(lambda: cluster.stored("apps") == still_stored, f"the znode of {driver.id} to go")


@pytest.mark.parametrize("spark", sparks(), ids=str)
def test_a_job_outlives_two_leaders(cluster, spark):
    cluster.start_masters()
    for _ in range(2):
        spark.start_worker(cluster, cores=2)
    queued = cluster.submit("--cores", 3, "--", "true")

    job = spark.submit(cluster, {"spark.cores.max": 2, **PROMPT_REMOVAL})
    assert job.version == spark.version
    assert cluster.stored("apps") == [job.id]
    assert [master.json()["activeapps"] for master in cluster.masters[1:]] == [[], []]
    first = job.wait_for_executors(0, 1)

    # The second master replaces an executor that dies, and takes a new driver.
    assert fail_over_under(cluster, job) is cluster.masters[1]
    os.kill(first[0], signal.SIGKILL)
    assert job.wait_for_executors(1, 2)[1] == first[1]
    in_python = spark.start_in_python(cluster)
    check_newcomer(cluster, job, in_python)
    in_python.stop()
    check_cleaned_up(cluster, in_python, still_stored=[job.id])

    # The third gives and takes executors on request, and takes a new driver too.
    assert fail_over_under(cluster, job) is cluster.masters[2]
    assert job.ask("request_executors", 2)
    assert job.ask("kill_executor", 2)
    job.wait_for_executors(1)
    wait_for(lambda: cluster.entry(job.id)["cores"] == 1, "the worker to report that end")
    assert job.ask("request_executors", 1)
    doomed = spark.submit(cluster)
    assert job.wait_for_executors(1, 3)[1] == first[1]
    assert Stage(job, tasks=2).finish() == {1, 3}
    check_newcomer(cluster, job, doomed)
    doomed.process.kill()
    check_cleaned_up(cluster, doomed, still_stored=[job.id])

    job.stop()
    check_cleaned_up(cluster, job, still_stored=[])
    assert "unregistered it" in cluster.leader().log().split(f"app {job.id} is FINISHED")[1]
    wait_for(lambda: cluster.state()["coresused"] == 0, "the workers to report those ends")

    assert cluster.entry(queued)["state"] == "SUBMITTED"
    assert cluster.stored("drivers") == [queued]
    cluster.start_worker(cores=3)
    cluster.wait_for_state(queued, "FINISHED")
    wait_for(lambda: cluster.stored("drivers") == [], "the driver's znode to go")
