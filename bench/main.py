"""Measures redoubt beside its peers. Start it with `make bench` or bench/run."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import report
from bundles import CHECKOUT
from harness import Bench
from rows import ROWS
from timing import Failed

# The programs of tests/tools that fill the cache for a row.
FETCHERS = {"image": [["debian-image"]], "docker": [["programs", "engines"], ["small-images"]]}

# Rows that are programs of their own, and print their own verdicts.
SCRIPTS = {"serve": "the job service's latency, throughput and overload",
           "workspaces": "the service's workspaces, through E2B's protocol"}


def parse_options() -> argparse.Namespace:
    rows = {name: row.__doc__ for name, row in ROWS.items()} | SCRIPTS
    parser = argparse.ArgumentParser(
        prog="bench/run", formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:16} {text}" for name, text in rows.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the default is all of them")
    parser.add_argument("--seconds", type=float, default=10,
                        help="time for the row 'run' (10); the others are in proportion")
    parser.add_argument("--scale", type=float, default=1,
                        help="multiplies the counts of containers and mounts")
    parser.add_argument("--write", action="store_true",
                        help="rewrite the figures in docs/performance.md, and docs/startup.svg")
    parser.add_argument("--against", type=lambda text: Path(text).resolve(), metavar="BINARY",
                        help="another build of redoubt, to take turns with this one")
    parser.add_argument("--fetch", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("--redoubt", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=lambda text: text.split("=", 1), action="append",
                        default=[], help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    options.rows = options.rows or list(rows)
    for name in set(options.rows) - set(rows):
        parser.error(f"there is no row '{name}'")
    return options


def fetch(names: Iterable[str]) -> None:
    for name in names:
        for tool, *args in FETCHERS.get(name, ()):
            if subprocess.call([CHECKOUT / "tests/tools" / tool, *args], stdout=subprocess.DEVNULL):
                sys.exit(f"bench: what the row '{name}' needs could not be fetched")


def measure(bench: Bench, names: Iterable[str]) -> tuple[list[report.Line], bool]:
    """Returns the lines, and whether every row ran. A missed target is no failure."""
    lines: list[report.Line] = []
    complete = True
    for name in names:
        print(f"bench: {name}", file=sys.stderr)
        try:
            lines += ROWS[name](bench)
        except Failed as error:
            print(f"bench: {name} failed: {error}", file=sys.stderr)
            complete = False
    return lines, complete


def write_docs(text: str, lines: Iterable[report.Line]) -> None:
    report.replace_figures(CHECKOUT / "docs/performance.md", text)
    charted = [line for line in lines if line.chart]
    if charted:
        (CHECKOUT / "docs/startup.svg").write_text(report.chart(charted))


def main() -> None:
    options = parse_options()
    if options.fetch:
        return fetch(options.rows)
    if os.environ.get("REDOUBT_BOX") != "1":
        sys.exit("bench: this runs container runtimes as root, so start it with bench/run")
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="bench.") as work:
        os.chmod(work, 0o755)
        peers = dict(options.peer) | ({"other redoubt": options.against} if options.against else {})
        bench = Bench(Path(work), options.redoubt, peers, options.seconds, options.scale)
        lines, complete = measure(bench, [name for name in options.rows if name in ROWS])
        text = f"{bench.machine()}\n{report.figures_table(lines)}" if lines else ""
    print(f"{text}\n{report.targets_table(lines)}" if lines else "", flush=True)
    if not complete:
        sys.exit("bench: a row failed" + (", so nothing was written" if options.write else ""))
    if options.write and lines:
        write_docs(text, lines)
    lengths = {"serve": options.seconds / 2, "workspaces": round(options.seconds * 6) or 1}
    sys.exit(any([subprocess.call([CHECKOUT / "bench" / name, options.redoubt.parent,
                                   str(lengths[name])])
                  for name in options.rows if name in SCRIPTS]))


if __name__ == "__main__":
    main()
