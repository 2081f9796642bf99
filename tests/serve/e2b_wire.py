"""Usage: e2b_wire.py SCENARIO [ARG...]

What E2B's SDKs would never send, and what needs a client that is slow or rude.
"""

import glob
import gzip
import json
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed

from calls import MIB, metric
from e2b_calls import PATIENCE, STREAM, UNARY, Workspace
from e2b_calls import begin, control, eventually, frame, messages, outcome

KILL = "SIGNAL_SIGKILL"
FORM = {"Content-Type": "multipart/form-data; boundary=edge"}
PART = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n\r\n'


def refused(answer, status, text):
    assert answer[0] == status and text in answer[1]["message"], answer


def make(timeout):
    box = Workspace(timeout=int(timeout))
    print(box.id, box.made["envdAccessToken"])


def leave_behind():
    box = Workspace(timeout=3600)
    assert box.call("POST", "/files?path=d/f", b"kept")[0] == 200
    next(messages(box.start("exec cat").getresponse()))
    print(json.dumps(box.headers))


def find_again(commands):
    headers = json.load(sys.stdin)
    assert outcome(begin("GET", "/files?path=d/f", None, headers).getresponse()) == (200, b"kept")
    listing = begin("POST", "/process.Process/List", {}, headers | UNARY)
    assert len(outcome(listing.getresponse())[1]["processes"]) == int(commands)


def strangers():
    own, other = Workspace(), Workspace()
    snapshot = control("POST", own.path + "/snapshots", {"name": "mine"})[1]["snapshotID"]
    for method, rest in [("GET", ""), ("DELETE", ""), ("PUT", "/network"), ("GET", "/metrics")] + [
        ("POST", "/" + verb) for verb in "connect pause timeout fork snapshots".split()
    ]:
        refused(control(method, own.path + rest, {}, "bob"), 404, "was not found")
    for path in "/v2/sandboxes", "/sandboxes", "/snapshots":
        assert control("GET", path, name="bob") == (200, [])
    for name in snapshot, "mine":
        refused(control("POST", "/sandboxes", {"templateID": name}, "bob"), 404, "was not found")
        refused(control("DELETE", f"/templates/{name}", name="bob"), 404, "was not found")
    assert own.call("GET", "/health")[0] == 204
    for token in other.made["envdAccessToken"], own.made["trafficAccessToken"], "":
        assert own.call("GET", "/health", None, {"X-Access-Token": token})[0] == 401
    assert control("GET", "/v2/sandboxes", name="nobody")[0] == 401
    cat = next(messages(own.start("cat").getresponse()))["event"]["start"]
    answer = other.call("POST", "/process.Process/CloseStdin", {"process": cat}, UNARY)
    assert answer[1]["code"] == "not_found"


def quotas():
    large, small = Workspace(templateID="large"), Workspace()
    refused(control("POST", "/sandboxes", {}), 429, "256 MiB of memory")
    Workspace("bob", templateID="large")
    assert control("POST", large.path + "/pause", {"memory": False})[0] == 204
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda _: control("POST", "/sandboxes", {}), range(5)))
    assert sorted(status for status, _ in answers) == [201] + 4 * [429]
    refused(control("POST", "/sandboxes", {}), 429, "quota of 3 workspaces")
    refused(control("POST", large.path + "/connect", {}), 429, "memory")
    assert control("POST", small.path + "/fork", {})[1][0]["error"]["code"] == 429
    refused(control("POST", small.path + "/timeout", {"timeout": 241}), 400, "240 seconds")

    small.run("head -c 2000000 /dev/urandom >f")
    assert control("POST", small.path + "/snapshots", {"name": "a"})[0] == 201
    refused(control("POST", small.path + "/snapshots", {}), 429, "3 MiB")
    assert control("DELETE", large.path)[0] == 204
    heir = Workspace(templateID="a")
    assert control("DELETE", "/templates/a")[0] == 204
    refused(control("POST", small.path + "/snapshots", {}), 429, "stands on it")
    assert control("DELETE", heir.path)[0] == 204
    assert control("POST", small.path + "/snapshots", {})[0] == 201
    assert metric("quota_refusals_total") == 10

    assert control("GET", small.path)[1]["diskSizeMB"] == 48
    *_, end, _ = messages(small.start("exec tail /dev/zero").getresponse())
    assert "ran out of memory" in end["event"]["end"]["error"], end
    assert small.run("echo still here") == "still here\n"


