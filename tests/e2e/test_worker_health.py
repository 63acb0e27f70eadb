"""A worker that cannot launch says why, gets nothing, and comes back by itself."""

import shutil
from pathlib import Path

import pytest

from hosts import make_etc_writable, tell_in_isolation
from native import model
from operators import cli, cli_json
from processes import wait_for
from web import get
from workers import end_of, output_of, shell, submit

JVM = {"main_class": "org.apache.spark.deploy.worker.DriverWrapper"}


@pytest.fixture
def cluster(lone_cluster):
    lone_cluster.start_masters(1, {"spark.deploy.spreadOutDrivers": "false"})
    return lone_cluster


def fake_spark(cluster, release):
    jars = cluster.folder / f"spark {release}" / "jars"
    jars.mkdir(parents=True)
    (jars / f"spark-core_{release}.jar").touch()
    return jars.parent


def fake_jdk(cluster, name="jdk"):
    """Its `java` prints the installation that it was given, and its arguments."""
    java = cluster.folder / name / "bin" / "java"
    java.parent.mkdir(parents=True)
    java.write_text('#!/bin/sh\necho "$SPARK_HOME"; echo "$@" >&2')
    java.chmod(0o700)
    return java.parents[1]


def problem_of(cluster, worker):
    return cluster.worker_entry(worker).get("problem", "")


def test_work_goes_past_a_broken_work_folder_until_it_is_mended(cluster):
    broken, sound = cluster.start_worker(cores=4), cluster.start_worker(cores=1)
    shutil.rmtree(broken.work_dir)
    broken.work_dir.touch()
    cli(cluster, "run", "--", "true")
    assert len(sound.json()["finishedexecutors"]) == 1

    cause = f"cannot create the folder {broken.work_dir}: Not a directory"
    wait_for(lambda: problem_of(cluster, broken) == cause, "the leader to hear of it")
    ready = get(broken.web_port, "/readyz")
    assert (ready.status, ready.text.strip()) == (503, f"UNHEALTHY: {cause}")
    assert cause in get(broken.web_port, "/").text and cause in cli(cluster, "workers").stdout
    id = cluster.submit("--cores", 2, "--", "true")
    assert cause in cli(cluster, "explain", id).stdout

    broken.work_dir.unlink()
    cluster.wait_for_state(id, "FINISHED")
    assert get(broken.web_port, "/readyz").status == 200
    events = cli(cluster, "events").stdout
    assert "cannot launch anything" in events and "can launch again" in events


def test_what_fails_on_one_worker_is_tried_on_another(cluster):
    tools = cluster.folder / "tools"
    tools.mkdir()
    (tools / "tool").symlink_to(shutil.which("true"))
    workers = [cluster.add_worker(cores=2), cluster.add_worker(cores=1, PATH=tools)]
    for number, worker in enumerate(workers):
        worker.argv += ["--conf", f"spark.worker.idPattern=worker-{number}-%s-%s-%d"]
        worker.start().wait_for_log("registered with the leader")
    cli(cluster, "run", "--", "tool")
    cluster.wait_for_state(cluster.submit("--", "tool"), "FINISHED")
    for kind in ("finishedexecutors", "finisheddrivers"):
        assert [[end["state"] for end in worker.json()[kind]] for worker in workers] == [
            ["FAILED"], ["EXITED"]]
    cluster.wait_for_state(cluster.submit("--", "nowhere"), "ERROR")


def test_spark_waits_for_java_and_gets_the_installation_that_it_names(cluster):
    new, old, late = (fake_spark(cluster, release)
                      for release in ("2.13-4.1.2", "2.12-3.5.5", "2.12-3.4.1"))
    homes = "spark.firesteel.worker.sparkHomes"
    worker = cluster.add_worker(SPARK_HOME=new, JAVA_HOME=cluster.folder / "jdk")
    worker.configure({homes: f"{cluster.folder}/absent, {old} ,"}).start()
    worker.wait_for_log("registered with the leader")
    assert f"no folder {cluster.folder}/absent/jars" in worker.log()
    assert "jdk/bin/java: No such file" in problem_of(cluster, worker)

    def submit_for(version):
        named = model().Variable(name="FIRESTEEL_SPARK_VERSION", value=version)
        return submit(cluster, model().Command(**JVM, environment=[named]))
    ids = {new: submit_for(""), old: submit_for("3"), late: submit_for("3.4")}
    assert output_of(cluster, worker, shell("echo no Java")) == "no Java\n"
    own_java = model().Variable(name="JAVA_HOME", value=str(fake_jdk(cluster, "own-jdk")))
    brings_java = submit(cluster, model().Command(**JVM, environment=[own_java]))
    end_of(worker, brings_java)
    assert (worker.work_dir / brings_java / "stdout").read_text() == f"{new}\n"
    assert not (worker.work_dir / ids[new]).exists()
    fake_jdk(cluster)
    end_of(worker, ids[old])
    assert cli_json(cluster, "workers")[0]["spark_versions"] == ["4.1.2", "3.5.5"]
    assert 'has no Spark "3.4"' in cli(cluster, "explain", ids[late]).stdout

    worker.configure({homes: f"{old},{late}"}).reload()
    for home, id in ids.items():
        end_of(worker, id)
        assert (worker.work_dir / id / "stdout").read_text() == f"{home}\n"
    assert " -Dspark.executorEnv.FIRESTEEL_SPARK_VERSION=3.5 " in (
        worker.work_dir / ids[old] / "stderr").read_text()


def use_underscores(cluster):
    make_etc_writable(cluster.folder)
    Path("/etc/hosts").unlink()
    Path("/etc/hosts").write_text("127.0.0.1 localhost my_master my_worker_1\n")
    master = cluster.add_master()
    master.argv += ["--host", "my_master"]
    cluster.start_candidate(master)
    worker = cluster.add_worker(SPARK_HOME=fake_spark(cluster, "2.13-4.1.2"))
    worker.argv += ["--host", "my_worker_1"]
    worker.start().wait_for_log("registered with the leader")
    cause = "Spark refuses an underscore in a host name"
    assert cause in master.log() and cause in worker.log()

    id = submit(cluster, model().Command(**JVM))
    assert output_of(cluster, worker, shell("echo $1", "{{HOSTNAME}}")) == "my_worker_1\n"
    assert cause in cli(cluster, "explain", id).stdout


def test_a_host_name_that_spark_refuses_gets_only_other_programs(tmp_path):
    tell_in_isolation(use_underscores, tmp_path, namespaces=["--mount"])
