import pytest

pytest.register_assert_rewrite("tests.pages.dashboard")

from tests.pages.dashboard import wait_for_jobs  # noqa: E402


@pytest.fixture(autouse=True)
def no_job_left_running(own_cache):
    """It would write into the next test's cache."""
    yield
    wait_for_jobs()
