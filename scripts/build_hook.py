"""Hatch's hook: puts the compiled modules into a wheel, or beside their sources for an editable install."""

import runpy
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CompileHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        extensions = runpy.run_path(str(Path(self.root, "scripts", "extensions.py")))
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":
            extensions["update_in_place"]()
        elif built := extensions["build"](extensions["MODULES"], Path(self._folder.name)):
            build_data["force_include"] |= {str(file): name for name, file in built.items()}
            build_data |= {"pure_python": False, "infer_tag": True}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
