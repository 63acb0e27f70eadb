"""The Debian package and its units under real systemd, in a virtual machine.

The tests share the machine and its master, since emulation is slow. The settings are the sample's,
on the embedded store.
"""

import json
import shlex

import pytest

from guest import Guest
from package import build_package
from processes import wait_for
from releases import releases

SETTINGS = "/etc/firesteel/firesteel.conf"
ORPHAN_TIMEOUT = "spark.firesteel.worker.orphanTimeout"
ENFORCE_LIMITS = "spark.firesteel.worker.enforceLimits"
WORKER = "firesteel-worker"
BOTH = "firesteel-master firesteel-worker"
DROP_INS = f"/run/systemd/system/{WORKER}.service.d"
SUBTREE = f"/sys/fs/cgroup/system.slice/{WORKER}.service"

CONFIGURE = f"""
install -d /etc/firesteel
cd /etc/firesteel
sed 's/ZOOKEEPER/FILESYSTEM/; /zookeeper.url/d' /usr/share/firesteel/examples/firesteel.conf \
    > {SETTINGS}
echo spark.deploy.recoveryDirectory /var/lib/firesteel-master >> {SETTINGS}
printf '%s\\n' FIRESTEEL_MASTER=spark://localhost:7077 SPARK_WORKER_CORES=4 SPARK_WORKER_MEMORY=8g \
    FIRESTEEL_SPARK_ENV=/etc/firesteel/spark-env.sh > environment
echo 'SPARK_WORKER_CORES=$((2 + 3))' > spark-env.sh
install -m 640 -g firesteel /dev/null secret
head -c 32 /dev/urandom | base64 > secret
"""

# It notes each SIGTERM, and takes 3 s to exit after the first. SIGUSR1 makes it exit with 7.
JOB = """
trap "echo SIGTERM >> events" TERM
trap "echo goodbye; exit 7" USR1
echo $$ > pid
until test -e events; do sleep 1000 & wait; done
for second in 1 2 3; do sleep 1; done
echo exit >> events
"""
ORDERLY = ["SIGTERM", "exit"]

# It holds 40 MiB, and takes as many MiB more as a file "grow" says.
HUNGRY = """exec perl -e '
$| = 1; $held = "x"; $held x= 40 << 20; print "ready";
sleep 1 until -s "grow"; $more = "x"; $more x= `cat grow` << 20; sleep 1000'
"""


class Host(Guest):
    """Runs a master and a worker."""

    def install(self, package):
        self.run(f"dpkg --install /root/{package}.deb; {CONFIGURE}")

    def start(self):
        self.cursor = self.run("journalctl -n0 -q --show-cursor").removeprefix("-- cursor: ")
        self.run(f"systemctl start {BOTH}")

    def set(self, key, value):
        self.run(f"sed -i '/^{key} /d' {SETTINGS}; echo {key} {value} >> {SETTINGS}")

    def firesteel(self, arguments):
        return self.run("export FIRESTEEL_MASTER=spark://localhost:7077 "
                        f"FIRESTEEL_SECRET_FILE=/etc/firesteel/secret; firesteel {arguments}"
                        " 2>/run/notes || { cat /run/notes; false; }")

    def show(self, id):
        return json.loads(self.firesteel(f"show --json {id}"))

    def submit(self, flags, script):
        return self.firesteel(f"submit {flags} -- sh -c {shlex.quote(script)}")

    def end_of(self, id):
        return wait_for(lambda: (shown := self.show(id))["ended_ms"] and shown, f"{id} to end")

    def job_cgroups(self):
        return self.run(f"find {SUBTREE} -name 'job-*'").split()

    def property(self, unit, name):
        return self.run(f"systemctl show --value --property {name} {unit}")

    def journal(self):
        return self.run(f"journalctl --sync; journalctl -o cat --after-cursor '{self.cursor}'")

    def wait_for_journal(self, text, count=1):
        wait_for(lambda: self.journal().count(text) >= count, f"{text!r} in the journal")

    def crash_worker(self, restarts):
        """Unless it `restarts`, stretches systemd's 2 s pause so that a test can act in it."""
        if restarts:
            self.run(f"if rm -r {DROP_INS}; then systemctl daemon-reload; fi")
        else:
            self.run(f"""mkdir {DROP_INS} || exit 0
                         printf '[Service]\\nRestartSec=1h\\n' > {DROP_INS}/pause.conf
                         systemctl daemon-reload""")
        self.run(f"systemctl kill --kill-whom main --signal KILL {WORKER}")
        if not restarts:
            wait_for(lambda: self.property(WORKER, "SubState") == "auto-restart", "the pause")

    def work_remains(self):
        return self.attempt("pgrep --runstates D,R,S -u firesteel-worker")[0] == 0


