"""What a Spark driver is started with. A script that prints that takes the place of Java."""

import pytest

from cluster import firesteel
from relay import Relay
from web import create

FAKE_JAVA = "#!/bin/sh\nprintf '%s\\n' \"$@\"\nenv\n"


@pytest.fixture
def cluster(lone_cluster):
    lone_cluster.start_masters(1)
    return lone_cluster


def start_worker(cluster, **options):
    home = cluster.folder / "home"
    (home / "jars").mkdir(parents=True)
    (home / "bin").mkdir()
    (home / "bin" / "java").write_text(FAKE_JAVA)
    (home / "bin" / "java").chmod(0o755)
    (cluster.folder / "app.jar").touch()
    cluster.start_worker(SPARK_HOME=home, JAVA_HOME=home, **options)


def launch(cluster, id):
    """The driver's arguments and variables."""
    cluster.wait_for_state(id, "FINISHED")
    return (cluster.workers[0].work_dir / id / "stdout").read_text().splitlines()


def submit(cluster, *arguments, **environment):
    return firesteel("submit", "--master", cluster.url, cluster.folder / "app.jar", "--class", "A",
                     *arguments, **environment)


def properties(cluster, result):
    assert result.returncode == 0, result.stderr
    lines = launch(cluster, result.stdout.strip())
    return dict(line[2:].split("=", 1) for line in lines if line.startswith("-D"))


def test_submit_reads_spark_defaults_as_spark_submit_does(cluster, tmp_path):
    start_worker(cluster)
    conf = tmp_path / "conf"
    conf.mkdir()
    (conf / "spark-defaults.conf").write_bytes(
        b"\xEF\xBB\xBFspark.eventLog.enabled true \r\nspark.a file\r\nspark.master local[2]\r\n"
        b"spark.driver.host desk\r\nother.key 1\r\nspark.driver.memory 700m")
    for variables in {"SPARK_CONF_DIR": conf, "SPARK_HOME": "/nowhere"}, {"SPARK_HOME": tmp_path}:
        found = properties(cluster, submit(cluster, "--conf", "spark.a=flag", **variables))
        assert {"spark.eventLog.enabled": "true", "spark.a": "flag", "spark.master": cluster.url,
                "spark.driver.memory": "700m"}.items() <= found.items()
        assert not {"spark.driver.host", "other.key"} & set(found)

    (tmp_path / "job.conf").write_text("spark.b 2\n")
    for result in (submit(cluster, "--properties-file", tmp_path / "job.conf", SPARK_CONF_DIR=conf),
                   submit(cluster, SPARK_CONF_DIR=tmp_path, SPARK_HOME=tmp_path)):
        assert "spark.eventLog.enabled" not in properties(cluster, result)

    (conf / "spark-defaults.conf").write_bytes(b"\nspark.app.name caf\xE9\n")
    result = submit(cluster, SPARK_CONF_DIR=conf)
    assert result.returncode == 2 and "spark-defaults.conf:2" in result.stderr


def test_a_driver_keeps_the_folders_that_exist_on_its_worker(cluster, tmp_path):
    start_worker(cluster, HADOOP_CONF_DIR="/workers/hadoop", YARN_CONF_DIR="/workers/yarn")
    sent = {"JAVA_HOME": "/desk/java", "SPARK_CONF_DIR": "/desk/conf",
            "HADOOP_CONF_DIR": "/desk/hadoop", "YARN_CONF_DIR": str(tmp_path), "DATA": "/desk/data"}
    reply = create(cluster.masters[0].rest_port, appResource="", environmentVariables=sent)
    assert {f"JAVA_HOME={tmp_path}/home", f"SPARK_CONF_DIR={tmp_path}/home/conf",
            "HADOOP_CONF_DIR=/workers/hadoop", f"YARN_CONF_DIR={tmp_path}",
            "DATA=/desk/data"} <= set(launch(cluster, reply.json["submissionId"]))


def test_a_driver_gets_the_forwarded_port_by_which_its_worker_reaches_the_master(cluster):
    [master] = cluster.masters
    relay = Relay(cluster.ports, master.port)
    url = f"spark://{relay.address}"
    start_worker(cluster, url=url)
    for named, given in (url, url), ("spark://desk:6066", url), ("local[2]", "local[2]"):
        reply = create(relay.port, "create-pyspark", {"spark.master": named})
        lines = launch(cluster, reply.json["submissionId"])
        assert [line for line in lines if "spark.master=" in line] == [
            f"-Dspark.master={given}", f"spark.master={given}"]
    relay.cut()
