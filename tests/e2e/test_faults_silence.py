"""Masters and workers that go silent, as when a host is lost: no socket closes, and none refuses.

No session and no worker times out in these tests, so only the leader timeout and the heartbeats
can explain what they see. They assert no speed: tests/bench measures that.
"""

import time

import pytest

from cluster import PRODUCT_DEFAULT
from faults import (EVICTED_FOR_SILENCE, LEADER_TIMEOUT, NEVER, RECOVERY_TIMEOUT, WORKER_TIMEOUT,
                    epoch_of, routes_to)
from processes import wait_for
from stores import EmbeddedRig
from web import metrics

# For a test that counts elections. A sanitized master on a busy core can pause for the default.
LONG_TIMEOUT_S = 2

TIMEOUT_METRIC = "firesteel_master_leader_timeout_seconds"
EVICTIONS_METRIC = "firesteel_master_live_evictions_total"


def start_cluster(rig, masters=3, workers=1, leader_timeout=LONG_TIMEOUT_S):
    """Returns the leader, and an app with one executor on each worker. All links are relayed."""
    rig.start_relayed_masters(
        masters, {LEADER_TIMEOUT: leader_timeout, WORKER_TIMEOUT: NEVER, RECOVERY_TIMEOUT: NEVER})
    for _ in range(workers):
        rig.start_relayed_worker()
    app = rig.start_resident(executors=workers)
    return rig.leader(), app


def logged(rig, text):
    return sum(master.log().count(text) for master in rig.masters)


def check_work_goes_on(rig, app):
    rig.check_serves()
    rig.check_undisturbed(app)


def pause(*masters):
    """Thaws them in the same order, after longer than it takes to evict a silent leader."""
    for master in masters:
        master.freeze()
    time.sleep(1.5 * LONG_TIMEOUT_S)  # the fault itself
    for master in masters:
        master.thaw()


def cut_off_from_standbys(rig, leader):
    routes_to(leader, [master.route_to_masters for master in rig.masters]).blackhole()


# ---- A silent leader is replaced ----

@pytest.mark.parametrize("masters", [2, 3])
def test_frozen_leaders_are_replaced_down_to_the_last_master(rig, masters):
    leader, app = start_cluster(rig, masters, leader_timeout=PRODUCT_DEFAULT)
    for _ in range(masters - 1):
        rig.leader().freeze()
        check_work_goes_on(rig, app)
    assert logged(rig, EVICTED_FOR_SILENCE) >= masters - 1
    assert len(rig.candidates()) == 1


def test_a_leader_that_loses_every_link_is_replaced_and_stands_by_when_they_heal(rig):
    leader, app = start_cluster(rig, leader_timeout=PRODUCT_DEFAULT)
    rig.links_of(leader).blackhole()
    rig.leader(other_than=leader)
    rig.links_of(leader).heal()
    leader.wait_for_status("STANDBY")
    check_work_goes_on(rig, app)


def test_a_frozen_first_standby_does_not_shield_a_frozen_leader(rig):
    leader, app = start_cluster(rig, leader_timeout=PRODUCT_DEFAULT)
    rig.wait_for_candidates(3)
    [first] = [master for master in rig.masters if f"@{master.address}," in rig.candidates()[1]]
    first.freeze()
    rig.check_serves()
    leader.freeze()
    check_work_goes_on(rig, app)
    assert len(rig.candidates()) == 1


def test_a_leader_that_loses_only_zookeeper_is_replaced(rig):
    leader, app = start_cluster(rig, masters=2, leader_timeout=PRODUCT_DEFAULT)
    leader.route.blackhole()
    successor = rig.leader(other_than=leader)
    assert "gets no answer from ZooKeeper" in successor.log()

    # The old leader cannot know yet that it is deposed, but workers and clients have left it.
    driver = rig.submit_recorded("driver")
    assert [run.id for run in rig.ledger.wait_for_runs("driver")] == [driver]
    leader.route.heal()
    leader.wait_for_status("STANDBY")
    rig.check_undisturbed(app)


