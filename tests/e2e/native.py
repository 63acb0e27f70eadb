"""A small blocking client of the native protocol, built from proto/*.proto alone."""

import contextlib
import functools
import importlib
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from processes import TIMEOUT_S, ROOT

MARK = 0xF5
HEADER = struct.Struct(">BI")
FRAME_LIMIT = 16 << 20


@functools.cache
def _compiled():
    names = ("model", "protocol", "records")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["protoc", f"--proto_path={ROOT}", f"--python_out={folder}",
                        *(ROOT / "proto" / f"{name}.proto" for name in names)], check=True)
        Path(folder, "proto", "__init__.py").touch()
        sys.path.insert(0, folder)
        try:
            return {name: importlib.import_module(f"proto.{name}_pb2") for name in names}
        finally:
            sys.path.remove(folder)


def model():
    return _compiled()["model"]


def messages():
    return _compiled()["protocol"]


def records():
    return _compiled()["records"]


def frame(payload):
    return HEADER.pack(MARK, len(payload)) + payload


def pack(body, request_id=0, epoch=None):
    """The frame of a Message around `body`, which is any type of its oneof."""
    fields = messages().Message.DESCRIPTOR.oneofs_by_name["body"].fields
    name = next(field.name for field in fields if field.message_type is body.DESCRIPTOR)
    message = messages().Message(request_id=request_id, epoch=epoch, **{name: body})
    return frame(message.SerializeToString())


def body_name(message):
    """The field that holds its body, such as "registered_application"."""
    return message.WhichOneof("body")


class Link:
    """A connection to a loopback port. It sends nothing by itself, not even Hello."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=TIMEOUT_S)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def send(self, body, request_id=0, epoch=None):
        self.socket.sendall(pack(body, request_id, epoch))

    def read(self, size):
        """Exactly `size` bytes. Raises EOFError once the other end has closed the link."""
        data = b""
        while len(data) < size:
            try:
                part = self.socket.recv(size - len(data))
            except ConnectionResetError:
                part = b""
            if not part:
                raise EOFError("the link was closed")
            data += part
        return data

    def receive(self):
        """The next Message."""
        mark, size = HEADER.unpack(self.read(HEADER.size))
        assert mark == MARK
        return messages().Message.FromString(self.read(size))

    def receive_until(self, name):
        """The next Message whose body is the field `name`. Those before it are dropped."""
        while True:
            message = self.receive()
            if body_name(message) == name:
                return message

    def wait_for_close(self):
        """Drops all that comes until the other end has closed the link."""
        with contextlib.suppress(EOFError):
            while True:
                self.read(1 << 16)

    def close(self):
        self.socket.close()
