"""Real processes for tests: started with a log file, and ended by their own ids."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SAMPLES = ROOT / "tests" / "samples"
FULL = bool(os.environ.get("FIRESTEEL_FULL"))
TIMEOUT_S = 60
SANITIZER_MARKS = ("ERROR: AddressSanitizer", "ERROR: LeakSanitizer", "runtime error:", " ERROR ")


def wait_for(condition, what, timeout=TIMEOUT_S):
    """Returns the first true value of condition(), or fails the test naming `what`."""
    deadline = time.monotonic() + timeout
    pause = 0.002
    while True:
        value = condition()
        if value:
            return value
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.05)


class Ports:
    """Hands out loopback ports that stay ours while their servers are down.

    Each is held by a socket that is bound but never listens. A server that sets SO_REUSEADDR can
    listen there, a connection is refused until one does, and the kernel gives it to nobody else.
    """

    def __init__(self):
        self.held = []

    def take(self):
        holder = socket.socket()
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        self.held.append(holder)
        return holder.getsockname()[1]

    def release(self):
        for holder in self.held:
            holder.close()


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def processes_below(folder):
    """The working folder of each process that runs there, by its id."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (cwd := (process / "cwd").readlink()).is_relative_to(folder):
                found[int(process.name)] = cwd
    return found


def read_proc(pid, name):
    """One of its files in /proc, or nothing if it has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def jvms_below(folder):
    return {pid: cwd for pid, cwd in processes_below(folder).items()
            if read_proc(pid, "comm") == b"java\n"}


def clean_environment(**extra):
    """Our environment, without the variables that would configure Spark or Firesteel."""
    ours = ("SPARK_", "PYSPARK_", "FIRESTEEL_", "HADOOP_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return {**kept, "G_SLICE": "always-malloc", **{k: str(v) for k, v in extra.items()}}


class Process:
    """A program that can be killed and started again. All its runs append to one log."""

    def __init__(self, name, argv, folder, env=None):
        self.name = name
        self.argv = [str(argument) for argument in argv]
        self.env = env or clean_environment()
        self.folder = Path(folder)
        self.log_path = self.folder / f"{name}.log"
        self.child = None
        self.frozen = False

    def start(self):
        assert not self.running(), f"{self.name} is running already"
        self.frozen = False
        with open(self.log_path, "ab") as log:
            self.child = subprocess.Popen(
                self.argv, env=self.env, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log,
                stderr=subprocess.STDOUT, start_new_session=True)
        return self

    @property
    def pid(self):
        return self.child.pid

    def running(self):
        return self.child is not None and self.child.poll() is None

    def resident_bytes(self):
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(re.search(r"VmRSS:\s+(\d+) kB", status)[1]) << 10

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.pid}/fd"))

    def log(self):
        """Empty until it has been started."""
        return self.log_path.read_text(errors="replace") if self.child else ""

    def follow_log(self):
        """Returns a function that gives what has been logged since this call."""
        start = self.log_path.stat().st_size

        def read():
            with open(self.log_path, errors="replace") as log:
                log.seek(start)
                return log.read()
        return read

    def wait_for_log(self, text, count=1):
        wait_for(lambda: self.log().count(text) >= count, f"{self.name} to log {text!r}")

    def wait(self, timeout=TIMEOUT_S):
        return self.child.wait(timeout)

    def freeze(self):
        """Returns once all its threads have stopped."""
        self.child.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.frozen = True

    def thaw(self):
        self.child.send_signal(signal.SIGCONT)
        self.frozen = False

    def kill(self):
        if self.running():
            os.killpg(self.pid, signal.SIGKILL)
            self.child.wait()

    def terminate(self):
        """SIGTERM. Returns the exit status."""
        self.thaw()  # before SIGTERM, because a SIGCONT during the leak check hangs the program
        self.child.terminate()
        return self.wait()
