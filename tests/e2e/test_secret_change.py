"""The secret is changed in the manual's three steps, one daemon at a time, under running work."""

import json
import re
import tempfile
from pathlib import Path

import pytest
from kazoo.exceptions import NoAuthError

from cluster import conf_flags, firesteel, program
from faults import LEADER_TIMEOUT
from hosts import tell_in_isolation
from processes import FULL, is_running, read_proc, wait_for
from releases import releases
from secured import SECRET, bearer, daemon_settings, derive, znodes, zookeeper_as_master
from sleepers import SLEEPER, sleeper_pid
from spark import QUICK_JVM, SMALL_JOB, Stage, sparks
from spark_java import Run, build_jar, start_stock_worker
from web import get, post

OLD, NEW = SECRET, "made-up-too-" + "fedcba9876543210" * 2
BEFORE, ADDED, SWAPPED, DROPPED = [OLD], [OLD, NEW], [NEW, OLD], [NEW]  # the main secret first
SECRET_FILE = "spark.authenticate.secret.file"
ACCEPTED_FILE = "spark.firesteel.acceptedSecrets.file"
CRYPTO = {"spark.network.crypto.enabled": "true", "spark.network.crypto.saslFallback": "false"}
SHUFFLE = {"spark.shuffle.service.enabled": "true"}


def give(daemon, secrets):
    """Writes the daemon's own two files of secrets."""
    main, accepted = (daemon.folder / f"{daemon.name}.{kind}" for kind in ("secret", "accepted"))
    main.write_text(secrets[0] + "\n")
    accepted.write_text("".join(secret + "\n" for secret in secrets[1:]))
    daemon.secrets, daemon.headers = secrets, bearer(secrets[0])
    return daemon.configure({"spark.authenticate": "true", SECRET_FILE: main,
                             ACCEPTED_FILE: accepted})


def step(secrets, *daemons):
    for daemon in daemons:
        assert "the settings are reloaded" in give(daemon, secrets).reload()


def start_masters(cluster, count, settings=None):
    return [cluster.start_candidate(give(cluster.add_master(settings), BEFORE))
            for _ in range(count)]


def start_worker(cluster, **options):
    worker = give(cluster.add_worker(**options), BEFORE).start()
    worker.wait_for_log("registered with the leader")
    return worker


def with_secret(cluster, secret):
    return ["--secret-file", daemon_settings(cluster, secret)[SECRET_FILE]]


def status(cluster, secret, *flags):
    result = firesteel("status", "--master", cluster.url, *with_secret(cluster, secret), *flags)
    assert result.returncode == 0, result.stderr
    return result.stdout


def wait_for_others(cluster, secret, *ids):
    """Waits until `firesteel status` says that only these do not use the leader's main secret."""
    wait_for(lambda: set(json.loads(status(cluster, secret, "--json"))["ids_on_other_secret"])
             == set(ids), f"{ids} to be on another secret")


def fail_over(cluster):
    """Kills the leader, and starts it again once another leads. Returns that one."""
    old = cluster.leader()
    new = cluster.kill_leader()
    cluster.start_candidate(old)
    return new


def opens_store(cluster, secret):
    """Whether it can read every znode, or none. None if it can read some. An election node does
    not count, since a standby makes it with its own secrets."""
    def can_read(path):
        try:
            return bool(client.get(path))
        except NoAuthError:
            return False

    with zookeeper_as_master(cluster, cluster.leader().secrets[0]) as client:
        try:
            paths = [path for path in znodes(client, cluster.zookeeper_dir)
                     if "/election/" not in path]
        except NoAuthError:
            return None
    with zookeeper_as_master(cluster, secret) as client:
        outcomes = set(map(can_read, paths))
    return outcomes.pop() if len(outcomes) == 1 else None


def wait_for_acls(cluster):
    held = cluster.leader().secrets
    wait_for(lambda: all(opens_store(cluster, secret) == (secret in held) for secret in (OLD, NEW)),
             "the store to admit the leader's secrets alone")


