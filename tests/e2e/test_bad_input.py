"""Mistakes on the command line, and frames that a master cannot accept."""

import shlex
import struct

import pytest

from cluster import check_one_line, firesteel
from native import FRAME_LIMIT, HEADER, MARK, Link, frame, messages, model, pack
from processes import SAMPLES

SPARK_GREETING = (SAMPLES / "spark/4.1.2/CheckExistence.bin").read_bytes()


@pytest.mark.parametrize("command, causes", [
    ("mister", ["mister"]),
    ("--verbose", ["--verbose"]),
    ("master --prot 7077", ["--prot"]),
    ("master --port", ["--port"]),
    ("master --port 70000", ["--port", "70000"]),
    ("master --port 'two\nlines'", ["--port", r"two\nlines"]),
    ("master --conf novalue", ["--conf", "novalue"]),
    ("master --conf spark.deploy.workerSelectionPolicy=RANDOM", ["SelectionPolicy", "RANDOM"]),
    ("master --conf spark.deploy.recoveryMode=ZOOKEEPER", ["spark.deploy.zookeeper.url"]),
    ("master --properties-file /no/such/file", ["/no/such/file"]),
    ("worker", ["MASTER_URL"]),
    ("worker http://127.0.0.1", ["http://127.0.0.1", "spark://"]),
    ("worker --cores 0 {url}", ["--cores", '"0"']),
    ("worker --memory lots {url}", ["--memory", "lots"]),
    ("run -- true", ["--master"]),
    ("run --master {url}", ["COMMAND"]),
    ("run --master {url} --executors none -- true", ["--executors", "none"]),
    ("submit --master {url} --memory 1.5x -- true", ["--memory", "1.5x"]),
    ("submit --master {url} --executors 2 -- true", ["--executors"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_wrong_flag_or_value_is_one_line_that_names_it(lone_cluster, command, causes):
    lone_cluster.add_master()
    check_one_line(firesteel(*shlex.split(command.format(url=lone_cluster.url))), 2, *causes)


@pytest.mark.parametrize("flag", ["--port", "--webui-port"])
def test_a_busy_port_is_one_line_that_names_it(lone_cluster, flag):
    busy = lone_cluster.start_masters(1).port
    second = lone_cluster.add_master()
    second.argv[second.argv.index(flag) + 1] = str(busy)
    check_one_line(firesteel(*second.argv[1:]), 1, busy)


BAD_FRAMES = {
    "no known protocol": (b"\xfe" * 64, "malformed"),
    "native, not protobuf": (frame(b"\xff" * 16), "malformed"),
    "native, oversized": (HEADER.pack(MARK, FRAME_LIMIT + 1), "oversized"),
    "native, of the largest size": (HEADER.pack(MARK, 2**32 - 1), "oversized"),
    "native, then something else": (pack(messages().Hello()) + bytes(HEADER.size), "bad frame"),
    "Spark, oversized": (struct.pack(">q", FRAME_LIMIT + 1), "oversized"),
    "Spark, shorter than its header": (struct.pack(">q", 3), "malformed"),
    "Spark, not Java": (SPARK_GREETING.replace(b"\xac\xed", b"no"), "bad frame"),
}


@pytest.mark.parametrize("name", BAD_FRAMES)
def test_a_bad_frame_closes_only_its_own_link_with_a_log_line(lone_cluster, name):
    data, cause = BAD_FRAMES[name]
    master = lone_cluster.start_masters(1)
    request = pack(messages().RequestMasterState(), request_id=1)
    with Link(master.port) as bystander, Link(master.port) as culprit:
        bystander.socket.sendall(request[:-1])
        known = len(master.log())
        culprit.socket.sendall(data)
        culprit.wait_for_close()

        bystander.socket.sendall(request[-1:])
        assert bystander.receive().master_state_response.state == model().MASTER_ALIVE
        [line] = master.log()[known:].splitlines()
        assert cause in line
