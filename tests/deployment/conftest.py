import shutil

import pytest

from tests.support import servers


@pytest.fixture(scope="session")
def new_database():
    if not servers.postgres_programs():
        pytest.skip("needs PostgreSQL's initdb; install Debian's postgresql")
    with servers.postgres() as database:
        yield database


@pytest.fixture
def redis_url():
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server; install Debian's redis-server")
    with servers.redis() as url:
        yield url
