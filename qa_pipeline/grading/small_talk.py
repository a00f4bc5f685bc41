"""What a reply says to its reader and not about its subject. English only.

`markup` takes away what can never be an answer. What is here could be one, as "Hey Jude" or
"Contact support" could, so it is only kept from counting as a claim.
"""

import re
from functools import lru_cache

from qa_pipeline.grading.markup import plain, without_pleasantries
from qa_pipeline.grading.words import STOP_WORDS, stem, words

_NAME = r"(?:(?:Mrs?|Ms|Mx|Dr|Prof)\.? )?[A-ZÀ-Þ][\w'’-]+(?: [A-ZÀ-Þ][\w'’-]+){0,2}"
_GREETING = r"(?i:hi|hello|hey|dear|greetings|welcome(?: back)?|good (?:morning|afternoon|evening))"
_SALUTATION = re.compile(
    rf"\W*(?:{_GREETING}(?: there| again)?,?|(?:Thank[^,.!?\d]{{1,60}}|Morning|Afternoon|Evening),)"
    rf" {_NAME}(?:[,.!:]| [^\w\s]|\n)"
)
_ADDRESSED = re.compile(rf"(?:, |(?<=^Thanks )|(?<=^Sorry )|(?<=^Thank you )){_NAME}(?=[,.!]|\W*$)")
_INTRODUCTION = re.compile(
    rf"(?:I['’]m|I am) {_NAME}(?=, (?:your|the|an?) )|My name is {_NAME}"
    rf"|(?:[Tt]his is|I['’]m|I am) {_NAME} from (?:the )?{_NAME}"
)
_SIGNATURE = re.compile(
    r"(?:(?:^|(?<=[.!?] ))(?i:(?:(?:best|kind|warm|warmest) )?(?:regards|wishes)|(?:all the )?best"
    r"|(?:yours )?sincerely|cheers|warmly|(?:many )?thanks|thank you|take care)(?:,\s+|!?\n+)"
    r"|^(?:[—–~]|--) ?(?!Probably|Maybe|Perhaps|Likely))(?:(?:[A-Z][\w'’&-]*|from|at|the|of"
    r"|team)[ ,|\n]*+){1,8}+\W*\Z",
    re.MULTILINE,
)
_TABLE_HEADING = re.compile(r"^\|[^\n\d]*\n\|[-:| ]+\n(?=\|)", re.MULTILINE)
_ONLY_ITEM = re.compile(r"1[.)] (?=[A-Z]\S* \S)")
_POINTER = re.compile(
    r"(?i) ?[(\[](?:see |cf\. |(?:[^()\[\]\n]{1,40}, )?(?:section|page|chapter|pp?\.|§) ?\d)"
    r"[^()\[\]\n]{0,60}[)\]](?!\()"
)


def _stems(text: str) -> frozenset[str]:
    return frozenset(map(stem, text.split()))


