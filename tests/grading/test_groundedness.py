"""The passages and answers here are model-written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_pipeline.core.contexts import Retrieved
from qa_pipeline.grading.groundedness import citation_support, groundedness

HANDBOOK = """Employees at Varn Ferries receive 25 days of paid leave a year. Leave must be \
requested at least two weeks before it starts, and a manager approves each request. Unused days \
expire on 31 March 2027. Dental care is covered after six months of service. Cosmetic surgery is \
not covered. Staff may buy a season ticket for $1,450, which includes bicycles. The head office \
is in Oslo, and the repair yard is in Bergen. Smoking is prohibited on every vessel. The longest \
route is 120 miles. Questions about pay go to Ingrid Solheim in the United Kingdom office."""
LONG = (
    "Employees receive 25 days of paid leave a year. Leave must be requested two weeks before it "
    "starts. A manager approves each request. Unused days expire on 31 March 2027. Dental care is "
    "covered after six months. Cosmetic surgery is not covered. Staff may buy a season ticket for "
    "$1,450. The head office is in Oslo. The repair yard is in Bergen."
)


@pytest.mark.parametrize(
    "answer",
    [
        LONG,
        "Oslo",
        "Yes.",
        "Hello! Thanks for asking. The head office is in **Oslo** [1]. I hope this helps!",
        "According to the provided documents, dental care is covered [handbook.pdf#page=12].",
        "Here are the key points:\n\n1. **Leave:** 25 days a year\n2. **Dental care:** covered",
        "Note: 1. Dental care is covered. 2. Smoking is prohibited. 3. Unused days expire.",
        "Workers get twenty-five days of paid vacation annually.",
        "You need to ask for leave 14 days ahead, and your supervisor has to approve it.",
        "A season ticket costs 1450 dollars, and you can bring your bike.",
        "A season ticket is about $1,500.",
        "Days that you have not used expire on March 31, 2027.",
        "No, smoking is not allowed on any ship.",
        "No. The plan doesn't cover cosmetic surgery.",
        "No, cosmetic surgery is not covered.",
        "Check whether cosmetic surgery is covered.",
        "Cosmetic surgery is excluded.",
        "The head office is in Oslo, not in Bergen.",
        "The longest route is 120 miles (193 km).",
        "Ask Ingrid Solheim, in the UK office, about pay.",
        "The head office is in Oslo. The documents don't say who cleans it.",
    ],
)
def test_length_paraphrase_and_politeness_cost_almost_nothing(answer):
    support = groundedness(answer, [HANDBOOK])
    assert support.unsupported == ()
    assert support.score > 0.9


@pytest.mark.parametrize(
    ("answer", "named"),
    [
        ("Employees receive 32 days of paid leave a year.", "32 days"),
        ("Employees receive 25 weeks of paid leave a year.", "25 weeks"),
        ("Employees receive 120 days of paid leave a year.", "120 days"),
        ("Dental care is covered after nine months.", "nine months"),
        ("A season ticket is $14.50.", "$14.50"),
        ("Unused days expire on 30 March 2027.", "30 March 2027"),
        ("Questions about pay go to Marta Lund.", "Marta Lund"),
        ("The head office is in Stockholm.", "Stockholm"),
        ("Stockholm", None),
        ("Dental care is not covered.", None),
        ("Dental care isn't covered after six months of service.", None),
        ("It is false that a manager approves each request.", None),
        ("Employees do not receive 25 days of paid leave.", None),
        ("Cosmetic surgery is covered.", None),
        ("Smoking is allowed on every vessel.", None),
        ("Smoking is not prohibited on every vessel.", None),
        ("Dental care is covered before six months of service.", None),
        ("I couldn't find that, but it is probably 42.", "42"),
    ],
)
def test_what_the_context_lacks_or_contradicts_is_named(answer, named):
    support = groundedness(answer, [HANDBOOK])
    assert (named or answer) in support.unsupported
    assert support.score < 0.85


@pytest.mark.parametrize(
    "invented",
    [
        "Parents also get a free gym membership.",
        "The scheme was praised by independent reviewers.",
        "Overtime is paid at double the usual rate.",
    ],
)
@pytest.mark.parametrize("answer", ["The head office is in Oslo.", LONG])
def test_one_invented_sentence_shows_however_long_the_answer_is(answer, invented):
    support = groundedness(f"{answer} {invented}", [HANDBOOK])
    assert support.unsupported == (invented,)
    assert support.score < 0.87


def test_the_reason_sets_the_answers_figure_beside_the_contexts():
    support = groundedness("Employees receive 32 days of leave.", HANDBOOK)
    assert support.reason == "says 32 days; the context says 25 days"


def test_the_words_of_the_question_count_neither_way():
    question = "As a deckhand on the Nordlys since 2019, how much leave do I get?"
    answer = "As a deckhand on the Nordlys since 2019, you get 25 days of leave."
    assert groundedness(answer, HANDBOOK, question=question).unsupported == ()
    assert set(groundedness(answer, HANDBOOK).unsupported) >= {"Nordlys", "2019"}


def test_agreeing_with_a_wrong_figure_in_the_question_is_unsupported():
    answer, question = "Yes, you receive 40 days of paid leave.", "Do I get 40 days of leave?"
    assert groundedness(answer, HANDBOOK, question=question).unsupported == ("40 days",)


def test_contexts_may_be_one_string_or_several():
    assert groundedness(LONG, HANDBOOK).score == groundedness(LONG, HANDBOOK.split(". ")).score == 1


def test_an_empty_answer_and_an_answer_with_no_context_score_nothing():
    assert groundedness(" ", HANDBOOK).score == groundedness(LONG, []).score == 0


def test_a_decline_claims_nothing():
    found = groundedness("Sorry, I don't know.", HANDBOOK, question="Is dental care covered?")
    assert (found.score, found.unsupported) == (1, ())


def test_a_claim_that_only_repeats_its_question_is_not_supported_by_it():
    question = "Is there a rooftop sauna for guests?"
    assert groundedness(
        "Yes, guests have a rooftop sauna.", HANDBOOK, question=question
    ).unsupported


PRICES = [f"Locker {number} costs {1000 + number} crowns a day." for number in range(400)]


@pytest.mark.parametrize("copied", [PRICES[11:12], PRICES[399:], PRICES[:120]])
@pytest.mark.parametrize("separator", [" ", "\n"])
def test_lines_of_a_long_price_list_are_supported_and_an_invention_beside_them_is_not(
    copied, separator
):
    answer, prices = separator.join(copied), separator.join(PRICES)
    assert groundedness(answer, prices).score == 1
    invented = "Members also get a free towel."
    assert groundedness(f"{answer} {invented}", prices).unsupported == (invented,)


@pytest.mark.parametrize("number", [11, 300])
def test_the_price_of_another_line_is_found(number):
    answer = f"Locker {number} costs {1001 + number} crowns a day."
    assert groundedness(answer, " ".join(PRICES)).unsupported


ACCOUNTS = """(in millions)
| Item | 2024 | 2023 |
|---|---|---|
| Revenue | $410 | $380 |
| Rent | $25 | $31 |
| Earnings per share | $2.15 | $1.90 |"""
PLANS = "| Plan | Price | Phone support |\n|---|---|---|\n| Basic | $10 | No |\n| Pro | $25 | Yes |"
SHOP = '{"name": "Quay Shop", "parking": false, "takeAway": true, "floors": 2, "lift": null}'
ITEMS = '[{"item": "Desk lamp", "stock": 4, "price": 39}, {"item": "Mat", "stock": 7, "price": 50}]'
MANUAL = "Pass `verify=False` to skip the check. Call `fetch_all(limit=10)`, or use `--dry-run`."


@pytest.mark.parametrize(
    ("context", "supported", "unsupported"),
    [
        (ACCOUNTS, "Revenue was $410 million.", "Revenue was $410."),
        (ACCOUNTS, "Revenue was $380 million in 2023.", "Revenue was $380 million in 2024."),
        (ACCOUNTS, "Rent was $25 million.", "Rent was $410 million."),
        (ACCOUNTS, "Earnings per share were $2.15.", "Earnings per share were $2.51."),
        (ACCOUNTS, ACCOUNTS, ACCOUNTS.replace("$410 | $380", "$380 | $410")),
        (
            ACCOUNTS,
            "Revenue rose from $380 million to $410 million, or by 7.9%.",
            "Revenue rose from $380 million to $410 million, or by 12.5%.",
        ),
        (PLANS, "Basic costs $10 and Pro costs $25.", "Basic costs $25 and Pro costs $10."),
        (PLANS, "- Basic: $10\n- Pro: $25", "- Basic: $25\n- Pro: $10"),
        (PLANS, "Pro has phone support.", "Basic has phone support."),
        (SHOP, "The shop has no parking.", "The shop has parking."),
        (SHOP, "You can take away.", "The shop has a lift and a playground."),
        (SHOP.replace('"', "'").replace("false", "False"), "It has 2 floors.", "It has parking."),
        (SHOP[:48], "There is no parking.", "There is parking."),
        (ITEMS, "The price of the mat is 50.", "The price of the mat is 39."),
        (MANUAL, "Pass `verify=False` to skip the check.", "Pass `verify=True` to skip the check."),
        (MANUAL, "Use `--dry-run`.", "Use `--preview`."),
        (MANUAL, "```python\nmy_rows = fetch_all(limit=10)\n```", "```python\nget_all()\n```"),
    ],
)
def test_tables_json_and_code_are_read(context, supported, unsupported):
    assert groundedness(supported, context).unsupported == ()
    assert groundedness(unsupported, context).unsupported


@pytest.mark.parametrize(
    ("fact", "negated", "invented"),
    [
        (
            "El almacén está en Oslo.",
            "El almacén no está en Oslo.",
            "Los socios reciben un regalo.",
        ),
        ("Le dépôt est à Oslo.", "Le dépôt n'est pas à Oslo.", "Les membres ont un cadeau."),
        (
            "Das Lager ist in Oslo.",
            "Das Lager ist nicht in Oslo.",
            "Die Gäste bekommen ein Geschenk.",
        ),
        ("O armazém fica em Oslo.", "O armazém não fica em Oslo.", "Os sócios ganham um presente."),
        ("Il deposito è a Oslo.", "Il deposito non è a Oslo.", "Gli ospiti ricevono un regalo."),
        (
            "Gudang itu ada di Oslo.",
            "Gudang itu tidak ada di Oslo.",
            "Anggota mendapat hadiah gratis.",
        ),
        ("Склад находится в Осло.", "Склад находится не в Осло.", "Гости получают подарок."),
        ("仓库在奥斯陆。", "仓库不在奥斯陆。", "会员可以获得生日礼物。"),
        (
            "倉庫はオスロにあります。",
            "倉庫はオスロにはありません。",
            "会員は誕生日に割引を受けられます。",
        ),
        ("창고는 오슬로에 있습니다.", "창고는 오슬로에 없습니다.", "회원은 생일 선물을 받습니다."),
        ("يقع المستودع في أوسلو.", "لا يقع المستودع في أوسلو.", "يحصل الأعضاء على هدية مجانية."),
        ("गोदाम ओस्लो में है।", "गोदाम ओस्लो में नहीं है।", "सदस्यों को मुफ्त उपहार मिलता है।"),
    ],
)
def test_negations_and_inventions_are_found_in_other_languages(fact, negated, invented):
    assert groundedness(fact, fact).score == 1
    for answer, context in ((negated, fact), (fact, negated), (f"{fact} {invented}", fact)):
        found = groundedness(answer, context)
        assert found.checked
        assert len(found.unsupported) == 1


def test_a_changed_figure_is_named_in_a_language_without_spaces():
    found = groundedness("休暇は年に32日です。", "本社は大阪にあります。休暇は年に25日です。")
    assert found.unsupported == ("32日",)


@pytest.mark.parametrize(
    ("answer", "context"),
    [
        ("Lageret ligger ikke på Holm.", "Lageret ligger på Holm, og det er åpent."),
        ("Die Zentrale ist in Oslo, und die Werft ist in Bergen.", HANDBOOK),
    ],
)
def test_another_language_cannot_be_checked_unless_it_is_copied(answer, context):
    assert not groundedness(answer, context).checked
    assert groundedness(context, context).checked


SOURCES = [
    Retrieved(id="leave.pdf#page=2", text="Staff get 25 days of paid leave a year."),
    Retrieved(id="dental.md", text="Dental care is covered after six months of service."),
]
LEAVE, DENTAL = "You get 25 days of leave", "Dental care is covered"


@pytest.mark.parametrize(
    "style",
    [
        "{} [{}]. {} [{}].",
        "{}.[{}] {}.[{}]",
        "{}. [{}] {}. [{}]\n\nHope this helps!",
        "## Benefits\n1. {} [{}]\n2. {} [{}]",
    ],
)
@pytest.mark.parametrize("names", [("1", "2"), ("leave.pdf#page=2", "dental.md"), ("doc1", "doc2")])
def test_each_statement_is_checked_against_the_source_that_it_cites(style, names):
    def score(first, second):
        answer = style.format(LEAVE, names[first], DENTAL, names[second])
        return citation_support(answer, [names[first], names[second]], SOURCES).score

    assert [score(0, 1), score(0, 0), score(1, 1), score(1, 0)] == [1, 0.5, 0.5, 0]


def test_a_statement_may_rest_on_several_sources_and_one_that_cites_none_is_left_out():
    answer = f"{LEAVE}, and {DENTAL.lower()} [1][2]. Ghosts haunt the cellar."
    assert citation_support(answer, ["1", "2"], SOURCES).score == 1


@pytest.mark.parametrize("ending", ["", "\n\nSource: [dental.md]", "\n\n[dental.md]"])
def test_sources_that_stand_in_no_sentence_are_cited_by_the_whole_answer(ending):
    found = citation_support(f"{LEAVE}. {DENTAL}.{ending}", ["dental.md"], SOURCES)
    assert (found.score, found.unsupported) == (0.5, (f"{LEAVE}.",))
    assert found.reason == f'dental.md does not say "{LEAVE}."'


def test_a_source_that_was_not_retrieved_gives_nothing_to_check():
    assert citation_support(f"{LEAVE} [7].", ["7"], SOURCES) is None


PIECES = st.sampled_from(
    [
        *HANDBOOK.split(),
        "not",
        "n't",
        "1.",
        "2.",
        "0",
        "\n",
        "-",
        "İ",
        "[1]",
        "|",
        "{",
        '"a":',
        "`",
        "```\n",
        "$5",
        ";",
    ]
)


@given(st.lists(PIECES | st.text(max_size=3)).map(" ".join), st.lists(PIECES).map(" ".join))
def test_any_text_gets_a_score_from_0_to_1_and_a_reason(answer, context):
    support = groundedness(answer, context)
    assert 0 <= support.score <= 1
    assert support.reason


def test_a_limit_is_not_rounded_though_an_amount_may_be():
    context = ["A theft must be reported within 72 hours. The depot has 412 lockers."]
    changed = groundedness("A theft must be reported within 70 hours.", context)
    assert changed.unsupported == ("70 hours",)
    assert not groundedness("The depot has over 400 lockers.", context).unsupported


@pytest.mark.parametrize("mark", ["[S2]", "(ID: 2)", "<cite>2</cite>", "[citation:2]"])
def test_a_citation_mark_is_no_figure(mark):
    assert not groundedness(f"The gym has 3 courts {mark}.", "The gym has 3 courts.").unsupported


def test_a_sentence_is_not_copied_if_it_leaves_out_how_its_source_starts():
    assert groundedness("Pets are allowed.", "We open at 9. No Pets are allowed.").unsupported


def test_a_statement_finds_its_line_in_any_of_many_passages():
    rooms = [f"Room {number} holds {500 + number} people." for number in range(120)]
    passages = [" ".join(rooms[start : start + 12]) for start in range(0, 120, 12)]
    assert not groundedness("I see that Room 30 holds 530 people.", passages).unsupported
    assert groundedness("Room 30 holds 531 people.", passages).unsupported == ("531",)


@pytest.mark.parametrize(
    ("answer", "context"),
    [
        ("Some lockers are free, and others have a fee.", "Not all lockers are free of a fee."),
        (
            "If not happy with the repair, you can appeal.",
            "If you are not happy with the repair, you can appeal.",
        ),
    ],
)
def test_a_negation_that_is_worded_otherwise_is_no_contradiction(answer, context):
    assert not groundedness(answer, context).unsupported


@pytest.mark.parametrize(
    ("sentence", "edited"),
    [
        ("Dental care is covered after six", "Dental care is not covered after six"),
        ("Cosmetic surgery is not covered", "Cosmetic surgery is covered"),
        ("The repair yard is in Bergen", "The repair yard is not in Bergen"),
    ],
)
def test_a_negation_put_in_or_left_out_shows_however_long_the_answer_is(sentence, edited):
    answer = " ".join([LONG.replace(sentence, edited), *PRICES[:100]])
    (found,) = groundedness(answer, [HANDBOOK, *PRICES[:100]]).unsupported
    assert edited in found


def test_a_quotation_is_supported_and_what_leads_into_it_is_checked():
    fact = "Smoking is prohibited on every vessel."
    assert groundedness(f"According to the documents: {fact}", HANDBOOK).score == 1
    assert groundedness(f"As Marta Lund says, {fact}", HANDBOOK).unsupported == ("Marta Lund",)


def test_a_quotation_must_come_from_the_source_that_it_cites():
    scores = [citation_support(f"{SOURCES[0].text} [{n}]", [n], SOURCES).score for n in "12"]
    assert scores == [1, 0]


def test_a_files_name_is_a_mark_whatever_its_suffix():
    assert groundedness("The gym has 3 courts [rooms-12.rst].", "The gym has 3 courts.").score == 1
