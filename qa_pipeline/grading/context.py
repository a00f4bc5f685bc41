"""An answer's context, indexed so that a claim finds the sentences that it rests on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property, lru_cache
from itertools import chain
from operator import itemgetter

from qa_pipeline.grading.figures import Figure, figures
from qa_pipeline.grading.negation import NEGATIONS
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.vocabulary import FRAMING, SYNONYMS
from qa_pipeline.grading.words import content_stems, words

# Two words that share this much of their start are taken for forms of one word.
_ROOT = 5
# The most sentences, words or figures that are tried for one word, which keeps the time linear.
MAX_TRIED = 64
_DIGITS = re.compile(r"(?<![-−\d.,])[-−]?\d+(?:[.,]\d+)*|(?<=[\w ]-)\d+")
_CAPITALISED = re.compile(r"\b[A-Z]")


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = text.replace(" n't", "n't")
        self._tokens = self.text.split()
        self.stems = frozenset(chain.from_iterable(map(_stems_of, self._tokens)))

    @cached_property
    def words(self) -> list[str]:
        return words(self.text)

    @cached_property
    def figures(self) -> list[Figure]:
        return figures(self.text)

    @property
    def has_negation(self) -> bool:
        return any(map(_is_negation, self._tokens))


# Each of these reads a run of text between spaces. Those recur, and a look-up is much the faster.
@lru_cache(maxsize=65536)
def _stems_of(token: str) -> tuple[str, ...]:
    return tuple(content_stems(token))


@lru_cache(maxsize=65536)
def _is_negation(token: str) -> bool:
    return not NEGATIONS.isdisjoint(words(token))


class Context:
    def __init__(self, texts: Iterable[str]) -> None:
        self._text = "\n".join(texts)
        self.sentences = [Sentence(text) for text in sentences(self._text)]
        self.stems = frozenset[str]().union(*(each.stems for each in self.sentences))

    def form_of(self, wanted: str) -> str | None:
        """The context's stem for this one: itself, another form of the word, or a synonym."""
        if wanted in self.stems:
            return wanted
        if len(wanted) >= _ROOT and wanted.isalpha():
            for other in self._by_root.get(wanted[:_ROOT], ())[:MAX_TRIED]:
                shorter, longer = sorted((wanted, other), key=len)
                if longer.startswith(shorter[: max(_ROOT, len(shorter) - 2)]):
                    return other
        return min(self.stems.intersection(SYNONYMS.get(wanted, ())), default=None)

    def closest(self, stems: AbstractSet[str]) -> list[tuple[Sentence, int]]:
        """The sentences that share most of `stems`, and how many; best first."""
        tried = self.sentences
        if len(tried) > MAX_TRIED:
            places = chain.from_iterable(self._places.get(each, ())[:MAX_TRIED] for each in stems)
            tried = [self.sentences[place] for place in sorted(set(places))]
        shared = [(each, count) for each in tried if (count := len(stems & each.stems))]
        return sorted(shared, key=itemgetter(1), reverse=True)[:8]

    def abbreviates(self, name: str) -> bool:
        """Whether the context has this name spelled out, or in initials: "UK", "United Kingdom"."""
        if name.rstrip("s").isupper():
            return name.rstrip("s") in self._initials
        initials = "".join(_CAPITALISED.findall(name)).lower()
        return len(initials) > 1 and initials in self.stems

    def has_digits(self, digits: str) -> bool:
        """Whether they stand anywhere, even where they are no figure, as in "B12" or "401k"."""
        return digits in self._digits

    def gives(self, wanted: Figure) -> bool:
        return any(
            each.gives(wanted) for key in _keys(wanted) for each in self._figures.get(key, ())
        )

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for place, sentence in enumerate(self.sentences):
            for each in sentence.stems:
                found[each].append(place)
        return found

    @cached_property
    def _by_root(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for each in sorted(self.stems):
            found[each[:_ROOT]].append(each)
        return found

    @cached_property
    def _digits(self) -> frozenset[str]:
        return frozenset(_DIGITS.findall(self._text))

    @cached_property
    def _initials(self) -> frozenset[str]:
        letters = "".join(_CAPITALISED.findall(self._text))
        return frozenset(
            letters[start : start + size] for size in range(2, 6) for start in range(len(letters))
        )

    @cached_property
    def _figures(self) -> dict[float, list[Figure]]:
        found = defaultdict(list)
        every = chain.from_iterable(each.figures for each in self.sentences)
        for each in {(each.text, each.value, each.unit): each for each in every}.values():
            for key in _keys(each):
                found[key].append(each)
        return found


class Claim(Sentence):
    """A sentence of an answer, set against its context."""

    def __init__(self, text: str, context: Context) -> None:
        super().__init__(text)
        in_figures = (_stems_of(token) for each in self.figures for token in each.text.split())
        # The stems that say something and are no part of a figure.
        self.wording = self.stems.difference(FRAMING, *in_figures)
        others = {each: context.form_of(each) for each in self.wording - context.stems}
        self.new = frozenset(each for each, form in others.items() if form is None)
        # The rest of its wording, as the context has it.
        self.forms = (self.wording & context.stems).union(filter(None, others.values()))
        self.closest = context.closest(self.forms)

    def near(self, share: float) -> list[Sentence]:
        """The sentences that have this share of what the closest one has; best first."""
        return [each for each, count in self.closest if count >= share * self.closest[0][1]]

    @cached_property
    def figures_near(self) -> list[Figure]:
        return [each for sentence in self.near(1 / 2) for each in sentence.figures[:MAX_TRIED]]


def _keys(figure: Figure) -> set[float]:
    """Numbers of which two figures share one, if either gives the other."""
    values = {figure.value}
    if figure.readings:
        values = {part for each in figure.readings for part in each[:2] if part is not None}
    values |= {value // 10 * 10 for value in values if 1000 <= value < 2200}
    if figure.unit:
        values.add(float(f"{figure.value * figure.unit.size:.10g}"))
    return values


def context_of(texts: str | Sequence[str]) -> Context:
    return _indexed((texts,) if isinstance(texts, str) else tuple(texts))


# Several answers in a row often share a context.
@lru_cache(maxsize=32)
def _indexed(texts: tuple[str, ...]) -> Context:
    return Context(texts)
