"""Turns a seed into the list of steps. The list does not depend on any result."""

import random
from collections import namedtuple
from os.path import relpath

import image
from image import DEVICE, DIRECTORY, FIFO, FILE, PLACES, SYMLINK, VOLUME, ZONES, Entry

# "action" names a method of engine.Container, which is called with "arguments".
Step = namedtuple("Step", "action arguments")


class Operation(namedtuple("Operation", "user name words")):
    """What the agent does in a container."""

    def __str__(self):
        return " ".join(map(str, (self.user, self.name, *self.words)))

    @property
    def paths(self):
        return self.words[:2 if self.name in ("link", "move", "rename") else 1]


LIST = Operation(0, "list", ("/",))
IDS = (0, 0, 33, 1000, 1000, 65534, 70000, image.LARGE_ID, 5000000) * 2 + (1000680000,)
MODES = ("0600", "0644", "0666", "0755", "0777", "04755", "02755", "06711")
DIRECTORY_MODES = ("0755", "0777", "0777", "0750", "01777", "02775", "02777")
HOLE = 128 << 10


class Planner:
    """Guesses which files exist, so that most operations have something to work on."""

    def __init__(self, seed, left_out):
        self.random = random.Random(seed)
        self.left_out = left_out
        self.kinds = {entry.path: entry.kind or FILE for entry in image.entries()}
        self.serial = 0
        self.sown = []

    def choose(self, choices):
        return self.random.choice(choices)

    def id(self):
        chosen = self.choose(IDS)
        return chosen % 1000 if chosen > 65535 and "large-ids" in self.left_out else chosen

    def mode(self, modes):
        chosen = self.choose(modes)
        return f"0{int(chosen, 8) & 0o1777:o}" if "set-id" in self.left_out else chosen

    def word(self):
        self.serial += 1
        return f"n{self.serial}"

    def old(self, top, *kinds):
        """Some file below top. Half of the time it is a recent one."""
        found = [path for path, kind in self.kinds.items()
                 if path.startswith(top + "/") and (kind in kinds or not kinds)]
        return self.choose(found[self.choose((0, -4)):] or [f"{top}/missing"])

    def new(self, top, kind):
        path = f"{self.choose((top, self.old(top, DIRECTORY)))}/{self.word()}"
        self.kinds[path] = kind
        return path

    def forget(self, top):
        below = [path for path in self.kinds if (path + "/").startswith(top + "/")]
        return {path[len(top):]: self.kinds.pop(path) for path in below}

    def remove(self, top):
        path = self.old(top, *self.choose(((FILE,), ())))
        self.forget(path)
        return [("remove", path)]

    def replace_directory(self, top):
        path = self.old(top, DIRECTORY)
        self.forget(path)
        self.kinds[path] = DIRECTORY
        return [("remove", path), ("mkdir", path, "0777")]

    def rename(self, top):
        source = self.old(top, FILE, SYMLINK, FIFO)
        kind = self.forget(source).get("", FILE)
        other = self.choose((top, top, top, self.choose(PLACES)))
        target = self.choose((self.old(other, FILE), f"{other}/{self.word()}"))
        self.kinds[target] = kind
        return [("rename", source, target)]

    def move(self, top):
        source = self.old(top, DIRECTORY)
        moved = self.forget(source)
        target = self.new(top, DIRECTORY)
        self.kinds.update({target + rest: kind for rest, kind in moved.items()})
        return [("move", source, target)]

    def makers(self):
        """For each kind of operation, its weight and what makes some below a directory."""
        old, new, word, mode, choose = self.old, self.new, self.word, self.mode, self.choose
        return {
            "create": (5, lambda top: [("write", new(top, FILE), mode(MODES), word())]),
            "overwrite": (2, lambda top: [("write", old(top, FILE), "0644", word())]),
            "append": (4, lambda top: [("append", old(top, FILE), word())]),
            "hole": (1, lambda top: [("write-at", new(top, FILE), HOLE, word())]),
            "truncate": (1, lambda top: [("truncate", old(top, FILE), choose((0, 3, HOLE)))]),
            "mkdir": (3, lambda top: [("mkdir", new(top, DIRECTORY), mode(DIRECTORY_MODES))]),
            "fifo": (1, lambda top: [("mknod", new(top, FIFO), "010644")]),
            "socket": (1, lambda top: [("mknod", new(top, FIFO), "0140755")]),
            "device": (1, lambda top: [("mknod", new(top, DEVICE), "020666")]),
            "chmod": (3, lambda top: [("chmod", old(top, FILE, FIFO), mode(MODES))]),
            "chmod-directory": (2, lambda top: [
                ("chmod", old(top, DIRECTORY), mode(DIRECTORY_MODES))]),
            "chown": (4, lambda top: [("chown", old(top), self.id(), self.id())]),
            "touch": (2, lambda top: [("touch", old(top), self.random.randrange(image.RECENT))]),
            "setxattr": (2, lambda top: [
                ("setxattr", old(top, FILE, DIRECTORY), choose(("user.kind", "user.x")), word())]),
            "removexattr": (1, lambda top: [("removexattr", old(top, FILE), "user.kind")]),
            "setcap": (1, lambda top: [("setcap", old(top, FILE))]),
            "link": (3, lambda top: [("link", old(top, FILE), new(top, FILE))]),
            "symlink": (2, lambda top: [("symlink", new(top, SYMLINK), old(choose(PLACES)))]),
            "remove": (3, self.remove),
            "replace-directory": (1, self.replace_directory),
            "rename": (3, self.rename),
            "move": (2, self.move),
        }

    def operations(self, count, places=PLACES):
        weights, makers = zip(*(v for k, v in self.makers().items() if k not in self.left_out))
        made = []
        while len(made) < count:
            user = self.choose((0, 0, 0, 0, 1000))
            for name, *words in self.random.choices(makers, weights)[0](self.choose(places)):
                made.append(Operation(user, name, tuple(words)))
        return made

    def sow(self, top):
        """Makes what is easily spoiled when files move from one layer to another."""
        directory = f"{top}/{self.word()}"
        self.sown.append(directory)
        return [Operation(0, name, tuple(words)) for name, *words in (
            ("mkdir", directory, "0777"),
            ("write-at", f"{directory}/sparse", HOLE, self.word()),
            ("link", f"{directory}/sparse", f"{directory}/twin"),
            ("setxattr", f"{directory}/twin", "user.kind", self.word()),
        )]

    def reap(self):
        """Uses what was sown or copied in before the engine's last commands."""
        sown, self.sown = self.sown, []
        return [operation for directory in sown for operation in (
            Operation(0, "append", (f"{directory}/twin", self.word())),
            Operation(1000, "write", (f"{directory}/new", "0644", self.word())),
            Operation(0, "move", (directory, f"{directory}-moved")),
        )]

    def batch(self, count):
        sowing = ZONES["scratch"][:1] + ZONES["root"][:1]
        return [*self.reap(), *self.operations(count), *sum(map(self.sow, sowing), [])]

    def parcel(self, zone):
        """The arguments of a copy in: over a file, to a new name, and a whole directory."""
        top = self.choose(ZONES[zone])
        directory = f"{top}/{self.word()}"
        members = [
            Entry(self.old(top, FILE), FILE, 0o644, data=self.word()),
            Entry(f"{top}/{self.word()}", FILE, 0o600, data=self.word()),
            Entry(directory, DIRECTORY, 0o775, 1000, 50),
            Entry(f"{directory}/twin", FILE, 0o640, 1000, 1000, self.word()),
            Entry(f"{directory}/link", SYMLINK, 0o777, data="twin"),
        ]
        self.kinds[members[1].path] = FILE
        self.sown.append(directory)
        return top, [entry._replace(path=relpath(entry.path, top)) for entry in members]


