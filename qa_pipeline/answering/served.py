"""Noticing that an endpoint has changed what it serves under one name."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from qa_pipeline.answering.engine import Reply
from qa_pipeline.core.errors import first_few

# How many of the latest replies show what is being served.
RECENT_REPLIES = 100

Identity = tuple[str | None, str | None]

_SIGNS = {
    "served_model": "served model",
    "served_revision": "served revision",
    "fingerprint": "system fingerprint",
}


def served_identity(reply: Reply) -> Identity:
    """Fingerprints differ between one provider's machines, so they warn but end no reuse."""
    return reply.last.served_model, reply.last.served_revision


def being_served(recent: Sequence[Reply]) -> set[Identity]:
    """The latest reply's identity, and any that takes turns with it, as behind a load balancer.

    One that was served for a single stretch has been replaced, or rolled back.
    """
    turns = [identity for identity, _ in groupby(map(served_identity, recent))]
    since = turns[turns.index(turns[-1]) :] if turns else []
    return {identity for identity in since if identity == turns[-1] or turns.count(identity) > 1}


def served_changes(name: str, before: Reply | None, asked: Iterable[Reply]) -> list[str]:
    """Warnings, given the last reply of earlier runs and the replies of this one."""
    replies = list(asked)
    warnings = []
    for field, label in _SIGNS.items():
        seen = list(dict.fromkeys(filter(None, (getattr(each.last, field) for each in replies))))
        earlier = getattr(before.last, field) if before else None
        if len(seen) > 1:
            warnings.append(f"{name}: the {label} changed during this run: {first_few(seen)}")
        if earlier and seen and earlier not in seen:
            warnings.append(
                f"{name}: the {label} changed since the last run, from {earlier} to {seen[-1]}"
            )
    return warnings
