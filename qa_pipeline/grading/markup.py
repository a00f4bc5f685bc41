"""Taking away Markdown, citation marks and pleasantries, and turning tables and JSON into lines."""

import re
from functools import lru_cache

FILE_SUFFIX = r"\.(?:pdf|md|rst|txt|html?|docx?|pptx?|xlsx?|csv|json)"
_FILE = rf"[^\[\]\n]{{1,160}}{FILE_SUFFIX}(?:\#[^\[\]\n]{{0,40}})?"
SOURCE_WORD = r"(?:doc(?:ument)?|source|ref(?:erence)?|passage|context|chunk|info|citation|cite)s?"
_CITATION = re.compile(
    rf"""(?=[\[(\#【^<])(?:(?<!answer\ is\ )(?<!answer:\ )(?<!answer:\*\*\ )(?<!=\ )
        \[\^?\d{{1,3}}\^?(?:\s?[,;–-]\s?\d{{1,3}}){{0,20}}\](?:\([^()\s]{{0,500}}\))?
    | \[(?:ID:?\ ?|[SD])\d{{1,4}}\] | \(ID:\ ?\d{{1,4}}\)
    | <cite>[^<>\n]{{0,80}}</cite> | \#\#\d{{1,4}}\$\$
    | \[{_FILE}\](?!\()
    | \[{SOURCE_WORD}(?:[ _#-]?\d{{1,4}}|:)[^\[\]\n]{{0,160}}\]
    | \({SOURCE_WORD}(?:\ \d{{1,3}}|:[^()\n]{{1,160}})\)
    | 【[^【】\n]{{0,80}}†[^【】\n]{{0,80}}】 | 【\d{{1,3}}】
    | \^\d{{1,3}}\^ | (?<=[^\W\d]{{3}}|..[.\ ])<sup>\[?\d{{1,2}}\]?</sup>)""",
    re.IGNORECASE | re.VERBOSE,
)
# Copied from a page, a mark is a raised or a bare digit: "in Oslo¹." or "since 19981."
_RAISED_CITATION = re.compile(r"[⁰¹²³⁴-⁹](?<=[^\W\d]{3}.|..[.,)”\"].)[⁰¹²³⁴-⁹]*")
_CITED_YEAR = re.compile(
    r"((?:\b(?:in|since|during|until)|[a-z]{2} \d\d?(?:st|nd|rd|th)?,|\d [A-Z][a-z]{2,8})"
    r" (?:1[5-9]|20)\d\d)"
    r"[1-9]{1,3}(?=\.(?!\d))"
)
# Some corpora come tokenised: "does n't".
_SPLIT_CONTRACTION = re.compile(r" (?=(?:n't|'s|'re|'ve|'ll)\b)")
_FIVE_DIGITS = re.compile(r"\d\d{4}")
_SOURCE_LINE = re.compile(
    r"^[ \t]{0,8}(?:\[\^?\d{1,3}\^?\]:|(?:sources?|references?|citations?|learn more):).*$",
    re.IGNORECASE | re.MULTILINE,
)
_LINK = re.compile(r"!?\[([^\[\]\n]{0,300})\]\([^()\s]{0,500}(?: \"[^\"\n]{0,200}\")?\)")
_LINE_MARK = re.compile(
    r"^[ \t]{0,12}(?:#{1,6} |(?:> ){1,4}|[-*+•] (?=\S)|```\w*$|[-*_=|: ]{3,200}$)", re.MULTILINE
)
_NUMBERED = re.compile(r"^[ \t]{0,12}\d{1,2}[.)] (?=\S)", re.MULTILINE)
_EMPHASIS = re.compile(r"(?<![^\W_])([*_]{1,3})(?=[^\s*_])([^\n]{1,300}?)(?<=[^\s*_])\1(?![^\W_])")
_INLINE = re.compile(r"\*\*|`+|</?(?:b|i|u|em|strong|code|span|mark)>")
_BREAK = re.compile(r"<br ?/?>|</?(?:p|li|ul|ol|div)>")
_SPACE_BEFORE_STOP = re.compile(r" (?=[.,;](?:\s|$))")
# Finding none of a pattern's signs is much quicker than searching for the pattern.
_STEPS = (
    ("[(#【^<", _CITATION, ""),
    (("](",), _LINK, r"\1"),
    ("<", _BREAK, "\n"),
    (("\n", "# ", "> ", "- ", "* ", "+ ", "•", "`"), _LINE_MARK, ""),
    ("*_", _EMPHASIS, r"\2"),
    ("*`<", _INLINE, ""),
    ((" n't", " '"), _SPLIT_CONTRACTION, ""),
)

