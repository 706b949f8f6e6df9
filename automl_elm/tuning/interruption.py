"""The first Ctrl-C or SIGTERM asks the search to wind up. A second one stops at once."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from automl_elm.errors import Notify


@contextmanager
def interruptible(notify: Notify) -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether the user has asked to stop."""
    is_asked = is_answered = False

    def handle(*_: object) -> None:
        nonlocal is_asked
        if is_asked:
            raise KeyboardInterrupt
        is_asked = True

    def is_interrupted() -> bool:
        nonlocal is_answered
        if is_asked and not is_answered:  # not in the handler, which may cut into another print
            is_answered = True
            notify("Interrupted: saving the best model so far. Interrupt again to stop at once.")
        return is_asked

    # Only the main thread may set handlers.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield is_interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
