"""MkDocs hooks: the README is the first page, and the API reference comes from the source."""

import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

MODULES = [
    *("ge.compiler", "ge.runtime", "ge.graph", "ge.graph.dims", "ge.es", "ge.ops"),
    *("ge.ops.families", "ge.passes", "ge.testing", "ge.onnx_plugin", "ge.custom_op", "ge.hooks"),
    *("ge.session", "ge.allocator", "ge.ge_global", "ge.offline_compile", "ge.utils", "ge.error"),
    *("ge.options", "ge.formats", "ge.engines", "ge.samples", "ge.files", "ge_engine_cpu.language"),
    "ge_tensorflow.conversion",
]


def on_config(config: Any) -> None:
    config.nav.insert(-1, {"API": [{module: f"api/{module}.md"} for module in MODULES]})


def on_files(files: Files, config: Any) -> None:
    readme = Path(config.config_file_path).with_name("README.md").read_text(encoding="utf-8")
    pages = {"index.md": re.sub(r"\]\((?!\w+:|#)", "](../", readme).replace("](../docs/", "](")}
    pages |= {f"api/{module}.md": f"# `{module}`\n\n::: {module}" for module in MODULES}
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))


def on_page_markdown(markdown: str, config: Any, **_: Any) -> str:
    """The rest of the repository is not on the site, so a link to it becomes its path."""

    def as_path(link: re.Match[str]) -> str:
        text, path = link.groups()
        if not Path(config.docs_dir, "..", path).exists():
            return link[0]  # MkDocs reports it
        return text if path in text else f"{text} (`{path}`)"

    markdown = markdown.replace("](../README.md", "](index.md")
    return re.sub(r"\[([^\]]*)\]\(\.\./([^)]*)\)", as_path, markdown)
