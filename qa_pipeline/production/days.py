"""What monitoring keeps of traffic, by UTC day, so that no file is read twice.

A day is a table of its requests with no text, its figures, and the text of the requests that were
sampled. Only that text falls under retention.
"""

import glob
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from datetime import UTC, date, datetime, time, timedelta
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from filelock import FileLock

from qa_pipeline.core.files import Stamp, replacing, stamp, write_whole
from qa_pipeline.core.hashing import seeded_rank, text_digest, version_of
from qa_pipeline.core.items import Item
from qa_pipeline.core.records import DamagedRecord, Stored
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.gate.criteria import measures_of
from qa_pipeline.gate.policy import Policy, load_policy
from qa_pipeline.measures.base import Case, Feature, Measure, Situation
from qa_pipeline.measures.judges.checker import Caller
from qa_pipeline.measures.judges.custom_checks import CustomCheck
from qa_pipeline.measures.judges.log import Judgement
from qa_pipeline.production import daily, log
from qa_pipeline.production.daily import COLUMNS, DailyMetrics, builds_of, summarise, typed
from qa_pipeline.production.source import Progress, Reading, Served, Spool
from qa_pipeline.review.rows import Row

# Of a day; and at least so many of each build, of each outcome and of the complaints.
SAMPLE, SAMPLE_OF_EACH = 1000, 200
# A rate's usual level is that of so many days.
LEVEL_DAYS = 14
# The outcome of a row that only gives feedback on a request.
_RATING = "rating"
_TRAFFIC: set[Feature] = {"unlabelled", "no_labels", "no_passage", "retrieves", "cites", "sources"}

_Record = TypeVar("_Record", bound=Stored)
# By file: where its reading began, and the earliest request that it gave.
_Starts = Mapping[str, tuple[int, datetime]]


class _Files(Stored):
    files: dict[str, Progress] = {}  # noqa: RUF012 (pydantic copies defaults)


class _Kept(Stored):
    metrics: DailyMetrics
    # The measures that it was scored with.
    measures: tuple[str, ...] = ()
    log_bytes: int = 0


def traffic_measures(policy: Policy) -> dict[str, Measure]:
    """By `NAME@SCALE`, so that scores of two versions of a measure never meet.

    Declines are counted apart, and nothing here may cost money.
    """
    return {
        f"{name}@{version_of([measure.version, measure.options])[:8]}": measure
        for name, measure in measures_of(policy, Situation(sentences=True)).items()
        if measure.questions == "all" and measure.applies(_TRAFFIC)
        if not (measure.grades_answers or measure.asks_model or measure.counts_failures)
        if name not in policy.rules.off
    }


