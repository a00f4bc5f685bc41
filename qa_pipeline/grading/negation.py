"""Whether English text denies what it speaks of."""

import re
from collections.abc import Sequence

# The plainest "not" of a few other languages, folded, where it is no English word.
_FOREIGN = frozenset(
    {"nicht", "kein", "keine", "keinen", "niemals", "nunca", "jamais", "nao", "niet", "geen"}
    | {"pas", "ikke", "inte"}
)
NEGATIONS = _FOREIGN | (
    {"not", "no", "never", "neither", "nor", "none", "nothing", "nobody", "nowhere"}
)
_NOT_DENYING = frozenset(
    [("not", word) for word in ("only", "just", "merely", "until", "least", "uncommon", "unusual")]
    + [("no", word) for word in ("doubt", "matter", "wonder")]
    + [("nothing", "but"), ("none", "other")]
)
_COMPARATIVES = frozenset({"more", "less", "fewer", "later", "earlier", "sooner", "greater"})
# Before "to" or "that", these deny what follows: "unable to pay", "a myth that it pays".
DENIES_WHAT_FOLLOWS = frozenset(
    {"unable", "impossible", "false", "untrue", "incorrect", "wrong", "myth", "misconception"}
)
# These only spell a negation out, and are not what it denies: "no longer", "not true that".
PART_OF_NEGATION = (
    DENIES_WHAT_FOLLOWS | _FOREIGN | {"longer", "means", "true", "case", "think", "believe", "say"}
)
# A clause that takes back the one before it.
RETRACTION = re.compile(
    r"(?:but )?(?:that|this|which)(?: is| was)? (?:(?:not|no longer) (?:true|correct|the case|so)"
    r"(?: anymore| any more)?|false|untrue|wrong|incorrect)"
)
_INTERRUPTED = re.compile(
    r"(?<=\w )(not|never), (?:in fact|however|of course|I['’]m afraid|[a-z]+ly),"
)


def uninterrupted(text: str) -> str:
    """`text` without an aside that parts a negation from its object: "is not, in fact, Oslo"."""
    return _INTERRUPTED.sub(r"\1", text) if "not, " in text or "never, " in text else text


def denies(folded: Sequence[str], index: int) -> bool:
    """Whether this word of `words(text)` negates: not in "not only", "no later than" or "No. 5"."""
    word = folded[index]
    if word not in NEGATIONS:
        return False
    after = folded[index + 1] if index + 1 < len(folded) else ""
    return not (
        (word, after) in _NOT_DENYING
        or (word == "no" and after.isdigit())
        or (after in _COMPARATIVES and "than" in folded[index + 2 : index + 3])
        or (after == "longer" and "than" in folded[index + 2 : index + 3])
        or (word == "not" and index > 0 and folded[index - 1] in ("or", "if"))
    )
