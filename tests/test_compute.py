from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy import sparse

import fairviz
from fairviz.core.compute import host
from fairviz.core.compute.accelerator import Accelerator
from fairviz.core.compute.device import available_devices, explain_full_device, one_torch_thread
from fairviz.core.compute.factors import Factors
from fairviz.core.compute.host import Host
from fairviz.core.lists import score_factors
from fairviz.core.progress import silent
from fairviz.core.scores import scores_for
from tests.builders import random_data

needs_gpu = pytest.mark.skipif(available_devices() == ("cpu",), reason="this machine has no CUDA or MPS device")


@pytest.fixture(scope="module")
def data():
    return random_data(0, 300, 900, 16)


def exact_ranks(data):
    scores = data.user_vectors.values @ data.item_vectors.values.T
    scores[data.seen.toarray()] = -np.inf
    return np.argsort(np.argsort(-scores)) + 1


@pytest.mark.parametrize("device", available_devices())
def test_torch_agrees_with_the_host(data, device):
    factors, cpu, torch_side = score_factors(data), Host(), Accelerator(device)
    assert np.mean(cpu.top_items(factors, 10, silent)[0] == torch_side.top_items(factors, 10, silent)[0]) > 0.999
    unit = factors.items / np.linalg.norm(factors.items, axis=1, keepdims=True)
    found = [np.concatenate(list(side.close_pairs(unit, 0.8)), axis=1) for side in (cpu, torch_side)]
    assert np.array_equal(*found)
    (best, _, knots, fans), (exact_best, _, exact_knots, exact_fans) = (
        side.survey(factors, 48, np.array([32, 100, 400]), 8, silent) for side in (cpu, torch_side)
    )
    assert np.mean(best == exact_best) > 0.999
    assert np.abs(knots - exact_knots).mean() < 0.01 * np.abs(exact_knots).mean()
    ranks = exact_ranks(data).T
    keenest = np.sort(ranks)[:, :8].mean()
    assert np.take_along_axis(ranks, exact_fans, 1).mean() == pytest.approx(keenest, rel=1e-3)
    assert np.take_along_axis(ranks, fans, 1).mean() < 1.02 * keenest


def test_ranks_are_exact_near_the_top_and_close_below(data):
    ranks, (users, items) = exact_ranks(data), np.nonzero(~data.seen.toarray())
    error = np.abs(scores_for(data, 10, "cpu").utility(users, items) + np.log(ranks[users, items]))
    assert np.mean(error[ranks[users, items] <= 48] < 1e-9) > 0.999
    assert error.mean() < 0.03


def test_an_absent_or_full_device_offers_the_cpu(data):
    with pytest.raises(fairviz.InputError, match="--device cpu"):
        fairviz.audit(data, device="cuda:99")
    with pytest.raises(fairviz.InputError, match="--device cpu"), explain_full_device("cuda"):
        raise RuntimeError("CUDA out of memory")


@needs_gpu
@pytest.mark.parametrize("method", ["gs", "er", "flow"])
def test_methods_on_the_gpu_match_the_cpu(movies, method):
    if method == "flow":
        pytest.importorskip("ortools")
    cpu, gpu = (fairviz.mitigate(movies, method, device=device) for device in ("cpu", available_devices()[0]))
    assert gpu.before.similar_pairs == cpu.before.similar_pairs
    assert gpu.bias_reduction == pytest.approx(cpu.bias_reduction, abs=0.1)


@needs_gpu
@pytest.mark.parametrize("model", ["bpr", "lightgcn"])
def test_training_on_the_gpu_matches_the_cpu(movies, model):
    cpu, gpu = (fairviz.train(movies, model, epochs=20, device=device) for device in ("cpu", available_devices()[0]))
    assert gpu.accuracy.ndcg == pytest.approx(cpu.accuracy.ndcg, rel=0.15)


@pytest.mark.parametrize("height", [7, 1000])
def test_ties_go_to_the_lower_row_however_the_users_are_split(height, monkeypatch):
    monkeypatch.setattr(host, "_block_height", lambda _: height)
    random = np.random.default_rng(0)
    users, items = (random.integers(-2, 3, (size, 3)).astype(np.float32) for size in (400, 90))
    factors = Factors(users, items, sparse.csr_array((400, 90), dtype=bool), np.ones(90, bool))
    survey, scores = Host().survey(factors, 20, np.array([32]), 5, silent), users @ items.T
    best = np.argsort(-scores, kind="stable")[:, :20]
    assert np.array_equal(survey.best, best)
    assert np.array_equal(Host().top_items(factors, 20, silent)[0], best)
    ranks = (scores[:, None, :] >= scores[:, :, None]).sum(axis=2)
    assert np.array_equal(survey.fans, np.argsort(ranks.T, kind="stable")[:, :5])


def test_a_run_on_one_thread_leaves_the_other_lanes_theirs():
    def in_a_new_lane(work):
        with ThreadPoolExecutor(1) as lane:
            return lane.submit(work).result()

    def run():
        with one_torch_thread():
            inside, beside = torch.get_num_threads(), in_a_new_lane(torch.get_num_threads)
        return inside, beside, torch.get_num_threads()

    usual = in_a_new_lane(torch.get_num_threads)
    assert in_a_new_lane(run) == (1, usual, usual)
