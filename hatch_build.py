"""Makes the root distribution depend on the members that lie beside it."""

import os
from pathlib import Path
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

DEFAULT = [
    "packages/ge-core",
    "packages/ge-es",
    "packages/ge-passes",
    "packages/ge-onnx-plugin",
    "packages/ge-runtime",
    "plugins/ge-engine-cpu",
    "plugins/ge-cpu-kernels",
    "plugins/ge-onnx-contrib",
    "plugins/ge-onnx-ascend",
    "plugins/ge-ais-bench",
    "plugins/ge-ort",
    "plugins/ge-tensorflow",
]
EXTRAS = {"torch": ["plugins/ge-torch"], "ray": ["plugins/ge-ray"]}


class Members(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        def requirement(member: str) -> str:
            folder, name = member.split("/")
            if "PIP_BUILD_TRACKER" not in os.environ:  # a wheel for release: pin, with no paths
                return f"{name}=={metadata['version']}"
            # Without the fragment, pip 23 caches the folder and reinstalls stale code.
            return f"{name} @ {Path(self.root, folder).resolve().as_uri()}#subdirectory={name}"

        metadata["dependencies"] = [requirement(member) for member in DEFAULT]
        metadata["optional-dependencies"] = {
            extra: [requirement(member) for member in members] for extra, members in EXTRAS.items()
        }