# A sentence of small talk has one of these, and no words but these and the next.
_COURTEOUS = _stems(
    """hi hiya hello hey oops thanks thank sorry apologise apologize apologies appreciate enjoy hope
    wish glad happy pleasure delighted understand frustrating help helpful assist assistance
    assistant question patience goodbye bye cheers luck hesitate worries problem wonderful lovely
    fantastic"""
)
_CONVERSING = _stems(
    """please let know need want like feel ask answer reach out contact get touch back again else
    anything everything more further additional all always really much many truly sincerely
    completely totally great good nice best pleasant today welcome back mistake wait waiting delay
    trouble inconvenience confusion confusing hear concern issue matter situation caused business
    choosing loyalty valued customer us support team virtual ai friendly message writing getting
    chat chatting clear clears up things sort find useful information look check anytime moment bear
    feedback"""
)
_IDIOM = re.compile(
    r"(?i)\b(?:not? (?:a )?(?:problem|worries|trouble)|(?:do not|don['’]t) (?:hesitate|worry)"
    r"|take care|feel free to|any time|have an? (?:good|great|nice|safe)|talk soon|all the best"
    r"|let me (?:check|look|see)|one moment|if (?:that|this|it) (?:does not|doesn['’]t))\b"
)
# Wishes, and the assistant's account of itself, whatever their words.
_WISH = re.compile(
    r"(?i)\W*(?:(?:i|we) (?:really )?)?(?:hope (?:you|your|to|all)|wish(?:ing)? you"
    r"|enjoy (?:your|the rest)|stay (?:safe|well)|(?:good|great|nice|glad) to (?:hear|see|meet)"
    r"|(?:(?:i['’]m|i am|so|my) )*(?:sorry|apologi[sz]e|apologies) (?:for|about|to (?:hear|keep))"
    r"|(?:hope|trust) (?:this|that) (?:answers|helps|resolves)"
    r"|(?:am |are )?look(?:ing)? forward|have an? (?!look)|safe travels|see you"
    r"|(?:you['’]re |you are )?welcome\W*$|welcome (?:back|aboard|to)"
    r"|happy \w+\W*$|(?:please )?rate (?:this|your|our|my)"
    r"|i(?: have|['’]ve)? (?:had a look|(?:looked|checked|searched)\b))"
    r"(?:(?!\b(?:and|but|that|is|are|free)\b)[^\d,;:]){0,50}$"
)
# Beside an answer these claim nothing. Beside a decline they might be a guess.
_ASIDE = re.compile(
    r"(?i)(?!did you know)[^\d]{1,80}\?\W*$"
    r"|(?:for|if you (?:need|want|would like)) (?:more|further|full) \w+, (?:please )?"
    r"(?:see|check|visit|read|refer|contact|ask|consult)\b[^\d,;]{1,50}$"
    r"|[^\d,;]{1,30} if (?:anything|you (?:get stuck|(?:need|have) (?:me|us|anything"
    r"|(?:\w+ ){0,2}(?:help|assistance|clarification|questions))))\b[^\d,;]{0,15}$"
)
_KNOWN = _COURTEOUS | _CONVERSING | _stems("take care free time safe talk soon see one name")
_DENYING = frozenset({"no", "not", "never"})
_LONGEST = 200


@lru_cache(maxsize=1)
def spoken(answer: str) -> str:
    """`answer` in plain text, without pleasantries, whom it greets, and who signs it."""
    if "|-" in answer or "| -" in answer or "|:" in answer:
        answer = _TABLE_HEADING.sub("", answer)
    text = plain(_POINTER.sub("", answer) if "(" in answer or "[" in answer else answer)
    if opening := _SALUTATION.match(text) or _ONLY_ITEM.match(text):
        text = text[opening.end() :].lstrip()
    if signature := _SIGNATURE.search(text, max(1, len(text) - _LONGEST // 2)):
        text = text[: signature.start()]
    return without_pleasantries(text)


@lru_cache(maxsize=65536)
def _is_about_something(word: str) -> bool:
    is_plain = word.isalpha() and word.islower() and word not in STOP_WORDS
    return is_plain and stem(word) not in _KNOWN


def asks_or_refers(sentence: str) -> bool:
    """Whether the sentence only asks the reader something, or says where to learn more."""
    return _ASIDE.match(sentence) is not None


def is_small_talk(sentence: str) -> bool:
    """Whether the sentence is all courtesy, as "Sorry for the wait, Priya!" is."""
    if len(sentence) > _LONGEST:
        return False
    if _WISH.match(sentence):
        return True
    # Most sentences soon have a word that rules them out.
    if any(map(_is_about_something, sentence.split())):
        return False
    rest, idioms = _IDIOM.subn("", _INTRODUCTION.sub("hello", sentence))
    for text in dict.fromkeys((rest, _ADDRESSED.sub("", rest))):
        folded = words(text)
        stems = {stem(word) for word in folded if word not in STOP_WORDS}
        # With no word of its own, "Sorry, you can" still answers.
        answers = not _DENYING.isdisjoint(folded) or folded[-1:] in (["can"], ["is"], ["do"])
        if (idioms or stems & _COURTEOUS) and stems - _COURTEOUS <= _CONVERSING and not answers:
            return True
    return False
