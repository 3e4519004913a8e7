"""The `docker` backend: one throwaway container a run, on a local or a remote engine."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event
from typing import Any

import docker
import msgspec

from blindrun.backends.common.docker_engine import current_address, engine, find_image
from blindrun.backends.common.job_checks import check_gpus, check_mounts
from blindrun.backends.common.log import CappedLog
from blindrun.backends.common.output import Collected, collect
from blindrun.backends.common.output_tree import collect_tree
from blindrun.backends.common.verdicts import conclude, hard_except
from blindrun.backends.docker import container
from blindrun.backends.docker.run import run_command
from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.docker.system_images import system_image
from blindrun.backends.images.docker import base_tag
from blindrun.backends.images.rootfs import require_rootfs
from blindrun.backends.interface import (
    Backend,
    BackendError,
    Enforcement,
    Guarantees,
    Job,
    Outcome,
    Payload,
    Stopped,
)

# Written before a job makes anything, since whoever cleans up may have another DOCKER_HOST.
_ADDRESS = "docker-engine.json"

# A limit, and the key under which an engine says whether it can enforce it.
_ABILITIES = {"memory": "MemoryLimit", "cpus": "CpuCfsQuota", "processes": "PidsLimit"}


class DockerBackend(Backend):
    name = "docker"
    kinds = ("folder", "image")

    def __init__(self, settings: DockerSettings) -> None:
        self._settings = settings
        self._info: Mapping[str, Any] | None = None

    def guarantees(self, system: Payload | None = None) -> Guarantees:
        advice = []
        with engine() as api:
            info = self._info = self._checked(api)
            has_base = find_image(api, base_tag(self._settings.packages)) is not None
        if not has_base and (system is None or system.kind == "folder"):
            try:
                require_rootfs(self._settings.packages)
            except BackendError as error:
                if system is not None:
                    raise
                advice.append(f"Only images can run, not folders: {error}.")
        if lacking := [limit for limit, key in _ABILITIES.items() if not info.get(key)]:
            advice.append(f"The engine has no cgroup to limit {', '.join(lacking)}.")
        return Guarantees(
            hides_host=True,
            takes_hidden=True,
            takes_environments=True,
            limits=_enforced(info),
            advice=tuple(advice),
        )

    def run(self, job: Job, stop: Event) -> Outcome:
        check_mounts(job)
        check_gpus(job)
        with CappedLog(job.log_file, job.limits.log) as log, engine() as api:
            info = self._info = self._info or self._checked(api)

            def fetch_output() -> Collected:
                if job.output_names:
                    return collect(job, lambda name: container.open_output(api, job.id, name))
                return collect_tree(job, container.output_entries(api, job))

            def take_output() -> Collected:
                result = fetch_output()
                if result.unreadable:
                    result = fetch_output()
                # A stopped container's output folder is empty.
                if result.verdict != "ok":
                    container.raise_if_stopped_from_outside(api, job.id)
                return result

            (job.workspace / _ADDRESS).write_bytes(msgspec.json.encode(current_address()))
            try:
                image = system_image(job, self._settings, stop)
                container.create(api, job, image, self._settings)
                data_size = container.send_data(api, job, stop)
                with run_command(api, job, data_size, log, stop) as ended:
                    return conclude(job, ended, take_output, _enforced(info), image.runtime)
            except Stopped:
                container.remove(api, job.id)
                raise

    def clean_up(self, job_id: str, workspace: Path) -> None:
        try:
            address = msgspec.json.decode((workspace / _ADDRESS).read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):
            if workspace.exists():
                return
            address = None
        with engine(address) as api:
            container.remove(api, job_id)

    def _checked(self, api: docker.APIClient) -> Mapping[str, Any]:
        if any("Podman" in part["Name"] for part in api.version().get("Components") or []):
            raise BackendError(
                "the engine is Podman, which does not enforce the limit on a run's output; "
                "set DOCKER_HOST to a Docker engine, or run folders with the sandbox backend"
            )
        info: Mapping[str, Any] = api.info()
        if info.get("OSType") != "linux":
            raise BackendError("the Docker engine runs Windows containers; switch it to Linux")
        runtime, known = self._settings.runtime, info.get("Runtimes") or {}
        if runtime and runtime not in known:
            raise BackendError(
                f"the Docker engine has no runtime {runtime!r}, only {', '.join(sorted(known))}"
            )
        return info


def _enforced(info: Mapping[str, Any]) -> dict[str, Enforcement]:
    lacking: dict[str, Enforcement] = {
        limit: "none" for limit, key in _ABILITIES.items() if not info.get(key)
    }
    return hard_except(disk="best-effort", **lacking)
