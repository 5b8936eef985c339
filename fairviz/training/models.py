"""BPR, LightGCN, CKE and KGAT. Each ranks by a dot product of the vectors that `vectors` returns."""

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from fairviz.training.graphs import KnowledgeGraph, SparseMatrix

DIMENSIONS = 64


class BPR(nn.Module):
    """Matrix factorisation with the pairwise ranking loss (Rendle et al., 2009)."""

    weight_decay = 0.02

    def __init__(self, shape: tuple[int, int], graph: KnowledgeGraph | None, random: torch.Generator) -> None:
        super().__init__()
        self.n_users, self.n_items = shape
        self.random = random
        self.device = random.device
        self.nodes = self.new_weights(sum(shape), DIMENSIONS)

    def new_weights(self, *shape: int, spread: float = 0.1) -> nn.Parameter:
        return nn.Parameter(spread * torch.randn(*shape, generator=self.random, device=self.device))

    def see(self, interactions: sparse.csr_array) -> None:
        """Take the interactions that the model may propagate over."""

    def start_epoch(self) -> None:
        """Refresh whatever is held fixed during an epoch."""

    def vectors(self) -> torch.Tensor:
        """The users' rows, then the items'."""
        return self.nodes

    def side_loss(self, batch_size: int) -> torch.Tensor | float:
        return 0.0

    def loss(self, triplets: torch.Tensor, counted: torch.Tensor) -> torch.Tensor:
        """`triplets` is 3 × batch node numbers: a user, an item they took, and one they did not."""
        user, taken, other = _rows(self.vectors(), triplets)
        ranking = (functional.softplus((user * (other - taken)).sum(dim=1)) * counted).mean()
        size = _rows(self.nodes, triplets).square().sum() / triplets.shape[1]
        return ranking + self.weight_decay * size / 2 + self.side_loss(triplets.shape[1])


class LightGCN(BPR):
    """The mean of several rounds of neighbour averaging over the interaction graph (He et al., 2020)."""

    weight_decay = 0.001
    layers = 3

    def see(self, interactions: sparse.csr_array) -> None:
        links = sparse.block_array([[None, interactions], [interactions.T, None]], dtype=np.float32)
        scale = sparse.diags_array(np.maximum(links.sum(axis=1), 1) ** -0.5)
        self.neighbours = SparseMatrix(scale @ links @ scale, self.device)

    def vectors(self) -> torch.Tensor:
        total: torch.Tensor = self.nodes
        for _ in range(self.layers):
            total = self.nodes + self.neighbours @ total
        return total / (self.layers + 1)


