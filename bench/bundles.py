"""The bundles that every contender runs: Docker's recorded config, with limits added."""

import ctypes
import errno
import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parent.parent
RECORDING = CHECKOUT / "tests/data/engines/docker-plain.config.json"
# floor.c has the same two.
PIDS = 256
MEMORY = 512 << 20

Mount = dict[str, str | list[str]]


def bind(source: str | Path, destination: str, *options: str) -> Mount:
    return {"type": "bind", "source": str(source), "destination": destination,
            "options": ["rbind", *options]}


class Bundles:
    """Makes bundles below `work`, which all share one busybox root."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.count = 0
        subprocess.run([CHECKOUT / "tests/tools/busybox-rootfs", work / "rootfs"], check=True)
        for name in "resolv.conf", "hostname", "hosts":
            (work / name).touch()
            (work / "rootfs/etc" / name).touch()
        compile_filter(json.loads(RECORDING.read_text())["linux"]["seccomp"], work / "filter.bpf")

    def make(self, *args: str, mounts: Sequence[Mount] = (), memory: int = MEMORY,
             rootfs: str | Path = "rootfs", cwd: str = "/") -> Path:
        config = json.loads(RECORDING.read_text())
        # The hook calls Docker. Without a cgroup path, each container gets its own.
        del config["hooks"], config["linux"]["cgroupsPath"]
        config["root"]["path"] = str(self.work / rootfs)
        config["process"].update(args=args, cwd=cwd)
        for mount in config["mounts"]:
            if mount["type"] == "bind":
                mount["source"] = str(self.work / os.path.basename(mount["source"]))
        config["mounts"] += mounts
        resources = config["linux"]["resources"]
        # Docker's zeroes mean "unset", which not every peer knows.
        del resources["cpu"], resources["blockIO"]
        resources.update(pids={"limit": PIDS}, memory={"limit": memory})

        self.count += 1
        bundle = self.work / f"bundle{self.count}"
        bundle.mkdir()
        (bundle / "config.json").write_text(json.dumps(config, separators=(",", ":")))
        return bundle

    def with_host_tools(self, program: Path, *args: str) -> Path:
        """Runs `program` in a volume that holds a C source, with the host's /usr."""
        root, volume = self.work / "tools", self.work / "volume"
        if not root.exists():
            for name in "usr", "etc", "tmp", "work":
                (root / name).mkdir(parents=True)
            for name in "bin", "lib", "lib64":
                (root / name).symlink_to(f"usr/{name}")
            shutil.copy(program, root)
            volume.mkdir()
            shutil.copy(CHECKOUT / "bench/workload.c", volume)
        return self.make(f"/{program.name}", *args, rootfs="tools", cwd="/work",
                         mounts=[bind("/usr", "/usr", "ro"), bind(volume, "/work")])


class Comparison(ctypes.Structure):
    """libseccomp's struct scmp_arg_cmp."""

    OPERATORS = {"SCMP_CMP_EQ": 4, "SCMP_CMP_MASKED_EQ": 7}
    _fields_ = [("index", ctypes.c_uint), ("operator", ctypes.c_int),
                ("a", ctypes.c_uint64), ("b", ctypes.c_uint64)]


def compile_filter(profile: Mapping[str, Any], path: Path) -> None:
    """Writes the profile in the form that loads fastest: a tree for the native ABI alone."""
    allow, refuse, optimize, as_tree = 0x7FFF0000, 0x50000, 8, 2
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.seccomp_init(refuse | errno.EPERM))

    def check(result: int) -> None:
        if result < 0:
            raise OSError(-result, "libseccomp refused the recorded profile")

    check(library.seccomp_attr_set(context, optimize, as_tree))
    for rule in profile["syscalls"]:
        action = allow if rule["action"] == "SCMP_ACT_ALLOW" else refuse | rule["errnoRet"]
        tests = [Comparison(arg["index"], Comparison.OPERATORS[arg["op"]], arg["value"],
                            arg.get("valueTwo", 0)) for arg in rule.get("args", ())]
        for name in rule["names"]:
            number = library.seccomp_syscall_resolve_name(name.encode())
            if number >= 0:
                check(library.seccomp_rule_add_array(context, action, number, len(tests),
                                                     (Comparison * len(tests))(*tests)))
    with open(path, "wb") as file:
        check(library.seccomp_export_bpf(context, file.fileno()))
