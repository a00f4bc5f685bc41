"""Whether an answer says only what its context says, and what its cited sources say."""

import math
import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.grading.citations import marked, sources_of, unmarked
from qa_pipeline.grading.declines import is_decline
from qa_pipeline.grading.languages import ENGLISH, Language, language_of
from qa_pipeline.grading.markup import as_lines, plain
from qa_pipeline.grading.passages import Context, is_quoted
from qa_pipeline.grading.reading import Clause, Text, Token, read, written
from qa_pipeline.grading.shipped import fitted
from qa_pipeline.grading.support import Check, Comparison, Statement, compare, weigh
from qa_pipeline.grading.words import sentences, shortened

_REASONS_SHOWN = 3
# Sources on one topic share many words. A statement that another leaves this much less doubt about
# was taken from there.
_BETTER_SOURCE = 0.15
_SUPPORTED = "the context supports it"
_UNCHECKED = "cannot be checked: its language is not supported, or is not that of its sources"
_FENCE = re.compile(r"^[ \t]*```.*\n((?:.*\n)*?)[ \t]*(?:```|\Z)", re.MULTILINE)
_INLINE_CODE = re.compile(r"`([^`\n]{1,200})`")
_HEADING = re.compile(r"^[ \t]*(?:#{1,6} (.*)|\*\*([^*\n.!]{1,80})\*\*[ \t]*$)(?=\n+\S)", re.M)
_COLUMNS = re.compile(r"^([^|\n]*+\|.*+)\n[ |:]*+-[-|: ]*+$", re.MULTILINE)
_SIGNATURE = re.compile(
    r"(?:(?:\n|(?<=[.!?] ))[^\n\d.!?,]{1,30},[ \t]*(?:\n+[^\n\d.!?*-]{1,40}){1,3}"
    r"|\n(?:[—–~]|--) ?[^\n\d.!?]{1,30})\s*\Z"
)
_POINTER = re.compile(
    r"(?i)[(\[](?:see |cf\. |(?:[^()\[\]\n]{1,40}, )?(?:section|page|chapter|pp?\.|§) ?\d)"
    r"[^()\[\]\n]{0,60}[)\]](?!\()"
)
_ITEM_NUMBER = re.compile(r"^(?:\d{1,2}[.)]|Step \d{1,2}[.:]) +(?=\D)", re.MULTILINE)
_LIST_IN_A_LINE = re.compile(r"(?<!\S)1\. [^\n]{1,1000}? 2\. ")
_INNER_NUMBER = re.compile(r"(?<!\S)\d{1,2}\. (?=[A-Z])")
_LABEL = re.compile(r"([^:：.,]{1,50})[:：] ?(?:\S+ ){3}")
_ROLES = frozenset({
    "self", "you", "sorry", "refer", "not", "lack", "source", "information", "tell", "hold", "solve"
})  # fmt: skip
_MAX_CODE = 200
_TURNS = frozenset({"but", "however", "although", "though", "while"})


@dataclass(frozen=True, slots=True)
class Support:
    """`score` is from 0 to 1. `unsupported` has figures, names and claims in the answer's words.

    It is not `checked` in a language that is not supported, or that is not the context's.
    """

    score: float
    unsupported: tuple[str, ...]
    reason: str
    checked: bool = True


def groundedness(answer: str, contexts: str | Sequence[str], *, question: str = "") -> Support:
    """Find the figures, names and claims of `answer` that `contexts` lack or contradict.

    Headings, courtesies and declines cost nothing.
    """
    if not answer.strip():
        return Support(0.0, (), "the answer is empty")
    texts = (contexts,) if isinstance(contexts, str) else tuple(contexts)
    if is_quoted(plain(answer), texts):
        return Support(1.0, (), _SUPPORTED)
    language, checked = language_for(answer, question, texts)
    if not (compared := comparisons(answer, texts, language, question=question)):
        return Support(1.0, (), "declines, and claims nothing")
    checks = [weigh(each) for each in compared]
    findings: dict[str, str] = {}
    for each in sorted(checks, key=lambda each: -each.doubt):
        findings |= each.findings
    score = score_of(checks) if any(texts) or not findings else 0.0
    reason = _listed(list(findings.values())) or _SUPPORTED
    checked = checked or any(answer.strip() in text for text in texts)
    return Support(score, tuple(findings), reason if checked else _UNCHECKED, checked)


