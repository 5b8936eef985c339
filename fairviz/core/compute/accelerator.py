"""The jobs of `host.py` in torch. Blocks stay on the device; only what is selected comes back."""

from collections.abc import Iterator
from contextlib import nullcontext

import numpy as np
import torch

from fairviz.core.arrays import EMPTY, Array
from fairviz.core.compute.factors import Factors, Survey
from fairviz.core.progress import Progress, Step

# A block is sorted and ranked, so a cell costs far more than its own four bytes.
BYTES_PER_CELL = 96
MAX_BLOCK_CELLS = 2**28


class Accelerator:
    def __init__(self, device: str) -> None:
        self.device = torch.device(device)

    def top_items(self, factors: Factors, depth: int, progress: Progress) -> tuple[Array, Array]:
        items = self._put(np.full((len(factors.users), depth), EMPTY, np.int32))
        scores = torch.full(items.shape, -torch.inf, device=self.device)
        width = min(depth, len(factors.items))
        for rows, block in self._score_blocks(factors, "Scoring", progress):
            # `topk` would break ties at random.
            ordered, order = block.sort(dim=1, descending=True, stable=True)
            scores[rows, :width] = ordered[:, :width]
            items[rows, :width] = order[:, :width]
        return items.masked_fill(scores == -torch.inf, EMPTY).cpu().numpy(), scores.cpu().numpy()

    def survey(self, factors: Factors, depth: int, knot_ranks: Array, n_fans: int, progress: Progress) -> Survey:
        n_items = len(factors.items)
        no_fan = 1 << 62
        columns = self._put(n_items - np.clip(knot_ranks, 1, np.maximum(factors.choices(), 1)[:, None]))
        knots = torch.empty(columns.shape, device=self.device)
        fans = torch.full((n_fans, n_items), no_fan, device=self.device)
        for rows, block in self._score_blocks(factors, "Ranking", progress):
            ascending = block.sort(dim=1).values
            knots[rows] = ascending.gather(1, columns[rows])
            ranks = n_items - torch.searchsorted(ascending, block)
            users = torch.arange(rows.start, rows.stop, device=self.device)[:, None]
            entries = (ranks * 2**32 + users).masked_fill(block == -torch.inf, no_fan)
            fans = torch.cat([fans, entries]).topk(n_fans, dim=0, largest=False).values
        best = torch.where(fans == no_fan, EMPTY, fans % 2**32).T.contiguous()
        return Survey(*self.top_items(factors, depth, progress), knots.cpu().numpy(), best.int().cpu().numpy())

    def close_pairs(self, unit: Array, min_cosine: float) -> Iterator[tuple[Array, Array]]:
        vectors = self._put_exact(unit)
        height = self._block_height(len(unit))
        for start in range(0, len(unit), height):
            close = (self._products(vectors[start : start + height], vectors[start:]) >= min_cosine).triu(1)
            first, second = (close.nonzero() + start).int().T.contiguous().cpu().numpy()
            yield first, second

    def _put_exact(self, factor: Array) -> torch.Tensor:
        """A caller's TF32 or autocast would reorder lists and lose pairs. Neither touches float64, which MPS lacks."""
        is_coarse = self.device.type != "mps" and not self._has_full_float32()
        return self._put(factor.astype(np.float64) if is_coarse else factor)

    def _products(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        with torch.autocast("mps", enabled=False) if self.device.type == "mps" else nullcontext():
            return (first @ second.T).float()

    def _has_full_float32(self) -> bool:
        try:
            return torch.get_float32_matmul_precision() == "highest" and not torch.is_autocast_enabled(self.device.type)
        except RuntimeError:
            return False  # torch declines to answer once a precision was set for a single backend.

    def _put(self, array: Array) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def _free_bytes(self) -> int:
        if self.device.type == "cuda":
            return torch.cuda.mem_get_info(self.device)[0]
        if self.device.type == "mps":
            return torch.mps.recommended_max_memory() - torch.mps.driver_allocated_memory()
        return 2**30

    def _block_height(self, width: int) -> int:
        return max(min(self._free_bytes() // BYTES_PER_CELL, MAX_BLOCK_CELLS) // max(width, 1), 1)

    def _score_blocks(self, factors: Factors, stage: str, progress: Progress) -> Iterator[tuple[slice, torch.Tensor]]:
        users = self._put_exact(factors.users)
        items = self._put_exact(factors.items)
        withheld = self._put(~factors.offered)
        seen_users, seen_items = (self._put(part.astype(np.int64)) for part in factors.seen_in(0, len(users)))
        height = self._block_height(len(items))
        for start in range(0, len(users), height):
            progress(Step(stage, start / len(users)))
            stop = min(start + height, len(users))
            block = self._products(users[start:stop], items).masked_fill_(withheld, -torch.inf)
            seen = slice(factors.seen.indptr[start], factors.seen.indptr[stop])
            block[seen_users[seen] - start, seen_items[seen]] = -torch.inf
            yield slice(start, stop), block
