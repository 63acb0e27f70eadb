"""Drains with a deadline, and drains that are kept through restarts."""

import json

import pytest

from cluster import check_one_line, firesteel
from faults import ask, finish, registration
from hosts import tell_in_isolation
from native import Link, messages, model
from operators import cli, cli_json, start_cli
from processes import FULL, ROOT, is_running, wait_for
from spark import JVM_TIMEOUT_S, QUICK_JVM, Stage, sparks
from spark_java import NEWEST, start_stock_worker

NO_RETRIES = {"spark.task.maxFailures": 1}
SHUFFLE = {"spark.shuffle.service.enabled": "true"}
SHUFFLER = ROOT / "tests" / "e2e" / "jobs" / "shuffler.py"


def test_a_deadline_outlives_its_leader_and_moves_all_but_an_unsupervised_driver(rig):
    rig.start_masters(2)
    worker = rig.start_worker(cores=3)
    app = rig.start_resident("executor")
    supervised = rig.submit("--supervise", "--memory", "1m", "--", *rig.ledger.job("supervised"))
    unsupervised = rig.submit_recorded("unsupervised")
    [staying] = rig.ledger.wait_for_runs("unsupervised")
    rig.ledger.wait_for_runs("supervised")
    spare = rig.worker_entry(rig.start_worker())["id"]

    drain = start_cli(rig, "drain", "--deadline", "2s", "--wait", worker.address)
    drain.wait_for_log(f"driver {unsupervised}, which is not supervised")
    assert f"executor {app.id}/0\n" in drain.log() and f"driver {supervised}\n" in drain.log()
    deadline = rig.worker_entry(worker)["draindeadline"]
    rig.kill_leader()

    for name in "executor", "supervised":
        old, new = rig.ledger.wait_for_runs(name, 2)
        assert new.worker == spare and not is_running(old.pid)
    drain.wait_for_log(": 1\n")
    assert cli_json(rig, "show", staying.worker)["drain_deadline_ms"] == deadline
    assert drain.running() and is_running(staying.pid)
    finish(staying)
    finish(rig.ledger.runs("executor")[1])
    assert (drain.wait(), app.wait()) == (0, 0)


@pytest.mark.parametrize("run_to_completion", [False, True])
def test_the_next_leader_reports_a_killed_executor_as_lost(rig, run_to_completion):
    """The executor exits with 0, after the drain that killed it is undone and its leader dead."""
    leader = rig.start_masters(2)
    worker = rig.start_worker()
    script = 'trap "touch $0/told" TERM; touch $0/up; until [ -e $0/go ]; do sleep 0.05; done'
    request = registration("app", ["sh", "-c", script, str(rig.folder)], executors=1)
    request.description.run_to_completion = run_to_completion
    with Link(leader.port) as app, Link(leader.port) as operator:
        app_id = ask(app, request).app_id
        wait_for((rig.folder / "up").exists, "the executor")
        assert ask(operator, messages().DecommissionWorkersOnHosts(hosts=["127.0.0.1"])).success
        cli(rig, "drain", "--deadline", 0, worker.address)
        wait_for((rig.folder / "told").exists, "SIGTERM")
        cli(rig, "drain", "--undo", worker.address)
        leader = rig.kill_leader()

    with Link(leader.port) as app:
        app.send(messages().MasterChangeAcknowledged(app_id=app_id, token="app"))
        (rig.folder / "go").touch()
        update = app.receive_until("executor_updated").executor_updated
        while update.status.state == model().PROCESS_DECOMMISSIONED:
            update = app.receive_until("executor_updated").executor_updated
    assert (update.status.state, update.completed_executors) == (model().PROCESS_LOST, 0)


def test_a_kept_drain_outlasts_restarts_until_it_is_undone(rig):
    rig.start_masters(2)
    worker, neighbour = rig.start_worker(), rig.start_worker()
    assert "--keep drains a whole host" in cli(rig, "drain", "--keep", worker.address,
                                               status=1).stderr
    assert not any(entry["drained"] for entry in cli_json(rig, "workers"))
    assert neighbour.terminate() == 0
    rig.wait_for_worker(neighbour, "DEAD")
    assert "until that is undone" in cli(rig, "drain", "--keep", worker.address).stdout
    driver = rig.submit_recorded("driver", seconds=0)

    worker.kill()
    rig.kill_leader()
    rebooted = rig.start_worker()  # with another id and port
    assert rig.worker_entry(rebooted)["drainkept"]
    assert "drained" in cli(rig, "explain", driver).stdout

    cli(rig, "drain", "--undo", "127.0.0.1")
    rig.wait_for_state(driver, "FINISHED")
    late = rig.start_worker()
    assert "drained" not in rig.worker_entry(late)

    cli(rig, "drain", "--keep", "127.0.0.1")
    assert cli(rig, "drain", "--undo", late.address).stdout.count("no longer drained") == 2


