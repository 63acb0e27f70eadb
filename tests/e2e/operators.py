"""The command line as an operator uses it, with the cluster's URL in FIRESTEEL_MASTER."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios

from cluster import firesteel, program
from processes import TIMEOUT_S, ROOT, clean_environment

MANUAL = (ROOT / "docs" / "cli.md").read_text()


def cli(cluster, *arguments, status=0):
    result = firesteel(*arguments, FIRESTEEL_MASTER=cluster.url)
    assert result.returncode == status, result.stderr
    assert "Sanitizer" not in result.stderr, result.stderr
    return result


def cli_json(cluster, command, *arguments, status=0):
    return json.loads(cli(cluster, command, "--json", *arguments, status=status).stdout)


def start_cli(cluster, *arguments):
    """In the background, with stdout and stderr in one log."""
    return cluster.start_process(
        arguments[0], [program(), *arguments], clean_environment(FIRESTEEL_MASTER=cluster.url))


def on_terminal(cluster, *arguments, columns=80, **environment):
    """Runs a command on a pseudo-terminal, and returns its output."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    settings = {"FIRESTEEL_MASTER": cluster.url, "TERM": "xterm", "NO_COLOR": "", **environment}
    child = subprocess.Popen([program(), *map(str, arguments)], env=clean_environment(**settings),
                             stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    try:
        while part := os.read(ours, 4096):
            shown += part
    except OSError:  # how Linux says that the other end is closed
        pass
    os.close(ours)
    assert child.wait(TIMEOUT_S) == 0, shown
    return shown.decode().replace("\r\n", "\n")


def documented_keys(name):
    """The keys that docs/cli.md lists for one kind of JSON object, in its order."""
    [row] = re.findall(rf"^\| {name} \| (.*) \|$", MANUAL, re.MULTILINE)
    return re.findall("`(.*?)`", row)


def gated(cluster, before, after):
    """A command that runs two scripts, and a function that lets it go on to the second."""
    gate = cluster.folder / "gate"
    script = f'{before}; until test -e "$0"; do sleep 0.02; done; {after}'
    return ["sh", "-c", script, gate], gate.touch
