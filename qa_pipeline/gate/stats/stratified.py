"""The difference between two releases, from labels on a stratified sample of their changed answers.

The interval is Tango's score interval, taken over all strata at once and with a finite-population
correction. The questions of a stratum stand in a random order, so its first few are a random sample
however many they are.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from qa_pipeline.gate.stats.intervals import Codes, Estimates, Numbers, estimate

# The stratum of a question that is not sampled: its answer is unchanged, or was labelled before.
KNOWN = -1
# The normal curve is an approximation, so the interval for one look aims under its tail.
_AIM = 0.8
# People may look after every label. The labels' own error gets this share of an interval's tail,
# which keeps the chance of a miss at any look within twice the tail.
_SHARE_OF_TAIL = 1 / 250
# A stratum with fewer labels is expected to be as its prior says, when counting the labels to come.
_TELLING_LABELS = 10
_STEPS = 40


class Prior(NamedTuple):
    """The difference that is expected in a stratum. It guides the sample, and never an interval."""

    mean: float
    deviation: float


class Reviewed(NamedTuple):
    difference: float
    # For these questions alone, looked at once.
    set_low: float
    set_high: float
    # For all questions like them, however often it is looked at.
    low: float
    high: float


class _Stratum(NamedTuple):
    """As its labels show it. Totals are shares of all the questions' weight."""

    weight: float
    total: float
    mean: float
    variance: float
    effective_count: float


