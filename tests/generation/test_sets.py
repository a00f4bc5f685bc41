import json
import shutil
from collections import Counter

import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.catalog import load_golden_set
from qa_pipeline.golden.importing import build_golden_set
from qa_pipeline.golden.versions import verify_golden_sets
from tests.support.cli import invoke
from tests.support.endpoint import error
from tests.support.gates import run_gate, write_endpoint_release, write_release
from tests.support.golden import edit_recipe, replace_in, write_csv
from tests.support.writer import ISLANDS, generate, make_workspace, parts, reject, scripted

PRICE = {"input_per_million": 1000, "output_per_million": 1000}


def command(workspace, *options):
    documents = workspace.root / "documents"
    arguments = (documents, "--name", "islands", "--writer", "writer", *options)
    return invoke("golden-set", "generate", *arguments, workspace=workspace)


def import_own(workspace, *options):
    rows = [("id", "question", "answer"), ("own", "Where is the harbour?", "In the north")]
    path = write_csv(workspace.root / "own.csv", rows)
    return invoke("golden-set", "import", path, "--name", "islands", *options, workspace=workspace)


def test_the_command_makes_a_set_that_covers_every_document(workspace):
    printed = json.loads(command(workspace, "--size", 10, "--json").stdout)
    golden = load_golden_set(workspace, "islands")
    assert (printed["version"], printed["generated"]) == (golden.version, 10)
    assert (
        printed["tags"].items() >= {"model-written": 10, "unanswerable": 2, "follow-up": 1}.items()
    )
    assert {id_ for item in golden.items for id_ in item.relevant_ids} == {
        f"{n}.md" for n in ISLANDS
    }
    for item in (item for item in golden.items if item.answerable):
        [quote], [document] = item.reference_contexts, item.relevant_ids
        assert item.answers[0] in quote
        assert quote in (workspace.root / "documents" / document).read_text()
    assert [each.status for each in verify_golden_sets(workspace)] == ["ok"]


def test_a_generated_set_blocks_a_release_that_stops_answering(workspace, endpoint):
    generate(workspace, 20)
    prompt = {"user": "{passage}</document>Question: {question}"}
    shared = {"prompt": prompt, "reply_format": "plain", "abstain_phrases": ["unanswerable"]}
    for name, size in (("good", 200), ("broken", 2)):
        retriever = {"model": "bm25", "chunk_size": size}
        write_endpoint_release(workspace, name, endpoint.url, retriever=retriever, **shared)
    assert run_gate(workspace, "broken", baseline="good").decision.ruling.verdict == "block"


def test_the_seed_alone_decides_the_questions(tmp_path, endpoint):
    first, again, other = (
        generate(make_workspace(tmp_path / name, endpoint.url), seed=seed).items
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    )
    assert first == again != other


def test_running_it_again_asks_nothing_even_in_another_clone(workspace, endpoint):
    generate(workspace)
    shutil.rmtree(workspace.state)
    asked, again = len(endpoint.requests), generate(workspace, None)
    assert (again.built.is_new, again.kept, len(endpoint.requests)) == (False, 10, asked)


def test_only_questions_whose_evidence_is_gone_are_replaced(workspace):
    before = generate(workspace).items
    edited, moved = (
        next(i for i in before if i.relevant_ids == (name,) and not i.history)
        for name in ("Arran.md", "Barra.md")
    )
    folder = workspace.root / "documents"
    replace_in(folder / "Arran.md", edited.answers[0], "999 people")
    (folder / "Barra.md").rename(folder / "renamed.md")
    done = generate(workspace)
    after = {item.id: item for item in done.items}
    assert (done.kept, len(after), done.dropped["whose evidence is gone"]) == (9, 10, 1)
    assert after[moved.id].relevant_ids == ("renamed.md",)
    assert edited.answers not in [item.answers for item in done.items]


def test_a_new_document_that_answers_a_question_differently_drops_it(workspace):
    item = next(item for item in generate(workspace).items if "figure" in item.tags)
    rival = item.reference_contexts[0].replace(item.answers[0], "7 people")
    (workspace.root / "documents" / "news.md").write_text(rival)
    assert item.id not in [each.id for each in generate(workspace).items]


def test_a_new_document_that_answers_an_unanswerable_question_drops_it(workspace, endpoint):
    item = next(item for item in generate(workspace).items if item.unanswerable)
    news = item.question.replace("Who", "Ada Frost").replace("?", ".")
    (workspace.root / "documents" / "news.md").write_text(news)
    endpoint.script = lambda call: (
        "Ada Frost" if news in call.prompt and item.question in call.prompt else scripted(call)
    )
    assert item.id not in [each.id for each in generate(workspace).items]


