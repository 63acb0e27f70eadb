"""Hosts and ports as Spark's users give them: IPv6, 0.0.0.0, busy ports, one master of many."""

import socket

from cluster import conf_flags, firesteel, get_json, program
from hosts import shell, tell_in_isolation
from processes import FULL, wait_for
from spark import Driver, Stage, sparks

OPEN = {"spark.firesteel.allowUnauthenticated": "true"}


def start(cluster, *arguments, env=None):
    daemon = cluster.start_process(arguments[0], [program(), *arguments], env)
    daemon.wait_for_log("with its web port at")
    return daemon


def workers_at(url):
    return wait_for(lambda: get_json(f"{url}/json/")["workers"], "a worker")


def listen_everywhere(cluster):
    shell("hostname box; ip address add 192.0.2.1/32 dev lo; echo 192.0.2.1 box > $1; "
          "mount --bind $1 /etc/hosts", cluster.folder / "hosts")
    refused = firesteel("master", "--host", "0.0.0.0")
    assert refused.returncode == 1 and "will not listen on 0.0.0.0:7077" in refused.stderr

    start(cluster, "master", "--host", "0.0.0.0", *conf_flags(OPEN))
    start(cluster, "worker", "--host", "::", "127.0.0.1:7077", *conf_flags(OPEN))
    [worker] = workers_at("http://192.0.2.1:8080")
    assert (worker["host"], worker["webuiaddress"]) == ("box", "http://box:8081")
    assert get_json("http://127.0.0.1:8080/json/")["url"] == "spark://box:7077"
    assert "box" in firesteel("run", "--master", "spark://box:7077", "echo", "{{HOSTNAME}}").stdout


def test_a_wildcard_host_listens_everywhere_and_announces_the_machines_name(tmp_path):
    tell_in_isolation(listen_everywhere, tmp_path, namespaces=["--mount", "--uts"])


def take_the_next_ports(cluster):
    retries = conf_flags({"spark.port.maxRetries": 2, "spark.firesteel.worker.orphanTimeout": 60})
    url = "spark://127.0.0.1:7077"
    with socket.create_server(("127.0.0.1", 8080)):
        assert "127.0.0.1:8080: Address already in use" in firesteel("master").stderr
        assert "trying the next port" in start(cluster, "master", *retries).log()
    with socket.create_server(("127.0.0.1", 9000)):
        worker = start(cluster, "worker", url, "--port", 9000, *retries)
    [first] = workers_at("http://127.0.0.1:8081")
    assert (first["port"], first["webuiaddress"]) == (9001, "http://127.0.0.1:8082")

    # Its successor keeps that address, although the first port is free by now.
    worker.terminate()
    worker.start().wait_for_log("registered with the leader", 2)
    assert [(w["id"], w["port"]) for w in workers_at("http://127.0.0.1:8081")] == [
        (first["id"], 9001)]

    with socket.create_server(("127.0.0.1", 8083)):
        last = firesteel("worker", url, "--work-dir", cluster.folder / "other", *retries)
    assert last.returncode == 1 and "8083" in last.stderr.splitlines()[-1]


def test_with_max_retries_a_daemon_takes_the_next_free_port(tmp_path):
    tell_in_isolation(take_the_next_ports, tmp_path)


def run_spark_over_ipv6(cluster, spark):
    url = "spark://[::1]:7077"
    start(cluster, "master", "-h", "[::1]", "--conf", "spark.decommission.enabled=true")
    environment = {**spark.environment(cluster), "SPARK_LOCAL_IP": "::1"}
    start(cluster, "worker", "-h", "[::1]", "-d", cluster.folder / "work", url, env=environment)
    flags = spark.flags(cluster, {"spark.driver.host": "[::1]"})
    driver = Driver(cluster, "spark-submit", [spark.spark_submit, *flags, "--master", url],
                    environment)
    assert Stage(driver, 1).finish() == {0}
    log = cluster.folder / "work" / driver.id / "0" / "stderr"
    assert '"--hostname" "[::1]"' in log.read_text()
    driver.stop()
    assert firesteel("drain", "--master", url, "[::1]").returncode == 0


if FULL:
    def test_a_spark_job_runs_over_ipv6(tmp_path):
        tell_in_isolation(run_spark_over_ipv6, tmp_path, sparks()[-1])


def test_a_worker_given_one_master_follows_the_others_and_tells_its_programs(cluster):
    first = cluster.start_master()
    alias = f"localhost:{first.port}"
    worker = cluster.start_worker(url=f"spark://{alias}")
    second = cluster.start_master()
    worker.wait_for_log(f"another master at {second.address}")
    assert cluster.kill_leader() is second
    cluster.start_candidate(first)
    told = firesteel("run", "--master", cluster.url, "printenv", "FIRESTEEL_MASTER")
    assert told.stdout.endswith(f"spark://{alias},{second.address}\n"), told