@dataclass(frozen=True)
class Sample:
    """One entry a question. Its difference is from `least` to `most`: equal, once known."""

    least: Numbers
    most: Numbers
    strata: Codes
    # Uniform from 0 to 1, and independent of the labels.
    chance: Numbers
    weights: Numbers
    clusters: Codes
    # By stratum.
    priors: Sequence[Prior]
    # The queue, where it was fixed before some questions left it.
    order: Codes | None = None

    @cached_property
    def known(self) -> NDArray[np.bool_]:
        return np.asarray(self.least == self.most)

    def without(self, known: NDArray[np.bool_]) -> "Sample":
        """These questions were labelled apart from it. The others keep their order."""
        strata = np.where(known, KNOWN, self.strata)
        return replace(self, strata=strata, order=self.queue[~known[self.queue]])

    @cached_property
    def members(self) -> dict[int, Codes]:
        """Each stratum's questions in the order of review. A heavier one tends to come sooner."""
        sampled = np.flatnonzero(self.strata != KNOWN)
        order = sampled[np.argsort(self.chance[sampled] / self.weights[sampled], kind="stable")]
        return {
            int(each): order[self.strata[order] == each] for each in np.unique(self.strata[order])
        }

    @cached_property
    def queue(self) -> Codes:
        """All of them, merged so that any start of the queue has Neyman's allocation."""
        if self.order is not None:
            return self.order
        if not self.members:
            return np.array([], dtype=np.intp)
        turns = [
            (np.arange(len(own)) + 0.5) / (self.weights[own].sum() * self.priors[each].deviation)
            for each, own in self.members.items()
        ]
        everyone = np.concatenate(list(self.members.values()))
        return everyone[np.lexsort((self.chance[everyone], np.concatenate(turns)))]

    @cached_property
    def drawn(self) -> dict[int, int]:
        """The size of each stratum's sample. All end with the last label of the whole queue."""
        counts = np.bincount(self.strata[self._taken], minlength=len(self.priors))
        return {each: int(counts[each]) for each in self.members}

    @cached_property
    def gaps(self) -> Codes:
        """The questions that were passed over. Each counts against whichever end it would help."""
        return self._taken[~self.known[self._taken]]

    def set_interval(self, *, tail: float) -> tuple[float, float]:
        """For these questions alone, looked at once."""
        (low, down), (high, up) = self._end(-1, tail * _AIM), self._end(1, tail * _AIM)
        least, most = float(self._shares @ self.least), float(self._shares @ self.most)
        return max(low - down, least), min(high + up, most)

    def bound(self, limit: Literal[-1, 1], *, tail: float) -> float:
        """One end of the interval for all questions like these, however often it is looked at."""
        z, values = -float(ndtri(tail)), self._towards(limit)
        centre, reach = self._end(limit, tail * _SHARE_OF_TAIL)
        reach = math.hypot(reach, self._question_reach(values, self._at_ends[limit], z, limit))
        # No labels to come can take it past this, so that costs no further look.
        certain = float(self._shares @ values) + limit * self._question_reach(values, {}, z, limit)
        return limit * min(limit * centre + reach, limit * certain)

    @cached_property
    def difference(self) -> float:
        """Questions that were passed over are taken to be like the labelled ones."""
        total = self._total(self._labelled, (self.least + self.most) / 2)
        return float(np.clip(total, self._shares @ self.least, self._shares @ self.most))

    def estimate(self, *, tail: float) -> Reviewed:
        ends = self.bound(-1, tail=tail), self.bound(1, tail=tail)
        return Reviewed(self.difference, *self.set_interval(tail=tail), *ends)

    def labels_until(self, settled: Callable[[Reviewed], bool], *, tail: float) -> int | None:
        """How many more questions would give a verdict, if they turn out like those so far.

        None if not even all of them would.
        """
        waiting = self.queue[~self.known[self.queue]]
        expected = {each: self.priors[each] for each in self.members} | {
            each: Prior(found.mean, math.sqrt(found.variance))
            for each, found in self._labelled.items()
            if self.drawn[each] >= _TELLING_LABELS
        }
        filled = self._filled(expected)
        counts = np.geomspace(1, len(waiting), 25) if len(waiting) else ()
        for count in np.unique(np.round(counts)).astype(int):
            least, most, asked = self.least.copy(), self.most.copy(), waiting[:count]
            least[asked] = most[asked] = filled[asked]
            if settled(replace(self, least=least, most=most).estimate(tail=tail)):
                return int(count)
        return None

    @cached_property
    def _taken(self) -> Codes:
        return self.queue[: np.flatnonzero(self.known[self.queue]).max(initial=-1) + 1]

    @cached_property
    def _shares(self) -> Numbers:
        return np.asarray(self.weights / self.weights.sum())

    @cached_property
    def _labelled(self) -> dict[int, _Stratum]:
        return self._observed(np.where(self.known, self.least, np.nan))

    @cached_property
    def _at_ends(self) -> dict[int, dict[int, _Stratum]]:
        if not len(self.gaps):
            return dict.fromkeys((-1, 1), self._labelled)
        return {limit: self._observed(self._towards(limit)) for limit in (-1, 1)}

    def _towards(self, limit: int) -> Numbers:
        return self.most if limit > 0 else self.least

    def _observed(self, values: Numbers) -> dict[int, _Stratum]:
        """The strata whose samples say something of their other questions. NaN is left out."""
        found = {}
        for each, own in self.members.items():
            count = self.drawn[each]
            if not 0 < count < len(own):
                continue
            seen = own[:count][~np.isnan(values[own[:count]])]
            # Priority sampling: the first question left out sets the bar that the others met. One
            # that was sure to be drawn stands for no other.
            bar = self.chance[own[count]] / self.weights[own[count]]
            stands_for = 1 - np.minimum(self.weights[seen] * bar, 1)
            if not stands_for.any():
                continue
            mean = float(np.average(values[seen], weights=stands_for))
            labels = stands_for.sum() ** 2 / (stands_for**2).sum()
            weight, rest = self._shares[own].sum(), self._shares[own[count:]]
            found[each] = _Stratum(
                weight=weight,
                total=self._shares[seen] @ values[seen]
                + (weight - self._shares[seen].sum()) * mean,
                mean=mean,
                variance=float(np.average((values[seen] - mean) ** 2, weights=stands_for)),
                effective_count=weight**2 / (rest.sum() ** 2 / labels + (rest**2).sum()),
            )
        return found

    def _total(self, observed: dict[int, _Stratum], others: Numbers) -> float:
        outside = ~np.isin(self.strata, list(observed))
        inside = sum(each.total for each in observed.values())
        return float(self._shares[outside] @ others[outside] + inside)

    def _end(self, limit: int, tail: float) -> tuple[float, float]:
        """The estimate with every gap counted towards `limit`, and how far it could be off."""
        observed = self._at_ends[limit]
        centre = self._total(observed, self._towards(limit))
        if not observed:
            return centre, 0.0
        weight, _, mean, variance, effective = np.array(list(observed.values())).T
        strata = Estimates(mean, variance, effective)
        return centre, _joint_reach(strata, weight, -float(ndtri(tail)), limit)

    def _question_reach(
        self, bound: Numbers, observed: dict[int, _Stratum], z: float, limit: int
    ) -> float:
        """How far the mean of other questions could be from these questions' own."""
        values, spread = bound.copy(), np.zeros(len(bound))
        for each in observed:
            rest = self.members[each][self.drawn[each] :]
            values[rest], spread[rest] = observed[each].mean, observed[each].variance
        mean = float(self._shares @ values)
        squares = (values - mean) ** 2 + spread
        variance = float(self._shares @ squares)
        count = float(len(values))
        if variance > 0:  # Heavy questions that changed make the sample worth fewer.
            count = min(count, variance / float(self._shares**2 @ squares))
        if np.bincount(self.clusters).max() > 1:
            count /= self._design_effect(values, spread)
        found = Estimates(np.array([mean]), np.array([variance]), np.array([count]))
        return abs(float(found.interval(z)[int(limit > 0)][0]) - mean)

    def _design_effect(self, values: Numbers, spread: Numbers) -> float:
        """Until they are labelled, a cluster's changed answers are taken to move together."""
        seen = estimate(values, self.clusters)
        known = float(len(values) / seen.effective_count[0])
        own, together = seen.variance[0] * len(values), np.bincount(self.clusters, np.sqrt(spread))
        if not spread.any():
            return known
        return float((known * own + (together**2).sum()) / (own + spread.sum()))

    def _filled(self, expected: dict[int, Prior]) -> Numbers:
        """Differences of -1, 0 and 1, spread evenly along each stratum as is expected of it."""
        values = np.zeros(len(self.strata))
        for each, own in self.members.items():
            mean, deviation = expected[each]
            changed = min(max(deviation**2 + mean**2, abs(mean)), 1)
            place = (0.5 + np.arange(len(own)) * (math.sqrt(5) - 1) / 2) % 1
            gains, losses = (changed + mean) / 2, (changed - mean) / 2
            values[own] = (place < gains).astype(float) - (place >= 1 - losses)
        return np.clip(values, self.least, self.most)


def _joint_reach(strata: Estimates, weights: Numbers, z: float, limit: int) -> float:
    """How far the total could be towards `limit`.

    The likeliest way to be that far off shares the error among the strata by their variances, which
    in turn depend on each one's share. Half steps keep a stratum of few labels from swinging.
    """
    room = np.abs(limit - strata.mean)
    shifts = room / 2
    for _ in range(_STEPS):
        parts = (
            weights**2 * strata.variance_if(strata.mean + limit * shifts) / strata.effective_count
        )
        deviation = math.sqrt(max(parts.sum(), 1e-30))
        shifts = (shifts + np.minimum(z * parts / deviation / weights, room)) / 2
    return float(shifts @ weights)
