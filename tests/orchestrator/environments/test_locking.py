import threading
import time

import msgspec
import pytest

from blindrun.backends.interface import BackendError, Stopped
from blindrun.environments.build import BuildFailed, Lock
from blindrun.environments.settings import BuildSettings
from support.package_index import Builder, save_wheel, wheel


def wheels_of(lock):
    return {p.name: (p.version, p.source) for p in lock.packages if p.source != "conda"}


@pytest.mark.slow
def test_a_lock_has_the_newest_wheels_that_fit_and_no_url(builder, index):
    index.add_wheel("top", requires=["low<3", "other ; sys_platform == 'win32'"])
    for version in ("1.0", "2.0", "3.0"):
        index.add_wheel("low", version)
    index.add_wheel("low", "2.5", tag="cp312-cp312-win_amd64")
    builder.write("requirements.txt", "top")
    lock = builder.lock("requirements.txt")
    assert wheels_of(lock) == {"top": ("1.0", "index"), "low": ("2.0", "index")}
    stored = msgspec.json.encode(lock)
    assert b"127.0.0.1" not in stored
    assert msgspec.json.decode(stored, type=Lock) == lock
    builder.write("pyproject.toml", '[project]\ndependencies = ["low==2.0", "top"]')
    builder.write("same.txt", "low==2.0\ntop==1.0\n-e .")
    assert builder.lock("same.txt").layers == builder.lock("pyproject.toml").layers != lock.layers


@pytest.mark.slow
@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("absent", "absent was not found"),
        ("tiny==7", "no version of tiny==7"),
        (f"tiny==1.0 --hash=sha256:{'0' * 64}", "tiny-1.0.* has a hash that the file does not"),
        ("./native-1.0-cp312-cp312-win_amd64.whl", "win_amd64.whl is not for Python 3.12"),
        ("./broken-1.0-py3-none-any.whl", "broken-1.0.* is not a sound wheel"),
    ],
)
def test_a_failure_names_the_package_and_the_cause(builder, index, line, said):
    index.add_wheel("tiny")
    save_wheel(builder.folder, "native", tag="cp312-cp312-win_amd64")
    builder.write("broken-1.0-py3-none-any.whl", "not a zip")
    builder.write("requirements.txt", line)
    with pytest.raises(BuildFailed, match=said):
        builder.lock("requirements.txt")


@pytest.mark.slow
@pytest.mark.parametrize("in_folder", [False, True])
def test_a_url_in_a_packages_metadata_is_not_fetched(builder, index, elsewhere, in_folder):
    elsewhere.add_wheel("far")
    requires = [f"far @ {elsewhere.url}/files/{wheel('far')[0]}"]
    if in_folder:
        save_wheel(builder.folder / "wheels", "top", requires=requires)
    else:
        index.add_wheel("top", requires=requires)
    builder.write("requirements.txt", "top")
    with pytest.raises(BuildFailed, match="top requires far by a URL"):
        builder.lock("requirements.txt")
    save_wheel(builder.folder / "wheels", "far")
    assert wheels_of(builder.lock("requirements.txt"))["far"] == ("1.0", "folder")
    assert elsewhere.requests == []


def test_a_package_comes_from_the_index_that_the_project_gives_it(builder, index, elsewhere):
    index.add_wheel("tiny", "2.0")
    elsewhere.add_wheel("tiny", "1.0+cpu")
    builder.settings = index.settings(indexes=(index.simple, elsewhere.simple))
    builder.write(
        "pyproject.toml",
        '[project]\ndependencies = ["tiny"]\n[tool.uv.sources]\ntiny = {index = "cpu"}\n'
        f'[[tool.uv.index]]\nname = "cpu"\nurl = "{elsewhere.simple}"\nexplicit = true',
    )
    assert wheels_of(builder.lock("pyproject.toml")) == {"tiny": ("1.0+cpu", "index")}


