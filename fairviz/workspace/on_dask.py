"""Runs side by side, on Dask distributed."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step

WORKER_WAIT_SECONDS = 30
Key = TypeVar("Key")


def _hold(dataset: Dataset) -> Dataset:
    return dataset


def run_on_dask(
    work: Callable[..., bytes],
    dataset: Dataset,
    tasks: Mapping[Key, tuple[object, ...]],
    scheduler: str,
    progress: Progress,
) -> Iterator[tuple[Key, bytes]]:
    """`work(dataset, *task)` for each task, as they finish."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install fairviz with its extra: pip install ".[cluster]".') from error

    if not tasks:
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # The result of a task, where scattered data would be lost with its worker. Each worker fetches it once.
        shared = client.submit(_hold, dataset, key=f"dataset-{dataset.fingerprint}-{dataset.details_hash}")
        futures = {client.submit(work, shared, *task, pure=False): key for key, task in tasks.items()}
        progress(Step("Waiting for a Dask worker", 0))
        try:
            # After submitting, since an adaptive cluster starts workers only for waiting tasks.
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{scheduler} has no workers. Start one: dask worker {scheduler}") from error
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
            progress(Step(f"Run {done} of {len(tasks)}", done / len(tasks)))
            yield futures[future], future.result()
