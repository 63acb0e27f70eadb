"""Executors that come and go under a real driver: on demand, and through decommissioning."""

import signal

import pytest

from cluster import gpu_settings
from processes import wait_for
from spark import Stage
from spark_java import (NEWEST, OLDEST, Submission, one_spark_unless_full, start_stock_worker,
                        wait_for_output)
from web import post

DYNAMIC = {
    "spark.cores.max": 8,
    "spark.dynamicAllocation.enabled": "true",
    "spark.dynamicAllocation.shuffleTracking.enabled": "true",
    "spark.dynamicAllocation.executorIdleTimeout": "1s",
}
DECOMMISSION = {"spark.decommission.enabled": "true"}


def fail_over_while_waiting(cluster, submission, job, profile, *request):
    """Kills the leader once the driver has asked for an executor, which it does only once.

    Returns a function that waits for the job's answer to `request`.
    """
    receive = job.send(*request)
    wait_for_output(submission.submitter, f"total will be 1 for resource profile id: {profile}")
    cluster.kill_leader()
    return receive


def wait_until_idle(cluster, job):
    wait_for(lambda: cluster.entry(job.id)["cores"] == 0, "the driver to give its executors back")
    job.wait_for_executors()


@pytest.mark.parametrize("spark", one_spark_unless_full(NEWEST), ids=str)
def test_dynamic_allocation_and_profiles_outlive_leaders(cluster, spark):
    cluster.start_masters()
    submission = Submission(cluster, spark, DYNAMIC, mode="client")
    job = submission.run().register()

    receive = fail_over_while_waiting(cluster, submission, job, 0, "inspect")
    spark.start_worker(cluster, cores=4)
    assert receive()["executor"] == 0
    stage = Stage(job, tasks=2)
    assert cluster.entry(job.id)["cores"] == 2
    assert len(stage.finish()) == 2
    wait_until_idle(cluster, job)

    if not spark.version.startswith("3.3."):  # 3.3 refuses profiles on Standalone
        receive = fail_over_while_waiting(
            cluster, submission, job, 1, "inspect_profile", 2, "600m", 2)
        spark.start_worker(cluster, settings=gpu_settings(cluster, "a", "b"))
        seen = receive()
        assert sorted(seen["gpus"]) == ["a", "b"]
        assert "-Xmx600M" in seen["options"]
        wait_for_output(submission.submitter, f"{job.id}/{seen['executor']} on .* with 2 core")
        wait_until_idle(cluster, job)


@pytest.mark.parametrize("spark", one_spark_unless_full(OLDEST), ids=str)
def test_tasks_finish_on_decommissioned_workers(lone_cluster, spark):
    cluster = lone_cluster
    master = cluster.start_masters(1, DECOMMISSION)
    ours = spark.start_worker(cluster, cores=1, settings=DECOMMISSION)
    submission = Submission(cluster, spark, {**DECOMMISSION, "spark.cores.max": 2}, mode="client")
    stock = start_stock_worker(cluster, spark, 1, DECOMMISSION)
    job = submission.run().register()
    stage = Stage(job, tasks=2)

    def check_decommissioned(worker):
        (number,) = job.executors_on(worker)
        wait_for_output(submission.submitter, f"{job.id}/{number} decommissioned")
        assert cluster.worker_entry(worker)["state"] == "DECOMMISSIONED"

    ours.child.send_signal(signal.SIGPWR)
    check_decommissioned(ours)
    assert cluster.worker_entry(stock)["state"] == "ALIVE"
    assert post(master.web_port, "/workers/kill/", "host=127.0.0.1").status == 200
    check_decommissioned(stock)
    wait_for_output(stock, "Decommission worker")

    assert stage.finish() == {0, 1}
    spare = spark.start_worker(cluster, cores=1)
    job.wait_for_executors(2)
    assert job.executors_on(spare) == {2}
