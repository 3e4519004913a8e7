"""What tests need from the machine, and what happens when it is missing."""

import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("support")

from support.machine import NO_DOCKER, NO_HISTORY, NO_SHARED, PROJECT, SHARED  # noqa: E402

NOT_INSTALLABLE = (NO_DOCKER, NO_SHARED, NO_HISTORY)

# These start first, so that no process is still in one when the others have finished. The first
# four do not wait for each other's base images.
LONGEST_FILES = (
    "orchestrator/backends/vm/test_vm_suite.py",
    "orchestrator/backends/vm/test_cloud_image.py",
    "orchestrator/backends/docker/test_docker_suite.py",
    "orchestrator/environments/test_building.py",
    "test_installation.py",
    "orchestrator/cli/test_vms_and_hosts.py",
    "orchestrator/backends/vm/test_team_vms.py",
    "test_docs.py",
    "orchestrator/report/test_full_competition.py",
    "orchestrator/workers/test_survival.py",
)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# sshd and mke2fs live in sbin, which an ordinary user's PATH lacks.
os.environ["PATH"] += ":/usr/sbin:/sbin"
# A background job inherits an ignored SIGINT, and would pass that on to the tests of Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)
for variable in ("BLINDRUN_SERVER", "BLINDRUN_TOKEN"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session", autouse=True)
def _no_saved_login(tmp_path_factory):
    os.environ["XDG_CONFIG_HOME"] = str(tmp_path_factory.mktemp("config"))


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "data").is_dir():
        pytest.skip(NO_SHARED)
    return SHARED


@pytest.fixture(scope="session")
def docker_engine():
    import docker

    try:
        client = docker.from_env()
        client.ping()
    except (docker.errors.DockerException, OSError):
        pytest.skip(NO_DOCKER)
    yield client
    client.close()


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: left out of `make quick`")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make quick` leaves out what needs another program, a server, or many processes."""
    for item in items:
        if (
            item.get_closest_marker("needs")
            or {"docker_engine", "sandboxed"} & set(item.fixturenames)
            or {"client", "promises", "server", "workers"} & set(item.nodeid.split("/"))
        ):
            item.add_marker("slow")
    places = {
        (PROJECT / "tests" / name).resolve(strict=True): n for n, name in enumerate(LONGEST_FILES)
    }
    items.sort(key=lambda item: places.get(item.path.resolve(), len(places)))


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for program in marker.args:
            if not shutil.which(program):
                pytest.skip(f"{program} is not installed")


def _fail_if_skipped(report):
    """CI installs all that it can, so any other skip is a fault."""
    if os.environ.get("BLINDRUN_TESTS_MUST_RUN") and report.skipped:
        reason = str(report.longrepr)
        if not any(one in reason for one in NOT_INSTALLABLE):
            report.outcome = "failed"
            report.longrepr = f"this test must not be skipped in CI: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def pytest_terminal_summary(terminalreporter):
    for reason in NOT_INSTALLABLE:
        count = sum(reason in str(r.longrepr) for r in terminalreporter.stats.get("skipped", []))
        if count:
            terminalreporter.write_sep("!", f"{count} TESTS DID NOT RUN: {reason}", red=True)


@pytest.fixture(scope="session")
def new_contest(tmp_path_factory):
    """Only to be copied."""
    from support.contest import Contest

    made = Contest(tmp_path_factory.mktemp("contest"))
    made.comp.db.close()
    return made


@pytest.fixture
def contest(new_contest, tmp_path):
    from support.contest import UnsandboxedContest

    return UnsandboxedContest.copy_of(new_contest, tmp_path)


@pytest.fixture
def sandboxed(new_contest, tmp_path):
    """A contest whose runs go through the real runner and the sandbox."""
    from support.contest import Contest

    if not shutil.which("bwrap"):
        pytest.skip("bwrap is not installed")
    return Contest.copy_of(new_contest, tmp_path)
