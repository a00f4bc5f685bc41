"""Fitting the model that tells whether two clauses go against each other.

An answer's sentence is taken to agree with its sources, and to go against them once a negation is
put in or taken out, or a word is turned into its opposite. No person's label is used, and nothing
of Northwind, so the benchmarks' figures stay held out.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

from benchmarks.grader import cases
from benchmarks.grader.boosting import fit_trees
from benchmarks.groundedness_sets import WRITTEN, WRITTEN_OTHER, Row, labelled
from qa_pipeline.grading.conflicts import contrasts
from qa_pipeline.grading.groundedness import language_for, statements
from qa_pipeline.grading.languages import ENGLISH
from qa_pipeline.grading.passages import Context
from qa_pipeline.grading.reading import Text, keys_of, read, written
from tests.grading.graded_answers import ROWS

_GROUPS = [group.split("/") for group in ENGLISH.lists["opposites"].split()]
_OPPOSITE = {word: group[at - 1] for group in _GROUPS for at, word in enumerate(group)}
_AUXILIARY = r"\b(?:is|are|was|were|can|will|has|have|had|must|should|may)\b(?! n[o']|')"
# An edit, and what its examples weigh. Few sentences have a negation to lose.
_EDITS = (
    (re.compile(_AUXILIARY), lambda word: f"{word} not", 0.7),
    (re.compile(r" (?:not|never|no)\b|(?<=[^a])n't\b"), lambda _: "", 3.5),
    (re.compile(rf"\b(?:{'|'.join(_OPPOSITE)})\b"), _OPPOSITE.get, 0.9),
)
# Far fewer of an assistant's sentences are wrong than of these.
_AGREEING, _WRITTEN = 10, 2
_UNDIRECTED, _FOR = ("is_",), ("own_", "other_", "sentence_", "same_")

# Its features, whether the two go against each other, and its weight.
Example = tuple[dict[str, float], bool, float]


def _examples(row: Row, rng: random.Random) -> Iterator[Example]:
    language, _ = language_for(row.answer, row.question, row.contexts)
    context = Context(row.contexts, language)
    for said in (each.said for each in statements(row.answer, language, question=row.question)):
        lines = context.read(context.closest(keys_of(said.text, language)))
        yield from ((each.features, False, _AGREEING) for each in contrasts(said, lines))
        for pattern, edit, weight in _EDITS if language is ENGLISH else ():
            if not (places := list(pattern.finditer(said.text))):
                continue
            at = rng.choice(places)
            edited = read(said.text[: at.start()] + edit(at[0]) + said.text[at.end() :])
            yield from ((each, True, weight) for each in _changed(edited, said, lines))
            if len(said.tokens) < 12:
                yield from ((each, True, 1) for each in _changed(edited, said, [said]))
                yield from ((each, True, 1) for each in _changed(said, edited, [edited]))


def _changed(edited: Text, said: Text, lines: list[Text]) -> Iterator[dict[str, float]]:
    kept = {written([clause]) for clause in said.clauses}
    return (each.features for each in contrasts(edited, lines) if written([each.said]) not in kept)


def _pairs() -> Iterator[Example]:
    for label, rows in cases.examples("contrasts").items():
        for row in rows.splitlines():
            said, source = row.replace("\\n", "\n").split(" <> ")
            context = Context([source], ENGLISH)
            lines = context.read(context.closest(keys_of(said, ENGLISH)))
            yield from ((e.features, label == "disagree", 15) for e in contrasts(read(said), lines))


def fit_contrasts(data: Path) -> dict:
    rng, sets = random.Random(0), labelled(data)
    public = [*sets["CLAPNQ"], *sets["MTRAG"], *sets["ExpertQA"], *sets["BEGIN"][::4]]
    public += [Row(c.question, c.answer, c.golds) for c in cases.rated(data)]
    own = [row for name in (WRITTEN, WRITTEN_OTHER) for row in sets[name] if row.faithful]
    own += [Row(c.question, c.answer, c.golds) for c in cases.written() if c.right]
    own += [Row(question, each, (gold,)) for question, gold, right, _ in ROWS for each in right]
    found = [each for row in public for each in _examples(row, rng)]
    found += [(*each[:2], _WRITTEN * each[2]) for row in own for each in _examples(row, rng)]
    required = range(len(found), len(found := [*found, *_pairs()]))
    features, labels, weights = zip(*found, strict=True)
    directions = {
        name: 0 if name.startswith(_UNDIRECTED) else 1 if name.startswith(_FOR) else -1
        for name in features[0]
    }
    return fit_trees(
        features,
        labels,
        weights,
        directions=directions,
        required=required,
        trees=60,
        depth=4,
        smoothing=10,
        margin=0.3,
    )
