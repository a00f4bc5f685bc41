"""Checking the servers that the environment names. No message quotes a URL, or any of a password.

Left to itself, Dagster retries a bad address many times and ends in a traceback.
"""

import os
from urllib.parse import urlsplit

from qa_pipeline.core.errors import QAPipelineError

POSTGRES_VARIABLE = "QA_PIPELINE_POSTGRES_URL"
REDIS_VARIABLE = "QA_PIPELINE_REDIS_URL"
CONNECT_SECONDS = 10


def check_postgres() -> None:
    import psycopg2

    url = _url(POSTGRES_VARIABLE, ("postgresql",), "postgresql://USER:PASSWORD@HOST:5432/DATABASE")
    try:
        psycopg2.connect(url, connect_timeout=CONNECT_SECONDS).close()
    except psycopg2.OperationalError as error:
        raise _unreachable(POSTGRES_VARIABLE, "PostgreSQL", error) from None
    except psycopg2.Error:
        # The parser's own message quotes the part that it could not read.
        raise QAPipelineError(
            f"{POSTGRES_VARIABLE} has an option or an escape that PostgreSQL does not know; "
            "correct it, and write % in a password as %25"
        ) from None


def check_redis() -> None:
    import redis

    url = _url(REDIS_VARIABLE, ("redis", "rediss"), "redis://:PASSWORD@HOST:6379/0")
    timeouts = {"socket_connect_timeout": CONNECT_SECONDS, "socket_timeout": CONNECT_SECONDS}
    try:
        with redis.Redis.from_url(url, **timeouts) as client:
            client.ping()
    except (redis.RedisError, TypeError, ValueError) as error:
        raise _unreachable(REDIS_VARIABLE, "Redis", error) from None


def _url(variable: str, schemes: tuple[str, ...], example: str) -> str:
    """Refuses a URL in which a piece of the password would be taken for the host or the path."""
    url = os.environ[variable]
    try:
        parts = urlsplit(url)
        readable = parts.port != 0 and url.count("@") == parts.netloc.count("@") <= 1
    except ValueError:
        readable = False
    if not readable or not url.startswith(tuple(f"{scheme}://" for scheme in schemes)):
        raise QAPipelineError(
            f"{variable} is not a URL like {example}; correct it, and percent-encode any @ / ? # "
            "in the password"
        )
    return url


def _unreachable(variable: str, server: str, error: Exception) -> QAPipelineError:
    cause = " ".join(str(error).partition("\n")[0].split()).rstrip(".")
    return QAPipelineError(
        f"cannot use the {server} server in {variable} ({cause}); start it, or correct the URL"
    )
