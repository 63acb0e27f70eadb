"""The output and the results of programs, through `run`, `submit --wait` and `logs`."""

import contextlib
import json
import os
import shutil
import signal
import subprocess

import pytest

from cluster import program
from native import messages, model
from operators import cli, cli_json, documented_keys, gated, on_terminal, start_cli
from processes import TIMEOUT_S, clean_environment, wait_for
from scripted_leader import ScriptedLeader
from sleepers import SLEEPER, sleeper_pid, wait_for_end

WHO = "$FIRESTEEL_EXECUTOR_ID"


@pytest.fixture
def small(lone_cluster):
    lone_cluster.start_masters(1, {"spark.deploy.maxExecutorRetries": 2})
    lone_cluster.start_worker(cores=3)
    return lone_cluster


@contextlib.contextmanager
def piped(cluster, *arguments):
    with subprocess.Popen([program(), *map(str, arguments)], stdout=subprocess.PIPE,
                          env=clean_environment(FIRESTEEL_MASTER=cluster.url)) as child:
        try:
            yield child
        finally:
            child.kill()


def test_one_executor_s_output_comes_byte_for_byte(small):
    file = small.folder / "bytes"
    file.write_bytes(os.urandom(3 << 20))
    with piped(small, "run", "--", "cat", file) as run:
        assert run.communicate(timeout=TIMEOUT_S)[0] == file.read_bytes()
    assert run.returncode == 0


def test_several_executors_share_each_stream_in_whole_lines(small):
    script = f"printf 'out '; sleep 0.1; echo {WHO}; printf 'err %s' {WHO} >&2"
    result = cli(small, "run", "--executors", 3, "--", "sh", "-c", script)
    assert sorted(result.stdout.splitlines()) == ["out 0", "out 1", "out 2"]
    notes = result.stderr.splitlines()
    for number in range(3):
        assert f"err {number}" in notes
    assert "is EXITED" in notes[-1]

    assert cli(small, "logs", "app").stdout == "out 0\nout 1\nout 2\n"
    assert cli(small, "logs", "app/1").stderr == "err 1"
    assert "[2] err 2\n[2] out 2\n" in on_terminal(small, "logs", "app")
    lines = [json.loads(line) for line in cli(small, "logs", "--json", "app/2").stdout.splitlines()]
    assert [list(line) for line in lines] == [documented_keys("line")] * 2
    assert [line["line"] for line in lines] == ["err 2", "out 2"]
    assert "no executor 3" in cli(small, "logs", "app/3", status=1).stderr


@pytest.mark.parametrize("flags", [[], ["--label"]])
def test_very_long_lines_of_several_executors_come_unchanged(small, flags):
    size = 5 << 20
    script = f"head -c {size} /dev/zero | tr '\\0' {WHO}; echo; echo end"
    output = cli(small, "run", "--executors", 2, *flags, "--", "sh", "-c", script).stdout
    expected = [(f"[{number}] " if flags else "") + text
                for number in "01" for text in (number * size, "end")]
    lines = output.splitlines()
    assert sorted(map(len, lines)) == sorted(map(len, expected))
    assert set(lines) == set(expected)


@pytest.mark.parametrize("flags, runs", [([], 2), (["--retries", 0], 1)])
def test_run_gives_up_with_the_status_of_the_last_executor(small, flags, runs):
    result = cli(small, "run", *flags, "--", "sh", "-c", "echo tried; exit 7", status=7)
    assert result.stdout == "tried\n" * runs


def test_run_ends_its_executors_when_nobody_reads_any_more(small):
    with piped(small, "run", "--", "sh", "-c", "while echo $$; do sleep 0.02; done") as run:
        pid = int(run.stdout.readline())
        run.stdout.close()
        assert run.wait(TIMEOUT_S) == 128 + signal.SIGPIPE
    wait_for_end(pid)


def test_run_needs_no_stdout(small):
    closed = ["sh", "-c", 'exec "$@" >&-', "sh", program(), "run", "--master", small.url]
    assert small.start_process("run", [*closed, "--", "echo", "unheard"]).wait() == 0


def test_run_answers_a_new_leader_while_its_reader_stalls(cluster):
    cluster.start_masters(2)
    cluster.start_worker()
    command, open_gate = gated(cluster, "seq 200000", "echo end")
    with piped(cluster, "run", "--", *command) as run:
        assert run.stdout.readline() == b"1\n"
        [id] = cluster.stored("apps")
        cluster.kill_leader()
        cluster.wait_for_state(id, "RUNNING")
        open_gate()
        assert run.stdout.read().decode().split() == [*map(str, range(2, 200001)), "end"]
        assert run.wait(TIMEOUT_S) == 0


