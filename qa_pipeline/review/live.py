"""A review under way at the page: of changed answers, of production, or of answers in doubt."""

import json
import shlex
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from itertools import cycle
from pathlib import Path
from typing import Any, Literal

from filelock import FileLock

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import read_bytes, write_whole
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.items import as_messages
from qa_pipeline.core.records import now
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.measures import labels
from qa_pipeline.measures.labels import Label, Mark, Standing
from qa_pipeline.review.display import display
from qa_pipeline.review.queue import Queue
from qa_pipeline.review.rows import Answer, Row, keep_draw
from qa_pipeline.runs import acceptance
from qa_pipeline.runs.archive import Run, run_at
from qa_pipeline.runs.past.clearance import Standings
from qa_pipeline.runs.plan import Plan

# Which answers are right. A row with one answer takes "a" or "neither".
Verdict = Literal["a", "b", "both", "neither", "skip"]
# An open page renews its row. One that has gone silent for this long loses it.
HELD_FOR = timedelta(minutes=5)


class LiveReview:
    """It hands out rows. Verdicts are kept at once as labels, so any sitting can correct them."""

    kind = "pair"

    def __init__(self, workspace: Workspace, rows: Iterable[Row], name: str, command: str) -> None:
        """`command` is what to run afterwards."""
        self._workspace, self.command = workspace, command
        self._file, self._rows = labels.new_label_file(workspace), {r.item.id: r for r in rows}
        # By row and side, the keys under which a verdict is kept.
        self._keys = {id_: row.drawn.keys for id_, row in self._rows.items()}
        self._read: tuple[list[Label], dict[str, Standing]] = [], {}
        # Each reviewer with the rows that they were asked about in this sitting.
        self._asked, self._tabs = set[tuple[str, str]](), set[str]()
        # Who has which row open. Every server of one workspace shares it.
        self._claims = workspace.state / "review" / f"{name}.json"
        self._lock = FileLock(self._claims.with_suffix(".lock"))

    def offer(self, tab: str, reviewer: str, id_: str | None = None) -> dict[str, Any]:
        """That row, or the next that nobody has open; with the reviewer's verdicts so far."""
        with self._lock:
            waiting = [id_ for id_ in self._waiting(reviewer) if (reviewer, id_) not in self._asked]
            id_ = id_ or self.claim(tab, waiting)
        shown = {"kind": self.kind, "row": id_ and self._display(self._row(id_))}
        return shown | {"waiting": len(waiting), "verdicts": self._verdicts(reviewer)}

    def judge(self, reviewer: str, id_: str, verdict: Verdict, right: str | None = None) -> None:
        """It replaces what this reviewer said of the row. `right` corrects a wrong answer."""
        with self._lock:
            row, own, marks = self._row(id_), self._own(reviewer), list[tuple[str, Mark]]()
            self._keep(row, verdict, right)
            for side, key in self._keys[id_].items():
                if key in own and own[key].review == row.review:
                    marks.append((key, "undo"))
                mark: Mark = "right" if verdict in (side, "both") else "wrong"
                marks.append((key, "skip" if verdict == "skip" else mark))
            said: dict[str, Any] = {"reviewer": reviewer, "review": row.review, "time": now()}
            labels.keep_labels(self._file, (Label(key=k, mark=m, **said) for k, m in marks))
            self._asked.add((reviewer, id_))

    def claim(self, tab: str, wanted: Iterable[str] | None = None) -> str | None:
        """The first of `wanted` that no other tab has open. By default, the row that `tab` has."""
        with self._lock:
            held, time = {}, now()
            with suppress(FileNotFoundError, ValueError):  # At worst two people get one row.
                held = json.loads(self._claims.read_text())
            own = held.pop(tab, ())[:1]
            held = {other: each for other, each in held.items() if each[1] > time.timestamp()}
            taken = {id_ for id_, _ in held.values()}
            wanted = own if wanted is None else wanted
            if free := next((id_ for id_ in wanted if id_ not in taken), None):
                held[tab] = free, (time + HELD_FOR).timestamp()
            write_whole(self._claims, json.dumps(held))
            self._tabs.add(tab)
            return free

    def close(self) -> None:
        """Free the open rows, so that the next sitting starts with them."""
        for tab in list(self._tabs):
            self.claim(tab, ())

    def progress(self) -> dict[str, Any]:
        """All that a reviewer may know of the labels so far. None of it is by side.

        `goal` is about how many rows it takes in all, and `ending` why the review is over, if so.
        """
        total, left = len(self._rows), len(self._lacking(self._rows))
        counts = {"changed": total, "labelled": total - left, "goal": total, "enough": False}
        return counts | {"ending": None if left else "Every answer has a label."}

    def _waiting(self, reviewer: str) -> list[str]:
        return self._lacking(self._rows)

    def _lacking(self, ids: Iterable[str]) -> list[str]:
        settled = {key for key, each in self._known().items() if each.correct is not None}
        return [id_ for id_ in ids if not settled.issuperset(self._keys[id_].values())]

    def _keep(self, row: Row, verdict: Verdict, right: str | None) -> None:
        """Store what this kind of review keeps beside its labels."""

    def _display(self, row: Row) -> dict[str, Any]:
        return display(row)

    def _verdicts(self, reviewer: str) -> list[dict[str, Any]]:
        """Latest first."""
        known, own, found = self._known(), self._own(reviewer), []
        for id_, keys in self._keys.items():
            said = {side: own[key] for side, key in keys.items() if key in own}
            # One label alone, from an earlier review, would show which answer is the baseline's.
            if said and len(said) == len(keys):
                right = "".join(side for side, label in said.items() if label.mark == "right")
                skipped = any(label.mark == "skip" for label in said.values())
                verdict = "skip" if skipped else {"ab": "both", "": "neither"}.get(right, right)
                entry: dict[str, Any] = {"id": id_, "question": self._rows[id_].item.question[:200]}
                entry |= {
                    "verdict": verdict,
                    "disputed": any(known[k].conflict for k in keys.values()),
                }
                found.append((max(label.time for label in said.values()), entry))
        return [entry for _, entry in sorted(found, key=lambda each: each[0], reverse=True)]

    def _row(self, id_: str) -> Row:
        if id_ not in self._rows:
            raise QAPipelineError("That row is not in this review. Load the page again.")
        return self._rows[id_]

    def _known(self) -> dict[str, Standing]:
        if (kept := labels.read_labels(self._workspace)) != (read := self._read)[0]:
            self._read = read = kept, labels.standings(kept)
        return read[1]

    def _own(self, reviewer: str) -> dict[str, Label]:
        standing = (label for each in self._known().values() for label in each.labels)
        return {label.key: label for label in standing if label.reviewer == reviewer}


