"""Gates of made-up applications that retrieve and cite, with no workspace and no files."""

from dataclasses import replace

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.core.items import GoldenSet, Item
from qa_pipeline.gate.comparison import compare
from qa_pipeline.gate.criteria import criteria_of
from qa_pipeline.gate.policy import Policy
from qa_pipeline.gate.rounds import plan_rounds
from qa_pipeline.gate.verdict import decide
from qa_pipeline.measures.form import gate_form
from qa_pipeline.measures.labels import label_judgements, standings
from qa_pipeline.measures.table import score_table
from tests.support.scores import make_record


def document(number):
    text = f"Locker {number} at Quillmere depot opens with the code {7000 + number}."
    return Retrieved(id=f"locker-{number}.md", text=text)


def questions(count, *, labelled=True, **fields):
    return [
        Item(
            id=str(number),
            question=f"What opens locker {number}?",
            answers=(str(7000 + number),) * labelled,
            unlabelled=not labelled,
            **fields,
        )
        for number in range(count)
    ]


def with_relevance(items):
    return [replace(item, relevant_ids=(f"locker-{item.id}.md",)) for item in items]


def reply(item, *, code=None, found=None, cites="[locker-{}.md]"):
    """Right, from the right document, unless another `code` or other documents are given."""
    number = int(item.id)
    found = [number, number + 5000] if found is None else found
    said = f"Locker {number} opens with the code {code or 7000 + number}. {cites.format(found[0])}"
    return {"outcome": "answered", "answer": said, "retrieved": tuple(map(document, found))}


def records(items, behaviour, side):
    made = (make_record(item, **behaviour(item)) for item in items)
    return [each.model_copy(update={"request_id": f"{side}/{each.request_id}"}) for each in made]


def gate(items, candidate, baseline=reply, *, policy=None, labels=(), judge=lambda replies: []):
    """Each side is a function from an item to its reply. Returns the comparison and the ruling."""
    policy = Policy.model_validate(policy or {})
    sides = [records(items, candidate, "candidate"), records(items, baseline, "baseline")]
    replies = [pair for side in sides for pair in zip(items, side, strict=True)]
    return gate_records(
        items, sides, policy, label_judgements(standings(labels), replies) + judge(replies)
    )


def gate_records(items, sides, policy, said=()):
    sentences, has = gate_form((), items, sides)
    golden = GoldenSet(name="made-up", version="0" * 16, items=tuple(items))
    design = plan_rounds(policy, golden, sentences=sentences, has=has)
    measures = [each.measure for each in criteria_of(policy, design).values()]
    tables = (score_table(measures, items, s, f1_unit="token", judgements=said) for s in sides)
    comparison = compare(*tables, policy=policy, design=design)
    return comparison, decide(comparison, policy)


def rule(ruling, name):
    return next(each for each in ruling.rules if each.name == name)
