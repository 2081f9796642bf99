"""Measures redoubt beside its peers. Start it with `make bench` or bench/run."""

import argparse
import functools
import os
import pathlib
import re
import subprocess
import sys
import tempfile

import report
from bundles import CHECKOUT, Bundles
from rows import ROWS
from runtimes import Runtime
from timing import Failed, call, take_turns, timed

OPTIONAL_PEERS = "gVisor", "bubblewrap"


class Bench:
    """What the rows share: the contenders, the usual bundles, and how long and large to go."""

    def __init__(self, options, work):
        self.seconds, self.scale, self.redoubt = options.seconds, options.scale, options.redoubt
        self.workload = self.redoubt.parent / "bench/workload"
        self.programs = {"redoubt": self.redoubt, **dict(options.peer)}
        self.runtimes = {name: Runtime(name, program) for name, program in self.programs.items()
                         if name != "bubblewrap"}
        self.bundles = Bundles(work)
        self.true = self.bundles.make("/bin/true")
        self.sleeper = self.bundles.make("/bin/sleep", "3600")
        for name in OPTIONAL_PEERS:
            try:
                self.starters()[name]()
            except (KeyError, Failed) as error:
                print(f"bench: going on without {name}: {error!r}", file=sys.stderr)
                self.programs.pop(name, None)
                self.runtimes.pop(name, None)

    def floor(self):
        return timed(self.redoubt.parent / "bench/floor", self.bundles.work)

    def bubblewrap(self):
        return timed(self.programs["bubblewrap"], "--bind", self.bundles.work / "rootfs", "/",
                     "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                     "--proc", "/proc", "--dev", "/dev", "--seccomp", 3, "/bin/true",
                     fd3=self.bundles.work / "filter.bpf")

    def starters(self):
        """For every contender, a job that runs /bin/true."""
        jobs = {name: functools.partial(runtime.run, self.true)
                for name, runtime in self.runtimes.items()}
        jobs["floor"] = self.floor
        if "bubblewrap" in self.programs:
            jobs["bubblewrap"] = self.bubblewrap
        return jobs

    def among(self, names):
        return [self.runtimes[name] for name in names if name in self.runtimes]

    def compare(self, job, share, names, warm_up=True):
        """Samples job(runtime) for the named runtimes, for a share of --seconds."""
        jobs = {runtime.name: functools.partial(job, runtime) for runtime in self.among(names)}
        return take_turns(jobs, self.seconds * share, warm_up) if jobs else {}

    def scaled(self, count):
        return max(2, round(count * self.scale))

    def steps(self, count):
        return 0, self.scaled(count) // 2, self.scaled(count)

    def machine(self):
        model = re.search(r"model name\s*: (.*)", pathlib.Path("/proc/cpuinfo").read_text())
        gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        cgroup = 2 if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else 1
        kernel = re.match(r"\d+\.\d+", os.uname().release)[0]
        versions = []
        for name, program in self.programs.items():
            version = re.search(r"\d[\w.~+-]*", call(program, "--version")[1].splitlines()[0])
            versions.append(f"{name} {version[0]}" if version else name)
        return (f"{len(os.sched_getaffinity(0))} CPUs ({model[1] if model else os.uname().machine}),"
                f" {gib:.0f} GiB, Linux {kernel}, cgroup v{cgroup}.\n{', '.join(versions)}.\n")


def parse_options():
    rows = {name: row.__doc__ for name, row in ROWS.items()}
    if (CHECKOUT / "bench/serve").exists():
        rows["serve"] = "the job service, which bench/serve measures and reports"
    parser = argparse.ArgumentParser(
        prog="bench/run", formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="rows:\n" + "\n".join(f"  {name:12} {text}" for name, text in rows.items()))
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the default is all of them")
    parser.add_argument("--seconds", type=float, default=10,
                        help="time for the row 'run' (10); the others are in proportion")
    parser.add_argument("--scale", type=float, default=1,
                        help="multiplies the counts of containers and mounts")
    parser.add_argument("--write", action="store_true",
                        help="rewrite the figures in docs/performance.md, and docs/startup.svg")
    parser.add_argument("--redoubt", type=pathlib.Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--peer", type=lambda text: text.split("=", 1), action="append",
                        default=[], help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    options.rows = options.rows or list(rows)
    for name in set(options.rows) - set(rows):
        parser.error(f"there is no row '{name}'")
    return options


def measure(bench, names):
    """Returns the lines, and whether every row ran. A missed target is no failure."""
    lines, complete = [], True
    for name in names:
        print(f"bench: {name}", file=sys.stderr)
        try:
            lines += ROWS[name](bench)
        except Failed as error:
            print(f"bench: {name} failed: {error}", file=sys.stderr)
            complete = False
    return lines, complete


def write_docs(text, lines):
    report.replace_figures(CHECKOUT / "docs/performance.md", text)
    charted = [line for line in lines if line.chart]
    if charted:
        (CHECKOUT / "docs/startup.svg").write_text(report.chart(charted))


def main():
    options = parse_options()
    if os.environ.get("REDOUBT_BOX") != "1":
        sys.exit("bench: this runs container runtimes as root, so start it with bench/run")
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="bench.") as work:
        os.chmod(work, 0o755)
        bench = Bench(options, pathlib.Path(work))
        lines, complete = measure(bench, [name for name in options.rows if name in ROWS])
        text = f"{bench.machine()}\n{report.tables(lines)}" if lines else ""
    print(text, flush=True)
    if not complete:
        sys.exit("bench: a row failed" + (", so nothing was written" if options.write else ""))
    if options.write and lines:
        write_docs(text, lines)
    if "serve" in options.rows:
        seconds = str(options.seconds / 2)
        sys.exit(subprocess.call([CHECKOUT / "bench/serve", options.redoubt.parent, seconds]))


if __name__ == "__main__":
    main()
