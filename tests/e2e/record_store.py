"""Usage: record_store.py FOLDER

Has the master of FIRESTEEL_PROGRAM write every kind of record and field on each engine, and keeps
the stores in FOLDER. The workers and apps are scripted, and run nothing.
"""

import shutil
import socket
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from faults import GRACE, NEVER, WORKER_TIMEOUT, ask, await_election
from native import Link, messages, model, records
from processes import TIMEOUT_S, SAMPLES, Ports, wait_for
from releases import StoreSample, listening_as_peers, loaded_state, wait_to_receive
from stores import EmbeddedRig, ZooKeeperRig
from zookeeper import Ensemble

# Whoever opens a sample dials the addresses in it. No other test uses this one.
HOST = "127.0.7.7"

RECORD_TYPES = {"ids": "IdsRecord", "apps": "AppRecord", "app-states": "AppStateRecord",
                "drivers": "DriverRecord", "driver-states": "DriverStateRecord",
                "workers": "WorkerRecord", "history": "HistoryRecord"}
# These belong to stored types, but are set only in replies or in orders to workers.
NEVER_STORED = {"AppSummary.waiting_reason", "DriverSummary.waiting_reason", "ProcessId.driver"}

COMMAND = {"arguments": ["/srv/demo/job", "--day", "mónday 🔥"],
           "environment": [{"name": "MODE", "value": "fast"}]}
ONE_GPU = [{"name": "gpu", "amount": 1}]


class Peer(Link):
    def __init__(self, master):
        self.socket = wait_for(lambda: self.connect(master.port), "the master to listen")
        await_election(self)

    @staticmethod
    def connect(port):
        try:
            return socket.create_connection((HOST, port), TIMEOUT_S)
        except ConnectionRefusedError:
            return None

    def submit(self, name, **fields):
        description = {"name": name, "cores": 1, "memory_mb": 256, "command": COMMAND, **fields}
        request = messages().RequestSubmitDriver(token=name, description=description)
        return ask(self, request).driver_id

    def register_app(self, name, executors):
        self.send(messages().RegisterApplication(token=name, description={
            "name": name, "user": "demo", "ui_url": f"http://{HOST}:14040", "max_cores": 6,
            "command": COMMAND, "run_to_completion": True, "default_profile": {
                "cores": 1, "memory_mb": 512, "resources": ONE_GPU, "target": executors}}))
        return self.receive_until("registered_application").registered_application.app_id

    def register_worker(self, id, port, **resources):
        self.send(messages().RegisterWorker(serial=1, description={
            "id": id, "endpoint": {"host": HOST, "port": port}, "lacks_spark": True,
            "web_ui_url": f"http://{HOST}:{port + 1000}", "process_id": 0x0123456789abcdef,
            "capacity": {"cores": 8, "memory_mb": 8192, "resources": [
                {"name": name, "addresses": list(map(str, range(count)))}
                for name, count in resources.items()]}}))
        self.receive_until("registered_worker")

    def report(self, id, **status):
        kind = messages().DriverStateChanged if id.driver else messages().ExecutorStateChanged
        self.send(kind(id=id, status=status))

    def run(self, order):
        """As a worker, waits for that order and reports that its process runs."""
        id = getattr(self.receive_until(order), order).process.id
        self.report(id, state=model().PROCESS_RUNNING)
        return id

    def exit(self, id, code):
        self.report(id, state=model().PROCESS_EXITED, exit_code_known=True, exit_code=code,
                    message=f"Command exited with code {code}")


def add_history(client, worker):
    for name, code in ("finished", 0), ("failed", 3):
        client.submit(name, supervise=code == 0)
        worker.exit(worker.run("launch_driver"), code)
    id = client.register_app("ended", executors=1)
    worker.run("launch_executor")
    ask(client, messages().UnregisterApplication(app_id=id))


