"""The 2-D map of the items. It is for the eye only: no figure is computed from it."""

import io
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numba
import numpy as np
from scipy import sparse

from fairviz.core.arrays import Array, unit_rows
from fairviz.core.compute.device import backend, choose_device
from fairviz.core.compute.factors import Factors
from fairviz.core.disk_cache import DiskCache, cache_folder
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step, silent

NEIGHBOURS = 15
# With fewer distinct points UMAP has no neighbourhoods to keep, and PCA stands in.
MIN_POINTS = 30
LAYOUTS = DiskCache("layouts", 100)


def pca_layout(vectors: Array) -> Array:
    sample = unit_rows(vectors[:: max(len(vectors) // 4000, 1)])
    axes = np.linalg.svd(sample - sample.mean(axis=0), full_matrices=False)[2][:2]
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))[:, None]
    along = vectors @ axes.T.astype(vectors.dtype) / np.where(lengths > 0, lengths, 1)
    return np.pad(along - sample.mean(axis=0) @ axes.T, ((0, 0), (0, 2 - len(axes)))).astype(np.float32)


def _import_umap() -> ModuleType:
    try:
        return import_module("umap")
    except RuntimeError:
        # UMAP asks numba for a cache as it is imported, which a read-only install and home cannot give.
        numba.config.CACHE_DIR = str(cache_folder("numba"))  # type: ignore[attr-defined]
        return import_module("umap")


def umap_layout(vectors: Array) -> Array:
    """Items with the same direction share a point. The first import of UMAP takes about a minute."""
    distinct, rows = np.unique(unit_rows(vectors).astype(np.float32), axis=0, return_inverse=True)
    if len(distinct) < MIN_POINTS:
        return pca_layout(vectors)
    itself = sparse.eye_array(len(distinct), dtype=bool, format="csr")
    factors = Factors(distinct, distinct, itself, np.ones(len(distinct), bool))
    neighbours, cosines = backend(choose_device()).top_items(factors, NEIGHBOURS - 1, silent)
    # UMAP expects each point to be its own first neighbour.
    neighbours = np.column_stack([np.arange(len(distinct), dtype=np.int32), neighbours])
    distances = np.pad(np.clip(1 - cosines, 1e-6, None), ((0, 0), (1, 0)))
    start = pca_layout(distinct)
    start += np.random.default_rng(0).normal(0, 1e-3, start.shape)
    reducer = _import_umap().UMAP(
        NEIGHBOURS,
        precomputed_knn=(neighbours, distances),
        init=start,
        n_epochs=200,
        random_state=0,
        n_jobs=1,
        compatibility_layout=True,
    )
    points = reducer.fit_transform(distinct)
    return points[rows.ravel()].astype(np.float32) if np.isfinite(points).all() else pca_layout(vectors)


def cached_umap_layout(vectors: Array, key: str, progress: Progress) -> Array:
    """UMAP in a process of its own, so that its import never stalls a server. Kept on disk under `key`."""
    known = LAYOUTS.read(f"{key}.npy", lambda content: np.load(io.BytesIO(content)).reshape(len(vectors), 2))
    if known is not None:
        return known
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch) / "layout.npy"
        source = Path(scratch) / "vectors.npy"
        np.save(source, vectors)
        command = [sys.executable, "-W", "ignore", "-m", __name__, str(source), str(draft)]
        log = Path(scratch) / "errors.txt"
        settings = os.environ | {"PYTHONSAFEPATH": "1"}
        with log.open("wb") as errors, subprocess.Popen(command, env=settings, stderr=errors) as process:
            try:
                while process.poll() is None:
                    progress(Step("Laying out the map with UMAP", 0))
                    time.sleep(0.2)
            finally:
                process.kill()
        if process.returncode:
            said = log.read_text(errors="replace").strip().rpartition("\n")[2][:200]
            reason = said or f"it ended with code {process.returncode}"
            raise InputError(f"UMAP could not run ({reason}), so the map stays in PCA.")
        LAYOUTS.write(f"{key}.npy", draft.read_bytes())
        return np.load(draft)


if __name__ == "__main__":
    np.save(sys.argv[2], umap_layout(np.load(sys.argv[1])))
