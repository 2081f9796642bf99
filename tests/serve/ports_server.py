"""The server in the workspaces of ports.cjs. Each path answers in another way."""
import base64
import hashlib
import http.server
import json
import os
import time

CANNED = {
    "/until-close": b"HTTP/1.0 200 OK\r\n\r\nto the end",
    "/interim": b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nokEXTRA",
    "/cookies": b"HTTP/1.1 302 Found\r\nSet-Cookie: a=1\r\nSet-Cookie: b=2\r\nLocation: /x\r\n"
                b"Cache-Control: max-age=5\r\nContent-Length: 0\r\n\r\n",
    "/head": b"HTTP/1.1 200 OK\r\nContent-Length: 12345\r\n\r\n",
    "/unchanged": b"HTTP/1.1 304 Not Modified\r\nETag: x\r\n\r\n",
    "/refuse": b"HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n",
    "/short": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
    "/short-chunks": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n",
    "/silent": b"",
    "/not-http": b"SSH-2.0\r\n\r\n",
    "/two-lengths": b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "/long-head": b"HTTP/1.1 200 OK\r\nX: " + b"x" * 9000 + b"\r\n\r\n",
    "/unasked": b"HTTP/1.1 101 Switching\r\nUpgrade: x\r\n\r\n",
}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def pieces(self):
        if "Transfer-Encoding" in self.headers:
            while size := int(self.rfile.readline(), 16):
                yield self.rfile.read(size + 2)[:-2]
        left = int(self.headers.get("Content-Length", 0))
        while piece := self.rfile.read(min(left, 65536)):
            left -= len(piece)
            yield piece

    def begin_chunks(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def describe(self):
        """Its answer begins before it has read the body, at which it is slow at first."""
        self.begin_chunks()
        time.sleep(0.05)
        digest = hashlib.sha256()
        for piece in self.pieces():
            digest.update(piece)
        self.chunk(json.dumps({"target": self.path, "method": self.command,
                               "headers": {k.lower(): v for k, v in self.headers.items()},
                               "sha256": digest.hexdigest()}).encode())
        self.chunk(b"")

    def events(self):
        self.begin_chunks()
        self.chunk(b"first")
        while not os.path.exists("go"):
            time.sleep(0.05)
        self.chunk(b"second")
        self.chunk(b"")

    def flood(self):
        self.begin_chunks()
        try:
            while True:
                self.chunk(bytes(65536))
        except OSError:
            open("flood-ended", "w").close()

    def websocket(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.wfile.write(b"HTTP/1.1 101 Switching\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
                         b"Sec-WebSocket-Accept: %s\r\n\r\n\x81\x05hello"
                         % base64.b64encode(hashlib.sha1(key.encode()).digest()))
        while head := self.rfile.read(2):
            size = head[1] & 127
            more = self.rfile.read({126: 2, 127: 8}.get(size, 0))
            mask = self.rfile.read(4)
            data = self.rfile.read(int.from_bytes(more, "big") if more else size)
            plain = bytes(byte ^ mask[i % 4] for i, byte in enumerate(data))
            self.wfile.write(bytes([head[0], size]) + more + plain)
            if head[0] & 15 == 8:
                return

    def do_GET(self):
        self.close_connection = True
        if self.path in CANNED:
            self.wfile.write(CANNED[self.path])
        else:
            {"/events": self.events, "/flood": self.flood,
             "/socket": self.websocket}.get(self.path, self.describe)()

    do_HEAD = do_POST = do_PUT = do_GET


http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Handler).serve_forever()
