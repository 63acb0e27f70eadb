"""docs/deploying.md, carried out on separate hosts with the package's program, units and samples.

The test stands in for systemd: it gives each daemon its unit's command, environment and folders,
and waits until it is ready. It does not apply the unit's user or sandbox.
"""

import json
import re
import secrets
import shutil
import socket
import string
import sys
from pathlib import Path

from cluster import Cluster, conf_flags
from hosts import Network, run_isolated, shell
from package import build_package, run, unpack
from processes import TIMEOUT_S, ROOT, clean_environment, wait_for
from spark import SMALL_JOB, Driver, Stage, sparks
from zookeeper import JARS, MAIN_CLASS, FAST_TUNING

ZOOKEEPERS = ["zk1", "zk2", "zk3"]
MASTERS = ["m1", "m2", "m3"]
WORKERS = ["w1", "w2"]
ETC = Path("/etc/firesteel")


def values(file, key):
    return re.findall(rf"^{key}=(.*)$", Path(file).read_text(), re.MULTILINE)


def variables_in(file):
    return dict(re.findall(r"^(\w+)=(.*)$", Path(file).read_text(), re.MULTILINE))


class Deployment:
    def __init__(self, folder, usr, spark):
        self.usr = usr
        self.examples = usr / "share/firesteel/examples"
        self.spark = spark
        self.cluster = Cluster(folder, None)
        self.network = Network(folder, ZOOKEEPERS + MASTERS + WORKERS)
        self.manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.manager.bind("/run/notify")
        self.manager.settimeout(TIMEOUT_S)

        (folder / "opt/spark").mkdir(parents=True)
        shell('mount --bind "$1" "$2/spark"; mount --rbind "$2" /opt', spark.home, folder / "opt")
        ETC.unlink(missing_ok=True)  # a link, if this machine has an installation of its own
        ETC.mkdir()
        shutil.copy(self.examples / "firesteel.conf", ETC)
        shutil.copy(self.examples / "environment", ETC)
        (ETC / "secret").write_text(secrets.token_hex(32) + "\n")

    def start_zookeeper(self, host):
        self.network.file(host, "/var/lib/zookeeper/myid").write_text(f"{host[-1]}\n")
        _, jvm_options = FAST_TUNING
        self.cluster.start_process(host, self.network.on(host, [
            "java", *jvm_options, "-cp", ":".join(map(str, JARS)), MAIN_CLASS,
            self.examples / "zoo.cfg"]))

    def start_unit(self, host, daemon, **extra):
        unit = self.usr / f"lib/systemd/system/firesteel-{daemon}.service"
        for key, parent in (("StateDirectory", "/var/lib"), ("CacheDirectory", "/var/cache")):
            for name in values(unit, key):
                self.network.file(host, f"{parent}/{name}").mkdir()
        [file], [command] = values(unit, "EnvironmentFile"), values(unit, "ExecStart")
        pairs = values(unit, "Environment")
        variables = dict(pair.replace("%H", host).split("=") for pair in pairs)
        variables.update(variables_in(file), **extra)
        argv = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs gone "$0" && exec "$@"', ROOT,
                *string.Template(command).substitute(variables).split()]
        process = self.cluster.start_process(host, self.network.on(host, argv), {
            "PATH": f"{self.usr}/bin:/usr/bin:/bin", "NOTIFY_SOCKET": "/run/notify", **variables})
        assert self.manager.recv(64) == b"READY=1"
        return process

    def ask(self, command):
        return json.loads(run(self.usr / "bin/firesteel", command, "--json", "--timeout", "60s",
                              FIRESTEEL_SECRET_FILE=ETC / "secret",
                              **variables_in(ETC / "environment")))

    def submit(self):
        properties = Path(shutil.copy(self.examples / "spark-defaults.conf", self.cluster.folder))
        with open(properties, "a") as file:
            file.write("spark.authenticate.secret " + (ETC / "secret").read_text())
        flags = conf_flags({**SMALL_JOB, "spark.driver.host": "client"})
        return Driver(self.cluster, "spark-submit",
                      [self.spark.spark_submit, "--properties-file", properties, *flags],
                      clean_environment(SPARK_HOME=self.spark.home, PYSPARK_PYTHON=sys.executable,
                                        SPARK_LOCAL_DIRS=self.cluster.folder,
                                        PYTHONDONTWRITEBYTECODE=1))


def deploy_and_kill_the_leader(site):
    for host in ZOOKEEPERS:
        site.start_zookeeper(host)
    first = site.start_unit("m1", "master")
    assert site.ask("status")["leader"] == "spark://m1:7077"

    # To m2, its own name means an address that it does not have, as behind NAT.
    own_address = site.network.addresses["m2"]
    table = site.network.file("m2", "/etc/hosts")
    table.write_text(table.read_text().replace(own_address, "192.0.2.200"))
    second = site.start_unit(
        "m2", "master", SPARK_MASTER_OPTS=f"-Dspark.firesteel.bindAddress={own_address}")
    second.wait_for_log("standing for election")
    third = site.start_unit(
        "m3", "master", SPARK_MASTER_OPTS="-Dspark.firesteel.bindAddress=0.0.0.0")
    third.wait_for_log("standing for election")
    workers = [site.start_unit(host, "worker") for host in WORKERS]
    wait_for(lambda: site.ask("status")["workers_alive"] == len(WORKERS), "the workers")

    driver = site.submit()
    stage = Stage(driver, 1)
    for leader, successor in ((first, "m2"), (second, "m3")):
        leader.kill()
        driver.process.wait_for_log(f"new master is at spark://{successor}:7077")
        assert site.ask("status")["leader"] == f"spark://{successor}:7077"
    assert stage.finish() == {0}
    driver.stop()
    wait_for(lambda: [app["state"] for app in site.ask("apps")] == ["FINISHED"], "the app's end")
    assert [daemon.terminate() for daemon in (*workers, third)] == [0, 0, 0]


def test_the_sample_cluster_runs_a_spark_job_through_failovers(tmp_path):
    run_isolated(__file__, tmp_path, unpack(build_package(tmp_path), tmp_path / "root"))


if __name__ == "__main__":
    deploy_and_kill_the_leader(Deployment(Path(sys.argv[1]), Path(sys.argv[2]), sparks()[-1]))
