"""Container images for tests, made without a registry."""

import hashlib
import io
import json
import platform
import tarfile
import uuid
from contextlib import contextmanager, suppress

import docker

from blindrun.backends.images.docker import base_image, base_tag
from blindrun.backends.images.rootfs import build_rootfs


def built_base(client):
    build_rootfs([])
    base_image(client.api, [])
    return base_tag([])


def tar_of(files):
    """A str is the target of a symbolic link."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.SYMTYPE, content
                archive.addfile(info)
            else:
                info.size, info.mode = len(content), 0o755
                archive.addfile(info, io.BytesIO(content))
    return buffer.getvalue()


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def saved_files(layer, *, claims=None, tags=(), **config):
    """The files of a `docker save` archive of one layer."""
    description = {
        "architecture": "arm64" if platform.machine() in ("aarch64", "arm64") else "amd64",
        "os": "linux",
        "rootfs": {"type": "layers", "diff_ids": [claims or digest_of(layer)]},
        **config,
    }
    manifest = [{"Config": "c.json", "RepoTags": list(tags), "Layers": ["a/layer.tar"]}]
    return {
        "a/layer.tar": layer,
        "c.json": json.dumps(description).encode(),
        "manifest.json": json.dumps(manifest).encode(),
    }


@contextmanager
def building(client):
    """Yield build(folder, name=None) -> name. Its images, and all made from them, are removed."""
    made = []

    def build(folder, name=None):
        name = name or f"blindrun-test-{uuid.uuid4().hex}:1"
        image, _ = client.images.build(path=str(folder), tag=name, rm=True, forcerm=True)
        made.append(image.attrs["RootFS"]["Layers"])
        return name

    try:
        yield build
    finally:
        for entry in client.api.images():
            with suppress(docker.errors.APIError):
                if client.api.inspect_image(entry["Id"])["RootFS"]["Layers"] in made:
                    client.api.remove_image(entry["Id"], force=True)


def leftovers_of(client):
    def leftovers(job):
        containers = client.api.containers(all=True, filters={"name": job.id})
        volumes = client.api.volumes(filters={"label": f"blindrun.job={job.id}"})["Volumes"]
        return containers + (volumes or [])

    return leftovers
