"""Uses memory in the way that its argument names, prints "ready", and waits for a file "exit"."""

import ctypes
import mmap
import os
import sys
import time

MIB = 1 << 20


def take(mib):
    return b"x" * (mib * MIB)


def wait_for_file(name):
    while not os.path.exists(name):
        time.sleep(0.05)


def fork(count):
    for _ in range(count):
        if os.fork() == 0:
            wait_for_file("exit")
            os._exit(0)


def shared_with_forks():
    held = take(60)
    fork(8)
    return held


def shared_with_a_vfork():
    """The child blocks on a pipe before it can call exec(), and this thread waits for it."""
    held = take(60)
    os.mkfifo("pipe")
    print("ready", flush=True)
    libc = ctypes.CDLL(None)
    actions = ctypes.create_string_buffer(1024)
    libc.posix_spawn_file_actions_init(actions)
    libc.posix_spawn_file_actions_addopen(actions, 0, b"pipe", os.O_RDONLY, 0)
    libc.posix_spawn(None, b"/bin/true", actions, None, (ctypes.c_char_p * 2)(b"true"), None)
    return held


def page_cache():
    with open("cached", "w+b") as file:
        file.truncate(150 * MIB)
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    assert mapped.find(b"x") == -1
    return mapped


def spike():
    held = take(70)
    wait_for_file("shrink")
    del held


def in_orphans():
    """Once told to, starts three that are each well within the limit, in sessions of their own."""
    wait_for_file("grow")
    if os.fork() == 0:
        for _ in range(3):
            if os.fork() == 0:
                os.setsid()
                return take(50)
        os._exit(0)


def busy():
    while time.process_time() < 0.5:
        pass


if __name__ == "__main__":
    held = globals()[sys.argv[1]]()
    print("ready", flush=True)
    wait_for_file("exit")
