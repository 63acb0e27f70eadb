"""spark-submit --deploy-mode cluster over Spark's RPC, with drivers on our own workers."""

import pytest

from cluster import gpu_settings
from processes import wait_for
from spark import JVM_TIMEOUT_S, QUICK_JVM, Stage
from spark_java import (CLIENT_FAILED, NEWEST, OLDEST, WAITING, Submission,
                        kill_with_client, one_spark_unless_full, start_client)


# Spark 3 cannot start on Java 17 unless it is given its module flags.
@pytest.mark.parametrize("spark", one_spark_unless_full(OLDEST), ids=str)
def test_submitters_and_queued_drivers_outlive_a_leader(cluster, spark):
    first = cluster.start_masters(2, {"spark.deploy.maxDrivers": 1})
    spark.start_worker(cluster, cores=4, settings=gpu_settings(cluster, "7", "8"))
    running = Submission(cluster, spark, {**WAITING, "spark.driver.resource.gpu.amount": 2})
    cluster.wait_for_state(running.id, "RUNNING")
    queued = Submission(cluster, spark)
    job = running.run().register()
    assert job.ask("gpus") == ["7", "8"]
    stage = Stage(job, tasks=1)
    assert "Current state is not alive: STANDBY" in running.submitter.log()
    assert queued.exit_status() == 0
    assert f"State of {queued.id} is SUBMITTED" in queued.submitter.log()

    cluster.kill_leader()
    cluster.start_candidate(first)
    assert stage.finish() == {0}
    assert cluster.entry(running.id)["mainclass"] == "Steered"
    assert cluster.entry(queued.id)["state"] == "SUBMITTED"
    assert running.submitter.running()
    job.exit(0)
    cluster.wait_for_state(running.id, "FINISHED")

    victim = queued.run()
    client = kill_with_client(cluster, spark, queued.id)
    victim.wait_for_end()
    cluster.wait_for_state(queued.id, "KILLED")
    assert client.wait(JVM_TIMEOUT_S) == running.exit_status() == 0
    assert f"State of driver {running.id} is FINISHED" in running.submitter.log()
    assert cluster.stored("drivers") == []


@pytest.mark.parametrize("spark", one_spark_unless_full(NEWEST), ids=str)
def test_a_driver_gets_all_it_was_given_and_its_submitter_hears_of_trouble(lone_cluster, spark):
    cluster = lone_cluster
    cluster.start_masters(1)
    spark.start_worker(cluster)
    texts = ["", "a b", "'\"\n", "café 🔥", "{{CORES}}", "é" * 33000, *map(str, range(50))]
    variables = {f"V{number}": text for number, text in enumerate(texts)}
    options = [f"-Do{number}={number}" for number in range(50)]
    settings = {**WAITING, "spark.driver.extraJavaOptions": " ".join([QUICK_JVM, *options])}
    desk = {"SPARK_PUBLIC_DNS": "desk", "SPARK_CONF_DIR": "/desk/conf", "HOSTNAME": "desk"}
    failing = Submission(cluster, spark, settings, arguments=texts, **variables, **desk)
    lost = Submission(cluster, spark, jar="file:/no/such.jar")
    refused = start_client(cluster, spark, "--cores", 0, "launch", cluster.url, "file:/a.jar", "A")
    unknown = kill_with_client(cluster, spark, "driver-0")

    job = failing.run()
    job.exit(3)
    assert job.launch["arguments"] == texts
    assert variables.items() <= job.launch["environment"].items()
    assert not desk.items() & job.launch["environment"].items()
    own_id = f"-Dspark.executorEnv.FIRESTEEL_APP_DRIVER_ID={failing.id}"
    assert job.launch["options"][-51:] == [*options, own_id]
    assert "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED" in job.launch["options"]

    for client, cause in [
            (refused, "a driver's cores must be from 1"),
            (unknown, "Driver driver-0 has already finished or does not exist"),
            (lost.submitter, f"{lost.id} is ERROR: "),
            (failing.submitter, f"{failing.id} is FAILED: Command exited with code 3")]:
        assert client.wait(JVM_TIMEOUT_S) == CLIENT_FAILED
        assert cause in client.log()
    assert "/no/such.jar" in lost.submitter.log().split("is ERROR: ")[1].splitlines()[0]


@pytest.mark.parametrize("spark", one_spark_unless_full(NEWEST), ids=str)
def test_a_supervised_driver_keeps_its_id_wherever_it_runs(lone_cluster, spark):
    cluster = lone_cluster
    cluster.start_masters(1)
    first = spark.start_worker(cluster)
    submission = Submission(cluster, spark, WAITING, flags=["--supervise"])
    submission.run().exit(1)
    assert submission.run(1).is_on(first)

    first.kill()
    cluster.wait_for_state(submission.id, "RELAUNCHING")
    submission.run(1).wait_for_end()
    second = spark.start_worker(cluster)
    assert submission.run(2).is_on(second)

    third = spark.start_worker(cluster)
    assert second.terminate() == 0
    assert submission.run(3).is_on(third)
    assert submission.submitter.running()

    kill_with_client(cluster, spark, submission.id)
    submission.run(3).wait_for_end()
    assert submission.exit_status() == 0
    assert f"State of driver {submission.id} is KILLED" in submission.submitter.log()
    wait_for(lambda: cluster.state()["coresused"] == 0, "its core to be free")
    assert submission.runs() == 4
