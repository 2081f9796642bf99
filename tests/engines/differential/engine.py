"""One container under Docker or Podman. Each action returns what it saw, as a Result.

Results leave out what differs between two runs under runc: the clock, the numbers of devices and
inodes, and the files that an engine makes for each container.
"""

import io
import json
import os
import re
import stat
import subprocess
import tarfile
import tempfile
import zlib
from collections import namedtuple

import image
from plan import LIST

# "status" is "ok", an errno's name or "failed". "files" has the fields of each path that was seen.
Result = namedtuple("Result", "status files message", defaults=({}, ""))

ENGINES_OWN = re.compile(r"/(\.dockerenv|(dev|proc|sys|run/secrets)(/.*)?|run/\.containerenv"
                         r"|etc/(hosts|hostname|resolv\.conf|mtab))")
HOLD_MOUNT_POINTS = ("/", "/etc", "/run")
KINDS = {code: kind for kind, code in image.TAR_TYPES.items()}


class Failure(Exception):
    """An engine's command failed."""


def settle(files):
    """Replaces the numbers that differ from run to run by the first path that has them."""
    devices, inodes = {}, {}
    files = {path: files[path] for path in sorted(files) if not ENGINES_OWN.fullmatch(path)}
    for path, fields in files.items():
        if "inode" in fields:
            fields["inode"] = inodes.setdefault((fields.get("device"), fields["inode"]), path)
        if "device" in fields:
            fields["device"] = devices.setdefault(fields["device"], path)
        if path in HOLD_MOUNT_POINTS or int(fields.get("time", 0)) >= image.RECENT:
            fields.pop("time", None)
    return files


def read_results(output):
    """The agent's output, as a Result for each operation."""
    answers = {}
    for number, line in re.findall(r"^@(\d+) (.*)", output.decode(), re.MULTILINE):
        answers.setdefault(number, []).append(line)
    results = []
    for *lines, status in answers.values():
        described = [line.split() for line in lines if line.startswith("/")]
        files = {path: dict(field.split("=", 1) for field in rest) for path, *rest in described}
        results.append(Result(f"{status}, piecemeal" if "piecemeal" in lines else status,
                              settle(files)))
    return results


def read_archive(data, parent):
    files = {}
    with tarfile.open(fileobj=io.BytesIO(data)) as tar:
        for member in tar:
            path = os.path.normpath(os.path.join(parent, member.name))
            if member.islnk():
                files[path] = dict(files[os.path.normpath(os.path.join(parent, member.linkname))])
                continue
            files[path] = {
                "mode": f"{KINDS[member.type] | stat.S_IMODE(member.mode):o}",
                "owner": f"{member.uid}:{member.gid}", "time": int(member.mtime),
                "inode": path, "size": member.size, "target": member.linkname,
                "contents": member.isreg() and zlib.crc32(tar.extractfile(member).read()),
                **{key.partition(".xattr.")[2]: os.fsencode(value).hex()
                   for key, value in member.pax_headers.items() if ".xattr." in key},
            }
    return settle(files)


def spell_out(changes):
    """Podman says "deleted" of a directory that was made anew, so only the files in it count."""
    deleted = {path for path, change in changes.items() if change == "D"}
    for entry in image.entries():
        if os.path.dirname(entry.path) in deleted:
            deleted.add(entry.path)
            changes[entry.path] = "D" if changes.get(entry.path, "D") == "D" else "C"
        if entry.kind == image.DIRECTORY:
            changes.pop(entry.path, None)


def choose_runtime(policy):
    program = os.path.join(os.path.dirname(__file__), "choose-runtime")
    return subprocess.check_output([program, policy], text=True).strip()


class Container:
    def __init__(self, name, policy="runc"):
        self.engine = "docker" if "DOCKER_HOST" in os.environ else "podman"
        self.name, self.policy = name, policy
        self.runtime = policy if policy == "runc" else choose_runtime(policy)
        self.state = "stopped"
        self.agent = [image.AGENT]

    @property
    def is_entered(self):
        """Whether the engine's cp works from inside the container."""
        return self.engine == "podman" and self.state != "stopped"

    def call(self, *arguments, data=b""):
        done = subprocess.run([self.engine, *arguments], input=data, capture_output=True)
        if done.returncode != 0:
            said = done.stderr.decode().strip()
            raise Failure(f"{self.engine} {arguments[0]}: status {done.returncode}: {said}")
        return done.stdout

    def launch(self, command, runtime, *arguments):
        return self.call(command, f"--runtime={runtime}", "--pull=never", "--network=none",
                         *arguments)

    def create(self, volume):
        self.launch("create", self.runtime, "--name", self.name,
                    "--volume", f"{volume}:{image.VOLUME}", image.NAME)
        self.state = "stopped"

    def remove(self):
        self.call("rm", "--force", *["--time=0"] * (self.engine == "podman"), self.name)

    def change(self, command, state):
        self.call(command, self.name)
        self.state = state
        if (self.engine, state) == ("podman", "stopped"):
            # Podman cleans up in the background, and may unmount the root under its own cp.
            identity = self.call("inspect", "--format={{.Id}}", self.name).decode().strip()
            subprocess.run(["pidwait", "--full", f"cleanup.*{identity}"])
        return Result("ok")

    def start(self):
        return self.change("start", "running")

    def restart(self):
        return self.change("restart", "running")

    def pause(self):
        return self.change("pause", "paused")

    def unpause(self):
        return self.change("unpause", "running")

    def stop(self):
        return self.change("stop", "stopped")

    def kill(self):
        self.call("kill", self.name)
        return self.change("wait", "stopped")

    def execute(self, *operations):
        return read_results(self.call("exec", self.name, *self.agent, *map(str, operations)))

    def copy_in(self, directory, members):
        self.call("cp", "-", f"{self.name}:{directory}", data=image.archive(members))
        return Result("ok")

    def copy_out(self, directory):
        data = self.call("cp", f"{self.name}:{directory}", "-")
        return Result("ok", read_archive(data, os.path.dirname(directory)))

    def export(self):
        return Result("ok", read_archive(self.call("export", self.name), "/"))

    def diff(self):
        lines = map(str.split, self.call("diff", self.name).decode().splitlines())
        changes = {path: change for change, path in lines if path not in HOLD_MOUNT_POINTS}
        if self.engine == "podman":
            spell_out(changes)
        return Result("ok", settle({path: {"change": change} for path, change in changes.items()}))

    def list_image(self):
        """What runc finds in the image that was just made."""
        tag = f"localhost/{self.name}"
        return read_results(self.launch("run", "runc", "--rm", tag, image.AGENT, str(LIST)))[0]

    def commit(self):
        self.call("commit", "--pause=true", self.name, f"localhost/{self.name}")
        return self.list_image()

    def build(self, *operations):
        """The results of the operations in a RUN line, and last the image's files."""
        choose_runtime(self.policy)
        command = json.dumps([*self.agent, *map(str, operations)])
        flags = [f"--runtime={self.runtime}", "--pull=never"] * (self.engine == "podman")
        with tempfile.TemporaryDirectory() as context:
            with open(f"{context}/Dockerfile", "w") as file:
                file.write(f"FROM {image.NAME}\nRUN {command}\n")
            output = self.call("build", *flags, "--no-cache", "--force-rm", "--network=none",
                               "--tag", f"localhost/{self.name}", context)
        return [*read_results(output), self.list_image()]
