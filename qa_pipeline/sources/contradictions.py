"""Questions that are labelled both answerable and unanswerable."""

from collections.abc import Iterable

from qa_pipeline.core.items import Item


def asked(item: Item) -> tuple[str, str]:
    """What an item asks, whatever its capitals, spacing and final punctuation."""
    return item.passage, " ".join(item.question.casefold().split()).rstrip("?.!？ ")


def contradictions(items: Iterable[Item]) -> list[list[Item]]:
    """Each group of items that ask one question of one passage and disagree on answerability."""
    groups: dict[tuple[str, str], list[Item]] = {}
    for item in items:
        groups.setdefault(asked(item), []).append(item)
    return [
        group
        for group in groups.values()
        if len(group) > 1 and len({item.answerable for item in group}) > 1
    ]
