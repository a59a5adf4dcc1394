"""Run tasks here, or on the workers of a Dask scheduler."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from gistmap import __version__
from gistmap.errors import InputError, missing_extra
from gistmap.feedback import Notice, Progress, count_of, inform, listening, warn

R = TypeVar("R")
_PATIENCE = 30


class Runner(Protocol):
    def __call__(self, work: Callable[..., R], tasks: Sequence[tuple[Any, ...]]) -> Iterator[R]:
        """Call `work` with each task's arguments, and yield the results in order."""


def run_here(work: Callable[..., R], tasks: Sequence[tuple[Any, ...]]) -> Iterator[R]:
    return (work(*task) for task in tasks)


@contextmanager
def runner(address: str | None, shared: Sequence[Path]) -> Iterator[Runner]:
    """Connect to the scheduler, if there is one. Its workers must see the `shared` paths."""
    if address is None:
        yield run_here
        return
    try:
        import distributed
    except ImportError:
        raise missing_extra("dask", "--scheduler") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        client = distributed.Client(address, timeout=_PATIENCE // 3, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from None

    def run(work: Callable[..., R], tasks: Sequence[tuple[Any, ...]]) -> Iterator[R]:
        futures = [client.submit(_reporting, work, task, pure=False) for task in tasks]
        while futures:
            try:
                result, warnings = futures.pop(0).result()
            except distributed.KilledWorker:
                raise InputError(
                    "Several workers died on the same part. Give them more memory, and run again."
                ) from None
            for message in warnings:
                warn(message)
            yield result

    with client:
        _check_workers(client, address, shared)
        yield run


def _check_workers(client: Any, address: str, shared: Sequence[Path]) -> None:
    try:
        client.wait_for_workers(1, timeout=_PATIENCE)
        views = client.run(_view, shared)
    except TimeoutError:
        raise InputError(f"The scheduler has no worker. Run `dask worker {address}`.") from None
    except ImportError:
        raise InputError(f"A worker lacks gistmap. Install {__version__} on each.") from None
    for worker, (version, unseen) in views.items():
        if version != __version__:
            raise InputError(f"The worker {worker} has gistmap {version}. Install {__version__}.")
        if unseen:
            raise InputError(
                f"The worker {worker} can't see {unseen[0]}. The texts, the model and the output "
                "must be on a disk that every machine mounts at the same path."
            )
    inform(f"Running on {count_of(len(views), 'worker')}.")


def _view(paths: Sequence[Path]) -> tuple[str, list[Path]]:
    return __version__, [path for path in paths if not path.exists()]


def _reporting(work: Callable[..., R], task: tuple[Any, ...]) -> tuple[R, list[str]]:
    heard: list[Notice | Progress] = []
    with listening(heard.append):
        result = work(*task)
    notices = (each for each in heard if isinstance(each, Notice))
    return result, [each.message for each in notices if each.level == "warning"]
