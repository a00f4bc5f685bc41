"""Real weights, which a test downloads as a user's gate would."""

import pytest

from qa_pipeline.core.errors import QAPipelineError


def unless_absent(work):
    """What `work` returns. The test skips where its model or libraries cannot be had."""
    try:
        return work()
    except QAPipelineError as error:
        if "cannot download" in str(error) or "not installed" in str(error):
            pytest.skip(str(error))
        raise
