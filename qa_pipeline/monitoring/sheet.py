"""The spreadsheet in which people review traces, and which `golden-set import` reads back."""

from collections.abc import Sequence
from pathlib import Path

from openpyxl import Workbook
from openpyxl.comments import Comment
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from qa_pipeline.core.files import replacing
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.monitoring.sampling import Trace
from qa_pipeline.monitoring.xlsx_text import escaped
from qa_pipeline.service.folders import ServiceFolders

_WIDTHS = {
    "request_id": 12,
    "passage": 90,
    "question": 36,
    "model_answer": 26,
    "outcome": 15,
    "answer": 26,
    "reviewed": 12,
}
_TO_FILL_IN = {
    "answer": "The right answer. It starts as the model's: correct it if that is wrong. Leave it "
    "empty only if the passage has no answer.",
    "reviewed": 'Put "yes" once the answer is right. Other rows are not imported.',
}
_LINE_POINTS, _TALLEST_ROW = 15, 409


def write_sheet(workspace: Workspace, traces: Sequence[Trace]) -> Path:
    """One sample has one name, and an existing sheet is left alone: it may hold someone's work."""
    oldest = min(trace.record.time for trace in traces).date()
    sample = version_of([trace.record.request_id for trace in traces])[:8]
    path = ServiceFolders(workspace).reviews / f"{oldest}-{sample}.xlsx"
    if not path.exists():
        with replacing(path) as file:
            _workbook(traces).save(file)
    return path


def _workbook(traces: Sequence[Trace]) -> Workbook:
    book = Workbook()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "review", "A2"
    letters = {name: get_column_letter(column) for column, name in enumerate(_WIDTHS, 1)}
    for name, letter in letters.items():
        heading = sheet[f"{letter}1"]
        heading.value, heading.font = name, Font(bold=True)
        sheet.column_dimensions[letter].width = _WIDTHS[name]
        if name in _TO_FILL_IN:
            heading.comment = Comment(_TO_FILL_IN[name], "qa-pipeline", height=110, width=300)

    for row, trace in enumerate(traces, 2):
        lines = len(trace.passage) // _WIDTHS["passage"] + trace.passage.count("\n") + 2
        sheet.row_dimensions[row].height = min(lines * _LINE_POINTS, _TALLEST_ROW)
        for name, text in _cells(trace).items():
            cell = sheet[f"{letters[name]}{row}"]
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            if text:
                cell.value = escaped(text)
                # Text on opening, and by the prefix still text after someone has edited the cell.
                cell.data_type, cell.quotePrefix = "s", True
            if name in _TO_FILL_IN:
                # Otherwise a typed "7:40" or "3/4" would become a time or a date.
                cell.number_format = "@"
                cell.fill = PatternFill("solid", fgColor="FFF8DC")

    marks = DataValidation(type="list", formula1='"yes,no"', allow_blank=True)
    marks.add(f"{letters['reviewed']}2:{letters['reviewed']}{len(traces) + 1}")
    sheet.add_data_validation(marks)
    return book


def _cells(trace: Trace) -> dict[str, str | None]:
    record = trace.record
    return {
        "request_id": record.request_id,
        "passage": trace.passage,
        "question": record.question,
        "model_answer": record.answer,
        "outcome": record.outcome,
        "answer": record.answer,
        "reviewed": None,
    }