class Traffic:
    """The requests of `monitoring.source`, or else of the service's log, as of its making."""

    def __init__(self, workspace: Workspace, policy: Policy | None = None) -> None:
        self.workspace, self.folders = workspace, log.ServiceFolders(workspace)
        self.policy = policy = policy or load_policy(workspace.policy_file)
        self.source, self.measures = policy.monitoring.source, traffic_measures(policy)
        self._root = self.folders.root
        if self.source:
            read_as = f"{self.source}\n{policy.monitoring.span}"
            self._root = self._root / "sources" / text_digest(read_as)[:12]
        self.folders.check()
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(self._root / "reading.lock"):
            self.files = self._refresh()

    def days(self) -> list[DailyMetrics]:
        """Oldest first. They last even if their files are deleted."""
        return [kept.metrics for day in self._stored_days() if (kept := self._kept(day))]

    def table(self, day: date) -> pd.DataFrame:
        """One row a request, in order of time, with those that the service turned away."""
        table = self._with_ratings(day)
        return table[table["outcome"] != _RATING]

    def sampled(self, day: date) -> dict[str, Row]:
        """The requests of a day whose text is kept, by id."""
        return self._rows(self._sample(day))

    def damaged(self, since: date, until: date = date.max) -> int:
        """The lines that were left out of the files which hold these days, or none at all."""
        return sum(
            file.damaged + file.torn
            for file in self.files.values()
            if not file.days or any(since <= day <= until for day in file.days)
        )

    def problems(self, day: date) -> list[str]:
        """The files that cannot be read, or whose last lines on that day cannot."""
        found = [file.problem for file in self.files.values() if file.problem]
        for name, file in self.files.items():
            unread = file.damaged_last + file.torn
            if unread >= log.LATEST and day in file.days and not file.problem:
                found.append(f"the last {unread:,} lines of {name} cannot be read: {file.cause}")
        if self.source and not self.files:
            found.append(f"no file matches {self.source}; correct monitoring.source in gate.yaml")
        return found

    def _stamps(self) -> list[tuple[str, Stamp]]:
        """Of each file, oldest first, so that a later export corrects an earlier one."""
        root, pattern = self.workspace.root, str(Path(self.source or "").expanduser())
        if not self.source:
            root, pattern = self._root, "requests/*/*.json*"
        elif (root / pattern).is_dir():
            pattern = f"{glob.escape(pattern)}/**"
        names = {pattern, *glob.glob(pattern, root_dir=root, recursive=True)}  # noqa: PTH207
        paths = (str(root / name) for name in names if (root / name).is_file())
        stamps = ((path, found) for path in paths if (found := stamp(path)))
        return sorted(stamps, key=lambda each: (each[1][2], each[0]))

    def _refresh(self) -> dict[str, Progress]:
        before = (_stored(_Files, self._root / "files.json") or _Files()).files
        files, starts, days = dict[str, Progress](), {}, set[date]()
        roots = {root for file in before.values() for root in file.roots}
        with closing(Spool()) as rows, closing(Spool()) as texts:
            for name, current in self._stamps():
                files[name] = old = before.get(name) or Progress()
                if old.stamp == current:
                    continue
                if name.endswith(log.REFUSALS) and not self.source:
                    files[name] = Progress(stamp=current)
                    days.update(filter(None, [log.day_of(Path(name).parent)]))
                    continue
                file = text_digest(name)[:8]
                reading = Reading(Path(name), old, self.policy.monitoring, roots)
                first = min(_spooled(reading, file, rows, texts), default=None)
                files[name], roots = reading.progress, roots | reading.progress.roots
                if first and self.source:
                    starts[file] = reading.start, first
                    days |= {day for day in old.days if day >= first.date() and not reading.start}
            # The recent days are scored again when a measure has changed.
            recent = (day for day in self._stored_days()[-LEVEL_DAYS - 1 :] if self._is_stale(day))
            days |= {*rows.places, *(day for day in recent if self._sample_path(day).exists())}
            has_stars = any(file.has_stars for file in files.values())
            for day in sorted(days):
                self._update(day, rows, texts, starts, has_stars)
        if files != before:
            write_whole(self._root / "files.json", _Files(files=files).model_dump_json())
        return files

    def _is_stale(self, day: date) -> bool:
        return (kept := self._kept(day)) is None or kept.measures != tuple(self.measures)

    def _update(
        self, day: date, rows: Spool, texts: Spool, starts: _Starts, has_stars: bool
    ) -> None:
        table, kept = self._with_ratings(day), self._kept(day)
        if kept and kept.metrics.total.requests and table.empty and day not in rows.places:
            return  # An earlier version kept these figures, and their log is gone.
        table = table[list(COLUMNS)].assign(scored=False) if self._is_stale(day) else table
        # What is read again takes the place of what stood there. Rows that have rolled off stay.
        for file in starts.keys() & table["file"].unique():
            start, first = starts[file]
            again = table["offset"] >= start if start else table["time"] >= first
            table = table[~(again & (table["file"] == file))]
        new = _numbered(typed(pd.DataFrame(map(rows.at, rows.places[day]))), table)
        away = typed(pd.DataFrame(() if self.source else _turned_away(self.folders.day(day), day)))
        table = pd.concat([table[~table["file"].isin(away["file"])], new, away], ignore_index=True)
        # A team's export may add feedback later. The service's log only loses its text.
        table = table.drop_duplicates("request_id", keep="last" if self.source else "first")
        table = table.sort_values("time", kind="stable", ignore_index=True)
        ratings, table = table[(is_rating := table["outcome"] == _RATING)], table[~is_rating]
        later = table["own_id"].map(ratings.groupby("own_id")["feedback"].last())
        table["feedback"] = later.astype("float64").fillna(table["feedback"])
        # Feedback of 0 or less, or of one or two stars where the source has any of more than one.
        table["complaint"] = table["feedback"] <= 2 * (has_stars or table["feedback"].max() > 1)

        wanted, old = self._wanted(table), self._sample(day)
        sample = {id_: old[id_] for id_ in wanted if id_ in old}
        for id_, place in zip(new["request_id"].tolist(), texts.places[day], strict=True):
            if id_ in wanted:
                sample[id_] = Served.model_validate_json(texts.at(place)).sampled_as(id_)
        due = table["request_id"].isin(sample) & ~table["scored"]
        ids, table = table["request_id"][due], table.reindex(columns=[*COLUMNS, *self.measures])
        scores = self._scores(self._rows({id_: sample[id_] for id_ in ids}))
        table.loc[due, list(self.measures)] = scores.reindex(ids).to_numpy()
        table.loc[due, "outcome"] = [sample[id_].record.outcome for id_ in ids]
        table["scored"] |= due

        lines = [each.model_dump_json() + "\n" for each in sample.values() if each.record.question]
        if lines and self.policy.service.store_text:
            write_whole(self._sample_path(day), "".join(lines))
        with replacing(self._root / "days" / f"{day}.parquet") as file:
            pd.concat([table, ratings], ignore_index=True).to_parquet(file)
        kept = _Kept(metrics=summarise(day, table), measures=tuple(self.measures))
        write_whole(self._root / "metrics" / f"{day}.json", kept.model_dump_json())

    @cached_property
    def _checks(self) -> list[CustomCheck]:
        caller, specs = Caller(workspace=self.workspace), self.policy.rules.own_checks
        names = {measure.name for measure in self.measures.values()}
        checks = (CustomCheck(name, specs[name], caller, None) for name in specs if name in names)
        return [check for check in checks if "gold_answers" not in check.names]

    def _scores(self, rows: Mapping[str, Row]) -> pd.DataFrame:
        """A column a measure, from 0 to 1 or else NaN, by request."""
        said: dict[str, dict[str, Judgement]] = defaultdict(dict)
        for check in self._checks if rows else ():
            for judgement in check.apply((row.item, row.a) for row in rows.values()):
                for id_ in judgement.request_ids:
                    said[id_][judgement.task] = judgement
        cases = (Case(row.item, row.a, judgements=said[id_]) for id_, row in rows.items())
        values = [
            [(score := measure.score(case)) and score.value for measure in self.measures.values()]
            for case in cases
        ]
        return pd.DataFrame(values, index=list(rows), columns=list(self.measures), dtype="float64")

    def _wanted(self, table: pd.DataFrame) -> set[str]:
        """The lowest ranks, which are the same sample however the requests came in."""
        ranked, each = table.sort_values("rank"), SAMPLE_OF_EACH
        reviewed = max(each, self.policy.monitoring.review_size)
        parts = (
            ranked.head(SAMPLE),
            ranked.groupby(builds_of(ranked)).head(each),
            ranked.groupby(["outcome", "complaint"]).head(reviewed),
            table.tail(log.LATEST),
        )
        return {id_ for part in parts for id_ in part["request_id"]}

    def _rows(self, sample: Mapping[str, Served]) -> dict[str, Row]:
        rows, passage_of = {}, cache(partial(log.read_passage, self.workspace))
        for id_, served in sample.items():
            record = served.record
            passage = served.passage if self.source else passage_of(record.passage_sha256)
            if record.question and passage is not None:
                asked = {"question": record.question, "history": record.history or ()}
                item = Item(id=id_, passage=passage, unlabelled=True, **asked)  # type: ignore[arg-type]
                rows[id_] = Row(item, record, private=True)
        return rows

    def _with_ratings(self, day: date) -> pd.DataFrame:
        path = self._root / "days" / f"{day}.parquet"
        return typed(pd.read_parquet(path) if path.exists() else pd.DataFrame())

    def _sample_path(self, day: date) -> Path:
        return self._root / "samples" / f"{day}.jsonl"

    def _sample(self, day: date) -> dict[str, Served]:
        with suppress(FileNotFoundError), self._sample_path(day).open("rb") as file:
            return {each.record.request_id: each for each in map(Served.model_validate_json, file)}
        return {}

    def _stored_days(self) -> list[date]:
        return sorted(filter(None, map(log.day_of, self._root.glob("metrics/[!.]*.json"))))

    def _kept(self, day: date) -> _Kept | None:
        return _stored(_Kept, self._root / "metrics" / f"{day}.json")


