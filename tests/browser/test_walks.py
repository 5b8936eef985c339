"""Random walks through the dashboard. For long ones: FAIRVIZ_WALKS=20 FAIRVIZ_WALK_STEPS=100."""

import os

import pytest

from tests.browser.walk.walker import walk


@pytest.mark.parametrize("seed", range(int(os.environ.get("FAIRVIZ_WALKS", "2"))))
def test_the_screen_keeps_what_the_user_chose(page, url, tmp_path, seed):
    walk(page, url, tmp_path, seed, int(os.environ.get("FAIRVIZ_WALK_STEPS", "20")))
