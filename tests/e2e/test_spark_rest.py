"""Real Spark applications, submitted through REST."""

import sys
import tempfile
from pathlib import Path

import pytest

from processes import FULL, wait_for
from relay import Relay
from spark import JVM_TIMEOUT_S, SMALL_JOB, STEERED_JOB, Stage, Steered, sparks
from spark_java import NEWEST, OLDEST, Submission, one_spark_unless_full, spark_submit
from web import create, status


@pytest.mark.parametrize("spark", one_spark_unless_full(NEWEST), ids=str)
def test_spark_submit_needs_one_url_and_its_jar_survives_a_failover(cluster, spark):
    cluster.start_masters(3)
    down, first, second = cluster.masters
    down.kill()
    assert cluster.leader() is first
    submission = Submission(cluster, spark, {"spark.master.rest.enabled": "true"})
    assert submission.exit_status() == 0
    [id] = cluster.stored("drivers")

    assert cluster.kill_leader() is second
    spark.start_worker(cluster)
    run = submission.run().register()
    addresses = ",".join(master.address for master in (first, second, down))
    assert f"-Dspark.master=spark://{addresses}" in run.launch["options"]
    assert Stage(run, 1).finish() == {0}

    cluster.start_candidate(down)
    assert '"driverState" : "RUNNING"' in spark_submit(cluster, spark, "--status", id)
    assert f"Kill request for {id} submitted" in spark_submit(cluster, spark, "--kill", id)
    cluster.wait_for_state(id, "KILLED")
    run.wait_for_end()


class Submitted:
    """A driver's process, as REST tells of it."""

    def __init__(self, cluster, id):
        self.cluster = cluster
        self.name = id

    def state(self):
        return status(self.cluster.leader().rest_port, self.name).json["driverState"]

    def running(self):
        return self.state() in ("SUBMITTED", "RUNNING")


def submit_python(cluster, as_resource, port=None):
    """Returns the steered job in cluster mode, once it has registered."""
    folder = Path(tempfile.mkdtemp(prefix="python", dir=cluster.folder))
    script = {"appResource": STEERED_JOB.as_uri(), "mainClass": None} if as_resource else {}
    port = port or cluster.leader().rest_port
    reply = create(
        port, "create-pyspark", {**SMALL_JOB, "spark.master": f"spark://127.0.0.1:{port}"},
        appArgs=[*([] if as_resource else [str(STEERED_JOB)]), str(folder)],
        environmentVariables={"PYSPARK_PYTHON": sys.executable, "PYTHONDONTWRITEBYTECODE": 1},
        **script)
    return Steered(cluster, folder, Submitted(cluster, reply.json["submissionId"])).register()


@pytest.mark.parametrize("as_resource", [False, True] if FULL else [False])
@pytest.mark.parametrize("spark", one_spark_unless_full(OLDEST), ids=str)
def test_pyspark_runs_on_the_cluster_through_a_failover(cluster, spark, as_resource):
    cluster.start_masters(2)
    conf = cluster.folder / "conf"
    conf.mkdir()
    (conf / "spark-defaults.conf").write_text(
        "spark.master local\nspark.submit.deployMode cluster\nspark.executor.memory 3g\n")
    spark.start_worker(cluster, SPARK_CONF_DIR=conf)
    driver = submit_python(cluster, as_resource)
    app = cluster.entry(driver.id)
    assert (app["name"], app["memoryperexecutor"]) == ("py-demo", 512)

    stage = Stage(driver, 1)
    cluster.kill_leader()
    cluster.wait_for_state(driver.id, "RUNNING")
    assert stage.finish() == {0}
    driver.send("stop")
    wait_for(lambda: not driver.process.running(), "the driver to end", JVM_TIMEOUT_S)
    assert driver.process.state() == "FINISHED"


if FULL:
    def test_a_job_runs_where_the_master_is_reached_only_through_a_forwarded_port(lone_cluster):
        cluster = lone_cluster
        master = cluster.add_master({"spark.firesteel.bindAddress": "127.0.0.1"})
        master.argv += ["--host", "127.0.0.2"]  # where nothing listens
        cluster.start_candidate(master)
        relay = Relay(cluster.ports, master.port)
        sparks()[NEWEST].start_worker(cluster, url=f"spark://{relay.address}")
        driver = submit_python(cluster, False, relay.port)
        assert Stage(driver, 1).finish() == {0}
        driver.send("stop")
        cluster.wait_for_state(driver.process.name, "FINISHED")
        cluster.wait_for_state(driver.id, "FINISHED")
        relay.cut()
