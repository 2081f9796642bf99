"""What is measured. Each row is a function that yields lines of the report."""

import contextlib
import ctypes
import functools
import os
import subprocess
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from bundles import bind
from harness import Bench
from layers import image, layers
from report import Line, Target
from runtimes import CRUNS, REDOUBTS, Runtime
from second_kernel import WORKLOADS, gvisor
from timing import Failed, Job, Samples, in_parallel, printed, take_turns, timed
from under_docker import docker
from workspace_commands import fork, idle_workspaces, workspace_exec

IDLE_SECONDS = 0.05
RIVALS = *REDOUBTS, *CRUNS
NATIVE = *RIVALS, "runc"


def start_targets(line: Line) -> Line:
    return line.against_crun(1 / 3, "1/3 of").at_most("floor", 2, "2 times the floor")


def after_idling(job: Job) -> float:
    time.sleep(IDLE_SECONDS)
    return job()


def run(bench: Bench) -> Iterator[Line]:
    """run of /bin/true, back to back"""
    samples = take_turns(bench.starters(), bench.seconds)
    yield start_targets(Line("`run`, back to back", samples, chart="back to back"))


def idle(bench: Bench) -> Iterator[Line]:
    """the same with 50 ms between starts"""
    jobs = {name: functools.partial(after_idling, job) for name, job in bench.starters().items()}
    samples = take_turns(jobs, bench.seconds * 1.5, warm_up=False)
    yield start_targets(Line("`run`, after 50 ms idle", samples, chart="after 50 ms idle"))


def cold(bench: Bench) -> Iterator[Line]:
    """the same with an empty filter cache"""
    for runtime in bench.among(RIVALS):
        runtime.run(bench.true)
    samples = bench.compare(lambda runtime: runtime.run_cold(bench.true), 0.5, RIVALS)
    yield Line("`run`, cold filter cache", samples).against_crun()


def engine(bench: Bench) -> Iterator[Line]:
    """create, start and delete"""
    samples = bench.compare(lambda runtime: runtime.life_cycle(bench.true), 0.8, NATIVE)
    yield Line("`create`, `start`, `delete`", samples).against_crun(1 / 2, "1/2 of")


def on_a_live_container(bench: Bench, share: float, verb: str, *args: str) -> Line:
    with contextlib.ExitStack() as stack:
        names = {runtime: stack.enter_context(runtime.running(bench.sleeper))
                 for runtime in bench.among(NATIVE)}
        samples = bench.compare(lambda runtime: runtime.timed(verb, names[runtime], *args),
                                share, NATIVE)
    return Line(f"`{verb}`", samples).against_crun(1 / 2, "1/2 of")


def exec_(bench: Bench) -> Iterator[Line]:
    """exec of /bin/true"""
    yield on_a_live_container(bench, 0.5, "exec", "/bin/true")


def state(bench: Bench) -> Iterator[Line]:
    """state, and kill with SIGCONT"""
    yield on_a_live_container(bench, 0.2, "state")
    yield on_a_live_container(bench, 0.2, "kill", "CONT")


def sandbox(bench: Bench) -> Iterator[Line]:
    """sandbox -- /bin/true"""
    jobs: dict[str, Job] = {"floor": bench.floor}
    for runtime in bench.redoubts():
        jobs[runtime.name] = functools.partial(timed, runtime.command[0], "sandbox", "--",
                                               "/bin/true")
    line = Line("`sandbox -- /bin/true`", take_turns(jobs, bench.seconds * 0.4))
    yield line.at_most("floor", 2, "2 times the floor")


def timeout(bench: Bench) -> Iterator[Line]:
    """how late sandbox --timeout returns"""
    limit = 200

    def lateness() -> float:
        return timed(bench.redoubt, "sandbox", "--timeout", f"{limit}ms", "--",
                     "/bin/sh", "-c", "while :; do :; done", status=124) - limit

    samples = take_turns({"redoubt": lateness}, bench.seconds * 0.4, warm_up=False)
    yield Line(f"`sandbox --timeout {limit}ms` of a busy loop, less {limit} ms", samples)


def rate(bench: Bench) -> Iterator[Line]:
    """300 containers, 16 at a time"""
    count = bench.scaled(300)

    def containers_a_second(runtime: Runtime) -> float:
        start = time.perf_counter()
        in_parallel(runtime.run, [bench.true] * count)
        return count / (time.perf_counter() - start)

    line = Line(f"{count} containers, 16 at a time",
                bench.compare(containers_a_second, 2.5, NATIVE, warm_up=False), unit="a second")
    yield line.at_least(line.cruns()[-1], 2, "2 times the better crun")


