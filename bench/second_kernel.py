"""The row for the policy gvisor: gVisor inside redoubt, beside runsc by itself."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import Bench
from report import Line
from runtimes import Runtime
from timing import ENVIRONMENT, Failed, printed, take_turns

WORKLOADS = (
    ("a C build", "time", "gcc", "-O2", "-D_GNU_SOURCE", "-c", "workload.c"),
    ("a file-heavy loop", "files"),
    ("a system-call loop", "calls"),
    ("loopback HTTP", "http"),
)


def gvisor(bench: Bench) -> Iterator[Line]:
    """run, exec and the workloads under the policy gvisor, beside bare runsc"""
    if "gVisor" not in bench.runtimes:
        raise Failed("runsc does not run here")
    ENVIRONMENT["PATH"] = f"{Path(bench.programs['gVisor']).parent}:{ENVIRONMENT['PATH']}"
    pair = nested, bare = Runtime("redoubt", bench.redoubt, "gvisor"), bench.runtimes["gVisor"]

    def compare(label: str, job: Callable[[Runtime], float], share: float) -> Line:
        jobs = {runtime.name: functools.partial(job, runtime) for runtime in pair}
        line = Line(f"on gVisor: {label}", take_turns(jobs, bench.seconds * share))
        return line.at_most("gVisor", 1.1, "1.1 times bare runsc")

    yield compare("`run`", lambda runtime: runtime.run(bench.true), 1)
    with nested.running(bench.sleeper) as ours, bare.running(bench.sleeper) as theirs:
        names = {nested: ours, bare: theirs}
        line = compare("`exec`", lambda each: each.timed("exec", names[each], "/bin/true"), 0.5)
    yield line
    for label, *args in WORKLOADS:
        bundle = bench.bundles.with_host_tools(bench.workload, *args)
        yield compare(label, functools.partial(
            lambda path, runtime: printed(*runtime.run_command(path)), bundle), 1)
