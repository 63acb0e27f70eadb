"""`firesteel submit` with real Spark applications."""

import sys

from operators import cli, cli_json, start_cli
from spark import JVM_TIMEOUT_S, SMALL_JOB, sparks
from spark_java import NEWEST, Run, build_jar, start_stock_worker

SUM_JOB = """
import sys
from pyspark import SparkContext
context = SparkContext()
print(context.appName, sys.argv[1:], context.parallelize(range(100), 1).sum())
context.stop()
sys.exit(4)
"""


def properties_file(cluster):
    file = cluster.folder / "job.conf"
    file.write_text("".join(f"{key} {value}\r\n" for key, value in SMALL_JOB.items()))
    return file


def test_a_python_file_runs_on_the_cluster_and_its_result_comes_back(lone_cluster):
    lone_cluster.start_masters(1)
    sparks()[NEWEST].start_worker(lone_cluster)
    (lone_cluster.folder / "sum job.py").write_text(SUM_JOB)
    submit = start_cli(
        lone_cluster, "submit", "--wait", "sum job.py", "--name", "adder", "--properties-file",
        properties_file(lone_cluster), "--conf", "spark.executor.memory=600m",
        "--env", f"PYSPARK_PYTHON={sys.executable}", "--", "--day", "two words")
    assert submit.wait(JVM_TIMEOUT_S) == 4

    assert cli(lone_cluster, "logs", "driver").stdout == "adder ['--day', 'two words'] 4950\n"
    [driver], [app] = cli_json(lone_cluster, "drivers"), cli_json(lone_cluster, "apps")
    assert (driver["name"], driver["memory_mb"], app["executor_memory_mb"]) == ("adder", 512, 600)


def test_a_jar_runs_on_a_stock_worker_whose_logs_can_be_read(lone_cluster):
    lone_cluster.start_masters(1)
    runs = lone_cluster.folder / "runs"
    runs.mkdir()
    id = lone_cluster.submit(
        build_jar(lone_cluster.folder.parent), "--class", "Steered", "--memory", "700m",
        "--conf", "spark.log.level=OFF", "--properties-file", properties_file(lone_cluster),
        runs, "plain", "--", "--dashed")
    worker = start_stock_worker(lone_cluster, sparks()[NEWEST], 1)
    job = Run(lone_cluster, runs / "0")
    assert job.launch["arguments"] == ["plain", "--dashed"]
    assert "-Xmx700M" in job.launch["options"]
    assert cli_json(lone_cluster, "workers")[0]["web_url"].startswith("http://127.0.0.1:")

    logs = start_cli(lone_cluster, "logs", "-f", id)
    logs.wait_for_log("Launch Command:")
    assert "drivers hold every core" in cli(lone_cluster, "explain", job.register().id).stdout
    assert lone_cluster.entry(job.id)["name"] == "Steered"
    job.exit(0)
    assert logs.wait() == 0
    assert logs.log() == (worker.work_dir / id / "stderr").read_text()