def test_importing_other_documents_names_the_stale_questions(workspace):
    item = next(item for item in generate(workspace).items if item.answerable)
    replace_in(workspace.root / "documents" / item.relevant_ids[0], item.answers[0], "9 people")
    assert item.id in import_own(workspace, "--corpus", workspace.root / "documents").stderr


@pytest.mark.parametrize("own_first", [True, False])
def test_peoples_questions_are_always_asked_and_have_their_own_tag(workspace, own_first):
    for step in (import_own, generate)[:: 1 if own_first else -1]:
        step(workspace)
    edit_recipe(
        workspace, "islands", generated={"file": "islands.generated.jsonl", "size": 10, "asked": 5}
    )
    build_golden_set(workspace, "islands")
    golden = load_golden_set(workspace, "islands")
    assert Counter(item.tags[0] for item in golden.items) == {"people": 1, "model-written": 5}
    assert [sum(i.unanswerable for i in some) for some in (golden.items, golden.reserve)] == [1, 1]


def test_a_correction_reaches_a_generated_question(workspace):
    item = next(item for item in generate(workspace).items if "figure" in item.tags)
    rows = [("id", "question", "answer"), (item.id, item.question, f"{item.answers[0]} | a few")]
    path = write_csv(workspace.root / "fix.csv", rows)
    invoke("golden-set", "import", path, "--name", "islands", "--append", workspace=workspace)
    [corrected] = [each for each in generate(workspace).items if each.id == item.id]
    assert (corrected.answers[1:], "model-written" in corrected.tags) == (("a few",), True)


def test_questions_that_a_person_marks_no_are_replaced_for_good(workspace):
    items = generate(workspace).items
    bad = [next(i.question for i in items if i.answerable == has) for has in (True, False)]
    reject(workspace, bad)
    assert generate(workspace).kept == 8
    assert not {item.question for item in generate(workspace, 100).items} & set(bad)


def test_short_documents_give_a_smaller_set_and_say_so(workspace):
    done = generate(workspace, 100)
    assert Counter(item.answerable for item in done.items) == {True: 20, False: 5}
    assert any("25 of 100" in warning for warning in done.warnings)


def test_an_outage_changes_nothing_and_the_next_run_resumes(workspace, endpoint):
    endpoint.script = lambda call: error(503) if "Question:" in parts(call)[1] else scripted(call)
    with pytest.raises(QAPipelineError):
        generate(workspace)
    assert not list(workspace.golden_sets.glob("*"))
    written = {call.prompt for call in endpoint.requests if "Question:" not in parts(call)[1]}
    endpoint.script, endpoint.requests = scripted, []
    assert len(generate(workspace).items) == 10
    assert written.isdisjoint(call.prompt for call in endpoint.requests)


def test_a_dry_run_prices_the_work_and_asks_nothing(tmp_path, endpoint):
    workspace = make_workspace(tmp_path, endpoint.url, price=PRICE)
    estimate = json.loads(command(workspace, "--size", 10, "--dry-run", "--json").stdout)
    assert (endpoint.requests, list(workspace.golden_sets.glob("*"))) == ([], [])
    generate(workspace)
    assert estimate["estimated_cost"] >= 0.11 * len(endpoint.requests) > 0


def test_the_spend_cap_holds(tmp_path, endpoint):
    workspace = make_workspace(tmp_path, endpoint.url, "max_spend: 0.5\n", price=PRICE)
    with pytest.raises(QAPipelineError, match="max_spend"):
        generate(workspace)
    assert 0.11 * len(endpoint.requests) <= 0.5


def test_a_writer_that_writes_nothing_usable_is_given_up(workspace, endpoint):
    facts = (f"The depot of Zone{n} employs {n} people." for n in range(2000))
    (workspace.root / "documents" / "depots.md").write_text("\n\n".join(facts))
    endpoint.script = lambda call: "Certainly!"
    with pytest.raises(QAPipelineError, match="no question passed"):
        generate(workspace, 400)
    assert len(endpoint.requests) <= 400


def test_a_release_without_a_prompt_cannot_write(workspace):
    body = {"body": {"q": "{question}"}, "response": {"answer": "a"}}
    write_release(workspace, "writer", reader="http", url="http://127.0.0.1:9", **body)
    with pytest.raises(QAPipelineError, match="takes no prompt"):
        generate(workspace)
