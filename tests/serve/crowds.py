"""Usage: crowds.py SCENARIO [ARG...]

Clients that want more than there is, and the others, who must not suffer for it.
"""

import concurrent.futures
import contextlib
import json
import os
import socket
import subprocess
import sys
import time

from calls import MIB, answer_on, call, metric, run, send_head, status_of, submit, wait_until

TRUE = {"language": "sh", "code": "true"}


def at_once(count, function):
    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(function, range(count)))


def printing(size):
    return f"head -c {size} /dev/zero | tr '\\0' a"


def fill_queue():
    submit("sleep 9")
    for name in ("alice", "bob"):
        while call("POST", "/v1/jobs", TRUE, name)[0] == 202:
            continue
    submit("true", "carol")


def give_up():
    body = json.dumps(TRUE).encode()
    job = submit("sleep 9")
    for _ in range(5):
        with send_head("POST", "/v1/jobs?wait=true", len(body)) as connection:
            connection.sendall(body)
    for _ in range(400):
        send_head("GET", f"/v1/jobs/{job}?wait=true").close()
    assert status_of(job) == 200
    wait_until(lambda: metric("connections") == 1 and metric("queue_depth") == 0)
    assert metric('jobs_total{status="cancelled"}') == 5
    assert call("GET", f"/v1/jobs/{job}")[1]["status"] == "running"


def large_bodies():
    """Each is begun before any is finished, and every other one has no declared length."""
    body = json.dumps(dict(TRUE, code="wc -c", stdin="a" * 1_900_000)).encode()

    def post(index):
        if index % 2:
            return call("POST", "/v1/jobs?wait=true", iter([body]))[1]
        connections[index].sendall(body[20_000:])
        return json.load(answer_on(connections[index]))

    connections = {i: send_head("POST", "/v1/jobs?wait=true", len(body)) for i in range(0, 12, 2)}
    for connection in connections.values():
        connection.sendall(body[:20_000])
    for job in at_once(12, post):
        assert job.get("stdout") == "1900000\n", job


def guess_tokens():
    def guess(index):
        began = time.monotonic()
        assert call("GET", "/v1/languages", name=f"guess{index}")[0] == 401
        return time.monotonic() - began

    assert sorted(at_once(40, guess))[5] >= 1
    waiting = send_head("GET", "/v1/languages", name="guess")
    assert call("GET", "/v1/languages")[0] == 200
    waiting.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        raise AssertionError(waiting.recv(12))


def outgrow_store():
    """The store holds 4 MiB."""
    modest = run(printing(MIB // 2), "bob")["id"]
    sent = run(printing(2 * MIB))["id"]
    download = answer_on(send_head("GET", f"/v1/jobs/{sent}"))
    evicted = run(printing(2 * MIB))["id"]
    status, answer = call("POST", "/v1/jobs", TRUE)
    assert status == 503 and "store is full" in answer["error"], answer
    assert run("echo on", "bob")["stdout"] == "on\n"
    wait_until(lambda: metric("results_evicted_total"))
    assert status_of(evicted) == 410 and status_of(evicted, "bob") == 404
    assert json.load(download)["stdout"] == "a" * 2 * MIB
    assert status_of(modest, "bob") == 200
    run("true")


def outgrow_disk():
    """The disk holds 12 MiB."""
    modest = run("echo mine", "bob")["id"]
    submit("sleep 0.2")
    jobs = [submit(printing(MIB)) for _ in range(12)]
    for job in jobs:
        status, job = call("GET", f"/v1/jobs/{job}?wait=true")
        assert status == 200 and job["stdout"] == "a" * MIB, (status, job.get("error"))
    assert status_of(jobs[0]) == 410 and status_of(modest, "bob") == 200
    assert metric("store_failures_total") == 0


def unread_log(kind, *command):
    ends = os.pipe() if kind == "pipe" else [end.detach() for end in socket.socketpair()]
    reader, writer = ends
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer) as service:
        try:
            service.stdout.readline()
            assert call("GET", "/v1/languages", name="nobody")[0] == 401
            assert run("echo on")["stdout"] == "on\n"
            assert os.get_blocking(writer)
        finally:
            os.read(reader, MIB)
            call("GET", "/v1/languages", name="nobody")
            service.terminate()
    assert b"lines that could not be written: 1" in os.read(reader, MIB)


globals()[sys.argv[1]](*sys.argv[2:])