_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]{0,200})\}\{([^{}]{0,200})\}")
_LATEX_WRAPPER = re.compile(r"\\(?:text(?:bf|rm)?|math(?:bf|rm)|boxed)\{([^{}]{0,200})\}")
_LATEX_SIGNS = {
    r"\times": "×", r"\cdot": "×", r"\approx": "≈", r"\div": "÷", r"\%": "%", r"\$": "$",
    "{,}": ",", r"\,": " ", r"\left": "", r"\right": "", r"\(": "", r"\)": "", r"\[": "",
    r"\]": "", "$$": "", r"^\circ": "°",
}  # fmt: skip
_LATEX_SIGN = re.compile("|".join(map(re.escape, _LATEX_SIGNS)))
_EXPONENT = re.compile(r"\^\{([^{}]{1,20})\}")
_TABLE = re.compile(r"^(.*\|.*)\n[ |:]*-[-|: ]*\|[-|: ]*\n((?:.*\|.*(?:\n|$))+)", re.MULTILINE)

_REST = r"[^.!?\n\d]{0,80}"
_OPENING = re.compile(
    r"""(?:(?:hi|hello|hey|greetings|dear|good\ (?:morning|afternoon|evening|day))
            (?:\ (?:there|again|all|everyone|team|customer|colleague))?
        | (?:many\ )?thanks?(?:\ you)?(?:\ (?:so|very)\ much)?
            (?:\ for\ [^.!?,\n\d]{1,60})?
        | (?:(?:that|this|what)(?:['’]s|\ is)?\ an?\ )?
            (?:great|good|excellent|interesting)\ question
        | (?:absolutely|definitely)(?=[.!]\ (?:yes|no)\b)
        | sure(?:\ thing)? | al(?:l\ )?right | got\ it | here\ you\ go | tl;dr
        | certainly | of\ course | ok(?:ay)? | not?\ (?:a\ )?problem(?:\ at\ all)? | no\ worries
        | (?:i(?:['’]m|['’]d\ be|\ am|\ would\ be)\ )?(?:happy|glad)\ to\ (?:help|assist)
            (?:\ you)?(?:\ with\ (?:that|this))?
        | i\ can\ help(?:\ you)?\ with\ (?:that|this)
        | this\ is\ bing
        | here(?:['’]s|\ is)\ (?:what\ i\ found|the\ answer|your\ answer)
    )\ ?(?:[,.!:]+(?=\s)|[—–]|-\ )\s*""",
    re.IGNORECASE | re.VERBOSE,
)
_REPEATED_QUESTION = re.compile(
    r"(?i)(?:you(?:['’]ve| have)? asked|your question(?: is| was)?|question|q)[:,] "
    r"[^?\n]{1,300}\?[\"”]?\s*(?:(?:a|answer): )?"
)
_CLOSING = re.compile(
    rf"""(?:^|(?<=[.!?\n]))\ ?(?:
        (?:i\ )?hope\ (?:this|that|it)\ (?:\w+\ )?(?:helps|helpful|answers|clarifies|useful)
        | (?:please\ |just\ )?(?:let\ (?:me|us)\ know|feel\ free\ to\ (?:ask|reach))
        | (?:please\ )?(?:do\ not|don['’]t)\ hesitate
        | if\ you\ (?:have|need)\ (?:any(?:thing)?\ )?(?:other|more|further|else|additional)
            \ ?(?:questions?|help|assistance|information|details)?,
            \ (?:please\ |just\ )?(?:let|feel|ask|don|do\ not)
        | is\ there\ (?:any|some)thing\ else | anything\ else\ i\ can
        | (?:would\ you\ like|do\ you\ (?:want|need|have))\ (?:me\ to|to\ know|to\ learn|more|any)
        | (?:can|may)\ i\ help | (?:happy|glad)\ to\ help
        | have\ a\ (?:great|nice|good|wonderful|lovely)\ (?:day|week|evening)
        | (?:best|kind|warm)\ (?:regards|wishes) | thanks?(?:\ you)?(?=\ for\ |[.!])
    ){_REST}(?:[.!?]+|$)""",
    re.IGNORECASE | re.VERBOSE | re.MULTILINE,
)
# Every closing has one of these, and finding none is much quicker than searching for a closing.
_CLOSING_CUE = re.compile(
    "hope|me know|us know|feel free|hesitate|(?:if|do|would) you|else|(?:i|to) help|have a|regards"
    "|wishes|thank"
)


