"""Unmodified Spark in queues. One task failure that Spark counts would fail any of these jobs."""

import tempfile
from pathlib import Path

import pytest

from cluster import conf_flags, gpu_settings
from jobs.steered import NUMBERS_PER_TASK
from operators import cli, cli_json
from processes import wait_for
from queues import apply, cores_by_queue, queues
from sleepers import SLEEPER, sleeper_pid
from spark import JVM_TIMEOUT_S, SMALL_JOB, Stage, sparks
from spark_java import NEWEST, Submission, start_stock_worker, wait_for_output

STRICT = {"spark.task.maxFailures": 1}
QUEUE = "spark.executorEnv.FIRESTEEL_QUEUE"
PRIORITY = "spark.executorEnv.FIRESTEEL_PRIORITY"
REST = {"spark.master.rest.enabled": "true"}
RPC = {"spark.master.rest.enabled": "false"}
PREEMPTING = "preemption.after 0s\npreemption.grace 1s\nqueue.urgent.weight 1\n"


class Gate:
    """Tasks sign in here, and wait until it is open."""

    def __init__(self, job):
        self.folder = Path(tempfile.mkdtemp(prefix="stage", dir=job.folder))
        (self.folder / "attempts").touch()
        self.open = (self.folder / "gate").touch

    def attempts(self):
        return len((self.folder / "attempts").read_text().split())

    def wait_for(self, attempts):
        wait_for(lambda: self.attempts() >= attempts, f"{attempts} tasks", JVM_TIMEOUT_S)


def wait_for_reason(cluster, id, reason):
    wait_for(lambda: reason in cli(cluster, "explain", id).stdout, f"{id} to say {reason!r}")


@pytest.mark.parametrize("spark", sparks(), ids=str)
def test_a_job_that_is_preempted_in_mid_shuffle_gives_the_right_result(lone_cluster, spark):
    cluster = lone_cluster
    cluster.start_masters(1)
    spark.start_worker(cluster, cores=2)
    apply(cluster, PREEMPTING + "queue.batch.weight 1\n")
    submission = Submission(cluster, spark, {**STRICT, QUEUE: "batch", "spark.cores.max": 2},
                            mode="client")
    job = submission.run().register()
    maps, reduces = Gate(job), Gate(job)
    receive = job.send("shuffle", str(maps.folder), str(reduces.folder), 2)
    maps.wait_for(2)
    maps.open()
    reduces.wait_for(2)

    urgent = cluster.submit("--queue", "urgent", "--", *SLEEPER)
    sleeper_pid(cluster, urgent)
    assert set(job.executors()) == {0}
    wait_for_output(submission.submitter, f"driver {urgent}, in queue urgent, needed the room")
    reduces.open()
    assert sorted(receive()) == [sum(range(key, 2 * NUMBERS_PER_TASK, 2)) for key in (0, 1)]
    assert maps.attempts() > 2 and reduces.attempts() > 2


def test_a_cap_holds_for_dynamic_allocation_and_a_profile(lone_cluster):
    cluster, spark = lone_cluster, sparks()[NEWEST]
    cluster.start_masters(1)
    spark.start_worker(cluster, cores=4, settings=gpu_settings(cluster, "a", "b"))
    apply(cluster, "queue.etl.max.cores 1\nqueue.etl.max.gpu 0\nqueue.ml.max.gpu 1\n")
    job = Submission(cluster, spark, {
        **STRICT, QUEUE: "etl", PRIORITY: 5, "spark.cores.max": 4,
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "true",
        "spark.dynamicAllocation.executorIdleTimeout": "1s"}, mode="client").run().register()
    assert cluster.entry(job.id)["priority"] == 5

    gate = Gate(job)
    receive = job.send("run", str(gate.folder), 3)
    wait_for_reason(cluster, job.id, "queue etl is at its cap of 1 core")
    gate.open()
    assert [result["executor"] for result in receive()] == [0, 0, 0]
    wait_for(lambda: cores_by_queue(cluster) == {}, "the executor to be given back")

    receive = job.send("inspect_profile", 2, "600m", 1)
    wait_for_reason(cluster, job.id, "queue etl can never run it")
    cli(cluster, "move", job.id, "--queue", "ml")
    assert len(receive()["gpus"]) == 1
    usage = cli_json(cluster, "usage", "--by", "queue")["rows"]
    assert {row["queue"]: row["gpu_hours"] > 0 for row in usage} == {"etl": False, "ml": True}


def test_a_driver_and_its_app_count_as_one_also_on_a_stock_worker(lone_cluster):
    cluster, spark = lone_cluster, sparks()[NEWEST]
    cluster.start_masters(1)
    apply(cluster, PREEMPTING + "queue.one.max.apps 1\nqueue.one.users ada\n")
    over_rpc = Submission(cluster, spark, {**STRICT, **RPC}, USER="ada")
    start_stock_worker(cluster, spark, 2)
    job = over_rpc.run().register()
    over_rest = Submission(cluster, spark, {**REST, QUEUE: "one"})
    stage = Stage(job, tasks=1)
    assert cluster.entry(job.id)["queue"] == "one" and queues(cluster)["one"]["running"] == 1
    assert over_rest.exit_status() == 0
    second = cli_json(cluster, "drivers")[1]["id"]
    wait_for_reason(cluster, second, "queue one is at its cap of 1 app")

    # A stock worker runs only Spark, so it takes a Spark driver to preempt the executor.
    script = cluster.folder / "brief.py"
    script.write_text("from pyspark import SparkContext\nSparkContext().stop()\n")
    urgent = cluster.submit(script, "--queue", "urgent", *conf_flags(SMALL_JOB))
    wait_for(lambda: cluster.entry(urgent)["state"] == "FINISHED", "its end", JVM_TIMEOUT_S)
    assert cluster.state()["completedapps"][0]["queue"] == "urgent"
    assert 0 not in stage.finish(attempts=2)

    job.exit(0)
    job = over_rest.run().register()
    wait_for(lambda: cluster.entry(job.id)["cores"] == 1, "an executor under max.apps")
    assert cluster.entry(job.id)["queue"] == "one" and queues(cluster)["one"]["running"] == 1


def test_an_unknown_queue_is_refused_in_words_that_the_user_sees(lone_cluster):
    cluster, spark = lone_cluster, sparks()[NEWEST]
    cluster.start_masters(1)
    apply(cluster, "queue.etl.weight 1\n")
    submissions = [Submission(cluster, spark, {QUEUE: "elt"}, mode="client"),
                   Submission(cluster, spark, {QUEUE: "elt", **RPC}),
                   Submission(cluster, spark, {QUEUE: "elt", **REST})]
    submissions[0].run().send("inspect")
    for submission in submissions:
        wait_for_output(submission.submitter, r"no queue \W+elt\W+ the queues are etl, default")
    assert submissions[0].exit_status() != 0 and submissions[1].exit_status() != 0
    assert cli_json(cluster, "apps") == cli_json(cluster, "drivers") == []
