"""Answers that list options, and questions that offer them."""

from collections.abc import Iterator, Sequence

from qa_pipeline.grading import lexicon
from qa_pipeline.grading.exact import comparable
from qa_pipeline.grading.phrases import Mention
from qa_pipeline.grading.questions import Question
from qa_pipeline.grading.tokens import Text, Token, keys_of

_CONJUNCTIONS = ("or", "and")
# A list may repeat these: "in Oslo or maybe in Bergen".
_LEADS = frozenset({"in", "on", "at", "by", "to", "the", "a", "an"}) | lexicon.HEDGES
_LIST_HEADINGS = keys_of(("possible", "answer", "option", "choice", "candidate", *lexicon.HEDGES))
_ENDS = keys_of(("maximum", "minimum", "upper", "lower", "highest", "lowest", "most", "least"))
_CHANGES = keys_of(("increase", "decrease", "change", "went"))
_ITEM_WORDS = 3
_MAX_ITEMS = 12


def listed_among_options(
    mention: Mention, gold: Text, golds: Sequence[Text], answer: Text, question: Question
) -> str | None:
    """A reason, when the mention is one of several options and the others are not gold answers."""
    first = answer.tokens[mention.start]
    if _widens_to_range(first, gold, answer, question):
        return f"gives a range that only starts or ends at {first.text}"
    if _is_one_of_bare_names(golds, answer):
        return f'lists options, "{answer.quote()}"'
    before = list(_items(answer, mention.start, -1))
    after = list(_items(answer, mention.end - 1, 1))
    items = [item for item, _ in before + after]
    joints = {joint for _, joint in before + after}
    rivals = [item for item in items if _is_rival(item, first, golds, question)]
    # A question that asks for several is answered by a list that has several gold answers.
    is_asked_list = question.plural and len(rivals) < len(items) and "or" not in joints
    if len(rivals) * 2 > len(items) and not is_asked_list:
        listed = {each.key for item in items for each in item} | gold.keys
        is_bare = answer.keys <= listed | _LIST_HEADINGS
        if _is_hedge(rivals, joints, first, is_bare, not before, answer, question):
            start = before[-1][0][0] if before else first
            end = after[-1][0][-1] if after else answer.tokens[mention.end - 1]
            quoted = answer.quote(answer.tokens.index(start), answer.tokens.index(end) + 1)
            return f'lists options, "{quoted}"'
    return _one_of_several_guesses(mention, gold, answer, question)


def _is_one_of_bare_names(golds: Sequence[Text], answer: Text) -> bool:
    """Whether the answer is a run of capitalised words, too long to be one name."""
    is_run = all(each.capital and each.key and each.gap in " \n" for each in answer.tokens)
    return is_run and len(answer.keys.difference(*(gold.keys for gold in golds))) > _ITEM_WORDS


def _widens_to_range(token: Token, gold: Text, answer: Text, question: Question) -> bool:
    figure = token.figure
    if not figure or figure.kind != "number" or figure.is_year or not figure.in_range:
        return False
    is_meant = question.keys & _ENDS or answer.clauses[token.clause].keys & _CHANGES
    return not is_meant and not any(each.in_range for _, each in gold.figures)


def _is_hedge(
    rivals: list[list[Token]],
    joints: set[str],
    first: Token,
    is_bare: bool,
    leads: bool,
    answer: Text,
    question: Question,
) -> bool:
    alike = [item for item in rivals if _is_alike(item, first)]
    if "or" in joints:
        hedged = any(
            t.word in lexicon.HEDGES for t in answer.tokens if t.sentence == first.sentence
        )
        return is_bare or hedged or bool(alike) or len(rivals) > 1
    if is_bare:
        is_address = leads and joints == {","} and rivals[-1][0].word in lexicon.COUNTRIES
        return len(rivals) > 1 and not is_address
    return len(alike) > 2 and not question.plural


def _is_alike(item: list[Token], first: Token) -> bool:
    if first.figure:
        return any(each.figure and comparable(each.figure, first.figure) for each in item)
    return first.capital and all(each.capital for each in item if each.key)


def _is_rival(item: list[Token], first: Token, golds: Sequence[Text], question: Question) -> bool:
    content = [each for each in item if each.key and each.word not in lexicon.HEDGES]
    if first.figure:
        return any(
            each.figure
            and (each.figure.kind == first.figure.kind or comparable(each.figure, first.figure))
            and (
                each.figure.unit == first.figure.unit
                or not (each.figure.unit and first.figure.unit)
            )
            and not any(each.figure.gives(other) for gold in golds for _, other in gold.figures)
            for each in content
        )
    keys = {each.key for each in content}
    return not any(keys <= gold.keys or keys >= gold.keys > frozenset() for gold in golds)


def _items(answer: Text, at: int, step: int) -> Iterator[tuple[list[Token], str]]:
    """The items of a list that runs this way from the token `at`, each with what joins it."""
    tokens = answer.tokens
    for _ in range(_MAX_ITEMS):
        joint, at = _joint(answer, at, step)
        item: list[Token] = []
        while joint and 0 <= at < len(tokens) and len(item) < 4 * _ITEM_WORDS:
            item.append(tokens[at])
            if _joint(answer, at, step)[0] or _ends_item(answer, at, step):
                break
            at += step
        nearest = next((each for each in item if each.word not in _LEADS), None)
        if not nearest or not (nearest.key or step < 0):
            return
        content = [each for each in item if each.key]
        if len(content) > _ITEM_WORDS or any(each.word in lexicon.AUXILIARIES for each in item):
            # The list's first or last item, joined to the rest of the sentence.
            if nearest.key and (step < 0 or joint in _CONJUNCTIONS) and joint != "\n":
                yield [nearest], joint
            return
        if content:
            yield item[::step], joint


