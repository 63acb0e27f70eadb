"""The master's web port: Spark's routes, health and metrics."""

import re

import pytest

from processes import ROOT, wait_for
from sleepers import SLEEPER
from web import get, metrics, post, promtool

ODD_NAME = 'né "a\\b"\nc'


def start_app(cluster, *flags):
    """An app with one executor of one core and 1 GiB."""
    app = cluster.start_app("--executors", 1, *flags, "--", *SLEEPER)
    cluster.wait_for_state(app.id, "RUNNING")
    return app


def test_json_gives_single_fields_and_utilization(lone_cluster):
    port = lone_cluster.start_masters(1).web_port
    assert get(port, "/json/clusterutilization").json["coresutilization"] == 100
    lone_cluster.start_worker(cores=3, memory="4g")
    app = start_app(lone_cluster)
    lone_cluster.submit("--cores", 8, "--", *SLEEPER)

    assert get(port, "/json/status").text == '{\n  "status" : "ALIVE"\n}'
    assert get(port, "/json/coresused/").json == {"coresused": 1}
    assert get(port, "/json/activeapps").json["activeapps"][0]["id"] == app.id
    assert get(port, "/json/nothing").json == {"nothing": ""}
    assert get(port, "/json/clusterutilization").json == {
        "waitingDrivers": 1, "cores": 3, "coresused": 1, "coresutilization": 33,
        "memory": 4096, "memoryused": 1024, "memoryutilization": 25}


def test_the_page_holds_what_scripts_search_sparks_for(cluster):
    leader = cluster.start_masters(2)
    worker = cluster.start_worker(cores=3, memory="2304m")
    app = start_app(cluster, "--name", "</noscript><b>&")

    page = get(leader.web_port, "/").text
    assert [line for line in page.splitlines() if "ALIVE" in line] == [
        "<li><strong>Status:</strong> ALIVE</li>", "<td>ALIVE</td>"]
    for text in (f"Spark Master at spark://{leader.address}",
                 f"<li><strong>URL:</strong> spark://{leader.address}</li>",
                 "<li><strong>Alive Workers:</strong> 1</li>", "Workers (1)",
                 "<strong>Memory in use:</strong>\n2.3 GiB Total,\n1024.0 MiB Used",
                 f"<td>{worker.json()['id']}</td>\n<td>{worker.address}</td>",
                 f"<td>{app.id}</td>\n<td>&lt;/noscript&gt;&lt;b&gt;&amp;</td>"):
        assert text in page
    assert worker.address not in get(leader.web_port, "/", {"Host": "other.invalid"}).text
    standby = get(cluster.masters[1].web_port, "/").text
    assert "<strong>Status:</strong> STANDBY" in standby and "ALIVE" not in standby
    assert (f"<li><strong>Master URL:</strong> spark://{leader.address}</li>"
            in get(worker.web_port, "/").text)


def test_paths(lone_cluster):
    port = lone_cluster.start_masters(1).web_port
    for path in ("/nothing", "/jsonp", "/healthz/more", "/metrics/master/xml", "/app/other"):
        assert get(port, path).status == 404, path
    wrong = get(port, "/driver/kill/?id=x&terminate=true")
    assert (wrong.status, wrong.headers["Allow"]) == (405, "POST")
    for path, location in [("/app/?appId=app-1", "../#/app-1"),
                           ("/app?appId=a%0D%0Ab/", "./#/a%0D%0Ab%2F")]:
        reply = get(port, path)
        assert (reply.status, reply.headers["Location"]) == (302, location)


def test_apps_and_drivers_are_killed(cluster):
    leader = cluster.start_masters(2)
    cluster.start_worker()
    for kind, id in [("app", start_app(cluster).id), ("driver", cluster.submit("--", *SLEEPER))]:
        cluster.wait_for_state(id, "RUNNING")
        path, form = f"/{kind}/kill/", f"id={id}&terminate=true"
        assert post(leader.web_port, path, f"id={id}").status == 400
        assert post(leader.web_port, path, "id=nobody&terminate=true").status == 404
        assert post(cluster.masters[1].web_port, path, form).status == 503
        assert post(leader.web_port, path, form, {"Sec-Fetch-Site": "same-site"}).status == 403
        assert cluster.entry(id)["state"] == "RUNNING"

        reply = post(leader.web_port, path, form, {"Origin": leader.web_url})
        assert (reply.status, reply.headers["Location"]) == (302, "../../")
        cluster.wait_for_state(id, "KILLED")


def test_killing_can_be_turned_off(lone_cluster):
    port = lone_cluster.start_masters(1, {"spark.ui.killEnabled": "false"}).web_port
    id = lone_cluster.submit("--", *SLEEPER)
    for kind in ("app", "driver"):
        assert post(port, f"/{kind}/kill/?id={id}&terminate=true").status == 403
    assert lone_cluster.entry(id)["state"] == "SUBMITTED"


