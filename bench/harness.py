"""The contenders, and the ways to set them against each other."""

import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from bundles import Bundles
from runtimes import REDOUBTS, Runtime
from timing import Failed, Job, Samples, call, take_turns, timed

OPTIONAL_PEERS = "crun (Debian)", "gVisor", "bubblewrap"


class Bench:
    """What the rows share: the contenders, the usual bundles, and how long and large to go."""

    def __init__(self, work: Path, redoubt: Path, peers: Mapping[str, str], seconds: float,
                 scale: float) -> None:
        self.seconds, self.scale, self.redoubt = seconds, scale, redoubt
        self.workload = self.redoubt.parent / "bench/workload"
        self.programs: dict[str, str | Path] = {"redoubt": self.redoubt, **peers}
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

    def floor(self) -> float:
        return timed(self.redoubt.parent / "bench/floor", self.bundles.work)

    def bubblewrap(self) -> float:
        return timed(self.programs["bubblewrap"], "--bind", self.bundles.work / "rootfs", "/",
                     "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts",
                     "--proc", "/proc", "--dev", "/dev", "--seccomp", 3, "/bin/true",
                     fd3=self.bundles.work / "filter.bpf")

    def starters(self) -> dict[str, Job]:
        """For every contender, a job that runs /bin/true."""
        jobs: dict[str, Job] = {name: functools.partial(runtime.run, self.true)
                                for name, runtime in self.runtimes.items()}
        jobs["floor"] = self.floor
        if "bubblewrap" in self.programs:
            jobs["bubblewrap"] = self.bubblewrap
        return jobs

    def among(self, names: Iterable[str]) -> list[Runtime]:
        return [self.runtimes[name] for name in names if name in self.runtimes]

    def redoubts(self, policy: str = "hardened") -> list[Runtime]:
        return [Runtime(name, self.programs[name], policy)
                for name in REDOUBTS if name in self.programs]

    def compare(self, job: Callable[[Runtime], float], share: float, names: Iterable[str],
                warm_up: bool = True) -> Samples:
        """Samples job(runtime) for the named runtimes, for a share of --seconds."""
        jobs = {runtime.name: functools.partial(job, runtime) for runtime in self.among(names)}
        return take_turns(jobs, self.seconds * share, warm_up) if jobs else {}

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def steps(self, count: int) -> tuple[int, int, int]:
        return 0, self.scaled(count) // 2, self.scaled(count)

    def machine(self) -> str:
        model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
        cgroup = 2 if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else 1
        kernel = re.findall(r"^\d+\.\d+", os.uname().release)[0]
        versions = []
        for name, program in self.programs.items():
            version = re.search(r"\d[\w.~+-]*", call(program, "--version")[1].splitlines()[0])
            versions.append(f"{name} {version[0]}" if version else name)
        cpus = len(os.sched_getaffinity(0))
        return (f"{cpus} CPUs ({model[1] if model else os.uname().machine}),"
                f" {gib:.0f} GiB, Linux {kernel}, cgroup v{cgroup}.\n{', '.join(versions)}.\n")
