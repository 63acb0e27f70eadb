"""A disk that hangs holds up only what needs that disk.

The hung disk is a FUSE mount that no server answers, in a mount namespace of the test's own.
"""

import contextlib
import ctypes
import os
import signal

from hosts import tell_in_isolation
from native import Link, messages, model
from processes import read_proc, wait_for
from web import metrics, send
from workers import end_of, output_of, read_log, shell, submit

FREE_BYTES = "firesteel_worker_disk_free_bytes"
MNT_DETACH = 2


@contextlib.contextmanager
def hung(folder):
    """Every call that touches `folder` hangs until the `with` statement ends, and then fails."""
    libc = ctypes.CDLL(None, use_errno=True)
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0".encode()
        assert libc.mount(b"hung", bytes(folder), b"fuse", 0, options) == 0, ctypes.get_errno()
        try:
            yield
        finally:
            libc.umount2(bytes(folder), MNT_DETACH)


def hang_a_scratch_disk(cluster):
    disk, spark = cluster.folder / "disk", cluster.folder / "spark"
    disk.mkdir()
    (spark / "jars").mkdir(parents=True)
    cluster.start_masters(1)
    worker = cluster.add_worker(SPARK_HOME=spark)
    worker.env["SPARK_LOCAL_DIRS"] = str(disk)
    worker.start().wait_for_log("registered with the leader")

    with hung(disk), Link(cluster.leader().port) as link:
        link.send(messages().RegisterApplication(
            token="t", description=model().ApplicationDescription(
                command=model().Command(main_class="Main"),
                default_profile=model().Profile(cores=1, target=1))))
        app = link.receive_until("registered_application").registered_application.app_id
        wait_for(lambda: worker.json().get("executors"), "the launch that will hang")
        assert output_of(cluster, worker, shell("echo alive")) == "alive\n"
        link.send(messages().UnregisterApplication(app_id=app), 1)
        [end] = wait_for(lambda: worker.json()["finishedexecutors"], "the launch to be killed")
        assert end["state"] == "KILLED"


def test_a_hung_scratch_disk_holds_up_only_the_executors_that_need_it(tmp_path):
    tell_in_isolation(hang_a_scratch_disk, tmp_path, namespaces=["--mount"])


def disk_reader_of(worker):
    children = read_proc(worker.pid, f"task/{worker.pid}/children").split()
    [pid] = [int(pid) for pid in children if b"--read-disk" in read_proc(int(pid), "cmdline")]
    return pid


def hang_the_work_disk(cluster):
    cluster.start_masters(1)
    worker = cluster.start_worker()
    id = submit(cluster, shell("echo kept"))
    end_of(worker, id)
    query = f"driverId={id}&logType=stdout"
    assert metrics(worker)[FREE_BYTES] > 0

    with hung(worker.work_dir), contextlib.closing(
            send(worker.web_port, "GET", f"/log?{query}")) as waiting:
        samples = metrics(worker)
        assert samples["firesteel_worker_registered"] == 1 and FREE_BYTES not in samples
        os.kill(disk_reader_of(worker), signal.SIGKILL)
        assert waiting.getresponse().status == 503
    assert read_log(worker, query).data == b"kept\n"
    assert metrics(worker)[FREE_BYTES] > 0


def test_a_hung_work_disk_holds_up_only_the_logs(tmp_path):
    tell_in_isolation(hang_the_work_disk, tmp_path, namespaces=["--mount"])
