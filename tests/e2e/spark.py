"""Unmodified Spark, running a "steered" job: one that does what the test asks through files."""

import json
import os
import sys
import tempfile
from pathlib import Path

from cluster import conf_flags
from jobs.steered import NUMBERS_PER_TASK
from processes import TIMEOUT_S, clean_environment, jvms_below, wait_for

STEERED_JOB = Path(__file__).resolve().parent / "jobs" / "steered.py"
JVM_TIMEOUT_S = 4 * TIMEOUT_S
# Starting JVMs takes most of these tests' time, and a fifth of that goes to verifying Spark's jars.
QUICK_JVM = ("-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "
             "-XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote")
SMALL_JOB = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "512m",
    "spark.driver.extraJavaOptions": QUICK_JVM,
    "spark.executor.cores": 1,
    "spark.executor.memory": "512m",
    "spark.executor.extraJavaOptions": QUICK_JVM,
    "spark.cores.max": 1,
}


def sparks():
    """The installations to test, which CTest names as VERSION=PATH:VERSION=PATH."""
    return [Spark(*entry.split("=", 1)) for entry in os.environ["FIRESTEEL_SPARKS"].split(":")]


class Spark:
    def __init__(self, version, home):
        self.version = version
        self.home = Path(home)
        self.spark_submit = self.home / "bin" / "spark-submit"

    def __str__(self):
        return self.version

    def environment(self, cluster, **extra):
        return clean_environment(
            SPARK_HOME=self.home, SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_DIRS=cluster.folder,
            PYSPARK_PYTHON=sys.executable, PYTHONDONTWRITEBYTECODE=1, **extra)

    def start_worker(self, cluster, **options):
        return cluster.start_worker(SPARK_HOME=self.home, SPARK_LOCAL_IP="127.0.0.1", **options)

    def flags(self, cluster, settings=None):
        """For spark-submit."""
        return ["--master", cluster.url, *conf_flags({**SMALL_JOB, **(settings or {})})]

    def submit(self, cluster, settings=None):
        """Starts the steered job with spark-submit, in client mode."""
        argv = [self.spark_submit, *self.flags(cluster, settings)]
        return Driver(cluster, "spark-submit", argv, self.environment(cluster))

    def start_in_python(self, cluster, settings=None):
        """Starts the steered job as a plain Python program that imports pyspark."""
        flags = [*self.flags(cluster, settings), "pyspark-shell"]
        environment = self.environment(
            cluster, PYSPARK_SUBMIT_ARGS=" ".join(f"'{flag}'" for flag in flags),
            PYTHONPATH=":".join(map(str, self.home.glob("python/lib/*.zip"))))
        return Driver(cluster, "pyspark", [sys.executable], environment)


class Steered:
    """A job that serves requests in `folder`. Its `process` has a `name` and running()."""

    def __init__(self, cluster, folder, process):
        self.cluster = cluster
        self.folder = folder
        self.process = process
        self.requests = 0

    def register(self):
        """Waits until it has an app. From then on it has an `id` and a `version`."""
        identity = self.ask("identity")
        self.id, self.version = identity["id"], identity["version"]
        return self

    def send(self, *request):
        """Returns a function that waits for the answer."""
        draft, answer = self.folder / "request", self.folder / f"{self.requests}.answer"
        draft.write_text(json.dumps(request))
        draft.rename(answer.with_suffix(".request"))
        self.requests += 1

        def receive():
            wait_for(lambda: answer.exists() or not self.process.running(),
                     f"the answer to {request}", JVM_TIMEOUT_S)
            assert answer.exists(), f"{self.process.name} ended before it answered {request}"
            return json.loads(answer.read_text())
        return receive

    def ask(self, *request):
        return self.send(*request)()

    def executors(self):
        """The process id of each executor JVM that runs, by its number."""
        return {int(folder.name): pid for pid, folder in jvms_below(self.cluster.folder).items()
                if folder.parent.name == self.id}

    def wait_for_executors(self, *numbers):
        """Waits until only these run and the driver knows of as many. Returns executors()."""
        wait_for(lambda: set(self.executors()) == set(numbers)
                 and self.ask("executor_count") == len(numbers),
                 f"the executors {numbers} of {self.id}", JVM_TIMEOUT_S)
        return self.executors()


class Driver(Steered):
    """The steered job in client mode, once it has registered."""

    def __init__(self, cluster, name, argv, environment):
        folder = Path(tempfile.mkdtemp(prefix=name, dir=cluster.folder))
        process = cluster.start_process(name, [*argv, STEERED_JOB, folder], environment)
        super().__init__(cluster, folder, process)
        self.register()

    def stop(self):
        self.ask("stop")
        assert self.process.wait() == 0


class Stage:
    """Tasks that all run at once, and stay in flight until finish()."""

    def __init__(self, driver, tasks):
        self.tasks = tasks
        self.folder = Path(tempfile.mkdtemp(prefix="stage", dir=driver.folder))
        (self.folder / "attempts").touch()
        self.receive = driver.send("run", str(self.folder), tasks)
        wait_for(lambda: len(self.attempts()) >= tasks, f"{tasks} tasks to start", JVM_TIMEOUT_S)

    def attempts(self):
        return sorted(map(int, (self.folder / "attempts").read_text().split()))

    def finish(self, attempts=1):
        """Checks the result, and how often each task ran. Returns the executors that ran them."""
        (self.folder / "gate").touch()
        results = self.receive()
        assert sum(result["sum"] for result in results) == sum(range(self.tasks * NUMBERS_PER_TASK))
        assert self.attempts() == sorted(attempts * list(range(self.tasks)))
        return {result["executor"] for result in results}
