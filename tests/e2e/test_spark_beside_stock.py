"""Sends the same requests to a stock master and worker and to ours, and compares the results."""

import itertools
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster import Cluster, get_json
from processes import wait_for
from spark import JVM_TIMEOUT_S, QUICK_JVM, sparks
from spark_java import JOBS, NEWEST, start_spark_class, start_stock_worker, wait_for_output
from web import create, get, post, status

SPARK_SUBMIT = "org.apache.spark.deploy.SparkSubmit"
PYTHON_RUNNER = "org.apache.spark.deploy.PythonRunner"
WRAPPER = "org.apache.spark.deploy.worker.DriverWrapper"
CORES = 4
BATCH = 50  # a master forgets all but its last 200 drivers


@dataclass
class Side:
    rest_port: int
    web_port: int
    worker_web_port: int
    work_dir: Path

    def submit(self, main_class, resource, arguments, **variables):
        properties = {"spark.master": f"spark://127.0.0.1:{self.rest_port}",
                      "spark.driver.extraJavaOptions": QUICK_JVM}
        reply = create(self.rest_port, "create-pyspark", properties, mainClass=main_class,
                       appResource=resource, appArgs=arguments, environmentVariables=variables)
        return reply.json["submissionId"]

    def output(self, id):
        """Waits for the driver to finish, and reads the file "output" in its folder. Its stdout
        would not do, because a stock worker may report the end before it has written that."""
        def end():
            state = status(self.rest_port, id).json["driverState"]
            return state not in ("SUBMITTED", "RUNNING") and state
        assert wait_for(end, f"{id} to end", JVM_TIMEOUT_S) == "FINISHED"
        return (self.work_dir / id / "output").read_text().replace(f"{self.work_dir / id}", ".")


class StockMaster:
    def __init__(self, cluster, spark):
        port, self.web_port, self.rest_port = (cluster.ports.take() for _ in range(3))
        self.url = f"spark://127.0.0.1:{port}"
        process = start_spark_class(
            cluster, spark, "stock-master",
            ["org.apache.spark.deploy.master.Master", "--host", "127.0.0.1", "--port", port,
             "--webui-port", self.web_port],
            SPARK_DAEMON_JAVA_OPTS=QUICK_JVM,
            SPARK_MASTER_OPTS="-Dspark.master.rest.enabled=true "
                              f"-Dspark.master.rest.port={self.rest_port}")
        wait_for_output(process, "New state: ALIVE")


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    """Stock's, and ours."""
    spark = sparks()[NEWEST]
    cluster = Cluster(tmp_path_factory.mktemp("sides"), None)
    try:
        ours = cluster.start_masters(1)
        our_worker = spark.start_worker(cluster, cores=CORES)
        stock = StockMaster(cluster, spark)
        stock_worker = start_stock_worker(cluster, spark, CORES, url=stock.url)
        [entry] = get_json(f"http://127.0.0.1:{stock.web_port}/json/")["workers"]
        stock_worker.web_port = int(entry["webuiaddress"].rsplit(":")[-1])
        yield [Side(master.rest_port, master.web_port, worker.web_port, worker.work_dir)
               for master, worker in [(stock, stock_worker), (ours, our_worker)]]
    finally:
        cluster.stop()