class ChangesReview(LiveReview):
    """Of the answers that changed, until their gate has a verdict."""

    def __init__(self, workspace: Workspace, queue: Queue) -> None:
        super().__init__(workspace, queue.rows, queue.id, queue.command)
        self._queue, self._counting, self._goal = queue, threading.Lock(), 0
        self._counted = self._known()
        self._standing = queue.progress(self._counted)
        self._judged: dict[str, Row] = {}

    def progress(self) -> dict[str, Any]:
        """Slower than a verdict, so no verdict waits for it."""
        with self._counting:
            if (known := self._known()) is not self._counted:
                self._standing, self._counted = self._queue.progress(known), known
            found, enough = self._standing.review, self._standing.status != "inconclusive"
            # An estimate that moved with each verdict would tell which side that verdict favoured.
            if found.labelled >= self._goal:
                more = self._standing.size if found.more_labels else found.changed
                self._goal = min(found.labelled + more, found.changed)
        counts = {"goal": self._goal, "unsettled": found.skipped + found.conflicts}
        ending = {"enough": True, "ending": "There are enough labels."} if enough else {}
        return super().progress() | counts | ending

    def _waiting(self, reviewer: str) -> list[str]:
        return self._lacking(row.item.id for row in self._standing.waiting)

    def _keep(self, row: Row, verdict: Verdict, right: str | None) -> None:
        self._judged[row.item.id] = row
        keep_draw(self._workspace, [e.drawn for e in self._judged.values()], name=self._file.stem)


class ProductionReview(LiveReview):
    """Of rows with one answer. Their text is kept only in `answers`, for retention to delete.

    That is a JSON Lines file of the questions whose right answer is known, for `golden-set import`.
    """

    kind = "single"

    def __init__(self, workspace: Workspace, rows: Sequence[Row], answers: Path) -> None:
        command = f"qa-pipeline golden-set import {shlex.quote(str(answers))} --name NAME --append"
        super().__init__(workspace, (row for row in rows if row.drawn.keys), answers.stem, command)
        self._answers = answers

    def _keep(self, row: Row, verdict: Verdict, right: str | None) -> None:
        item, lines = row.item, self._lines()
        lines.pop(item.id, None)
        if (right := {"a": row.a.answer or "", "neither": right}.get(verdict)) is not None:
            line = {name: getattr(item, name) for name in ("id", "question", "passage", "tags")}
            lines[item.id] = line | {"history": as_messages(item.history), "answer": right.strip()}
        write_whole(self._answers, "".join(f"{json.dumps(line)}\n" for line in lines.values()))

    def _display(self, row: Row) -> dict[str, Any]:
        right = self._lines().get(row.item.id, {}).get("answer")
        is_own = right == (row.a.answer or "").strip()
        return display(row) | {"gold_answers": [], "correction": None if is_own else right}

    def _lines(self) -> dict[str, dict[str, Any]]:
        lines = read_bytes(self._answers).splitlines() if self._answers.exists() else []
        return {line["id"]: line for line in map(json.loads, lines)}