def score_of(checks: Sequence[Check]) -> float:
    """Doubts add up, so one invention shows in a long answer, but length alone costs little."""
    return math.exp(-sum(each.doubt for each in checks) / math.sqrt(max(1, len(checks))))


def comparisons(
    answer: str, texts: tuple[str, ...], language: Language, *, question: str
) -> list[Comparison]:
    """Each statement of the answer, set against the texts. A decline has none."""
    said = statements(answer, language, question=question)
    if not said and not is_decline(answer):
        # Or a release that only makes small talk would be the best grounded.
        said = [Statement(answer.strip(), read(answer, language))]
    context = Context(texts, language)
    return [compare(each, context) for each in said]


def citation_support(
    answer: str, citations: Sequence[str], retrieved: Sequence[Retrieved], *, question: str = ""
) -> Support | None:
    """The score is the share of cited statements that their own sources support.

    Where no sentence has a mark, each cites all of `citations`. None if nothing cites a source
    that was retrieved with its text.
    """
    only = (
        [each.text for each in sources_of(citations[0], retrieved)] if len(citations) == 1 else []
    )
    if is_quoted(plain(answer), only):
        return Support(1.0, (), _SUPPORTED)
    language, checked = language_for(answer, question, tuple(each.text for each in retrieved))
    text, marks = marked(answer, retrieved)
    said = statements(text, language, question=question)
    has_marks = any(sign in each.text for each in said for sign in marks)
    count, reasons = 0, {}
    for signed in said:
        cited = [name for sign, names in marks.items() if sign in signed.text for name in names]
        names = dict.fromkeys(cited if has_marks else citations)
        sources = [each.text for name in names for each in sources_of(name, retrieved)]
        if not any(sources):
            continue
        count += 1
        statement = signed._replace(text=unmarked(signed.text))
        own = weigh(compare(statement, Context(sources, language)))
        others = (Context([each.text], language) for each in retrieved if each.text not in sources)
        leads = (own.doubt - weigh(compare(statement, each)).doubt for each in others)
        if own.findings or (own.doubt > _BETTER_SOURCE and any(e > _BETTER_SOURCE for e in leads)):
            claim = statement.text
            reasons[claim] = f'{", ".join(names)} does not say "{shortened(claim)}"'
    if not count:
        return None
    reason = _listed(list(reasons.values())) or _SUPPORTED
    return Support(
        1 - len(reasons) / count, tuple(reasons), reason if checked else _UNCHECKED, checked
    )


def language_for(answer: str, question: str, texts: Sequence[str]) -> tuple[Language, bool]:
    """The language to read them in, and whether their words can be compared."""
    language = language_of(plain(answer), question, *texts[:1])
    is_shared = not any(texts) or language in map(language_of, filter(None, texts))
    return language or ENGLISH, language is not None and is_shared


def _listed(reasons: Sequence[str]) -> str:
    more = len(reasons) - _REASONS_SHOWN
    return "; ".join(reasons[:_REASONS_SHOWN]) + (f"; and {more} more" if more > 0 else "")


