"""What one cell holds: a text, a number, a flag, a list, gold answers, passages or a chat.

Each reader takes a stored value, or the text that spells it, and raises ValueError with the end of
a sentence about the cell.
"""

import ast
import datetime
import json
import math
import re
import unicodedata
import warnings
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, Literal

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.items import Turn
from qa_pipeline.core.records import well_formed
from qa_pipeline.core.text import quoted

_LINE_END = re.compile(r"\r+\n?")
_STRING = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
# NumPy prints its arrays with a name and a type, or with no commas between their entries.
_PRINTED = re.compile(rf"({_STRING}|\}})(\s*+(?=['\"{{]))?|array(?=\()|,\s*+dtype=[^)]*+")

_ID_FIELDS = ("id", "doc_id", "document_id", "source", "id_", "url", "_id", "docid", "passage_id",
              "doc_uri", "uri", "filename", "file", "path", "chunk_id")  # fmt: skip
_TEXT_FIELDS = ("text", "content", "page_content", "passage", "pageContent", "contents", "chunk",
                "chunk_text", "snippet", "excerpt", "body", "paragraph_text")  # fmt: skip
_LIST_FIELDS = ("documents", "docs", "contexts", "passages", "chunks", "sources", "results")
_SEPARATORS = re.compile(r"\]\s*,?\s*\[|[,;|\r\n\t]")
_NUMBERED_WORDS = re.compile(r"[^\s\d]*+\d\S*+(?: ++[^\s\d]*+\d\S*+)++")
_SOURCE = (
    r"(?:https?://\S{1,500}?|[^\s:]{1,200}\.[A-Za-z]\w{0,4}(?:#[^\s:]*)?"
    r"|[^\n:]{1,100}\.(?:pdf|md|docx?|pptx?|xlsx?|html?|txt)(?:#[^\s:]*)?)"
)
_SOURCED = re.compile(rf"^({_SOURCE}): ", re.MULTILINE)
_FILE_OR_URL = re.compile(_SOURCE)
_PROSE = re.compile(r"\s.*[.!?]\W?$|\n|[。！？，]|(?:\S++\s++){7}|^[^\x00-\x7f]{25}")
_FIELD_NAME = re.compile(r"[A-Za-z_]+")
# "1,250" is 1250 to some and 1.25 to others.
GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_YES = {"yes", "y", "true", "1", "1.0", "x", "✓", "✔", "done", "reviewed"}
ROLES: dict[str, Literal["user", "assistant"]] = {"user": "user", "human": "user"}
ROLES |= dict.fromkeys(("assistant", "ai", "agent", "bot", "model"), "assistant")
# The application adds these itself.
_INNER_ROLES = {"system", "developer", "tool", "function"}
_TEXT_PARTS = ("text", "input_text", "output_text")


class ShownNumber(str):
    """A spreadsheet's number as it is shown, which may be rounded, with the `value` behind it."""

    value: float


def cell_text(value: Any) -> str:
    """Null and NaN are empty, and 1912.0 is 1912."""
    match value:
        case str():
            return well_formed(str(value))
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if math.isnan(value) else f"{value:.15g}"
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case int() | Decimal() | datetime.date() | datetime.time() | datetime.timedelta():
            return str(value)
        case bytes():
            return value.decode()
    raise ValueError("should be one piece of text, not a list or an object")


