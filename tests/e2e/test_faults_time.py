"""Pauses and wall clocks that jump are no reason to give up on anyone."""

import time
from pathlib import Path

from faults import SESSION_TIMEOUT, WORKER_TIMEOUT, epoch_of
from processes import clean_environment

TIMEOUT_S = 2
DAY_S = 24 * 60 * 60


def pause_past_the_timeout(*processes):
    for process in processes:
        process.freeze()
    time.sleep(TIMEOUT_S + 0.5)  # the fault itself


def test_a_paused_master_declares_no_worker_dead(rig):
    leader = rig.start_masters(1, {WORKER_TIMEOUT: TIMEOUT_S})
    worker = rig.start_worker()
    app = rig.start_resident()
    # With the worker paused too, as on one virtual machine, no heartbeat waits to be read.
    pause_past_the_timeout(leader, worker)
    leader.thaw()
    assert rig.worker_entry(worker)["state"] != "DEAD"
    worker.thaw()
    rig.wait_for_heartbeats(worker)
    rig.check_undisturbed(app)
    assert "DEAD" not in leader.log()

    worker.freeze()
    rig.wait_for_worker(worker, "DEAD")


def test_wall_clock_jumps_change_nothing(rig):
    offset = rig.folder / "clock"

    def set_clock(days):
        draft = offset.with_suffix(".draft")
        draft.write_text(f"{days * DAY_S:+}\n")
        draft.rename(offset)

    set_clock(0)
    libraries = list(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"))
    assert libraries, "faketime is not installed: run tests/run"
    faked = {"LD_PRELOAD": libraries[0], "FAKETIME_TIMESTAMP_FILE": offset,
             "FAKETIME_NO_CACHE": 1, "FAKETIME_DONT_FAKE_MONOTONIC": 1}
    masters = [rig.add_master({WORKER_TIMEOUT: TIMEOUT_S, SESSION_TIMEOUT: "6s"},
                              clean_environment(**faked)) for _ in range(2)]
    worker = rig.add_worker(**faked)
    for daemon in [*masters, worker]:
        daemon.without_sanitizers()  # a sanitizer must be the first library
    for master in masters:
        rig.start_candidate(master)
    worker.start()
    app = rig.start_resident()
    leader = rig.leader()
    term = epoch_of(leader)

    queued = []
    for days in (400, -400, 1, 0):
        set_clock(days)
        rig.wait_for_heartbeats(worker, 2)
        heard_s = rig.worker_entry(worker)["lastheartbeat"] / 1000
        assert round((heard_s - time.time()) / DAY_S) == days
        queued.append(rig.submit("--cores", 9, "--", "true"))
        rig.check_serves()
    assert epoch_of(leader) == term and "DEAD" not in leader.log()

    rig.kill_leader()
    rig.check_undisturbed(app)
    assert [driver["id"] for driver in rig.state()["activedrivers"]] == queued
