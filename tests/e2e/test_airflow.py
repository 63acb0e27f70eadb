"""The commands with which Airflow's Spark hook follows and kills a driver, against a secret."""

import subprocess

import pytest

from cluster import check_one_line, firesteel
from processes import TIMEOUT_S
from secured import bearer, daemon_settings, start_greeter, start_master, start_worker
from spark import sparks
from spark_java import spark_submit
from web import CREATE, create_request, get, https, make_certificate, post

TRUSTED_CLIENTS = "spark.firesteel.rest.trustedClients"
KEEPS_POLLING = None


def status_for_airflow(output):
    """What the hook makes of a poll that has exited with 0. UNKNOWN fails the task."""
    states = [line.split(" : ")[1].strip('", ') for line in output.splitlines()
              if "driverState" in line]
    if states:
        return states[-1]
    return "UNKNOWN" if "submissionId" in output else KEEPS_POLLING


def curl(port, action, id, *flags):
    method = ["-X", "POST"] if action == "kill" else []
    return subprocess.run(
        ["curl", "--noproxy", "*", "--max-time", str(TIMEOUT_S), *method, *flags,
         f"http://127.0.0.1:{port}/v1/submissions/{action}/{id}"],
        check=True, text=True, capture_output=True).stdout


def start_with_driver(cluster, clients):
    """Returns the master, and the id of a driver that runs."""
    master = cluster.add_master(daemon_settings(cluster)).configure({TRUSTED_CLIENTS: clients})
    master.headers = bearer()
    cluster.start_candidate(master)
    id = start_greeter(cluster, start_worker(cluster))
    cluster.wait_for_state(id, "RUNNING")
    return master, id


def trust(master, clients):
    master.configure({TRUSTED_CLIENTS: clients})
    assert "settings are reloaded" in master.reload()


@pytest.mark.parametrize("port_name", ["rest_port", "port"])
def test_curl_works_from_a_listed_address_and_fails_the_task_from_another(lone_cluster, port_name):
    master, id = start_with_driver(lone_cluster, "192.0.2.1, 127.0.0.8/30")
    port = getattr(master, port_name)
    listed = ["--interface", "127.0.0.11"]
    for stranger in ([], ["--interface", "127.0.0.12"], ["-H", "X-Forwarded-For: 127.0.0.11"],
                     [*listed, "-H", "Firesteel-Forwarded-By: leader"],
                     [*listed, "-H", f"Origin: http://127.0.0.1:{port}"]):
        refusal = curl(port, "status", id, *stranger)
        assert status_for_airflow(refusal) == "UNKNOWN" and TRUSTED_CLIENTS in refusal
        assert '"success" : false' in curl(port, "kill", id, *stranger)
    assert status_for_airflow(curl(port, "status", id, *listed)) == "RUNNING"

    assert '"success" : true' in curl(port, "kill", id, *listed)
    lone_cluster.wait_for_state(id, "KILLED")
    assert status_for_airflow(curl(port, "status", id, *listed)) == "KILLED"

    trust(master, "127.0.0.1")
    assert status_for_airflow(curl(port, "status", id, *listed)) == "UNKNOWN"
    assert post(port, CREATE, create_request(padding="x" * 100_000)).json["success"]
    assert get(master.web_port, "/json/").status == 401
    assert post(master.web_port, "/driver/kill/", f"id={id}&terminate=true").status == 401


def test_the_other_refusals_fail_the_task_too(lone_cluster, tmp_path):
    secure = start_master(lone_cluster, https(*make_certificate(tmp_path, "IP:127.0.0.1")))
    bare = lone_cluster.start_master()
    for refusal, cause in [
            (curl(secure.port, "status", "driver-0"), "HTTPS is on"),
            (curl(bare.port, "status", "driver-0", "-H", "Host: other.invalid"), "no secret")]:
        assert status_for_airflow(refusal) == "UNKNOWN" and cause in refusal


def test_a_master_that_knows_of_no_leader_keeps_the_task_polling(lone_cluster):
    master = lone_cluster.add_master({
        "spark.deploy.recoveryMode": "ZOOKEEPER",
        "spark.deploy.zookeeper.url": f"127.0.0.1:{lone_cluster.ports.take()}"})
    master.start().wait_for_log("with its web port at")
    answer = curl(master.rest_port, "status", "driver-0")
    assert status_for_airflow(answer) is KEEPS_POLLING and "No master leads yet" in answer


def test_a_name_in_the_list_is_refused():
    result = firesteel("master", "--conf", f"{TRUSTED_CLIENTS}=10.0.0.1,airflow")
    check_one_line(result, 2, TRUSTED_CLIENTS, '"airflow" is neither an IP address')


@pytest.mark.parametrize("spark", sparks(), ids=str)
def test_spark_submit_fails_the_task_until_its_address_is_listed(lone_cluster, spark):
    master, id = start_with_driver(lone_cluster, "192.0.2.1")
    assert status_for_airflow(spark_submit(lone_cluster, spark, "--status", id)) == "UNKNOWN"
    trust(master, "127.0.0.1")
    assert status_for_airflow(spark_submit(lone_cluster, spark, "--status", id)) == "RUNNING"
    spark_submit(lone_cluster, spark, "--kill", id)
    lone_cluster.wait_for_state(id, "KILLED")
