"""The first Ctrl-C or SIGTERM asks the search to wind up. A second one stops at once."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from automl_elm.errors import Notify
from automl_elm.tracking.recording import Recording


@contextmanager
def interruptible(notify: Notify, recording: Recording) -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether the user has asked to stop.

    It is called often, so it also raises if MLflow has turned out to be unusable.
    """
    is_asked = is_answered = False

    def handle(*_: object) -> None:
        nonlocal is_asked
        if is_asked:
            raise KeyboardInterrupt
        is_asked = True

    def is_interrupted() -> bool:
        nonlocal is_answered
        recording.check()
        if is_asked and not is_answered:  # not in the handler, which may cut into another print
            is_answered = True
            recording.mark_interrupted()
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
