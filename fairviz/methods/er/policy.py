"""ER's ranking policy: Plackett-Luce over the model's score plus a residual that starts at zero."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from fairviz.core.arrays import Array

SPARE_NOISE = 2**21


class OffsetResidual(nn.Module):
    """One learned offset for each item. The residual of an item that is not `trained` stays 0."""

    def __init__(self, trained: Tensor) -> None:
        super().__init__()
        self.trained = trained
        self.offsets = nn.Parameter(torch.zeros(len(trained)))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        return self.offsets.index_select(0, items.ravel()).view_as(items)


class NeuralResidual(OffsetResidual):
    """The offset plus the paper's NCF scorer: an element-wise product beside an MLP of 128, 64 and 32."""

    def __init__(self, trained: Tensor, user_vectors: Array, item_vectors: Array, seed: int) -> None:
        super().__init__(trained)
        self.users = nn.Parameter(torch.tensor(user_vectors))
        self.items = nn.Parameter(torch.tensor(item_vectors))
        width = user_vectors.shape[1]
        random = torch.Generator().manual_seed(seed)
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in ((2 * width, 128), (128, 64), (64, 32)))
        for name, weights in self.layers.named_parameters():
            if name.endswith("weight"):
                nn.init.kaiming_uniform_(weights, generator=random)
            else:
                nn.init.zeros_(weights)
        self.readout = nn.Parameter(torch.zeros(width + 32))

    def forward(self, users: Tensor, items: Tensor) -> Tensor:
        user, item = torch.broadcast_tensors(
            nn.functional.embedding(users, self.users), nn.functional.embedding(items, self.items)
        )
        hidden = torch.cat([user, item], dim=-1)
        for layer in self.layers:
            hidden = layer(hidden).relu()
        residual = super().forward(users, items) + torch.cat([user * item, hidden], dim=-1) @ self.readout
        return residual * self.trained[items]


def odds_of(logits: Tensor) -> Tensor:
    """exp(logits), scaled by row. Padding (−inf) gets 0; nothing else may underflow to it."""
    shifted = (logits - logits.amax(dim=-1, keepdim=True)).clamp(min=-50)
    return torch.where(logits > -torch.inf, shifted.exp(), 0)


class Noise:
    """exp(Gumbel) noise, read at random offsets from one long draw. Fresh draws cost a quarter of ER's time."""

    def __init__(self, largest: int, seed: int, device: torch.device) -> None:
        uniform = torch.rand(largest + SPARE_NOISE, generator=torch.Generator(device).manual_seed(seed), device=device)
        self._values = uniform.clamp_(1e-9, 1 - 1e-7).log_().neg_().reciprocal_()
        self._offsets = np.random.default_rng(seed)

    def take(self, *shape: int) -> Tensor:
        return self._values.narrow(0, int(self._offsets.integers(SPARE_NOISE)), math.prod(shape)).view(shape)


def log_probability_gradient(odds: Tensor, rankings: Tensor, filled: Tensor, factors: Tensor) -> Tensor:
    """Σ over samples of factor × ∂ log π(ranking) / ∂ logits (Eq. 9), as users × candidates.

    A ranked candidate gains 1. Every candidate loses its probability at each draw that it was still in, and
    each draw's denominator runs over all remaining candidates. `filled` masks the tail of short lists.
    """
    spread = odds.expand(len(rankings), -1, -1)
    ranked = spread.gather(-1, rankings) * filled
    # Summed from the small end: total minus the ranked would cancel to noise at low temperatures.
    unranked = spread.scatter(-1, rankings, spread.gather(-1, rankings) - ranked)
    remaining = ranked.flip(-1).cumsum(-1).flip(-1) + unranked.sum(-1, keepdim=True)
    draws = (filled / remaining.clamp(min=1e-30)).cumsum(-1)
    gradient = unranked.mul_(-draws[..., -1:] * factors[..., None])
    return gradient.scatter_add_(-1, rankings, (filled * (1 - ranked * draws)) * factors[..., None]).sum(0)


def reward_gradient(odds: Tensor, values: Tensor, filled: Tensor, n_samples: int, noise: Noise) -> Tensor:
    """An unbiased estimate of ∂ E[sum of a list's `values`] / ∂ logits (Eq. 10–12).

    Lists are sampled by Gumbel top-k, and each is judged against the mean of that user's other samples.
    """
    rankings = (odds * noise.take(n_samples, *odds.shape)).topk(filled.shape[1], dim=-1).indices
    rewards = (values.expand(n_samples, -1, -1).gather(-1, rankings) * filled).sum(-1)
    return log_probability_gradient(odds, rankings, filled, (rewards - rewards.mean(0)) / (n_samples - 1))


def inclusion(logits: Tensor, bars: Tensor, n_slots: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each candidate's chance to be in a sampled list, the slope of that chance in its logit, and better `bars`.

    A sampled list holds the candidates whose logit plus Gumbel noise passes a bar. The bar varies little between
    samples, so it is fixed where the chances sum to the list's length. Each call takes one Newton step towards that.
    """
    # The clamp leaves every candidate a little slope, so that an item far from all bars still learns which way to go.
    rates = (logits - bars).clamp_(-30, 3.5).exp_()
    misses = rates.neg().exp_()
    slopes = rates.mul_(misses)
    chances = misses.neg_().add_(1)
    shift = ((chances.sum(1, keepdim=True) - n_slots) / slopes.sum(1, keepdim=True).clamp_(min=1e-6)).clamp_(-1, 1)
    return chances.addcmul_(slopes, shift, value=-1), slopes, bars + shift


def expected_reward_gradient(slopes: Tensor, values: Tensor) -> Tensor:
    """What `reward_gradient` estimates, without the sampling. A candidate that enters pushes out one near the bar."""
    gradient = slopes * values
    return gradient.addcmul_(slopes, gradient.sum(1, keepdim=True) / slopes.sum(1, keepdim=True), value=-1)