def watchers():
    box, other = Workspace(), Workspace()
    watcher = box.files("CreateWatcher", path="~", includeEntry=True)[1]
    assert box.files("GetWatcherEvents", **watcher) == (200, {"events": []})
    box.run("mkdir $(seq 1000)")
    events = []
    eventually(
        lambda: events.extend(box.files("GetWatcherEvents", **watcher)[1]["events"])
        or len(events) == 1000
    )
    assert [event["entry"]["name"] for event in events] == [str(n + 1) for n in range(1000)]
    refused(other.files("GetWatcherEvents", **watcher), 404, "was not found")
    assert box.files("RemoveWatcher", **watcher) == (200, {})
    refused(box.files("GetWatcherEvents", **watcher), 404, "was not found")
    eventually(lambda: "redoubt-inside" not in box.run("ps -e"))


def bad_input():
    box = Workspace()
    for body, text in [("{", "line 1"), ({"timeout": -1}, "timeout"), ("[]", "object")]:
        refused(control("POST", "/sandboxes", body), 400, text)
    refused(control("POST", "/sandboxes", {"network": {"blockOut": []}}), 400, "blockOut")
    refused(control("POST", "/sandboxes", " " * 3 * MIB), 413, "limit")
    for query in "limit=0", "state=gone", "nextToken=x", "startedAfter=today", "metadata=a":
        refused(control("GET", "/v2/sandboxes?" + query), 400, query.split("=")[0])
    start = frame({"process": {"cmd": "true"}})
    for body, text in [
        (start[:-1], "one frame"),
        (b"\1" + start[1:], "compressed"),
        (frame({"process": {}}), "cmd"),
        (frame({"process": {"cmd": "a\0b"}}), "NUL"),
        (frame({"process": {"cmd": "true", "args": ["x" * MIB]}}), "1 MiB"),
        (frame({"process": {"cmd": "true", "envs": dict.fromkeys(range(1025), "")}}), "1024"),
    ]:
        (last,) = messages(box.begin("POST", "/process.Process/Start", body, STREAM).getresponse())
        assert last["error"]["code"] == "invalid_argument", last
        assert text in last["error"]["message"], last
    proto = {"Content-Type": "application/proto"}
    refused(box.call("POST", "/process.Process/List", b"", proto), 415, "json")
    refused(box.files("Stat", path="x" * 5000), 400, "too long")
    box.run("echo whole >f; mkfifo pipe")
    refused(box.call("GET", "/files?path=pipe"), 400, "no regular file")
    assert box.call("GET", "/files?path=f%00g")[0] == 400

    packed = gzip.compress(os.urandom(2 * MIB))
    for body, headers, text in [
        (PART + b"x" * 2 * MIB, FORM, "before its last boundary"),
        (PART[:-2] + b"A: " + b"x" * 40000, FORM, "too long"),
        (b"--edge--", FORM, "no field"),
        (packed[:-4], {"Content-Encoding": "gzip"}, "cut short"),
        (packed[:-8] + bytes(8), {"Content-Encoding": "gzip"}, "not valid gzip"),
    ]:
        refused(box.call("POST", "/files?path=f", body, headers), 400, text)
    box.begin("POST", "/files?path=f", b"x" * 2 * MIB, {"Content-Length": 3 * MIB}).close()
    eventually(lambda: "redoubt-inside" not in box.run("ps -e"))
    assert box.run("cat f; ls -A . /tmp") == "whole\n.:\nf\npipe\n\n/tmp:\n"


