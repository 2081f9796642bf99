"""What each policy is meant to change. Every other difference from runc is a fault.

A row holds only what docs/files.md, policies.md or seccomp.md says. Either the policy gives an
error, and runc is not asked, or runc's result is changed in just the way that the row names.
"""

import os
import re

import image

READ_ONLY = {"hardened", "untrusted"}
THROWAWAY = {"ephemeral", "untrusted"}
HARDENED = {"persistent", "hardened", "ephemeral", "untrusted"}
NOT_ROOT = 65534
KERNEL = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))

TABLE = {
    # Errors.
    "read-only": (READ_ONLY, "outside scratch space and volumes, a change gets EROFS or EXDEV"),
    "scratch mounts": (READ_ONLY, "a rename from one scratch path to another gets EXDEV"),
    "capabilities": (HARDENED, "making a device or giving a file capabilities gets EPERM"),
    "attributes": ({"untrusted"}, "changing an extended attribute gets EOPNOTSUPP"),
    "old tmpfs": (READ_ONLY | THROWAWAY if KERNEL < (6, 6) else (),
                  "before Linux 6.6 scratch space holds no user.* attributes: EOPNOTSUPP"),
    "read-only cp": (READ_ONLY, "Podman's copy to the read-only part of a running container fails"),
    "no builds": (THROWAWAY, "a build is refused, where the runtime can recognise it"),
    # Promises.
    "not root": ({"untrusted"}, "root runs as 65534"),
    "set-id writes": (HARDENED, "root's write to a set-id file clears the bit, as another's does"),
    "thrown away": (THROWAWAY, "the engine's layer never gets the container's writes"),
    "renames": (READ_ONLY | THROWAWAY, "renaming a directory works where runc asks for a copy"),
    "own /run": (READ_ONLY, "/run is a file system of its own, so that it keeps some room"),
    "podman cp": (HARDENED, "a running container's file capabilities come out tied to its root"),
    "diff": ({"hardened"}, "diff does not show scratch space while the container runs"),
}


def has(policy, row):
    return policy in TABLE[row][0]


def is_below(path, *directories):
    return any((path + "/").startswith(directory + "/") for directory in directories)


def scratch_path(path):
    return next((top for top in image.SCRATCH_PATHS if is_below(path, top)), None)


def is_read_only(path):
    return not is_below(path, image.VOLUME, *image.SCRATCH_PATHS)


def is_in_memory(policy, path):
    return not is_below(path, image.VOLUME) and not (policy in READ_ONLY and is_read_only(path))


def first_row(policy, matches):
    return next((row for row, match in matches.items() if match and has(policy, row)), None)


def row_for_operation(policy, operation, status):
    """The row that explains the error of one of the agent's operations, or None."""
    name, words = operation.name, operation.words
    return first_row(policy, {
        "read-only": status in ("EROFS", "EXDEV") and any(map(is_read_only, operation.paths)),
        "scratch mounts": status == "EXDEV" and len(set(map(scratch_path, operation.paths))) > 1,
        "capabilities": status == "EPERM" and (
            name == "setcap" or name == "mknod" and words[1].startswith("020")),
        "attributes": status == "EOPNOTSUPP" and name in ("setxattr", "removexattr", "setcap"),
        "old tmpfs": (status == "EOPNOTSUPP" and name in ("setxattr", "removexattr")
                      and is_in_memory(policy, words[0])),
    })


def row_for_step(policy, step, container, message):
    """The row that explains why one of the engine's commands failed, or None."""
    return first_row(policy, {
        "read-only cp": (step.action == "copy_in" and is_read_only(step.arguments[0])
                         and container.is_entered and "read-only file system" in message),
        "no builds": step.action == "build" and 'policy "' in message,
    })


def is_whole_rename(policy, status, reference):
    return has(policy, "renames") and (status, reference) == ("ok", "ok, piecemeal")


def untie_capabilities(files):
    """Turns revision 3 of the attribute, which ends in the id of a root, into revision 2."""
    for fields in files.values():
        if match := re.fullmatch("(.{6})03(.{32}).{8}", fields.get("security.capability", "")):
            fields["security.capability"] = f"{match[1]}02{match[2]}"


def adjust_files(policy, ours, theirs, is_live):
    """Changes runc's files as the rows say. "is_live" means that the container itself saw them."""
    for path, fields in theirs.items():
        if is_live and has(policy, "own /run") and is_below(path, "/run"):
            if fields.get("device") == "/":
                fields["device"] = "/run"
        if has(policy, "old tmpfs") and is_in_memory(policy, path):
            for key in [key for key in fields if key.startswith("user.")]:
                if key not in ours.get(path, ()):
                    del fields[key]
