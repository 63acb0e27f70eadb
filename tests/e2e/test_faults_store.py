"""What comes back from the store, and what happens when it is damaged or will not be written."""

import pytest
from kazoo.security import OPEN_ACL_UNSAFE, make_acl

from cluster import conf_flags, firesteel
from faults import GRACE, NEVER, ask, finish, ids, registration, submission
from native import Link, messages, model, records
from processes import is_running, wait_for
from stores import FOLDERS

LISTS = ("activeapps", "completedapps", "activedrivers", "completeddrivers")
UNREADABLE = "cannot read the record"


def lists(rig):
    state = rig.state()
    return {name: [(item["id"], item["state"], item["cores"], item["starttime"])
                   for item in state[name]] for name in LISTS}


def test_everything_comes_back_when_all_masters_are_killed(rig):
    leader = rig.start_masters()
    rig.start_worker(cores=2)
    rig.check_serves()
    assert rig.start_client("run", "--", "true").wait() == 0
    rig.wait_for_state(rig.submit("--", "false"), "FAILED")
    running = rig.submit_recorded("running")
    app = rig.start_resident()
    queued = [rig.submit_recorded("queued", seconds=0) for _ in range(12)]
    waiting = rig.start_app("--cores", 9, "--", "true")
    with Link(leader.port) as link:
        dynamic = ask(link, registration("dynamic", rig.ledger.job("dynamic"), 0)).app_id
        more = messages().RequestExecutors(app_id=dynamic, profiles=[model().Profile(target=2)])
        assert ask(link, more, 2).success
        before = lists(rig)
        for master in reversed(rig.masters):
            master.kill()

    for master in rig.masters:
        rig.start_candidate(master)
    with Link(rig.leader().port) as link:
        ask(link, messages().MasterChangeAcknowledged(app_id=dynamic, token="dynamic"))
        wait_for(lambda: lists(rig) == before, "the lists to be as they were")
        assert rig.entry(waiting.id)["state"] == "WAITING"
        rig.check_undisturbed(app)

        finish(rig.ledger.wait_for_runs("running")[0])
        rig.wait_for_state(running, "FINISHED")
        assert [run.id for run in rig.ledger.wait_for_runs("queued", len(queued))] == queued
        rig.start_worker(cores=8)
        rig.ledger.wait_for_runs("dynamic", 2)
        assert rig.entry(dynamic)["cores"] == 2


def cut_short(value):
    return value[:-2]  # between two fields, where protobuf sees nothing wrong


def from_the_future(value):
    return value + records().RecordHeader(format=2).SerializeToString()


def foreign(_):
    return b"\xac\xed\x00\x05sr\x00\x2eorg.apache.spark.deploy.master.ApplicationInfo"


def corrupt(rig, path, damage):
    """Returns what is stored there now."""
    store = rig.zookeeper.client()
    store.set(rig.znode(path), damage(store.get(rig.znode(path))[0]))
    return store.get(rig.znode(path))


