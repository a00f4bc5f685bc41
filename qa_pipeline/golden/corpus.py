"""A set's documents: read from a table, a SQuAD file or a folder, and stored as one file.

HTML, Word and PDF become Markdown, with headings and tables but no navigation or footers. The
stored file is named by the version that hashes it, so two sets share a corpus, and a promoted
release finds its own after the set has moved on.
"""

import hashlib
import io
import logging
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json

from qa_pipeline.core.errors import QAPipelineError, first_few, require_extra
from qa_pipeline.core.files import MAX_FILE_BYTES, read_bytes, read_text
from qa_pipeline.core.hashing import VERSION_LENGTH, text_digest
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import well_formed
from qa_pipeline.core.text import quoted
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.catalog import text_path
from qa_pipeline.golden.manifest import MODEL_WRITTEN
from qa_pipeline.golden.sources.cells import cell_text
from qa_pipeline.golden.sources.formats import open_table
from qa_pipeline.golden.sources.layouts import NOT_SQUAD, squad_paragraphs
from qa_pipeline.golden.sources.tables import Headings, Problems, Record, Records, announce_columns

COLUMNS = {
    # Headings match without their underscores, so "id" is also BEIR's "_id".
    "id": ("id", "doc_id", "document_id", "passage_id", "pid"),
    "title": ("title",),
    "text": ("text", "contents", "passage", "content", "context", "body", "page_content"),
}
TEXT_SUFFIXES = (".txt", ".text", ".md", ".markdown")
CONVERTED_SUFFIXES = (".html", ".htm", ".docx", ".pdf")
SUFFIXES = (*TEXT_SUFFIXES, *CONVERTED_SUFFIXES)

_FURNITURE = (
    "head, script, style, template, noscript, svg, img, button, select, nav, footer, [hidden], "
    "[role=navigation], [role=contentinfo], [role=search], #nav, #navigation, #menu, #sidebar, "
    "#footer, .nav, .navbar, .breadcrumb, .breadcrumbs, .footer, .headerlink"
)
# Of a page's height, at its top and at its foot.
_MARGIN = 0.12


class Document(NamedTuple):
    id: str
    title: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Corpus:
    """`documents` are in the order of their ids, so that a file's order changes nothing."""

    documents: list[Document]
    warnings: tuple[str, ...] = ()

    @cached_property
    def content(self) -> bytes:
        return b"".join(to_json(each._asdict()) + b"\n" for each in self.documents)

    @cached_property
    def version(self) -> str:
        return _version(self.content)


def read_corpus(path: Path, *, encoding: str | None = None) -> Corpus:
    problems = Problems(str(path))
    documents: dict[str, Document] = {}
    is_table = not path.is_dir() and path.suffix.lower() not in (".md", *CONVERTED_SUFFIXES)
    for place, document in (_rows if is_table else _files)(path, encoding, problems):
        if not document.text or document.text.isspace():
            fix = "a scan needs OCR first" * place.lower().endswith(".pdf")
            problems.doubt(f"{path}: documents with no text were left out", [place], fix)
        elif documents.setdefault(document.id, document) != document:
            problems.add(place, f"another document has the id {quoted(document.id)}; rename one")
    problems.raise_any()
    if not documents:
        fix = f"give a table with a text column, or a folder with {', '.join(SUFFIXES)} files"
        problems.stop("\n  ".join([f"it holds no document; {fix}", *problems.warnings]))
    return Corpus(documents=sorted(documents.values()), warnings=tuple(problems.warnings))


def _files(given: Path, encoding: str | None, problems: Problems) -> Iterator[Record]:
    folder = given if given.is_dir() else given.parent
    for path in sorted(folder.rglob("*")) if given.is_dir() else [given]:
        relative = path.relative_to(folder)
        if path.is_dir() or any(part.startswith(".") for part in relative.parts):
            continue
        name = well_formed(relative.as_posix())
        if path.suffix.lower() not in SUFFIXES:
            kinds = "text, Markdown, HTML, Word (.docx) or PDF"
            problems.doubt(f"{given}: files that are not {kinds} were left out", [name])
            continue
        try:
            yield name, Document(name, *_read_document(path, encoding))
        except QAPipelineError as error:
            problems.doubt(f"{given}: files that cannot be read were left out", [name], str(error))


