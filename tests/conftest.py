from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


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
