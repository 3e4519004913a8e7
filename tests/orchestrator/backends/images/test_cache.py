import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from blindrun.backends.images.cache import build_once
from blindrun.backends.images.rootfs import rootfs_name


def test_builds_at_once_build_only_once(tmp_path):
    builds = []

    def build(path):
        builds.append(path)
        path.write_text("half")
        time.sleep(0.1)
        path.write_text("whole")

    with ThreadPoolExecutor(4) as pool:
        texts = list(pool.map(lambda _: build_once(tmp_path / "a", build).read_text(), range(4)))
    assert (texts, len(builds)) == (["whole"] * 4, 1)


def test_a_failed_build_leaves_nothing_to_be_taken_for_an_image(tmp_path):
    def build(path):
        path.write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        build_once(tmp_path / "a", build)
    assert [path.name for path in tmp_path.iterdir()] == ["a.lock"]


def test_an_images_name_depends_on_the_set_of_packages_alone():
    assert rootfs_name(["jq", "bc", "jq"]) == rootfs_name(["bc", "python3", "jq"])
    assert rootfs_name(["jq"]) != rootfs_name([])
