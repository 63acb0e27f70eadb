"""A steered job in Java, in either deploy mode, and stock Spark's own worker and client."""

import functools
import json
import re
import subprocess
import tempfile
import zipfile
from pathlib import Path

from cluster import conf_flags
from processes import FULL, is_running, wait_for
from spark import JVM_TIMEOUT_S, QUICK_JVM, SMALL_JOB, Stage, Steered, sparks

JOBS = Path(__file__).resolve().parent / "jobs"
OLDEST, NEWEST = 0, -1
CLIENT_FAILED = 255
SHUFFLE = {"spark.shuffle.service.enabled": "true"}
USUAL_LOGGING = "-Dlog4j2.configurationFile=classpath:org/apache/spark/log4j2-defaults.properties"
WAITING = {"spark.standalone.submit.waitAppCompletion": "true"}
# spark-submit logs the reply to --status below its default level.
SHOW_REPLIES = """
rootLogger.level = warn
rootLogger.appenderRef.out.ref = out
appender.out.type = Console
appender.out.name = out
logger.rest.name = org.apache.spark.deploy.rest
logger.rest.level = info
"""


def one_spark_unless_full(index):
    return sparks() if FULL else [sparks()[index]]


@functools.cache
def build_jar(folder, main_class="Steered"):
    """Steered's jar serves every version. Any other is for the newest."""
    spark = sparks()[OLDEST if main_class == "Steered" else NEWEST]
    classes = Path(tempfile.mkdtemp(prefix="classes", dir=folder))
    subprocess.run(["javac", *(f"-J{flag}" for flag in QUICK_JVM.split()), "-proc:none", "-cp",
                    spark.home / "jars" / "*", "-d", classes, JOBS / f"{main_class}.java"],
                   check=True)
    with zipfile.ZipFile(classes / "steered.jar", "w") as jar:
        for compiled in classes.glob("*.class"):
            jar.write(compiled, compiled.name)
    return classes / "steered.jar"


def start_spark_class(cluster, spark, name, arguments, **environment):
    argv = [spark.home / "bin" / "spark-class", *arguments]
    return cluster.start_process(name, argv, spark.environment(cluster, **environment))


def wait_for_output(process, pattern):
    """Returns the pattern's first match."""
    wait_for(lambda: re.search(pattern, process.log()) or not process.running(),
             f"{process.name} to log {pattern!r}", JVM_TIMEOUT_S)
    match = re.search(pattern, process.log())
    assert match, f"{process.name} ended before it logged {pattern!r}"
    return match


def start_stock_worker(cluster, spark, cores, settings=None, url=None):
    """Returns it once it has registered. Like our own, it has an `address` and a `work_dir`."""
    port = cluster.ports.take()
    work_dir = cluster.folder / f"stock-{port}"
    options = " ".join(f"-D{key}={value}" for key, value in (settings or {}).items())
    worker = start_spark_class(
        cluster, spark, "stock-worker",
        ["org.apache.spark.deploy.worker.Worker", "--host", "127.0.0.1", "--port", port,
         "--webui-port", 0, "--cores", cores, "--memory", "4g", "--work-dir", work_dir,
         url or cluster.url],
        SPARK_DAEMON_JAVA_OPTS=QUICK_JVM, SPARK_WORKER_OPTS=options, LC_ALL="C.UTF-8")
    worker.port, worker.address, worker.work_dir = port, f"127.0.0.1:{port}", work_dir
    wait_for_output(worker, "Successfully registered with master")
    return worker


def start_client(cluster, spark, *arguments):
    """Spark's deploy.Client, which uses RPC. It exits once it has seen the driver's state."""
    return start_spark_class(cluster, spark, "client",
                             ["org.apache.spark.deploy.Client", "--verbose", *arguments],
                             JAVA_TOOL_OPTIONS=f"{QUICK_JVM} {USUAL_LOGGING}")


def spark_submit(cluster, spark, *arguments):
    """Runs it to its end, with the masters' RPC addresses. Returns its output."""
    logging = cluster.folder / "log4j2.properties"
    logging.write_text(SHOW_REPLIES)
    process = cluster.start_process(
        "spark-submit", [spark.spark_submit, "--master", cluster.url, *arguments],
        spark.environment(
            cluster, SPARK_SUBMIT_OPTS=f"{QUICK_JVM} -Dlog4j.configurationFile=file:{logging}"))
    assert process.wait(JVM_TIMEOUT_S) == 0
    return process.log()


def kill_with_client(cluster, spark, id):
    return start_client(cluster, spark, "kill", cluster.url, id)


class Submission:
    """One spark-submit of the job, which has been started."""

    def __init__(self, cluster, spark, settings=None, mode="cluster", flags=(), jar=None,
                 arguments=(), main_class="Steered", **environment):
        self.cluster = cluster
        self.folder = Path(tempfile.mkdtemp(prefix="runs", dir=cluster.folder))
        argv = [spark.spark_submit, *spark.flags(cluster, settings), "--deploy-mode", mode, *flags,
                "--class", main_class, jar or build_jar(cluster.folder.parent, main_class),
                self.folder, *arguments]
        environment.update(SPARK_SUBMIT_OPTS=QUICK_JVM, LC_ALL="C.UTF-8")
        self.submitter = cluster.start_process(
            "spark-submit", argv, spark.environment(cluster, **environment))

    @functools.cached_property
    def id(self):
        return wait_for_output(self.submitter, r"successfully submitted as (\S+)")[1]

    def run(self, number=0):
        """Waits for that start of the driver, counted from 0. A supervised one may have several."""
        return Run(self.cluster, self.folder / str(number))

    def runs(self):
        return len(list(self.folder.iterdir()))

    def exit_status(self):
        return self.submitter.wait(JVM_TIMEOUT_S)


class Jvm:
    """A driver process that a worker started, so that the test knows only its id."""

    def __init__(self, pid):
        self.name = f"the driver {pid}"
        self.running = functools.partial(is_running, pid)


class Run(Steered):
    """One JVM of the job. It has no app, and so no `id`, until register()."""

    def __init__(self, cluster, folder):
        wait_for((folder / "launch").exists, "the driver to start", JVM_TIMEOUT_S)
        self.launch = json.loads((folder / "launch").read_text())
        super().__init__(cluster, folder, Jvm(self.launch["pid"]))

    def is_on(self, worker):
        return Path(self.launch["folder"]).parent == worker.work_dir

    def executors_on(self, worker):
        return {number for number in self.executors()
                if (worker.work_dir / self.id / str(number)).exists()}

    def exit(self, code):
        self.send("exit", code)
        self.wait_for_end()

    def wait_for_end(self):
        wait_for(lambda: not self.process.running(), f"{self.process.name} to end")


def run_with_shuffle_service(cluster, worker, settings):
    """Submits a job with only the secret of `settings`, and returns its executor's log."""
    runs = Path(tempfile.mkdtemp(prefix="runs", dir=cluster.folder))
    cluster.submit("--secret-file", settings["spark.authenticate.secret.file"], "--class",
                   "Steered", *conf_flags({**SMALL_JOB, **SHUFFLE}), build_jar(cluster.folder),
                   "--", runs)
    job = Run(cluster, runs / "0").register()
    assert Stage(job, tasks=1).finish() == {0}
    log = "".join(path.read_text() for path in worker.work_dir.glob(f"{job.id}/0/std*"))
    assert "Registering executor with local external shuffle service" in log
    return log
