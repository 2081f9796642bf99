"""Usage: clients.py SCENARIO [ARG...]

The clients that curl cannot play, against the service that a test has started on loopback.
"""

import base64
import collections
import contextlib
import http.client
import json
import os
import re
import signal
import socket
import struct
import sys
import threading
import time

from calls import ADDRESS, MIB, call, run, send_head, wait_until


def large_output():
    binary = os.urandom(700_001)
    text = "é€😀\0\"\n" * 20_000
    job = run(
        "tee binary; cat text >&2",
        stdin={"base64": base64.b64encode(binary).decode()},
        files={"text": text},
        return_files=["binary", "text"],
    )
    assert base64.b64decode(job["stdout_base64"]) == binary
    assert base64.b64decode(job["files"]["binary"]["base64"]) == binary
    assert job["stderr"] == job["files"]["text"] == text
    assert "stderr_base64" not in job


def drip():
    in_headers = socket.create_connection(ADDRESS)
    in_headers.sendall(b"GET /healthz HTTP/1.1\r\nSlow: ")
    dripping = {in_headers, send_head("POST", "/v1/jobs", 1000)}
    for _ in range(50):
        for connection in list(dripping):
            try:
                connection.sendall(b"a")
            except OSError:
                dripping.remove(connection)
        if not dripping:
            return
        time.sleep(0.2)
    raise AssertionError("still connected")


def crowd():
    idle = [socket.create_connection(ADDRESS) for _ in range(8)]
    began = time.monotonic()
    assert run("echo in")["stdout"] == "in\n"
    assert 0.5 < time.monotonic() - began < 15
    assert idle[0].recv(1) == b""


def busy_crowd(manner):
    request = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"

    def pester(connection):
        with contextlib.suppress(OSError):
            while manner == "pipeline":
                connection.sendall(request.replace(b"healthz", b"metrics") * 100)
            while True:
                connection.sendall(request)
                connection.recv(4096)
                time.sleep(0.1)

    _, job = call("POST", "/v1/jobs", {"language": "sh", "code": "sleep 9"})
    waiting = send_head("GET", f"/v1/jobs/{job['id']}?wait=true")
    for _ in range(7):
        connection = socket.create_connection(ADDRESS)
        threading.Thread(target=pester, args=[connection], daemon=True).start()
    began = time.monotonic()
    assert run("echo in")["stdout"] == "in\n"
    assert time.monotonic() - began < 7
    call("DELETE", f"/v1/jobs/{job['id']}")
    assert waiting.recv(12) == b"HTTP/1.1 200"


def hold(job):
    waiting = [send_head("GET", f"/v1/jobs/{job}?wait=true") for _ in range(6)]
    wait_until(lambda: call("GET", "/v1/languages")[0] == 503)
    assert call("GET", "/v1/languages", name="bob")[0] == 200
    assert call("GET", "/v1/languages", name="alice-again")[0] == 503
    _, job = call("POST", "/v1/jobs", {"language": "sh", "code": "sleep 9"}, "bob")
    waiting += [send_head("GET", f"/v1/jobs/{job['id']}?wait=true", name="bob")]
    wait_until(lambda: call("GET", "/v1/languages", name="bob")[0] == 503)
    assert call("GET", "/healthz")[0] == 200


def vanish():
    body = json.dumps({"language": "sh", "code": "sleep 0.1; seq 100000"}).encode()
    for sent in (0, 10, len(body)):
        for reset in (0, 1):
            with send_head("POST", "/v1/jobs?wait=true", len(body)) as connection:
                connection.sendall(body[:sent])
                time.sleep(0.02)
                connection.setsockopt(
                    socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0)
                )
    assert run("echo on")["stdout"] == "on\n"


