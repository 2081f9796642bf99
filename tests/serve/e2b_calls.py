"""E2B's protocol over plain HTTP, for the scenarios in e2b_wire.py."""

import base64
import http.client
import json
import os
import struct
import time

from calls import ADDRESS

PATIENCE = int(os.environ["PATIENCE"])
UNARY = {"Content-Type": "application/json"}
STREAM = {"Content-Type": "application/connect+json"}


def begin(method, path, body, headers):
    connection = http.client.HTTPConnection(*ADDRESS, timeout=4 * PATIENCE)
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
    return connection


def outcome(response):
    body = response.read()
    is_json = response.getheader("Content-Type") == "application/json"
    return response.status, json.loads(body) if is_json else body


def control(method, path, body=None, name="alice"):
    headers = {"X-API-Key": f"token-of-{name}-0123456789"}
    return outcome(begin(method, path, body, headers).getresponse())


def frame(message, flags=0):
    data = json.dumps(message).encode()
    return struct.pack(">BI", flags, len(data)) + data


def messages(response):
    while head := response.read(5):
        yield json.loads(response.read(struct.unpack(">BI", head)[1]))


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)


class Workspace:
    def __init__(self, name="alice", **wish):
        status, self.made = control("POST", "/v2/sandboxes", wish, name)
        assert status == 201, self.made
        self.id = self.made["sandboxID"]
        self.path = f"/sandboxes/{self.id}"
        self.headers = {"E2b-Sandbox-Id": self.id, "X-Access-Token": self.made["envdAccessToken"]}

    def begin(self, method, path, body=None, headers={}):
        return begin(method, path, body, self.headers | headers)

    def call(self, *request):
        return outcome(self.begin(*request).getresponse())

    def files(self, method, **request):
        return self.call("POST", f"/filesystem.Filesystem/{method}", request, UNARY)

    def start(self, script):
        request = frame({"process": {"cmd": "sh", "args": ["-c", script]}})
        return self.begin("POST", "/process.Process/Start", request, STREAM)

    def run(self, script):
        *events, end, last = messages(self.start(script).getresponse())
        pieces = [event["event"]["data"] for event in events[1:]]
        text = "".join(base64.b64decode(*piece.values()).decode() for piece in pieces)
        assert (end["event"]["end"]["exitCode"], last) == (0, {}), (text, end, last)
        return text
