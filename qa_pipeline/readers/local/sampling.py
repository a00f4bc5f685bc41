"""Choosing a reply's next token, by the release's parameters and nothing else."""

import numpy as np
from numpy.typing import NDArray

from qa_pipeline.release.spec import Parameters


class Sampler:
    """One request's own random stream, so that no other request affects its tokens."""

    def __init__(self, parameters: Parameters, *, seed: int | None) -> None:
        self._parameters = parameters
        self._random = np.random.Generator(np.random.PCG64(seed))

    def pick(self, logits: NDArray[np.float32]) -> int:
        """Temperature applies first, then top-k, then top-p."""
        temperature, top_k, top_p = (
            self._parameters.temperature,
            self._parameters.top_k,
            self._parameters.top_p,
        )
        if not temperature:
            return int(logits.argmax())
        tokens = np.arange(len(logits))
        if top_k and top_k < len(logits):
            tokens = np.flatnonzero(logits >= np.partition(logits, -top_k)[-top_k])
        with np.errstate(over="ignore"):
            scores = (logits[tokens].astype(np.float64) - logits.max()) / temperature
        if top_p is not None and top_p < 1:
            order = np.argsort(-scores, kind="stable")
            mass = np.cumsum(np.exp(scores[order]))
            kept = order[: np.searchsorted(mass, top_p * mass[-1]) + 1]
            tokens, scores = tokens[kept], scores[kept]
        # The Gumbel-max trick, with a draw for each token of the vocabulary. Rounding differences
        # between batches then matter only in a near tie; on a cumulative sum they would add up.
        draws = self._random.random(len(logits))[tokens]
        return int(tokens[np.argmax(scores - np.log(-np.log(draws)))])
