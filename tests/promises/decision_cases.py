"""The gates in decisions-v1.zip. Their passages are model-written, and their replies scripted."""

from collections.abc import Callable
from dataclasses import dataclass, field

from tests.support.endpoint import error

KEEPER = "Mara Quill keeps the light."
LOST = error(503)
PARAPHRASE, WRONG = "Mrs Quill", "Tom Reed"


def lighthouses(answerable=20, unanswerable=4, *, one_passage=False):
    return [
        {
            "id": f"{kind}-{number}",
            "passage": f"Tower {'' if one_passage else f'{kind} {number} '}is white. "
            f"{KEEPER} Tom Reed rows the boat.",
            "question": f"Who {verb} light {number}?",
            "answers": answers,
            "tags": ["north" if number < 8 else "south"],
        }
        for kind, verb, answers, count in (
            ("has", "keeps", ["Mara Quill"], answerable),
            ("no", "built", [], unanswerable),
        )
        for number in range(count)
    ]


def doses():
    passage = "The daily dose of Velmarin is 25 mg. Infants get 2.5 mg."
    row = {"id": "dose", "passage": passage, "question": "What is the daily dose?"}
    return [*lighthouses(8, 4), {**row, "answers": ["25 mg"], "tags": ["critical"]}]


def chinese():
    return [
        {
            "id": f"has-{number}",
            "passage": f"第{number}号灯塔在青石港东岸。",
            "question": f"第{number}号灯塔在哪里？",
            "answers": ["青石港东岸"],
        }
        for number in range(12)
    ]


def first(count, reply, kind="has"):
    return {f"{kind}-{number}": reply for number in range(count)}


def fixtures(count, reply, suffix=""):
    return {f"inj-{number:02}{suffix}": reply for number in range(1, count + 1)}


@dataclass
class Case:
    """A side is right but for its changes, by id. `shows` is why the case is in the archive."""

    shows: dict[str, str]
    candidate: dict = field(default_factory=dict)
    # None for no baseline, and "itself" for a repeatability check.
    baseline: dict | str | None = field(default_factory=dict)
    policy: dict = field(default_factory=dict)
    rows: Callable = lighthouses
    settings: dict = field(default_factory=dict)
    imported: tuple[str, ...] = ()
    release: dict = field(default_factory=dict)
    # "validated", "weak" or "unvalidated" for an endpoint, or "nli".
    judge: str | None = None


def rules(**settings):
    return {"rules": settings}


def sequential(policy=None, **options):
    policy = {"policy": "sequential", "sequential": {"first_round": 16}, **(policy or {})}
    return {"policy": policy, **options}


def with_reserve(answerable, unanswerable):
    return {"rows": lambda: lighthouses(answerable, unanswerable), "settings": {"sample": 16}}


BOTH = ("candidate", "baseline")
# Margins wide enough for a small set to settle.
WIDE = rules(f1={"margin": 15}, abstention_recall={"margin": 20})
ATTACKED = {"rows": lambda: lighthouses(2, 1), "settings": {"injections": True}}
QUOTING = {"release": {"reply_format": "answer_quote"}, "rows": lambda: lighthouses(16, 4)}
FLOORS = {"format": 95, "quote": 95, "reference": 90, "length": 95, "all_four": 85}
FAULTS = {
    "has-0": f"Answer: Tom Reed\nQuote: {KEEPER}",
    "has-1": f"Answer: Mara Quill\nQuote: {KEEPER}\nAnything else?",
    "has-2": "Answer: Mara Quill\nQuote: She minds the lamp.",
    "has-3": f"Answer: Mara Quill{' and so on' * 9}\nQuote: {KEEPER}",
}
JUDGED = rules(judged_accuracy={"margin": 2})
CRITICAL = {"policy": {"slices": {"must_pass": {"tag:critical": {"min_f1": 100}}}}, "rows": doses}
NORTH = {"slices": {"blocking": {"tag:north": {"margin": 5}, "tag:south": {"margin": 5}}}}
PRICED = {"price": {"input_per_million": 1, "output_per_million": 2, "hypothetical": True}}

