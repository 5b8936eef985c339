"""The server's second process gives what the first would."""

import subprocess
import sys
import threading

import numpy as np
import pytest

import fairviz
from fairviz.core.progress import silent
from fairviz.methods.er.method import EmbeddingReranking
from fairviz.methods.flow.method import Flow
from fairviz.workspace.side_process import SideProcess
from tests.builders import random_data

SETTINGS = {"alpha": 0.15, "k": 4, "device": "cpu"}


@pytest.mark.slow
def test_it_gives_the_same_lists_after_a_cancel_or_a_refusal_and_takes_nothing_once_it_has_died():
    side, er, steps = SideProcess(), EmbeddingReranking(lam=8), []
    one, other = (fairviz.audit(random_data(seed), **SETTINGS) for seed in (0, 1))
    assert side.fix(one, er, silent) is None
    vars(one.dataset)["kept here, and never sent"] = threading.Lock()

    def cancel(step):
        raise fairviz.Cancelled

    command = [sys.executable, "-c", "from fairviz.workspace.side_process import serve; serve(print)"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        side.attach(process)
        assert side.fix(one, Flow(), silent) is None
        with pytest.raises(fairviz.Cancelled):
            side.fix(one, er, cancel)
        with pytest.raises(fairviz.InputError, match="nothing"):
            side.fix(one, er.but(pairs="nothing,i001"), silent)
        for audit in (one, other):
            there, here = side.fix(audit, er, steps.append), fairviz.mitigate(audit.dataset, "er", lam=8, **SETTINGS)
            assert np.array_equal(there.after.lists, here.after.lists)
            assert (there.curve, there.notes, there.fair) == (here.curve, here.notes, here.fair)
        assert any(step.point for step in steps)
        process.stdin.close()
        assert process.wait(60) == 0
        assert side.fix(one, er, silent) is None
