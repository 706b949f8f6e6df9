"""Writes one search into MLflow. Every step may be repeated after a failure or a kill.

Arguments are plain values: they cross a process boundary, and may wait in a file.
"""

from collections.abc import Mapping
from contextlib import nullcontext, suppress
from typing import Any

from automl_elm.errors import InputError
from automl_elm.registry.names import CHALLENGER, CHAMPION
from automl_elm.tracking import database, file_writer, tags
from automl_elm.tracking.location import Store, cause
from automl_elm.tracking.writer import Files, Point, Writer, now


def open_writer(store: Store, experiment: str) -> Writer:
    database.prepare(store)
    if file_writer.can_write(store, experiment):
        return file_writer.FileWriter(store, experiment)
    from automl_elm.tracking.client_writer import ClientWriter

    return ClientWriter(store, experiment)


class Recorder:
    is_open = False

    def perform(self, step: str, arguments: Mapping[str, Any]) -> Any:
        """Raises InputError if the store refuses, and ConnectionError if it may work later."""
        try:
            with nullcontext() if step == "open" else self._writer.step():
                return getattr(self, step)(**arguments)
        except InputError:
            raise
        except Exception as error:
            self.is_open = False
            raise ConnectionError(cause(error)) from error

    def open(
        self,
        uri: str,
        search_id: str,
        experiment: str,
        run_name: str,
        params: dict[str, str],
        run_tags: dict[str, str],
        started: int,
    ) -> str:
        """Start the search's parent run, or take it up again, and return its id."""
        self._release()
        self._writer = writer = open_writer(Store(uri), experiment)
        self.logged: set[str | None] = set()
        self.half_logged: dict[str | None, str] = {}
        with writer.step():
            if earlier := writer.runs_tagged(tags.SEARCH, search_id):
                self.run_id, known = earlier[0].id, earlier[0].params
                self._take_up()
            else:
                origin = run_tags | {tags.SEARCH: search_id}
                self.run_id, known = writer.create_run(run_name, started, origin), {}
            self.is_open = True
            # A param cannot change, so what a resumed search sets anew becomes a tag.
            changed = {f"resumed.{k}": v for k, v in params.items() if known.get(k, v) != v}
            new = {key: value for key, value in params.items() if key not in known}
            writer.log(self.run_id, new, run_tags | changed, [])
        return self.run_id

    def log_trial(
        self,
        number: str,
        run_name: str,
        status: str,
        started: int,
        ended: int,
        params: dict[str, str],
        run_tags: dict[str, str],
        series: dict[str, list[tuple[int, float]]],
    ) -> None:
        if number in self.logged:
            return
        if number not in self.half_logged:
            run_tags = run_tags | {tags.PARENT: self.run_id, tags.TRIAL: number}
            self.half_logged[number] = self._writer.create_run(run_name, started, run_tags)
        run_id = self.half_logged[number]
        points = [Point(key, value, ended, step) for key in series for step, value in series[key]]
        self._writer.log(run_id, params, {}, points)
        self._writer.set_status(run_id, status, ended)
        self.logged.add(number)
        del self.half_logged[number]

    def log_files(self, files: dict[str, bytes]) -> None:
        self._writer.log_files(self.run_id, files)

    def register(
        self,
        name: str,
        files: dict[str, bytes],
        params: dict[str, str],
        version_tags: dict[str, str],
        metrics: dict[str, float],
    ) -> int:
        """Log the model and make it a version, unless this search has done so before."""

        def files_of(model_id: str) -> Files:
            ids = f"model_id: {model_id}\nmodel_uuid: {model_id}\nrun_id: '{self.run_id}'\n"
            return files | {"MLmodel": files["MLmodel"] + ids.encode()}

        made = self._writer.versions_by_tag(name, self.run_id, tags.GRAPH)
        if not (version := made.get(version_tags[tags.GRAPH])):
            points = [Point(key, value, now(), 0) for key, value in metrics.items()]
            model = self._writer.log_model(self.run_id, files_of, params, points)
            version = self._writer.create_version(name, self.run_id, model, version_tags)
        self._give_alias(name, version)
        return version

    def close(self, status: str, ended: int) -> None:
        for run_id in self.half_logged.values():
            self._writer.set_status(run_id, "KILLED", ended)
        self._writer.set_status(self.run_id, status, ended)
        self.is_open = False

    def abandon(self) -> None:
        """Let go of the store. A search that is still open has lost its process."""
        if self.is_open:
            with suppress(InputError, ConnectionError):
                self.perform("close", {"status": "KILLED", "ended": now()})
        self._release()

    def _release(self) -> None:
        if hasattr(self, "_writer"):
            self._writer.release()

    def _take_up(self) -> None:
        for child in self._writer.runs_tagged(tags.PARENT, self.run_id):
            if child.status == "RUNNING":
                self.half_logged[child.tags.get(tags.TRIAL)] = child.id
            else:
                self.logged.add(child.tags.get(tags.TRIAL))
        self._writer.set_status(self.run_id, "RUNNING", None)

    def _give_alias(self, name: str, version: int) -> None:
        """The first version is the champion, the newest after it the challenger."""
        aliases = self._writer.aliases(name)
        champion, challenger = aliases.get(CHAMPION, 0), aliases.get(CHALLENGER, 0)
        if version == 1 and not champion:
            self._writer.set_alias(name, CHAMPION, version)
        elif version > max(champion, challenger):
            self._writer.set_alias(name, CHALLENGER, version)
