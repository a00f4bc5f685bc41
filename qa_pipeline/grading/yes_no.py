"""Whether a reply to a yes-or-no question says yes or no."""

from itertools import pairwise

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, read

_WORDS = dict.fromkeys(("yes", "yeah", "yep", "true", "correct", "absolutely", "indeed"), True)
_WORDS |= dict.fromkeys(("no", "nope", "false", "incorrect", "never"), False)
_IDIOMS = {
    f"{word}{ending}": not ending
    for word in ("absolutely", "certainly", "definitely", "of course")
    for ending in ("", " not")
} | dict.fromkeys(("not at all", "not really", "i am afraid not", "i afraid not"), False)
_LEADS = frozenset(
    {"the", "short", "answer", "is", "that", "unfortunately", "sorry", "sadly", "well", "actually"}
    | {"in", "i", "am", "afraid", "so"}
)
_WORDS_SEARCHED = 14
_ONE = read("1").keys


def stated(text: Text) -> bool | None:
    """True for a text that opens with "Yes", and False for "No," but not for "No pets"."""
    if not text.tokens:
        return None
    if (opening := " ".join(map(text.word, range(text.clauses[0].end)))) in _IDIOMS:
        return _IDIOMS[opening]
    for at, token in enumerate(text.tokens[:_WORDS_SEARCHED]):
        if token.sentence > 1:
            break
        if token.word not in _WORDS:
            continue
        opens = token.gap != " " or all(each.word in _LEADS for each in text.tokens[:at])
        opens = opens or text.word(at - 2) == "answer"
        opens = opens or (text.word(at - 1) == "that" and token.word in ("yes", "no"))
        following = text.tokens[at + 1] if at + 1 < len(text.tokens) else None
        if not opens:
            continue
        if following is None or following.gap not in (" ", "-") or token.word == "yes":
            is_number = following is not None and following.figure and following.gap == ". "
            return None if is_number else _WORDS[token.word]
        if following.word in ("you", "it", "they", "we", "there", "that", "he", "she", "i"):
            return _WORDS[token.word]
    return None


def says_both(text: Text) -> bool:
    words = [each.word for each in text.tokens]
    return any(
        {words[at], text.word(at + 2)} == {"yes", "no"} and text.word(at + 1) in ("and", "or")
        for at in range(len(words))
    ) or (set(words) - lexicon.HEDGES) == {"yes", "no"}


def implied(text: Text, question: Question) -> bool | None:
    """Yes or no, from the clause that restates the question; None when none does."""
    if not text.clauses or question.offers_choice:
        return None
    clause = max(text.clauses, key=lambda each: len(each.keys & question.keys))
    shared = len(clause.keys & question.keys)
    words = text.words_of(clause)
    if not shared or (
        clause.keys - _ONE < question.keys and clause.negative and not question.negative
    ):
        # "It isn't.", "You can." and "You don't need one."
        is_short_form = clause.keys - _ONE <= question.keys and words & (
            lexicon.AUXILIARIES | {"not"}
        )
        return not clause.negative if is_short_form else None
    if words & {"whether", "depends", "maybe"} or 2 * shared < len(question.keys):
        return None
    # "Is it forbidden?" is answered yes by "It is not allowed".
    asked_in_reverse = any(
        each.denied and each.key in clause.keys and "not" not in _words_before(question, at)
        for at, each in enumerate(question.text.tokens)
    )
    if _has_other_subject(text, question):
        return None
    if not clause.negative and not _restates(clause.keys, question):
        return None
    return clause.negative == asked_in_reverse


def _has_other_subject(text: Text, question: Question) -> bool:
    """As "eye care" is, when "dental care" was asked about."""
    return any(
        at > 0
        and text.tokens[at].gap == " "
        and (key := text.tokens[at - 1].key)
        and key not in question.keys
        and text.word(at - 2) not in lexicon.AUXILIARIES
        for first, second in pairwise(question.text.tokens)
        if first.key and first.key not in text.keys
        for at in text.places.get(second.key, ())
    )


def _words_before(question: Question, at: int) -> set[str]:
    return {each.word for each in question.text.tokens[:at]}


def _restates(keys: set[str], question: Question) -> bool:
    """Whether a clause affirms what was asked, and not something else of the same subject."""
    unsaid = question.keys - keys
    asked = [each for each in question.text.tokens if each.key]
    if any(each.key in unsaid and (each.figure or each.capital) for each in asked):
        return False
    if asked[0].key in unsaid and keys - question.keys:
        return False
    return len(unsaid) <= len(question.keys) // 2 and (asked[-1].key in keys or len(asked) > 3)
