"""The rows for `redoubt workspace`. The service's workspaces are measured by bench/workspaces."""

import contextlib
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from harness import Bench
from report import Line, Target
from timing import Word, call, in_parallel, take_turns, timed

IDLE_SECONDS = 5


class Workspaces:
    """The command `redoubt workspace`, with a store on the disk."""

    def __init__(self, bench: Bench) -> None:
        self.redoubt: list[Word] = [bench.redoubt, "--root", bench.bundles.work / "workspaces"]
        self.command: list[Word] = [*self.redoubt, "workspace"]
        self.root: list[Word] = ["--rootfs", bench.bundles.work / "rootfs"]

    def create(self, *flags: Word) -> tuple[float, str]:
        return call(*self.command, "create", *(flags or self.root))

    def delete(self, name: str) -> None:
        call(*self.command, "delete", name)

    def time_create(self, *flags: Word) -> float:
        elapsed, name = self.create(*flags)
        self.delete(name)
        return elapsed

    @contextlib.contextmanager
    def one(self) -> Iterator[str]:
        name = self.create()[1]
        try:
            yield name
        finally:
            self.delete(name)


def workspace_exec(bench: Bench) -> Iterator[Line]:
    """workspace exec, beside exec in a hardened container"""
    workspaces, runtime = Workspaces(bench), bench.runtimes["redoubt"]
    with workspaces.one() as name, runtime.running(bench.sleeper) as container:
        samples = take_turns({
            "workspace": lambda: timed(*workspaces.command, "exec", name, "--", "/bin/true"),
            "container": lambda: runtime.timed("exec", container, "/bin/true"),
        }, bench.seconds * 0.5)
    line = Line("`workspace exec`", {"redoubt": samples["workspace"]})
    plain = Line("`exec`, in turns with it", {"redoubt": samples["container"]})
    more = line.median("redoubt") - plain.median("redoubt")
    yield line.judged(Target("at most `exec` plus 1 ms", f"{more:+.2f} ms", more <= 1))
    yield plain


def fork(bench: Bench) -> Iterator[Line]:
    """workspace create, plain and from a snapshot of 1 GiB"""
    workspaces, files = Workspaces(bench), bench.scaled(1024)
    with workspaces.one() as name:
        call(*workspaces.command, "exec", name, "--", "/bin/sh", "-ec",
             f"for n in $(seq {files}); do head -c 1048576 /dev/urandom >/work/$n; done")
        call(*workspaces.command, "snapshot", name, "large")
    try:
        samples = take_turns({"plain": workspaces.time_create,
                              "fork": lambda: workspaces.time_create("--from", "large")},
                             bench.seconds * 0.5)
    finally:
        call(*workspaces.redoubt, "snapshot", "remove", "large")
    plain = Line("`workspace create`", {"redoubt": samples["plain"]})
    line = Line(f"`workspace create` from a snapshot of {files:,} MiB",
                {"redoubt": samples["fork"]})
    ratio = line.median("redoubt") / plain.median("redoubt")
    yield plain
    yield line.judged(Target("at most 2 times a plain one", f"{ratio:.2f}", ratio <= 2))


def processes() -> set[Path]:
    return {Path("/proc", name) for name in os.listdir("/proc") if name.isdigit()}


def private_kib(process: Path) -> int:
    """By shares, so that a page which two of a workspace's processes share counts, and once."""
    sizes = (process / "smaps_rollup").read_text()
    return sum(map(int, re.findall(r"^Pss: +(\d+) kB", sizes, re.MULTILINE)))


def cpu_nanoseconds(process: Path) -> int:
    return sum(int((task / "schedstat").read_text().split()[0])
               for task in (process / "task").iterdir())


def idle_workspaces(bench: Bench) -> Iterator[Line]:
    """the CPU time and private memory of 500 idle workspaces"""
    workspaces, count, others = Workspaces(bench), bench.scaled(500), processes()
    names = [name for _, name in in_parallel(lambda _: workspaces.create(), range(count))]
    try:
        in_parallel(lambda name: call(*workspaces.command, "exec", name, "--", "/bin/true"), names)
        time.sleep(2)
        theirs = processes() - others
        before = sum(map(cpu_nanoseconds, theirs))
        time.sleep(IDLE_SECONDS)
        cpu = (sum(map(cpu_nanoseconds, theirs)) - before) / 1e6
        memory = sum(map(private_kib, theirs)) / count
    finally:
        in_parallel(workspaces.delete, names)
        time.sleep(IDLE_SECONDS)  # for the kernel to clean up before the next row
    line = Line(f"{count} idle workspaces: CPU time in {IDLE_SECONDS} s", {"redoubt": [cpu]})
    yield line.judged(Target("none", f"{cpu:g} ms", cpu == 0))
    line = Line(f"{count} idle workspaces: private memory of each", {"redoubt": [memory]}, "KiB")
    yield line.judged(Target("under 1 MiB", f"{memory:.0f} KiB", memory < 1024))
