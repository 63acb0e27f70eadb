"""A fake leader whose messages a test chooses, for timings that a real failover seldom produces."""

import socket

from native import Link, messages, model
from processes import TIMEOUT_S


class Term(Link):
    """The leader's end of a link."""

    def __init__(self, connection, counter):
        self.socket = connection
        self.socket.settimeout(TIMEOUT_S)
        self.epoch = model().Epoch(store=1, counter=counter)

    def tell(self, body):
        self.send(body, epoch=self.epoch)

    def answer(self, name, body):
        """Waits for a request of that name, and replies with `body`."""
        self.send(body, self.receive_until(name).request_id, self.epoch)


class ScriptedLeader:
    def __init__(self):
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(TIMEOUT_S)
        self.url = f"spark://127.0.0.1:{self.listener.getsockname()[1]}"
        self.terms = []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for link in (self.listener, *self.terms):
            link.close()

    def accept(self):
        """Waits for a client, and tells it of a new epoch."""
        term = Term(self.listener.accept()[0], len(self.terms) + 1)
        self.terms.append(term)
        term.tell(messages().Hello(process_id=1))
        term.tell(messages().MasterChanged(url=self.url))
        return term
