"""Two releases of real Spark on one worker, and a Spark that is newer than we know."""

import struct

from operators import cli
from relay import Relay
from spark import QUICK_JVM, STEERED_JOB, Stage, sparks
from spark_java import NEWEST, OLDEST, Submission, wait_for_output

HOMES = "spark.firesteel.worker.sparkHomes"


def uses(pid, spark):
    with open(f"/proc/{pid}/cmdline", "rb") as command:
        return bytes(spark.home / "jars") in command.read()


def test_two_releases_run_side_by_side_on_one_worker(cluster):
    old, new = sparks()[OLDEST], sparks()[NEWEST]
    first = cluster.start_masters(2)
    worker = cluster.add_worker(cores=4, SPARK_HOME=new.home, SPARK_LOCAL_IP="127.0.0.1")
    worker.configure({}).start().wait_for_log("registered with the leader")
    jobs = {spark: spark.submit(cluster) for spark in (old, new)}
    assert "1 worker has no Spark 3." in cli(cluster, "explain", jobs[old].id).stdout

    worker.configure({HOMES: old.home}).reload()
    stages = [Stage(job, tasks=1) for job in jobs.values()]
    cluster.kill_leader()
    assert cluster.worker_entry(worker)["sparkversions"] == [new.version, old.version]
    assert [stage.finish() for stage in stages] == [{0}, {0}]
    for spark, job in jobs.items():
        assert uses(job.executors()[0], spark)
        job.stop()

    cluster.start_candidate(first)  # over RPC, spark-submit needs every master
    for through_rest in ("false", "true"):
        submission = Submission(cluster, old, {"spark.master.rest.enabled": through_rest})
        job = submission.run().register()
        assert job.version == old.version and uses(job.wait_for_executors(0)[0], old)
        job.exit(0)


def test_a_spark_whose_messages_we_cannot_read_is_told_so_in_its_own_log(lone_cluster):
    master, spark = lone_cluster.start_masters(1), sparks()[NEWEST]
    relay = Relay(lone_cluster.ports, master.port)

    def as_a_later_spark(chunk):
        before, name, after = chunk.partition(b"deploy.ApplicationDescription")
        if not name:
            return chunk
        return before + name + struct.pack(">q", 42) + after[8:].replace(b"maxCores", b"topCores")
    relay.requests.edit = as_a_later_spark
    try:
        flags = [*spark.flags(lone_cluster), "--master", f"spark://127.0.0.1:{relay.port}"]
        driver = lone_cluster.start_process(
            "spark-submit", [spark.spark_submit, *flags, STEERED_JOB, lone_cluster.folder],
            spark.environment(lone_cluster, SPARK_SUBMIT_OPTS=QUICK_JVM))
        reason = wait_for_output(driver, "Application has been killed. Reason: (.*)")[1]
    finally:
        relay.cut()
    assert 'has no field "maxCores"; Spark 3.3 to 4.1 is supported' in reason
