import sys
from pathlib import Path

import pytest
from hypothesis import settings

NO_RAY = "No module named 'ray'"

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Where Ray has no build, a test or a module that fails for that reason skips."""
    report = yield
    if sys.version_info >= (3, 15) and report.failed and NO_RAY in report.longreprtext + report.capstderr:
        report.outcome, report.longrepr = "skipped", (report.fspath, None, "Ray has no build for Python 3.15")
    return report


pytest_make_collect_report = pytest_runtest_makereport


@pytest.fixture(scope="session")
def real_data():
    """The folder of public check-in data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public datasets are not in {folder}")
    return folder


def pytest_make_parametrize_id(val, argname):
    """An archive's bytes hold the time, and the workers must agree on the names of the tests."""
    return argname if isinstance(val, bytes) else None
