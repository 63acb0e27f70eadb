"""Unmodified Spark with spark.ssl.rpc.*, which it has since 4.0."""

from hosts import tell_in_isolation
from key_stores import PASSWORD, Identity, under
from processes import clean_environment
from secured import check_unseen, daemon_settings, use_token, write_properties
from spark import QUICK_JVM, Stage, sparks
from spark_java import (NEWEST, OLDEST, SHUFFLE, Submission, run_with_shuffle_service,
                        start_stock_worker)

SPARK = sparks()[NEWEST]
CRYPTO = {"spark.network.crypto.enabled": "true", "spark.network.crypto.saslFallback": "false"}


def in_file(cluster, settings):
    """Keeps the passwords off a daemon's command line."""
    path = cluster.folder / "conf" / "spark-defaults.conf"
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    return path.parent


def start_masters(cluster, count, settings):
    environment = clean_environment(SPARK_CONF_DIR=in_file(cluster, settings))
    for _ in range(count):
        use_token(cluster.start_master(daemon_settings(cluster), environment))


def outlive_the_leader(cluster, job, worker):
    stage = Stage(job, tasks=1)
    cluster.kill_leader()
    cluster.wait_for_state(job.id, "RUNNING")
    cluster.wait_for_worker(worker, "ALIVE")
    assert stage.finish() == {0}


def check_links_ended_well(cluster):
    for daemon in cluster.masters + cluster.workers:
        assert "(TLS: " not in daemon.log() and "refusing" not in daemon.log()


def test_stores_a_secret_and_encryption_in_cluster_mode(cluster):
    authority = Identity(cluster.folder, "authority")
    stores = {**Identity(cluster.folder, "own", authority).key_store(),
              **authority.trust_store(for_java=True)}
    security = {**CRYPTO, **under("rpc.", **stores)}
    start_masters(cluster, 2, security)
    worker = SPARK.start_worker(cluster, settings=daemon_settings(cluster),
                                SPARK_CONF_DIR=in_file(cluster, security))
    properties = write_properties(cluster, settings=security)
    submission = Submission(cluster, SPARK, flags=["--properties-file", properties])
    job = submission.run().register()
    assert submission.exit_status() == 0
    outlive_the_leader(cluster, job, worker)
    check_unseen(cluster, PASSWORD)
    job.exit(0)
    cluster.wait_for_state(job.id, "FINISHED")
    check_links_ended_well(cluster)


def test_pem_and_no_secret_with_a_stock_worker(cluster):
    """The certificate has expired, which Spark does not mind since it is itself trusted."""
    security = under("rpc.", **Identity(cluster.folder, "own", expired=True).pem())
    cluster.start_masters(2, security)
    worker = start_stock_worker(cluster, SPARK, 2, security)
    job = Submission(cluster, SPARK, security, mode="client").run().register()
    outlive_the_leader(cluster, job, worker)
    job.exit(0)
    cluster.wait_for_state(job.id, "FINISHED")
    check_links_ended_well(cluster)


def test_a_submitter_without_tls_is_told_why_it_is_kept_out(lone_cluster):
    security = under("rpc.", **Identity(lone_cluster.folder, "own").pem())
    master = lone_cluster.start_master(security)
    submission = Submission(lone_cluster, sparks()[OLDEST])
    assert submission.exit_status() != 0
    for log in master.log(), submission.submitter.log():
        assert "this cluster needs TLS" in log


def use_shuffle_service(cluster):
    """The keys are inherited, and the submitter names none: the worker adds them."""
    security = {**under("", **Identity(cluster.folder, "own").key_store()), **under("rpc."),
                "spark.ssl.standalone.enabled": "false"}
    start_masters(cluster, 1, security)
    settings = daemon_settings(cluster)
    worker = SPARK.start_worker(cluster, JAVA_TOOL_OPTIONS=QUICK_JVM,
                                settings={**settings, **SHUFFLE},
                                SPARK_CONF_DIR=in_file(cluster, security))
    log = run_with_shuffle_service(cluster, worker, settings)
    assert "RPC SSL enabled" in log
    check_unseen(cluster, PASSWORD)


def test_the_shuffle_service_and_a_native_submission(tmp_path):
    tell_in_isolation(use_shuffle_service, tmp_path)  # the service listens on every address
