import hashlib
import os

from blindrun.environments.download import cache_path, cached
from blindrun.environments.origins import Origin
from support.package_index import Builder


def test_the_cache_holds_three_builds_worth_and_drops_the_least_recently_used(tmp_path, index):
    context = Builder(tmp_path, index.settings(size=100)).context()
    origin = Origin(label="index", name="the index", url=index.url)

    def fetch(name):
        content = index.pages[f"/{name}"] = name.encode() * 100
        digest = hashlib.sha256(content).hexdigest()
        assert cached(f"{index.url}/{name}", origin, name, digest, context).read_bytes() == content
        return cache_path(digest, context)

    for moment, name in enumerate("abcd"):
        os.utime(fetch(name), (moment, moment))
    for name in "aeacdb":
        fetch(name)
    assert index.requests == [f"/{name}" for name in "abcdeb"]
