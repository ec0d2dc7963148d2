"""`ge cache`."""

import argparse

from ge.cli._console import print_json, print_table


class Cache:
    name = "cache"
    help = "show or clear the compile cache"

    def configure(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("action", nargs="?", choices=["show", "clear"], default="show")
        parser.add_argument(
            "--dir", default="", help="default: GE_CACHE_DIR, else the user's cache folder"
        )
        parser.add_argument("--json", action="store_true", help="report as JSON")

    def run(self, args: argparse.Namespace) -> int:
        from ge.compiler._cache import Store

        store = Store(args.dir)
        entries = store.entries()
        models = sum(entry.path.suffix == ".om" for entry in entries)
        size = sum(entry.size for entry in entries)
        if cleared := args.action == "clear":
            for entry in entries:
                entry.path.unlink(missing_ok=True)
        if args.json:
            figures = {"models": models, "bytes": size, "limit_bytes": store.limit}
            print_json({"folder": str(store.folder), **figures, "cleared": cleared})
        elif cleared:
            counted = f"{models} model{'s' * (models != 1)}"
            print(f"Removed {counted} ({size / 2**20:.1f} MiB) from {store.folder}")
        else:
            limit = f"of {store.limit >> 20} MiB" if store.limit else "(the cache is off)"
            used = f"{size / 2**20:.1f} MiB {limit}"
            print_table([["folder", store.folder], ["models", models], ["size", used]], "")
        return 0
