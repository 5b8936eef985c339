"""Run by `test_devices.py`, in a process that has the pretend device."""

import numpy as np
import pandas as pd
import pytest
import torch

import fairviz
from fairviz.fairness import audit, settings
from fairviz.methods.registry import methods
from fairviz.training import training
from tests.builders import random_tables
from tests.pretend import DEVICE


@pytest.fixture
def data(monkeypatch):
    for module in (audit, settings, training):
        monkeypatch.setattr(module, "choose_device", lambda name: name)
    tables = random_tables(0)
    graph = pd.DataFrame({"head": tables["item_embeddings"]["item_id"], "relation": "in", "tail": ["a", "b"] * 12})
    return fairviz.load(**tables, knowledge_graph=graph)


def test_the_device_is_as_strict_as_a_real_one():
    there = torch.ones(2, device=DEVICE)
    with pytest.raises(RuntimeError, match="two devices"):
        there + torch.ones(2)
    with pytest.raises((RuntimeError, TypeError)):
        there.numpy()
    assert (there * 2).cpu().numpy().tolist() == [2, 2]


@pytest.mark.parametrize("method", methods())
def test_methods(data, method, short_er):
    cpu, other = (fairviz.mitigate(data, method, alpha=0.15, k=4, device=name) for name in ("cpu", DEVICE))
    assert np.array_equal(other.before.lists, cpu.before.lists)
    assert other.before.violating_pairs == cpu.before.violating_pairs > 0
    assert (other.device, other.bias_reduction) == (DEVICE, pytest.approx(cpu.bias_reduction, abs=0.15))


@pytest.mark.parametrize("model", training.MODELS)
def test_training(data, model):
    cpu, other = (fairviz.train(data, model, epochs=5, device=name) for name in ("cpu", DEVICE))
    assert np.allclose(other.dataset.similarity_vectors, cpu.dataset.similarity_vectors, atol=1e-3)
