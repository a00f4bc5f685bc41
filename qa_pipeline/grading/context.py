"""An answer's context, indexed so that a claim finds the sentences that it rests on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache

from qa_pipeline.grading.figures import Figure, figures
from qa_pipeline.grading.sentences import sentences
from qa_pipeline.grading.vocabulary import SYNONYMS
from qa_pipeline.grading.words import STOP_WORDS, content_stems, stem, words

# Two words that share this much of their start are taken for forms of one word.
_ROOT = 5
# A word in more sentences than this says little about which one is meant, and would cost time.
_MAX_PLACES = 64
_SPLIT_CONTRACTION = re.compile(r" (?=n['’]t\b)")
_DIGITS = re.compile(r"(?<![-−\d.,])[-−]?\d+(?:[.,]\d+)*|(?<=[\w ]-)\d+")
_CAPITALISED = re.compile(r"\b[A-Z]")


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = text
        self.words = words(_SPLIT_CONTRACTION.sub("", text))
        self.stems = frozenset(stem(word) for word in self.words if word not in STOP_WORDS)

    @cached_property
    def figures(self) -> list[Figure]:
        return figures(self.text)

    @cached_property
    def wording(self) -> frozenset[str]:
        """The stems that are no part of a figure."""
        return self.stems.difference(*(content_stems(each.text) for each in self.figures))


class Context:
    def __init__(self, texts: Iterable[str]) -> None:
        self._text = _SPLIT_CONTRACTION.sub("", "\n".join(texts))
        self.sentences = [Sentence(text) for text in sentences(self._text)]
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for place, sentence in enumerate(self.sentences):
            for each in sentence.stems:
                self._places[each].append(place)

    def form_of(self, wanted: str) -> str | None:
        """The context's stem for this one: itself, another form of the word, or a synonym."""
        if wanted in self._places:
            return wanted
        if wanted.isalpha():
            for other in self._by_root.get(wanted[:_ROOT], ())[:_MAX_PLACES]:
                shorter, longer = sorted((wanted, other), key=len)
                if longer.startswith(shorter[: max(_ROOT, len(shorter) - 2)]):
                    return other
        return min(
            (each for each in SYNONYMS.get(wanted, ()) if each in self._places), default=None
        )

    def closest(self, stems: Iterable[str]) -> list[tuple[int, int]]:
        """The places of the sentences that share most of `stems`, and how many; best first."""
        shared = Counter(
            place for each in set(stems) for place in self._places.get(each, ())[:_MAX_PLACES]
        )
        return sorted(shared.items(), key=lambda entry: (-entry[1], entry[0]))[:8]

    def near(self, claim: Sentence) -> list[Sentence]:
        """The sentences that the claim may rest on, going by its words alone; best first."""
        forms = (self.form_of(each) for each in claim.stems if not each.isdecimal())
        ranked = self.closest(filter(None, forms))
        return [self.sentences[place] for place, count in ranked if 2 * count >= ranked[0][1]]

    def figures_near(self, claim: Sentence) -> list[Figure]:
        return [each for sentence in self.near(claim) for each in sentence.figures[:_MAX_PLACES]]

    def abbreviates(self, name: str) -> bool:
        """Whether the context has this name spelled out, or in initials: "UK", "United Kingdom"."""
        initials = "".join(_CAPITALISED.findall(name)).lower()
        return name.rstrip("s") in self._initials or (
            len(initials) > 1 and initials in self._places
        )

    def has_digits(self, digits: str) -> bool:
        """Whether they stand anywhere, even where they are no figure, as in "B12" or "401k"."""
        return digits in self._digits

    def gives(self, wanted: Figure) -> bool:
        return any(
            each.gives(wanted) for key in _keys(wanted) for each in self._figures.get(key, ())
        )

    @cached_property
    def _by_root(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for each in sorted(self._places):
            if len(each) >= _ROOT:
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
        distinct = {(each.text, each.value, each.unit): each for each in figures(self._text)}
        for each in distinct.values():
            for key in _keys(each):
                found[key].append(each)
        return found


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
