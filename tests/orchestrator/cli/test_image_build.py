import json

import pytest

from blindrun.backends.images.rootfs import rootfs_name
from blindrun.backends.sandbox.backend import SandboxBackend
from blindrun.backends.sandbox.settings import SandboxSettings
from support.bench import Bench, output_of
from support.cloud_image import PACKAGES
from support.command import blindrun, blindrun_json


@pytest.mark.needs("mmdebstrap")
def test_the_docker_base_is_tagged_and_needs_no_second_build(docker_engine, tmp_path):
    tag = blindrun("image", "build", "docker").stdout.strip()
    assert docker_engine.images.get(tag).id == docker_engine.images.get("blindrun-base").id
    assert blindrun_json("image", "build", "docker", env={"PATH": str(tmp_path)})["image"] == tag


@pytest.mark.needs("mmdebstrap", "bwrap")
def test_a_competitions_packages_reach_the_sandbox_without_an_engine(tmp_path):
    """They are those of the tests' cloud image, so that one download serves both."""
    (tmp_path / "competition.toml").write_text(
        f"format = 1\n[backends.sandbox]\nbase_image = true\npackages = {json.dumps(PACKAGES)}\n"
    )
    no_engine = {"DOCKER_HOST": f"unix://{tmp_path}/no-engine"}
    done = blindrun("-C", tmp_path, "image", "build", "docker", env=no_engine)
    assert "only the sandbox can use it" in done.stderr
    assert rootfs_name(PACKAGES) in done.stdout
    bench = Bench(SandboxBackend(SandboxSettings(base_image=True, packages=PACKAGES)), tmp_path)
    job = bench.job('busybox echo Hello > "$outputDir/output.json"')
    assert bench.run(job).verdict == "ok"
    assert output_of(job) == b"Hello\n"


def test_a_bad_package_name_or_a_missing_tool_is_named(tmp_path):
    bare = {"BLINDRUN_CACHE": str(tmp_path), "PATH": str(tmp_path)}
    done = blindrun("image", "build", "docker", "--package", "a,b; c", env=bare, status=1)
    assert "'a,b; c' is not the name of a Debian package" in done.stderr
    assert "install mmdebstrap" in blindrun("image", "build", "docker", env=bare, status=1).stderr
