"""Makes docs/ui.png: runs a small cluster through a failover, for two minutes, with its page open.

    FIRESTEEL_PROGRAM=$PWD/build/release/bin/firesteel \\
        /usr/bin/python3 tests/e2e/screenshot.py docs/ui.png

Besides what tests/run installs, it needs Debian's pngquant and fonts-inter.
"""

import subprocess
import sys
import tempfile
import time

from browser import Browser
from cluster import Cluster, gpu_settings
from fake_peers import profile
from native import Link, messages
from zookeeper import Ensemble

# Name, user, executors, and the cores, GiB and GPUs of each.
NIGHTLY = ("nightly-etl", "etl", 5, 8, 24, 0)
TRAINING = ("train-ranker", "ml", 3, 6, 48, 2)
SESSIONS = ("clickstream-sessions", "analytics", 4, 4, 8, 0)
COMPACTION = ("compact-tables", "etl", 6, 4, 12, 0)
EMBEDDING = ("embed-catalog", "ml", 1, 8, 64, 4)


class Apps:
    """Registered over the native protocol, so that they have users, GPUs and UIs of their own."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.live = {}

    def connect(self, name, request):
        link = Link(self.cluster.leader().port)
        link.send(request, request_id=1)
        id = link.receive_until("registered_application").registered_application.app_id
        self.live[name] = id, link

    def start(self, name, user, *needs):
        self.connect(name, messages().RegisterApplication(token=name, description={
            "name": name, "user": user, "ui_url": "http://127.0.0.1:4040",
            "default_profile": profile(*needs), "command": {"arguments": ["sleep", "600"]}}))

    def finish(self, name, *_):
        id, link = self.live.pop(name)
        link.send(messages().UnregisterApplication(app_id=id), request_id=2)
        link.receive_until("answer")

    def follow_leader(self):
        for name, (id, _) in self.live.items():
            self.connect(name, messages().MasterChangeAcknowledged(app_id=id, token=name))


def start_workers(cluster):
    for _ in range(2):
        cluster.start_worker(32, "192g", gpu_settings(cluster, *"0123"))
    for _ in range(2):
        cluster.start_worker(32, "128g")


def act(cluster, apps, browser, pause_s=12):
    leader = cluster.start_masters()
    start_workers(cluster)
    browser.open(leader)

    def fail_over():
        cluster.kill_leader()
        apps.follow_leader()
        leader.start()

    for step in (
        lambda: apps.start(*SESSIONS),
        lambda: apps.start(*NIGHTLY),
        lambda: cluster.submit("--name", "orders-stream", "--supervise", "--cores", 2, "--memory",
                               "4g", "--", "sleep", "600"),
        lambda: apps.start(*COMPACTION),
        lambda: apps.start(*TRAINING),
        fail_over,
        lambda: apps.finish(*COMPACTION),
        lambda: apps.start(*EMBEDDING),
    ):
        step()
        time.sleep(pause_s)


def main(path):
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        cluster = Cluster(folder, None)
        cluster.zookeeper = Ensemble(folder, cluster.ports)
        try:
            cluster.zookeeper.start()
            browser.resize(1440, 1010)
            browser.prefer("dark")
            apps = Apps(cluster)
            act(cluster, apps, browser)
            subprocess.run(["pngquant", "--nofs", "--speed=1", "--force", "--output", path, "-"],
                           input=browser.driver.get_screenshot_as_png(), check=True)
        finally:
            cluster.stop()
            cluster.zookeeper.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
