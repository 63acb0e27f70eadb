"""A live cluster of stock masters and workers is taken over, in both of the manual's ways."""

import os
import signal

import pytest

from cluster import gpu_settings
from processes import wait_for
from secured import SECRET, daemon_settings, use_token, write_properties, zookeeper_as_master
from secured import znodes as all_znodes
from spark import Stage, sparks
from spark_java import NEWEST, Submission, start_stock_worker, wait_for_output
from spark_master import (BARRIER, ELECTED, TAKE_OVER, RestSubmission, latch, preview,
                          start_stock_master)

FIRST_NEW_EXECUTOR = 1000000
DYNAMIC = {"spark.dynamicAllocation.enabled": "true",
           "spark.dynamicAllocation.shuffleTracking.enabled": "true"}
CRYPTO = {"spark.network.crypto.enabled": "true"}


@pytest.fixture
def cluster(rig_with_own_zookeeper):
    """Spark asks for sessions of 60 s, and ours must wait for those to expire."""
    return rig_with_own_zookeeper(1, "maxSessionTimeout=10000")


def spark_records(cluster):
    zookeeper, folder = cluster.zookeeper.client(), f"{cluster.zookeeper_dir}/master_status"
    return {name: zookeeper.get(f"{folder}/{name}") for name in zookeeper.get_children(folder)}


def test_in_their_place_one_at_a_time(cluster):
    spark = sparks()[NEWEST]
    first, second = (cluster.add_master(TAKE_OVER) for _ in range(2))
    leader, standby = (start_stock_master(cluster, spark, place) for place in (first, second))
    worker = start_stock_worker(cluster, spark, 4, gpu_settings(cluster, "0", "1"))
    supervised = RestSubmission(cluster, spark, leader, {
        "spark.driver.supervise": "true", "spark.driver.resource.gpu.amount": 1})
    job = supervised.run().register()
    gpus = job.ask("gpus")
    stage = Stage(job, tasks=1)
    executors = job.executors()

    # These two fill the worker, so the second's app and the third driver must wait.
    ending = RestSubmission(cluster, spark, leader)
    dynamic = RestSubmission(cluster, spark, leader, DYNAMIC).run().register()
    inspection = dynamic.send("inspect")
    queued = RestSubmission(cluster, spark, leader)
    wait_for_output(leader, rf"{dynamic.id} requested executors: .* -> 1\)")

    result = preview(cluster)
    assert "WARN" not in result.stderr
    listing = result.stdout
    assert "would take over 1 worker, 2 apps and 4 drivers" in listing
    assert f"{supervised.id}  Steered, supervised, RUNNING on worker-" in listing
    assert f"{queued.id}  Steered, queued" in listing

    standby.terminate()
    cluster.start_candidate(second).wait_for_log("waiting in Spark's election")
    records = spark_records(cluster)
    second.freeze()  # so that the driver is sure to end while no master leads
    leader.terminate()
    ending.run().exit(0)
    wait_for_output(worker, f"{ending.id} exited successfully")
    second.thaw()
    cluster.start_candidate(first)

    assert cluster.entry(ending.id)["state"] == "FINISHED"
    assert cluster.entry(supervised.id)["state"] == "RUNNING"
    cluster.wait_for_state(job.id, "RUNNING")
    queued.run().exit(0)
    cluster.wait_for_state(queued.id, "FINISHED")
    assert inspection()["executor"] == FIRST_NEW_EXECUTOR
    assert cluster.worker_entry(worker)["resourcesused"]["gpu"]["addresses"] == gpus

    cluster.kill_leader()
    assert stage.finish() == {0}
    assert job.executors() == executors
    assert (supervised.runs(), ending.runs(), queued.runs()) == (1, 1, 1)
    assert spark_records(cluster) == records


def test_beside_them_with_a_secret_and_back_again(cluster, monkeypatch):
    spark = next(spark for spark in sparks() if spark.version.startswith("3.5."))
    stock = {"spark.authenticate": "true", "spark.master.rest.enabled": "false", **CRYPTO}
    secret = {"_SPARK_AUTH_SECRET": SECRET}
    old_place = cluster.add_master()
    leader = start_stock_master(cluster, spark, old_place, stock, **secret)
    with monkeypatch.context() as patch:
        patch.setenv("_SPARK_AUTH_SECRET", SECRET)
        start_stock_worker(cluster, spark, 2, stock)
    flags = ["--properties-file", write_properties(cluster, settings=CRYPTO)]
    job = Submission(cluster, spark, mode="client", flags=flags).run().register()
    queued = Submission(cluster, spark, {"spark.driver.cores": 3}, flags=flags)
    stage = Stage(job, tasks=1)
    assert queued.exit_status() == 0

    settings = {**TAKE_OVER, **daemon_settings(cluster), **CRYPTO}
    ours = use_token(cluster.start_master(settings))
    ours.wait_for_log("waiting in Spark's election")
    behind = start_stock_master(cluster, spark, cluster.add_master(), stock, **secret)
    leader.terminate()
    cluster.wait_for_state(job.id, "RUNNING")
    assert cluster.entry(queued.id)["state"] == "SUBMITTED"
    assert stage.finish() == {0}
    os.kill(job.executors()[0], signal.SIGKILL)
    job.wait_for_executors(FIRST_NEW_EXECUTOR)
    with zookeeper_as_master(cluster) as client:
        assert not [path for path in all_znodes(client, cluster.znode())
                    if SECRET.encode() in (client.get(path)[0] or b"")]

    # With all of ours gone, neither the standby nor a master that starts now may lead.
    ours.terminate()
    wait_for(lambda: len(latch(cluster)) == 2, "the barrier and the standby to be alone")
    restarted = start_stock_master(cluster, spark, old_place, stock, **secret)
    assert ELECTED not in behind.log()
    behind.terminate()
    wait_for(lambda: len(latch(cluster)) == 2, "the standby's session to expire")
    assert ELECTED not in restarted.log()

    cluster.zookeeper.client().delete(f"{cluster.zookeeper_dir}/leader_election/{BARRIER}")
    wait_for_output(restarted, "Recovery complete")
    assert Stage(job, tasks=1).finish() == {FIRST_NEW_EXECUTOR}
