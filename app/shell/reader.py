"""Reading samples for a panel, even while the worker is in the middle of an analysis."""

import threading
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QThread, Signal

from beliefscope.core.errors import BeliefscopeError
from beliefscope.core.io.source import Source


class Reader(QThread):
    """Each client has at most one request waiting, and the latest to be made goes first."""

    failed = Signal(object)  # BeliefscopeError
    _answered = Signal(object, object)

    def __init__(self, source: Source, parent: QObject) -> None:
        super().__init__(parent)
        self._source = source
        self.owed = 0
        self._changed = threading.Condition()
        self._requests: dict[Callable[[Any], None], Callable[[Source], Any]] = {}
        self._stopped = False
        self._answered.connect(self._deliver)

    def ask(self, client: Callable[[Any], None], read: Callable[[Source], Any]) -> None:
        """`client` is called with the result, in the window's thread."""
        with self._changed:
            if self._requests.pop(client, None) is None:
                self.owed += 1
            self._requests[client] = read
            self._changed.notify()
        if not self._stopped:
            self.start()

    def stop(self) -> None:
        """No client is called after this."""
        with self._changed:
            self._stopped = True
            self._changed.notify()
        self.wait()

    def run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._requests or self._stopped)
                if self._stopped:
                    return
                client, read = self._requests.popitem()
            try:
                self._answered.emit(client, read(self._source))
            except BeliefscopeError as error:
                self.failed.emit(error)
                self._answered.emit(None, None)

    def _deliver(self, client: Callable[[Any], None] | None, result: object) -> None:
        self.owed -= 1
        if client and not self._stopped:
            client(result)
