"""A row as the page shows it: inert Markdown, what differs, and citations that lead to sources."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby
from typing import Any

import regex
from markdown_it import MarkdownIt
from markdown_it.token import Token
from rapidfuzz.distance import Indel

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.text import visible
from qa_pipeline.grading.citations import cited, names_one_of, sources_of
from qa_pipeline.grading.words import UNSPACED, content_stems, sentences
from qa_pipeline.review.rows import UNANSWERABLE, Row

# Links stay text, so that nothing leads away from the page and no address is hidden.
_MARKDOWN = MarkdownIt("js-default", {"html": False, "breaks": True}).disable(
    ["image", "link", "autolink", "reference"]
)
_BRACKETS = regex.compile(r"(\[[^\[\]\n]+\](?:\([^()\s]+\))?|【[^【】\n]+】|\([^()\[\]\n]+\))")
_LINK = regex.compile(r"\[(.+)\](\(.+\))")
_WORD = regex.compile(rf"(?V1)\d+(?:[.,]\d+)+|[\w--[{UNSPACED}]]+|\s+|\X")
_CELL_END = " | "
# Past this share of their words, two answers are reworded, and marks would say nothing.
_MOST_MARKED = 0.25
# Answers of more words get an excerpt of what differs.
_LONG = 60
# The share of a statement's words that a source's sentence needs, where nothing cites that source.
_CLOSE = 0.5


@dataclass
class _Word:
    """A word, a space or a sign; or a citation, which has `html` and no text."""

    text: str = ""
    differs: bool = False
    citation: str = ""
    html: str = ""
    # The number of its sentence.
    at: int = 0


class _Text:
    """Markdown, with the words that a reader sees of it. A table's row is one sentence."""

    def __init__(self, text: str, retrieved: Sequence[Retrieved] = ()) -> None:
        # As emphasis, "2*3*4" would read as 234.
        text = regex.sub(r"(?<=\d)\*(?=\d)", "\N{ASTERISK OPERATOR}", _clean(text))
        self._retrieved, self._tokens = retrieved, _MARKDOWN.parse(text)
        self._runs: list[tuple[Token, list[_Word]]] = []
        words = [word for block in self._tokens for word in self._read(block)]
        self.words = [word for word in words if word.text.strip() and word.text != _CELL_END]
        # A citation after a full stop stays with the sentence before it.
        sizes = (len("".join(each.split())) for each in sentences(_text(words)))
        at, left = 0, next(sizes, 0)
        for word in words:
            if (size := len(word.text.strip())) and left <= 0:
                at, left = at + 1, left + next(sizes, len(words))
            word.at, left = at, left - size
        self.sentences = [list(own) for _, own in groupby(words, key=lambda word: word.at)]
        self.stems = [set(content_stems(_text(each))) for each in self.sentences]
        # Of a source: the sentences that come closest to the answers.
        self.marked: set[int] = set()

    def html(self, *, numbered: bool = False) -> str:
        """With `numbered`, the page can find each sentence."""
        for token, words in self._runs:
            parts = ((at, _html(list(own))) for at, own in groupby(words, key=lambda word: word.at))
            html = "".join(f'<span data-at="{at}">{e}</span>' if numbered else e for at, e in parts)
            html = f"<code>{html}</code>" if token.tag == "code" else html
            token.type, token.content = "html_inline", f"<pre>{html}</pre>" if token.block else html
        return str(_MARKDOWN.renderer.render(self._tokens, _MARKDOWN.options, {}))

    def _read(self, block: Token) -> Iterator[_Word]:
        block.attrs.pop("style", None)
        for token in block.children or [block]:
            if token.type.endswith(("break", "_close")) and (token.block or token.tag == "br"):
                yield _Word(_CELL_END if token.tag in ("td", "th") else "\n")
            elif token.type == "text" or token.tag == "code":
                text = visible(token.content)
                self._runs.append((token, _words(text) if token.tag else list(self._prose(text))))
                yield from self._runs[-1][1]

    def _prose(self, text: str) -> Iterator[_Word]:
        for at, part in enumerate(_BRACKETS.split(text)):
            link = _LINK.fullmatch(part)
            if at % 2 and self._retrieved and (names := cited(part, self._retrieved)):
                # A link's words may be part of the sentence.
                yield from _words(f"{link[1]} ") if link and link[1] not in names else ()
                yield from (_Word(citation=name) for name in names)
            else:
                yield from _words(f"{link[1]} {link[2]}" if link else part)


