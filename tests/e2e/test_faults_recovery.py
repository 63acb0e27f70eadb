"""Workers, apps and drivers that end, fall silent or miss an order around a failover."""

import os
import signal

from faults import GRACE, NEVER, RECOVERY_TIMEOUT, SOON, WORKER_TIMEOUT, ask, finish, registration
from native import Link, messages
from processes import is_running, wait_for
from sleepers import wait_for_end


def test_a_worker_that_died_with_the_leader_holds_up_nobody(rig):
    leader = rig.start_masters(2, {GRACE: NEVER, RECOVERY_TIMEOUT: NEVER})
    doomed = rig.start_worker()
    app = rig.start_resident()
    driver = rig.submit_recorded("driver")
    rig.ledger.wait_for_runs("driver")
    survivor = rig.start_worker()
    leader.freeze()
    doomed.kill()
    leader.kill()

    rig.wait_for_worker(doomed, "DEAD")
    first, second = rig.ledger.wait_for_runs("resident", 2)
    assert (second.id, second.worker) == (f"{app.id}/1", rig.worker_entry(survivor)["id"])
    wait_for_end(first.pid)
    app.wait_for_log("executor 0 is LOST")
    rig.wait_for_state(driver, "ERROR")
    assert len(rig.ledger.runs("driver")) == 1


def test_a_silent_worker_keeps_what_it_holds_and_gets_nothing_new(rig):
    rig.start_masters(2, {RECOVERY_TIMEOUT: NEVER})
    silent = rig.start_worker(cores=8)
    app = rig.start_resident()
    driver = rig.submit_recorded("driver")
    runs = rig.ledger.wait_for_runs("driver")
    rig.start_worker()
    silent.freeze()

    rig.kill_leader()
    rig.check_serves()
    entry = rig.worker_entry(silent)
    assert (entry["state"], entry["coresused"]) == ("UNKNOWN", 2)
    silent.thaw()
    rig.wait_for_worker(silent, "ALIVE")
    rig.check_undisturbed(app)
    assert rig.entry(driver)["state"] == "RUNNING"
    assert rig.ledger.runs("driver") == runs and is_running(runs[0].pid)


def test_a_worker_that_returns_too_late_loses_its_old_executor(rig):
    rig.start_masters(2, {RECOVERY_TIMEOUT: SOON})
    silent = rig.start_worker()
    app = rig.start_resident()
    rig.start_worker()
    silent.freeze()
    rig.kill_leader()

    old, new = rig.ledger.wait_for_runs("resident", 2)
    assert rig.worker_entry(silent)["state"] == "DEAD"
    silent.thaw()
    wait_for_end(old.pid)
    wait_for(lambda: rig.state()["coresused"] == 1, "the old executor's core to be free")
    assert rig.worker_entry(silent)["state"] == "ALIVE"
    assert is_running(new.pid) and rig.entry(app.id)["cores"] == 1


def test_an_app_that_died_with_the_leader_holds_up_nobody(rig):
    leader = rig.start_masters(2, {RECOVERY_TIMEOUT: NEVER})
    rig.start_master({RECOVERY_TIMEOUT: SOON})
    rig.start_worker()
    app = rig.start_resident()
    leader.freeze()
    app.kill()
    leader.kill()

    rig.check_serves()
    assert rig.entry(app.id)["state"] == "UNKNOWN" and is_running(app.runs[0].pid)
    rig.kill_leader()
    rig.wait_for_state(app.id, "FINISHED")
    wait_for_end(app.runs[0].pid)
    wait_for(lambda: rig.stored("apps") == [], "its znode to go")


def test_a_recovering_leader_takes_an_app_but_schedules_only_once_alive(rig):
    leader = rig.start_masters(2, {GRACE: NEVER, RECOVERY_TIMEOUT: NEVER})
    silent = rig.start_worker()
    rig.start_worker()
    silent.freeze()
    leader.kill()
    successor = rig.masters[1]
    successor.wait_for_status("RECOVERING")

    app = rig.start_app("--", *rig.ledger.job("newcomer"))
    assert rig.stored("apps") == [app.id]
    state = successor.json()
    assert (state["status"], state["activeapps"][0]["cores"]) == ("RECOVERING", 0)
    silent.thaw()
    rig.ledger.wait_for_runs("newcomer")


