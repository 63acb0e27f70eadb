"""Small web servers: one that stands in for an app's UI, and a front proxy."""

import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from processes import TIMEOUT_S


class Site(ThreadingHTTPServer):
    """`pages` maps a path to the bytes of a whole reply, or to a function that is given the
    handler. `heard` has each request's line, headers and body."""

    request_queue_size = 256

    def __init__(self, pages):
        site = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                site.heard.append(f"{self.requestline}\n{self.headers}{self.body.decode()}")
                page = site.page_at(self.path.split("?")[0])
                with suppress(ConnectionError):
                    page(self) if callable(page) else self.wfile.write(page)

            do_GET = do_HEAD = do_POST = do_OPTIONS = serve

        super().__init__(("127.0.0.1", 0), Handler)
        self.pages = pages
        self.heard = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01]).start()

    def page_at(self, path):
        return self.pages.get(path, reply("404 Not Found"))

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def reply(status, body="", **headers):
    lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.0 {status}\r\n{lines}\r\n{body}".encode()


class FrontProxy(Site):
    """Serves the web port `self.port` under /spark, and rewrites nothing in the replies."""

    PREFIX = "/spark"

    def __init__(self):
        super().__init__({})
        self.port = None
        self.url += self.PREFIX

    def page_at(self, path):
        return self.forward if path.startswith(f"{self.PREFIX}/") else super().page_at(path)

    def forward(self, handler):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)) as connection:
            connection.request(handler.command, handler.path.removeprefix(self.PREFIX),
                               handler.body or None, handler.headers)
            answer = connection.getresponse()
            lines = "".join(f"{name}: {value}\r\n" for name, value in answer.getheaders()
                            if name != "Transfer-Encoding")
            handler.wfile.write(f"HTTP/1.0 {answer.status} -\r\n{lines}\r\n".encode()
                                + answer.read())
