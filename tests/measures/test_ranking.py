from collections import defaultdict

import numpy as np
import pytest
import pytrec_eval

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.measures.retrieval import rank_scores, ranked


def ours(run, grades, k):
    found = ranked([Retrieved(id=id_, score=score) for id_, score in run.items()])
    return rank_scores([[each.id] for each in found], grades, k=k)


@pytest.mark.parametrize("k", [5, 10, 100, 1000])
def test_the_figures_are_those_that_trec_eval_printed(public_data, k):
    def rows(name):
        return [line.split() for line in (public_data / "trec" / name).read_text().splitlines()]

    runs, grades = defaultdict(dict), defaultdict(dict)
    for query, _, id_, _, score, _ in rows("results.test"):
        runs[query][id_] = float(score)
    for query, _, id_, grade in rows("qrels.test"):
        grades[query][id_] = int(grade)
    printed = {(name, query): value for name, query, value in rows("out.test.aq")}
    assert len(runs) == 3
    for query, run in runs.items():
        recall, reciprocal_rank, ndcg = ours(run, grades[query], k)
        assert f"{recall:.4f}" == printed[f"recall_{k}", query]
        assert f"{ndcg:.4f}" == printed[f"ndcg_cut_{k}", query]
        assert f"{reciprocal_rank:.4f}" == printed["recip_rank", query]


def test_ties_and_grades_are_as_in_trec_eval():
    random = np.random.default_rng(0)
    for _ in range(100):
        run = {f"d{n}": float(random.integers(4)) for n in random.permutation(30)[:15]}
        grades = {f"d{n}": int(random.integers(4)) for n in random.permutation(30)[:10]}
        names = {"recall_5": 0, "ndcg_cut_5": 2}
        wanted = pytrec_eval.RelevanceEvaluator({"q": grades}, set(names)).evaluate({"q": run})["q"]
        found = ours(run, grades, 5)
        assert {name: found[own] for name, own in names.items()} == pytest.approx(wanted)


def test_distances_keep_their_order():
    found = [Retrieved(id="a", score=0.1), Retrieved(id="b", score=0.4)]
    assert ranked(found) == found
