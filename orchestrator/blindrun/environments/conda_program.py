"""A program around rattler, so that solving and unpacking can be ended at any moment.

It reads a request as JSON on its standard input, and writes the answer to the file that it names.
"""

import asyncio
import json
import os
import sys
from pathlib import Path
from typing import Any

import rattler
from rattler.exceptions import InvalidMatchSpecError, SolverError


async def solve(request: dict[str, Any]) -> dict[str, Any]:
    """With `may_lack`, those of these packages that the channels lack are left out."""
    gateway = rattler.Gateway(cache_dir=Path(request["cache"]))
    channels = [rattler.Channel(url) for url in request["channels"]]
    platforms = [rattler.Subdir(request["platform"]), rattler.Subdir("noarch")]
    specs = [rattler.MatchSpec(text) for text in request["specs"]]
    # Asking first tells a channel that is out of reach from packages that do not fit together.
    names = [spec.name.normalized for spec in specs]
    listed = await gateway.query(
        [*channels], platforms, names, recursive=False, channel_relations="disabled"
    )
    known = {record.name.normalized for records in listed for record in records}
    lacking = [name for name in names if name not in known and request["may_lack"]]
    records = await rattler.solve(
        channels,
        [spec for name, spec in zip(names, specs, strict=True) if name not in lacking],
        gateway=gateway,
        platforms=platforms,
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
            )
            for name, version in request["virtual"].items()
        ],
        # A channel could otherwise bring in others, which nobody has allowed.
        channel_relations="disabled",
    )
    addresses = [_place(channel.base_url) for channel in channels]
    packages = [
        {
            "name": record.name.normalized,
            "version": str(record.version),
            "channel": addresses.index(_place(record.channel or "")),
            "file": f"{record.subdir}/{record.file_name}",
            "sha256": (record.sha256 or b"").hex(),
        }
        for record in records
    ]
    return {"packages": packages, "lacking": lacking}


def _place(url: str) -> str:
    return url.split("://")[-1].split("@")[-1].rstrip("/")


async def install(request: dict[str, Any]) -> dict[str, Any]:
    await rattler.install(
        [await rattler.RepoDataRecord.from_package_archive(path) for path in request["files"]],
        request["target"],
        cache_dir=Path(request["cache"]),
        platform=rattler.Subdir(request["platform"]),
        alternative_target_prefix=request["prefix"],
        execute_link_scripts=False,
        show_progress=False,
    )
    return {}


def main() -> None:
    request = json.load(sys.stdin)
    try:
        answer = asyncio.run({"solve": solve, "install": install}[request["action"]](request))
    except (InvalidMatchSpecError, SolverError) as error:
        answer = {"unsolvable": str(error)}
    except Exception as error:
        sys.exit(str(error))
    Path(request["answer"]).write_text(json.dumps(answer))
    # rattler's threads can crash an interpreter that shuts down in order.
    os._exit(0)


if __name__ == "__main__":
    main()
