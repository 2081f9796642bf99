"""Usage: holding.py SCENARIO"""

import json
import os
import re
import select
import sys

from calls import MIB
from e2b_calls import PATIENCE, UNARY, Workspace, begin, control, messages, outcome

INTERPRETER = {"E2b-Sandbox-Port": "49999"}
PADDING = [0] * 100000  # 300 KB of text, and 6 MiB when it is parsed


def resident():
    with open(f"/proc/{os.environ['FRONT']}/status") as status:
        return int(re.search(r"RssAnon:\s*(\d+)", status.read())[1]) / 1024


def check_growth(before, most):
    print(f"the front grew by {resident() - before:.1f} MiB")
    assert os.environ.get("REDOUBT_SANITIZED") or resident() - before < most


def await_line(response, text):
    while text not in (line := response.readline()):
        assert line


def results():
    box, before, calls = Workspace(), resident(), []
    code = 'display("x" * 7000000); print("shown", flush=True); import time; time.sleep(600)'
    for _ in range(3):
        context = box.call("POST", "/contexts", {}, INTERPRETER)[1]["id"]
        call = box.begin("POST", "/execute", {"code": code, "context_id": context}, INTERPRETER)
        calls.append(call.getresponse())
        await_line(calls[-1], b"shown")
    check_growth(before, 8)


def padded_code():
    """An answer that begins gives its body's memory back, so these must not begin."""
    box = Workspace()
    code = 'print("busy", flush=True); import time; time.sleep(600)'
    busy = box.begin("POST", "/execute", {"code": code}, INTERPRETER)
    running = busy.getresponse()
    await_line(running, b"busy")
    padded = box.begin("POST", "/execute", {"code": "1", "padding": PADDING}, INTERPRETER)
    plain = box.begin("POST", "/execute", {"code": "1"}, INTERPRETER)
    waiting = plain.getresponse()
    await_line(waiting, b"keepalive")
    assert not select.select([padded.sock], [], [], 1)[0]


def padded_lists():
    box = Workspace()
    for _ in range(8):
        next(messages(box.start("exec sleep 600 #" + "\1" * 90000).getresponse()))
    before = resident()
    unread = [box.begin("POST", "/process.Process/List", {"a": PADDING}, UNARY) for _ in range(8)]
    for connection in unread:
        assert select.select([connection.sock], [], [], PATIENCE)[0]
    check_growth(before, 28)


def unread_input():
    """Two clients have their whole shares in input that no command reads."""
    stuck = []
    for box in Workspace(), Workspace("bob"):
        for _ in range(2):
            output = messages(box.start("head -c 3; exec sleep 600").getresponse())
            process = next(output)["event"]["start"]
            request = {"process": process, "input": {"stdin": "A" * (2 * MIB - 100)}}
            stuck.append(box.begin("POST", "/process.Process/SendInput", request, UNARY))
            assert "data" in next(output)["event"]
    assert control("POST", "/sandboxes", {"padding": "x" * 100000}, "carol")[0] == 201


def mcp(method, id=1, **params):
    message = {"jsonrpc": "2.0", "id": id, "method": method, "params": params}
    headers = {"Authorization": "Bearer token-of-alice-0123456789"}
    return begin("POST", "/mcp", json.dumps(message), headers).getresponse()


def shell(command, **more):
    return mcp("tools/call", name="run_command", arguments={"command": command}, **more)


def padded_tools():
    assert outcome(mcp("ping", "x" * 1024))[1]["id"] == "x" * 1024
    status, answer = outcome(mcp("ping", "x" * MIB))
    assert status == 400 and "1 KiB" in answer["error"]["message"]
    calls = [shell("sleep 600", padding=PADDING) for _ in range(5)]
    assert [call.status for call in calls] == 4 * [200] + [503]


def forked_own():
    assert not outcome(shell("touch old"))[1]["result"]["isError"]
    (own,) = control("GET", "/v2/sandboxes")[1]
    assert control("POST", f"/sandboxes/{own['sandboxID']}/fork", {})[0] == 201
    assert not outcome(mcp("tools/call", name="reset"))[1]["result"]["isError"]
    assert outcome(shell("test -e old"))[1]["result"]["isError"]


globals()[sys.argv[1]]()
