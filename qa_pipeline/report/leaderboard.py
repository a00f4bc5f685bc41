"""A leaderboard as a table of text, and as a page with its charts."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from qa_pipeline.analysis.leaderboard import Leaderboard
from qa_pipeline.core.hashing import version_of
from qa_pipeline.report import view
from qa_pipeline.report.figures import Table, amount, count, hypothetical, points
from qa_pipeline.report.pages import Axis, write_page

# The height of a line of text in the scatter plot, in percent.
_LINE = 5.5


def heading(board: Leaderboard) -> str:
    questions = view.questions(board.entries[0].metrics.sample.questions, board.model_written)
    return f"{count(len(board.entries), 'release')} on {board.golden_set.name}, {questions}"


def mode_note(board: Leaderboard) -> str:
    return view.mode_note(*(entry.release for entry in board.entries))


def table(board: Leaderboard) -> Table:
    measure = board.ranked_by.capitalize()
    rows: Table = [("Rank", "Release", measure, "HasAns", "NoAns", "Abstained", "Q/s", "Cost")]
    for entry in board.entries:
        score, cost = getattr(entry, board.ranked_by), entry.metrics.cost_per_1000
        row = (
            f"{entry.rank}{'=' * bool(entry.tied_with)}{'!' * bool(entry.blocked_against)}",
            entry.name,
            f"{points(score.value)} ({points(score.low)} to {points(score.high)})",
            points(entry.has_answer),
            points(entry.metrics.sample.abstention_recall),
            f"{entry.abstained:.1f}%",
            amount(entry.questions_per_second),
            amount(cost) + "*" * (cost is not None and hypothetical(entry.release)),
        )
        rows.append(row)
    return rows


def notes(board: Leaderboard) -> Iterator[str]:
    yield (
        f"Brackets hold {board.confidence:g}% intervals. HasAns is the score on answerable "
        "questions, and NoAns the share of the others that were declined."
    )
    names = [entry.name for entry in board.entries]
    if ties := [
        f"{entry.name} with {', '.join(below)}"
        for place, entry in enumerate(board.entries)
        if (below := [name for name in entry.tied_with if name in names[place:]])
    ]:
        yield f"= marks a statistical tie: {'; '.join(ties)}."
    if blocks := [
        f"{entry.name} against {other} ({', '.join(rules)})"
        for entry in board.entries
        for other, rules in entry.blocked_against.items()
    ]:
        yield f"! marks a close score that the gate would block: {'; '.join(blocks)}."
    yield "Q/s is questions a second, one request at a time, from stored latencies."
    yield "Cost is per 1,000 requests; * marks a hypothetical price."


def write_leaderboard(board: Leaderboard, folder: Path) -> Path:
    """The same entries on the same golden set have one page, which is replaced."""
    entries = sorted(f"{entry.release.key} {entry.release.mode}" for entry in board.entries)
    name = f"{board.golden_set.name}-{version_of([board.golden_set.version, *entries])[:8]}.html"
    dots = [(e.name, e.questions_per_second, getattr(e, board.ranked_by)) for e in board.entries]
    timed = sorted((each for each in dots if each[1]), key=lambda each: -each[2].value)
    scores = Axis.covering(end for *_, score in timed for end in (score.low, score.high))
    # Each name stands beside its point, unless another name or the bottom of the plot is too near.
    lowest = (100 - _LINE * places for places in range(len(timed), 0, -1))
    downs = map(min, (scores.down(score.value) for *_, score in timed), lowest)
    names = accumulate(downs, lambda above, own: max(own, above + _LINE))
    return write_page(
        folder / name,
        "leaderboard.html",
        board=board,
        heading=heading(board),
        mode_note=mode_note(board),
        table=table(board),
        notes=notes(board),
        speeds=Axis.covering([0, *(speed or 0 for _, speed, _ in timed)]),
        scores=scores,
        dots=list(zip(timed, names, strict=True)),
    )