def _rows(path: Path, encoding: str | None, problems: Problems) -> Iterator[Record]:
    headings = Headings(COLUMNS, ["text"])
    records = open_table(path, headings, problems, encoding=encoding)
    if "paragraphs" in records.headings and not records.named(COLUMNS["text"]):
        records = records.holding(_paragraphs(records))
    table = records.table(headings)
    announce_columns(table.source, table.columns)
    for row in table.rows:
        id_, title, text = (row.read(key, cell_text, ()) or "" for key in COLUMNS)
        if "id" not in table.columns:
            id_ = text_digest(f"{title}\n{text}")[:VERSION_LENGTH]
        if not (id_ := id_.strip()):
            row.refuse("the id is empty; fill it in")
        # BEIR has documents that are only a title.
        yield row.place, Document(id_, title, text if text.strip() else title)


def _paragraphs(records: Records) -> Iterable[Record]:
    """SQuAD's distinct paragraphs, with the ids TITLE#1, TITLE#2 and so on."""
    numbers: Counter[str] = Counter()
    found: dict[str, Record] = {}
    with records.problems.parsing(NOT_SQUAD):
        for place, title, paragraph in squad_paragraphs(records):
            numbers[title := str(title or "")] += 1
            row = {"id": f"{title}#{numbers[title]}", "title": title.replace("_", " ")}
            found.setdefault(paragraph["context"], (place, row | {"text": paragraph["context"]}))
    return found.values()


def corpus_name(version: str) -> str:
    return f"corpus-{version}.jsonl"


def corpus_path(workspace: Workspace, version: str) -> Path:
    return workspace.golden_sets / corpus_name(version)


def load_corpus(workspace: Workspace, version: str) -> list[Document]:
    """The documents, unless the file differs from its version."""
    path = text_path(workspace, corpus_name(version))
    fix = "restore it from git, or import the documents again with `golden-set import --corpus`"
    if not path.is_file():
        raise QAPipelineError(f"the corpus {path} is missing; {fix}")
    # Git may have checked it out with other line ends. Those within a text are escaped.
    content = read_bytes(path).replace(b"\r\n", b"\n")
    if _version(content) != version:
        raise QAPipelineError(f"the corpus {path} has been edited; {fix}")
    return [Document(**from_json(line)) for line in content.splitlines()]


def remove_if_unused(workspace: Workspace, version: str) -> None:
    """A corpus stays while any set or any promotion names it."""
    users = [*workspace.golden_sets.glob("*.json"), workspace.history_file]
    if not any(version.encode() in read_bytes(path) for path in users if path.is_file()):
        corpus_path(workspace, version).unlink(missing_ok=True)


def relevance_problem(items: Iterable[Item], documents: Sequence[Document]) -> str | None:
    """Names the `relevant_ids` that no document has."""
    named = dict.fromkeys(id_ for item in items for id_ in item.relevant_ids)
    known = {each.id for each in documents}
    if not (unknown := [quoted(id_) for id_ in named if id_ not in known]):
        return None
    return (
        f"{len(unknown):,} of the {len(named):,} relevant_ids name no document of the corpus, so "
        f"no search of it can find them: {first_few(unknown)}; correct them to ids such as "
        f"{quoted(documents[0].id)}"
    )


class Quotes:
    """Finds quotations in documents, however their lines are wrapped or quoted."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self._texts = {each.id: _unwrapped(each.text) for each in documents}

    def holders(self, quote: str, among: Iterable[str] | None = None) -> list[str]:
        ids, wanted = self._texts if among is None else among, _unwrapped(quote)
        return [id_ for id_ in ids if wanted in self._texts.get(id_, "")]

    def stand(self, item: Item) -> bool:
        return all(self.holders(quote, item.relevant_ids) for quote in item.reference_contexts)


def mismatches(items: Sequence[Item], documents: Sequence[Document]) -> list[str]:
    """Warnings of questions whose relevant documents or quoted evidence the corpus lacks."""
    written = [item for item in items if MODEL_WRITTEN in item.tags]
    quotes = Quotes(documents if written else ())
    found = [relevance_problem((i for i in items if MODEL_WRITTEN not in i.tags), documents)]
    if stale := [item.id for item in written if not quotes.stand(item)]:
        found.append(
            f"the documents no longer hold the evidence for {len(stale):,} model-written questions "
            f"({first_few(stale)}); run `qa-pipeline golden-set generate` again to replace them"
        )
    return list(filter(None, found))


def _unwrapped(text: str) -> str:
    return " ".join(word for word in text.split() if word != ">")


def _version(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:VERSION_LENGTH]


def _read_document(path: Path, encoding: str | None) -> tuple[str, str]:
    """The file's title, if it declares one, and its text."""
    suffix = path.suffix.lower()
    if suffix in TEXT_SUFFIXES:
        # Git may have checked the file out with either line end.
        return "", read_text(path, encoding=encoding).replace("\r\n", "\n")
    modules = ("bs4", "mammoth", "markdownify", "pdfplumber")
    require_extra("documents", *modules, purpose="reading HTML, Word and PDF")
    try:
        if suffix == ".pdf":
            return "", well_formed(_from_pdf(read_bytes(path)))
        if suffix == ".docx":
            return _from_html(_word_as_html(read_bytes(path)))
        return _from_html(read_text(path, encoding=encoding).replace("\r\n", "\n"))
    except QAPipelineError:
        raise
    except Exception as error:  # On a damaged file the parsers raise anything.
        raise QAPipelineError("damaged, or locked with a password; save it again") from error


