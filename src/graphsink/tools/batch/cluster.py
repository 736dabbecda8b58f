"""Spreads a job over a Ray cluster. Ray reruns the files of a lost worker, and stamps skip those
that it had finished."""

import logging
import os
import pickle
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray

from graphsink.errors import Error, FileError, RunError
from graphsink.runtime.model import Model, loaded, open_image
from graphsink.tools.batch.job import LEFTOVERS, Folders, is_table
from graphsink.tools.batch.worker import Outcome, Worker

FILES_IN_TASK = 256
TASKS_FOR_WORKER = 4  # at least, where there are files enough, so that workers end together
RETRIES = 5  # of one task: a sample that kills every worker must end the job
RESUMING = "finished outputs are kept, and the same command goes on from there"


@dataclass(frozen=True)
class _Job:
    model: Any  # Ray's reference to the model's contents
    digest: str
    folders: Folders
    token: Path  # a file in the output folder, which a node with a folder of its own lacks
    most_rows: int | None
    threads: int


def run(
    address: str,
    model: Model,
    digest: str,
    folders: Folders,
    names: Sequence[str],
    most_rows: int | None,
    threads: int,
) -> Generator[Outcome, None, None]:
    """One outcome for each file, in no fixed order."""
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError, ImportError) as error:
        raise RunError(f"cannot join the Ray cluster at '{address}': {error}") from None
    token = folders.target / LEFTOVERS.replace("*", f"job-{os.urandom(6).hex()}")
    try:
        token.touch()
        contents = ray.put(loaded(model).contents())
        job = _Job(contents, digest, folders, token, most_rows, threads)
        for row in _dataset(job, names).iter_rows():
            if isinstance(reply := pickle.loads(row["reply"]), Error):
                raise reply
            yield from reply
    except ray.exceptions.RayError as error:
        raise RunError(f"the job on Ray stopped: {error}", hint=RESUMING) from None
    finally:
        ray.shutdown()
        for path in folders.target.glob(f"{token.stem}*"):  # also the counts of attempts
            path.unlink(missing_ok=True)


def _dataset(job: _Job, names: Sequence[str]) -> Any:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    cores = [int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"]]
    if not (workers := sum(count // job.threads for count in cores)):
        message = f"no node of the Ray cluster has {job.threads} CPUs for a worker"
        raise RunError(message, hint="add a node, or lower --threads")
    files = [name for name in names if not is_table(name)]
    step = min(FILES_IN_TASK, len(files) // (workers * TASKS_FOR_WORKER) + 1)
    step = max(step, job.most_rows or 1)
    tasks = [[name] for name in names if is_table(name)]
    tasks += [files[start : start + step] for start in range(0, len(files), step)]
    # A file's name need not be UTF-8, as Arrow's strings must.
    rows = [{"task": pickle.dumps(task)} for task in enumerate(tasks)]
    return ray.data.from_items(rows, override_num_blocks=len(rows)).map(
        _Actor,
        fn_constructor_args=[job],
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=min(workers, len(rows))),
        num_cpus=job.threads,
    )


class _Actor:
    """Loads the model once. Ray would bury an error in a traceback, so it travels as a reply."""

    def __init__(self, job: _Job) -> None:
        self._token = job.token
        self._worker: Worker | Error
        try:
            self._worker = _worker(job)
        except Error as error:
            node = ray.util.get_node_ip_address()
            self._worker = FileError(f"on Ray node {node}: {error.message}", hint=error.hint)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        return {"reply": pickle.dumps(self._run(*pickle.loads(row["task"])))}

    def _run(self, number: int, names: list[str]) -> list[Outcome] | Error:
        if isinstance(self._worker, Error):
            return self._worker
        # Ray Data reruns a lost task for ever, and Ray 2.64 drops the argument that limits this. So
        # each attempt adds a byte to a file, which only a killed worker leaves behind.
        attempts = self._token.with_stem(f"{self._token.stem}-{number}")
        with open(attempts, "ab") as file:
            lost = file.tell()
            file.write(b".")
        if lost > RETRIES:
            files = f"'{names[0]}'" + (f" to '{names[-1]}'" if len(names) > 1 else "")
            message = f"the job on Ray stopped: {lost} workers died while running {files}"
            return RunError(message, hint=RESUMING)
        outcomes = list(self._worker.run(names))
        attempts.unlink(missing_ok=True)
        return outcomes


def _worker(job: _Job) -> Worker:
    folders = job.folders
    if not (folders.source.is_dir() and job.token.exists()):
        message = f"'{folders.source}' and '{folders.target}' are not both shared with it"
        raise FileError(message, hint="mount both folders at the same paths on every node")
    image, external = ray.get(job.model)
    model = open_image(image, external, job.threads, "the model")
    loaded(model).check_runnable()
    return Worker(model, job.digest, folders, job.most_rows)