class Job:
    """A driver that runs JOB."""

    def __init__(self, host):
        self.host = host
        self.id = host.firesteel(f"submit -- sh -c '{JOB}'")
        self.folder = f"/var/lib/firesteel-worker/work/{self.id}"
        host.wait_until(f"test -s {self.folder}/pid")
        self.pid = host.run(f"cat {self.folder}/pid")
        self.worker = self.wait_for_state("RUNNING")["worker"]
        # An earlier test may have left workers that have yet to time out.
        self.other_workers = self.worker_states().keys() - {self.worker}

    def worker_states(self):
        workers = json.loads(self.host.firesteel("workers --active --json"))
        return {worker["id"]: worker["state"] for worker in workers}

    def wait_for_state(self, state):
        return wait_for(lambda: (shown := self.host.show(self.id))["state"] == state and shown,
                        f"{self.id} to be {state}")

    def events(self):
        return self.host.run(f"cat {self.folder}/events 2>/dev/null || true").split()

    def assert_kept(self):
        assert self.wait_for_state("RUNNING")["worker"] == self.worker
        states = self.worker_states()
        assert states.keys() - self.other_workers == {self.worker}
        assert states[self.worker] == "ALIVE"
        assert self.host.run(f"readlink /proc/{self.pid}/cwd") == self.folder
        assert self.events() == []

    def assert_leader_was_told(self):
        assert f"worker {self.worker} is stopping" in self.host.journal()

    def finish(self):
        self.host.run(f"kill -USR1 {self.pid}")
        assert self.wait_for_state("FAILED")["exit_code"] == 7
        assert "goodbye" in self.host.firesteel(f"logs {self.id}")


@pytest.fixture(scope="module")
def machine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    first = releases()[0].source / "build/release"
    with Host(folder, {"today.deb": build_package(folder / "today"),
                       "first.deb": build_package(folder / "first", first)}) as machine:
        machine.install("today")
        yield machine


@pytest.fixture
def host(machine):
    """Its worker is stopped."""
    yield machine
    print(machine.journal())
    machine.run(f"systemctl stop {WORKER}; pkill -KILL -u firesteel-worker || true")
    machine.set(ORPHAN_TIMEOUT, "60s")
    machine.set(ENFORCE_LIMITS, "false")


def test_work_lives_through_reloads_restarts_a_crash_and_an_upgrade(host):
    host.start()
    jobs = [Job(host)]
    assert host.show(jobs[0].worker)["cores"] == 5  # from spark-env.sh

    daemons = host.property(BOTH, "MainPID")
    host.run(f"systemctl reload {BOTH}")
    host.wait_for_journal("the settings are reloaded", 2)
    host.set("spark.worker.timeout", "soon")
    for unit in BOTH.split():
        assert host.attempt(f"systemctl reload {unit}")[0] != 0
    host.set("spark.worker.timeout", 60)
    assert host.property(BOTH, "MainPID") == daemons
    jobs[0].assert_kept()

    host.run(f"systemctl restart {WORKER}")
    host.wait_for_journal("adopting the 1 ")
    jobs[0].assert_kept()

    host.crash_worker(restarts=True)
    host.wait_for_journal("adopting the 1 ", 2)
    jobs[0].assert_kept()

    host.run("dpkg --install /root/today.deb")
    program = host.run(f"readlink /proc/{host.property(WORKER, 'MainPID')}/exe")
    assert program.endswith(" (deleted)")
    jobs.append(Job(host))
    host.run(f"systemctl restart {BOTH}")
    host.wait_for_journal("adopting the 2 ")
    for job in jobs:
        job.assert_kept()
    jobs[0].finish()

    # A stop waits for work that the worker has adopted, as well as for its own.
    jobs[0] = Job(host)
    host.run(f"systemctl stop {WORKER}")
    assert [job.events() for job in jobs] == [ORDERLY, ORDERLY]
    assert not host.work_remains() and host.property(WORKER, "Result") == "success"
    jobs[0].assert_leader_was_told()


def test_a_shutdown_ends_the_work_before_the_master_stops(host):
    host.start()
    adopted = Job(host)
    host.run(f"systemctl restart {WORKER}")
    jobs = [adopted, Job(host)]
    host.reboot()
    assert [job.events() for job in jobs] == [ORDERLY, ORDERLY]
    adopted.assert_leader_was_told()


def test_a_stop_just_after_a_crash_leaves_the_work_until_its_keeper_ends(host):
    host.start()
    job = Job(host)
    host.crash_worker(restarts=False)
    host.run(f"systemctl stop {WORKER}")
    assert host.work_remains() and job.events() == []
    host.run("pkill -x -u firesteel-worker keeper")
    wait_for(lambda: not host.work_remains(), "the work to end")
    assert job.events() == ORDERLY


