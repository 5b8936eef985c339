"""A sweep on Dask distributed."""

import warnings
from collections.abc import Iterator, Sequence

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step
from fairviz.fairness.audit import run_audit
from fairviz.methods.result import Mitigation
from fairviz.methods.run import check_request, run_mitigation
from fairviz.workspace.runs import Task, cached_run, pack_run, store_run, unpack_run

WORKER_WAIT_SECONDS = 30


def _hold(dataset: Dataset) -> Dataset:
    return dataset


def _work(dataset: Dataset, task: Task) -> bytes:
    return pack_run(run_mitigation(run_audit(dataset, task.settings), task.method))


def run_on_dask(
    dataset: Dataset, tasks: Sequence[Task], scheduler: str, progress: Progress
) -> Iterator[tuple[Task, Mitigation]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install fairviz with its extra: pip install ".[cluster]".') from error

    audits, missing = {task: run_audit(dataset, task.settings) for task in tasks}, []
    for task in tasks:
        check_request(audits[task], task.method)
        if (result := cached_run(audits[task], task)) is None:
            missing.append(task)
        else:
            yield task, result
    if not missing:
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # The result of a task, where scattered data would be lost with its worker. Each worker fetches it once.
        shared = client.submit(_hold, dataset, key=f"dataset-{dataset.fingerprint}")
        futures = {client.submit(_work, shared, task, pure=False): task for task in missing}
        progress(Step("Waiting for a Dask worker", 0))
        try:
            # After submitting, since an adaptive cluster starts workers only for waiting tasks.
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{scheduler} has no workers. Start one: dask worker {scheduler}") from error
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
            task = futures[future]
            result = unpack_run(future.result(), audits[task])
            store_run(result, task)
            progress(Step(f"Run {done} of {len(missing)}", done / len(missing)))
            yield task, result