def statements(answer: str, language: Language, *, question: str = "") -> list[Statement]:
    """What is left without headings, courtesies and declines: each once, in order.

    A block of code is one statement, with no words.
    """
    blocks = _FENCE.findall(f"{answer}\n") if "```" in answer else []
    found = [Statement(code.strip(), read("", language), code=(code,)) for code in blocks]
    prose = (_FENCE.sub("", f"{answer}\n") if blocks else answer).rstrip()
    asked = read(" ".join([question, *_COLUMNS.findall(prose)]), language)
    earlier = [token.figure for token in asked.figures if token.figure]
    code = list(dict.fromkeys(_INLINE_CODE.findall(prose)))[:_MAX_CODE]
    if "\n" in prose:
        signature = _SIGNATURE.search(prose, max(1, len(prose) - 200))
        prose = _HEADING.sub(r"\1\2:", prose[: signature.start()] if signature else prose)
    prose = plain(as_lines(_POINTER.sub("", prose)))
    if " 2. " in prose and _LIST_IN_A_LINE.search(prose):
        prose = _INNER_NUMBER.sub("\n", prose)
    for text in (texts := dict.fromkeys(sentences(_ITEM_NUMBER.sub("\n", prose)))):
        said = _claim(unmarked(text), language, asked.keys)
        figures = [token.figure for token in said.figures if token.figure]
        leads_in = text.endswith((":", "：")) and text != prose
        if said.tokens and not (leads_in and not any(each.unit for each in figures)):
            label = _LABEL.match(text)
            given = asked.keys | read(label[1], language).keys if label else asked.keys
            inline = tuple(each for each in code if each in text)
            found.append(Statement(text, said, given, inline, earlier[-6:], len(texts)))
            earlier += figures
    return found


@lru_cache(maxsize=64)
def _claim(text: str, language: Language, given: frozenset[str]) -> Text:
    """A sentence, less the parts of it that are small talk."""
    said, asks = read(text, language), text.endswith(("?", "？", "؟"))
    # A sentence may turn from a decline to a guess.
    turns = [at for at, each in enumerate(said.clauses) if at and _turns(each.tokens[0], language)]
    parts = [said.clauses[start:end] for start, end in pairwise([0, *turns, None])]
    kept = [part for part in parts if not _is_small_talk(part, given, asks=asks)]
    return said if kept == parts else read(" ".join(map(written, filter(None, kept))), language)


def _turns(token: Token, language: Language) -> bool:
    return "but" in token.roles and (language is not ENGLISH or token.word in _TURNS)


def _is_small_talk(clauses: Sequence[Clause], given: frozenset[str], *, asks: bool) -> bool:
    tokens = [token for clause in clauses for token in clause.tokens]
    amounts = (token.figure for token in tokens if token.figure and token.key not in given)
    if any(each.unit or each.readings or each.value > 10 for each in amounts):
        return False
    weights = fitted("small_talk")
    cues = small_talk_cues(tokens, weights, given=given, asks=asks)
    return bool(sum(weights.get(cue, 0) * count for cue, count in cues.items()) > 0)


def small_talk_cues(
    tokens: Sequence[Token], known: Container[str], *, given: Container[str] = (), asks: bool
) -> Counter[str]:
    """What tells talk to the reader from a claim: known words, their roles, and how many others."""
    cues = Counter({"<any>": 1, "<question>": int(asks)})
    for at, token in enumerate(tokens):
        for role in (roles := token.roles & _ROLES):
            cues[f"<{role}>"] = 1
        if token.word in known and (token.key or roles):
            cues[token.word] = 1
        elif token.key and token.key not in given and not roles:
            cues["<name>" if token.name else "<word>"] += 1
        if at < 2 and all(each.word in known for each in tokens[: at + 1]):
            cues["^" + " ".join(each.word for each in tokens[: at + 1])] = 1
    # A decline names its topic, however many words that takes.
    of_sources = cues["<source>"] or cues["<information>"] or cues["<self>"]
    of_telling = cues["<tell>"] or cues["<solve>"] or (cues["<hold>"] and cues["<information>"])
    if (cues["<not>"] or cues["<lack>"]) and of_sources and of_telling:
        cues["<lack of a source>"] = 1
        cues["<topic>"] = cues.pop("<word>", 0) + cues.pop("<name>", 0)
    return cues