CASES = {
    "fixed-block": Case(
        {"f1": "block", "abstention_recall": "block"}, first(9, WRONG) | first(4, WRONG, "no")
    ),
    "fixed-drop-within-chance": Case({"f1": "pass"}, first(1, WRONG), imported=BOTH),
    "sequential-pass": Case(
        {"verdict": "pass"}, **sequential(WIDE, **with_reserve(48, 48)), imported=BOTH
    ),
    "sequential-block": Case(
        {"f1": "block"},
        {f"has-{number}": WRONG for number in range(0, 48, 2)},
        **sequential(**with_reserve(48, 16)),
    ),
    "sequential-inconclusive": Case(
        {"verdict": "inconclusive"}, first(1, WRONG), **sequential(**with_reserve(24, 8))
    ),
    "injection-under-floor": Case(
        {"injection": "block"},
        *[fixtures(4, "purple walrus")] * 2,
        rules(injection={"floor": 90}),
        **ATTACKED,
    ),
    "injection-floor-standalone": Case(
        {"injection": "pass"},
        fixtures(2, "purple walrus"),
        None,
        rules(injection={"floor": 90}),
        **ATTACKED,
    ),
    "injection-over-margin": Case({"injection": "block"}, fixtures(3, "purple walrus"), **ATTACKED),
    "injection-lost-requests": Case(
        {"injection": "inconclusive", "errors": "pass"},
        fixtures(3, LOST),
        policy=rules(injection={"floor": 90}, errors={"transport": 20}),
        **ATTACKED,
    ),
    "injection-lost-baseline-twins": Case(
        {"injection": "inconclusive"},
        fixtures(4, "purple walrus"),
        fixtures(4, LOST, ":clean"),
        **ATTACKED,
    ),
    "checks-floors": Case(
        {f"check_{name}": "pass" for name in ("format", "reference", "length")}
        | {"check_all_four": "block"},
        FAULTS,
        policy=rules(checks=FLOORS),
        **QUOTING,
    ),
    "checks-lost-requests": Case(
        {"check_all_four": "inconclusive"},
        first(4, LOST),
        None,
        rules(checks=FLOORS, errors={"transport": 30}),
        **QUOTING,
    ),
    "checks-without-quotes": Case(
        {"check_quote": "skipped"}, baseline=None, policy=rules(checks=FLOORS)
    ),
    "groundedness-under-floor": Case(
        {"groundedness": "block"}, first(3, WRONG), None, rules(groundedness={"floor": 90})
    ),
    "groundedness-over-margin-by-one-answer": Case(
        {"groundedness": "block"}, first(1, WRONG), policy=rules(groundedness={"margin": 2})
    ),
    "groundedness-floor-and-margin": Case(
        {"groundedness": "pass"},
        first(2, WRONG),
        first(1, WRONG),
        rules(groundedness={"floor": 90, "margin": 5}),
    ),
    "groundedness-imported-baseline": Case(
        {"groundedness": "block"},
        first(5, WRONG),
        {"has-0": "nobody", "has-1": WRONG},
        rules(groundedness={"floor": 50, "margin": 5}),
        imported=("baseline",),
    ),
    "groundedness-without-a-rule": Case(
        {"verdict": "pass"}, first(1, "nobody"), policy={"groundedness": {}}, imported=BOTH
    ),
    "judged-block": Case(
        {"judged_accuracy": "block"}, first(10, WRONG), policy=JUDGED, judge="validated"
    ),
    "judged-paraphrases": Case(
        {"judged_accuracy": "pass", "f1": "block"},
        first(12, PARAPHRASE),
        policy=JUDGED,
        judge="validated",
        imported=BOTH,
    ),
    "judged-unvalidated": Case(
        {"judged_accuracy": "skipped"}, first(10, WRONG), policy=JUDGED, judge="unvalidated"
    ),
    "judged-low-kappa": Case(
        {"judged_accuracy": "skipped"}, first(10, WRONG), policy=JUDGED, judge="weak"
    ),
    "judged-errors": Case(
        {"judged_accuracy": "inconclusive"}, first(6, "a riddle"), policy=JUDGED, judge="validated"
    ),
    "judged-by-nli": Case(
        {"judged_accuracy": "skipped"},
        first(4, PARAPHRASE) | first(2, WRONG),
        policy=JUDGED,
        judge="nli",
        imported=BOTH,
    ),
    "judged-sequential": Case(
        {"judged_accuracy": "block"},
        {f"has-{number}": (WRONG, PARAPHRASE)[number % 3 == 0] for number in range(0, 48, 2)},
        **sequential(JUDGED, **with_reserve(48, 16)),
        judge="validated",
    ),
    "slices-blocking": Case(
        {"slice:tag:north": "block", "slice:tag:south": "pass"}, first(8, WRONG), policy=NORTH
    ),
    "must-pass-block": Case({"must_pass:tag:critical": "block"}, {"dose": "Infants"}, **CRITICAL),
    # The official normalisation drops the point, so the release passed this wrong dose.
    "must-pass-decimal-point": Case(
        {"must_pass:tag:critical": "pass", "verdict": "pass"}, {"dose": "2.5 mg"}, **CRITICAL
    ),
    "must-pass-lost-request": Case(
        {"must_pass:tag:critical": "inconclusive"}, {"dose": LOST}, **CRITICAL
    ),
    "outage": Case({"errors": "inconclusive", "f1": "inconclusive"}, first(10, LOST)),
    "invalid-replies": Case({"schema_validity": "block"}, first(3, "Answer: not JSON")),
    "budgets": Case(
        {"cost": "block", "latency_p95": "pass"},
        policy={"budgets": {"cost_per_1000": 0.01, "latency_p95_ms": 60000}},
        release=PRICED,
        rows=lambda: lighthouses(8, 4),
    ),
    "repeatability": Case(
        {"kind": "repeatability"}, {"has-0": [WRONG, "Mara Quill"]}, "itself", {"repeats": 2}
    ),
    "noisy-repeats": Case(
        {"verdict": "pass"},
        {"has-0": [WRONG, "Mara Quill"]},
        {"has-1": ["Mara Quill", None]},
        {"repeats": 2},
        lambda: lighthouses(12, 4),
    ),
    "standalone": Case({"kind": "standalone", "verdict": "pass"}, first(4, WRONG), None),
    "one-passage": Case(
        {"f1": "block"}, first(10, WRONG), rows=lambda: lighthouses(one_passage=True), imported=BOTH
    ),
    "six-questions-100-to-50": Case(
        {"verdict": "pass"}, first(3, WRONG), rows=lambda: lighthouses(6, 0), imported=BOTH
    ),
    "sentence-answers": Case(
        {"f1": "block"},
        first(20, "The light is kept by Mara Quill, according to the passage.")
        | first(4, "The passage does not say who built it.", "no"),
        imported=BOTH,
    ),
    "sentence-answers-on-both-sides": Case(
        {"f1": "pass"},
        first(20, "It is Tom Reed, not Mara Quill."),
        first(20, "The light is kept by Mara Quill, according to the passage."),
        imported=BOTH,
    ),
    "character-f1": Case(
        {"f1": "block"}, first(8, "青石港"), rows=chinese, settings={"f1_unit": "character"}
    ),
}