def _from_html(html: str) -> tuple[str, str]:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    page = BeautifulSoup(html, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    main = page.select_one("main:not([hidden]), [role=main]") or page
    for element in main.select(_FURNITURE):
        # A wrapper of the whole page may have such a class.
        if element.name not in ("html", "body") and not element.select_one("h1, article"):
            element.extract()
    converter = MarkdownConverter(
        heading_style="atx",
        strip=["a"],
        escape_underscores=False,
        table_infer_header=True,
        wrap=True,
        wrap_width=None,
    )
    return title, re.sub(r"\n{3,}", "\n\n", converter.convert_soup(main)).strip()


def _word_as_html(data: bytes) -> str:
    import mammoth

    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).filelist) > MAX_FILE_BYTES:
        raise QAPipelineError(f"over {MAX_FILE_BYTES:,} bytes when unpacked; split it")
    styles = "p[style-name='Title'] => h1:fresh\np[style-name^='toc'] => !"
    found = mammoth.convert_to_html(io.BytesIO(data), style_map=styles, convert_image=lambda _: [])
    return str(found.value)


class _Block(NamedTuple):
    """A paragraph or a table. A table has no `size` of type."""

    text: str
    size: float
    in_margin: bool

    @property
    def pattern(self) -> str:
        """What a running head or foot keeps from page to page."""
        return re.sub(r"\d+", "0", self.text)


def _from_pdf(data: bytes) -> str:
    """Type that is larger than most makes a heading."""
    import pdfplumber

    logging.getLogger("pdfminer").setLevel(logging.ERROR)
    with pdfplumber.open(io.BytesIO(data), laparams={"all_texts": True}) as pdf:
        pages = [list(_blocks(page)) for page in pdf.pages]
    blocks = [block for page in pages for block in page]
    sizes: Counter[float] = Counter()
    for block in blocks:
        sizes[block.size] += len(block.text) if block.size else 0
    body = max(sizes, key=lambda size: sizes[size], default=0)
    margins = Counter(each for page in pages for each in {b.pattern for b in page if b.in_margin})
    kept = (
        "# " * (block.size > 1.15 * body) + block.text
        for block in blocks
        if not block.in_margin
        or block.size > 1.15 * body
        or (block.size >= body and margins[block.pattern] < max(2, len(pages) / 3))
    )
    paragraphs: list[str] = []
    for text in kept:
        # A sentence may run on into the next column or page.
        if paragraphs and text[0].islower() and re.match(r"[^#|].*[\w,]$", paragraphs[-1]):
            text = f"{paragraphs.pop()} {text}"
        paragraphs.append(text)
    return "\n\n".join(paragraphs)


def _blocks(page: Any) -> Iterator[_Block]:
    """In reading order, which pdfminer finds across columns."""
    from pdfminer.layout import LTChar, LTFigure, LTTextBox

    def boxes(container: Any) -> Iterator[Any]:
        for part in container:
            if isinstance(part, LTTextBox):
                yield part
            elif isinstance(part, LTFigure):
                yield from boxes(part)

    tables = [table for table in page.find_tables() if len(table.rows) > 1]
    written = set()
    for box in boxes(page.layout):
        x, y = (box.x0 + box.x1) / 2, page.height - (box.y0 + box.y1) / 2
        around = (t for t in tables if t.bbox[0] < x < t.bbox[2] and t.bbox[1] < y < t.bbox[3])
        if table := next(around, None):
            if table.bbox not in written:
                written.add(table.bbox)
                yield _Block(_table(table.extract()), 0, False)
        elif text := " ".join(box.get_text().split()):
            sizes = Counter(round(c.size, 1) for line in box for c in line if isinstance(c, LTChar))
            in_margin = len(box) <= 2 and not _MARGIN < y / page.height < 1 - _MARGIN
            yield _Block(text, sizes.most_common(1)[0][0], in_margin)
    page.close()


def _table(rows: list[list[str | None]]) -> str:
    head, *rest = ([" ".join((c or "").split()).replace("|", r"\|") for c in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rest))