def check_tokens(daemon):
    ports = [daemon.web_port] + ([daemon.rest_port] if hasattr(daemon, "rest_port") else [])
    for secret in OLD, NEW:
        read_only = {"Authorization": f"Bearer {derive('http read-only', secret)}"}
        for port in ports:
            outcomes = (get(port, "/json/", bearer(secret)).status != 401,
                        post(port, "/json/", None, read_only).status)
            assert outcomes == ((True, 403) if secret in daemon.secrets else (False, 401))


def check_unseen(cluster):
    assert not [log.name for log in cluster.folder.glob("*.log")
                if OLD in log.read_text() or NEW in log.read_text()]


def test_all_is_served_while_daemons_are_a_step_apart(cluster):
    masters = start_masters(cluster, 2)
    workers = [start_worker(cluster) for _ in range(2)]
    pid = sleeper_pid(cluster, cluster.submit(*with_secret(cluster, OLD), "--", *SLEEPER))

    def check_serves(secret):
        leader = cluster.leader()
        for daemon in masters + workers:
            check_tokens(daemon)
        id = cluster.submit(*with_secret(cluster, secret), "--", "true")
        cluster.wait_for_state(id, "FINISHED")
        for worker in workers:
            cluster.wait_for_worker(worker, "ALIVE")
        wait_for_acls(cluster)
        assert cluster.leader() is leader

    for secrets, common in (ADDED, OLD), (SWAPPED, OLD), (DROPPED, NEW):
        step(secrets, masters[0], workers[0])
        for _ in masters:
            check_serves(common)
            fail_over(cluster)
        step(secrets, masters[1], workers[1])
        check_serves(secrets[0])
        wait_for_others(cluster, secrets[0])
    assert is_running(pid)
    refused = firesteel("kill", "x", "--master", cluster.url, *with_secret(cluster, OLD),
                        "--timeout", "200ms")
    assert "does not hold the same secret" in refused.stderr
    check_unseen(cluster)


def test_status_names_who_is_behind_and_reloads_cause_no_failover(cluster):
    # Long enough for a busy machine, and yet a standby pings the leader several times.
    leader, standby = start_masters(cluster, 2, {LEADER_TIMEOUT: "5s"})
    worker = start_worker(cluster)
    worker_id = cluster.worker_entry(worker)["id"]
    app = cluster.start_app(*with_secret(cluster, OLD), "--", *SLEEPER)
    pid = sleeper_pid(cluster, app.id, 0)
    events = cluster.start_process(
        "events", [program(), "events", "-f", "--master", cluster.url, *with_secret(cluster, OLD)])
    events.wait_for_log(app.id)
    step(ADDED, leader, standby, worker)
    assert "Other secret" not in status(cluster, NEW)

    step(SWAPPED, leader)
    shown = status(cluster, NEW)
    assert re.search(rf"Other secret +used by {app.id},\s+{worker_id}\n", shown), shown
    assert re.search(rf"{standby.address} .* its main secret is not the leader's", shown), shown
    step(SWAPPED, standby, worker)
    wait_for_others(cluster, NEW, app.id)

    # Both secrets are masked in a submission, and for the read-only token in a log.
    id = cluster.submit(*with_secret(cluster, NEW), "--name", f"{OLD} {NEW}", "--",
                        "cat", worker.folder / f"{worker.name}.accepted")
    cluster.wait_for_state(id, "FINISHED")
    assert "made-up" not in json.dumps(cluster.state())
    read_only = {"Authorization": f"Bearer {derive('http read-only', NEW)}"}
    log = get(worker.web_port, f"/log?driverId={id}&logType=stdout", read_only).text
    assert "*" * len(OLD) in log

    # The app keeps its link. Any other link of the dropped secret is closed at its next request.
    step(DROPPED, leader, standby, worker)
    wait_for_acls(cluster)
    for _ in range(2):
        id = cluster.submit(*with_secret(cluster, NEW), "--", "true")
        cluster.wait_for_state(id, "FINISHED")
    assert id not in events.log()
    wait_for_others(cluster, NEW, app.id)
    assert is_running(pid) and cluster.entry(app.id)["state"] == "RUNNING"
    assert leader.log().count("elected leader") == 1 and "suspecting" not in standby.log()


