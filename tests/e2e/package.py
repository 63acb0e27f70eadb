"""The Debian package of the release build, unpacked away from the checkout."""

import os
import subprocess
from pathlib import Path

from processes import clean_environment

RELEASE_BUILD = Path(os.environ["FIRESTEEL_RELEASE_PROGRAM"]).parents[1]


def run(*command, **environment):
    """Runs a command and returns its output. It must succeed, with nothing on stderr."""
    result = subprocess.run(list(map(str, command)), env=clean_environment(**environment),
                            text=True, capture_output=True)
    assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
    return result.stdout


def build_package(folder, build=RELEASE_BUILD):
    subprocess.run(["cpack", "--config", build / "CPackConfig.cmake", "-B", folder], check=True)
    [file] = folder.glob("firesteel_*.deb")
    return file


def unpack(file, root):
    """Returns its /usr."""
    run("dpkg-deb", "--raw-extract", file, root)
    return root / "usr"