def stall(front):
    large = run("head -c 2000000 /dev/zero")["id"]
    stalled = [send_head("GET", f"/v1/jobs/{large}") for _ in range(20)]
    for _ in range(60):
        stalled.append(send_head("POST", "/v1/jobs", 2 * MIB))
        stalled[-1].settimeout(0.01)
        with contextlib.suppress(TimeoutError):
            stalled[-1].sendall(bytes(2 * MIB - 1))
    assert run("echo small")["stdout"] == "small\n"
    assert run("wc -c", "bob", stdin="a" * MIB)["stdout"] == f"{MIB}\n"
    with open("/proc/net/tcp") as sockets:
        unsent = re.findall(rf":{ADDRESS[1]:X} \S+ 01 (\w+):", sockets.read())
    assert sum(int(size, 16) for size in unsent) < 4 * MIB, unsent
    with open(f"/proc/{front}/status") as status:
        peak = int(re.search(r"VmHWM:\s*(\d+)", status.read())[1]) * 1024
    assert peak < 30 * MIB or os.environ.get("REDOUBT_SANITIZED"), peak


def submit_until_killed(master):
    """Prints the ids of the accepted jobs."""
    accepted = []

    def submit():
        try:
            while len(accepted) < 200:
                status, job = call("POST", "/v1/jobs", {"language": "sh", "code": "echo once"})
                assert status == 202, job
                accepted.append(job["id"])
                if len(accepted) >= 40:
                    os.kill(int(master), signal.SIGKILL)
        except (OSError, http.client.HTTPException):
            pass

    threads = [threading.Thread(target=submit) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    print(*accepted)


def all_end_once(accepted, audit):
    with open(accepted) as ids:
        jobs = [call("GET", f"/v1/jobs/{id}?wait=true")[1] for id in ids.read().split()]
    with open(audit) as log:
        starts = "".join(line for line in log if json.loads(line)["event"] == "start")
    statuses = collections.Counter(job["status"] for job in jobs)
    assert len(jobs) >= 40 and statuses["finished"] >= len(jobs) - 2, statuses
    for job in jobs:
        assert starts.count(job["id"]) <= 1, job
        assert job["status"] == "interrupted" or job["stdout"] == "once\n", job


def memory_holds(pid, *words):
    """Prints those of the words that are in the process's writable memory."""
    found = set()
    with open(f"/proc/{pid}/maps") as maps, open(f"/proc/{pid}/mem", "rb", 0) as memory:
        for start, end in re.findall(r"^(\w+)-(\w+) rw", maps.read(), re.M):
            data = os.pread(memory.fileno(), int(end, 16) - int(start, 16), int(start, 16))
            found.update(word for word in words if word.encode() in data)
    print(*(word for word in words if word in found))


def notifications(path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.settimeout(30)
        listener.bind(path)
        print(listener.recv(99).decode(), listener.recv(99).decode())


def matches_deployment(directory):
    import yaml

    with open(f"{directory}/openapi.yaml") as file:
        api = yaml.safe_load(file)
    schemas = api["components"]["schemas"]
    request = schemas["Request"]["example"]
    assert set(request) == set(schemas["Request"]["properties"])
    assert set(request["limits"]) == set(schemas["Limits"]["properties"])
    _, job = call("POST", "/v1/jobs?wait=true", request)
    assert set(schemas["Job"]["required"]) <= set(job) <= set(schemas["Job"]["properties"]), job
    for path, methods in api["paths"].items():
        if any("tags" in operation for operation in methods.values()):
            continue  # each of the other protocols has a test of its own
        for method in ("get", "post", "delete"):
            job_id = run("true")["id"]
            status, _ = call(method.upper(), path.replace("{id}", job_id))
            assert str(status) in methods.get(method, {"responses": ["405"]})["responses"], path
    metrics = call("GET", "/metrics")[1]
    health = api["components"]["responses"]["Health"]["content"]["application/json"]["schema"]
    assert health["properties"]["status"]["enum"] == re.findall(r'health{status="(.*)"', metrics)
    with open(f"{directory}/alerts.yaml") as file:
        rules = yaml.safe_load(file)["groups"][0]["rules"]
    for name in re.findall(r"redoubt_\w+", " ".join(rule["expr"] for rule in rules)):
        assert re.search(rf"^{name}[ {{]", metrics, re.M), name


globals()[sys.argv[1]](*sys.argv[2:])