def peak_memory():
    """In MiB: of the front, and of the largest clerk."""

    def peak(pid):
        try:
            with open(f"/proc/{pid}/status") as status:
                return int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) / 1024
        except (OSError, TypeError):
            return 0

    clerks = subprocess.run(["pgrep", "-x", "redoubt-clerk"], capture_output=True, text=True)
    return peak(os.environ["FRONT"]), max(map(peak, clerks.stdout.split()), default=0)


def check_growth(before):
    front, clerk = (now - then for now, then in zip(peak_memory(), before))
    print(f"the front grew by {front:.1f} MiB, and a clerk by {clerk:.1f}")
    assert os.environ.get("REDOUBT_SANITIZED") or (front < 8 and clerk < 4)


def served_meanwhile(neighbour, work):
    """Returns the work's result. The neighbour's commands must be answered all the while."""
    waits = []
    with ThreadPoolExecutor() as pool:
        running = pool.submit(work)
        while not running.done():
            began = time.monotonic()
            assert neighbour.run("echo here") == "here\n"
            waits.append(time.monotonic() - began)
            time.sleep(0.05)
    print(f"{len(waits)} commands of another client took at most {1000 * max(waits):.0f} ms")
    assert len(waits) > 2 and max(waits) < PATIENCE / 6
    return running.result()


def floods():
    box, neighbour = Workspace(), Workspace("bob")
    box.run("truncate -s 1G sparse")
    before = peak_memory()
    stalled = [box.start("yes").getresponse() for _ in range(4)]
    stalled += [box.begin("GET", "/files?path=sparse").getresponse() for _ in range(4)]
    deaf = next(messages(box.start("sleep 600").getresponse()))["event"]["start"]
    unread = {"process": deaf, "input": {"stdin": "A" * MIB}}
    stuck = box.begin("POST", "/process.Process/SendInput", unread, UNARY)

    def read_flood():
        flood, size = box.start("yes & exec yes >&2").getresponse(), 0
        until = time.monotonic() + 2
        while size < 64 * MIB or time.monotonic() < until:
            size += len(flood.read(MIB))
        check_growth(before)

    served_meanwhile(neighbour, read_flood)
    piece = {"input": {"stdin": "A" * (2 * MIB - 100)}}
    body = frame({"start": {"process": deaf}}) + frame({"data": piece})
    streams = [box.begin("POST", "/process.Process/StreamInput", body, STREAM) for _ in range(5)]
    with ThreadPoolExecutor(5) as pool:
        lasts = [pool.submit(lambda one: next(messages(one.getresponse())), one) for one in streams]
        assert "too much input" in next(as_completed(lasts, PATIENCE)).result()["error"]["message"]
        box.call("POST", "/process.Process/SendSignal", {"process": deaf, "signal": KILL}, UNARY)
    for connection in *stalled, stuck:
        connection.close()
    eventually(lambda: "redoubt-inside" not in box.run("ps -e"))
    assert control("DELETE", box.path)[0] == 204


def gibibyte():
    box, neighbour = Workspace(), Workspace("bob")
    block = os.urandom(MIB)
    before = peak_memory()

    def pieces():
        yield PART
        for number in range(1024):
            yield b"%08d" % number + block[8:]
        check_growth(before)
        yield b"\r\n--edge--\r\n"

    def there_and_back():
        began = time.monotonic()
        assert box.call("POST", "/files", pieces(), FORM)[0] == 200
        uploaded = time.monotonic()
        response = box.begin("GET", "/files?path=f").getresponse()
        for number in range(1024):
            assert response.read(MIB) == b"%08d" % number + block[8:]
        assert response.read() == b""
        print(f"up in {uploaded - began:.1f} s, and down in {time.monotonic() - uploaded:.1f} s")
        check_growth(before)

    served_meanwhile(neighbour, there_and_back)
    bomb = gzip.compress(bytes(64 * MIB), 1) * 16
    box.run("echo whole >g")
    answer = served_meanwhile(
        neighbour, lambda: box.call("POST", "/files?path=g", bomb, {"Content-Encoding": "gzip"})
    )
    refused(answer, 507, "no space left")
    assert box.run("cat g") == "whole\n"
    check_growth(before)


