"""What speaks against an answer that has some of the gold answer's words."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from operator import attrgetter

from qa_pipeline.grading.comparison import (
    NEARLY,
    ZERO,
    Comparison,
    Doubt,
    implied_side,
    stated_side,
)
from qa_pipeline.grading.conflicts import (
    contrasts,
    could_replace,
    denies_verb,
    follows,
    is_open,
    label,
)
from qa_pipeline.grading.reading import Text, Token, quote, read

# Words and figures are compared each with each, so only so many are.
_MOST = 40
_TURNS = frozenset({"but", "however", "instead", "rather", "although", "though", "it", "only"})
_NO_DOUBT, _STRENGTH = Doubt(), attrgetter("strength")
# Formulas, settings, shortcuts and paths through menus are right only in whole.
_CODE = re.compile(r"\b[^\W_]++(?:(?:[_+=(^|]|\|? [>+] )[^\W_]++(?: \w\))?)+")
_PLURAL = re.compile(
    r"(?i)\b(?:are|were|do|who|some|list|name|can|one of)\b|\b(?:what|which) (?:\w+ ){0,2}\w{3,}s\b"
)
_DIGIT = re.compile(r"\d")
_COMMAS, _BREAKS = frozenset(",;|、，،"), frozenset(":()\n=≈")
# A list, in the signs that `_outline` gives.
_LIST = re.compile(r".[GN_](?: [GN_]){0,4}(?:,[GN_](?: [GN_]){0,4}+(?! x)|\|[GN_](?: [GN_]){0,4})+")


def doubts(found: Comparison, known: frozenset[str]) -> dict[str, Doubt]:
    """The strongest of each kind. `known` has the keys of all the gold answers."""
    kinds = {
        "opposed": _opposed(found),
        "denied": _denied(found),
        "changed": _changed(found),
        "replaced": _replaced(found),
        "displaced": _misplaced_figures(found) if found.figures else _outranked(found),
        "hedged": _hedged(found, found.extra.keys() - known),
    }
    return {name: max(own, key=_STRENGTH, default=_NO_DOUBT) for name, own in kinds.items()}


@lru_cache(maxsize=1)
def stances(found: Comparison) -> tuple[float, float]:
    """The gold answer's yes (1) or no (-1), and the answer's. One that is implied is nearer 0.

    Where the question offers a choice, the gold answer's option counts as a yes.
    """
    gold, question = found.gold, found.question
    if gold.keys == {ZERO} or (not gold.keys and gold.clauses and gold.clauses[0].negative):
        expected = -1.0
    elif offered := _offered(found):
        return 1, not _choice(found, offered).strength
    elif question.asks == "whether":
        expected = stated_side(gold) or implied_side(gold, question) / (
            1 + (len(gold.sentences) > 2)
        )
    else:
        # "No, it is in Oslo" only corrects the question.
        is_bare = all(each.roles & {"yes", "no"} or not each.key for each in gold.tokens)
        expected = stated_side(gold) if is_bare or "yes" in gold.roles else 0
    return expected, expected and (
        stated_side(found.answer) or implied_side(found.answer, question)
    )


def _offered(found: Comparison) -> set[str]:
    """A key of each option, where the question offers a choice and the gold answer takes one."""
    text, keys = found.question.text, set()
    for token in (each for each in text.tokens if "or" in each.roles):
        for side in (text.tokens[: token.index][::-1], text.tokens[token.index + 1 :]):
            keys.update([t.key for t in side[:6] if len(text.places.get(t.key, ())) == 1][:1])
    if not keys - found.gold.keys or found.is_figure or stated_side(found.gold):
        return set()
    terms = {term.key for term in found.terms if found.is_phrase}
    return (
        keys if keys & (found.gold.keys if found.question.asks == "whether" else terms) else set()
    )


def _choice(found: Comparison, offered: set[str]) -> Doubt:
    """About the option that the answer names first, in a clause that asserts something of it."""
    gold, answer = found.gold, found.answer
    contrary = set().union(*map(answer.language.opposites, found.question.core - offered))
    for clause in answer.clauses:
        if not (named := [each for each in clause.tokens if each.key in offered]):
            continue
        is_turned = not contrary.isdisjoint(clause.keys)
        is_unclear = clause.roles & {"or", "and"} if named[1:] else clause.negative or is_turned
        if not (is_unclear or named[0].denied or is_open(clause, offered)):
            return Doubt((named[0].key in gold.keys) == is_turned, f"chooses {named[0].text}")
    is_sure = offered <= answer.keys or (
        gold.keys <= found.question.text.keys and found.recall <= 0.5
    )
    return Doubt(max(is_sure, 0.5), "chooses none of the question's options")


def _opposed(found: Comparison) -> Iterator[Doubt]:
    """The other of yes and no, another option, or a clause that goes against the gold answer's."""
    gold, answer, question = found.gold, found.answer, found.question
    expected, said = stances(found)
    if offered := _offered(found):
        yield _choice(found, offered)
    elif (clash := -expected * said) > 0:
        is_sure = clash >= (0.5 if abs(said) == 1 else 0.7)
        yield Doubt(max(is_sure, clash), f"says {'yes' if said > 0 else 'no'}")
    is_both = any({"yes", "no"} <= c.roles and c.roles & {"and", "or"} for c in answer.clauses[:2])
    is_silent = not (said or offered) and gold.keys <= question.text.keys and not found.figures
    if expected and (is_both or is_silent):
        yield Doubt(1, "does not say yes or no")
    for each in contrasts(answer, [gold]):
        is_asked = question.negative and each.said.negative and "verb" not in each.other.roles
        # A gold answer need not have all that is true, so denying something else is no veto.
        if not is_asked and (each.has_pivot or not (found.is_phrase or found.is_figure)):
            chance = 1 / (1 + math.exp(-each.odds))
            is_sure = each.has_pivot and chance > 0.5 and each.features["rival_for_other"] < 1
            yield found.doubt(max(is_sure, 0.9 * chance), each.said.tokens[0])
    # It drops the question's own "not".
    if question.negative and not (gold.roles | answer.roles) & {"not", "lacking"}:
        wanted = {t.key for t in question.text.tokens if t.denied} & question.core
        if wanted and not any(clause.negative for clause in answer.clauses):
            yield from (found.doubt(1, c.tokens[0]) for c in answer.clauses if wanted <= c.keys)


