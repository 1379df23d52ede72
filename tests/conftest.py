import os
import uuid
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import rigs
from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from rigs import influxdb as influxdb_rig
from rigs import loop, sshd
from support import MIB
from support.bench import Bench
from support.playbooks import Lab

pytest.register_assert_rewrite("support.browser", "support.published", "support.undisturbed")


def pytest_addoption(parser):
    parser.addoption("--trace-ios", type=int, default=400_000, help="the length of the trace whose memory is measured")
    parser.addoption("--brief", action="store_true", help="leave out the tests that are marked `long`")
    parser.addoption("--seeds", default="0:20", help="the generated campaigns, as a range of seeds")


def pytest_generate_tests(metafunc):
    if "campaign_seed" in metafunc.fixturenames:
        metafunc.parametrize("campaign_seed", range(*map(int, metafunc.config.getoption("--seeds").split(":"))))


def pytest_sessionfinish(session):
    """A generated campaign that is refused passes too. So say how many were, and fail if that is a third of them."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    passed = reporter.stats.get("passed", []) if reporter else []
    ran = Counter(value for report in passed for name, value in report.user_properties if name == "campaign ran")
    if ran:
        reporter.line(f"\nGenerated campaigns: {ran[True]} ran, and {ran[False]} were refused while planning")
    if ran[False] > max(3, ran[True] / 2) and not hasattr(session.config, "workerinput"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_collection_modifyitems(config, items):
    if config.getoption("--brief"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def _skipping_if_unavailable():
    """What a user's machine lacks skips a test. In CI it fails the test."""
    try:
        return (yield)
    except rigs.UnavailableError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    return (yield from _skipping_if_unavailable())


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    return (yield from _skipping_if_unavailable())


@pytest.fixture(params=["system", pytest.param("newest", marks=pytest.mark.long)])
def fio(request):
    """The system's fio, and conda-forge's."""
    return rigs.program("fio") if request.param == "system" else rigs.newest_fio()


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path, rigs.program("fio"))


@pytest.fixture
def runner(tmp_path, fio):
    """A bench for each version of fio."""
    return Bench(tmp_path, fio)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)


@pytest.fixture
def make_loop(tmp_path):
    with ExitStack() as stack:

        def make(size=64 * MIB, sector_size=512, in_memory=False):
            folder = Path(stack.enter_context(TemporaryDirectory(dir="/dev/shm"))) if in_memory else tmp_path
            backing = folder / f"loop-{len(list(folder.glob('loop-*')))}.img"
            path = loop.attach(backing, size, sector_size)
            stack.callback(loop.detach, path, backing)
            return path

        yield make


@pytest.fixture
def loop_device(make_loop):
    return {"name": "loop", "path": make_loop(), "destroy_data": True}


@pytest.fixture
def memory_device(make_loop):
    """For a test that counts on a rate or a time. A disk would add stalls of its own."""
    return {"name": "loop", "path": make_loop(in_memory=True), "destroy_data": True}


@pytest.fixture
def throttle(runner, memory_device):
    """Points the runner at a loop device, and returns the throttle between them."""
    with loop.throttled(memory_device["path"]) as control:
        runner.device = memory_device
        runner.fio = control.wrap(runner.fio, runner.home / "throttled-fio")
        yield control


@pytest.fixture(scope="session")
def influxdb(tmp_path_factory):
    """Its limit on a request is so low that every run meets HTTP 413."""
    folder = tmp_path_factory.mktemp("influxdb") / "server"
    pid, settings = influxdb_rig.start(folder, largest_body=8000)
    yield settings
    rigs.stop(pid, folder)


@pytest.fixture
def database(influxdb):
    name = f"db{uuid.uuid4().hex}"
    influxdb_rig.query(influxdb, f"CREATE DATABASE {name}")
    return {**influxdb, "bucket": f"{name}/autogen"}


@pytest.fixture(scope="session")
def influxdb_2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("influxdb2") / "server"
    pid, settings = influxdb_rig.start_2(folder)
    yield settings
    rigs.stop(pid, folder)


@pytest.fixture
def bucket(influxdb_2):
    name = f"bucket{uuid.uuid4().hex}"
    influxdb_rig.api(
        influxdb_2, "buckets", name=name, orgID=influxdb_rig.api(influxdb_2, "orgs?org=lab")["orgs"][0]["id"]
    )
    return {**influxdb_2, "bucket": name}


@pytest.fixture(params=["database", pytest.param("bucket", marks=pytest.mark.long)], ids=["1.8", "2.7"])
def either_influxdb(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def ssdlab(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, and gives its exit status and its words."""
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = cli.main(list(map(str, words)))
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return call


@pytest.fixture
def server(lab):
    """Puts the lab's host behind a real sshd."""
    rigs.need_root("an sshd whose connections can be cut")
    server = sshd.Server(lab.home / "sshd")
    lab.hosts["rig"].update(server.variables, ansible_connection="ssh")
    yield server
    server.cut()