HOARDER = """
import socket
door = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
door.bind("door")
print(flush=True)
while True:
    socket.recv_fds(door, 1, 1)
"""
DONOR = """
import socket
door = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
door.connect("door")
socket.send_fds(door, [b"x"], [1])
"""


def hoarded_pipes():
    box = Workspace()
    hoarder = messages(box.start(f"python3 -c '{HOARDER}'").getresponse())
    next(hoarder), next(hoarder)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(box.run, [f"python3 -S -c '{DONOR}'"] * 20))
    count = ["pgrep", "--count", "--exact", "--runstates", "DRS", "redoubt-clerk"]
    eventually(lambda: int(subprocess.check_output(count)) == 2)


def orphans():
    """The end of an upload is seen through even without its client, and here it cannot come."""
    awake = Workspace()
    for _ in range(3):
        box = Workspace()
        upload = box.begin("POST", "/files?path=f", b"x", {"Content-Length": 2})
        eventually(lambda: "redoubt-inside" in box.run("ps -e"))
        assert control("POST", box.path + "/pause", {})[0] == 204
        upload.sock.sendall(b"x")
        upload.sock.shutdown(socket.SHUT_WR)
        assert upload.sock.recv(1) == b""
    waiting = awake.start("sleep 600").getresponse()
    assert "event" in next(messages(waiting))
    refused(control("GET", "/sandboxes"), 503, "too many requests")
    assert control("GET", "/sandboxes", name="bob")[0] == 200


def matches_openapi(top):
    import yaml

    with open(f"{top}/deploy/serve/openapi.yaml") as file:
        api = yaml.safe_load(file)
    operations = {
        (method.upper(), path): operation
        for path, methods in api["paths"].items()
        for method, operation in methods.items()
        if isinstance(operation, dict) and operation.get("tags", [""])[0].startswith("e2b")
    }
    routes = set()
    for name in set(glob.glob(f"{top}/src/serve/e2b/*.c")) - {f"{top}/src/serve/e2b/run_code.c"}:
        with open(name) as file:
            routes.update(re.findall(r'\{"([A-Z]+)", "(/.*?)", \w+\}', file.read()))
    assert routes == set(operations), routes ^ set(operations)

    def resolve(node):
        while "$ref" in node:
            _, _, kind, name = node["$ref"].split("/")
            node = api["components"][kind][name]
        return node

    def conform(value, schema):
        schema = resolve(schema)
        if "items" in schema:
            for item in value:
                conform(item, schema["items"])
        if "properties" in schema:
            assert set(schema.get("required", [])) <= set(value) <= set(schema["properties"]), value
            for key in value:
                conform(value[key], schema["properties"][key])

    box = Workspace(metadata={"a": "b"})
    control("POST", box.path + "/snapshots", {"name": "named"})
    for method, path in sorted(operations, key=lambda route: route[0] == "DELETE"):
        operation = operations[method, path]
        content = resolve(operation.get("requestBody", {})).get("content", {})
        body = resolve(content.get("application/json", {}).get("schema", {})).get("example")
        if operation["tags"] == ["e2b-control"]:
            name = "named" if "/templates" in path else box.id
            status, answer = control(method, path.replace("{id}", name), body)
            control("POST", box.path + "/connect", {})
        elif STREAM["Content-Type"] not in content:
            box.run("mkdir -p d; echo x >d/f")
            status, answer = box.call(method, path + "?path=d/f", body, UNARY)
        else:
            continue
        responses = operation["responses"]
        response = resolve(responses.get(str(status), responses["default"]))
        assert str(status) in responses or isinstance(answer["code"], str), answer
        conform(answer, response.get("content", {}).get("application/json", {}).get("schema", {}))


globals()[sys.argv[1]](*sys.argv[2:])