def test_records_that_cannot_be_read_are_reported_and_kept(rig):
    master = rig.start_masters(1)
    rig.start_worker()
    app = rig.start_resident()
    *corrupted, sound = [rig.submit_recorded("queued", cores=9) for _ in range(5)]
    master.kill()

    store = rig.zookeeper.client()
    damages = (cut_short, from_the_future, foreign, lambda value: value[:len(value) // 2])
    kept = {f"drivers/{id}": corrupt(rig, f"drivers/{id}", damage)
            for id, damage in zip(corrupted, damages)}
    for folder in set(FOLDERS) - {"drivers"}:
        for name, value in (("empty", b""), ("ünknown name", foreign(None))):
            store.create(rig.znode(folder, name), value)
            kept[f"{folder}/{name}"] = store.get(rig.znode(folder, name))
    store.create(rig.znode("apps", "closed"), acl=[make_acl("digest", "other:x", all=True)])
    store.create(rig.znode("election", "_c_stranger-latch-"), sequence=True)

    rig.start_candidate(master)
    rig.check_undisturbed(app)
    rig.check_serves()
    assert ids(rig.state()["activedrivers"]) == [sound]
    assert "its format is 2" in master.log()
    for path in [*kept, "apps/closed"]:
        assert master.log().count(f"{UNREADABLE} {path},") == 1
    assert {path: store.get(rig.znode(path)) for path in kept} == kept


@pytest.mark.parametrize("folder", ["workers", "drivers", "driver-states", "apps", "app-states"])
def test_running_work_outlasts_a_leader_that_cannot_read_its_record(rig, folder):
    """As when a newer release has written it, and an older one leads for a while."""
    master = rig.start_masters(1)
    worker = rig.start_worker(cores=3)
    app = rig.start_resident(executors=2)
    finish(app.runs[0])  # an app has a record of its state once an executor has ended
    app.wait_for_log(" is EXITED")
    driver = rig.submit_recorded("driver")
    runs = rig.ledger.wait_for_runs("driver")
    master.kill()
    path = f"{folder}/{rig.stored(folder)[0]}"
    sound, _ = rig.zookeeper.client().get(rig.znode(path))
    corrupted = corrupt(rig, path, from_the_future)

    rig.start_candidate(master)
    rig.check_serves()
    assert rig.worker_entry(worker)["coresused"] == 2
    master.kill()
    assert rig.zookeeper.client().get(rig.znode(path)) == corrupted
    corrupt(rig, path, lambda _: sound)

    rig.start_candidate(master)
    rig.check_serves()
    rig.wait_for_state(app.id, "RUNNING")
    assert app.running() and rig.entry(app.id)["cores"] == 1
    assert rig.ledger.runs("resident") == app.runs and is_running(app.runs[1].pid)
    assert rig.ledger.runs("driver") == runs and is_running(runs[0].pid)
    finish(runs[0])
    rig.wait_for_state(driver, "FINISHED")


def test_a_driver_that_ends_while_its_record_cannot_be_read_does_not_run_again(rig):
    master = rig.start_masters(1)
    worker = rig.start_worker()
    driver = rig.submit_recorded("driver")
    (run,) = rig.ledger.wait_for_runs("driver")
    sound, _ = rig.zookeeper.client().get(rig.znode("drivers", driver))
    corrupt(rig, f"drivers/{driver}", from_the_future)
    rig.step_down()
    finish(run)
    worker.wait_for_log(" is EXITED")
    rig.check_serves()

    corrupt(rig, f"drivers/{driver}", lambda _: sound)
    assert rig.step_down() is master
    rig.check_serves()
    assert rig.entry(driver)["state"] == "FINISHED" and rig.ledger.runs("driver") == [run]


def test_no_id_is_used_again_when_the_counters_cannot_be_read(rig):
    rig.start_masters(1)
    rig.zookeeper.client().create(rig.znode("ids", "next"), foreign(None))
    used = []
    # An id holds the time, so only leaders that follow each other within a second are at risk.
    for turn in range(8):
        with Link(rig.step_down().port) as link:
            used.append(ask(link, submission(f"turn-{turn}", ["true"])).driver_id)
            assert ask(link, messages().RequestKillDriver(driver_id=used[-1]), 2).success
    assert len(set(used)) == len(used)


def test_a_description_too_large_is_refused_and_the_largest_are_kept(rig):
    def command(size):
        return ["true", "x" * size]

    leader = rig.start_masters(2)
    with Link(leader.port) as link:
        refusal = ask(link, submission("driver", command(1 << 20)), 1)
        assert not refusal.success and "too large to store" in refusal.message
        refusal = ask(link, registration("app", command(1 << 20), executors=1), 2)
        assert "too large to store" in refusal.message
        assert rig.stored("drivers") == rig.stored("apps") == []

        # Sent at once, they make a commit that no single request to ZooKeeper could hold.
        for number in range(4):
            link.send(submission(f"large-{number}", command(989_900)))
        large = [link.receive_until("submit_driver_response").submit_driver_response.driver_id
                 for _ in range(4)]
    assert ids(rig.kill_leader().json()["activedrivers"]) == large


def test_a_leader_whose_write_fails_in_recovery_gives_way_and_tries_again(rig):
    leader = rig.start_masters(2, {GRACE: NEVER})
    rig.start_worker()
    driver = rig.submit_recorded("driver")
    (run,) = rig.ledger.wait_for_runs("driver")
    store = rig.zookeeper.client()
    store.set_acls(rig.znode("history"), [make_acl("world", "anyone", read=True, admin=True)])
    leader.freeze()
    finish(run)
    leader.kill()

    successor = rig.masters[1]
    successor.wait_for_log(f"cannot write {rig.znode('history', driver)}")
    successor.wait_for_log("now STANDBY")
    store.set_acls(rig.znode("history"), OPEN_ACL_UNSAFE)
    rig.wait_for_state(driver, "FINISHED")
    assert rig.ledger.runs("driver") == [run]


def test_a_write_over_a_quota_is_reported(rig):
    leader = rig.start_masters(1)
    store = rig.zookeeper.client()
    quota = "/zookeeper/quota" + rig.znode("drivers")
    limits = b"count=-1,bytes=-1=;byteHardLimit=-1;countHardLimit=2"
    store.create(f"{quota}/zookeeper_limits", limits, makepath=True)
    store.create(f"{quota}/zookeeper_stats", b"count=0,bytes=0")
    first = rig.submit("--", "true")
    second = rig.start_client("submit", "--", "true")
    leader.wait_for_log(f"cannot write {rig.znode('drivers')}")
    store.delete(quota, recursive=True)
    assert second.wait() == 0
    assert rig.stored("drivers") == [first, second.log().strip()]


@pytest.mark.parametrize("path", ["commit", "epoch", "history", "election", ""])
def test_a_deleted_part_of_the_store_is_made_again(rig, path):
    rig.start_masters(2)
    rig.start_worker()
    rig.masters[0].freeze()
    rig.masters[1].freeze()
    rig.zookeeper.client().delete(rig.znode(path), recursive=True)
    rig.masters[0].thaw()
    rig.masters[1].thaw()
    rig.check_serves()
    rig.wait_for_candidates(2)


def test_a_store_that_lacks_a_folder_of_a_later_release_gets_it(rig):
    leader = rig.start_masters(3)
    driver = rig.submit("--", "true")
    rig.zookeeper.client().delete(rig.znode("history"))
    dump = firesteel("store", "dump", *conf_flags(rig.recovery))
    assert dump.returncode == 0 and driver in dump.stdout, dump.stderr
    leader.kill()
    assert rig.leader() is rig.masters[1]
    assert rig.stored("history") == [] and ids(rig.state()["activedrivers"]) == [driver]