def test_ends_that_no_leader_saw_are_recorded_and_nothing_runs_again(rig):
    master = rig.start_masters(1)
    worker = rig.start_worker(cores=4)
    app = rig.start_resident(executors=2)
    drivers = {name: rig.submit_recorded(name) for name in ("FINISHED", "FAILED")}
    runs = {name: rig.ledger.wait_for_runs(name) for name in drivers}
    master.kill()
    finish(runs["FINISHED"][0])
    os.kill(runs["FAILED"][0].pid, signal.SIGKILL)
    for run in app.runs:
        finish(run)
    worker.wait_for_log(" is EXITED", count=4)

    rig.start_candidate(master)
    assert app.wait() == 0
    for state, driver in drivers.items():
        rig.wait_for_state(driver, state)
        assert rig.ledger.runs(state) == runs[state]
    assert rig.ledger.runs("resident") == app.runs
    assert (rig.state()["coresused"], rig.state()["memoryused"]) == (0, 0)


def test_orders_that_never_reached_the_worker_are_given_again(rig):
    leader = rig.start_masters(2)
    worker = rig.start_relayed_worker(cores=3)
    doomed = rig.submit_recorded("doomed")
    (doomed_run,) = rig.ledger.wait_for_runs("doomed")
    to_leader = worker.route.relays[0]
    to_leader.hold_replies()
    driver = rig.submit_recorded("driver", seconds=0)
    app = rig.start_app("--", *rig.ledger.job("executor"))
    with Link(leader.port) as link:
        assert ask(link, messages().RequestKillDriver(driver_id=doomed)).success
    assert rig.state()["coresused"] == 3

    rig.kill_leader()
    rig.wait_for_state(driver, "FINISHED")
    rig.wait_for_state(doomed, "KILLED")
    wait_for_end(doomed_run.pid)

    # The dead leader's orders arrive after all, and are too late to be obeyed.
    to_leader.heal()
    rig.check_serves()
    assert len(rig.ledger.runs("driver")) == 1
    assert [run.id for run in rig.ledger.wait_for_runs("executor")] == [f"{app.id}/1"]


def test_a_closed_link_is_no_death_but_a_refusal_is(rig):
    rig.start_masters(1, {WORKER_TIMEOUT: NEVER})
    worker = rig.start_relayed_worker()
    route = rig.route_to(rig.masters)
    app = rig.start_resident(url=f"spark://{route.addresses}")
    rig.start_worker()
    worker.route.cut()
    route.cut()
    rig.wait_for_worker(worker, "UNKNOWN")
    rig.wait_for_state(app.id, "UNKNOWN")
    rig.check_serves()

    worker.route.heal()
    route.heal()
    rig.wait_for_worker(worker, "ALIVE")
    rig.check_undisturbed(app)
    worker.kill()
    rig.wait_for_worker(worker, "DEAD")


def test_an_executor_id_is_not_used_again_by_the_next_leader(rig):
    def register(link):
        return ask(link, registration("app", rig.ledger.job("executor"), executors=2)).app_id

    leader = rig.start_masters(2)
    rig.start_worker()
    with Link(leader.port) as link:
        app = register(link)
        rig.ledger.wait_for_runs("executor", 2)
        # The newest executor ends, and no worker remembers it when the leader dies.
        spare = rig.submit_recorded("spare")
        assert ask(link, messages().KillExecutors(app_id=app, executor_ids=[1]), 2).success
        rig.wait_for_state(spare, "RUNNING")
        successor = rig.kill_leader()
    with Link(successor.port) as link:
        assert register(link) == app
        rig.start_worker()
        runs = rig.ledger.wait_for_runs("executor", 3)
    assert sorted(run.id for run in runs) == [f"{app}/{number}" for number in range(3)]