def _denied(found: Comparison) -> Iterator[Doubt]:
    """A negation that the gold answer lacks, of its words or of what the question grants."""
    gold, answer, asked = found.gold, found.answer, found.question.text
    if "not" not in answer.roles or found.question.negative or stances(found)[0] < 0:
        return
    agreed = set().union(*(c.keys for c in gold.clauses if c.negative or "lacking" in c.roles))
    is_short = (found.is_phrase or found.is_list) and not stances(found)[0]
    for term, places in found.places.items():
        if places and term.key not in agreed and all(map(answer.denies, places)):
            is_sure = not agreed and (is_short or term.figure)
            yield found.doubt(1 if is_sure else 0.9 * found.terms[term] / found.size, places[0])
    granted, words = gold.keys | asked.keys, {each.word for each in (*asked.tokens, *gold.tokens)}
    for at, clause in enumerate(answer.clauses[:_MOST]):
        keys, first = {each.key for each in clause.tokens if each.denied}, clause.tokens[0]
        if not (clause.keys and clause.negative and denies_verb(clause)) or 2 * len(
            keys & agreed
        ) > len(keys):
            continue
        # "It is not in Bergen, but in Oslo" goes on to put it right.
        openings = [each.tokens[0].word for each in answer.clauses[at : at + 5]]
        turns = openings[0] == "but" or not _TURNS.isdisjoint(openings[1:])
        limits = any("limit" in t.roles and t.word not in words for t in clause.tokens)
        is_plain = not (turns or limits or first.sentence or keys & agreed or "if" in clause.roles)
        # What is asked about "is not" anything, though the gold answer says what it is.
        subject, share = clause.keys - keys, len(clause.keys & granted) / len(clause.keys)
        is_refuted = not found.is_phrase and len(subject & asked.keys) > 0.6 * len(subject)
        is_sure = is_plain and (is_refuted or (share >= 0.5 and not keys.isdisjoint(granted)))
        yield found.doubt(1 if is_sure else (0.3 + 0.6 * share) / (1 + bool(first.sentence)), first)