def with_lf_endings(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def comparable(text: str) -> str:
    """Text without what saving it changes: spacing, line ends and how accents are composed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def written_value(cell: Any) -> Any:
    """The list or object that a text spells in JSON or Python; otherwise the cell itself."""
    if not isinstance(cell, str) or (text := cell.strip())[:1] + text[-1:] not in ("[]", "{}"):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=Decimal)
    text = _PRINTED.sub(lambda found: (found[1] or "") + "," * (found[2] is not None), text)
    errors = (ValueError, TypeError, SyntaxError, RecursionError, MemoryError)
    with suppress(*errors), warnings.catch_warnings(action="ignore"):
        if "'" in text or '"' in text or ":" in text:
            return value if isinstance(value := ast.literal_eval(text), list | dict) else cell
    return cell


def as_list(cell: Any) -> list[Any] | None:
    return value if isinstance(value := written_value(cell), list) else None


def read_flag(cell: Any) -> bool:
    if (text := cell_text(cell).strip().casefold()) not in (*_YES, "no", "n", "false", "0", "0.0"):
        raise ValueError(f"is {quoted(text)}; write yes or no")
    return text in _YES


def read_number(cell: Any, *, whole: bool = False, decimal_comma: bool = False) -> float:
    if not isinstance(number := getattr(cell, "value", cell), float):
        number, text = math.nan, cell_text(cell).strip()
        if GROUPED.fullmatch(text) and (whole or ("," in text) != decimal_comma):
            if not whole or text.endswith("000"):
                raise ValueError(f"is {quoted(text)}, which is ambiguous; use no thousands mark")
            text = text[:-4] + text[-3:]
        with suppress(ValueError):
            number = float(text.replace(",", ".").replace("−", "-"))
    if not math.isfinite(number) or (whole and (number % 1 or abs(number) >= 2**53)):
        raise ValueError(f"is {quoted(str(cell))}; write a {'whole' if whole else 'plain'} number")
    return int(number) if whole else float(number)


def read_weight(cell: Any, *, decimal_comma: bool = False) -> float:
    try:
        if (weight := read_number(cell, decimal_comma=decimal_comma)) <= 0:
            raise ValueError(f"is {weight:g}; write how many requests the row stands for")
    except ValueError as error:
        raise ValueError(f"{error}, or pass --column weight= to leave it out") from None
    return weight


def read_tags(cell: Any) -> tuple[str, ...]:
    if (tags := as_list(cell)) is None:
        tags = re.split(r"[,;|\r\n]", cell_text(cell))
    return tuple(sorted({cell_text(tag).strip() for tag in tags} - {""}))


def read_answers(cell: Any, *, passage: str = "", separator: str | None = None) -> list[str]:
    """One gold answer or several: parted, listed, or as SQuAD and TriviaQA keep them."""
    if not isinstance(cell, str):
        return _answers(cell)
    if (text := cell.strip()) in passage:
        return [cell_text(cell)]
    if not isinstance(value := written_value(text), str):
        return _answers(value) if _lists_answers(value) else [text]
    parts = text.split(separator or "|")
    if separator or any(part.strip() and part.strip() in passage for part in parts):
        return parts
    # A Markdown table has bars too.
    return parts if not passage and "\n" not in text and all(map(str.strip, parts)) else [text]


def _answers(value: Any) -> list[str]:
    match value:
        case list():
            return [text for entry in value for text in _answers(entry)]
        case {"text": texts}:
            return _answers(texts)
        case {"Value": best, "Aliases": others} | {"value": best, "aliases": others}:
            return _answers([best, others])
        case dict():
            raise ValueError('is an object with no field "text"; write it as text to keep it')
    return [cell_text(value)]


def _lists_answers(value: Any, *, is_entry: bool = False) -> bool:
    """Whether written JSON holds gold answers. Any other JSON is itself the answer."""
    if isinstance(value, dict):
        is_bare = value.keys() == {"text"} and (is_entry or isinstance(value["text"], list))
        is_span = "text" in value and not value.keys().isdisjoint(("answer_start", "start"))
        return is_bare or is_span or {"value", "aliases"} <= {str(key).lower() for key in value}
    if any(isinstance(entry, list | dict) for entry in value):
        return all(isinstance(e, dict) and _lists_answers(e, is_entry=True) for e in value)
    return len(value) < 2 or any(isinstance(entry, str) for entry in value)


def passage_entries(cell: Any) -> list[Any] | None:
    """The ids, texts and objects of a list, or of a map from id to passage. None for a text."""
    value = written_value(cell)
    if not isinstance(value, dict):
        return [e for entry in value for e in _spread(entry)] if isinstance(value, list) else None
    entries = _spread(value)
    # Other JSON, such as a tool's result, is a passage's own text.
    texts = (isinstance(e, str) or _field(e, (*_TEXT_FIELDS, "score")) for e in entries)
    return entries if not isinstance(cell, str) or all(texts) else None


def _spread(entry: Any) -> list[Any]:
    """An entry as one object for each passage in it."""
    match entry:
        case [str() | int() as id_, passage] if not _is_prose(str(id_)) and (
            not isinstance(passage, str) or " " in passage or _is_prose(passage)
        ):
            return _named(id_, passage)
        case dict() if _field(entry, (*_ID_FIELDS, *_TEXT_FIELDS)) is None:
            for name in _LIST_FIELDS:
                if isinstance(texts := entry.get(name), list):
                    if isinstance(ids := entry.get("ids"), list) and len(ids) == len(texts):
                        texts = [{"id": i, "text": t} for i, t in zip(ids, texts, strict=True)]
                    return [each for one in texts for each in _spread(one)]
            # Parquet gives each row the keys of every row.
            found = {key: value for key, value in entry.items() if value is not None}
            if all(_is_passage(key, value) for key, value in found.items()):
                return [each for key, value in found.items() for each in _named(key, value)]
    return [entry]


def _is_passage(key: Any, value: Any) -> bool:
    """Whether a key and its value are an id and its passage, and not a field of some object."""
    if isinstance(value, dict):
        return _field(value, _TEXT_FIELDS) is not None or not _FIELD_NAME.fullmatch(str(key))
    return not _FIELD_NAME.fullmatch(str(key)) or _is_prose(str(value))


def _named(id_: Any, passage: Any) -> list[Any]:
    if isinstance(passage, list):
        return [each for part in passage for each in _named(id_, part)]
    if isinstance(passage, dict):
        return [passage | {"id": id_}]
    return [{"id": id_, "text" if isinstance(passage, str) else "score": passage}]


def _field(entry: Any, names: Iterable[str]) -> Any:
    """The first of these that an object or its metadata has."""
    if isinstance(entry, dict):
        more = entry["metadata"] if isinstance(entry.get("metadata"), dict) else {}
        for name in names:
            if (value := entry.get(name)) is not None or (value := more.get(name)) is not None:
                return value
    return None


def read_entry(entry: dict[str, Any]) -> Retrieved:
    """An object that stands for a passage."""
    id_, text = _field(entry, _ID_FIELDS), _field(entry, _TEXT_FIELDS)
    if id_ is None and text is None:
        raise ValueError('has an object with no field "id" or "text"')
    try:
        score = float(cell_text(_field(entry, ["score"])) or "nan")
    except ValueError:
        raise ValueError("has a score that is not a number") from None
    id_, text = cell_text(id_).strip(), with_lf_endings(cell_text(text))
    return Retrieved(id=id_, text=text, score=score if math.isfinite(score) else None)


def read_retrieved(cell: Any, *, ids: bool) -> tuple[Retrieved, ...]:
    """`ids` says what bare entries are. A text may be a series of `source: text` entries."""
    if (entries := passage_entries(cell)) is None:
        value = written_value(cell)
        ids = ids and (not isinstance(value, dict) or _field(value, _ID_FIELDS) is not None)
        entries = read_ids(cell) if ids else [cell_text(cell)]
    found: list[Retrieved] = []
    for entry in entries:
        if isinstance(entry, dict):
            found.append(read_entry(entry))
        elif ids or not isinstance(entry, str):
            found.append(Retrieved(id=cell_text(entry).strip()))
        elif _SOURCED.match(text := with_lf_endings(entry).strip()):
            _, *parts = _SOURCED.split(text)
            pairs = zip(parts[::2], parts[1::2], strict=True)
            found += [Retrieved(id=source, text=body.strip()) for source, body in pairs]
        else:
            found.append(Retrieved(text=text))
    return tuple(each for each in found if each.id or each.text)


def read_ids(cell: Any) -> list[str]:
    """A list or a map, or text with commas, semicolons, bars or line ends."""
    if isinstance(value := written_value(cell), list | dict):
        return [each.id or each.text for each in read_retrieved(value, ids=True)]
    if (text := cell_text(cell).strip()).startswith("[{"):
        raise ValueError("is a list that cannot be read; write it as JSON")
    if text[:1] + text[-1:] in ("[]", "()", "{}"):
        text = text[1:-1].strip()
    parts = text.split() if _NUMBERED_WORDS.fullmatch(text) else [text]
    ids = (each.strip().strip("'\"") for part in parts for each in _SEPARATORS.split(part))
    return [id_ for id_ in ids if id_]


def read_grades(cell: Any) -> dict[str, int]:
    """Relevant ids, which count 1, or `{id: grade}`."""
    if isinstance(value := written_value(cell), dict):
        return {
            cell_text(id_): int(read_number(grade, whole=True))
            for id_, grade in value.items()
            if grade is not None
        }
    if isinstance(value, str) and value.lstrip().startswith("{") and ":" in value:
        raise ValueError('should be a list of ids, or whole grades as in {"faq-1": 2}')
    return dict.fromkeys(read_ids(value), 1)


def read_texts(cell: Any) -> list[str]:
    """The texts of a list or a map. Any other cell is one text."""
    entries = [cell] if (found := passage_entries(cell)) is None else found
    texts = (read_entry(e).text if isinstance(e, dict) else cell_text(e) for e in entries)
    return [text for text in texts if text.strip()]


def are_text_lists(cells: Sequence[Any]) -> bool:
    """Whether a column holds lists of texts. A passage such as "[1]" or "[]" is none."""
    lists = [entries for cell in cells if (entries := as_list(cell)) is not None]
    entries = [each for entries in lists for entry in entries for each in _spread(entry)]
    texts = bool(entries) and all(isinstance(entry, str | dict) for entry in entries)
    return texts and 2 * len(lists) >= len(cells)


def are_ids(cells: Iterable[Any], known_ids: Container[str]) -> bool:
    """Whether a column's bare entries are ids: one is a known id, or none reads as prose."""
    entries = [entry for cell in cells for entry in _bare_entries(cell)]
    return any(entry in known_ids for entry in entries) or not any(map(_is_prose, entries))


def lists_sources(cell: Any) -> bool:
    """Whether a cell has several passages: as a list, a map or `source: text` entries."""
    if (entries := passage_entries(cell)) is not None:
        return any(isinstance(entry, str | dict) for entry in entries)
    return isinstance(cell, str) and bool(_SOURCED.match(cell.strip()))


def _bare_entries(cell: Any) -> list[str]:
    if (entries := passage_entries(cell)) is not None or not isinstance(cell, str):
        return [entry for entry in entries or () if isinstance(entry, str)]
    parts = [part.strip() for part in re.split(r"[,;|\n]", cell)]
    is_list = all(" " not in part or _FILE_OR_URL.fullmatch(part) for part in parts)
    return parts if is_list else [cell]


def _is_prose(text: str) -> bool:
    text = text.strip()[:1000]
    return bool(_PROSE.search(text) or _SOURCED.match(text)) and not _FILE_OR_URL.fullmatch(text)


def messages_in(cell: Any) -> list[dict[str, Any]] | None:
    """The messages of a cell that holds a conversation; None for any other cell."""
    if not isinstance(value := written_value(cell), list | dict):
        return None
    entries = as_list(value.get("messages")) if isinstance(value, dict) else value
    return entries if entries and all(isinstance(e, dict) and role_of(e) for e in entries) else None


def read_turns(cell: Any) -> list[Turn]:
    """What the user and the assistant said."""
    if cell is None or (isinstance(cell, str) and not cell.strip()) or as_list(cell) == []:
        return []
    if (messages := messages_in(cell)) is None:
        raise ValueError('should be a list such as [{"role": "user", "content": "Hello"}]')
    turns = []
    for message in messages:
        if (role := role_of(message)) in _INNER_ROLES:
            continue
        if role not in ROLES:
            raise ValueError(f'has the role "{role[:30]}"; write "user" or "assistant"')
        if text := message_text(message):
            turns.append(Turn(ROLES[role], text))
    return turns


def asked_in(question: Any, history: Any) -> tuple[str, tuple[Turn, ...]]:
    """A question and the turns before it. A conversation's question is its last user turn."""
    if messages_in(question) is None:
        text, turns = with_lf_endings(cell_text(question)).strip(), read_turns(history)
        return text, tuple(turns[:-1] if turns and turns[-1] == Turn("user", text) else turns)
    turns = read_turns(question)
    while turns and turns[-1].role != "user":
        turns.pop()
    return (turns[-1].content, tuple(turns[:-1])) if turns else ("", ())


def message_text(message: Any) -> str:
    """A message's words, without its pictures, reasoning and tool calls."""
    if isinstance(message, list):
        return "\n".join(filter(None, map(message_text, message)))
    if not isinstance(message, dict):
        return with_lf_endings(cell_text(message)).strip()
    is_text = message.get("type", "text") in _TEXT_PARTS and not message.get("thought")
    if not is_text and role_of(message) in ("", "tool"):
        return ""
    return message_text(next(filter(None, map(message.get, ("content", "parts", "text"))), None))


def role_of(message: dict[str, Any]) -> str:
    if role := message.get("role") or message.get("speaker"):
        return str(role).lower()
    # OpenAI's Responses API lists tools' calls, their results and reasoning among the messages.
    if (kind := str(message.get("type"))).endswith(("_call", "_call_output", "reasoning")):
        return "tool"
    return kind if kind in ROLES or kind in _INNER_ROLES else ""