def display(row: Row) -> dict[str, Any]:
    """Both sides' sources are one list with its own numbers, so that none shows whose it is."""
    item, sources, texts = row.item, {each: _Text(each.text) for each in row.sources}, []
    lists_citations = all(reply.citations is not None for reply in row.replies)
    for answer, reply in zip(row.answers, row.replies, strict=True):
        own, text = reply.retrieved or [each for each in row.sources if each.id], answer.shown
        if lists_citations and reply.citations and not cited(text, own):
            text += "\n\n" + " ".join(f"[{name}]" for name in reply.citations)
        texts.append(_Text(text, own))
        for sentence in texts[-1].sentences if answer.text else ():
            _link(sentence, item.question, reply.retrieved or (), sources)
    if not any(text.marked for text in sources.values()):  # As for a decline or an invention.
        _link(_words(item.question), item.question, (), sources)
    is_pair = len(texts) == 2 and all(answer.text for answer in row.answers)
    return {
        "id": item.id,
        "question": _clean(item.question),
        "note": row.note,
        "earlier_turns": [(turn.role, _Text(turn.content).html()) for turn in item.history],
        **(_compare(*texts) if is_pair else {}),
        "names": ["Answer A", "Answer B"] if row.b else ["Answer"],
        "answers": [text.html() for text in texts],
        "gold_answers": [UNANSWERABLE] if item.unanswerable else list(map(_clean, item.answers)),
        "sources": [
            {
                "name": _clean(found.id),
                "html": text.html(numbered=True),
                "sentences": [_text(each).strip().rstrip(_CELL_END) for each in text.sentences],
                "marked": sorted(text.marked),
            }
            for found, text in sources.items()
        ],
    }


def _link(
    sentence: list[_Word], question: str, own: Sequence[Retrieved], sources: dict[Retrieved, _Text]
) -> None:
    """Mark the closest sentence of each source that is cited, or else of any."""
    said, asked = set(content_stems(_text(sentence))), set(content_stems(question))
    texts = list(sources.values())

    def closest(among: Iterable[Retrieved], least: float) -> tuple[int, int | str] | None:
        wanted = {each.text.strip() or each.id for each in among}
        numbers = [number for number, each in enumerate(sources) if {each.text, each.id} & wanted]
        ranks = (
            (len(stems & said), len(stems & asked), -len(stems), number, at)
            for number in numbers
            for at, stems in enumerate(texts[number].stems)
        )
        if (best := max(ranks, default=None)) and best[0] >= max(1, least):
            texts[best[3]].marked.add(best[4])
            return best[3:]
        return (numbers[0], "") if numbers else None

    for word in (citations := [word for word in sentence if word.citation]):
        named = [each for each in sources if names_one_of(word.citation, [each.id])]
        word.html = f"<small>[{escape(word.citation)}: not among the sources]</small>"
        if place := closest(sources_of(word.citation, own) or named, 1):
            number, at = place
            word.html = f'<button data-source="{number}" data-at="{at}">{number + 1}</button>'
    if not citations:
        closest(sources, _CLOSE * len(said))


def _compare(a: _Text, b: _Text) -> dict[str, Any]:
    """Mark the words that differ; or where many do, only the figures that the other lacks."""
    edits = Indel.opcodes(*([word.text for word in text.words] for text in (a, b)))
    changed = [
        word
        for edit in edits
        if edit.tag != "equal"
        for word in a.words[edit.src_start : edit.src_end]
        + b.words[edit.dest_start : edit.dest_end]
    ]
    reworded = len(changed) > _MOST_MARKED * len(a.words + b.words)
    if reworded:
        shared = {word.text for word in a.words} & {word.text for word in b.words}
        changed = [word for word in changed if word.text[0].isdigit() and word.text not in shared]
    for word in changed:
        word.differs = True
    is_long = max(len(a.words), len(b.words)) > _LONG
    return {
        "marked": ("figures" if reworded else "words") if changed else None,
        "excerpts": [_excerpt(a, b), _excerpt(b, a)] if is_long else None,
    }


def _excerpt(text: _Text, other: _Text) -> list[str]:
    """In their order, the two sentences that differ most: by marks, then by mostly new words."""
    known = set[str]().union(*other.stems)

    def news(at: int) -> tuple[bool, int]:
        marked, new = any(word.differs for word in text.sentences[at]), len(text.stems[at] - known)
        return marked, new if marked or new > len(text.stems[at]) / 2 else 0

    ranked = sorted(range(len(text.sentences)), key=news, reverse=True)
    return [_html(text.sentences[at]).strip() for at in sorted(ranked[:2]) if any(news(at))]


def _html(words: list[_Word]) -> str:
    for before, space, after in zip(words, words[1:], words[2:], strict=False):
        space.differs |= space.text.isspace() and before.differs and after.differs
    stretches = groupby(words, key=lambda word: word.differs)
    parts = (
        (differs, "".join(w.html or escape(w.text) for w in own)) for differs, own in stretches
    )
    return "".join(f"<mark>{html}</mark>" if differs else html for differs, html in parts)


def _words(text: str) -> list[_Word]:
    return list(map(_Word, _WORD.findall(text)))


def _text(words: list[_Word]) -> str:
    return "".join(word.text for word in words)


def _clean(text: str) -> str:
    return visible(text.replace("\r\n", "\n"))
