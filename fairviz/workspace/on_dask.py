"""A sweep on Dask distributed."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace

from fairviz.core.dataset import Dataset
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step
from fairviz.fairness.audit import Audit, run_audit
from fairviz.fairness.settings import Settings
from fairviz.methods.method import Method
from fairviz.methods.result import Mitigation
from fairviz.methods.run import run_mitigation
from fairviz.workspace.cache import read_fix, store_fix
from fairviz.workspace.packing import open_run, pack_run, restore_run
from fairviz.workspace.request import Request

WORKER_WAIT_SECONDS = 30


def _hold(dataset: Dataset) -> Dataset:
    return dataset


def _work(dataset: Dataset, settings: Settings, method: Method) -> bytes:
    return pack_run(run_mitigation(run_audit(dataset, settings), method))


def run_on_dask(
    dataset: Dataset, audits: Mapping[Request, Audit], scheduler: str, progress: Progress
) -> Iterator[tuple[Request, Mitigation]]:
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise InputError('--scheduler needs Dask. Install fairviz with its extra: pip install ".[cluster]".') from error

    missing = []
    for request, audit in audits.items():
        if (result := read_fix(audit, request.maker)) is None:
            missing.append(request)
        else:
            yield request, result
    if not missing:
        return
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Check the address.") from error
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # The result of a task, where scattered data would be lost with its worker. Each worker fetches it once.
        shared = client.submit(_hold, dataset, key=f"dataset-{dataset.fingerprint}-{dataset.details_hash}")
        futures = {
            client.submit(
                _work,
                shared,
                replace(audits[request].settings, device=request.settings.device),
                request.maker,
                pure=False,
            ): request
            for request in missing
        }
        progress(Step("Waiting for a Dask worker", 0))
        try:
            # After submitting, since an adaptive cluster starts workers only for waiting tasks.
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"{scheduler} has no workers. Start one: dask worker {scheduler}") from error
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):
            request = futures[future]
            result = restore_run(audits[request], request.maker, *open_run(future.result()))
            store_fix(audits[request], result)
            progress(Step(f"Run {done} of {len(missing)}", done / len(missing)))
            yield request, result