def _is_like(token: Token, other: Token, *, in_unit: bool = False) -> bool:
    """Whether one could stand in the other's place."""
    if token.figure and other.figure:
        is_same = not in_unit or token.figure.unit == other.figure.unit
        return is_same and could_replace(token.figure, other.figure)
    return not (token.figure or other.figure) and token.capital == other.capital


def _rivals(found: Comparison, term: Token) -> list[Token]:
    """The answer's figures that could be another value of one of the gold answer's."""
    return [
        each
        for each in found.answer.figures[-_MOST:]
        if each.figure and term.figure and _is_like(each, term) and not each.denied
        if each not in found.places[term] and each.key not in found.question.text.keys
        if term.figure.is_manner or not (each.figure.is_manner or term.figure.gives(each.figure))
    ]


def _changed(found: Comparison) -> Iterator[Doubt]:
    """Another value where the gold answer has a figure that the answer lacks."""
    gold, answer, asks = found.gold, found.answer, found.question.asks
    operands = [each.figure for each in answer.figures[:3] if each.figure]
    is_brief = max(len(gold.sentences), len(answer.sentences)) <= 2 and len(answer.figures) < 4
    for term in (each for each in found.figures[:_MOST] if found.credits[each] < NEARLY):
        rivals = [t for t in _rivals(found, term) if t.key in found.extra or asks != "when"]
        if found.credits[term]:
            # A year alone will do, but not beside another day of it.
            rivals = [t for t in rivals if t.figure and t.figure.readings and is_brief]
        elif found.is_figure and term is found.figures[0] and not rivals and asks == "amount":
            yield Doubt(1, "does not give the figure")
        if rivals and found.is_figure and term is found.figures[0]:
            yield Doubt(1, f"says {rivals[-found.is_worked].text}")
        if not rivals or (term.figure and follows(term.figure, operands)):
            continue
        own = label(gold, term)
        for rival in (each for each in rivals if each.key in found.extra):
            theirs = label(answer, rival)
            share = len(own & theirs) / max(1, min(len(own), len(theirs)))
            is_same = share >= 0.6 and len(own & theirs) >= (1 if is_brief else 3)
            is_same = is_same or (is_brief and theirs <= gold.keys | found.question.text.keys)
            has_unit = {bool(each.figure and each.figure.unit) for each in (term, rival)}
            yield Doubt(max(is_same and len(has_unit) == 1, 0.3 + share / 2), f"says {rival.text}")
    # The gold answer's own words, around other digits. Those may be the question's.
    foreign = found.extra.keys() | (found.question.text.keys - gold.keys)
    if others := [t for t in answer.tokens if t.key in foreign and _DIGIT.search(t.text)][:_MOST]:
        places = {
            _setting(gold, t) for t in gold.tokens if _DIGIT.search(t.text) and len(gold.tokens) > 4
        }
        yield from (Doubt(1, f"says {t.text}") for t in others if _setting(answer, t) in places)


def _setting(text: Text, token: Token) -> str:
    """The words around a token, less their digits."""
    around = text.tokens[max(0, token.index - 2) : token.index + 3]
    return _DIGIT.sub("", " ".join(each.word for each in around))