@pytest.mark.parametrize("enabled, mode, status, state", [
    ("true", "LOCAL", 200, "DECOMMISSIONED"),
    ("true", "ALLOW", 200, "DECOMMISSIONED"),
    ("true", "DENY", 405, "ALIVE"),
    ("false", "ALLOW", 404, "ALIVE"),
])
def test_workers_are_decommissioned_by_host(lone_cluster, enabled, mode, status, state):
    port = lone_cluster.start_masters(1, {
        "spark.decommission.enabled": enabled, "spark.master.ui.decommission.allow.mode": mode,
    }).web_port
    lone_cluster.start_worker()
    assert post(port, "/workers/kill/", "host=other").status == (404 if status == 200 else status)
    form = "host=third&&bare&bad=%&host=127.0.0.1"  # the host after the bad pairs counts
    assert post(port, "/workers/kill/?host=other", form).status == status
    assert lone_cluster.state()["workers"][0]["state"] == state


def test_health_and_metrics_follow_a_failover(cluster):
    leader = cluster.start_masters(2)
    standby = cluster.masters[1]
    cluster.start_worker(cores=3, memory="4g")
    app = start_app(cluster, "--name", ODD_NAME)
    cluster.submit("--cores", 8, "--", *SLEEPER)

    assert [get(master.web_port, "/healthz").status for master in cluster.masters] == [200, 200]
    assert get(leader.web_port, "/readyz").status == 200
    refusal = get(standby.web_port, "/readyz")
    assert (refusal.status, refusal.headers["Access-Control-Allow-Origin"]) == (503, "*")
    assert f"spark://{leader.address}" in refusal.text and leader.web_url in refusal.text
    for master in cluster.masters:
        promtool("check", "metrics", input=get(master.web_port, "/metrics").text)
    before = metrics(standby)
    assert before['firesteel_master_role{state="STANDBY"}'] == 1
    assert not any(name.startswith("firesteel_cluster_") for name in before)
    assert metrics(leader)["firesteel_master_failovers_total"] == 0

    cluster.kill_leader()
    assert get(standby.web_port, "/readyz").status == 200
    expected = {
        'firesteel_master_role{state="ALIVE"}': 1,
        'firesteel_master_role{state="STANDBY"}': 0,
        "firesteel_master_epoch": 2,
        "firesteel_master_candidates": 1,
        "firesteel_master_failovers_total": 1,
        "firesteel_master_recovery_seconds_count": 1,
        "firesteel_store_connected": 1,
        'firesteel_cluster_workers{state="ALIVE"}': 1,
        "firesteel_cluster_cores": 3,
        "firesteel_cluster_cores_used": 1,
        "firesteel_cluster_memory_bytes": 4 << 30,
        "firesteel_cluster_memory_used_bytes": 1 << 30,
        "firesteel_cluster_apps": 1,
        "firesteel_cluster_drivers_queued": 1,
    }
    wait_for(lambda: expected.items() <= metrics(standby).items(), f"the metrics {expected}")
    cores = rf'firesteel_app_cores{{app_id="{app.id}",name="né \"a\\b\"\nc",'
    assert [value for name, value in metrics(standby).items() if name.startswith(cores)] == [1]

    app.terminate()
    wait_for(lambda: app.id not in get(standby.web_port, "/metrics").text, "its metric to go")
    cluster.submit("--", *SLEEPER)
    for histogram in ("store_commit", "master_scheduling", "master_recovery"):
        assert metrics(standby)[f"firesteel_{histogram}_seconds_sum"] > 0


def test_the_gauges_of_spark_are_where_it_has_them(lone_cluster):
    port = lone_cluster.start_masters(1).web_port
    lone_cluster.start_worker()
    app = start_app(lone_cluster, "--name", "my job")
    started = lone_cluster.entry(app.id)["starttime"]

    assert get(port, "/metrics/master/json/").json["gauges"] == {
        "master.aliveWorkers": {"value": 1}, "master.apps": {"value": 1},
        "master.waitingApps": {"value": 0}, "master.workers": {"value": 1}}
    assert ('metrics_master_aliveWorkers_Value{type="gauges"} 1\n'
            in get(port, "/metrics/master/prometheus").text)
    gauges = get(port, "/metrics/applications/json").json["gauges"]
    assert gauges[f"application.my job.{started}.status"] == {"value": "RUNNING"}
    assert (f'metrics_application_my_job_{started}_cores_Number{{type="gauges"}} 1\n'
            in get(port, "/metrics/applications/prometheus/").text)


def test_the_alerts_fire_when_they_should():
    promtool("check", "rules", "alerts.yml", cwd=ROOT / "deploy")
    promtool("test", "rules", "alerts_test.yml", cwd=ROOT / "deploy")


def test_the_alerts_and_the_manual_name_the_metrics_that_there_are(lone_cluster):
    page = get(lone_cluster.start_masters(1).web_port, "/metrics").text
    served = set(re.findall(r"^# TYPE (\w+)", page, re.MULTILINE))

    def named_in(path):
        names = re.findall(r"firesteel_(?:master|store|cluster|app)_\w+", (ROOT / path).read_text())
        return {name.removesuffix("_bucket") for name in names}
    assert named_in("deploy/alerts.yml") <= served
    assert named_in("docs/http.md") == served