def test_run_shows_an_executor_of_which_it_hears_only_the_end(small):
    id = cli(small, "run", "--no-output", "--", "echo", "missed").stderr.split()[3]
    with ScriptedLeader() as leader, piped(leader, "run", "--", "true") as run:
        link = leader.accept()
        link.receive_until("register_application")
        link.tell(messages().RegisteredApplication(app_id=id))
        link.tell(messages().ExecutorUpdated(completed_executors=1, status={
            "state": model().PROCESS_EXITED, "exit_code_known": True}))
        link.answer("request_details", messages().DetailsResponse(app={
            "id": id, "executors": [{"worker_web_ui_url": small.workers[0].web_url}]}))
        link.answer("unregister_application", messages().Answer(success=True))
        assert run.communicate(timeout=TIMEOUT_S)[0] == b"missed\n"


def test_run_reports_every_end_that_it_missed_in_a_failover(cluster):
    cluster.start_masters(2)
    cluster.start_worker()
    command, open_gate = gated(cluster, "echo started", "true")
    run = cluster.start_app("--executors", 2, "--", *command)
    run.wait_for_log("started", count=2)
    run.freeze()
    cluster.kill_leader()
    open_gate()
    wait_for(lambda: cluster.entry(run.id)["cores"] == 0, "both executors to end")
    run.thaw()
    assert (run.wait(), run.log().count("is EXITED")) == (0, 2)


def test_submit_waits_and_logs_follow_through_a_failover(cluster):
    cluster.start_masters(2)
    command, open_gate = gated(cluster, "echo before", "echo after; exit 5")
    submit = start_cli(cluster, "submit", "--wait", "--", *command)
    submit.wait_for_log("no worker is registered")
    id = submit.log().split()[0]
    assert "no logs" in cli(cluster, "logs", id).stderr
    logs = start_cli(cluster, "logs", "-f", id)
    cluster.start_worker()
    logs.wait_for_log("before")

    cluster.kill_leader()
    open_gate()
    assert (submit.wait(), logs.wait()) == (5, 0)
    assert [line for line in logs.log().splitlines() if "firesteel:" not in line] == [
        "before", "after"]
    assert cli(cluster, "logs", "-n", 1, id).stdout == "after\n"


def test_a_driver_whose_state_is_unknown_has_not_ended(lone_cluster):
    def details(state, **rest):
        return messages().DetailsResponse(driver={"id": "d", "name": "n", "state": state, **rest})

    with ScriptedLeader() as leader:
        submit = lone_cluster.start_process(
            "submit", [program(), "submit", "--master", leader.url, "--wait", "--", "true"])
        link = leader.accept()
        link.answer("request_submit_driver",
                    messages().SubmitDriverResponse(success=True, driver_id="d"))
        link.answer("request_details", details(model().DRIVER_UNKNOWN, waiting_reason="why"))
        link.answer("request_details", details(model().DRIVER_FINISHED, ended_ms=1))
        assert submit.wait() == 0
        assert "d is UNKNOWN: why\n" in submit.log()

    with ScriptedLeader() as leader, piped(leader, "explain", "d") as explain:
        leader.accept().answer("request_details", details(model().DRIVER_UNKNOWN))
        assert explain.communicate(timeout=TIMEOUT_S)[0] == b"d (n) is UNKNOWN\n"


def test_the_last_lines_may_start_many_pages_back(small):
    id = small.submit("--", "seq", "-f", "%099g", 30000)
    small.wait_for_state(id, "FINISHED")
    for count in 10000, 20000, 29999, 40000:
        lines = cli(small, "logs", "-n", count, id).stdout.splitlines()
        assert lines == [f"{number:099}" for number in range(1, 30001)][-count:]


def test_logs_follow_a_supervised_driver_to_its_next_worker(small):
    id = small.submit("--supervise", "--", *SLEEPER)
    logs = start_cli(small, "logs", "-f", id)
    first = sleeper_pid(small, id)
    logs.wait_for_log(f"{first}\n")
    second = small.start_worker()
    small.workers[0].kill()
    output = second.work_dir / id / "stdout"
    logs.wait_for_log(wait_for(lambda: output.exists() and output.read_text(), "its next run"))
    cli(small, "kill", id)
    assert logs.wait() == 1
    assert logs.log().count(f"cannot read the logs of {id} from {small.workers[0].web_url}") == 1


@pytest.mark.parametrize("command, status, state", [
    (["true"], 0, "FINISHED"), (["sh", "-c", "kill -9 $$"], 137, "FAILED"),
    (["/no/such/program"], 1, "ERROR")])
def test_submit_wait_exits_with_the_driver_s_result(small, command, status, state):
    assert cli_json(small, "submit", "--wait", "--", *command, status=status)["state"] == state


def test_logs_that_cannot_be_read_are_an_error_that_says_why(small):
    [worker] = small.workers
    id = cli(small, "submit", "--wait", "--", "echo", "hello").stdout.strip()
    with open("/dev/full", "w") as full:
        assert subprocess.run([program(), "logs", "--master", small.url, id], stdout=full,
                              env=clean_environment()).returncode == 1
    shutil.rmtree(worker.work_dir / id)
    assert f"cannot read the logs of {id}" in cli(small, "logs", id, status=1).stderr
    worker.kill()
    assert f"{worker.web_url}: it does not answer" in cli(small, "logs", id, status=1).stderr