def test_a_thawed_leader_stands_by_and_every_master_lengthens_its_timeout(rig):
    leader, app = start_cluster(rig)
    for master in rig.masters:
        assert metrics(master).items() >= {TIMEOUT_METRIC: LONG_TIMEOUT_S,
                                           EVICTIONS_METRIC: 0}.items()
    leader.freeze()
    successor = rig.leader()
    leader.thaw()

    for master in rig.masters:
        master.wait_for_log(f"so the leader timeout is {2 * LONG_TIMEOUT_S * 1000} ms")
    check_work_goes_on(rig, app)
    assert leader.status() == "STANDBY" and rig.leader() is successor
    for master in rig.masters:
        assert metrics(master).items() >= {TIMEOUT_METRIC: 2 * LONG_TIMEOUT_S,
                                           EVICTIONS_METRIC: 1}.items()


def test_the_embedded_store_keeps_a_frozen_leader(tmp_path, request):
    rig = EmbeddedRig(tmp_path)
    request.addfinalizer(rig.stop)
    leader = rig.start_masters(2, {LEADER_TIMEOUT: PRODUCT_DEFAULT})
    term = epoch_of(leader)
    pause(leader)
    assert rig.masters[1].status() == "STANDBY" and epoch_of(leader) == term
    assert rig.kill_leader() is rig.masters[1]


# ---- A leader that works is kept ----

@pytest.mark.parametrize("paused", ["standbys", "all masters"])
def test_masters_that_were_paused_suspect_nobody(rig, paused):
    leader, app = start_cluster(rig)
    term = epoch_of(leader)
    pause(*rig.masters[1:], *[leader] * (paused == "all masters"))
    rig.wait_for_heartbeats(rig.workers[0])
    check_work_goes_on(rig, app)
    assert epoch_of(leader) == term and logged(rig, "answers no ping") == 0


def test_a_leader_that_only_its_standby_has_lost_is_kept_until_it_freezes(rig):
    def changes():
        return rig.zookeeper.client().exists(rig.znode("election")).cversion

    leader, app = start_cluster(rig, masters=2)
    term, before = epoch_of(leader), changes()
    cut_off_from_standbys(rig, leader)
    wait_for(lambda: changes() >= before + 4, "two challenges to come and go")
    check_work_goes_on(rig, app)
    assert epoch_of(leader) == term and logged(rig, "has answered our challenge") == 1

    leader.freeze()
    check_work_goes_on(rig, app)


# ---- Silent workers ----

@pytest.mark.parametrize("lost", ["workers", "workers and standbys"])
def test_a_leader_that_loses_most_workers_hands_over_once(rig, lost):
    leader, app = start_cluster(rig, workers=3)
    term = epoch_of(leader)
    routes_to(leader, [worker.route for worker in rig.workers[1:]]).blackhole()
    if lost == "workers and standbys":
        cut_off_from_standbys(rig, leader)

    successor = rig.leader(other_than=leader)
    leader.wait_for_status("STANDBY")
    for worker in rig.workers:
        rig.wait_for_worker(worker, "ALIVE")
    rig.wait_for_heartbeats(rig.workers[-1], 2)
    check_work_goes_on(rig, app)
    assert epoch_of(successor).counter == term.counter + 1
    assert logged(rig, "stepping down: we hear 1 workers, and a standby hears 3") == 1
    assert logged(rig, "DEAD") == logged(rig, EVICTED_FOR_SILENCE) == 0


def test_a_leader_keeps_the_lead_if_no_master_hears_most_workers(rig):
    leader, app = start_cluster(rig, workers=3)
    term = epoch_of(leader)
    heard, *lost = rig.workers
    for worker in lost:
        worker.route.blackhole()
    for worker in lost:
        rig.wait_for_worker(worker, "UNKNOWN")
    # A handover takes two timeouts, and a heartbeat comes each second.
    rig.wait_for_heartbeats(heard, 2 * LONG_TIMEOUT_S + 2)
    check_work_goes_on(rig, app)
    assert epoch_of(leader) == term


def test_a_silent_worker_keeps_its_work_and_gets_nothing_new_until_it_is_heard(rig):
    leader, app = start_cluster(rig, masters=1)
    [worker] = rig.workers
    worker.freeze()
    rig.wait_for_worker(worker, "UNKNOWN")
    driver = rig.submit_recorded("driver", seconds=0)
    assert rig.entry(driver)["state"] == "SUBMITTED"
    assert rig.worker_entry(worker)["coresused"] == 1
    rig.check_undisturbed(app)

    worker.thaw()
    rig.wait_for_state(driver, "FINISHED")
    assert rig.worker_entry(worker)["state"] == "ALIVE"
    assert worker.log().count("registered with the leader") == 1
    rig.check_undisturbed(app)
