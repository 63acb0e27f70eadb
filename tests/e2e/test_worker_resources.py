"""The resources that a worker offers, such as GPUs, and its decommissioning."""

import json
import signal

import pytest

from cluster import gpu_settings
from native import model
from processes import is_running, wait_for
from sleepers import SLEEPER, sleeper_pid
from web import metrics, post
from workers import gpus, output_of, shell, submit

GPU = "spark.worker.resource.gpu."
SHOW_GPUS = "echo $FIRESTEEL_RESOURCE_GPU $CUDA_VISIBLE_DEVICES"


def entry(name, addresses, component="spark.worker"):
    return {"id": {"componentName": component, "resourceName": name}, "addresses": addresses}


def configure(folder, amount=None, file=None, script=None):
    """Returns the settings for a resources file and a discovery script that have these texts."""
    settings = {} if amount is None else {f"{GPU}amount": amount}
    for key, path, text in [("spark.worker.resourcesFile", folder / "resources.json", file),
                            (f"{GPU}discoveryScript", folder / "find gpus", script)]:
        if text is not None:
            path.write_bytes(text.encode())
            path.chmod(0o700)
            settings[key] = path
    return settings


def printing(value):
    return f"#!/bin/sh\necho '{json.dumps(value)}'\n"


def test_each_gpu_goes_to_one_process(lone_cluster):
    lone_cluster.start_masters(1)
    as_saved = "\ufeff" + json.dumps([entry("fpga", ["f0"])], indent=1).replace("\n", "\r\n")
    worker = lone_cluster.start_worker(cores=4, settings=configure(
        lone_cluster.folder, 3, as_saved, printing({"name": "gpu", "addresses": ["a", 1, "c"]})))
    assert lone_cluster.state()["workers"][0]["resources"] == worker.json()["resources"] == {
        "fpga": {"name": "fpga", "addresses": ["f0"]},
        "gpu": {"name": "gpu", "addresses": ["a", "1", "c"]}}

    holder = submit(lone_cluster, shell(f"{SHOW_GPUS}; exec sleep 600"), resources=gpus(2))
    output = worker.work_dir / holder / "stdout"
    assert wait_for(lambda: output.exists() and output.read_text(), "its output") == "a,1 a,1\n"
    assert worker.json()["resourcesused"]["gpu"]["addresses"] == ["a", "1"]
    assert metrics(worker)['firesteel_worker_resources_used{resource="gpu"}'] == 2
    assert output_of(lone_cluster, worker, shell(SHOW_GPUS), resources=gpus(1)) == "c c\n"


@pytest.mark.parametrize("given, reason", [
    (dict(amount=1), "gpu.amount needs spark.worker.resource.gpu.discoveryScript"),
    (dict(amount="two"), 'spark.worker.resource.gpu.amount: "two" is not a whole number'),
    (dict(amount=2, file=json.dumps([entry("gpu", ["0"])])), "is 2, but the worker found 1"),
    (dict(file=json.dumps([entry("gpu", ["0", 0])])), 'gpu has the address "0" twice'),
    (dict(file=json.dumps([entry("gpu", "0,1")])), "the addresses of gpu are not a list"),
    (dict(file=json.dumps([entry("gpu", ["0"])] * 2)), "gpu is listed twice"),
    (dict(file=json.dumps(entry("gpu", ["0"]))), "put [ and ] around it"),
    (dict(file='[\n{"id": {}},]'), "resources.json: not JSON in UTF-8, at line 2"),
    (dict(file='[{"addresses": []}]'), "entry 1: Object item not found: id"),
    (dict(script=printing({})), "discoveryScript needs spark.worker.resource.gpu.amount"),
    (dict(amount=1, script=printing({"name": "fpga"})), 'it must print {"name": "gpu"'),
    (dict(amount=1, script="#!/bin/sh\nexit 9"), "find gpus: Child process exited with code 9"),
    (dict(amount=1, script="#!/bin/sh\r\ntrue\r\n"), "carriage return"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_worker_does_not_start_without_its_resources(lone_cluster, given, reason):
    lone_cluster.add_master()
    worker = lone_cluster.add_worker(settings=configure(lone_cluster.folder, **given)).start()
    assert worker.wait() in (1, 2)
    assert reason in worker.log()


def test_a_worker_without_spark_gets_no_jvm(lone_cluster):
    lone_cluster.start_masters(1)
    worker = lone_cluster.start_worker()
    jvm = submit(lone_cluster, model().Command(main_class="Main"))
    assert output_of(lone_cluster, worker, shell("echo plain")) == "plain\n"
    assert lone_cluster.entry(jvm)["state"] == "SUBMITTED"


def test_a_spark_home_without_spark_is_warned_of(lone_cluster):
    lone_cluster.start_masters(1)
    home = lone_cluster.folder / "spark"
    assert f"no folder {home}/jars" in lone_cluster.start_worker(SPARK_HOME=home).log()
    (home / "jars").mkdir(parents=True)
    assert "SPARK_HOME" not in lone_cluster.start_worker(SPARK_HOME=home).log()


@pytest.mark.parametrize("cause", [signal.SIGPWR, signal.SIGUSR2, "/workers/kill/"], ids=str)
def test_a_decommissioned_worker_keeps_its_work_and_tells_each_leader(lone_cluster, cause):
    enabled = {"spark.decommission.enabled": "true"}
    master = lone_cluster.start_masters(1, enabled)
    chosen = {"spark.worker.decommission.signal": "usr2"} if cause == signal.SIGUSR2 else {}
    worker = lone_cluster.start_worker(settings={**enabled, **chosen})
    id = worker.json()["id"]
    pid = sleeper_pid(lone_cluster, lone_cluster.submit("--", *SLEEPER))

    if isinstance(cause, str):
        assert post(master.web_port, cause, "host=127.0.0.1").status == 200
    else:
        worker.child.send_signal(cause)
    lone_cluster.wait_for_state(id, "DECOMMISSIONED")
    wait_for(lambda: worker.status() == "DECOMMISSIONED", "the worker to know it")
    assert lone_cluster.entry(lone_cluster.submit("--", "true"))["state"] == "SUBMITTED"
    assert is_running(pid)

    master.kill()
    master.start()
    lone_cluster.wait_for_state(id, "DECOMMISSIONED")


def test_sigpwr_does_nothing_unless_decommissioning_is_enabled(lone_cluster):
    lone_cluster.start_masters(1)
    worker = lone_cluster.start_worker()
    worker.child.send_signal(signal.SIGPWR)
    worker.wait_for_log("ignoring SIGPWR")
    assert output_of(lone_cluster, worker, shell("echo alive")) == "alive\n"


def test_a_program_that_was_given_no_gpu_sees_none(lone_cluster):
    lone_cluster.start_masters(1)
    lone_cluster.start_worker(settings=gpu_settings(lone_cluster, "0"), CUDA_VISIBLE_DEVICES="0")
    id = lone_cluster.submit("--", "sh", "-c", 'test "${CUDA_VISIBLE_DEVICES-unset}" = ""')
    lone_cluster.wait_for_state(id, "FINISHED")
