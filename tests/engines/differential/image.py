"""The image that the differential test starts from: the agent, and one tree in several places."""

import hashlib
import io
import json
import os
import stat
import tarfile
from collections import namedtuple

NAME = "localhost/differential:test"
AGENT = "/bin/agent"
VOLUME = "/volume"
SCRATCH_PATHS = ("/tmp", "/var/tmp", "/run", "/var/cache", "/var/log")
# Where the operations take place: in scratch space, in the rest of the root, and on a volume.
ZONES = {"scratch": ("/tmp", "/var/log", "/run"), "root": ("/srv", "/etc"), "volume": (VOLUME,)}
PLACES = sum(ZONES.values(), ())
LARGE_ID = 200000
# Times that the test sets are before this one. Later ones come from the clock.
RECENT = 1_500_000_000

DIRECTORY, FILE, SYMLINK, FIFO, DEVICE = (
    stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK, stat.S_IFIFO, stat.S_IFCHR)
HARD_LINK = 0
TAR_TYPES = {
    DIRECTORY: tarfile.DIRTYPE, FILE: tarfile.REGTYPE, SYMLINK: tarfile.SYMTYPE,
    FIFO: tarfile.FIFOTYPE, DEVICE: tarfile.CHRTYPE, HARD_LINK: tarfile.LNKTYPE,
}
NET_BIND_SERVICE = "\1\0\0\2\0\4" + "\0" * 14

# "data" is a file's contents or a link's target.
Entry = namedtuple("Entry", "path kind mode uid gid data attributes", defaults=(0, 0, "", {}))


def tree(top):
    yield Entry(f"{top}/settings", FILE, 0o644, data="from the image")
    yield Entry(f"{top}/secret", FILE, 0o600, 1000, 1000, "private")
    yield Entry(f"{top}/twin", FILE, 0o666, data="one file, two names")
    # runc's overlay splits these two at a write. /run may be no overlay (see table.py).
    if top != "/run":
        yield Entry(f"{top}/other-twin", HARD_LINK, 0o666, data=f"{top[1:]}/twin")
    yield Entry(f"{top}/shortcut", SYMLINK, 0o777, data="settings")
    yield Entry(f"{top}/pipe", FIFO, 0o622)
    yield Entry(f"{top}/set-uid", FILE, 0o4755, data="program")
    yield Entry(f"{top}/capable", FILE, 0o755, 0, 0, "program",
                {"security.capability": NET_BIND_SERVICE})
    for name, mode, uid, gid in (
        ("plain", 0o755, 0, 0), ("open", 0o777, 0, 0), ("home", 0o750, 1000, 1000),
        ("shared", 0o2777, 0, 50), ("nobody", 0o755, 65534, 65534),
        ("far", 0o755, LARGE_ID, LARGE_ID),
    ):
        for directory in f"{top}/{name}", f"{top}/{name}/inner":
            yield Entry(directory, DIRECTORY, mode, uid, gid)
            yield Entry(f"{directory}/a", FILE, mode & 0o666, uid, gid, directory * 400)
            yield Entry(f"{directory}/b", FILE, mode & 0o666, uid, gid, name, {"user.kind": name})


def entries():
    for path in "/bin", "/dev", "/proc", "/sys", "/var", "/var/cache":
        yield Entry(path, DIRECTORY, 0o755)
    yield Entry("/var/tmp", DIRECTORY, 0o1777)
    for top in PLACES:
        yield Entry(top, DIRECTORY, 0o1777 if top in ("/tmp", VOLUME) else 0o755)
        yield from tree(top)
    yield Entry("/srv/null", DEVICE, 0o666)


def archive(members):
    """A tar archive of some Entry values."""
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as tar:
        for entry in members:
            info = tarfile.TarInfo(entry.path.lstrip("/"))
            info.type, info.mode, info.mtime = TAR_TYPES[entry.kind], entry.mode, 1_000_000_000
            info.uid, info.gid, info.devmajor, info.devminor = entry.uid, entry.gid, 1, 3
            info.pax_headers = {f"SCHILY.xattr.{k}": v for k, v in entry.attributes.items()}
            data = entry.data.encode() if isinstance(entry.data, str) else entry.data
            if entry.kind == FILE:
                info.size = len(data)
            else:
                info.linkname = entry.data
            tar.addfile(info, io.BytesIO(data))
    return output.getvalue()


def loadable(agent, ids):
    """The image as an archive that an engine loads. Its second layer deletes from the first.

    "ids" names the owners that are to be replaced by others.
    """
    base = [e._replace(uid=ids.get(e.uid, e.uid), gid=ids.get(e.gid, e.gid)) for e in entries()]
    doomed = [Entry(f"{top}/deleted", FILE, 0o644) for top in PLACES]
    whiteouts = [Entry(f"{top}/.wh.deleted", FILE, 0o644) for top in PLACES]
    parents = [entry for entry in base if entry.path in ("/bin", "/var", *PLACES)]
    layers = {
        "lower.tar": archive([*base, *doomed]),
        "upper.tar": archive([*parents, *whiteouts, Entry(AGENT, FILE, 0o755, data=agent)]),
    }
    digests = [f"sha256:{hashlib.sha256(layer).hexdigest()}" for layer in layers.values()]
    machine = os.uname().machine
    config = {
        "architecture": {"x86_64": "amd64", "aarch64": "arm64"}.get(machine, machine),
        "os": "linux",
        "config": {"Cmd": [AGENT]},
        "rootfs": {"type": "layers", "diff_ids": digests},
        "history": [{"created_by": name} for name in layers],
    }
    manifest = [{"Config": "config.json", "RepoTags": [NAME], "Layers": list(layers)}]
    files = {**layers, "config.json": json.dumps(config), "manifest.json": json.dumps(manifest)}
    return archive(Entry(name, FILE, 0o644, data=data) for name, data in files.items())
