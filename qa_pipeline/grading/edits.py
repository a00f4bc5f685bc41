"""Small changes of meaning in an answer that otherwise follows the gold answer word for word."""

from collections.abc import Iterator

from rapidfuzz.distance import Levenshtein

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.negation import NEGATIONS
from qa_pipeline.grading.tokens import Text, Token

# So many equal words, before and after together, show that a change is the only one nearby.
_EQUAL_AROUND = 5
_FEW_KEYS = 10
_BEFORE_NOUNS = frozenset({"the", "a", "an", "your", "their", "our", "by", "with", "from", "via"})


def changed_meaning(gold: Text, answer: Text) -> str | None:
    """A reason, when the only change in some place is a figure, a negation, a name or a noun."""
    for (start, end), (low, high) in _lone_changes(gold, answer):
        old, new = gold.tokens[start:end], answer.tokens[low:high]
        is_noun = gold.word(start - 1) in _BEFORE_NOUNS and len(gold.keys) <= _FEW_KEYS
        if (_negates(old, new) and _differ(gold, start, answer, low)) or _replaces(
            old, new, gold, answer, is_noun
        ):
            says = answer.quote(max(0, low - 2), high + 2)
            return f'says "{says}"; the gold answer says "{gold.quote(max(0, start - 2), end + 2)}"'
    return None


def _lone_changes(gold: Text, answer: Text) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    ours, theirs = ([each.key or each.word for each in text.tokens] for text in (gold, answer))
    blocks = Levenshtein.opcodes(ours, theirs).as_matching_blocks()
    start = low = before = 0
    for block in blocks:
        is_inner = before > 0 and block.size > 0
        is_short = max(block.a - start, block.b - low) <= 2
        if is_short and before + block.size >= _EQUAL_AROUND - is_inner:
            yield (start, block.a), (low, block.b)
        start, low, before = block.a + block.size, block.b + block.size, block.size


def _negates(old: list[Token], new: list[Token]) -> bool:
    changed = [each for each in old + new if each.word not in lexicon.AUXILIARIES]
    if len(changed) != 1 or changed[0].word not in NEGATIONS:
        return False
    # A "No," may open either side.
    return changed[0].gap != "\n" or changed[0].word != "no"


def _differ(gold: Text, start: int, answer: Text, low: int) -> bool:
    """False when the negation has only moved: "no pets are allowed", "pets are not allowed"."""

    def negations(text: Text, at: int) -> int:
        clause = text.clauses[text.tokens[min(at, len(text.tokens) - 1)].clause]
        return sum(each.word in NEGATIONS for each in text.tokens[clause.start : clause.end])

    return negations(gold, start) != negations(answer, low)


def _replaces(old: list[Token], new: list[Token], gold: Text, answer: Text, is_noun: bool) -> bool:
    if len(old) != 1 or len(new) != 1 or not (old[0].key and new[0].key):
        return False
    expected, written = old[0].figure, new[0].figure
    if expected and written:
        return not (written.gives(expected) or expected.gives(written))
    is_name = old[0].capital and new[0].capital and "\n" not in (old[0].gap, new[0].gap)
    is_gone = old[0].key not in answer.places and new[0].key not in gold.places
    return is_gone and (is_name or is_noun) and old[0].word[:4] != new[0].word[:4]
