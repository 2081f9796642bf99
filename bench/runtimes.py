"""An OCI runtime, called as engines call it."""

import itertools
import os
import select
import shutil
import time
from pathlib import Path

from timing import Failed, Word, call, timed

FLAGS = {"redoubt": ["--policy", "hardened"], "gVisor": ["--network", "none"]}


class Runtime:
    ids = itertools.count()

    def __init__(self, name: str, program: str | Path) -> None:
        self.name = name
        self.root = f"/run/bench-{name}"
        self.command: list[Word] = [program, "--root", self.root, *FLAGS.get(name, ())]

    def new_id(self) -> str:
        return f"bench{next(self.ids)}"

    def timed(self, *args: Word) -> float:
        return timed(*self.command, *args)

    def run_command(self, bundle: Path) -> list[Word]:
        return [*self.command, "run", "--bundle", bundle, self.new_id()]

    def run(self, bundle: Path) -> float:
        return timed(*self.run_command(bundle))

    def run_cold(self, bundle: Path) -> float:
        """Fails if the cache is not where it was, rather than time a warm start."""
        caches = {"redoubt": "/run/redoubt.d/filters", "crun": f"{self.root}/.cache"}
        shutil.rmtree(caches[self.name])
        return self.run(bundle)

    def detach(self, bundle: Path) -> str:
        name = self.new_id()
        call(*self.command, "run", "--detach", "--bundle", bundle, name)
        return name

    def delete(self, name: str) -> None:
        call(*self.command, "delete", "--force", name)

    def life_cycle(self, bundle: Path) -> float:
        """From `create` to the end of `delete`, which waits for the workload's exit."""
        name = self.new_id()
        log = ["--log", f"{self.root}.log", "--log-format", "json"]
        start = time.perf_counter()
        self.timed(*log, "create", "--bundle", bundle, "--pid-file", bundle / "pid", name)
        with open(os.pidfd_open(int((bundle / "pid").read_text())), "rb") as workload:
            self.timed(*log, "start", name)
            if not select.select([workload], [], [], 10)[0]:
                raise Failed(f"{self.name}: the workload did not end")
        self.timed(*log, "delete", name)
        elapsed = (time.perf_counter() - start) * 1e3
        (bundle / "pid").unlink()
        return elapsed