def test_a_host_that_is_down_can_be_kept_drained(lone_cluster):
    cluster = lone_cluster
    cluster.start_masters(1)
    worker = cluster.start_worker()
    assert worker.terminate() == 0
    cluster.wait_for_worker(worker, "DEAD")
    cli(cluster, "drain", "--keep", "--wait", "127.0.0.1")
    cluster.start_worker()

    header, _, row = cli(cluster, "workers").stdout.splitlines()
    version = firesteel("--version").stdout.split()[-1]
    assert "ALIVE,DRAINED" in row
    assert (header.split()[-1], row.split()[-1]) == ("VERSION", version)


@pytest.mark.parametrize("flags, cause", [
    (["--deadline", "soon"], "--deadline"),
    (["--deadline", "25d"], "24d"),
    (["--deadline", "1m", "--undo"], "--deadline does not go with --undo"),
    (["--keep", "--undo"], "--keep does not go with --undo"),
])
def test_bad_flags_are_named(lone_cluster, flags, cause):
    lone_cluster.add_master()
    check_one_line(firesteel("drain", "--master", lone_cluster.url, *flags, "w"), 2, cause)


def drain_shuffle_service(cluster, spark):
    """The service listens on every address, so this needs a network of its own."""
    folder = cluster.folder
    cluster.start_masters(1)
    worker = spark.start_worker(cluster, JAVA_TOOL_OPTIONS=QUICK_JVM, settings=SHUFFLE)
    flags = spark.flags(cluster, {
        **NO_RETRIES, **SHUFFLE, "spark.ui.enabled": "true",
        "spark.dynamicAllocation.enabled": "true",
        "spark.dynamicAllocation.shuffleTracking.enabled": "false",
        "spark.dynamicAllocation.executorIdleTimeout": "2s"})
    job = cluster.start_process(
        "spark-submit", [spark.spark_submit, *flags, SHUFFLER, folder], spark.environment(cluster))
    wait_for((folder / "first.json").exists, "the shuffle", JVM_TIMEOUT_S)
    app_id = json.loads((folder / "first.json").read_text())["id"]
    wait_for(lambda: cluster.worker_entry(worker)["coresused"] == 0, "the executor to end")

    drain = start_cli(cluster, "drain", "--wait", worker.address)
    drain.wait_for_log(f"shuffle files of {app_id}")
    cli(cluster, "drain", "--deadline", 0, worker.address)
    assert (drain.wait(), worker.terminate()) == (0, 0)
    spark.start_worker(cluster, JAVA_TOOL_OPTIONS=QUICK_JVM, settings=SHUFFLE)
    (folder / "go").touch()
    assert job.wait(JVM_TIMEOUT_S) == 0
    assert json.loads((folder / "second.json").read_text())["total"] == sum(range(100))
    assert (folder / "maps").read_text() == "ran\n" * 4  # they were computed again


class TestUnderSpark:
    __test__ = FULL

    @pytest.mark.parametrize("spark, stock", [
        *((spark, False) for spark in sparks()), (sparks()[NEWEST], True)], ids=str)
    def test_a_deadline_in_mid_run_fails_no_job(self, cluster, spark, stock):
        cluster.start_masters(2)
        worker = (start_stock_worker(cluster, spark, 2) if stock else
                  spark.start_worker(cluster, cores=2))
        job = spark.submit(cluster, {**NO_RETRIES, "spark.cores.max": 2})
        job.wait_for_executors(0, 1)
        stage = Stage(job, tasks=2)
        spark.start_worker(cluster, cores=2)

        cli(cluster, "drain", "--deadline", "3s", worker.address)
        cluster.kill_leader()
        [drained] = cli_json(cluster, "drain", "--wait", worker.address)
        assert (drained["version"] == "stock") == stock
        wait_for(lambda: len(stage.attempts()) == 4, "both tasks to start again", JVM_TIMEOUT_S)
        assert stage.finish(attempts=2) <= {2, 3}

    def test_a_task_may_finish_before_the_deadline(self, lone_cluster):
        cluster, spark = lone_cluster, sparks()[NEWEST]
        cluster.start_masters(1)
        worker = spark.start_worker(cluster, cores=1)
        job = spark.submit(cluster, {**NO_RETRIES, "spark.decommission.enabled": "true"})
        stage = Stage(job, tasks=1)
        spark.start_worker(cluster, cores=1)

        drain = start_cli(cluster, "drain", "--deadline", "1h", "--wait", worker.address)
        drain.wait_for_log(f"executor {job.id}/0")
        wait_for(lambda: 1 in job.executors(), "a replacement")
        assert stage.finish() == {0}
        assert drain.wait(JVM_TIMEOUT_S) == 0
        assert Stage(job, tasks=1).finish() == {1}

    def test_shuffle_files_are_waited_for_until_a_deadline(self, tmp_path):
        tell_in_isolation(drain_shuffle_service, tmp_path, sparks()[NEWEST])
