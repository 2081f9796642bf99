"""The row for Docker's own commands. As a program, it is the part that runs beside the daemon."""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Iterator

from bundles import CHECKOUT
from harness import Bench
from report import Line
from runtimes import CRUNS
from timing import ENVIRONMENT, Failed, Samples, call, take_turns, timed

RUN = "docker", "run", "--pull", "never"
IMAGE = "localhost/busybox:test"
# `sleep` as pid 1 would not end on SIGTERM.
SERVICE = "sh", "-c", "trap exit TERM; sleep 3600 & wait"


def start(runtime: str) -> str:
    return call(*RUN, "--runtime", runtime, "--detach", IMAGE, *SERVICE)[1]


def stop(runtime: str) -> float:
    container = start(runtime)
    call("docker", "exec", container, "true")
    elapsed = timed("docker", "stop", container)
    call("docker", "rm", container)
    return elapsed


def measure(seconds: float, runtimes: list[str]) -> dict[str, Samples]:
    ENVIRONMENT.update(os.environ)
    running = {runtime: start(runtime) for runtime in runtimes}
    works = {
        "`docker run --rm`": lambda each: timed(*RUN, "--runtime", each, "--rm", IMAGE, "true"),
        "`docker exec`": lambda each: timed("docker", "exec", running[each], "true"),
        "`docker stop`": stop,
    }
    return {label: take_turns({each: functools.partial(work, each) for each in runtimes}, seconds,
                              warm_up=False) for label, work in works.items()}


def docker(bench: Bench) -> Iterator[Line]:
    """docker run, exec and stop, by the path that Linux 6.1 takes"""
    peers = {f"peer{number}": runtime for number, runtime in enumerate(
        bench.among((*CRUNS, "runc")))}
    names = {"redoubt-hardened": "redoubt"} | {key: peer.name for key, peer in peers.items()}
    result = subprocess.run(
        [CHECKOUT / "tests/tools/with-docker",
         *(f"--add-runtime={key}={peer.command[0]}" for key, peer in peers.items()),
         sys.executable, "-B", __file__, str(bench.seconds * 1.5), *names],
        env=os.environ | {"REDOUBT_WITHOUT": "overlay-idmap,tmpfs-idmap"}, stdout=subprocess.PIPE)
    if result.returncode:
        raise Failed(f"with-docker: exit status {result.returncode}")
    for label, samples in json.loads(result.stdout).items():
        yield Line(label, {names[key]: figures for key, figures in samples.items()})


if __name__ == "__main__":
    print(json.dumps(measure(float(sys.argv[1]), sys.argv[2:])))
