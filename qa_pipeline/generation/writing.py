"""Writing questions in rounds, until enough of each kind have passed every check."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest

from qa_pipeline.core.hashing import seeded_rank, version_of
from qa_pipeline.core.items import Item, Turn
from qa_pipeline.generation import checks, drafts
from qa_pipeline.generation.drafts import Draft, Kind
from qa_pipeline.generation.models import Models
from qa_pipeline.generation.passages import Passages
from qa_pipeline.golden.manifest import MODEL_WRITTEN

UNANSWERABLE_SHARE = 0.2
# Of follow-ups, and again of questions that need two passages.
HARDER_SHARE = 0.1
# A kind is given up when this many drafts in a row fail, which bounds what a poor writer costs.
PATIENCE = 200
_LARGEST_ROUND = 800
# A document that is still without a question gets this many more drafts, round by round.
_MORE_DRAFTS = (8, 16, 32, 64, 128)
_DOUBT = "read with doubt"

Queues = Mapping[str, Iterator[Draft]]


@dataclass(kw_only=True)
class Writing:
    """`items` are those that have passed, and `dropped` counts why the others did not."""

    corpus: Passages
    models: Models
    seed: int
    is_rejected: Callable[[Item], bool]
    # The set's other questions, which none may repeat.
    others: Sequence[Item]
    items: list[Item] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    # What each question was written from, by its id.
    _drafts: dict[str, Draft] = field(default_factory=dict)

    def fill(self, size: int) -> None:
        """Plain questions make up for a lack of harder ones, but unanswerable ones for nothing."""
        before, plain, capable = len(self.items), self._queues(iter), self.models.capable
        answerable = size - round(UNANSWERABLE_SHARE * size)
        harder = round(HARDER_SHARE * size) * capable

        def lacking(kind: Kind | None, wanted: int) -> int:
            present = sum(kind in i.tags if kind else i.answerable for i in self.items)
            return max(min(wanted - present, size - len(self.items)), 0)

        reserved = lacking("follow-up", harder) + lacking("two-passages", harder)
        self._add(plain, lacking(None, answerable - reserved), covering=True)
        follow_ups = self._queues(lambda own: drafts.follow_ups(own, self.items))
        self._add(follow_ups, min(lacking("follow-up", harder), lacking(None, answerable)))
        bridges = self._queues(lambda own: drafts.bridges(own, self.corpus))
        self._add(bridges, min(lacking("two-passages", harder), lacking(None, answerable)))
        # Also in place of those that, once reworded, are duplicates or were rejected.
        self._add(plain, lacking(None, answerable))
        reached = 1 - lacking(None, answerable) / answerable
        missing = lacking("unanswerable", round(reached * (size - answerable)))
        if capable:
            self._add(self._queues(drafts.unanswerable), missing)
        else:
            # A small model cannot write a sound question on what a text leaves out. Many systems
            # answer every near miss, so those alone would not show one that never declines.
            pairs = ((i, drafts.altered(i.question)) for i in self.items if i.answerable)
            near = [(new, i.title) for i, new in pairs if new != i.question]
            far = drafts.unmentioned(self.corpus, self.seed)[: 4 * missing]
            both = filter(None, chain.from_iterable(zip_longest(near, far)))
            asked = self._new(_unanswered(*each) for each in both)[: 2 * missing]
            self.items += self.with_one_answer(asked)[:missing]
        self.items[before:] = _mixed(self.items[before:])

    def with_one_answer(self, items: Sequence[Item]) -> list[Item]:
        """Those that no other passage answers differently, or at all if they are unanswerable."""
        return self._passed(self._after_rivals(items))

    def _after_rivals(self, items: Sequence[Item]) -> Iterator[Item | str]:
        rivals = [checks.rivals(item, self.corpus) for item in items]
        readings = self.models.read(items, [[each.text for each in own] for own in rivals])
        return map(checks.after_rivals, items, rivals, readings)

    def _queues(self, derive: Callable[[Iterator[Draft]], Iterator[Draft]]) -> Queues:
        documents = self.corpus.of_document.items()
        return {id_: derive(drafts.answerable(own, self.seed)) for id_, own in documents if own}

    def _add(self, queues: Queues, count: int, *, covering: bool = False) -> None:
        """Any questions beyond `count` are taken from the documents that have the most."""
        start, documents, tried, failed = len(self.items), len(self._counts()) + count, 0, 0
        attempts: Counter[str] = Counter()
        while (kept := len(self.items) - start) < count and failed < PATIENCE:
            most = _LARGEST_ROUND if kept else PATIENCE - failed
            wanted = min(math.ceil((count - kept) * (tried + 2) / (kept + 1)) + 4, most)
            if not (batch := list(islice(self._fairly(queues, attempts), wanted))):
                break
            self.items += (passed := self._checked(batch))
            tried, failed = tried + len(batch), 0 if passed else failed + len(batch)
        if covering and count and (self.items or self.dropped[_DOUBT]):
            self._cover(documents)
        while len(self.items) > start + count:
            have, new = self._counts(), reversed(self.items[start:])
            self.items.remove(max(new, key=lambda i: sum(have[id_] for id_ in i.relevant_ids[:1])))
        if self.items[start:] and not self.models.capable:
            self.items, reworded = self.items[:start], self._reworded(self.items[start:])
            self.items += self._new(reworded)

    def _reworded(self, items: Sequence[Item]) -> list[Item]:
        """A small writer copies its sentence, which even a search that fails people would find.

        A question stays as it was if its new wording fails a check.
        """
        parts = [item.question.rpartition(": ") for item in items]
        texts = self.models.reword([asked for _, _, asked in parts])
        sound = []
        for item, (heading, colon, asked), text in zip(items, parts, texts, strict=True):
            if checks.is_rewording(text, asked, draft := self._drafts[item.id]):
                tags = _tags(text, draft)
                sound.append((replace(item, question=heading + colon + text, tags=tags), draft))
        readings = self.models.read([i for i, _ in sound], [draft.to_read for _, draft in sound])
        read = zip(sound, readings, strict=True)
        agreed = [item for (item, _), own in read if checks.points_to_answer(own[0], item)]
        new = {i.id: _with_id(i) for i in self._after_rivals(agreed) if isinstance(i, Item)}
        return [new.get(item.id, item) for item in items]

    def _cover(self, goal: int) -> None:
        """Ask again about the documents that have no question, until `goal` documents have one."""
        queues = self._queues(iter)
        for count in _MORE_DRAFTS:
            have = self._counts()
            more = (list(islice(queues[id_], count)) for id_ in queues if id_ not in have)
            batches = islice(filter(None, more), max(goal - len(have), 0))
            found = self._checked(list(chain.from_iterable(batches)), lenient=True)
            self.items += {item.relevant_ids[0]: item for item in reversed(found)}.values()

    def _counts(self) -> Counter[str]:
        return Counter(id_ for item in self.items for id_ in item.relevant_ids[:1])

    def _fairly(self, queues: Queues, attempts: Counter[str]) -> Iterator[Draft]:
        """Each document has a turn, and then those with the fewest questions for their length."""
        have = self._counts()

        def turn(id_: str) -> tuple[float, str, str]:
            share = (have[id_] + attempts[id_] / 4) / len(self.corpus.of_document[id_])
            return share, seeded_rank(self.seed, id_), id_

        heapq.heapify(waiting := list(map(turn, queues)))
        while waiting:
            if draft := next(queues[id_ := heapq.heappop(waiting)[2]], None):
                attempts[id_] += 1
                heapq.heappush(waiting, turn(id_))
                yield draft

    def _checked(self, batch: Sequence[Draft], *, lenient: bool = False) -> list[Item]:
        """The cheapest checks come first. A `lenient` one allows doubt, and a missing name."""
        sound: list[tuple[Item, Draft]] = []
        for draft, question in zip(batch, self.models.write(batch), strict=True):
            fault = checks.wording_fault(question, draft)
            if not self.models.capable:
                fault = fault or checks.small_writers_fault(question, draft, lenient=lenient)
            found = self._passed([fault or self._item(question, draft)])
            sound += [(item, draft) for item in self._new(found)]
        self._drafts |= {item.id: draft for item, draft in sound}
        readings = self.models.read([i for i, _ in sound], [draft.to_read for _, draft in sound])
        agreed: list[Item] = []
        for (item, draft), own in zip(sound, readings, strict=True):
            found = self._passed([checks.after_reading(item, draft, own)])
            sure = self.models.capable or checks.is_sure(own[0], item, draft, lenient=lenient)
            agreed += self._passed(each if sure else _DOUBT for each in found)
        return self.with_one_answer(self._passed(self.models.clear(self._new(agreed))))

    def _item(self, question: str, draft: Draft) -> Item:
        item = _unanswered(
            checks.with_subject(question, draft, self.corpus), draft.passage.title, draft.history
        )
        if draft.kind == "unanswerable":
            return item
        ids = [part.passage.document for part in draft.parts]
        ids += self.corpus.quotes.holders(draft.sentence.quote)
        return replace(
            item,
            answers=(draft.answer,),
            tags=_tags(question, draft),
            relevant_ids=tuple(dict.fromkeys(ids)),
            reference_contexts=tuple(part.sentence.quote for part in draft.parts),
        )

    def _new(self, items: Iterable[Item]) -> list[Item]:
        new: list[Item] = []
        for item in items:
            if self.is_rejected(item):
                self.dropped["rejected by a person"] += 1
            elif checks.is_duplicate(item, (*self.others, *self.items, *new)):
                self.dropped["duplicate"] += 1
            else:
                new.append(item)
        return new

    def _passed(self, results: Iterable[Item | str]) -> list[Item]:
        found = list(results)
        self.dropped.update(each for each in found if isinstance(each, str))
        return [each for each in found if isinstance(each, Item)]


def _unanswered(question: str, title: str, history: tuple[Turn, ...] = ()) -> Item:
    tags = (MODEL_WRITTEN, "unanswerable")
    return _with_id(Item(id="", question=question, title=title, history=history, tags=tags))


def _with_id(item: Item) -> Item:
    return replace(item, id=f"g{version_of(checks.whole_question(item))}")


def _tags(question: str, draft: Draft) -> tuple[str, ...]:
    return (MODEL_WRITTEN, draft.kind) + ("reworded",) * checks.is_reworded(question, draft)


def _mixed(items: Sequence[Item]) -> list[Item]:
    """Each kind spread evenly, so that the questions before the reserve have their share of it."""
    kinds: dict[tuple[bool, int], list[Item]] = defaultdict(list)
    for item in items:
        kinds[bool(item.history), len(item.reference_contexts)].append(item)
    places = {i.id: (n + 0.5) / len(own) for own in kinds.values() for n, i in enumerate(own)}
    return sorted(items, key=lambda item: places[item.id])
