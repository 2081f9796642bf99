"""Starting commands and taking samples of them."""

import concurrent.futures
import os
import random
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

TURN_SECONDS = 0.2
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}

Word = str | int | Path
Job = Callable[[], float]
Samples = dict[str, list[float]]
Item = TypeVar("Item")
Result = TypeVar("Result")


class Failed(Exception):
    """A command did not end as it should. No figure includes one."""


def call(*argv: Word, status: int = 0, fd3: Path | None = None) -> tuple[float, str]:
    """Returns the milliseconds from spawn to exit, and what the command wrote.

    Its output goes to a file, since a detached container would keep a pipe open.
    """
    words = [str(word) for word in argv]
    with open(os.memfd_create("output"), "rb") as output:
        actions: list[tuple[int | str | Path, ...]] = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, output.fileno(), 1),
            (os.POSIX_SPAWN_DUP2, output.fileno(), 2)]
        if fd3:
            actions.append((os.POSIX_SPAWN_OPEN, 3, fd3, os.O_RDONLY, 0))
        start = time.perf_counter()
        pid = os.posix_spawnp(words[0], words, ENVIRONMENT, file_actions=actions)
        _, result = os.waitpid(pid, 0)
        elapsed = (time.perf_counter() - start) * 1e3
        output.seek(0)
        text = output.read().decode(errors="replace").strip()
    result = os.waitstatus_to_exitcode(result)
    if result != status:
        raise Failed(f"{' '.join(words)}: exit status {result}: {text[-500:]}")
    return elapsed, text


def timed(*argv: Word, status: int = 0, fd3: Path | None = None) -> float:
    return call(*argv, status=status, fd3=fd3)[0]


def printed(*argv: Word) -> float:
    """The figure that a command prints last."""
    return float(call(*argv)[1].split()[-1])


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        return list(pool.map(function, items))


def take_turns(jobs: Mapping[str, Job], seconds: float, warm_up: bool = True) -> Samples:
    """Samples each of `jobs`, {key: function that returns a figure}, for `seconds` in all.

    The jobs take short turns in shuffled order, so that a change in the machine's mood reaches
    them all. A turn's first sample pays for what the job before it left the kernel to clean up,
    and is dropped.
    """
    samples: Samples = {key: [] for key in jobs}
    order = list(jobs)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline or not all(samples.values()):
        random.shuffle(order)
        for key in order:
            if warm_up:
                jobs[key]()
            end = time.monotonic() + TURN_SECONDS
            samples[key].append(jobs[key]())
            while time.monotonic() < end:
                samples[key].append(jobs[key]())
    return samples
