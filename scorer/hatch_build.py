"""Ships the repository's schemas/ inside the package. An sdist holds them there already."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SchemasHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        if version != "editable" and not (root / "blindscore/schemas").is_dir():
            build_data["force_include"][str(root.parent / "schemas")] = "blindscore/schemas"
