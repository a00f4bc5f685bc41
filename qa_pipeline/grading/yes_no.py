"""Whether a reply to a yes-or-no question says yes or no."""

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text

_WORDS = dict.fromkeys(("yes", "yeah", "yep", "true", "correct", "absolutely", "indeed"), True)
_WORDS |= dict.fromkeys(("no", "nope", "false", "incorrect", "never"), False)
_LEADS = frozenset(
    {"the", "short", "answer", "is", "that", "unfortunately", "sorry", "sadly", "well", "actually"}
    | {"in", "i", "am", "afraid", "so"}
)
_WORDS_SEARCHED = 14


def stated(text: Text) -> bool | None:
    """True for a text that opens with "Yes", and False for "No," but not for "No pets"."""
    for at, token in enumerate(text.tokens[:_WORDS_SEARCHED]):
        if token.sentence > 1:
            break
        opens = token.gap != " " or all(each.word in _LEADS for each in text.tokens[:at])
        opens = opens or text.word(at - 2) == "answer"
        following = text.tokens[at + 1] if at + 1 < len(text.tokens) else None
        if token.word not in _WORDS or not opens:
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
    if not text.clauses:
        return None
    clause = max(text.clauses, key=lambda each: len(each.keys & question.keys))
    shared = len(clause.keys & question.keys)
    words = {each.word for each in text.tokens[clause.start : clause.end]}
    if not shared:
        # "It isn't." and "You can."
        clause = text.clauses[0]
        words = {each.word for each in text.tokens[: clause.end]}
        is_short_form = not clause.keys and words & (lexicon.AUXILIARIES | {"not"})
        return not clause.negative if is_short_form else None
    if words & {"whether", "depends", "maybe"} or 2 * shared < len(question.keys):
        return None
    # "Is it forbidden?" is answered yes by "It is not allowed".
    asked_in_reverse = any(
        each.denied and each.key in clause.keys and "not" not in _words_before(question, at)
        for at, each in enumerate(question.text.tokens)
    )
    if not clause.negative and not _restates(clause.keys, question):
        return None
    return clause.negative == asked_in_reverse


def _words_before(question: Question, at: int) -> set[str]:
    return {each.word for each in question.text.tokens[:at]}


def _restates(keys: set[str], question: Question) -> bool:
    """Whether a clause affirms what was asked, and not something else of the same subject."""
    unsaid = question.keys - keys
    asked = [each for each in question.text.tokens if each.key]
    if any(each.key in unsaid and (each.figure or each.capital) for each in asked):
        return False
    return len(unsaid) <= len(question.keys) // 2 and (asked[-1].key in keys or len(asked) > 3)
