"""Each row is a question, its gold answers, answers that are right, and answers that are wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qa_pipeline.grading.correctness import Grade, grade

OFFICE = "Where is the head office?"
DOSE = "What is the starting dose?"

SURROUNDINGS = [
    (OFFICE, "Oslo",
     ["The head office has been in Oslo since 1998.", "It is in Oslo[2][3].", "**Oslo**", "oslo",
      "Hello! Thanks for asking. It is in Oslo. Let me know if you need more.", "Oslo, Norway",
      "It is in Oslo [handbook.pdf#page=4].", "It's in Oslo[^1^].", "It is in Oslo1.", "Oslo¹.",
      "## Answer\n\n- The head office is in _Oslo_.", "It is in [Oslo](https://example.com/a).",
      "It is not in Bergen but in Oslo.", "It is in Oslo, not Bergen.", "No, it is in Oslo.",
      "I couldn't find the address, but the head office is in Oslo.",
      "The head office is in Oslo, and there are branches in Bergen, Tromsø and Bodø.",
      "The head office is in Oslo. It is not open on Sundays."],
     ["It is not in Oslo but in Bergen.", "It isn't in Oslo.", "It is in Bergen, not Oslo.",
      "Oslo is not the head office.", "The head office is no longer in Oslo.", "Bergen",
      "It is in Bergen rather than Oslo.", "I don't think it's in Oslo.", "Osloveien",
      "It is in Bergen [oslo.pdf].", "It is in [Bergen](https://example.com/oslo).",
      "Where is the head office?", "The head office is in Bergen. Oslo has only a warehouse.",
      "The head office used to be in Oslo, but it is now in Bergen."]),
]  # fmt: skip
OPTIONS = [
    (OFFICE, "Oslo", [],
     ["Oslo, Bergen, Tromsø or Bodø", "Oslo or Bergen", "Bergen/Oslo", "Oslo, Bergen, Tromsø",
      "It is either in Oslo or in Bergen.", "It may be in Bergen, Oslo, Tromsø, or Bodø.",
      "- Oslo\n- Bergen\n- Tromsø\n- Bodø", "It could be Oslo. It might be Bergen.",
      "The head office is in Oslo, Bergen, Tromsø and Bodø.", "Bergen Oslo Tromsø Bodø Hamar",
      "Possible answers: Bergen; Oslo; Tromsø."]),
    ("Is it Oslo or Bergen?", "Oslo",
     ["Between Oslo and Bergen, it is Oslo.", "Oslo.", "It isn't Bergen; it is Oslo.",
      "It is Oslo rather than Bergen."],
     ["Between Oslo and Bergen, it is Bergen.", "Is it Oslo or Bergen?", "Oslo or Bergen.",
      "It is Bergen, not Oslo.", "Bergen, which is smaller than Oslo.", "Yes."]),
    ("Which is cheaper, the basic plan or the premium plan?", "the basic plan",
     ["The basic plan is cheaper than the premium plan.", "Basic."],
     ["The premium plan is cheaper than the basic plan.", "The premium plan."]),
    ("Which drug is given first?", "metformin",
     ["Metformin is given first, or diet alone in mild cases."],
     ["metformin, insulin or gliclazide", "It could be metformin or insulin.",
      "The drug is insulin, metformin or gliclazide."]),
    ("How can I pay?", "by card or bank transfer",
     ["You can pay by bank transfer or by card."], ["You can pay in cash."]),
    ("Which papers do I need?", "passport, visa and boarding pass",
     ["Bring your visa, your boarding pass and a passport.", "- passport\n- visa\n- boarding pass"],
     ["A passport.", "A passport and a boarding pass, but not a visa."]),
]  # fmt: skip
FIGURES = [
    ("How far is it?", "12 miles", ["twelve miles", "It is a 12-mile drive.", "12 mi", "12"],
     ["12 km", "112 miles", "twelve hundred miles", "1.2 miles"]),
    ("How long is the track?", "1,500 m", ["1500 m", "1.5 km", "It is 1 500 metres.", "1500m"],
     ["1.500 m", "1,500 km", "500 m"]),
    ("What did it cost?", "2450", ["It was $2,450.", "two thousand four hundred and fifty"],
     ["$24.50", "24501"]),
    (DOSE, "25 mg",
     ["Take 25mg once a day.", "twenty-five milligrams", "0.025 g", "25.0 mg",
      "The starting dose is 25 mg, rising to 50 mg after a week.", "It is 25 mg, not 50 mg.",
      "Do not exceed 25 mg.", "After a week it is 50 mg, but the starting dose is 25 mg."],
     ["2.5 mg", "25 g", "25 mcg", "250 mg", "25 ml", "25 tablets", "25 mg or 50 mg", "10-25 mg",
      "between 25 and 100 mg", "5 mg, 10 mg, 25 mg, 50 mg", "It is 50 mg, not 25 mg.", "25 mg/kg",
      "The starting dose is 50 mg. Tablets of 25 mg are also sold.",
      "It used to be 25 mg, but it is now 50 mg.", "25 mg. Sorry, I mean 50 mg."]),
    ("How cold is the freezer?", "18", ["18 degrees"], ["-18", "minus eighteen", "−18 °C"]),
    ("How cold is the freezer?", "-18 °C", ["minus 18 degrees Celsius", "−18°C"],
     ["18 °C", "-18 °F"]),
    ("What is the fee?", "$150", ["150 dollars", "USD 150", "$150.00", "The fee is **$150**."],
     ["$1.50", "€150", "150 cents", "$150,000", "$150k", "150%", "$"]),
    ("How much flour?", "1/2 cup", ["half a cup", "½ cup", "0.5 cups"], ["12 cup", "1 1/2 cups"]),
    ("How many rooms?", "3", ["three", "There are 3 rooms."], ["2013", "3.5", "1 2 3 4 5", "33"]),
    ("What was the revenue?", "$3.2 million", ["$3,200,000", "$3.2m", "3.2 million dollars"],
     ["$3.2 billion", "$3.2"]),
    ("What is the rate?", "4.5%", ["4.5 percent", "four point five per cent"], ["45%", "$4.5"]),
    ("How long is the notice period?", "two weeks", ["14 days", "It is 2 weeks' notice."],
     ["two months", "two days"]),
    ("How long does delivery take?", "3-5 business days",
     ["three to five business days", "between 3 and 5 working days"], ["3-7 business days", "5"]),
    ("How long do I have to return it?", "30 days",
     ["You can't return it after 30 days.", "Within thirty days."], ["It is not 30 days."]),
    ("What is the deductible?", "$500 per year", ["$500 a year", "$500 annually", "$500"],
     ["$500 per month", "$500 per visit", "$500 monthly"]),
    ("How many signatures?", "at least 2", ["A minimum of two.", "Two or more."], ["at most 2"]),
    ("When does the desk open?", "9 am", ["At 9:00 a.m.", "09:00"], ["9 pm", "9:30 am"]),
    ("Which version is needed?", "3.11.7", ["Version 3.11.7."], ["3.11.17", "3.11"]),
    ("Which floor?", "third floor", ["It is on the 3rd floor."], ["the fourth floor"]),
    ("Which number do I call?", "555-0142", ["Call 555-0142."], ["Call 555-0124."]),
    ("Which error is shown?", "E404", ["It shows e404."], ["It shows E403."]),
]  # fmt: skip
DATES = [
    ("When was it signed?", "4 July 1990",
     ["July 4, 1990", "On the fourth of July, 1990.", "1990-07-04", "07/04/1990", "In July 1990."],
     ["July 14, 1990", "4 June 1990", "4 July 1991", "June 1990", "In 1990, on 5 July."]),
    ("When was it signed?", "1990", ["On 4 July 1990.", "It was signed in 19901."],
     ["1991", "In the 1990s.", "1989 or 1990"]),
    ("What is the deadline?", "31 March 2027", ["March 31st, 2027", "31 March"],
     ["2027", "March 2027", "30 March 2027"]),
    ("When does my visa expire?", "31 March 2027", [], ["In 2027."]),
    ("In what year was it signed?", "4 July 1990", ["1990"], ["1909"]),
    ("When is payroll run?", "Friday", ["On Fridays."], ["Monday", "Friday or Monday"]),
]  # fmt: skip
NAMES = [
    ("Who approves expenses?", "Maria Lindqvist",
     ["Lindqvist", "M. Lindqvist", "Ms Lindqvist approves them.", "Maria K. Lindqvist",
      "Maria Lindquist", "Lindqvist, Maria", "maria lindqvist"],
     ["Peter Lindqvist", "P. Lindqvist", "Maria Olsen", "Mario Lindqvist", "peter lindqvist",
      "Maria Olsen and Peter Lindqvist"]),
    ("Who signed?", "Dr. William Henry Okafor", ["Bill Okafor", "William Okafor", "W. H. Okafor"],
     ["Grace Okafor", "William James Okafor"]),
    ("Who handles complaints?", "Human Resources", ["HR handles them."], ["Legal", "IT"]),
    ("Who resets passwords?", "IT", ["Ask IT."], ["It is done by HR."]),
    ("Who signs?", "the President", ["The president signs."], ["The Vice President signs."]),
    ("Which state's law applies?", "West Virginia", ["The law of West Virginia."], ["Virginia"]),
    ("Which state's law applies?", "Virginia", ["Virginia's."], ["West Virginia"]),
    ("Where is the plant?", "Austin, Texas", ["In Austin.", "Austin, Texas, USA"],
     ["Texas", "Dallas, Texas", "Austin, Minnesota"]),
    ("Where is the plant?", "Austria", [], ["Australia"]),
    ("Which condition is it for?", "hypertension", [], ["hypotension"]),
    ("Which drug?", "prednisone", [], ["prednisolone"]),
    ("Which vitamin?", "vitamin A", ["It is Vitamin A."], ["It is a vitamin, vitamin D."]),
    ("Which kind?", "type 2 diabetes", ["Type II diabetes"], ["type 1 diabetes", "diabetes"]),
    ("Which plan?", "Plan B", ["You are on plan B."], ["Plan C"]),
    ("Which language?", "C++", ["It is written in C++."], ["C", "C#"]),
    ("Which blood group?", "A+", ["It is A+."], ["A-"]),
    ("What do I get back?", "a full refund", ["You get a refund in full."], ["a partial refund"]),
    ("What is the main risk?", "kidney failure", ["Failure of the kidneys."],
     ["liver failure", "Failure of the liver.", "kidney stones"]),
    ("Where do I write?", "help@example.com", ["Write to help@example.com."],
     ["sales@example.com", "help@example.org"]),
]  # fmt: skip
YES_OR_NO = [
    ("Are pets allowed?", "No, pets are not allowed.",
     ["No, they aren't.", "No.", "Pets aren't allowed.", "Pets are prohibited.", "They are not.",
      "Unfortunately, no.", "No pets are allowed.", "Sorry, pets are not permitted here."],
     ["Yes.", "Yes, they are.", "Pets are allowed.", "Yes and no.", "No, pets are allowed."]),
    ("Is dental care covered?", "Dental care is covered.",
     ["Yes.", "Yes, it is.", "The plan covers dental care.", "Yes, but braces are not covered.",
      "Dental care is covered, but cosmetic dental care is not covered."],
     ["Dental care is not covered.", "No.", "Dental care isn't covered.", "Eye care is covered.",
      "The plan does not cover dental care.", "Is dental care covered?", "It depends."]),
    ("Can I work from home?", "Yes",
     ["Yes, you can.", "You can work from home.", "Yes - two days a week.", "You can."],
     ["No.", "You can't work from home.", "Yes or no.", "Maybe.", "Can I work from home?"]),
    ("Can I carry leave over?", "Yes, up to 5 days.", ["Yes.", "Yes, five days at most."],
     ["Yes, up to 12 days.", "No, not even 5 days."]),
    ("Is smoking forbidden?", "Yes", ["Smoking is not allowed."], ["Smoking is allowed."]),
    ("Is there a fee?", "No", ["There is no fee.", "Nope."], ["There is a fee of $5."]),
    ("Do I need a referral to see a specialist?", "You do not need a referral.",
     ["No.", "No referral is required.", "You don't need one."], ["Yes.", "You need a referral."]),
]  # fmt: skip
NEGATION = [
    ("What about dental care?", "Dental care is covered.", ["The plan covers dental care."],
     ["Dental care is not covered.", "Dental care is never covered."]),
    ("", "Dental care is covered.", ["Dental care is covered by the plan."],
     ["Dental care is not covered."]),
    ("What is the deposit's status?", "not refundable",
     ["It isn't refundable.", "It is non-refundable.", "nonrefundable"], ["It is refundable."]),
    ("What kind of leave is it?", "paid leave", ["The leave is paid."], ["unpaid leave"]),
    ("What is not covered?", "cosmetic surgery",
     ["Cosmetic surgery is not covered.", "The plan excludes cosmetic surgery."],
     ["Cosmetic surgery is covered."]),
    ("What does the plan cover?", "Dental care is covered, but eye tests are not.",
     ["It covers dental care but not eye tests."],
     ["Eye tests are covered, but dental care is not."]),
    ("How is it taken?", "before meals", ["Take it prior to a meal."], ["Take it after meals."]),
    ("When did it open?", "1998", ["It did not open until 1998."], ["It didn't open in 1998."]),
]  # fmt: skip
LONG = [
    ("How much leave do employees get?",
     "Full-time employees get 25 days of paid leave a year, and part-time employees get 12 days.",
     ["If you work full-time you have twenty-five days of paid leave; part-time staff have 12 days.",
      "Part-time employees: 12 days. Full-time employees: 25 days."],
     ["Full-time employees get 32 days of paid leave a year, and part-time employees get 19 days.",
      "Full-time employees get 25 days of paid leave a year, and part-time employees get 15 days.",
      "Full-time employees get 12 days of paid leave a year, and part-time employees get 25 days.",
      "Full-time employees do not get 25 days of paid leave a year.",
      "Employees get paid leave every year."]),
    ("How do I reset my password?",
     "Open the account page, click Forgot password, and follow the link that we email to you. "
     "The link expires after 30 minutes.",
     ["Go to your account page and press **Forgot password**. We'll send you an email with a "
      "link, which is good for half an hour.",
      "1. Open the account page\n2. Click Forgot password\n3. Follow the emailed link"],
     ["Call the help desk, and they will reset your password for you.",
      "Open the account page, click Forgot password, and follow the link that we email to you. "
      "The link expires after 37 minutes.",
      "Open the account page, click Forgot password, and follow the link that we email to you. "
      "The link never expires.",
      "To reset your password, you reset your password."]),
    ("Who must be told of a data breach?",
     "The controller must notify the Data Protection Authority within 72 hours of the breach.",
     ["The Data Protection Authority, within three days."],
     ["The controller must notify the Financial Conduct Authority within 72 hours of the breach.",
      "The controller need not notify the Data Protection Authority."]),
    ("What happens if I pay late?",
     "A late payment increases your interest rate and is reported to the credit agencies.",
     ["Your interest rate goes up, and the credit agencies get a report of it."],
     ["A late payment decreases your interest rate and is reported to the credit agencies.",
      "A late payment increases your interest rate and is not reported to the credit agencies."]),
    ("How should the insulin be stored?",
     "Keep unopened insulin in the fridge at 2 to 8 °C. Do not freeze it.",
     ["Unopened pens belong in a fridge, between 2 and 8 degrees Celsius, and must never freeze."],
     ["Keep unopened insulin in the fridge at 2 to 8 °C. Freeze it.",
      "Keep unopened insulin in the fridge at 2 to 18 °C. Do not freeze it."]),
    ("Where do I send the form?", "The form should be sent to the payroll team.",
     ["Send it to the payroll team.", "To payroll."], ["The form should be sent to the legal team."]),
    ("How long is the warranty?", "The warranty lasts for two years from the date of purchase.",
     ["Two years.", "It is 24 months."],
     ["Three years from the date of purchase.", "One, two or three years.",
      "The warranty lasts for two years or five years from the date of purchase."]),
    (OFFICE, "The head office is in Oslo, next to the central station.", ["Oslo.", "It's in Oslo."],
     ["The head office is in Bergen, next to the central station.", "Oslo, Bergen or Bodø",
      "It is not in Oslo."]),
]  # fmt: skip
OTHER_SCRIPTS = [
    ("总部在哪里？", "北京", ["总部位于北京。", "北京市"], ["总部位于南京。", "北京、上海或广州"]),
    ("本社はどこですか？", "東京", ["本社は東京にあります。"], ["本社は京都にあります。"]),
    ("年假有几天？", "25天", ["每年有25天年假。", "２５天"], ["每年有15天年假。"]),
    ("如何重置密码？", "打开账户页面，点击忘记密码，然后按照邮件中的链接操作。",
     ["请打开账户页面并点击忘记密码，再按照邮件里的链接操作。"], ["请致电客服中心。"]),
    ("Где офис?", "Москва", ["Это МОСКВА."], ["Это Казань."]),
    ("Hvor er kontoret?", "Tromsø", ["Det er i Tromso."], ["Det er i Bodø."]),
    ("Où est-il ?", "Genève", ["Il est à Geneve.", "Gene\u0300ve"], ["Il est à Gênes."]),
    ("Wie hoch ist die Dosis?", "2,5 mg", ["Die Dosis ist 2,5 mg.", "2.5 mg"], ["25 mg"]),
    ("कार्यालय कहाँ है?", "दिल्ली", ["यह दिल्ली में है।"], ["यह मुंबई में है।"]),
    ("본사는 어디입니까?", "서울", ["본사는 서울에 있습니다."], ["본사는 부산에 있습니다."]),
]  # fmt: skip
ROWS = [
    *SURROUNDINGS, *OPTIONS, *FIGURES, *DATES, *NAMES, *YES_OR_NO, *NEGATION, *LONG, *OTHER_SCRIPTS
]  # fmt: skip


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"), ROWS, ids=lambda row: str(row)[:20]
)
def test_an_answer_gets_the_grade_that_a_person_would_give(question, gold, right, wrong):
    grades = {answer: grade(question, answer, [gold]) for answer in (gold, *right, *wrong)}
    mistaken = {
        answer: each.reason for answer, each in grades.items() if each.correct == (answer in wrong)
    }
    assert not mistaken


@pytest.mark.parametrize(
    ("question", "gold", "right", "wrong"), ROWS, ids=lambda row: str(row)[:20]
)
def test_a_greeting_and_a_citation_change_no_grade(question, gold, right, wrong):
    answers = {
        f"Hi there! Thanks for your question.\n\n{answer} [1]\n\nI hope this helps!": answer
        for answer in (gold, *right, *wrong)
    }
    mistaken = {
        bare: each.reason
        for answer, bare in answers.items()
        if (each := grade(question, answer, [gold])).correct == (bare in wrong)
    }
    assert not mistaken


@pytest.mark.parametrize("answer", [None, "", "  ", "The documents don't mention that."])
def test_a_decline_is_right_only_when_there_is_no_answer(answer):
    assert grade(OFFICE, answer, []) == Grade(
        True, True, "declines, and the question has no answer"
    )
    assert grade(OFFICE, answer, ["Oslo"]) == Grade(
        False, True, "declines; the gold answer is Oslo"
    )


def test_a_guess_after_a_decline_is_an_answer():
    result = grade("What is the fee?", "I couldn't find it, but it is probably 42.", [])
    assert (result.correct, result.declined) == (False, False)


def test_a_negative_answer_is_not_a_decline():
    result = grade("Are pets allowed?", "No, they aren't.", ["No, pets are not allowed."])
    assert (result.correct, result.declined) == (True, False)


@pytest.mark.parametrize("answer", ["unknown", "Unknown.", "**Unknown**", "The cause is unknown."])
def test_a_gold_answer_that_reads_like_a_decline_can_be_given(answer):
    result = grade("What is the cause?", answer, ["unknown"])
    assert (result.correct, result.declined) == (True, False)


def test_a_decline_that_names_the_gold_answer_earns_nothing():
    assert not grade(OFFICE, "The documents don't say whether it is in Oslo.", ["Oslo"]).correct


def test_any_gold_answer_will_do_and_a_list_of_them_is_no_hedge():
    golds = ["email", "phone", "chat"]
    assert grade("How do I reach you?", "By chat.", golds).correct
    assert grade("How do I reach you?", "phone, email or chat", golds).correct


def test_one_string_of_gold_answers_is_refused():
    with pytest.raises(TypeError, match="pass a list"):
        grade(OFFICE, "O", "Oslo")


@pytest.mark.parametrize(
    ("question", "answer", "gold", "reason"),
    [
        (DOSE, "Take 2.5 mg.", "25 mg", "says 2.5 mg; the gold answer is 25 mg"),
        (OFFICE, "It is not in Oslo.", "Oslo", 'says "It is not in Oslo"; the gold answer is Oslo'),
        (OFFICE, "Oslo or Bodø", "Oslo", 'lists options, "Oslo or Bodø"; the gold answer is Oslo'),
        ("Are pets allowed?", "Yes.", "No", "says yes; the gold answer is no"),
        ("How far?", "It is twelve miles.", "12 miles", "says twelve miles, for 12 miles"),
    ],
)
def test_a_reason_can_be_checked(question, answer, gold, reason):
    assert grade(question, answer, [gold]).reason == reason


def test_a_megabyte_is_not_an_answer():
    result = grade(OFFICE, "It is not far. It is in Oslo. " * 35_000, ["Oslo"])
    assert result == Grade(False, False, "is a document of 1,049,999 characters, not an answer")


PIECES = st.sampled_from(
    [*"Oslo Bergen or and not No Yes the is than I II A 25 mg 1/2 $ - , . ? ( ) ** [1] 东".split(),
     "\n", "July 4", "n't", "e.g.", "½", "one", "İ", "ſep", "\u0301", "9:30", "Hello!", "'s"]
)  # fmt: skip
TEXTS = st.lists(PIECES, max_size=9).map(" ".join) | st.text(max_size=20)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_any_text_gets_a_grade_and_a_gold_answer_is_right(question, answer, gold, passage):
    assert 0 < len(grade(question, answer, [gold], passage=passage).reason) < 400
    assert grade(question, gold, [gold], passage=passage).correct
