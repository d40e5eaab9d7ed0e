"""Records in each built package the commit that it was built from, so that a run can pin the code that it used."""

import json
import runpy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class RecordCommit(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """A source archive holds the record among the package's files, so a wheel built from it has the same one."""
        self.scratch = TemporaryDirectory()
        checkout = runpy.run_path(str(Path(self.root, "src/neyman/runtime/checkout.py")))
        commit, modified = checkout["package_state"](Path(self.root))
        if commit and version != "editable":
            record = Path(self.scratch.name, checkout["BUILT_FROM"])
            record.write_text(json.dumps({"commit": commit, "modified": modified}))
            package = "src/neyman" if self.target_name == "sdist" else "neyman"
            build_data["force_include"][str(record)] = f"{package}/{record.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
