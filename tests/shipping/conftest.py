import pytest

from tests.support.shipping import ship


@pytest.fixture
def live(small):
    """`good` is in production."""
    ship(small, "good")
    return small