def _stored(kind: type[_Record], path: Path) -> _Record | None:
    with suppress(FileNotFoundError, DamagedRecord):
        return kind.parse(path.read_bytes(), source=str(path))
    return None


def _spooled(reading: Reading, file: str, rows: Spool, texts: Spool) -> Iterator[datetime]:
    """Put each request under its day, as its row and its text, and yield its time."""
    place = {"file": file, "offset": reading.start}
    for served in reading:
        record, at = served.record, served.record.time.astimezone(UTC)
        row = {key: value for key, value in vars(record).items() if key in COLUMNS}
        kind, code = (record.failure.kind, record.failure.code) if record.failure else ("", "")
        row |= {"error_kind": kind, "error_code": code, "time": at.isoformat()}
        row |= {"outcome": _RATING} if served.is_rating else {}
        rows.add(at.date(), row | place | {"feedback": served.feedback, "own_id": served.own_id})
        texts.add(at.date(), served.model_dump_json())
        yield at


def _turned_away(folder: Path, day: date) -> Iterator[dict[str, Any]]:
    """Only the latest refusals have times. One row, an hour before them, stands for the rest."""
    start = datetime.combine(day, time(), UTC)
    for path in folder.glob(f"*{log.REFUSALS}"):
        if found := _stored(log.Refusals, path):
            counts, times = found.counts, found.latest or (found.last or start,)
            rows = [(daily.REJECTED, code, counts[code], start) for code in counts if code < 500]
            if refused := sum(counts[code] for code in counts if code >= 500):
                before, code = max(times[0] - timedelta(hours=1), start), max(counts)
                rows += [(daily.REFUSED, code, refused - len(times), before)]
                rows += [(daily.REFUSED, code, 1, at) for at in times]
            for number, (outcome, code, count, at) in enumerate(rows):
                row = {"outcome": outcome, "error_code": f"HTTP {code}", "count": count, "time": at}
                yield row | {"request_id": f"{path.name}:{number}", "file": path.name}


def _numbered(new: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """With each row's rank, and a number on those of a file that nothing else tells apart."""
    stems = (id_.rpartition("-")[0] + "-" for id_ in known["request_id"].tolist())
    seen, ids = Counter(zip(known["file"].tolist(), stems, strict=True)), []
    for key in zip(new["file"].tolist(), new["request_id"].tolist(), strict=True):
        seen[key] += 1
        ids.append(f"{key[1]}{seen[key]}" if key[1].endswith("-") else key[1])
    ranks = [int(seeded_rank(0, id_)[:15], 16) for id_ in ids]
    return new.assign(request_id=ids, rank=ranks).astype(COLUMNS)
