"""Debian 12 in a virtual machine, for tests that need systemd or cgroups of their own.

`tests/run --full` makes its kernel and its disk. QEMU emulates it in software, with no network
device, and forgets all that it writes. Commands go to systemd's debug shell on a serial port.
"""

import base64
import socket
import subprocess
import tarfile

from processes import ROOT, wait_for

IMAGES = ROOT / "build" / "guest"
TIMEOUT_S = 180

# The kernel has NVMe and ext4 built in, so it needs no initrd. The rest saves time: without random
# addresses, QEMU can reuse the code that it has translated.
UNNEEDED = ("modprobe@.service", "systemd-modules-load.service", "systemd-random-seed.service",
            "systemd-update-utmp.service", "dev-hugepages.mount", "dev-mqueue.mount",
            "sys-kernel-debug.mount", "sys-kernel-tracing.mount", "timers.target")
KERNEL_ARGUMENTS = ("root=/dev/nvme0n1 rw console=ttyS0 quiet mitigations=off norandmaps "
                    "cryptomgr.notests systemd.hostname=localhost systemd.unit=basic.target "
                    "systemd.debug_shell=ttyS1 "
                    + " ".join(f"systemd.mask={unit}" for unit in UNNEEDED))

# Takes a script on each line, and answers with its exit status and its output.
SERVER = (b"stty raw -echo; exec sh -c 'echo; echo serving; while read -r script; do "
          b'sh -ec "$(echo $script | base64 -d)" </dev/null >/run/output 2>&1; '
          b"echo $? $(base64 -w0 /run/output); done'\n")


class Guest:
    """Boots with copies of `files`, a dict of paths by name, in /root. It logs to guest.log."""

    def __init__(self, folder, files):
        self.folder = folder
        self.files = files

    def __enter__(self):
        with tarfile.open(self.folder / "files.tar", "w") as archive:
            for name, file in self.files.items():
                archive.add(file, name)
        [kernel] = IMAGES.glob("boot/vmlinuz-*")
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(TIMEOUT_S)
        self.port = self.socket.makefile("rb")
        with theirs:
            self.qemu = subprocess.Popen(
                ["qemu-system-x86_64", "-accel", "tcg", "-m", "1G", "-nodefaults", "-nic", "none",
                 "-display", "none", "-snapshot", "-kernel", kernel, "-append", KERNEL_ARGUMENTS,
                 "-drive", f"id=root,file={IMAGES}/root.ext2,format=raw,if=none",
                 "-drive", "id=files,file=files.tar,format=raw,if=none",
                 "-device", "nvme,serial=disks", "-device", "nvme-ns,drive=root",
                 "-device", "nvme-ns,drive=files", "-serial", "file:guest.log",
                 "-chardev", f"socket,id=shell,fd={theirs.fileno()}", "-serial", "chardev:shell"],
                cwd=self.folder, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        try:
            self.wait_for_boot()
            self.run("tar -xf /dev/nvme0n2 -C /root; echo 127.0.0.1 localhost > /etc/hosts")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.qemu.kill()
        self.qemu.wait()
        self.port.close()
        self.socket.close()

    def read_until(self, end):
        received = b""
        while not received.endswith(end):
            byte = self.port.read(1)
            assert byte, f"QEMU has exited: see {self.folder}/guest.log"
            received += byte
        return received

    def wait_for_boot(self):
        self.read_until(b"# ")
        self.socket.sendall(SERVER)
        self.read_until(b"\nserving\n")
        self.wait_until("systemctl start basic.target")

    def send(self, script):
        self.socket.sendall(base64.b64encode(script.encode()) + b"\n")

    def attempt(self, script):
        """Runs it as root with `sh -e`. Returns its exit status, and its stdout and stderr."""
        self.send(script)
        status, _, output = self.read_until(b"\n").partition(b" ")
        return int(status), base64.b64decode(output).decode().strip()

    def run(self, script):
        """It must succeed. Returns its output."""
        status, output = self.attempt(script)
        assert status == 0, f"{script}\n{output}"
        return output

    def wait_until(self, script):
        wait_for(lambda: self.attempt(script)[0] == 0, f"`{script}` to succeed", TIMEOUT_S)

    def reboot(self):
        self.send("systemctl reboot")
        self.wait_for_boot()
