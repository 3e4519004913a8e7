"""The `[backends.NAME]` tables of competition.toml. Importing this loads no backend."""

from msgspec import Struct

from blindrun.backends.docker.settings import DockerSettings
from blindrun.backends.sandbox.settings import SandboxSettings
from blindrun.backends.ssh.settings import SshSettings
from blindrun.backends.vm.settings import VmSettings


class BackendSettings(Struct, frozen=True, kw_only=True):
    sandbox: SandboxSettings = SandboxSettings()
    docker: DockerSettings = DockerSettings()
    vm: VmSettings = VmSettings()
    ssh: SshSettings = SshSettings()
