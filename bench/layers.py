"""The rows whose root is what an engine gives a container: an overlay of an image's layers."""

import contextlib
import functools
import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from bundles import CHECKOUT, Bundles, bind
from harness import Bench
from report import Line
from runtimes import CRUNS, Runtime
from timing import ENVIRONMENT, Samples, printed, take_turns

LAYERS = 20
IMPORTS = "import argparse, asyncio, decimal, email.mime.text, http.server, json, logging, unittest"


class Overlay:
    """A container's root as Docker's overlay2 driver lays it out, on `base` and 19 small layers."""

    def __init__(self, work: Path, base: Path | None = None) -> None:
        """Without a base it is busybox. As under Docker, the host's users reach none of it."""
        engine = Path(tempfile.mkdtemp(dir=work))
        # By this name redoubt knows /etc/hosts and the like for an engine's, and caps them.
        files = engine / "containers" / os.urandom(32).hex()
        files.mkdir(parents=True)
        self.bundles = Bundles(files)
        self.store = engine / "overlay2"
        self.home = self.store / "container"
        self.root = self.home / "merged"
        (self.store / "l").mkdir(parents=True)
        (self.store / "l/0").symlink_to(base or self.bundles.work / "rootfs")
        for number in range(1, LAYERS):
            for name in "etc", "usr/lib", "usr/bin":
                directory = self.store / f"layer{number}/diff" / name
                directory.mkdir(parents=True)
                (directory / f"layer{number}").touch()
            (self.store / f"l/{number}").symlink_to(f"../layer{number}/diff")

    @contextlib.contextmanager
    def mounted(self) -> Iterator[None]:
        """With an empty upper layer, as a new container has."""
        for name in "diff", "work", "merged":
            (self.home / name).mkdir(parents=True)
        lower = ":".join(f"{self.store}/l/{number}" for number in reversed(range(LAYERS)))
        options = f"index=off,lowerdir={lower},upperdir={self.home}/diff,workdir={self.home}/work"
        subprocess.run(["mount", "-t", "overlay", "-o", options, "overlay", self.root], check=True)
        try:
            yield
        finally:
            subprocess.run(["umount", "--recursive", self.root], check=True)
            shutil.rmtree(self.home)

    def sample(self, job: Callable[[], float]) -> float:
        with self.mounted():
            return job()


@contextlib.contextmanager
def as_on_linux_6_1() -> Iterator[None]:
    ENVIRONMENT["REDOUBT_WITHOUT"] = "overlay-idmap,tmpfs-idmap"
    try:
        yield
    finally:
        del ENVIRONMENT["REDOUBT_WITHOUT"]


def compare(overlay: Overlay, job: Callable[[Runtime], float], seconds: float,
            runtimes: Sequence[Runtime]) -> Samples:
    jobs = {each.name: functools.partial(overlay.sample, functools.partial(job, each))
            for each in runtimes}
    with as_on_linux_6_1():
        return take_turns(jobs, seconds, warm_up=False)


def layers(bench: Bench) -> Iterator[Line]:
    """run on an engine's overlay of 20 layers, by the path that Linux 6.1 takes"""
    overlay = Overlay(bench.bundles.work)
    bundle = overlay.bundles.make("/bin/true", rootfs=overlay.root)
    for policy in "hardened", "persistent":
        runtimes = [*bench.redoubts(policy), *bench.among(CRUNS)]
        samples = compare(overlay, lambda each: each.run(bundle), bench.seconds, runtimes)
        yield Line(f"`run` on {LAYERS} layers, `{policy}`", samples).against_crun(1 / 2, "1/2 of")


def pack_small_files(path: Path, count: int) -> None:
    with tarfile.open(path, "w") as archive:
        for number in range(count):
            entry = tarfile.TarInfo(f"package{number // 100}/file{number}")
            entry.size = 1000
            archive.addfile(entry, io.BytesIO(bytes(entry.size)))


def image(bench: Bench) -> Iterator[Line]:
    """Python's imports, a C build and unpacking, from 20 layers of Debian into /tmp"""
    debian = subprocess.check_output(CHECKOUT / "tests/tools/debian-image", text=True).strip()
    overlay = Overlay(bench.bundles.work, Path(debian, "rootfs"))
    inputs, files = bench.bundles.work / "inputs", bench.scaled(20000)
    inputs.mkdir()
    shutil.copy(bench.workload, inputs)
    shutil.copy(CHECKOUT / "bench/workload.c", inputs)
    pack_small_files(inputs / "files.tar", files)
    for label, *args in (
        ("Python's imports, from the image", "python3", "-c", IMPORTS),
        ("a C build, from the image", "gcc", "-O2", "-D_GNU_SOURCE", "/mnt/workload.c"),
        (f"unpacking {files:,} files in `/tmp`", "tar", "-xf", "/mnt/files.tar"),
    ):
        bundle = overlay.bundles.make("/mnt/workload", "time", *args, rootfs=overlay.root,
                                      cwd="/tmp", mounts=[bind(inputs, "/mnt", "ro")])
        work = functools.partial(lambda path, runtime: printed(*runtime.run_command(path)), bundle)
        runtimes = [*bench.redoubts(), bench.runtimes["runc"]]
        samples = compare(overlay, work, bench.seconds * 1.5, runtimes)
        yield Line(label, samples).at_most("runc", 1.03, "1.03 times runc")
