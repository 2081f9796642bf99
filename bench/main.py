"""Measures redoubt beside its peers. Start it with `make bench` or bench/run."""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import textwrap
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
SCRIPTS = {"serve": "the service's jobs", "workspaces": "the service's workspaces"}


def parse_options() -> argparse.Namespace:
    rows = {name: row.__doc__ for name, (_, row) in ROWS.items()} | SCRIPTS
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


def measure(bench: Bench, names: Iterable[str], failed: list[str]) -> dict[str, list[report.Line]]:
    """Returns the lines by their topic. A missed target is no failure."""
    topics: dict[str, list[report.Line]] = {}
    for name in names:
        print(f"bench: {name}", file=sys.stderr)
        topic, row = ROWS[name]
        os.sync()
        try:
            topics[topic] = [*topics.get(topic, ()), *row(bench)]
        except Failed as error:
            print(f"bench: {name} failed: {error}", file=sys.stderr)
            failed.append(name)
    return topics


def run_script(name: str, options: argparse.Namespace, failed: list[str]) -> str:
    print(f"bench: {name}", file=sys.stderr)
    length = options.seconds / 2 if name == "serve" else max(1, round(options.seconds * 6))
    result = subprocess.run([CHECKOUT / "bench" / name, options.redoubt.parent, str(length)],
                            stdout=subprocess.PIPE, text=True)
    if result.returncode and "MISSED" not in result.stdout:
        failed.append(name)
    return f"\n### {SCRIPTS[name].capitalize()}\n\n{textwrap.indent(result.stdout, '    ')}"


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
    failed: list[str] = []
    service = [run_script(name, options, failed) for name in options.rows if name in SCRIPTS]
    with tempfile.TemporaryDirectory(prefix="bench.") as work:
        os.chmod(work, 0o755)
        peers = dict(options.peer) | ({"other redoubt": options.against} if options.against else {})
        bench = Bench(Path(work), options.redoubt, peers, options.seconds, options.scale)
        topics = measure(bench, [name for name in options.rows if name in ROWS], failed)
        tables = [f"\n### {topic}\n\n{report.figures_table(lines)}"
                  for topic, lines in topics.items()]
        text = "".join([bench.machine(), *tables, *service])
    lines = list(itertools.chain(*topics.values()))
    print(f"{text}\n{report.targets_table(lines) if lines else ''}", flush=True)
    if failed:
        sys.exit(f"bench: {', '.join(failed)} failed"
                 + (", so nothing was written" if options.write else ""))
    if options.write:
        write_docs(text, lines)


if __name__ == "__main__":
    main()
