"""The sources that an answer cites, and whether each was retrieved."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.grading.markup import FILE_SUFFIX, SOURCE_WORD

_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
_MARK = re.compile(
    rf"""\[(?P<inside>[^\[\]\n]{{1,200}})\](?:\((?P<link>[^()\s]{{1,500}})\))?
    | 【(?P<wide>[^【】\n]{{1,80}})】
    | \((?P<round>{SOURCE_WORD}(?:\ \d{{1,3}}|:[^()\n]{{1,160}}))\)""",
    re.IGNORECASE | re.VERBOSE,
)
_PREFIX = re.compile(rf"(?i){SOURCE_WORD}: *")
_NUMBER = re.compile(rf"(?i)(?:{SOURCE_WORD}[ _#-]?)?\^?(\d{{1,3}})\^?")
_RANGE = re.compile(r"(\d{1,2}) ?[–-] ?(\d{1,2})")
_FILE = re.compile(rf"(?i)\w{FILE_SUFFIX}\b")
# One word with a letter and a digit or a joining mark, such as "kb-17"; not "sic" or "2019".
_ID = re.compile(r"(?=\S*[^\W\d])(?=\S*(?:\d|\w[_/#:-]\w))\S+")
_PAGE = re.compile(r"(?i)(?:p(?:age|p?\.)|section|§) ?[\d.–-]+")
_SIGNS = range(0xE000, 0xE400)
_SIGN = re.compile("[\ue000-\ue3ff]")
_SIGNS_AT_END = re.compile("(?<=[^\\s.!?])([.!?。！？।]{0,3})((?: ?[\ue000-\ue3ff])+)")
_ASIDE = re.compile(r"(?i)\w|sic|citation needed|emphasis added|(?:insert|your) .*")


def cited(answer: str, retrieved: Sequence[Retrieved] = ()) -> list[str]:
    """The marks in `answer`, in order. Brackets that name no source, as in "[sic]", are none."""
    ids, found = {each.id.casefold() for each in retrieved if each.id}, []
    text = _CODE.sub("", answer) if "`" in answer else answer
    others: list[str] = []
    for mark in _MARK.finditer(text):
        inside = (mark["inside"] or mark["wide"] or mark["round"]).strip()
        if link := mark["link"]:
            # A link is a citation where sources are known by their addresses.
            if link.casefold() in ids or not (own := list(_sources(inside, ids))):
                own = [link] * any("://" in each or _same(link, each) for each in ids)
            found += own
        else:
            found += (own := list(_sources(inside, ids)))
            if mark["inside"] and inside.casefold() not in ids:
                others += (part for part in _parts(inside) if part not in own)
    # Beside "[Staff Handbook]", which names a source, "[Leave Policy]" claims to name one too.
    kinds = {_kind(each) for each in found if each.casefold() in ids} - {None}
    for other in others:
        if _kind(other) in kinds and not any(f"[{other}]" in each.text for each in retrieved):
            found.append(other)
    return list(dict.fromkeys(found))


def marked(answer: str, retrieved: Sequence[Retrieved]) -> tuple[str, dict[str, list[str]]]:
    """`answer` with a sign for each mark, inside its sentence; and what each sign cites.

    The signs are characters for private use, which are no part of a word.
    """
    signs: dict[str, str] = {}
    names: dict[str, list[str]] = {}

    def sign(mark: re.Match[str]) -> str:
        if mark[0] not in signs:
            own = cited(mark[0], retrieved) if len(names) < len(_SIGNS) else []
            signs[mark[0]] = chr(_SIGNS[len(names)]) if own else mark[0]
            names.update({signs[mark[0]]: own} if own else {})
        return signs[mark[0]]

    text = _MARK.sub(sign, answer)
    return _SIGNS_AT_END.sub(lambda end: end[2].replace(" ", "") + end[1], text), names


def unmarked(text: str) -> str:
    """`text` without the signs that `marked` put in."""
    return text if text.isascii() else _SIGN.sub("", text)


def sources_of(citation: str, retrieved: Sequence[Retrieved]) -> list[Retrieved]:
    """A number counts from 1. Where passages have no ids, a name must stand in their text."""
    if same := [each for each in retrieved if _same(citation, each.id)]:
        return same
    if number := _NUMBER.fullmatch(citation):
        # Where the ids are such numbers themselves, it names one of them and is no position.
        named = not citation.isdigit() and all(_NUMBER.fullmatch(each.id) for each in retrieved)
        return [] if named or not (place := int(number[1])) else list(retrieved[place - 1 : place])
    return [
        each for each in retrieved if (not each.id or "://" in citation) and citation in each.text
    ]


def was_retrieved(citation: str, retrieved: Sequence[Retrieved]) -> bool:
    return bool(sources_of(citation, retrieved))


def names_one_of(citation: str, names: Iterable[str]) -> bool:
    return any(_same(citation, name) for name in names)


def has_marks(answer: str) -> bool:
    return _MARK.search(answer) is not None


class KnownSources:
    """The ids and titles of a corpus, which may be far too many to try one by one."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_file: dict[str, list[str]] = defaultdict(list)
        for name in filter(None, names):
            self._by_file[_file_of(name)].append(name)

    def check(self, answer: str, citations: Sequence[str]) -> dict[str, bool]:
        """Whether each source exists. A position, such as "[2]", cannot be looked up."""
        said = [each for mark in _MARK.finditer(answer) for each in mark.groups() if each]
        near = [
            name for each in said for part in (each, *_parts(each)) for name in self._like(part)
        ]
        # Any one name shows `cited` what this corpus's look like.
        usual = next(iter(self._by_file.values()))[0]
        found = {}
        for each in (*citations, *cited(answer, [Retrieved(id=name) for name in (usual, *near)])):
            exists = names_one_of(each, self._like(each))
            position = _NUMBER.fullmatch(each) and (each.isdigit() or not _NUMBER.fullmatch(usual))
            if exists or not position:
                found[each] = exists
        return found

    def _like(self, name: str) -> list[str]:
        return self._by_file.get(_file_of(name), [])


def _file_of(name: str) -> str:
    return name.casefold().partition("#")[0].rpartition("/")[2]


def _sources(inside: str, ids: set[str]) -> Iterator[str]:
    if inside.casefold() in ids:
        yield inside
        return
    labelled = _PREFIX.match(inside)
    for part in _parts(inside):
        if ends := _RANGE.fullmatch(part):
            yield from map(str, range(int(ends[1]), int(ends[2]) + 1))
        elif _PAGE.fullmatch(part):
            continue
        elif part.casefold() in ids or _NUMBER.fullmatch(part) or _FILE.search(part):
            yield part.strip("^")
        elif part and (labelled or (ids and _ID.fullmatch(part))):
            yield part


def _parts(inside: str) -> list[str]:
    return [part.strip() for part in re.split("[,;]", _PREFIX.sub("", inside.rpartition("†")[2]))]


def _kind(name: str) -> str | None:
    """Of a name that only its company shows to be a source's."""
    if name.isdigit():
        return "number"
    evident = (_NUMBER.fullmatch, _FILE.search, _ID.fullmatch, _PAGE.fullmatch, _ASIDE.fullmatch)
    return (
        "title" if any(map(str.isalpha, name)) and not any(is_(name) for is_ in evident) else None
    )


def _same(citation: str, id_: str) -> bool:
    """One of them may leave out the folder, or the part of the document; neither may change it."""
    name, _, part = citation.casefold().partition("#")
    own, _, own_part = id_.casefold().partition("#")
    if not own or (part and own_part and part != own_part):
        return False
    return name == own or own.endswith(f"/{name}") or name.endswith(f"/{own}")
