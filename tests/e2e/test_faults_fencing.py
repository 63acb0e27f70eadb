"""A leader that has been deposed and does not know it yet, and writes whose replies are lost."""

import itertools
import threading

import pytest

from faults import SESSION_TIMEOUT, SOON, await_election, epoch_of, ids, submission
from native import Link, body_name
from processes import wait_for


def check_no_promise(link):
    """Reads until the master closes the link, or refuses."""
    try:
        while body_name(message := link.receive()) != "submit_driver_response":
            pass
    except EOFError:
        return
    assert not message.submit_driver_response.success


def check_leads_again(rig, deposed, app):
    pid = deposed.pid
    deposed.wait_for_status("STANDBY")
    wait_for(lambda: deposed.address in rig.candidates()[-1], f"{deposed.name} to stand again")
    assert rig.leader(other_than=deposed).terminate() == 0
    assert rig.leader() is deposed and deposed.pid == pid
    rig.check_undisturbed(app)
    rig.check_serves()


@pytest.mark.parametrize("fault", ["freeze", "cut", "blackhole"])
def test_a_leader_out_of_touch_promises_nothing_and_can_lead_again(rig, fault):
    old = rig.start_master({SESSION_TIMEOUT: SOON}, relayed=True)
    successor = rig.start_master()
    rig.start_worker()
    app = rig.start_resident()
    with Link(old.port) as link:
        await_election(link)
        getattr(old if fault == "freeze" else old.route, fault)()
        assert rig.leader(other_than=old) is successor
        rig.check_serves()
        link.send(submission("unheard", rig.ledger.job("unheard")), 1)
        old.thaw()
        check_no_promise(link)
    old.route.heal()
    check_leads_again(rig, old, app)
    wait_for(lambda: rig.stored("drivers") == [], "no driver to be stored")
    assert rig.ledger.runs("unheard") == []


@pytest.mark.parametrize("changed", ["node", "epoch", "leader"])
def test_a_write_that_arrives_late_is_fenced_out(rig, changed):
    old = rig.start_master(relayed=True)
    successor = rig.start_master()
    rig.start_worker()
    app = rig.start_resident()
    store = rig.zookeeper.client()
    (relay,) = old.route.relays
    written = relay.at_request("/drivers/", relay.blackhole)
    with Link(old.port) as link:
        link.send(submission("late", rig.ledger.job("late")), 1)
        wait_for(written, "the write to be sent")
        successor.freeze()  # so that each of the two checks is seen to hold by itself
        if changed == "epoch":
            store.set(rig.znode("epoch"), store.get(rig.znode("epoch"))[0])
        else:
            store.delete(rig.candidates()[0])
        if changed == "leader":
            successor.thaw()
            successor.wait_for_status("ALIVE")
        old.route.heal()
        check_no_promise(link)
    successor.thaw()
    check_leads_again(rig, old, app)
    wait_for(lambda: rig.stored("drivers") == [], "no driver to be stored")
    assert rig.ledger.runs("late") == []


def test_a_master_that_was_wrongly_evicted_is_not_evicted_again(rig):
    victim = rig.start_master()
    rig.start_worker(url=f"spark://{victim.address},{rig.add_master(relayed=True).address}")
    app = rig.start_resident()

    # The evictor reads the victim's address as that of a relay, which can refuse like a firewall.
    evictor = rig.masters[1]
    firewall = rig.route_to([victim])
    evictor.route.translate(victim.address, firewall.addresses)
    greeted = threading.Event()
    firewall.relays[0].replies.edit = lambda chunk: greeted.set() or chunk

    def refuse_after_a_greeting(count):
        wait_for(greeted.is_set, "the evictor to greet the victim")
        rig.check_serves()
        firewall.cut()
        evictor.wait_for_log(" is gone", count)

    rig.start_candidate(evictor)
    refuse_after_a_greeting(1)
    assert rig.leader(other_than=victim) is evictor
    victim.wait_for_status("STANDBY")
    rig.wait_for_candidates(2)
    rig.check_undisturbed(app)

    greeted.clear()
    firewall.heal()
    rig.step_down()
    term = epoch_of(victim)
    refuse_after_a_greeting(2)
    rig.check_serves()
    assert epoch_of(victim) == term and evictor.log().count("evicting") == 1
    rig.check_undisturbed(app)


def test_a_refusal_from_a_master_that_was_never_greeted_proves_nothing(rig):
    rig.start_masters(1).kill()
    master = rig.start_master()
    rig.start_master()
    assert master.status() == "STANDBY" and len(rig.candidates()) == 3
    rig.zookeeper.client().delete(rig.candidates()[0])
    assert rig.leader() is master
    assert "is gone" not in master.log()


@pytest.mark.parametrize("lost", ["request", "reply"])
def test_a_write_with_an_unknown_outcome_is_applied_once(rig, lost):
    leader = rig.start_master({SESSION_TIMEOUT: "30s"}, relayed=True)
    term = epoch_of(leader)
    (relay,) = leader.route.relays
    fault = relay.blackhole if lost == "request" else relay.hold_replies
    written = relay.at_request("/drivers/", fault)
    with Link(leader.port) as link:
        link.send(submission("once", rig.ledger.job("once", seconds=0)), 1)
        wait_for(written, "the write to be sent")
        wait_for(lambda: len(rig.stored("drivers")) == (lost == "reply"), "the write")
        leader.route.cut()
        leader.route.heal()
        driver = link.receive_until("submit_driver_response").submit_driver_response.driver_id
    assert rig.stored("drivers") == [driver]
    assert rig.zookeeper.client().exists(rig.znode("ids", "next")).version == 0
    rig.start_worker()
    rig.wait_for_state(driver, "FINISHED")
    assert len(rig.ledger.runs("once")) == 1 and epoch_of(leader) == term


@pytest.mark.parametrize("command, folder", [("submit", "drivers"), ("run", "apps")])
def test_a_leader_dies_between_the_commit_and_its_reply(rig, command, folder):
    (relay,) = rig.start_master(relayed=True).route.relays
    rig.start_master()
    rig.leader()
    relay.at_request(f"/{folder}/", relay.hold_replies)
    client = rig.start_client(command, "--", *rig.ledger.job("once", seconds=0))
    (stored,) = wait_for(lambda: rig.stored(folder), "the record")
    assert client.running() and stored not in client.log()
    rig.kill_leader()
    rig.start_worker()
    assert client.wait() == 0 and stored in client.log()
    rig.wait_for_state(stored, "FINISHED")
    assert len(rig.ledger.runs("once")) == 1


@pytest.mark.parametrize("direction", ["requests", "replies"])
def test_a_connection_that_keeps_breaking_loses_nothing(rig, direction):
    """Each connection lasts one chunk longer than the last, so each step meets a break."""
    master = rig.add_master({SESSION_TIMEOUT: "3s"}, relayed=True)
    (relay,) = master.route.relays
    fates = itertools.chain.from_iterable(
        [True] * length + [False] for length in itertools.cycle(range(1, 24)))

    def pass_or_break(chunk):
        if not next(fates):
            relay.reset()
        return chunk
    getattr(relay, direction).edit = pass_or_break

    rig.start_candidate(master)
    queued = []
    for _ in range(3):
        queued += [rig.submit("--", "true") for _ in range(5)]
        rig.step_down()
    assert ids(rig.state()["activedrivers"]) == queued == rig.stored("drivers")
    rig.wait_for_candidates(1)