def _replaced(found: Comparison) -> Iterator[Doubt]:
    """Another word in the place of one of the gold answer's: "partial refund" for "full refund"."""
    gold, answer = found.gold, found.answer
    code = " ".join(_CODE.findall(gold.text)) if found.is_phrase and not found.is_figure else ""
    for term in [each for each, credit in found.credits.items() if not credit][:_MOST]:
        if found.mentions and code and term.key in read(code, gold.language).keys:
            yield found.doubt(1, found.mentions[0])
        if _shape(term) and (found.is_phrase or (found.recall > 0.6 and len(term.word) > 2)):
            others = (answer.places[key][0] for key in found.extra)
            yield from (Doubt(1, f"says {t.text}") for t in others if _shape(t) == _shape(term))
        for step in (-1, 1):
            # A word of grammar holds the place as well, if the word past it does.
            reach = step if (beside := gold.beside(term, step)) and beside.key else 2 * step
            anchor = gold.beside(term, reach)
            for place in answer.places.get(anchor.key, ())[:5] if anchor else ():
                other = answer.beside(place, -reach)
                if other and other.key in found.extra and "kind" not in other.roles | term.roles:
                    yield found.doubt(min(0.9, found.terms[term] / 2), other)
    # West Virginia is not Virginia.
    before = [answer.beside(each, -1) for each in next(iter(found.places.values()), ())]
    qualified = [t for t in before if t and t.capital and "qualifier" in t.roles]
    if found.is_phrase and before and qualified == before and qualified[0].key in found.extra:
        yield found.doubt(1, qualified[0])


def _shape(token: Token) -> str:
    """Of an identifier, and otherwise nothing."""
    if token.figure or token.word.isalpha() or not token.word.isascii():
        return "letter" if len(token.text) == 1 and token.text.isupper() else ""
    return "address" if "@" in token.word else "path" if "/" in token.word else "code"


def _misplaced_figures(found: Comparison) -> Iterator[Doubt]:
    """The gold answer's figure is there, but another stands by more of the question's words."""
    answer, asks = found.answer, found.question.asks
    asked = found.question.text.keys if len(found.figures) == 1 else frozenset()
    for term in found.figures[:4] if len(answer.figures) > 1 else ():
        if not (places := found.places[term]):
            continue
        target = label(found.gold, term) | asked
        match = max(places, key=lambda each: len(label(answer, each) & target))
        own, earlier = label(answer, match), answer.figures[: answer.figures.index(match)]
        operands = [each.figure for each in earlier if each.figure]
        is_result = "=" in places[-1].gap or (match.figure and follows(match.figure, operands))
        for rival in (t for t in _rivals(found, term) if _is_like(t, match, in_unit=True)):
            words = label(answer, rival)
            # The word that opens a clause is its subject, and counts twice.
            is_other = (
                _subject(answer, rival) in target - own and _subject(answer, match) not in target
            )
            lead = len(words & target) - len(own & target) + is_other
            yield found.doubt(0.2 if rival.index > places[-1].index else 0.1, rival)
            if lead >= 0 and rival.index > places[-1].index and _concludes(answer, rival):
                is_sure = found.is_figure and len(words - target) < 3
                yield Doubt(max(is_sure, 0.7), f"concludes {rival.text}")
            # A bare figure that opens the answer is the answer, whatever follows.
            if lead > 0 and not is_result and (own - words or rival.index < places[0].index):
                is_swap = (is_other or own & target <= words) and len(words - own - target) < 2
                is_asked = (found.is_figure or rival.key in found.gold.keys) and asks != "when"
                is_sure = bool(own - words and is_swap and is_asked)
                yield found.doubt(max(is_sure, min(0.9, 0.3 * lead)), rival)


def _subject(text: Text, token: Token) -> str:
    return next(each.key for each in text.clauses[token.clause].tokens if each.key)


def _outranked(found: Comparison) -> Iterator[Doubt]:
    """The gold answer is mentioned, but another name comes first or concludes."""
    answer, mentions, asked = found.answer, found.mentions, found.question.text.keys
    if not (found.is_phrase and mentions):
        return
    fit = max(len(answer.clauses[each.clause].keys & asked) for each in mentions)
    for rival in (t for key in found.extra if _is_like(t := answer.places[key][0], mentions[0])):
        lead = (len(answer.clauses[rival.clause].keys & asked) - fit) / max(2, len(asked))
        is_later = rival.sentence > mentions[-1].sentence
        if is_later and _concludes(answer, rival):
            yield found.doubt(0.8, rival)
        elif lead > 0 and (rival.clause < mentions[0].clause or (is_later and not fit)):
            yield found.doubt(0.9 * lead / (1 + (rival.sentence == mentions[0].sentence)), rival)


