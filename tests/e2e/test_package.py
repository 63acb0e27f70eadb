"""What the Debian package holds, and the files of deploy/ that other tools can check."""

import re
import shutil
import socket
import uuid

import pytest
import yaml

from operators import cli
from package import RELEASE_BUILD, build_package, run, unpack
from processes import TIMEOUT_S, ROOT, clean_environment

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(example C)
find_package(firesteel 0.1 REQUIRED)
add_executable(example example.c)
target_link_libraries(example firesteel::firesteel)
"""


@pytest.fixture(scope="module")
def usr(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    return unpack(build_package(folder), folder / "root")


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}


def test_the_package_holds_what_cmake_installs_and_names_no_checkout(usr, tmp_path):
    run("cmake", "--install", RELEASE_BUILD, "--prefix", tmp_path)
    assert files_in(usr) == files_in(tmp_path)
    assert (usr / "share/bash-completion/completions/firesteel").exists()
    assert [file for file in files_in(usr) if bytes(ROOT) + b"/" in (usr / file).read_bytes()] == []
    shared = usr / "share/firesteel"
    run("protoc", f"-I{shared}", f"-o{tmp_path}/all",
        *(shared / file.relative_to(ROOT) for file in ROOT.glob("proto/*.proto")))


def test_it_depends_on_what_is_linked_loaded_and_run(usr):
    control = (usr.parent / "DEBIAN/control").read_text()
    fields = dict(re.findall(r"^(\S+): (.*)$", control, re.MULTILINE))
    needed = {entry.split()[0] for entry in fields["Depends"].split(", ")}
    assert needed >= {"curl", "libsasl2-modules", "libsasl2-2", "libzookeeper-st2", "libssl3"}
    assert run(usr / "bin/firesteel", "--version") == f"firesteel {fields['Version']}\n"


def test_a_program_builds_against_it_with_cmake_and_with_pkg_config(usr, lone_cluster, tmp_path):
    source = shutil.copy(usr / "share/doc/firesteel/example.c", tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    run("cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build", CMAKE_PREFIX_PATH=usr)
    run("cmake", "--build", tmp_path / "build")
    flags = run("pkg-config", "--cflags", "--libs", "firesteel",
                PKG_CONFIG_PATH=usr / "lib/pkgconfig")
    run("cc", source, *flags.split(), f"-Wl,-rpath,{usr}/lib", "-o", tmp_path / "example")

    lone_cluster.start_masters(1)
    lone_cluster.start_worker()
    for example in (tmp_path / "build/example", tmp_path / "example"):
        assert run(example, lone_cluster.url, "true").count("exited with code 0") == 3


def test_the_man_page_has_the_help_of_every_command(usr):
    page = run("man", "--warnings", "firesteel", MANPATH=usr / "share/man", MANWIDTH=200,
               LC_ALL="C.UTF-8")
    program = usr / "bin/firesteel"
    commands = re.findall(r"^  (\S+)  ", run(program, "--help"), re.MULTILINE)
    assert {"master", "run", "step-down"} <= set(commands)
    for command in commands:
        assert " ".join(run(program, command, "--help").split()) in " ".join(page.split())


@pytest.mark.parametrize("daemon, most_exposure", [("master", 20), ("worker", 50)])
def test_systemd_accepts_the_unit_and_finds_it_hardened(usr, daemon, most_exposure):
    unit = usr / f"lib/systemd/system/firesteel-{daemon}.service"
    # It makes /run/systemd if that is missing, as in a container.
    checks = """mount -t tmpfs run /run
                mount --bind "$0/bin" /usr/local/bin
                systemd-analyze verify "$1"
                systemd-analyze security --offline=true --threshold="$2" "$1"
             """
    report = run("unshare", "--map-root-user", "--mount", "sh", "-ec", checks, usr, unit,
                 most_exposure, MANPATH=usr / "share/man")
    assert f"Overall exposure level for {unit.name}" in report


def test_installing_makes_the_users_of_the_units(usr, tmp_path):
    shutil.copytree(usr / "lib/sysusers.d", tmp_path / "usr/lib/sysusers.d")
    (tmp_path / "etc").mkdir()
    run("unshare", "--map-root-user", usr.parent / "DEBIAN/postinst", "configure",
        DPKG_ROOT=tmp_path, SYSTEMD_LOG_LEVEL="warning")
    units = "".join(unit.read_text() for unit in usr.glob("lib/systemd/system/*"))
    made = re.findall(r"^[^:]+", (tmp_path / "etc/passwd").read_text(), re.MULTILINE)
    assert sorted(made) == sorted(re.findall(r"^User=(.*)", units, re.MULTILINE))


def test_daemons_say_that_they_are_ready_and_jobs_cannot(lone_cluster):
    name = uuid.uuid4().hex
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0{name}")
        manager.settimeout(TIMEOUT_S)
        for daemon in (lone_cluster.add_master(env=clean_environment(NOTIFY_SOCKET=f"@{name}")),
                       lone_cluster.add_worker(NOTIFY_SOCKET=f"@{name}")):
            daemon.start()
            assert manager.recv(64) == b"READY=1"
            assert daemon.json()
    variables = cli(lone_cluster, "run", "--", "env").stdout
    assert "FIRESTEEL_APP_ID=" in variables and "NOTIFY_SOCKET" not in variables


@pytest.mark.parametrize("name", ["absent", "long" * 30])
def test_a_daemon_that_cannot_say_so_warns_and_serves(lone_cluster, name):
    environment = clean_environment(NOTIFY_SOCKET=lone_cluster.folder / name)
    master = lone_cluster.add_master(env=environment)
    master.start().wait_for_log("cannot tell the service manager")
    assert lone_cluster.leader() is master


def test_the_compose_file_has_the_hosts_that_the_examples_name(tmp_path):
    config = run("docker-compose", "-f", ROOT / "deploy/docker/compose.yaml", "config",
                 FIRESTEEL_SECRET_FILE=tmp_path / "secret", SPARK_HOME=tmp_path)
    services = yaml.safe_load(config)["services"]
    examples = "".join(file.read_text() for file in ROOT.glob("deploy/examples/*"))
    assert set(re.findall(r"(\w+):(?:7077|2181|2888)", examples)) == set(services) - {"w1", "w2"}
    for build in (service["build"] for service in services.values() if "build" in service):
        assert build["context"] == str(ROOT)
        assert f" AS {build['target']}\n" in (ROOT / build["dockerfile"]).read_text()
