"""Unmodified Spark on what our worker provides: a GPU, log links and the shuffle service.

Spark's shuffle service listens on every address, so the test runs in a network namespace that
has only loopback.
"""

import json
import os
import signal

import pytest

from cluster import HTTP, gpu_settings
from hosts import tell_in_isolation
from processes import ROOT, jvms_below, read_proc, wait_for
from sleepers import wait_for_end
from spark import JVM_TIMEOUT_S, QUICK_JVM, Stage
from spark_java import NEWEST, OLDEST, Submission, one_spark_unless_full
from web import metrics
from workers import KEEP_WORK, restart

JOB = ROOT / "tests" / "e2e" / "jobs" / "shuffler.py"
SHUFFLE = {"spark.shuffle.service.enabled": "true"}
SHUFFLE_FILES = "firesteel-scratch-*/*/blockmgr-*/*/shuffle_*"
LISTENS = "the shuffle service listens"
STARTED = "Started daemon with process name: "


def service_pid(worker):
    [pid] = jvms_below(worker.work_dir / "shuffle-service")
    return pid


def service_log(worker):
    """What the service has logged since it last started. Spark 3.3 logs to stdout."""
    logs = [log.read_text() for log in worker.work_dir.glob("shuffle-service/*/std*")]
    return "".join(log.rpartition(STARTED)[2] for log in logs if STARTED in log)


def result_of(job, path):
    wait_for(lambda: path.exists() or not job.running(), path.name, JVM_TIMEOUT_S)
    return json.loads(path.read_text())


def run_shuffle_job(cluster, spark):
    folder = cluster.folder
    cluster.start_masters(1)
    worker = spark.start_worker(cluster, JAVA_TOOL_OPTIONS=QUICK_JVM, settings={
        **SHUFFLE, **KEEP_WORK, **gpu_settings(cluster, "7")})
    assert worker.log().index(LISTENS) < worker.log().index("registered with the leader")

    flags = spark.flags(cluster, {
        **SHUFFLE, "spark.ui.enabled": "true",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "false",
        "spark.dynamicAllocation.executorIdleTimeout": "2s",
        "spark.executor.resource.gpu.amount": 1, "spark.task.resource.gpu.amount": 1})
    job = cluster.start_process(
        "spark-submit", [spark.spark_submit, *flags, JOB, folder], spark.environment(cluster))
    first = result_of(job, folder / "first.json")
    executor = first["executors"]["0"]
    assert executor["resources"] == {"gpu": {"name": "gpu", "addresses": ["7"]}}
    with HTTP.open(executor["executorLogs"]["stderr"]) as page:
        assert "Spark Executor Command:" in page.read().decode()

    # The files are still served after their executor has ended, and both the worker and the
    # service have restarted. Another worker's clean-up in the gap leaves them alone.
    wait_for(lambda: not worker.json()["executors"], "the idle executor to end")
    service = service_pid(worker)
    worker.kill()
    (folder / "firesteel-scratch-~").mkdir()
    neighbour = cluster.start_worker()
    neighbour.wait_for_log("firesteel-scratch-~, which was left behind")
    neighbour.terminate()
    restart(worker)
    worker.wait_for_log(LISTENS, count=2)
    assert service_pid(worker) == service and list(folder.glob(SHUFFLE_FILES))
    os.kill(service, signal.SIGKILL)
    worker.wait_for_log(LISTENS, count=3)
    assert metrics(worker)["firesteel_worker_shuffle_service_up"] == 1
    assert first["id"] in service_log(worker) and " removed" not in service_log(worker)
    (folder / "go").touch()
    assert result_of(job, folder / "second.json")["total"] == first["total"] == sum(range(100))
    assert (folder / "maps").read_text() == "ran\n" * 2
    assert job.wait() == 0
    wait_for(lambda: not list(folder.glob(SHUFFLE_FILES)), "the shuffle files to go")

    # The service forgets the app, and does not read it back from its database at a restart.
    removed = f"Application {first['id']} removed"
    wait_for(lambda: removed in service_log(worker), "the service to forget the app")
    service = service_pid(worker)
    worker.argv += ["--conf", "spark.shuffle.io.backLog=99"]
    restart(worker)
    wait_for(lambda: not service_log(worker).startswith(f"{service}@")
             and "on port" in service_log(worker), "the service to start again")
    service = service_pid(worker)
    assert b"backLog=99" in read_proc(service, "cmdline")
    assert first["id"] not in service_log(worker)

    worker.kill()
    cluster.stop_keepers()
    wait_for_end(service)
    wait_for(lambda: not list(folder.glob("firesteel-scratch-*")), "the scratch folder to go")


@pytest.mark.parametrize("spark", one_spark_unless_full(NEWEST), ids=str)
def test_shuffle_files_outlive_their_executor(tmp_path, spark):
    tell_in_isolation(run_shuffle_job, tmp_path, spark)


@pytest.mark.parametrize("spark", one_spark_unless_full(OLDEST), ids=str)
def test_a_driver_and_its_executor_outlive_their_worker(lone_cluster, spark):
    cluster = lone_cluster
    cluster.start_masters(1)
    worker = spark.start_worker(cluster, settings=KEEP_WORK)
    submission = Submission(cluster, spark)
    job = submission.run().register()
    stage = Stage(job, tasks=1)
    jvms = jvms_below(worker.work_dir)
    for stop in (signal.SIGTERM, signal.SIGKILL):
        restart(worker, stop)
    assert stage.finish() == {0}
    assert len(jvms) == 2 and jvms_below(worker.work_dir) == jvms

    assert list(cluster.folder.glob("firesteel-scratch-*/executor-*"))
    job.exit(0)
    cluster.wait_for_state(submission.id, "FINISHED")
    wait_for(lambda: not list(cluster.folder.glob("firesteel-scratch-*/executor-*")),
             "its scratch folder to go")


def test_a_worker_does_not_start_without_its_shuffle_service(lone_cluster):
    master = lone_cluster.start_masters(1)
    no_spark = lone_cluster.folder / "empty"
    for port, environment, reason in [
        (lone_cluster.ports.take(), {}, "needs SPARK_HOME"),
        (master.port, {"SPARK_HOME": no_spark}, "spark.shuffle.service.port: cannot listen"),
        (lone_cluster.ports.take(), {"SPARK_HOME": no_spark}, "SPARK_HOME holds no Spark"),
    ]:
        worker = lone_cluster.add_worker(
            settings={**SHUFFLE, "spark.shuffle.service.port": port}, **environment).start()
        assert worker.wait() == 1
        assert reason in worker.log()
    assert lone_cluster.state()["workers"] == []
