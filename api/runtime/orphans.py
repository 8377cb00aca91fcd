"""Keep a server's processes from outliving it, even when it ends by `kill -9`."""

import os
import threading
import time
from collections.abc import Callable


def exit_with_parent(parent_pid: int, clean_up: Callable[[], None] = lambda: None) -> None:
    """Start a thread that ends this process as soon as its parent has ended."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        clean_up()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