def steps(seed, left_out, short):
    """Every seed takes the engine through each state. It chooses the operations, and the order.

    The short list is for the virtual machine. It has larger batches, and a third of the commands.
    """
    planner = Planner(seed, left_out)

    def step(action, *arguments):
        return [Step(action, arguments)] if action not in left_out else []

    def copy_out(*zones):
        return [s for zone in zones for s in step("copy_out", planner.choose(ZONES[zone]))]

    def work_then_copy_in(zones, *between):
        """The container reads what will be replaced, and looks for what will be new."""
        operations = planner.batch(150 if short else 60)
        parcels = [planner.parcel(zone) for zone in zones]
        looks = [Operation(0, "look", (f"{top}/{entry.path}",))
                 for top, members in parcels for entry in members]
        copies = [s for parcel in parcels for s in step("copy_in", *parcel)]
        return step("execute", LIST, *operations, *looks, LIST) + sum(between, []) + copies

    def running():
        return (work_then_copy_in(ZONES) + work_then_copy_in(()) + copy_out(*ZONES)
                + step("diff") + step("export") + step("commit"))

    def paused():
        return (work_then_copy_in(("scratch", "root"), step("pause"), step("diff"))
                + copy_out("scratch") + step("unpause"))

    def stopped():
        return (work_then_copy_in(("scratch", "root"), step("stop"), step("diff"), step("export"))
                + copy_out("scratch") + step("commit") + step("start"))

    def restarted():
        return work_then_copy_in(("scratch",)) + step("restart")

    def killed():
        return work_then_copy_in((), step("kill")) + copy_out("scratch") + step("start")

    if short:
        return (step("start") + work_then_copy_in(("scratch", "root")) + work_then_copy_in(())
                + step("export") + step("commit") + step("stop") + step("diff")
                + copy_out("scratch") + step("start") + step("execute", *planner.reap(), LIST))
    scenes = [running, paused, stopped, restarted, killed]
    planner.random.shuffle(scenes)
    made = step("start") + sum((scene() for scene in scenes), [])
    made += step("execute", LIST, *planner.reap(), LIST)
    builder = Planner(planner.random.random(), left_out)
    return made + step("build", *builder.operations(60, [p for p in PLACES if p != VOLUME]))