class _TransR(BPR):
    """Entity vectors under TransR: in a relation's own space, head + relation lies near tail."""

    def set_up_relations(self, triples: np.ndarray, n_relations: int) -> None:
        self.facts = [
            torch.as_tensor(triples[triples[:, 1] == relation][:, [0, 2]].T.copy(), device=self.device)
            for relation in range(n_relations)
        ]
        self.n_facts = len(triples)
        self.shifts = self.new_weights(n_relations, DIMENSIONS)
        self.spaces = self.new_weights(n_relations, DIMENSIONS, DIMENSIONS, spread=DIMENSIONS**-0.5)

    def fact_loss(self, entities: torch.Tensor, batch_size: int) -> torch.Tensor:
        draws = {}
        for relation, facts in enumerate(self.facts):
            size = -(-batch_size * facts.shape[1] // self.n_facts)
            if size:
                picks = torch.randint(facts.shape[1], (2, size), generator=self.random, device=self.device)
                # The false tail is another tail of the same relation: a brand against a brand.
                draws[relation] = torch.stack([facts[0, picks[0]], facts[1, picks[0]], facts[1, picks[1]]])
        rows = _rows(entities, torch.cat(list(draws.values()), dim=1))
        gaps = []
        for relation, part in zip(draws, rows.split([d.shape[1] for d in draws.values()], dim=1), strict=True):
            head, tail, false_tail = part @ self.spaces[relation]
            shifted = head + self.shifts[relation]
            gaps.append((shifted - tail).square().sum(dim=1) - (shifted - false_tail).square().sum(dim=1))
        size_penalty = self.weight_decay * rows.square().sum() / rows.shape[1] / 2
        return functional.softplus(torch.cat(gaps)).mean() + size_penalty


class CKE(_TransR):
    """An item is its own factor plus its TransR entity vector (Zhang et al., 2016; structure only)."""

    def __init__(self, shape: tuple[int, int], graph: KnowledgeGraph | None, random: torch.Generator) -> None:
        assert graph is not None
        super().__init__(shape, graph, random)
        self.entities = self.new_weights(graph.n_entities, DIMENSIONS)
        self.set_up_relations(graph.triples, graph.n_relations)

    def vectors(self) -> torch.Tensor:
        return self.nodes + functional.pad(self.entities[: self.n_items], (0, 0, self.n_users, 0))

    def side_loss(self, batch_size: int) -> torch.Tensor:
        item_size = self.entities[: self.n_items].square().sum() / self.n_items
        return self.fact_loss(self.entities, batch_size) + self.weight_decay * item_size


class KGAT(_TransR):
    """Attentive propagation over interactions and facts together (Wang et al., 2019).

    Attention comes from the TransR spaces and is refreshed once an epoch. Layers use the bi-interaction
    aggregator, and the output joins every layer. A layer's output has a fixed length, which weight decay
    cannot shrink, so it is kept short. The layers' weights are stored large, which makes them learn slowly.
    """

    widths = (DIMENSIONS, 32, 16)
    dropout = 0.1
    layer_length = 0.5
    layer_pace = 0.1

    def __init__(self, shape: tuple[int, int], graph: KnowledgeGraph | None, random: torch.Generator) -> None:
        assert graph is not None
        super().__init__((shape[0], graph.n_entities), graph, random)
        self.n_items = shape[1]
        self.graph = graph
        self.layers = nn.ParameterList(
            self.new_weights(2, before, after, spread=before**-0.5 / self.layer_pace)
            for before, after in zip((DIMENSIONS, *self.widths), self.widths, strict=False)
        )
        # Interaction is one more relation, and every relation has an inverse.
        self.set_up_relations(np.empty((0, 3), np.int64), 2 * (graph.n_relations + 1))

    def see(self, interactions: sparse.csr_array) -> None:
        users, items = interactions.nonzero()
        facts = self.graph.triples[:, [0, 2]] + self.n_users
        links = [facts[self.graph.triples[:, 1] == relation] for relation in range(self.graph.n_relations)]
        links.append(np.column_stack([users, items + self.n_users]).astype(np.int64))
        links += [pairs[:, ::-1] for pairs in links]
        self.facts = [torch.as_tensor(pairs.T.copy(), device=self.device) for pairs in links]
        self.links = np.concatenate(links)
        self.n_facts = len(self.links)
        self.start_epoch()

    @torch.no_grad()
    def start_epoch(self) -> None:
        logits = []
        for facts, space, shift in zip(self.facts, self.spaces, self.shifts, strict=True):
            projected = self.nodes @ space
            query = torch.tanh(projected + shift)
            logits += [
                (_rows(query, heads) * _rows(projected, tails)).sum(dim=1) for heads, tails in facts.split(2**14, dim=1)
            ]
        weights = torch.cat(logits).clamp(-30, 30).exp().cpu().numpy()
        heads, tails = self.links.T
        shares = weights / np.bincount(heads, weights)[heads]
        self.attention = SparseMatrix(sparse.csr_array((shares, (heads, tails)), (len(self.nodes),) * 2), self.device)

    def vectors(self) -> torch.Tensor:
        kept = self.n_users + self.n_items
        state: torch.Tensor = self.nodes
        outputs = [state[:kept]]
        for depth, weights in enumerate(self.layers, 1):
            summed, multiplied = weights * self.layer_pace
            around = self.attention @ state
            if depth == len(self.layers):
                state = state[:kept]
                around = around[:kept]
            state = functional.leaky_relu((state + around) @ summed) + functional.leaky_relu(
                (state * around) @ multiplied
            )
            if torch.is_grad_enabled():
                alive = torch.rand(state.shape, generator=self.random, device=self.device) > self.dropout
                state = state * alive / (1 - self.dropout)
            outputs.append(self.layer_length * functional.normalize(state[:kept], dim=1))
        return torch.cat(outputs, dim=1)

    def side_loss(self, batch_size: int) -> torch.Tensor:
        return self.fact_loss(self.nodes, batch_size)


def _rows(matrix: torch.Tensor, numbers: torch.Tensor) -> torch.Tensor:
    # The gradient of `index_select` is several times cheaper than that of indexing.
    return matrix.index_select(0, numbers.ravel()).reshape(*numbers.shape, -1)


MODEL_CLASSES: dict[str, type[BPR]] = {"bpr": BPR, "lightgcn": LightGCN, "cke": CKE, "kgat": KGAT}
