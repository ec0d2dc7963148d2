"""MkDocs hooks: the README is the first page, and the API reference comes from the source."""

import re
import sys
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

sys.path.insert(0, str(Path(__file__).parents[1]))  # MkDocs loads this file alone

from docs import _api_pages


def on_config(config: Any) -> None:
    (reference,) = (entry["Python API"] for entry in config.nav if "Python API" in entry)
    reference[:] = _api_pages.pages()


def on_files(files: Files, config: Any) -> None:
    readme = Path(config.config_file_path).with_name("README.md").read_text(encoding="utf-8")
    index = re.sub(r"\]\((?!\w+:|#)", "](../", readme).replace("](../docs/", "](")
    for name, text in {"index.md": index, **_api_pages.pages()}.items():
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
