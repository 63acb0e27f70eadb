"""Unmodified Spark with the secret."""

import pytest

from hosts import tell_in_isolation
from secured import SECRET, check_unseen, daemon_settings, start_masters, write_properties
from spark import QUICK_JVM, Stage, sparks
from spark_java import NEWEST, SHUFFLE, Submission, run_with_shuffle_service, start_stock_worker

CRYPTO = {"spark.network.crypto.enabled": "true", "spark.network.crypto.saslFallback": "false"}
SCHEMES = {"sasl": {}, "crypto-1": CRYPTO,
           "crypto-2": {**CRYPTO, "spark.network.crypto.authEngineVersion": 2}}
KINDS = [("client", "ours"), ("cluster", "ours"), ("cluster", "stock")]
# Each Spark meets each scheme, and the kinds of job take turns.
CASES = [
    (spark, scheme, *KINDS[(i + j) % len(KINDS)])
    for i, spark in enumerate(sparks()) for j, scheme in enumerate(SCHEMES)
    if scheme != "crypto-2" or spark.version >= "3.5"]


@pytest.mark.parametrize("spark, scheme, mode, kind", CASES, ids=str)
def test_a_job_outlives_its_leader(cluster, monkeypatch, spark, scheme, mode, kind):
    security = SCHEMES[scheme]
    start_masters(cluster, 2, security)
    properties = write_properties(cluster, settings={
        **security, "spark.executorEnv.COPY": SECRET})
    submission = Submission(cluster, spark, mode=mode, flags=["--properties-file", properties],
                            ANOTHER_COPY=SECRET)
    if kind == "stock":
        monkeypatch.setenv("_SPARK_AUTH_SECRET", SECRET)
        worker = start_stock_worker(cluster, spark, 2, {"spark.authenticate": "true", **security})
    else:
        worker = spark.start_worker(cluster, settings={**daemon_settings(cluster), **security})
    job = submission.run().register()
    stage = Stage(job, tasks=1)

    cluster.kill_leader()
    cluster.wait_for_state(job.id, "RUNNING")
    cluster.wait_for_worker(worker, "ALIVE")
    assert stage.finish() == {0}
    check_unseen(cluster)
    job.exit(0)
    cluster.wait_for_state(job.id, "FINISHED")


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_driver_with_a_wrong_secret_is_kept_out(lone_cluster, scheme):
    cluster = lone_cluster
    master = start_masters(cluster, 1, SCHEMES[scheme])
    properties = write_properties(cluster, secret="another", settings=SCHEMES[scheme])
    submission = Submission(cluster, sparks()[NEWEST], flags=["--properties-file", properties])
    assert submission.exit_status() != 0
    assert "do not hold the same spark.authenticate.secret" in master.log()
    assert "do not hold the same spark.authenticate.secret" in submission.submitter.log()
    assert cluster.state()["activedrivers"] == []


def use_shuffle_service(cluster, spark):
    """The submitter names only the secret: the master adds what else the driver needs."""
    start_masters(cluster, 1, CRYPTO)
    settings = daemon_settings(cluster)
    spark.start_worker(cluster, JAVA_TOOL_OPTIONS=QUICK_JVM,
                       settings={**settings, **CRYPTO, **SHUFFLE})
    run_with_shuffle_service(cluster, cluster.workers[0], settings)
    check_unseen(cluster)


@pytest.mark.parametrize("spark", sparks(), ids=str)
def test_the_shuffle_service_and_a_native_submission_get_the_secret(tmp_path, spark):
    tell_in_isolation(use_shuffle_service, tmp_path, spark)  # the service listens on every address
