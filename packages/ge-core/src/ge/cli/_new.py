"""`ge new`."""

import argparse
import keyword
import re
import shutil
import sys
import tempfile
from pathlib import Path

from ge.cli._console import print_json
from ge.error import GeError
from ge.files import user_path
from ge.hooks import Registry, Template, plugins

_SUFFIX = ".tmpl"


class New:
    name = "new"
    help = "write a plugin package that installs and passes its tests as it is"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        self._templates = Registry[Template]("template")
        self._templates.failures = []  # `ge plugins` reports them
        plugins().collect("ge_register_templates", self._templates)
        parser.add_argument(
            "kind",
            choices=[template.name for template in self._templates],
            help="; ".join(f"{t.name}: {t.help}" for t in self._templates).replace("%", "%%"),
        )
        parser.add_argument("name", help="the distribution's name, or a path that ends in it")
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        template, folder = self._templates.get(args.kind), user_path(args.name)
        assert template is not None
        files = _render(template, _placeholders(folder.name))
        _write(folder, files)
        if args.json:
            print_json({"folder": str(folder), "files": list(files)})
        else:
            print(f"Wrote {folder}:", *(f"  {name}" for name in files), sep="\n")
            print(f"Next: cd {folder}, pip install -e . and pytest")
        return 0


def _placeholders(name: str) -> dict[str, str]:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_.][A-Za-z0-9]+)*", name):
        raise GeError(
            f"{name!r} cannot name a package; use ASCII letters, digits and single hyphens, and "
            "start with a letter, as in my-passes"
        )
    words = re.split(r"[-_.]", name)
    module, class_name = "_".join(words).lower(), "".join(w[0].upper() + w[1:] for w in words)
    taken = (*sys.stdlib_module_names, *keyword.kwlist, "ge", "acl", "numpy", "onnx", "pytest")
    if module in taken or keyword.iskeyword(class_name):
        raise GeError(f"Python already gives {module!r} a meaning; try {name}-plugin")
    return {"distribution": "-".join(words).lower(), "module": module, "Class": class_name}


def _render(template: Template, placeholders: dict[str, str]) -> dict[str, str]:
    def filled(text: str) -> str:
        return re.sub(r"\{\{(\w+)\}\}", lambda found: placeholders.get(found[1], found[0]), text)

    return {
        filled(path.relative_to(template.folder).as_posix()).removesuffix(_SUFFIX): filled(
            path.read_text(encoding="utf-8")
        )
        for path in sorted(template.folder.rglob(f"*{_SUFFIX}"))
    }


def _write(folder: Path, files: dict[str, str]) -> None:
    """The whole project appears at once, or none of it."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise GeError(f"{folder} already exists; choose another name, or remove it")
    folder.parent.mkdir(parents=True, exist_ok=True)
    staging = Path(tempfile.mkdtemp(prefix=".ge-", dir=folder.parent))
    try:
        for name, text in files.items():
            path = staging / folder.name / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8", newline="\n")
        if folder.exists():
            folder.rmdir()
        (staging / folder.name).rename(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
