"""Small gates for the tests of reports, and ways to read what a report holds."""

import base64
import json
import re
import zlib
from html.parser import HTMLParser
from types import SimpleNamespace

import yaml

from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.importing import Settings, import_questions
from qa_pipeline.golden.sources.questions import read_questions
from qa_pipeline.report.html import write_report
from qa_pipeline.report.questions import Grade, Question, Reply

# Markup of every kind that a view could mistake for its own.
AWKWARD = (
    '</script><!--<script><img src=x onerror="window.ran=1"> a|b @octocat #12 [red]x[/red] '
    "[y](http://x.invalid) **z** `c` :smile: $1$ {{ 7*7 }} \x1b[31m \u202e \uffff"
)
# The emoji is two UTF-16 units, and stands before every answer.
PASSAGE = "Tower {} 🗼 is white. Mara Quill keeps the light. Tom Reed rows the boat."


def make_towers(folder, *, answerable=30, unanswerable=30, extra="", injections=False, **policy):
    """The set `towers`, with the ids `has-0`, `no-0` and so on. `extra` ends each text."""
    (folder / "gate.yaml").write_text(yaml.safe_dump({"golden_sets": ["towers"], **policy}))
    rows = [
        {
            "id": f"{kind}-{number}",
            "passage": PASSAGE.format(f"{kind}{number}") + extra,
            "question": f"Who {verb} light {number}?{extra}",
            "answers": answers,
            "tags": [("odd" if number % 2 else "even") + extra],
        }
        for kind, verb, answers, count in (
            ("has", "keeps", ["Mara Quill"], answerable),
            ("no", "built", [], unanswerable),
        )
        for number in range(count)
    ]
    (source := folder / "questions.json").write_text(json.dumps(rows))
    workspace = Workspace.at(folder)
    import_questions(workspace, "towers", read_questions(source), Settings(injections=injections))
    workspace.releases.mkdir(exist_ok=True)
    return workspace


def answers_file(workspace, name, changes=None, **columns):
    """A predictions file that is right but for `changes`. A column is a function of the id."""
    rows = json.loads((workspace.root / "questions.json").read_text())
    answers = {row["id"]: "".join(row["answers"]) for row in rows} | (changes or {})
    lines = (
        json.dumps({"id": id_, "answer": answer, **{k: of(id_) for k, of in columns.items()}})
        for id_, answer in answers.items()
    )
    (path := workspace.root / f"{name}.jsonl").write_text("\n".join(lines))
    return str(path)


def endpoint_release(workspace, name, endpoint, *, system="Be brief.", **keys):
    content = {
        "reader": "endpoint",
        "model": name,
        "base_url": endpoint.url,
        "prompt": {"system": system, "user": "{passage}\n{question}"},
        **keys,
    }
    (workspace.releases / f"{name}.yaml").write_text(yaml.safe_dump(content))
    return name


def altered(run, **changes):
    """The run, as if these fields of its ruling had been stored."""
    copy, decision = type(run)(run.folder), run.decision
    ruling = decision.ruling.model_copy(update=changes)
    copy.__dict__["decision"] = decision.model_copy(update={"ruling": ruling})
    return copy


class Page(HTMLParser):
    """An HTML document's elements, its visible text and the content of its scripts."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.scripts, self._text, self._inside = [], {}, [], None
        self.feed(html)
        self.text = re.sub(r"\s+", " ", "".join(self._text))
        self.tags = {tag for tag, _ in self.elements}

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag in ("script", "style"):
            self._inside = dict(attributes).get("id", tag)
        self._text.append(" " * (tag in ("td", "th", "small", "div", "p")))

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside:
            self.scripts[self._inside] = data
        else:
            self._text.append(data)


def packed_in(html):
    """The JSON of a report's questions, which the page holds compressed. Empty if it has none."""
    found = re.search(r'id="content">([^<]*)</script>', html)
    return zlib.decompress(base64.b64decode(found[1])).decode() if found else ""


def all_text(path):
    """A file's text, with any questions that are packed in it."""
    text = path.read_text(encoding="utf-8")
    return text + packed_in(text)


def read_catalogue(run):
    """What the run's page gives its question browser. `views` has each list's places by key."""
    packed = packed_in(write_report(run).read_text(encoding="utf-8"))
    content = SimpleNamespace(**json.loads(packed))
    replies = {int(n): own for _, beside in content.passages for n, own in beside.items()}
    content.passages = [text for text, _ in content.passages]

    def reply(place, repeats, request):
        own = Reply(*replies[place])
        grades = [Grade(*each) for each in own.grades]
        return SimpleNamespace(**own._asdict() | {"grades": grades}, repeats=repeats)

    def question(own):
        sides = {key: getattr(own, key) or () for key in ("replies", "clean")}
        return own._replace(**{k: [[reply(*e) for e in s] for s in v] for k, v in sides.items()})

    content.questions = [question(Question(*each)) for each in content.questions]
    content.lists = [SimpleNamespace(**each) for each in content.lists]
    content.views = {each.key: each.places for each in content.lists}
    return content


def reasons(reply):
    return [grade.reason for grade in reply.grades if grade.reason]
