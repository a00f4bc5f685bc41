"""A run's folder: its items, logs, scores, decision and report. It can be copied anywhere."""

import re
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter
from pydantic_core import from_json, to_json

from qa_pipeline.answering.log import RequestRecord, read_log
from qa_pipeline.answering.store import UnfinishedRun
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import read_bytes, read_json, replacing, write_whole
from qa_pipeline.core.format1 import upgrade_decision
from qa_pipeline.core.hashing import digest, file_digest, text_digest
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import DamagedRecord, Stored
from qa_pipeline.core.workspace import Workspace, checked_name, is_name
from qa_pipeline.gate.criteria import is_current
from qa_pipeline.measures.judges.log import JUDGEMENTS, Judgement, read_judgements
from qa_pipeline.release.history import read_history
from qa_pipeline.runs.decision import Decision, Evidence, Role
from qa_pipeline.runs.past.tries import Try, keep_tries
from qa_pipeline.runs.privacy import withheld

EVIDENCE = "evidence.json"
DECISION = "decision.json"
ITEMS = "items.json"
REPORT = "report.html"
# Where a release could stand instead, a run is named as "run:ID".
PAST_RUN = "run:"

_WRITTEN_AT_ONCE = 2_000
_TIME = re.compile(rb'"time": *"([0-9T:.-]+)')


class _ItemsFile(Stored):
    """Each passage stands once, under its digest, which takes its place in the items and logs."""

    passages: dict[str, str]
    items: tuple[Item, ...]