def test_with_no_orphan_timeout_a_restart_or_a_crash_ends_the_work(host):
    host.set(ORPHAN_TIMEOUT, 0)
    host.start()
    job = Job(host)
    host.run(f"systemctl restart {WORKER}")
    assert job.events() == ORDERLY
    job.assert_leader_was_told()

    job = Job(host)
    host.crash_worker(restarts=False)
    host.run(f"systemctl stop {WORKER}")
    wait_for(lambda: not host.work_remains(), "the work to end")
    assert job.events() == ORDERLY


def test_a_shutdown_just_after_a_crash_gives_the_work_time_to_exit(host):
    host.start()
    job = Job(host)
    host.crash_worker(restarts=False)
    host.reboot()
    assert job.events() in (ORDERLY, ["SIGTERM", *ORDERLY])


def test_cgroups_limit_each_job_through_restarts_and_are_removed(host):
    def limits_of(cgroup):
        return host.attempt(f"cd {cgroup}; cat memory.max cpu.weight pids.max")[1].split()

    host.start()
    earlier = Job(host)
    host.set(ENFORCE_LIMITS, "true")
    host.set("spark.firesteel.worker.maxPids", 20)
    host.run(f"systemctl restart {WORKER}")
    host.wait_for_journal(f"are enforced by cgroups under {SUBTREE}")

    adopted = host.submit("--cores 2 --memory 64m", HUNGRY)
    folder = f"/var/lib/firesteel-worker/work/{adopted}"
    host.wait_until(f"grep ready {folder}/stdout")
    [cgroup] = host.job_cgroups()
    limits = [str(64 << 20), "20", "20"]
    assert limits_of(cgroup) == limits

    # The kernel stops the first at its limit. The page cache of the second does not count.
    end = host.end_of(host.submit("--memory 32m", f"sleep 1000 & {HUNGRY}"))
    assert (end["exit_code"], end["memory_peak_mb"]) == (137, 32)
    assert end["message"].endswith("memory limit of 32 MiB: it used 32 MiB, and asked for more")
    end = host.end_of(host.submit("--memory 32m", "head -c 64M /dev/zero > file; rm file"))
    assert end["state"] == "FINISHED"
    end = host.end_of(host.submit("--memory 64m", "while true; do sleep 1000 & done"))
    assert end["message"].endswith("its limit of 20 processes and threads")

    orphaned = Job(host)
    host.run(f"kill -KILL $(ps -o ppid= {orphaned.pid})")
    assert "shepherd" in host.end_of(orphaned.id)["message"]
    assert host.job_cgroups() == [cgroup]

    host.run(f"systemctl restart {WORKER}")
    wait_for(lambda: limits_of(cgroup) == limits, "the limits after a restart")
    host.crash_worker(restarts=True)
    host.wait_for_journal("adopting the 2 ", 2)
    wait_for(lambda: limits_of(cgroup) == limits, "the limits after a crash")

    # The kernel no longer counts what it had before the restarts, but its shepherd does.
    host.run(f"echo 40 > {folder}/grow")
    assert "exceeding its memory limit of 64 MiB" in host.end_of(adopted)["message"]
    assert host.job_cgroups() == []
    earlier.assert_kept()
    host.run(f"systemctl stop {WORKER}; test ! -e {SUBTREE}")


@pytest.mark.parametrize("delegate, start, reason", [
    ("no", "exec", "systemd does not mark"),
    ("yes", "", "this process is not a service of systemd's")], ids=["unmarked", "another's"])
def test_root_leaves_alone_a_cgroup_that_was_not_delegated_to_it(host, delegate, start, reason):
    host.start()
    host.run(f"""systemd-run --unit other --property Delegate={delegate} sh -c '{start} firesteel \
        worker --host 127.0.0.1 --webui-port 0 --work-dir /run/other --conf {ENFORCE_LIMITS}=true \
        spark://127.0.0.1:7077; true'""")
    try:
        host.wait_for_journal(f"and not by cgroups: {reason}")
        assert host.run("cd /sys/fs/cgroup/system.slice/other.service; "
                        "find -mindepth 1 -type d; cat cgroup.subtree_control") == ""
    finally:
        host.run("systemctl stop other")


def test_the_upgrade_from_the_first_release_ends_work_only_once(host):
    host.run(f"systemctl stop {BOTH}; rm -rf /var/lib/firesteel-*")
    host.install("first")
    host.start()
    job = Job(host)
    host.run("dpkg --install /root/today.deb")
    host.set(ORPHAN_TIMEOUT, "60s")
    host.run("systemctl restart firesteel-master")
    job.assert_kept()
    host.run(f"systemctl restart {WORKER}")
    assert job.events() == ORDERLY

    job = Job(host)
    host.run(f"systemctl restart {WORKER}")
    host.wait_for_journal("adopting the 1 ")
    job.finish()