class AcceptanceReview(LiveReview):
    """The verdict "a" lets a row ship. The sides are named, so its labels count in no gate."""

    kind = "accept"

    def __init__(self, workspace: Workspace, runs: Sequence[Run]) -> None:
        rows = [
            replace(row, item=replace(row.item, id=key))
            for run in runs
            for key, row in rows_in_doubt(run)
        ]
        command = f"qa-pipeline gate {runs[0].evidence.arguments}"
        super().__init__(Workspace(workspace.state / "accepting"), rows, "accept", command)
        self._keys = {id_: {"a": id_} for id_ in self._rows}
        self._home, self._runs, self._accepted = workspace, runs, False

    def accept(self, reviewer: str, reason: str) -> None:
        with self._lock:
            if [each["verdict"] for each in self._verdicts(reviewer)] != ["a"] * len(self._rows):
                raise QAPipelineError("Nothing is accepted until you let every answer ship.")
            for run in () if self._accepted else self._runs:
                acceptance.accept(self._home, run, reason=reason, reviewer=reviewer)
            self._accepted = True

    def claim(self, tab: str, wanted: Iterable[str] | None = None) -> str | None:
        return next(iter(wanted or ()), None)

    def progress(self) -> dict[str, Any]:
        ending = "Accepted. Commit labels/, so that CI knows of it." if self._accepted else None
        return super().progress() | {"ending": ending}

    def _waiting(self, reviewer: str) -> list[str]:
        read = self._own(reviewer)
        return [] if self._accepted else [id_ for id_ in self._rows if id_ not in read]

    def _keep(self, row: Row, verdict: Verdict, right: str | None) -> None:
        if self._accepted:
            raise QAPipelineError("These are accepted. To undo that, delete it in labels/accepted.")

    def _display(self, row: Row) -> dict[str, Any]:
        return display(row) | {"names": ["Before", "Now"] if row.b else ["Now"]}


def rows_in_doubt(run: Run) -> Iterator[tuple[str, Row]]:
    """Each different answer of the candidate, with a key, after one of the baseline's if any."""
    doubts, roles = defaultdict(list), run.evidence.subjects
    for doubt in run.decision.ruling.in_doubt:
        doubts[doubt.item_id].append(doubt)
    now = list(run.records("candidate", doubts))
    before = list(run.records("baseline", doubts)) if "baseline" in roles else []
    if run.decision.comparison.repeatability:
        now, before = ([each for each in now if each.repeat % 2 == odd] for odd in (0, 1))
    for item in run.items_among(doubts):
        rules = ", ".join(dict.fromkeys(doubt.rule for doubt in doubts[item.id])).replace("_", " ")
        note = f"Release {roles['candidate'].name} does worse here, on: {rules}."
        new, old = (
            {Answer.of(item, each).shown: each for each in side if each.item_id == item.id}
            for side in (now, before)
        )
        for (shown, reply), earlier in zip(new.items(), cycle(old.values() or [None])):
            row = Row(item, earlier or reply, earlier and reply, private=True, note=note)
            yield version_of([[doubt.key for doubt in doubts[item.id]], shown]), row


def latest_run(plan: Plan, among: Sequence[Run] | None = None) -> Run | None:
    """The last time that this gate ran, which is what a person has been shown."""
    wanted = {role: side.subject.version for role, side in plan.sides.items()}
    for run in among or Standings(plan.workspace).runs:
        found = run.evidence
        if (
            (found.golden_set.key, found.policy_version) == (plan.golden.key, plan.policy.version)
            and plan.sides["candidate"].subject.build in (None, found.candidate.build)
            and wanted == {role: each.version for role, each in found.subjects.items()}
        ):
            return run if run.is_current and run.has_text else None
    return None


def earlier_runs(plan: Plan, latest: Run) -> list[Run]:
    """Those whose answers in doubt still hold the release back, and can still be read."""
    release, own = latest.evidence.candidate.release, latest.decision.ruling.in_doubt
    runs = (
        run_at(plan.workspace, each.run_id)
        for each in (Standings(plan.workspace).blocks.standing(release) if release else [])
        if each.golden_set.name == plan.golden.name
        and not {doubt.key for doubt in own}.issuperset(each.in_doubt or ())
    )
    return [run for run in runs if run.decided and run.has_text]