def _with_passages(parsed: Sequence[Item], passages: dict[str, str]) -> list[Item]:
    return [replace(item, passage=passages[item.passage]) for item in parsed]


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def decided(self) -> bool:
        return (self.folder / DECISION).is_file()

    @property
    def is_readable(self) -> bool:
        """Whether its decision is there, and is not damaged."""
        try:
            return self.decision is not None
        except DamagedRecord:
            return False

    @property
    def has_scores(self) -> bool:
        return SCORES in self.evidence.files

    @property
    def has_text(self) -> bool:
        """A private set's run comes from CI without its questions and answers."""
        return not self.evidence.golden_set.private or (self.folder / ITEMS).exists()

    @property
    def is_current(self) -> bool:
        """Whether today's measures gave its scores, so that today's rules can decide on them."""
        return self.has_scores and is_current(self.evidence.policy, self.evidence.design.measures)

    @property
    def published_files(self) -> list[str]:
        """Those that may go with the decision to CI's output."""
        private = self.evidence.golden_set.private
        return [
            name
            for name in self.evidence.files
            if not private or name in (REQUESTS, SCORES) or name.startswith("code-")
        ]

    @cached_property
    def decision(self) -> Decision:
        path = self.folder / DECISION
        try:
            return Decision.parse(read_bytes(path), source=str(path))
        except QAPipelineError as error:
            if self.decided:
                raise
            # `clean` may remove a run that another command has just listed.
            raise DamagedRecord(f"{path} is gone; gate again") from error

    @cached_property
    def evidence(self) -> Evidence:
        if self.decided:
            return self.decision.evidence
        path = self.folder / EVIDENCE
        return Evidence.parse(read_bytes(path), source=str(path))

    @cached_property
    def items(self) -> list[Item]:
        """Everything that was asked, in order, with the clean twins of injection fixtures."""
        path = self.checked(ITEMS)
        stored = _ItemsFile.parse(read_bytes(path), source=str(path))
        return _with_passages(stored.items, stored.passages)

    def items_among(self, ids: Container[str]) -> list[Item]:
        """Some of `items`, at a fraction of the cost of all."""
        stored = self._stored_items()
        some = {"passages": {}, "items": [item for item in stored["items"] if item["id"] in ids]}
        parsed = _ItemsFile.parse(to_json(some), source=str(self.folder / ITEMS))
        return _with_passages(parsed.items, stored["passages"])

    @cached_property
    def passages(self) -> dict[str, str]:
        """Every text that was given or retrieved, by the hash that names it."""
        passages: dict[str, str] = self._stored_items()["passages"]
        return passages

    @property
    def judgements(self) -> Iterable[Judgement]:
        listed = JUDGEMENTS in self.evidence.files
        return read_judgements(self.checked(JUDGEMENTS)) if listed else ()

    def _stored_items(self) -> Any:
        return from_json(read_bytes(self.checked(ITEMS)))

    @cached_property
    def scores(self) -> dict[Role, pd.DataFrame]:
        """Each side's score table, as the gate compared it."""
        if not self.has_scores:
            raise QAPipelineError(
                f"run {self.id[:8]} is from an earlier qa-pipeline, and holds no scores; gate "
                "again, which reuses its stored replies"
            )
        withheld = REASONS in self.evidence.files and self.has_text
        reasons = self.checked(REASONS) if withheld else None
        return _read_scores(self.checked(REQUESTS), self.checked(SCORES), reasons, self._measures)

    @property
    def _measures(self) -> list[str]:
        return list(self.evidence.design.measures.versions)

    def log(self, role: Role) -> Path:
        return self.folder / f"{role}.jsonl"

    def records(self, role: Role, among: Container[str] | None = None) -> Iterator[RequestRecord]:
        """A side's replies, or those to some items."""
        log = self.checked(self.log(role).name)
        return read_log(log, lambda: self.passages, among)

    def lost(self, role: Role) -> int:
        """How many of a side's requests failed in transport."""
        return sum(each.lost for each in self.records(role))

    def checked(self, name: str) -> Path:
        """One of the run's files, unless it differs from what the evidence names."""
        path = self.folder / checked_name(name, kind="run's file")
        if not (path.is_file() or self.has_text):
            raise QAPipelineError(
                f"run {self.id[:8]} came without its text, as its golden set is private; gate "
                "again here"
            )
        if not path.is_file() or file_digest(path) != self.evidence.files.get(name):
            raise QAPipelineError(
                f"{path} is missing, or has changed since its run; restore it, or gate again"
            )
        return path

    def write_items(self, items: Sequence[Item], retrieved: Mapping[str, str]) -> None:
        digests = {passage: text_digest(passage) for passage in {i.passage: None for i in items}}
        passages = {key: text for text, key in digests.items()}
        head = _ItemsFile(passages={**passages, **retrieved}, items=())
        adapter = TypeAdapter(list[Item])
        with replacing(self.folder / ITEMS) as file:
            # A part at a time, as all the items' JSON would be a large set's peak of memory.
            file.write(to_json(head).removesuffix(b"]}"))
            for start in range(0, len(items), _WRITTEN_AT_ONCE):
                part = list(items[start : start + _WRITTEN_AT_ONCE])
                rows = [
                    row | {"passage": digests[row.get("passage", "")]}
                    for row in adapter.dump_python(part, exclude_defaults=True)
                ]
                file.write(b"," * (start > 0) + to_json(rows)[1:-1])
            file.write(b"]}")
        vars(self)["items"] = list(items)

    def write_evidence(self, evidence: Evidence) -> None:
        write_whole(self.folder / EVIDENCE, evidence.model_dump_json(indent=1))
        vars(self)["evidence"] = evidence

    def write_scores(self, tables: Mapping[Role, pd.DataFrame]) -> None:
        """Store each side's score table, and add it to the evidence. A decided run has its own."""
        if not self.decided:
            evidence = self.evidence
            private = evidence.golden_set.private
            paths = _write_scores(self.folder, tables, self._measures, private=private)
            files = evidence.files | {path.name: file_digest(path) for path in paths}
            self.write_evidence(evidence.model_copy(update={"files": files}))

    def write_decision(self, decision: Decision) -> None:
        """Store the decision, which holds the evidence from now on. It is never replaced."""
        if not self.decided:
            workspace = Workspace(self.folder.parent.parent.parent)
            if self.folder.parent == workspace.runs:
                keep_tries(workspace, filter(None, [Try.of(decision)]))
                _end_reviews(workspace, decision)
            content = decision.model_dump(mode="json", exclude={"sha256"})
            content["sha256"] = digest(content)
            write_whole(self.folder / DECISION, to_json(content, indent=1))
            (self.folder / EVIDENCE).unlink(missing_ok=True)


def _end_reviews(workspace: Workspace, decision: Decision) -> None:
    evidence, ruling = decision.evidence, decision.ruling
    waits = ruling.in_doubt or decision.comparison.review
    for role, subject in evidence.subjects.items():
        unfinished = UnfinishedRun.of(workspace, subject.asked, evidence.golden_set.name)
        if unfinished and subject.from_run is None:
            since = evidence.usage[role].first_reply if waits else None
            unfinished.decided(for_good=ruling.verdict != "inconclusive", waiting_since=since)


def run_at(workspace: Workspace, run_id: str) -> Run:
    return Run(workspace.runs / checked_name(run_id, kind="run"))


def list_runs(workspace: Workspace) -> list[Run]:
    """The runs that reached a decision, latest first."""
    times = {}
    for path in workspace.runs.glob(f"[!.]*/{DECISION}"):
        with suppress(FileNotFoundError):  # `clean` has just removed it.
            times[Run(path.parent)] = _time_of(path)
    return sorted(times, key=times.__getitem__, reverse=True)