def memory(bench: Bench) -> Iterator[Line]:
    """peak memory of run, and a start under a 512 KiB limit"""
    samples = bench.compare(
        lambda runtime: printed(bench.workload, "peak", *runtime.run_command(bench.true)),
        0.1, NATIVE)
    yield Line("peak memory of `run`", samples, unit="MiB").against_crun()

    small, tries = bench.bundles.make("/bin/true", memory=512 << 10), 20

    def starts(runtime: Runtime) -> bool:
        try:
            runtime.run(small)
        except Failed:
            return False
        return True

    samples = {runtime.name: [sum(starts(runtime) for _ in range(tries))]
               for runtime in bench.among(RIVALS)}
    line = Line("starts under a 512 KiB limit", samples, unit=f"of {tries}")
    count = samples["redoubt"][0]
    yield line.judged(Target("every one", f"{count} of {tries}", count == tries))


def workloads(bench: Bench) -> Iterator[Line]:
    """a C build, and loops of file operations, system calls and HTTP requests"""
    for label, *args in WORKLOADS:
        bundle = bench.bundles.with_host_tools(bench.workload, *args)
        work = functools.partial(lambda path, runtime: printed(*runtime.run_command(path)), bundle)
        samples = bench.compare(work, 1, (*REDOUBTS, "runc"), warm_up=False)
        yield Line(label, samples).at_most("runc", 1.03, "1.03 times runc")


def growth(label: str, steps: Mapping[int, Samples]) -> tuple[Line, Line, Line]:
    """Lines for `steps`, which is {size: samples} for none, half and all of something."""
    none, half, full = (Line(f"`run` with {size:,} {label}", samples)
                        for size, samples in steps.items())
    base, middle, end = (line.median("redoubt") for line in (none, half, full))
    first, second = middle - base, end - middle
    linear = Target("linear growth", f"{first:+.1f} ms, then {second:+.1f} ms",
                    second <= 1.5 * max(first, 0) + 0.1 * base)
    return none, half, full.against_crun().judged(linear)


def mounts(bench: Bench) -> Iterator[Line]:
    """1,000 bind mounts in the config"""
    source = bench.bundles.work / "source"
    source.mkdir()
    steps = {}
    for size in bench.steps(1000):
        # Their mount points go on a tmpfs, so that no run finds them made.
        bundle = bench.bundles.make("/bin/true", mounts=[
            {"type": "tmpfs", "source": "tmpfs", "destination": "/home"},
            *(bind(source, f"/home/{index}") for index in range(size))])
        steps[size] = bench.compare(lambda runtime: runtime.run(bundle), 0.3, RIVALS)
    yield from growth("binds", steps)


def host_mounts(bench: Bench) -> Iterator[Line]:
    """2,000 mounts on the host"""
    libc = ctypes.CDLL(None, use_errno=True)
    top = bench.bundles.work / "mounts"

    def mount_tmpfs(path: Path) -> None:
        path.mkdir()
        if libc.mount(b"tmpfs", bytes(path), b"tmpfs", 0, None) < 0:
            raise OSError(ctypes.get_errno(), f"mount {path}")

    steps = {}
    mount_tmpfs(top)
    try:
        for size in bench.steps(2000):
            for index in range(len(os.listdir(top)), size):
                mount_tmpfs(top / str(index))
            jobs = {name: job for name, job in bench.starters().items()
                    if name in (*RIVALS, "floor")}
            steps[size] = take_turns(jobs, bench.seconds * 0.5)
    finally:
        subprocess.run(["umount", "--lazy", top], check=True)
    none, half, full = growth("more mounts on the host", steps)
    ours, floors = (full.median(name) - none.median(name) for name in ("redoubt", "floor"))
    yield from (none, half)
    yield full.judged(Target("grows no more than the floor",
                             f"{ours:+.1f} ms against {floors:+.1f} ms", ours <= floors))


def live(bench: Bench) -> Iterator[Line]:
    """1,000 live containers"""
    steps: dict[int, Samples] = {size: {} for size in bench.steps(1000)}
    for runtime in bench.among(RIVALS):
        names: list[str] = []
        for size, samples in steps.items():
            names += in_parallel(runtime.detach, [bench.sleeper] * (size - len(names)))
            samples |= bench.compare(lambda each: each.run(bench.true), 0.15, (runtime.name,))
        in_parallel(runtime.delete, names)
    none, half, full = growth("live containers", steps)
    slowing = full.median("redoubt") / none.median("redoubt")
    yield from (none, half)
    yield full.judged(Target("at most 1.1 times a start with none", f"{slowing:.2f}",
                             slowing <= 1.1))


# Each topic is a table of the report. The last row leaves the kernel most to clean up.
TOPICS = {
    "Starting a container": (run, idle, cold, engine, exec_, state, memory),
    "On an engine's layers": (layers, docker),
    "Sandboxes and workspaces": (sandbox, timeout, workspace_exec, fork, idle_workspaces),
    "Workloads": (workloads, image),
    "On gVisor": (gvisor,),
    "Under load": (rate, mounts, host_mounts, live),
}
ROWS = {row.__name__.strip("_").replace("_", "-"): (topic, row)
        for topic, rows in TOPICS.items() for row in rows}
