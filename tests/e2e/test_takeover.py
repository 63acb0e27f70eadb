"""The takeover on a real ZooKeeper, from recorded drivers of Spark's and a node in its election."""

from cluster import check_one_line, conf_flags, firesteel
from processes import SAMPLES
from spark_master import BARRIER, TAKE_OVER, latch, preview

RECORDS = sorted((SAMPLES / "master_status" / "4.1.2").glob("driver_*"))
IDS = [record.name.removeprefix("driver_") for record in RECORDS]


def test_it_is_previewed_waits_for_spark_and_is_not_done_twice(cluster):
    zookeeper, folder = cluster.zookeeper.client(), cluster.zookeeper_dir
    records = {**{record.name: record.read_bytes() for record in RECORDS}, "app_torn": b"\xac\xed"}
    for name, value in records.items():
        zookeeper.create(f"{folder}/master_status/{name}", value, makepath=True)
    sparks_node = zookeeper.create(f"{folder}/leader_election/_c_1-latch-", ephemeral=True,
                                   sequence=True, makepath=True)

    result = preview(cluster)
    assert result.returncode == 0
    assert "would take over 0 workers, 0 apps and 3 drivers" in result.stdout
    assert f"{IDS[0]}  Steered, supervised, queued" in result.stdout
    assert "cannot read Spark's record app_torn" in result.stderr
    assert not zookeeper.exists(cluster.znode())

    cluster.start_master().wait_for_log("will not lead while other masters stand")
    master = cluster.start_master(TAKE_OVER)
    master.wait_for_log("waiting in Spark's election")
    assert "cannot read Spark's record app_torn" in master.log()
    assert [master.status() for master in cluster.masters] == ["STANDBY"] * 2

    zookeeper.delete(sparks_node)
    assert [driver["id"] for driver in cluster.state()["activedrivers"]] == IDS
    assert BARRIER in latch(cluster)
    assert firesteel("kill", "--master", cluster.url, IDS[0]).returncode == 0
    cluster.kill_leader()
    assert cluster.entry(IDS[0])["state"] == "KILLED"
    assert cluster.submit("--", "true").endswith("-0003")
    assert "taken over from Spark already" in preview(cluster).stdout
    assert {name: zookeeper.get(f"{folder}/master_status/{name}")[0] for name in records} == records

    cluster.leader().terminate()
    zookeeper.delete(f"{folder}/leader_election/{BARRIER}")
    result = preview(cluster)
    assert result.returncode == 1 and "Delete the one that is out of date" in result.stderr


def test_it_needs_zookeeper():
    check_one_line(firesteel("master", *conf_flags(TAKE_OVER)), 2, "takeOverFromSpark", "ZOOKEEPER")
