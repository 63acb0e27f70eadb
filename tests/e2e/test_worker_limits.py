"""Without --cores and --memory, a worker offers what its CPU affinity and its cgroups allow.

The cgroups are folders of plain files. The worker runs in a mount namespace in which its own
/proc/self/cgroup and /proc/self/mountinfo lead to them.
"""

import os

import pytest

GIB = 1 << 30
CPUS = len(os.sched_getaffinity(0))
HOST_MB = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 20
LIMIT = 2 * GIB + (100 << 20)  # less 1 GiB, which Spark leaves for the system, is 1124 MiB
V1_UNLIMITED = 9223372036854771712

V1 = ("3:cpuset:/\n2:cpu,cpuacct:/pod/box\n1:memory:/pod/box\n0::/\n",
      "1 0 0:1 / {top}/cpuset rw - cgroup cgroup rw,cpuset\n"
      "2 0 0:2 {root} {top}/cpu rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n"
      "3 0 0:3 {root} {top}/memory rw - cgroup cgroup rw,memory\n"
      "4 0 0:4 / {top}/unified rw - cgroup2 cgroup2 rw\n")
V2 = ("0::/pod/box\n", "1 0 0:1 {root} {top} rw shared:9 - cgroup2 cgroup2 rw\n")


def v1_quota(folder, quota):
    return {f"cpu/{folder}/cpu.cfs_quota_us": quota, f"cpu/{folder}/cpu.cfs_period_us": 100000}


def offer_of(cluster, version, root, files, prefix=()):
    """The cores and the memory of a worker that sees the cgroup `root` at each mount point."""
    top = cluster.folder / "cgroup fs"
    for name, value in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(f"{value}\n")
    cgroup, mountinfo = version
    (cluster.folder / "cgroup").write_text(cgroup)
    (cluster.folder / "mountinfo").write_text(
        mountinfo.format(root=root, top=str(top).replace(" ", r"\040")))

    cluster.add_master()
    worker = cluster.add_worker()
    for flag in ("--cores", "--memory"):
        at = worker.argv.index(flag)
        del worker.argv[at:at + 2]
    worker.argv = [*prefix, "unshare", "--map-root-user", "--mount", "sh", "-ec",
                   'for f in cgroup mountinfo; do mount --bind $f /proc/$$/$f; done; exec "$@"',
                   "-", *worker.argv]
    worker.start().wait_for_log("looks for the leader")
    page = worker.json()
    return page["cores"], page["memory"]


@pytest.mark.parametrize("version, root, files, expected", [
    pytest.param(V2, "/", {"pod/box/cpu.max": "max 100000", "pod/box/memory.max": "max"},
                 (CPUS, HOST_MB - 1024), id="v2 without limits"),
    pytest.param(V2, "/", {"pod/box/cpu.max": "50000 100000", "pod/box/memory.max": LIMIT},
                 (1, 1124), id="v2"),
    pytest.param(V2, "/", {"pod/box/cpu.max": "800000 100000", "pod/box/memory.max": 3 * GIB,
                           "pod/cpu.max": "100000 100000", "pod/memory.max": LIMIT},
                 (1, 1124), id="v2 with a tighter parent"),
    pytest.param(V2, "/pod/box", {"cpu.max": "110000 100000", "memory.max": GIB // 2},
                 (min(CPUS, 2), 1024), id="v2 rounds up"),
    pytest.param(V2, "/pod/bo", {"cpu.max": "50000 100000", "memory.max": LIMIT},
                 (CPUS, HOST_MB - 1024), id="v2 of another container"),
    pytest.param(V1, "/", {**v1_quota("pod/box", -1),
                           "memory/pod/box/memory.limit_in_bytes": V1_UNLIMITED},
                 (CPUS, HOST_MB - 1024), id="v1 without limits"),
    pytest.param(V1, "/", {**v1_quota("pod/box", -1), **v1_quota("pod", 50000),
                           "memory/pod/box/memory.limit_in_bytes": V1_UNLIMITED,
                           "memory/pod/memory.limit_in_bytes": LIMIT},
                 (1, 1124), id="v1 with a tighter parent"),
    pytest.param(V1, "/pod/box", {
        **v1_quota(".", 100000), "memory/memory.limit_in_bytes": V1_UNLIMITED,
        "memory/memory.stat": f"cache 0\nhierarchical_memory_limit {LIMIT}"},
        (1, 1124), id="v1 in a container that cannot see its parent"),
])
def test_a_worker_offers_what_its_cgroups_allow(lone_cluster, version, root, files, expected):
    assert offer_of(lone_cluster, version, root, files) == expected


def test_a_worker_offers_the_cores_that_it_is_pinned_to(lone_cluster):
    taskset = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    cores, _ = offer_of(lone_cluster, V2, "/", {"pod/box/cpu.max": "800000 100000"}, taskset)
    assert cores == 1