def add_native_work(connect):
    """The app acknowledges no end, so that each stays in its record."""
    client, app, lost, worker, decommissioned = (connect() for _ in range(5))
    lost.register_worker("worker-lost", 17102, gpu=4, fpga=1)
    add_history(connect(), lost)
    client.submit("relaunching", supervise=True, resources=[{"name": "fpga", "amount": 1}])
    lost.run("launch_driver")
    app_id = app.register_app("native", executors=2)
    completed, _ = lost.run("launch_executor"), lost.run("launch_executor")
    lost.exit(completed, 0)
    lost.receive_until("end_acknowledged")
    lost.close()
    app.receive_until("worker_removed")

    worker.register_worker("worker-native", 17101, gpu=3)
    worker.exit(worker.run("launch_executor"), 1)
    worker.run("launch_executor")
    ask(app, messages().RequestExecutors(app_id=app_id, profiles=[
        {"id": 1, "cores": 2, "memory_mb": 1024, "target": 1}]))
    worker.receive_until("launch_executor")
    client.submit("running", cores=2, resources=ONE_GPU, supervise=True)
    worker.run("launch_driver")
    being_killed = client.submit("being-killed")
    worker.run("launch_driver")
    ask(client, messages().RequestKillDriver(driver_id=being_killed))
    ask(client, messages().RequestDrain(worker_id="worker-native", drained=True))
    client.submit("queued", cores=999, command={
        "main_class": "Demo", "class_path": ["/srv/demo/a.jar"], "library_path": ["/srv/demo"]})

    decommissioned.register_worker("worker-decommissioned", 17103)
    decommissioned.send(messages().WorkerDecommissioning())
    ask(decommissioned, messages().RequestMasterState())


def add_spark_work(connect):
    """Replays what real Spark sent, with HOST as its address."""
    for name, reply in [("worker-0", b"RegisteredWorker"),
                        ("RegisterApplication", b"ExecutorAdded"),
                        ("RequestSubmitDriver", b"SubmitDriverResponse")]:
        frames = (SAMPLES / "spark" / "4.1.2" / f"{name}.bin").read_bytes()
        link = connect()
        link.sendall(frames.replace(b"127.0.0.1", HOST.encode()))
        wait_to_receive(link, reply)


def unset_fields(dump):
    """The fields that have their default value in every record."""
    is_set = {}

    def visit(descriptor, record):
        for name, value in record.items():
            field = descriptor.fields_by_name[name]
            key = f"{descriptor.name}.{name}"
            is_set[key] = is_set.get(key) or (bool(value) and value != {"bytes": 0})
            for item in value if isinstance(value, list) else [value]:
                if field.message_type and item:
                    visit(field.message_type, item)

    for key, record in dump.items():
        visit(getattr(records(), RECORD_TYPES[key.partition("/")[0]]).DESCRIPTOR, record)
    return {key for key, value in is_set.items() if not value}


def start_master(rig):
    master = rig.add_master({WORKER_TIMEOUT: 3600, GRACE: NEVER})
    master.argv += ["--host", HOST]
    return master.start()


def end_session(rig):
    for node in rig.stored("election") if rig.zookeeper else []:
        rig.zookeeper.client().delete(rig.znode("election", node))


def record(rig, folder):
    # A leader that is frozen and then deposed is named in the epoch's record by its successor.
    if rig.zookeeper:
        Peer(start_master(rig)).close()
        rig.masters[0].freeze()
        end_session(rig)
    master = start_master(rig)
    with ExitStack() as links:
        add_native_work(lambda: links.enter_context(Peer(master)))
        add_spark_work(
            lambda: links.enter_context(socket.create_connection((HOST, master.port), TIMEOUT_S)))
        for daemon in reversed(rig.masters):
            daemon.kill()
    end_session(rig)

    sample, dump = StoreSample(folder, rig), rig.dump()
    assert {key.partition("/")[0] for key in dump} == set(RECORD_TYPES)
    assert unset_fields(dump) == NEVER_STORED, unset_fields(dump) ^ NEVER_STORED
    sample.save()
    sample.write("dump.json", dump)
    with listening_as_peers(dump), Peer(start_master(rig)) as link:
        sample.write("loaded.json", loaded_state(link))


def main(target):
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scratch = Path(name)
        zookeeper = Ensemble(scratch, Ports())
        stack.callback(zookeeper.stop)
        for rig in EmbeddedRig(scratch), ZooKeeperRig(scratch, zookeeper.start()):
            stack.callback(rig.stop)
            record(rig, scratch / "samples")
        shutil.move(scratch / "samples", target)


if __name__ == "__main__":
    main(*sys.argv[1:])