def _ends_item(answer: Text, at: int, step: int) -> bool:
    edge = max(at, at + step)
    if not 0 < edge < len(answer.tokens):
        return True
    return any(mark in answer.tokens[edge].gap for mark in ":()\n")


def _joint(answer: Text, at: int, step: int) -> tuple[str, int]:
    """What parts the token `at` from the next item this way, if anything, and where that starts."""
    tokens, other = answer.tokens, at + step
    while step < 0 < other and tokens[other + 1].gap == " " and tokens[other].word in _LEADS:
        other -= 1
    # The last character of a word without spaces has no key.
    if 0 < other < len(tokens) and step > 0 and not tokens[other].gap and not tokens[other].key:
        other += tokens[other].word != "or"
    if not 0 <= other < len(tokens):
        return "", other
    gap = tokens[other if step > 0 else other + 1].gap
    if gap == "\n":
        is_line = all(_is_short(answer, each) for each in (at, other))
        return "\n" if is_line else "", other
    if tokens[other].word in _CONJUNCTIONS:
        return "" if "(" in tokens[other].gap else tokens[other].word, other + step
    if "/" in gap and not tokens[min(at, other)].figure:
        return "or", other
    if any(mark in gap for mark in ",;、，|/") or (tokens[at].figure and tokens[other].figure):
        return ",", other
    return "", other


def _is_short(answer: Text, at: int) -> bool:
    clause = answer.clauses[answer.tokens[at].clause]
    return clause.end - clause.start <= _ITEM_WORDS + 1 and answer.tokens[clause.start].gap == "\n"


def _one_of_several_guesses(
    mention: Mention, gold: Text, answer: Text, question: Question
) -> str | None:
    """As in "It could be Oslo. It might be Bergen."."""
    guesses = {each.clause for each in answer.tokens if each.word in lexicon.HEDGES}
    first = answer.tokens[mention.start]
    if first.clause not in guesses:
        return None
    for token in answer.tokens:
        is_new = token.key and token.key not in gold.keys and token.key not in question.keys
        is_guess = token.clause in guesses and token.clause != first.clause and token.gap != "\n"
        if is_new and is_guess and _is_alike([token], first):
            return f"guesses both {answer.quote(mention.start, mention.end)} and {token.text}"
    return None


def chosen_instead(
    mentions: Sequence[Mention], gold: Text, answer: Text, question: Question
) -> str | None:
    """For a gold answer that the question names: a reason, unless the answer picks it."""
    offered = _offered(gold, question)
    ours = {at for each in mentions for at in range(each.start, each.end)}
    if not offered:
        echoed = all(_is_echo(each, answer, question) for each in mentions)
        denied = all(answer.tokens[each.start].denied for each in mentions)
        return "only repeats the question" if echoed else "denies it" if denied else None
    named = [
        (at, token)
        for at, token in enumerate(answer.tokens)
        if (at in ours or token.key in offered) and not _is_set_aside(at, answer)
    ]
    for at, token in named:
        if not any(
            (place in ours) != (at in ours) and _are_joined(answer, at, place) for place, _ in named
        ):
            return None if at in ours else f"chooses {token.text}"
    return "does not choose among the question's options"


def _offered(gold: Text, question: Question) -> set[str]:
    """The keys of the other options, when the question lists `gold` among some."""
    text = question.text
    places = sorted(at for key in gold.keys for at in text.places[key])
    offered: set[str] = set()
    for at in places:
        items = [*_items(text, at, -1), *_items(text, at, 1)]
        if any(joint == "or" for _, joint in items):
            for item, _ in items:
                alike = [each for each in item if each.key and _is_alike([each], text.tokens[at])]
                offered |= {each.key for each in alike or item if each.key}
    return offered - gold.keys


def _is_set_aside(at: int, answer: Text) -> bool:
    token = answer.tokens[at]
    clause = answer.clauses[token.clause]
    before = {each.word for each in answer.tokens[clause.start : at]}
    is_subject_of_denial = clause.negative and answer.word(at + 1) in lexicon.AUXILIARIES
    return token.denied or is_subject_of_denial or bool(before & {"than", "compared", "while"})


def _are_joined(answer: Text, at: int, place: int) -> bool:
    low, high = sorted((at, place))
    between = answer.tokens[low + 1 : high]
    if answer.tokens[low].sentence != answer.tokens[high].sentence or len(between) > 4:
        return False
    words = {each.word for each in between}
    if words & lexicon.AUXILIARIES:
        return False
    is_listed = not between and answer.word(high + 1) not in lexicon.AUXILIARIES
    return is_listed or bool(words & {"or", "and", "vs", "versus"})


def _is_echo(mention: Mention, answer: Text, question: Question) -> bool:
    """Whether the mention has the neighbours that it has in the question."""
    words = [each.word for each in question.text.tokens]
    asked = f" {' '.join(words)} "
    sides = [(mention.start - 2, mention.end), (mention.start, mention.end + 2)]
    sides.append((mention.start - 1, mention.end + 1))
    return any(
        f" {' '.join(each.word for each in answer.tokens[start:end])} " in asked
        for start, end in sides
        if start >= 0 and end <= len(answer.tokens)
    )