def test_masters_that_were_down_take_the_steps_by_restarts(cluster):
    [master] = start_masters(cluster, 1)
    id = cluster.submit(*with_secret(cluster, OLD), "--", "true")
    for secrets in SWAPPED, DROPPED:
        master.kill()
        cluster.start_candidate(give(master, secrets))
        wait_for_acls(cluster)
        assert cluster.entry(id)["state"] == "SUBMITTED"


def test_a_standby_with_a_wrong_secret_locks_nobody_out(cluster):
    leader, standby = start_masters(cluster, 2)
    assert "the old main secret is no longer accepted" in give(standby, ["a typo"]).reload()
    cluster.submit(*with_secret(cluster, OLD), "--", "true")
    step(BEFORE, standby)
    assert fail_over(cluster) is standby
    wait_for_acls(cluster)


def test_the_file_may_be_saved_in_any_usual_way(lone_cluster):
    [master] = start_masters(lone_cluster, 1)
    file = master.folder / f"{master.name}.accepted"
    file.write_bytes(f"\ufeff{OLD}\r\n\r\n# a comment\r\n  {NEW} ".encode())
    assert "have changed: 1 besides the main one" in master.reload()
    master.secrets = ADDED
    assert get(master.web_port, "/json/", bearer("# a comment")).status == 401
    file.write_text(f"{NEW}\nanother # added today\n")
    assert "a comment needs a line of its own" in master.reload()

    for saved, cause in [(NEW.encode("utf-16"), "save it as UTF-8"), (b"\xff", "not text in UTF-8"),
                         ("\n".join("abcdefgh").encode(), "more than 7 secrets")]:
        file.write_bytes(saved)
        assert re.search(f"changed nothing: .*{ACCEPTED_FILE}: {file}.*{cause}", master.reload())
    assert "spark.authenticate needs a restart" in master.configure({}).reload()
    check_tokens(master)
    assert get(master.web_port, "/json/").status == 401


def start_job(cluster, spark, secret, settings):
    """In client mode, so that the test chooses its secret."""
    return spark.submit(cluster, {"spark.authenticate": "true",
                                  "spark.authenticate.secret": secret, **settings})


def replace_executor(job, secret):
    """Checks that the job gets a new executor, which has `secret` and runs a task."""
    [number] = job.executors()
    assert job.ask("kill_executor", number) and job.ask("request_executors", 1)
    [pid] = job.wait_for_executors(number + 1).values()
    assert f"_SPARK_AUTH_SECRET={secret}\0".encode() in read_proc(pid, "environ")
    assert Stage(job, tasks=1).finish() == {number + 1}


def change_under_shuffles(cluster, spark):
    daemons = [*start_masters(cluster, 1, CRYPTO), start_worker(
        cluster, settings={**CRYPTO, **SHUFFLE}, JAVA_TOOL_OPTIONS=QUICK_JVM,
        SPARK_HOME=spark.home, SPARK_LOCAL_IP="127.0.0.1")]
    old_job = start_job(cluster, spark, OLD, {**CRYPTO, **SHUFFLE})
    old_job.wait_for_executors(0)
    step(ADDED, *daemons)
    step(SWAPPED, *daemons)
    replace_executor(old_job, OLD)  # which fails unless it can register with the service

    runs = Path(tempfile.mkdtemp(prefix="runs", dir=cluster.folder))
    cluster.submit(*with_secret(cluster, NEW), "--class", "Steered",
                   *conf_flags({**SMALL_JOB, **SHUFFLE}), build_jar(cluster.folder), "--", runs)
    new_job = Run(cluster, runs / "0").register()
    wait_for_others(cluster, NEW, old_job.id)
    old_job.stop()
    step(DROPPED, *daemons)
    assert Stage(new_job, tasks=1).finish() == {0}
    assert daemons[1].log().count("the shuffle service listens") == 1
    wait_for(lambda: not (daemons[1].work_dir / old_job.id / ".secret").exists(),
             "the ended app's secret to be deleted")


