"""ZooKeeper refuses a master, or drops it at once. The master backs off and logs the cause once."""

import socket
import time

import pytest

from cluster import check_one_line, conf_flags, firesteel
from faults import SESSION_TIMEOUT, SOON, submission
from native import Link
from processes import wait_for
from secured import daemon_settings, use_token

# The server's setting, whether the master has a secret, and what the master must say.
REFUSALS = {
    "no digest": ("DigestAuthenticationProvider.enabled=false", True, "rejects digest"),
    "SASL": ("sessionRequireClientSASLAuth=true\n"
             "authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider",
             False, "requires SASL"),
}


def time_connections(master, count):
    """Returns how many seconds the master takes to connect that many more times."""
    [relay] = master.route.relays
    began = time.monotonic()
    goal = relay.accepted + count
    wait_for(lambda: relay.accepted >= goal, f"{count} more connections to ZooKeeper")
    return time.monotonic() - began


def check_backs_off(master, cause):
    master.wait_for_log(cause)
    time_connections(master, 3)
    log = master.log()
    # A busy machine can only make this longer. With no pause it is a few milliseconds.
    assert time_connections(master, 3) > 0.2
    assert master.log() == log and log.count(cause) == 1


def restart_without(rig, setting):
    [server] = rig.zookeeper.servers
    server.kill()
    server.config.write_text(server.config.read_text().replace(setting, ""))
    rig.zookeeper.start()


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_server_that_wants_other_credentials(rig_with_own_zookeeper, refusal):
    setting, has_secret, cause = REFUSALS[refusal]
    rig = rig_with_own_zookeeper(1, setting)
    settings = daemon_settings(rig) if has_secret else {}
    master = use_token(rig.add_master({SESSION_TIMEOUT: "6s", **settings}, relayed=True)).start()
    check_backs_off(master, cause)
    dump = firesteel("store", "dump", *conf_flags({**rig.recovery, **settings}))
    check_one_line(dump, 1, cause)

    restart_without(rig, setting)
    assert rig.leader() is master


def test_a_server_with_too_many_connections_from_this_host(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(1, "maxClientCnxns=2")
    address = ("127.0.0.1", rig.zookeeper.servers[0].port)
    with socket.create_connection(address), socket.create_connection(address):
        master = rig.add_master({SESSION_TIMEOUT: SOON}, relayed=True).start()
        master.wait_for_log("maxClientCnxns")
        log = master.log()
        # Each pass through the servers lasts at least 1/60 of the session timeout.
        assert time_connections(master, 22) > 0.4
        assert master.log() == log
    assert rig.leader() is master


def test_a_server_that_drops_the_connection_at_a_large_request(rig_with_own_zookeeper):
    rig = rig_with_own_zookeeper(1, jvm_options=["-Djute.maxbuffer=20000"])
    master = rig.start_master({SESSION_TIMEOUT: "6s"}, relayed=True)
    with Link(rig.leader().port) as link:
        link.send(submission("large", ["true", "x" * 30_000]), request_id=1)
        check_backs_off(master, "jute.maxbuffer")


def test_a_short_timeout_that_a_server_imposed_is_not_asked_for_again(rig_with_own_zookeeper):
    setting = "maxSessionTimeout=300"
    rig = rig_with_own_zookeeper(1, setting)
    master = rig.start_master({SESSION_TIMEOUT: "7s"})
    assert "with a session timeout of 300 ms" in master.log()
    rig.zookeeper.stop()
    master.wait_for_log("no session with ZooKeeper")
    restart_without(rig, setting)
    master.wait_for_log("with a session timeout of 7000 ms")
