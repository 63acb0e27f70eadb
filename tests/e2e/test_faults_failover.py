"""A leader ends, and the next one takes over without waiting for any timeout."""

import pytest

from faults import (GRACE, NEVER, ask, await_election, epoch_of, finish, ids, registration,
                    submission)
from native import Link, messages, model
from processes import wait_for


def test_a_killed_leader_is_evicted_and_recovery_ends_once_all_have_answered(rig):
    first = rig.start_masters(settings={GRACE: NEVER})
    assert "session timeout of 600000 ms" in first.log()
    rig.start_worker(cores=3)
    app = rig.start_resident(executors=2)
    for successor in rig.masters[1:]:
        assert rig.kill_leader() is successor
        rig.check_undisturbed(app)
        rig.check_serves()
    assert len(rig.candidates()) == 1


def test_the_first_two_masters_die_together(rig):
    rig.start_masters()
    rig.start_worker()
    app = rig.start_resident()
    rig.masters[1].freeze()
    rig.masters[0].kill()
    rig.masters[1].kill()
    assert rig.leader() is rig.masters[2]
    rig.check_undisturbed(app)


def test_a_restarted_master_evicts_its_former_self(rig):
    master = rig.start_masters(1)
    rig.start_worker()
    app = rig.start_resident()
    master.kill()
    rig.start_candidate(master)
    rig.check_undisturbed(app)
    assert len(rig.candidates()) == 1


def test_sigterm_leaves_the_election(rig):
    leader = rig.start_masters(2)
    first, _ = rig.candidates()
    assert rig.masters[1].terminate() == 0
    assert rig.candidates() == [first]
    assert leader.terminate() == 0
    assert rig.candidates() == []


@pytest.mark.parametrize("step_down_first", [False, True], ids=["sigterm", "step-down"])
def test_every_master_is_upgraded_in_turn(rig, step_down_first):
    rig.start_masters(settings={GRACE: NEVER})
    rig.start_worker(cores=3)
    app = rig.start_resident()
    driver = rig.submit_recorded("driver")
    for old, successor in zip(rig.masters, rig.masters[1:] + rig.masters[:1]):
        if step_down_first:
            assert rig.step_down() is successor
            assert old.status() == "STANDBY"
        assert old.terminate() == 0
        assert rig.leader() is successor
        rig.check_serves()
        rig.start_candidate(old)
    rig.check_undisturbed(app)
    (run,) = rig.ledger.wait_for_runs("driver")
    finish(run)
    rig.wait_for_state(driver, "FINISHED")


def test_a_repeated_step_down_deposes_one_leader_only(rig):
    master = rig.start_masters(1)
    request = messages().RequestStepDown(epoch=epoch_of(master))
    for _ in range(2):
        with Link(master.port) as link:
            assert ask(link, request).success
        master.wait_for_log("now ALIVE", count=2)
    rig.submit("--", "true")
    assert epoch_of(master).counter == request.epoch.counter + 1


def test_peers_that_start_first_find_the_leader(rig):
    rig.add_master()
    late = rig.add_master()
    rig.add_worker().start().wait_for_log("looks for the leader")
    client = rig.start_client("run", "--", *rig.ledger.job("early", seconds=0))
    rig.start_candidate(late)
    assert client.wait() == 0
    assert len(rig.ledger.runs("early")) == 1


def test_a_repeated_token_gets_the_first_id_from_every_leader(rig):
    def repeat():
        with Link(rig.leader().port) as link:
            return [ask(link, registration("app", ["true"], executors=0), 1).app_id,
                    ask(link, submission("queued", ["true"], cores=9), 2).driver_id,
                    ask(link, submission("ended", rig.ledger.job("ended", 0)), 3).driver_id]

    rig.start_masters(2)
    rig.start_worker()
    app, queued, ended = repeat()
    rig.wait_for_state(ended, "FINISHED")
    assert repeat() == [app, queued, ended]
    rig.kill_leader()
    assert repeat() == [app, queued, ended]
    assert (rig.stored("apps"), rig.stored("drivers")) == ([app], [queued])
    assert len(rig.ledger.runs("ended")) == 1


def test_a_hundred_failovers_with_repeated_and_late_messages_book_each_worker_once(rig):
    leader = rig.start_masters(settings={GRACE: NEVER})
    worker = rig.start_worker()
    app = rig.start_resident(executors=2)
    echo = model().WorkerDescription(
        id="echo", process_id=1, capacity=model().Allocation(cores=1, memory_mb=1),
        endpoint=model().Endpoint(host="127.0.0.1", port=worker.web_port))
    stale_end = messages().ExecutorStateChanged(
        id=model().ProcessId(owner=app.id, number=0),
        status=model().ProcessStatus(state=model().PROCESS_EXITED))

    for turn in range(101):
        leader = rig.masters[turn % 3]
        with Link(leader.port) as link:
            epoch = await_election(link)
            link.send(stale_end)
            for serial in (2, 1, 2, 3):
                link.send(messages().RegisterWorker(description=echo, serial=3 * turn + serial))
                link.send(stale_end)
            link.receive_until("registered_worker")
            state = wait_for(lambda: (page := leader.json())["status"] == "ALIVE" and page, "ALIVE")
            assert sorted(entry["coresused"] for entry in state["workers"]) == [0, 2]
            assert ids(state["activeapps"]) == [app.id]
            if turn < 100:
                ask(link, messages().RequestStepDown(epoch=epoch))
                leader.wait_for_log("now STANDBY", count=turn // 3 + 1)
    assert worker.running()
    rig.check_undisturbed(app)
