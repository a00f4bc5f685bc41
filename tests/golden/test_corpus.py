import pytest

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.golden.corpus import corpus_path, load_corpus, read_corpus
from qa_pipeline.golden.versions import diff_golden_sets, verify_golden_sets
from qa_pipeline.runs.tables import golden_in, golden_table
from qa_pipeline.shipping.pull_request import Change
from tests.support.corpus import DOCUMENTS, corpus_workspace, import_town, town
from tests.support.golden import replace_in
from tests.support.user_code import commit_all

CHANGED = DOCUMENTS | {"ferry.md": "The ferry is\u2028cancelled.\r\n"}


@pytest.fixture
def workspace(tmp_path):
    return corpus_workspace(tmp_path)


def texts(workspace):
    return {each.id: each.text for each in load_corpus(workspace, town(workspace).corpus)}


def test_the_corpus_is_part_of_the_sets_version(workspace):
    first = town(workspace)
    import_town(workspace, dict(reversed(DOCUMENTS.items())))
    assert town(workspace) == first == golden_in(golden_table(first))

    import_town(workspace, CHANGED)
    second = town(workspace)
    assert (second.items, texts(workspace)) == (first.items, CHANGED)
    assert second.version != first.version
    assert diff_golden_sets(workspace, "town").recipe == {"corpus": (first.corpus, second.corpus)}


def test_an_import_without_the_option_keeps_the_corpus(workspace):
    assert "is unchanged" in import_town(workspace, None).output
    assert texts(workspace) == DOCUMENTS


def test_a_replaced_corpus_goes_once_no_set_uses_it(workspace):
    path = corpus_path(workspace, town(workspace).corpus)
    import_town(workspace, name="other")
    import_town(workspace, CHANGED)
    assert path.exists()
    import_town(workspace, CHANGED, name="other")
    assert not path.exists()


def test_verify_reads_the_corpus_and_loading_the_set_does_not(workspace):
    golden = town(workspace)
    path = corpus_path(workspace, golden.corpus)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "3 documents" in verify_golden_sets(workspace)[0].detail

    for damage, cause in (
        (lambda: replace_in(path, "dawn", "dusk"), "edited"),
        (path.unlink, "missing"),
    ):
        damage()
        [result] = verify_golden_sets(workspace)
        assert (result.status, cause in result.detail) == ("failed", True)
        assert town(workspace) == golden


def test_a_pull_request_is_gated_on_the_corpus_of_its_base(workspace):
    (workspace.root / ".gitignore").write_text(".qa-pipeline/\n")
    base = commit_all(workspace.root)
    import_town(workspace, CHANGED)
    assert texts(Change(workspace, base).workspace) == DOCUMENTS


def test_relevant_ids_that_name_no_document_are_warned_about_by_name(workspace):
    named = "1 of the 3 relevant_ids name no document of the corpus, so no search of it can find"
    without = {id_: text for id_, text in DOCUMENTS.items() if id_ != "ferry.md"}
    printed = " ".join(import_town(workspace, without, with_passages=False).output.split())
    for said in (printed, verify_golden_sets(workspace)[0].detail):
        assert f'{named} them: "ferry.md"' in said


def test_a_bad_corpus_leaves_the_set_as_it_was(workspace):
    with pytest.raises(QAPipelineError, match="holds no document"):
        import_town(workspace, {"ferry.md": ""})
    assert texts(workspace) == DOCUMENTS


def test_the_public_corpora_are_read_as_they_are(public_data, squad_file):
    assert len(read_corpus(public_data / "clapnq" / "passages.jsonl").documents) == 597
    assert len(read_corpus(squad_file).documents) == 1204
