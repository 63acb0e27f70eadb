"""A TCP relay between two loopback ports, which a test can break in the ways that a network does.

TCP never loses bytes from the middle of a stream. So the bytes that a relay holds back are
delivered after heal(), unless the connection was reset first."""

import contextlib
import socket
import threading


class Direction:
    """One way through a relay. `edit` sees each chunk as it arrives, and returns what to send."""

    def __init__(self):
        self.open = threading.Event()
        self.open.set()
        self.edit = lambda chunk: chunk


def shut(*sockets):
    """Unlike close(), this wakes a thread that waits on them."""
    for end in sockets:
        with contextlib.suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)


def in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


class Relay:
    def __init__(self, ports, target_port):
        self.port = ports.take()
        self.address = f"127.0.0.1:{self.port}"
        self.target_port = target_port
        self.requests = Direction()
        self.replies = Direction()
        self.accepted = 0
        self._sockets = set()
        self._listener = None
        self.heal()

    def heal(self):
        self.requests.open.set()
        self.replies.open.set()
        if self._listener is None:
            self._listener = socket.create_server(("127.0.0.1", self.port))
            self._acceptor = in_background(self._accept, self._listener)

    def blackhole(self):
        """Passes nothing on, not even the closing of a connection."""
        self.requests.open.clear()
        self.replies.open.clear()

    def hold_replies(self):
        self.replies.open.clear()

    def reset(self):
        """Ends the connections that are open, and drops what they hold."""
        shut(*self._sockets.copy())

    def cut(self):
        """Resets, and refuses new connections."""
        if self._listener is not None:
            shut(self._listener)
            self._acceptor.join()
            self._listener.close()
            self._listener = None
        self.reset()
        self.requests.open.set()
        self.replies.open.set()

    def translate(self, real, seen):
        """Has the client see the text `seen` wherever the server has `real`, of the same length."""
        assert len(real) == len(seen)
        real, seen = real.encode(), seen.encode()
        edit_request, edit_reply = self.requests.edit, self.replies.edit
        self.requests.edit = lambda chunk: edit_request(chunk).replace(seen, real)
        self.replies.edit = lambda chunk: edit_reply(chunk).replace(real, seen)

    def at_request(self, text, fault):
        """Calls `fault` just before the next request that holds `text` would pass.

        Returns a function that tells whether it has.
        """
        struck = threading.Event()

        def look(chunk):
            if text.encode() in chunk and not struck.is_set():
                fault()
                struck.set()
            return chunk
        self.requests.edit = look
        return struck.is_set

    def _accept(self, listener):
        with contextlib.suppress(OSError):
            while True:
                near, _ = listener.accept()
                self.accepted += 1
                self._sockets.add(near)
                in_background(self._serve, near)

    def _serve(self, near):
        with near, socket.socket() as far, contextlib.suppress(OSError):
            far.connect(("127.0.0.1", self.target_port))
            self._sockets.add(far)
            back = in_background(self._pump, far, near, self.replies)
            self._pump(near, far, self.requests)
            back.join()
        self._sockets -= {near, far}

    @staticmethod
    def _pump(source, sink, direction):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while chunk := source.recv(1 << 16):
                chunk = direction.edit(chunk)
                direction.open.wait()
                sink.sendall(chunk)
        direction.open.wait()
        shut(source, sink)


class Route:
    """Several relays, such as one to each master, which break and heal together."""

    def __init__(self, relays):
        self.relays = relays
        self.addresses = ",".join(relay.address for relay in self.relays)

    def __getattr__(self, action):
        return lambda *arguments: [getattr(relay, action)(*arguments) for relay in self.relays]
