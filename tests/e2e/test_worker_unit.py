"""A job has time to exit when systemd stops the worker's unit, and when the worker crashes.

The test stands in for systemd, and takes the steps of systemd.kill(5) that the unit asks for.
"""

import os
import re
import shlex
import signal
import subprocess

import pytest

from processes import ROOT, is_running, wait_for
from sleepers import sleeper_pid, wait_for_end
from workers import shell, submit

UNIT = dict(re.findall(r"^(\w+)=(.*)$",
                       (ROOT / "deploy/systemd/firesteel-worker.service").read_text(), re.M))

# After SIGTERM it exits only when the test lets it.
SLOW_TO_EXIT = """trap 'echo >> terminated' TERM
echo $PPID > shepherd; echo $$
until test -e go; do sleep 0.01; done; touch saved"""


def stop_unit(worker, others):
    """Returns at the point where systemd would wait for `others`, or has killed them."""
    main = str(worker.pid) if worker.running() else ""
    if "ExecStop" in UNIT:
        subprocess.run(shlex.split(UNIT["ExecStop"].replace("${MAINPID}", main)), check=True)
    first = signal.Signals[UNIT.get("KillSignal", "SIGTERM")]
    worker.child.send_signal(first)
    mixed = UNIT.get("KillMode") == "mixed"
    if not (mixed and main):
        for pid in filter(is_running, others):
            os.kill(pid, signal.SIGKILL if mixed else first)


@pytest.mark.parametrize("crash", [False, True], ids=["stop", "crash"])
def test_a_job_gets_one_sigterm_and_time_to_exit(lone_cluster, crash):
    lone_cluster.start_masters(1)
    worker = lone_cluster.start_worker()
    id = submit(lone_cluster, shell(SLOW_TO_EXIT))
    folder = worker.work_dir / id
    others = [sleeper_pid(lone_cluster, id), int((folder / "shepherd").read_text())]
    if crash:
        worker.kill()
        wait_for((folder / "terminated").exists, "the job to get SIGTERM")
    stop_unit(worker, others)
    wait_for((folder / "terminated").exists, "the job to get SIGTERM")
    (folder / "go").touch()
    wait_for_end(*others)
    assert (folder / "saved").exists() and (folder / "terminated").read_text() == "\n"
    assert worker.wait() == (-signal.SIGKILL if crash else 0)
    assert int(UNIT["TimeoutStopSec"]) > 2 * 10  # for the jobs, and then the shuffle service
