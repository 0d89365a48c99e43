"""Run jobs on threads that an interrupt can leave behind."""

import threading
from collections import deque
from collections.abc import Callable, Iterable

Job = Callable[[], None]
Progress = Callable[[int, int], None]  # jobs done, and jobs in all


def run_jobs(jobs: Iterable[Job], workers: int, progress: Progress, on_exit: Job) -> None:
    """Return when all are done. `on_exit` runs in each worker as it ends."""
    waiting = deque(jobs)
    total = len(waiting)
    finished: list[None] = []
    crashes: list[BaseException] = []

    def work() -> None:
        try:
            while True:
                try:
                    job = waiting.popleft()
                except IndexError:
                    return
                job()
                finished.append(None)
        except BaseException as crash:
            crashes.append(crash)
            waiting.clear()
        finally:
            on_exit()

    threads = [threading.Thread(target=work, daemon=True) for _ in range(min(workers, total))]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                progress(len(finished), total)
                thread.join(0.1)
    finally:
        waiting.clear()
    if crashes:
        raise crashes[0]
    progress(total, total)