class TestSpark:
    __test__ = FULL

    @pytest.mark.parametrize("spark, security", zip(sparks(), [CRYPTO, {}, {}, CRYPTO]), ids=str)
    def test_apps_on_either_secret_get_executors_after_failovers(self, cluster, spark, security):
        masters = start_masters(cluster, 2, security)
        worker = start_worker(cluster, settings=security, SPARK_HOME=spark.home,
                              SPARK_LOCAL_IP="127.0.0.1")
        jobs = {OLD: start_job(cluster, spark, OLD, security)}
        step(ADDED, *masters, worker)
        jobs[NEW] = start_job(cluster, spark, NEW, security)
        stages = [Stage(job, tasks=1) for job in jobs.values()]

        step(SWAPPED, masters[0], worker)
        for behind in NEW, OLD:  # the second master leads with the old secret, then the first
            leader = fail_over(cluster)
            for job in jobs.values():
                cluster.wait_for_state(job.id, "RUNNING")
            wait_for_others(cluster, NEW, jobs[behind].id,
                            *[cluster.worker_entry(worker)["id"]] * (leader is masters[1]))
        assert [stage.finish() for stage in stages] == [{0}, {0}]
        for secret, job in jobs.items():
            replace_executor(job, secret)

        jobs[OLD].stop()
        step(SWAPPED, masters[1])
        step(DROPPED, *masters, worker)
        fail_over(cluster)
        cluster.wait_for_state(jobs[NEW].id, "RUNNING")
        jobs[NEW].stop()

    @pytest.mark.parametrize("spark", [sparks()[0], sparks()[-1]], ids=str)
    def test_a_stock_worker_is_found_again_and_serves_only_its_secret(self, cluster, monkeypatch,
                                                                      spark):
        masters = start_masters(cluster, 2)
        monkeypatch.setenv("_SPARK_AUTH_SECRET", OLD)
        stock = start_stock_worker(cluster, spark, 2, {"spark.authenticate": "true"})
        monkeypatch.delenv("_SPARK_AUTH_SECRET")
        step(ADDED, *masters)
        step(SWAPPED, *masters)
        fail_over(cluster)
        cluster.wait_for_worker(stock, "ALIVE")
        wait_for_others(cluster, NEW, cluster.worker_entry(stock)["id"])

        new_job = start_job(cluster, spark, NEW, {})
        old_job = start_job(cluster, spark, OLD, {})
        assert Stage(old_job, tasks=1).finish() == {0}
        reason = firesteel("explain", new_job.id, "--master", cluster.url,
                           *with_secret(cluster, NEW)).stdout
        assert "1 worker lacks the secret that its driver has" in " ".join(reason.split())

    @pytest.mark.parametrize("spark", [sparks()[0], sparks()[-1]], ids=str)
    def test_one_shuffle_service_serves_apps_on_both_secrets(self, tmp_path, spark):
        tell_in_isolation(change_under_shuffles, tmp_path, spark)


@pytest.mark.parametrize("release", releases(), ids=str)
class TestReleases:
    __test__ = FULL  # only `tests/run --full` builds them

    def test_its_daemons_link_with_those_that_accept_two_secrets(self, cluster, release):
        def start_old(daemon):
            daemon.argv[0], daemon.secrets, daemon.headers = str(release.program), BEFORE, bearer()
            wait_for(daemon.start().json, f"{daemon.name} to answer")
            return daemon

        [ours] = start_masters(cluster, 1)
        step(ADDED, ours)
        theirs = start_old(cluster.add_master(daemon_settings(cluster)))
        workers = [start_old(cluster.add_worker(settings=daemon_settings(cluster))),
                   start_worker(cluster)]
        step(ADDED, workers[1])
        for leader in ours, theirs, ours:
            assert cluster.leader() is leader
            wait_for(lambda: cluster.state()["aliveworkers"] == 2, "both workers")
            ran = firesteel("run", "--master", cluster.url, *with_secret(cluster, OLD),
                            "--executors", 4, "--", "true")
            assert ran.returncode == 0, ran.stderr
            cluster.kill_leader()
            wait_for(leader.start().status, f"{leader.name} to answer")