@lru_cache(maxsize=256)
def plain(text: str) -> str:
    """`text` without Markdown and citation marks. Line breaks stay, as they end sentences."""
    if "\\" in text:
        text = _without_latex(text)
    if "\n" in text.strip() or text.startswith("1. "):
        text = _NUMBERED.sub("", _SOURCE_LINE.sub("", text))
    length = len(text)
    for signs, pattern, replacement in _STEPS:
        if any(map(text.__contains__, signs)):
            text = pattern.sub(replacement, text)
    if len(text) < length:
        text = _SPACE_BEFORE_STOP.sub("", text)
    if not text.isascii():
        text = _RAISED_CITATION.sub("", text)
    return (_CITED_YEAR.sub(r"\1", text) if _FIVE_DIGITS.search(text) else text).strip()


def _without_latex(text: str) -> str:
    text = _EXPONENT.sub(r"^\1", _LATEX_SIGN.sub(lambda sign: _LATEX_SIGNS[sign[0]], text))
    for _ in range(3):
        text = _FRACTION.sub(r"\1/\2", _LATEX_WRAPPER.sub(r"\1", text))
    return text


def tables_as_lines(text: str) -> str:
    """`text` with each cell of a Markdown table on a line, after its row's and column's labels."""

    def cells(row: str) -> list[str]:
        return [cell.strip() for cell in row.strip().strip("|").split("|")]

    def lines(table: re.Match[str]) -> str:
        columns = cells(table[1])
        return "".join(
            f"{label}, {column}: {cell}\n" if column else f"{label}\n"
            for label, *row in map(cells, table[2].splitlines())
            for column, cell in list(zip(columns[1:], row, strict=False)) or [("", "")]
        )

    return _TABLE.sub(lines, text) if "|" in text and "-" in text else text


def substance(text: str) -> str:
    """What `text` says: no Markdown, citation marks, greetings, thanks or offers of more help."""
    text, start = plain(text), 0
    while found := _OPENING.match(text, start) or _REPEATED_QUESTION.match(text, start):
        start = found.end()
    text = text[start:]
    return (_CLOSING.sub("", text) if _CLOSING_CUE.search(text.lower()) else text).strip()


@lru_cache(maxsize=256)
def as_prose(text: str) -> str:
    """The same with its tables as lines, unless nothing would be left."""
    lines = tables_as_lines(text)
    return substance(lines) or plain(lines) or text


_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
# Fields are found one by one, as a chunk of JSON seldom parses. Python prints them much the same.
_FIELD = re.compile(
    rf"""(?<![\w\\])["'](?P<key>[\w .-]{{1,60}})["'] ?:\s*"""
    rf"(?P<value>{_STRING}|[\w.+-]+|\[[^\[\]{{}}]{{0,2000}}\]|(?=[\[{{])),?\s*"
)
_WORD_BREAK = re.compile(r"_|(?<=[a-z]{2})(?=[A-Z][a-z]{2})")
_BRACE = re.compile(r"[{}]")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt]|(?=[\"'/]))")
_SHORT_MINUTES = re.compile(r"(?<=\d:)0\b")
_DENYING_CELL = re.compile(r"(?im), ([^,\n]{1,80}): (?:no|false|[✗✘❌])$")
_CAPTION = re.compile(r"(?i)(?:\bin |\([$€£] ?)(thousand|million|billion)s\b")
_AMOUNT = re.compile(r"(?<![\w.,/-])(?!(?:19|20)\d\d\b)\(?\d[\d,.]*+\)?+(?! ?[%a-zA-Z:/-])")
_NOT_SCALED = re.compile(r"(?i)per share|\bEPS\b|\.\s*$")


def as_lines(text: str) -> str:
    """A cell of a table is a line, and so is a record of JSON, with a clause for each field."""
    if ('":' in text or "':" in text) and "{" in text:
        text = _BRACE.sub("\n", _FIELD.sub(_field, text))
    if (cells := tables_as_lines(text)) != text:
        text = _DENYING_CELL.sub(r": no \1", cells)
    if any(map(text.lower().__contains__, ("llions", "thousands"))) and (
        caption := _CAPTION.search(text)
    ):
        first, *lines = text[caption.end() :].split("\n")
        scaled = rf"\g<0> {caption[1].lower()}"
        lines = [line if _NOT_SCALED.search(line) else _AMOUNT.sub(scaled, line) for line in lines]
        text = "\n".join([text[: caption.end()] + first, *lines])
    return text


def _field(field: re.Match[str]) -> str:
    key, value = _WORD_BREAK.sub(" ", field["key"]), field["value"].removeprefix("u'").strip("\"'")
    match value.lower():
        case "false" | "no":
            return f"no {key.lower()}; "
        case "true" | "yes" | "":
            return f"{key}; "
        case "null" | "none":
            return ""
    value = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", value)
    return f"{key} {_SHORT_MINUTES.sub('00', value)}; "
