"""What a question asks for, and which words it already supplies."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.tokens import Text, read

Asks = Literal["whether", "amount", "year", "date", "when", "who", "where", "what", "other"]

_AUXILIARY = "|".join(lexicon.AUXILIARIES)
_KINDS: dict[Asks, str] = {
    "whether": rf"(?:^|[.,:] )(?:{_AUXILIARY}) (?!you (?:please )?(?:tell|know|explain|say|list"
    r"|give|name|describe|show|help)\b)",
    "amount": r"\bhow (?:many|much|long|old|far|often|tall|high|big|large|soon|quickly|fast)\b"
    r"|\bwhat (?:\w+ ){0,5}(?:price|cost|fee|rate|dose|limit|amount|percentage|number|size)\b",
    "year": r"\b(?:what|which) year\b",
    "date": r"\b(?:what|which) (?:\w+ ){0,3}(?:date|day|time|deadline)\b|\b(?:deadline|due)\b",
    "when": r"^(?:\w+ )?when\b",
    "who": r"\bwho(?:m|se)?\b",
    "where": r"^where\b|\b(?:what|which) (?:city|country|town|state)\b",
    "what": r"^what (?:is |was )?(?:the|my|our|your)\b",
}
_PATTERNS = {kind: re.compile(pattern) for kind, pattern in _KINDS.items()}
_OPEN_QUESTION = re.compile(r"(?:^|[.,:] )(?:\w+ )?(?:wh(?:at|ich|o|ere|y)|how)\b|^when\b[^,]*$")
_PLURAL = re.compile(
    r"\b(?:are|were|do|who|some|list|name|can|one of)\b|\b(?:what|which) (?:\w+ ){0,2}\w{3,}s\b"
)


@dataclass(frozen=True, slots=True)
class Question:
    text: Text
    keys: frozenset[str]
    asks: Asks
    negative: bool
    in_the_past: bool
    plural: bool
    offers_choice: bool


@lru_cache(maxsize=1024)
def read_question(question: str) -> Question:
    text = read(question)
    spelled = "".join(
        {"\n": ". ", ", ": ", "}.get(token.gap, " ") + token.word for token in text.tokens
    ).removeprefix(". ")
    kinds = [kind for kind, pattern in _PATTERNS.items() if pattern.search(spelled)]
    if "whether" in kinds and _OPEN_QUESTION.search(spelled):
        kinds.remove("whether")
    words = {token.word for token in text.tokens}
    return Question(
        text=text,
        keys=text.keys,
        asks=kinds[0] if kinds else "other",
        negative=any(clause.negative for clause in text.clauses) or "except" in words,
        in_the_past=bool(words & {"did", "was", "were"}),
        offers_choice="or" in words and " or not" not in spelled,
        plural=bool(_PLURAL.search(spelled)),
    )
