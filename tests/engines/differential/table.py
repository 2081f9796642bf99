"""What each policy is meant to change. Every other difference from runc is a fault.

A row holds only what docs/policies.md or docs/seccomp.md says. No row lets an operation succeed
with other data: either the policy gives an error, and runc is not asked, or runc is asked to do
what the policy promises.
"""

import image

READ_ONLY = {"hardened", "untrusted"}
THROWAWAY = {"ephemeral", "untrusted"}
HARDENED = {"persistent", "hardened", "ephemeral", "untrusted"}
NOT_ROOT = 65534

TABLE = {
    # Errors.
    "read-only": (READ_ONLY, "outside scratch space and volumes, a change gets EROFS or EXDEV"),
    "scratch mounts": (READ_ONLY, "a rename from one scratch path to another gets EXDEV"),
    "huge ids": (HARDENED, "chown to an id above 67108863 gets EINVAL"),
    "capabilities": (HARDENED, "making a device or giving a file capabilities gets EPERM"),
    "attributes": ({"untrusted"}, "changing an extended attribute gets EOPNOTSUPP"),
    "no builds": (THROWAWAY, "a build is refused, where the runtime can recognise it"),
    # Promises.
    "not root": ({"untrusted"}, "root runs as 65534"),
    "set-id writes": (HARDENED, "root's write to a set-id file clears the bit, as another's does"),
    "thrown away": (THROWAWAY, "the engine's layer never gets the container's writes"),
    "renames": (READ_ONLY | THROWAWAY, "renaming a directory works where runc asks for a copy"),
    "own /run": (READ_ONLY, "/run is a file system of its own, so that it keeps some room"),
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


def first_row(policy, matches):
    return next((row for row, match in matches.items() if match and has(policy, row)), None)


def row_for_operation(policy, operation, status):
    """The row that explains the error of one of the agent's operations, or None."""
    name, words = operation.name, operation.words
    return first_row(policy, {
        "read-only": status in ("EROFS", "EXDEV") and any(map(is_read_only, operation.paths)),
        "scratch mounts": status == "EXDEV" and len(set(map(scratch_path, operation.paths))) > 1,
        "huge ids": status == "EINVAL" and name == "chown" and max(words[1:]) > 67108863,
        "capabilities": status == "EPERM" and (
            name == "setcap" or name == "mknod" and words[1].startswith("020")),
        "attributes": status == "EOPNOTSUPP" and name in ("setxattr", "removexattr", "setcap"),
    })


def row_for_step(policy, step, message):
    """The row that explains why one of the engine's commands failed, or None."""
    return first_row(policy, {"no builds": step.action == "build" and 'policy "' in message})


def is_whole_rename(policy, status, reference):
    return has(policy, "renames") and (status, reference) == ("ok", "ok, piecemeal")


def is_thrown_away(policy, path):
    """Whether a copy to there, while the container runs, ends with the container."""
    return not is_below(path, image.VOLUME) and not (
        has(policy, "read-only") and is_read_only(path))
