"""Whether a system that lives outside its release still answers as it did.

A few answered questions are asked again. How far the new replies lie from the old ones is set
against how far the system's replies lie from each other when nothing has changed.
"""

import random
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

from rapidfuzz.distance import Indel

from qa_pipeline.answering.concurrency import for_each
from qa_pipeline.answering.engine import Reply, ask, with_reader
from qa_pipeline.answering.parsing import parse_reply
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import text_digest
from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Reader, Request
from qa_pipeline.release.spec import Release

RECHECKED = 10
# The chance that a release which samples is taken to have changed when it has not.
_FALSE_ALARM = 0.01
# A system is steady once this many pairs of its replies agree, or after so many more rounds.
_STEADY_PAIRS, _STEADY_ROUNDS = 50, 5
_SHUFFLES = 2000

# The reply that a request had before, if it had one that was no failure.
Earlier = Callable[[Request], Reply | None]


def has_changed(workspace: Workspace, release: Release, earlier: Mapping[Request, Reply]) -> bool:
    """Ask up to ten of these again. Raises `QAPipelineError` if none of them is answered."""
    answered = {request: reply for request, reply in earlier.items() if not reply.last.failure}
    recheck = Recheck(release, list(answered), answered.get)
    return bool(answered) and with_reader(
        workspace, release, lambda reader: recheck.shows_change(partial(ask, reader, release.spec))
    )


def reported_build(workspace: Workspace, release: Release, items: Iterable[Item]) -> str:
    """What an application reports now. A decline may leave that out, so it has ten chances."""
    spec = release.spec.model_copy(update={"max_attempts": min(release.spec.max_attempts, 2)})

    async def look(reader: Reader) -> str:
        for item in sorted(items, key=lambda item: item.unanswerable)[:RECHECKED]:
            last = (await reader.call(Request.of(item)))[-1]
            if last.served_revision:
                return last.served_revision
            if last.failure and last.failure.kind == "transport":
                raise QAPipelineError(last.failure.message)
        raise QAPipelineError("it named no version")

    return with_reader(workspace, release.model_copy(update={"spec": spec}), look)


class Recheck:
    """`sample` is what will be asked again: the same questions in every run."""

    def __init__(
        self, release: Release, requests: Sequence[Request], earlier: Earlier, size: int = RECHECKED
    ) -> None:
        self._release, self._requests, self._earlier = release, requests, earlier
        firsts = dict.fromkeys(each for each in requests if each.repeat == 1)
        shuffled = sorted(firsts, key=lambda each: text_digest(each.question))
        found = ((each, reply) for each in shuffled if (reply := earlier(each)))
        self.sample = dict(islice(found, size))

    async def shows_change(self, ask_again: Callable[[Request], Awaitable[Reply]]) -> bool:
        fresh = await self._round(ask_again)
        serving = {reply.served for reply in fresh.values() if not reply.last.failure}
        if serving and serving.isdisjoint(reply.served for reply in self.sample.values()):
            return True
        moved = self._distances(self.sample, fresh)
        if not any(moved):
            return False
        noise = self._stored_noise()
        for rounds in range(_STEADY_ROUNDS):
            if any(noise) and (rounds or len(noise) >= RECHECKED):
                break
            if rounds and len(noise) >= _STEADY_PAIRS:
                break
            noise += self._distances(fresh, await self._round(ask_again))
        return _chance(moved, noise) <= _FALSE_ALARM if any(noise) else True

    async def _round(
        self, ask_again: Callable[[Request], Awaitable[Reply]]
    ) -> dict[Request, Reply]:
        replies: dict[Request, Reply] = {}

        async def one(request: Request) -> None:
            replies[request] = await ask_again(request)

        await for_each(self.sample, one, at_once=self._release.spec.concurrency)
        kept = {each: replies[each] for each in self.sample if not replies[each].lost}
        if not kept and (failure := next(iter(replies.values())).last.failure):
            raise QAPipelineError(
                f"{self._release.name} could not be asked whether its stored replies still hold "
                f"({failure.message}); run the same command when it answers again"
            )
        return kept

    def _stored_noise(self) -> list[float]:
        """The distances between the two stored repeats of a question."""
        pairs = (
            self._distance(each, first, second)
            for each in self._requests
            if each.repeat == 2
            and (second := self._earlier(each))
            and (first := self._earlier(replace(each, repeat=1)))
        )
        return list(islice(pairs, 2 * _STEADY_PAIRS))

    def _distances(self, old: Mapping[Request, Reply], new: Mapping[Request, Reply]) -> list[float]:
        return [self._distance(each, old[each], new[each]) for each in old if each in new]

    def _distance(self, request: Request, one: Reply, other: Reply) -> float:
        """From 0 to 1: the share of the answers' words that differ, and of their sources."""
        parts = zip(self._content(request, one), self._content(request, other), strict=True)
        return sum(Indel.normalized_distance(*pair) for pair in parts) / 2

    def _content(self, request: Request, reply: Reply) -> tuple[list[str], list[str]]:
        last = reply.last
        if last.failure:
            return [f"failed: {last.failure.code}"], []
        parsed = parse_reply(self._release.spec, request.passage, last).answer
        words = ["not valid"] if parsed is None else (parsed.answer or "").split()
        # By their texts where they have any, as some systems make up new ids for each reply.
        return words, [each.text or each.id for each in last.retrieved or ()]


def _chance(moved: list[float], noise: list[float]) -> float:
    """A permutation test: how often as many of all the distances, drawn blindly, are as great."""
    draws, pooled, total = random.Random(0), moved + noise, sum(moved) - 1e-9
    as_great = sum(sum(draws.sample(pooled, len(moved))) >= total for _ in range(_SHUFFLES))
    return (as_great + 1) / (_SHUFFLES + 1)
