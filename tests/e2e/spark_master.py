"""Stock Spark's own master, on the cluster's ZooKeeper folder."""

import json
import tempfile
import urllib.request
from pathlib import Path

from kazoo.exceptions import NoNodeError

from cluster import HTTP, conf_flags, firesteel
from processes import wait_for
from spark import JVM_TIMEOUT_S, QUICK_JVM, SMALL_JOB
from spark_java import Run, build_jar, start_spark_class

TAKE_OVER = {"spark.firesteel.takeOverFromSpark": "true"}
BARRIER = "taken-over-by-firesteel-latch-"
ELECTED = "I have been elected leader"

# A stock master of Spark 3.5 does not give a driver the module flags that it needs on Java 17.
DRIVER_OPTIONS = {
    "spark.driver.extraJavaOptions": f"{QUICK_JVM} --add-exports=java.base/sun.nio.ch=ALL-UNNAMED"}


def start_stock_master(cluster, spark, place, settings=None, **environment):
    """Starts one on the ports of `place`, a master of ours that does not run. Returns it once it
    stands in Spark's election."""
    settings = {**cluster.recovery, "spark.master.rest.enabled": "true",
                "spark.master.rest.port": place.rest_port, **(settings or {})}
    before = latch(cluster)
    master = start_spark_class(
        cluster, spark, "stock-master",
        ["org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", place.port,
         "--webui-port", place.web_port],
        SPARK_DAEMON_JAVA_OPTS=QUICK_JVM, **environment,
        SPARK_MASTER_OPTS=" ".join(f"-D{key}={value}" for key, value in settings.items()))
    master.rest_port = place.rest_port
    wait_for(lambda: latch(cluster) - before, f"{master.name} to stand", JVM_TIMEOUT_S)
    return master


def latch(cluster):
    """The nodes of Spark's election."""
    try:
        return set(cluster.zookeeper.client().get_children(
            f"{cluster.zookeeper_dir}/leader_election"))
    except NoNodeError:
        return set()


def preview(cluster):
    return firesteel("config", "master", *conf_flags({**cluster.recovery, **TAKE_OVER}))


class RestSubmission:
    """The steered job, sent to a stock master's REST port. That costs no JVM."""

    def __init__(self, cluster, spark, master, settings=None):
        self.cluster = cluster
        self.folder = Path(tempfile.mkdtemp(prefix="runs", dir=cluster.folder))
        jar = build_jar(cluster.folder.parent).as_uri()
        properties = {**SMALL_JOB, "spark.app.name": "Steered", "spark.jars": jar,
                      "spark.master": cluster.url, **DRIVER_OPTIONS, **(settings or {})}
        body = {"action": "CreateSubmissionRequest", "clientSparkVersion": spark.version,
                "appResource": jar, "mainClass": "Steered", "appArgs": [str(self.folder)],
                "environmentVariables": {},
                "sparkProperties": {key: str(value) for key, value in properties.items()}}
        request = urllib.request.Request(
            f"http://127.0.0.1:{master.rest_port}/v1/submissions/create",
            json.dumps(body).encode(), {"Content-Type": "application/json"})
        with HTTP.open(request) as answer:
            self.id = json.load(answer)["submissionId"]

    def run(self):
        return Run(self.cluster, self.folder / "0")

    def runs(self):
        return len(list(self.folder.iterdir()))