def open_run(workspace: Workspace, reference: str | None = None) -> Run:
    """The run whose id starts with `reference`, or the latest."""
    if reference is None:
        if runs := list_runs(workspace):
            return runs[0]
        raise QAPipelineError("no gate has run in this workspace; run `qa-pipeline gate` first")
    reference = reference.removeprefix(PAST_RUN)
    found = sorted(workspace.runs.glob(f"{checked_name(reference, kind='run')}*/{DECISION}"))
    if len(found) == 1:
        return Run(found[0].parent)
    if found:
        ids = [path.parent.name for path in found]
        raise QAPipelineError(f'"{reference}" starts several runs ({first_few(ids)}); give more')
    raise QAPipelineError(
        f'there is no decided run "{reference}" in {workspace.runs}; check the id'
    )


def find_run(reference: str | None) -> Run:
    """A command's RUN: a run's folder, wherever it was copied, or one of the current workspace."""
    if reference is not None:
        if (copied := Run(Path(reference).expanduser().resolve())).decided:
            return copied
        if not is_name(reference.removeprefix(PAST_RUN)):
            raise QAPipelineError(f"{reference} holds no {DECISION}; name a run's folder or its id")
    return open_run(Workspace.current(), reference)


def _time_of(decision: Path) -> str:
    # File times do not survive a copy, and parsing every decision would be slow. The evidence's
    # time is the first in the file.
    with decision.open("rb") as file:
        found = _TIME.search(file.read(1024))
    return found[1].decode() if found else ""


def verify_run(run: Run) -> None:
    """Raise unless the decision and the run's files are as the gate wrote them."""
    evidence = run.decision.evidence
    if evidence.run_id != run.id:
        raise _altered(run, f"it holds the decision of another run, {evidence.run_id}")
    stored = upgrade_decision(read_json(run.folder / DECISION))
    if stored.pop("sha256", None) != digest(stored):
        raise _altered(run, f"{DECISION} does not match its checksum")
    for name in evidence.files if run.has_text else run.published_files:
        run.checked(name)


def verify_history(workspace: Workspace) -> None:
    """Raise if a release in the history was edited, or a decision that it names and is at hand."""
    for entry in read_history(workspace):
        for approval in entry.approvals:
            run = run_at(workspace, approval.run_id)
            if run.decided and file_digest(run.folder / DECISION) != approval.sha256:
                raise _altered(run, f"it is not the decision that allowed {entry.release.key}")


def _altered(run: Run, problem: str) -> QAPipelineError:
    return QAPipelineError(f"{run.folder}: {problem}; restore the folder, or gate again")


SCORES, REQUESTS, REASONS = "scores.parquet", "requests.parquet", "reasons.parquet"


def _write_scores(
    folder: Path, tables: Mapping[Role, pd.DataFrame], measures: Collection[str], *, private: bool
) -> list[Path]:
    """One long table of scores, and beside it the facts of each request. Returns the files.

    Neither holds a question or an answer. A reason may quote them, so a private set's reasons are
    in a file of their own, which stays on the machine.
    """
    requests = pd.concat([own.assign(side=role) for role, own in tables.items()], ignore_index=True)
    requests.attrs.clear()
    keys = requests[["side", "item_id", "repeat"]].astype(
        {"side": "category", "item_id": "category"}
    )
    parts = []
    for measure in measures:
        taken = {"value": measure, "reason": f"{measure}_reason", "status": f"{measure}_status"}
        part = keys.assign(measure=measure, **{key: requests.pop(e) for key, e in taken.items()})
        # A measure has no row where it does not apply.
        parts.append(part[part["status"] != ""].astype({"reason": "str", "status": "str"}))
    scores = pd.concat(parts).rename_axis("request").reset_index()
    files = {REQUESTS: requests, SCORES: scores}
    if private:
        files[REASONS] = scores[["reason"]]
        files[SCORES] = scores.assign(reason=withheld(scores["reason"]))
    for name, table in files.items():
        with replacing(folder / name) as file:
            table.to_parquet(file, index=False, compression="zstd")
    return [folder / name for name in files]


def _read_scores(
    requests: Path, scores: Path, reasons: Path | None, measures: Collection[str]
) -> dict[Role, pd.DataFrame]:
    """The tables that `_write_scores` was given."""
    texts = ["measure", "reason", "status"]
    rows = pd.read_parquet(scores, columns=["request", "value", *texts], read_dictionary=texts)
    if reasons:
        rows["reason"] = pd.read_parquet(reasons)["reason"]
    table = pd.read_parquet(requests)
    for measure in measures:
        own = rows[rows["measure"] == measure].set_index("request").reindex(table.index)
        table[measure] = own["value"]
        for name in ("reason", "status"):
            table[f"{measure}_{name}"] = own[name].astype("str").fillna("").astype("category")
    sides = table.pop("side")
    # A side's rows follow each other, and a slice of them copies nothing.
    places = {role: np.flatnonzero(sides == role) for role in sides.unique()}
    return {role: table[at[0] : at[-1] + 1].reset_index(drop=True) for role, at in places.items()}
