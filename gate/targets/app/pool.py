"""Start an application's processes, and keep the warm ones for the next case."""

import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

from gate.core.errors import NoAnswer
from gate.core.programs import App
from gate.protocols.endpoint import Endpoint
from gate.system.applications import Instance, Launch, has_fixed_port, new_instance
from gate.targets.app import environment
from gate.targets.app.inputs import Opening
from gate.targets.app.listener import Listener, new_token
from gate.targets.app.stand_ins import StandIns
from gate.targets.client import NOT_RUN

_BRIEF_VISIT = 0.1  # seconds


@dataclass(frozen=True, eq=False, slots=True)
class Worker:
    """A process, and the token by which the listener knows its requests."""

    instance: Instance
    launch: Launch
    token: str
    model_url: str
    stand_ins: StandIns


class Pool:
    """A worker serves one case at a time, so that every request is known to be that case's."""

    def __init__(
        self,
        app: App,
        endpoint: Endpoint,
        listener: Listener,
        keys: Collection[str],
        vendors: set[str],
    ) -> None:
        self._app, self._endpoint, self._listener, self._keys = app, endpoint, listener, keys
        self.vendors = vendors  # those whose SDKs it is taken to use
        self._in_files = environment.names_in_env_files(app.folder)
        self._changed = threading.Condition()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._seconds_to_start = 0.0
        self._served = 0  # visits, by all workers
        self._is_closed = False

    def take(self, opening: Opening, *, fresh: bool = False) -> Worker:
        """Give a warm worker. Another is started only once waiting has cost as much as that."""
        launch = opening.launch(self._app)
        with self._changed:
            if has_fixed_port(self._app):
                self._changed.wait_for(lambda: not self._busy or self._is_closed)
            elif not self._app.command and not fresh:
                self._wait_for_one(launch)
            if self._is_closed:
                raise NoAnswer(NOT_RUN)
            worker = next((each for each in self._idle if each.launch == launch), None)
            if worker and not fresh:
                self._idle.remove(worker)
            else:
                if self._idle:  # it has served before, or has another case's variables
                    self._idle.pop(0).instance.end()
                worker = self._new_worker(opening, launch)
            self._busy.add(worker)
            return worker

    def give_back(self, worker: Worker) -> None:
        worker.stand_ins.on_call = lambda name, arguments: None
        if not worker.instance.is_reusable or worker.stand_ins.escaped:
            worker.instance.end()
        with self._changed:
            self._busy.discard(worker)
            self._served += 1
            self._seconds_to_start = max(self._seconds_to_start, worker.instance.seconds_to_start)
            if worker.instance.is_reusable:
                self._idle.append(worker)
            self._changed.notify_all()

    def end_idle(self) -> None:
        with self._changed:
            workers, self._idle = self._idle, []
        for worker in workers:
            worker.instance.end()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            workers = [*self._idle, *self._busy]
            self._changed.notify_all()
        for worker in workers:
            worker.instance.end()

    def _wait_for_one(self, launch: Launch) -> None:
        """Where visits are brief, they wait for no model, and more copies would be no faster."""
        while True:
            started, served = time.monotonic(), self._served
            if self._changed.wait_for(lambda: self._need_not_wait(launch), self._patience()):
                return
            if (self._served - served) * _BRIEF_VISIT <= time.monotonic() - started:
                return

    def _need_not_wait(self, launch: Launch) -> bool:
        will_come = any(each.launch == launch for each in self._busy)
        is_there = any(each.launch == launch for each in self._idle)
        return self._is_closed or is_there or not will_come

    def _patience(self) -> float:
        # Workers that start together share the cores, so each new one costs more than the last.
        return self._seconds_to_start * len(self._busy)

    def _new_worker(self, opening: Opening, launch: Launch) -> Worker:
        token = new_token()
        address = self._listener.address_of(token)
        model_url = environment.model_url(address)
        filled = opening.launch_at(self._app, model_url)
        endpoint, own = self._endpoint, dict(filled.env)
        model = environment.model_variables(
            address, endpoint, self._keys, self.vendors, self._in_files
        )
        variables = environment.variables_for(self._app, address, endpoint, model, own)
        stand_ins = self._listener.stand_ins[token] = StandIns(self._app.stand_ins or {})
        instance = new_instance(self._app, list(filled.words), variables)
        return Worker(instance, launch, token, model_url, stand_ins)