def test_an_export_from_windows_keeps_its_versions_and_pip_adds_only_what_conda_lacks(
    builder, index
):
    for version in ("1.0", "2.0"):
        metadata = f"lib/python3.12/site-packages/low-{version}.dist-info/METADATA"
        files = {metadata: f"Name: low\nVersion: {version}\n"}
        index.add_conda_package("pylow", version, files, ["python"])
    index.add_wheel("low", "3.0")
    index.add_wheel("top", requires=["low"])
    builder.write(
        "environment.yml",
        "name: x\nchannels:\n  - defaults\ndependencies:\n  - pylow=1.0=py312h2bbff1b_0\n"
        "  - python=3.12.0=h1d929f7_0\n  - vc=14.2=h21ff451_1\n  - menuinst=2=0\n"
        "  - pip:\n      - top==1.0\nprefix: C:\\Users\\me\\envs\\x\n",
    )
    lock = builder.lock("environment.yml")
    found = {package.name: package.version for package in lock.packages}
    assert found == {"pylow": "1.0", "python": "3.12.0", "top": "1.0"}
    assert any("Leaving out menuinst" in line for line in builder.log)


def test_a_conda_package_that_does_not_exist_is_named(builder):
    builder.write("environment.yml", "dependencies: [python, nupmy]")
    with pytest.raises(BuildFailed, match="nupmy"):
        builder.lock("environment.yml")


@pytest.mark.needs("bwrap")
def test_mirrors_are_used_and_their_password_is_never_told(tmp_path, index):
    index.login = "me:s3cret"
    mirror = index.url.replace("://", "://me:s3cret@")
    names = {"pypi": "simple", "conda-forge": "conda", BuildSettings().hub: "hub"}
    mirrors = {name: f"{mirror}/{path}" for name, path in names.items()}
    builder = Builder(tmp_path, BuildSettings(mirrors=mirrors))
    index.add_wheel("tiny")
    index.add_model("org/model", {"config.json": "{}"})
    builder.write("requirements.txt", "tiny")
    lock = builder.lock("requirements.txt", models=("org/model",))
    files = [path for path in builder.build(lock).rglob("*") if path.is_file()]
    told = [repr(lock), *builder.log, *(str(path.read_bytes()) for path in files)]
    for path in ("/simple/tiny/", "/conda/noarch/repodata.json", "/hub/api/models/org/model"):
        index.pages[path] = 400 if "conda" in path else 500
        builder.cache = tmp_path / str(len(told))
        with pytest.raises(BackendError) as fault:
            builder.lock("requirements.txt", models=("org/model",))
        told.append(str(fault.value))
    assert [text for text in told if "s3cret" in text or "127.0.0.1" in text] == []


def test_a_channel_out_of_reach_is_our_fault(builder, index):
    index.__exit__()
    with pytest.raises(BackendError):
        builder.lock(python="3.12")


@pytest.mark.parametrize(
    "path", ["/simple/tiny/", "/conda/noarch/repodata.json", "/hub/api/models/org/model"]
)
def test_a_build_stops_while_an_origin_keeps_it_waiting(builder, index, path):
    released = threading.Event()
    index.add_model("org/model", {"config.json": "{}"})
    index.pages[path] = lambda: builder.stop.set() or (released.wait(60) and 404)
    builder.write("requirements.txt", "tiny")
    start = time.monotonic()
    with pytest.raises(Stopped):
        builder.lock("requirements.txt", models=("org/model",))
    assert time.monotonic() - start < 30
    released.set()


def test_an_export_that_does_not_fit_keeps_ranges_and_names_what_it_leaves_out(builder, index):
    for name in ("libcst", "libcxx"):
        index.add_conda_package(name, "1.0", {f"share/{name}": ""}, [])
    specs = "- python>=3.9,<=3.13\n- libcst=1.0=py312hca03da5_0\n- libcxx=1.0=h848a8c0_0\n"
    builder.write("environment.yml", f"dependencies:\n{specs}prefix: /Users/me/envs/x")
    assert {p.name for p in builder.lock("environment.yml").packages} == {"libcst", "python"}
    assert "Leaving out, unless another package needs them: libcxx" in builder.log
