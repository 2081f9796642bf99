"""Requests to the service that a test has started on loopback, for the scenarios beside this."""

import http.client
import json
import re
import socket
import time

ADDRESS = ("127.0.0.1", 8750)
MIB = 1 << 20


def token(name):
    return f"Bearer token-of-{name}-0123456789"


def call(method, path, job=None, name="alice"):
    connection = http.client.HTTPConnection(*ADDRESS, timeout=60)
    body = json.dumps(job) if isinstance(job, dict) else job
    connection.request(method, path, body, {"Authorization": token(name)})
    response = connection.getresponse()
    body = response.read()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(body) if is_json else body.decode()


def run(code, name="alice", **more):
    status, job = call("POST", "/v1/jobs?wait=true", dict(language="sh", code=code, **more), name)
    assert status == 200, job
    return job


def send_head(method, path, length=0, name="alice"):
    """A connection on which the headers of a request have been sent."""
    connection = socket.create_connection(ADDRESS, timeout=60)
    connection.sendall(
        f"{method} {path} HTTP/1.1\r\nHost: a\r\nAuthorization: {token(name)}\r\n"
        f"Content-Length: {length}\r\n\r\n".encode()
    )
    return connection


def submit(code, name="alice", **more):
    status, job = call("POST", "/v1/jobs", dict(language="sh", code=code, **more), name)
    assert status == 202, job
    return job["id"]


def status_of(job, name="alice"):
    return call("GET", f"/v1/jobs/{job}", name=name)[0]


def answer_on(connection):
    """The response to what was sent after send_head(), with its body still unread."""
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def metric(name):
    text = call("GET", "/metrics")[1]
    return float(re.search(rf"^redoubt_{re.escape(name)} (.*)", text, re.M)[1])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