def _concludes(answer: Text, token: Token) -> bool:
    opening = answer.sentences[token.sentence][0].tokens[:4]
    is_now = any(each.word == "now" for each in answer.clauses[token.clause].tokens)
    return is_now or any(each.roles & {"conclusion", "correction"} for each in opening)


def _hedged(found: Comparison, new: set[str]) -> Iterator[Doubt]:
    """The gold answer is one guess among others, or one end of a range."""
    answer, gold, mentions = found.answer, found.gold, found.mentions
    is_one = (found.is_phrase or found.is_figure) and not found.is_list and "or" not in gold.roles
    if not (is_one and mentions):
        return
    first = mentions[0]
    others = [t for t in answer.tokens if t.key in new and not t.denied and _is_like(t, first)]
    if units := {each.figure.unit for each in mentions if each.figure} - {None}:
        others = [each for each in others if each.figure and each.figure.unit in {None, *units}]
    if others and found.is_figure and all(_widens(found, each) for each in mentions):
        yield Doubt(1, f"gives a range that only starts or ends at {first.text}")
    # "It could be Oslo. It might be Bergen."
    guesses = {at for at, clause in enumerate(answer.clauses) if "hedge" in clause.roles}
    for other in others:
        is_guess = other.clause in guesses - {first.clause} and _is_like(other, first, in_unit=True)
        if is_guess or "or" in answer.sentences[other.sentence][0].tokens[0].roles:
            is_sure = all(each.clause in guesses for each in mentions)
            yield Doubt(max(is_sure, 0.5), f'lists options, "{first.text}, {other.text}"')
    for run in _LIST.finditer(_outline(found, others)) if others else ():
        listed = answer.tokens[run.start() // 2 : run.end() // 2]
        count = sum("N" in item and "G" not in item for item in re.split("[,|]", run[0]))
        if not count or not set(mentions) <= set(listed):
            continue
        is_all = new <= {each.key for each in listed}
        is_bare = is_all and "verb" not in answer.roles
        is_several = is_all and count > 1 and not _PLURAL.search(found.question.text.text)
        if "|" in run[0]:
            is_sure = bool(
                guesses or first.figure or is_bare or is_several or (is_all and first.capital)
            )
        else:
            is_several = is_several and "country" not in listed[-1].roles
            is_sure = is_several and (is_bare or (count > 2 and first.capital))
        strength = min(0.9, (count + 2 * ("|" in run[0])) / 5)
        yield Doubt(max(is_sure, strength), f'lists options, "{quote(listed)}"')


def _outline(found: Comparison, others: list[Token]) -> str:
    """Two signs a token: what joins it on, and whether it is Gold, New, grammar or else."""
    answer, signs = found.answer, []
    own = found.mentions if found.is_figure else [t for e in found.places.values() for t in e]
    kinds = dict.fromkeys(others, "N") | dict.fromkeys(own, "G")
    for token in answer.tokens:
        is_line = token.gap == "\n" and not answer.sentences[token.sentence][-1].ending
        if "or" in token.roles or ("/" in token.gap and not token.figure):
            joint = "|"
        elif "and" in token.roles or is_line or not _COMMAS.isdisjoint(token.gap):
            joint = ","
        else:
            joint = " " if _BREAKS.isdisjoint(token.gap) else "."
        is_grammar = not token.key and token.roles.isdisjoint(("verb", "but", "not"))
        signs.append(joint + kinds.get(token, "_" if is_grammar else "x"))
    return "".join(signs)


def _widens(found: Comparison, said: Token) -> bool:
    figure, wanted, clause = said.figure, found.figures[0].figure, found.answer.clauses[said.clause]
    is_wider = figure and wanted and figure.in_range and not (figure.is_when or wanted.in_range)
    is_end = found.question.core & {"maximum", "minimum", "most", "least", "highest", "lowest"}
    is_change = clause.roles & {"up", "down"} or any(t.word == "from" for t in clause.tokens)
    return bool(is_wider and not (is_end or is_change))
