"""A small assistant for an invented bicycle shop, and two changes to it. Model-written."""

import re


def answer(passage: str, question: str) -> str:
    """The sentence of the passage that shares the most words with the question."""
    return _best_sentence(passage, question) or "I don't know."


def friendly(passage: str, question: str) -> str:
    """The same answers with a greeting and Markdown, and other words for declining."""
    if found := _best_sentence(passage, question):
        return f"Hi, thanks for asking! **{found}** Let me know if you need anything else."
    return "Sorry, our help pages don't cover that. Please contact the shop."


def rounded(passage: str, question: str) -> str:
    """Meant to be easier to read: every figure is rounded to the nearest ten."""
    return re.sub(
        r"\d+(?:\.\d+)?",
        lambda figure: f"{max(round(float(figure[0]), -1), 10):g}",
        answer(passage, question),
    )


def _best_sentence(passage: str, question: str) -> str | None:
    asked = _stems(question)
    best = max(re.split(r"(?<=\.) ", passage), key=lambda sentence: len(asked & _stems(sentence)))
    return best if len(asked & _stems(best)) > 1 else None


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())}
