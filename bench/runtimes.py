"""An OCI runtime, called as engines call it."""

import contextlib
import itertools
import os
import select
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from timing import Failed, Word, call, timed

REDOUBTS = "redoubt", "other redoubt"
CRUNS = "crun", "crun (Debian)"


class Runtime:
    ids = itertools.count()

    def __init__(self, name: str, program: str | Path, policy: str = "hardened") -> None:
        self.name = name
        self.root = f"/run/bench-{''.join(filter(str.isalpha, name))}"
        self.command: list[Word] = [program, "--root", self.root]
        if name in REDOUBTS:
            self.command += "--policy", policy
        if name == "gVisor":
            self.command += "--platform", "systrap", "--network", "none"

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
        shutil.rmtree(f"{self.root}/.cache" if self.name in CRUNS else "/run/redoubt.d/filters")
        return self.run(bundle)

    def detach(self, bundle: Path) -> str:
        name = self.new_id()
        call(*self.command, "run", "--detach", "--bundle", bundle, name)
        return name

    def delete(self, name: str) -> None:
        call(*self.command, "delete", "--force", name)

    @contextlib.contextmanager
    def running(self, bundle: Path) -> Iterator[str]:
        name = self.detach(bundle)
        try:
            yield name
        finally:
            self.delete(name)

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