@pytest.fixture
def parser(tmp_path):
    """A process of jobs/SubmitParser.java."""
    class_path = f"{sparks()[NEWEST].home}/jars/*:{tmp_path}"
    subprocess.run(["javac", *(f"-J{flag}" for flag in QUICK_JVM.split()), "-proc:none", "-cp",
                    class_path, "-d", tmp_path, JOBS / "SubmitParser.java"], check=True)
    with subprocess.Popen(
            ["java", *QUICK_JVM.split(), "-cp", class_path,
             "org.apache.spark.launcher.SubmitParser"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process


def launched(parser, output):
    """From a driver's command line: its class, spark-submit's options if any, and the rest."""
    words = output.split("\0")[:-1]
    main_class, *arguments = words[words.index(WRAPPER) + 3:]
    if main_class != SPARK_SUBMIT:
        return main_class, {}, arguments
    print(json.dumps(arguments), file=parser.stdin, flush=True)
    return main_class, *json.loads(parser.stdout.readline())


def generate_cases(script, jar, options, switches):
    argument_lists = [
        [], ["7"], ["", "a b"], ["--day", "monday"], ["--input", script], ["--name"], [script],
        [script, "7"], [script, script, "--name", "n"], [f"file:{script}", "7"], ["show.py", "7"],
        ["{{USER_JAR}}", "7"], [script, "", "7"], [jar, "7"], ["--class", "demo.Main", jar, "7"],
        ["--class=demo.Main", "plain", "7"], ["--conf", "spark.master=local[2]", script, "7"],
        ["--conf", "spark.app.name=other", script], ["--py-files", script, "7"]]
    yield from itertools.product([SPARK_SUBMIT, PYTHON_RUNNER, "demo.Main", "Placeholder"],
                                 ["", f"file:{script}", f"file:{jar}"], argument_lists)
    for flags in ([[name, "a=b"] for names in options for name in names] +
                  [[name] for names in switches for name in names]):
        yield SPARK_SUBMIT, f"file:{script}", [*flags, script, "7"]


def run_on_both(sides, cases, **variables):
    """Yields each case with the outputs of its two drivers."""
    for start in range(0, len(cases), BATCH):
        batch = cases[start:start + BATCH]
        submitted = [[side.submit(*case, **variables) for side in sides] for case in batch]
        for case, ids in zip(batch, submitted):
            yield case, [side.output(id) for side, id in zip(sides, ids)]


def test_each_mix_of_class_resource_and_arguments_launches_what_stock_does(sides, parser, tmp_path):
    java = tmp_path / "bin" / "java"
    java.parent.mkdir()
    java.write_text("#!/bin/sh\nprintf '%s\\0' \"$@\" >output\n")
    java.chmod(0o755)
    script, jar = tmp_path / "show.py", tmp_path / "app.jar"
    script.touch()
    jar.touch()

    cases = list(generate_cases(str(script), str(jar), *json.loads(parser.stdout.readline())))
    assert len(cases) > 250
    for case, outputs in run_on_both(sides, cases, JAVA_HOME=str(tmp_path)):
        (stock_class, stock_options, stock_rest), (our_class, our_options, our_rest) = (
            launched(parser, output) for output in outputs)

        main_class, resource, arguments = case
        lacks_application = not stock_rest or not (
            "--class" in stock_options or stock_rest[0].endswith((".py", ".jar")))
        stock_fails = main_class == "Placeholder" or (
            main_class == SPARK_SUBMIT and lacks_application)
        if stock_fails and resource.endswith(".py"):
            expanded = [word.replace("{{USER_JAR}}", "./show.py") for word in arguments]
            assert (our_class, our_rest) == (SPARK_SUBMIT, ["./show.py", *expanded]), case
        else:
            assert (our_class, our_rest) == (stock_class, stock_rest), case
            assert stock_options.items() <= our_options.items(), case


@pytest.mark.parametrize("main_class, between", [(SPARK_SUBMIT, []), (PYTHON_RUNNER, [""])])
def test_a_script_gets_the_arguments_that_it_gets_on_stock(sides, tmp_path, main_class, between):
    script = tmp_path / "show.py"
    script.write_text("import pathlib, sys\npathlib.Path('output').write_text(str(sys.argv[1:]))\n")
    case = main_class, f"file:{script}", [str(script), *between, "7"]
    [(_, outputs)] = run_on_both(sides, [case], PYSPARK_PYTHON=sys.executable)
    assert outputs == ["['7']", "['7']"]


def facts(port):
    """The text after each <strong> label of a page's summary, without ports, dates and links."""
    found = {}
    for label, value in re.findall(r"<strong>\s*(.*?):</strong>(.*?)</li>", get(port, "/").text,
                                   re.DOTALL):
        text = re.sub(r"\(<a.*|<.*?>", "", value, flags=re.DOTALL)
        found[label] = re.sub(r"\d{4,}(?![.\d])", "N", " ".join(text.split()))
    return found


def test_the_pages_say_what_stocks_say(sides):
    stock, ours = sides
    for side in sides:  # the two trim a full history in different steps
        assert post(side.rest_port, "/v1/submissions/clear").json["success"]
    for port in "web_port", "worker_web_port":
        expected = facts(getattr(stock, port))
        assert {"URL", "Status", "Workers"} <= set(expected) or "Master URL" in expected
        expected = {label: text for label, text in expected.items() if "Resources" not in label}
        assert expected.items() <= facts(getattr(ours, port)).items()
    stock_lines, our_lines = (
        [line.strip() for line in get(side.web_port, "/").text.splitlines() if "ALIVE" in line]
        for side in sides)
    assert len(our_lines) == len(stock_lines) == 2 and our_lines[1] == stock_lines[1]
