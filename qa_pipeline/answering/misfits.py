"""Where a release does not fit its questions or its server: one refusal, and warnings."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from urllib.parse import urlsplit

from qa_pipeline.answering.engine import Reply, with_reader
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.items import Item
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Attempt, FunctionReader, Reader, Request
from qa_pipeline.release.spec import Release, ReleaseSpec

_SIGNS = {
    "served_model": "served model",
    "served_revision": "served revision",
    "fingerprint": "system fingerprint",
}


def needs_passage(workspace: Workspace, release: Release) -> bool:
    """Whether it cannot answer a question alone. Nothing is asked, but a function is imported."""
    if release.spec.needs_passage is not None:
        return release.spec.needs_passage
    return with_reader(workspace, release, partial(reader_needs_passage, release.spec))


async def reader_needs_passage(spec: ReleaseSpec, reader: Reader) -> bool:
    """As `needs_passage`, for a reader that is open already."""
    if spec.needs_passage is None and isinstance(reader, FunctionReader):
        return await reader.needs_passage()
    return bool(spec.needs_passage)


def require_passages(
    workspace: Workspace, release: Release, items: Sequence[Item], *, golden_set: str
) -> None:
    bare = [item.id for item in items if not item.passage]
    if not bare or not needs_passage(workspace, release):
        return
    if release.spec.reader_type.runs_code:
        fix = f"let {release.spec.target} take a question alone"
    elif release.spec.url:
        fix = 'take "{passage}" out of its request'
    else:
        fix = "give the release a `retriever:` block and the set a --corpus"
    raise QAPipelineError(
        f'"{release.name}" needs a passage, and {len(bare):,} of the {len(items):,} questions in '
        f"{golden_set} have none ({first_few(bare, 3)}); {fix}, or import them with passages"
    )


def ignored_settings(release: Release, replies: Collection[Attempt] = ()) -> list[str]:
    spec = release.spec
    prompt = f"{spec.prompt.system} {spec.prompt.user}" if spec.prompt else ""
    found = [
        f"the prompt has {place}, which leaves braces around the text; write {{{name}}}"
        for place, name in dict.fromkeys(re.findall(r"(\{\{\s*(passage|question)\s*\}\})", prompt))
    ]
    if spec.base_url:
        found += _ignored_by_server(spec, replies) + _another_model(spec, replies)
    return [f"{release.name}: {each}" for each in found]


def never_reported(release: Release, replies: Collection[Reply]) -> list[str]:
    """Warnings about paths that match and select nothing, as a mistaken filter does."""
    paths = release.spec.response
    good = [reply.last for reply in replies if not reply.last.failure]
    if paths is None or not good:
        return []
    found = {
        "answer": any(each.text_format == "plain" for each in good),
        "retrieved": any(each.retrieved for each in good),
        "citations": any(each.citations for each in good),
        "version": any(each.served_revision for each in good),
        **{name: any((each.reported or {}).get(name) for each in good) for name in paths.further},
    }
    return [
        f'{release.name}: response.{name}, "{path}", is empty in all {len(good):,} replies; if the '
        "application sends it, correct that path"
        for name in found
        if (path := getattr(paths, name)) and not found[name]
    ]


def turns_left_out(release: Release, replies: Mapping[Request, Reply]) -> list[str]:
    spec = release.spec
    if spec.url:
        fix = 'put "{history}" in its body'
    elif spec.reader_type.runs_code:
        fix = f'give {spec.target} an argument named "history"'
    else:
        fix = "an extractive reader cannot take them"
    asked = {
        (request.question, request.history)
        for request, reply in replies.items()
        if request.history and (reply.last.history_unused or spec.reader == "extractive")
    }
    if not asked:
        return []
    return [
        f"{release.name}: questions were asked without the earlier turns of their conversation "
        f"({len(asked):,}); {fix}"
    ]


def _ignored_by_server(spec: ReleaseSpec, replies: Collection[Attempt]) -> list[str]:
    server, ignored = "", dict[str, bool]()
    if urlsplit(str(spec.base_url)).hostname == "api.anthropic.com":
        server = "Anthropic's API"
        ignored["structured_output"] = spec.structured_output
        ignored["seed"] = spec.parameters.seed is not None
    elif any(each.fingerprint == "fp_ollama" for each in replies):
        server = "Ollama"
        ignored["top_k"] = spec.parameters.top_k is not None
        ignored["max_completion_tokens"] = spec.max_tokens_name == "max_completion_tokens"
    return [f"{server} ignores {name}; remove it" for name, is_set in ignored.items() if is_set]


def _another_model(spec: ReleaseSpec, replies: Collection[Attempt]) -> list[str]:
    """Providers add a date or a path to a name. On Azure the name is a deployment's own."""
    asked = _plain(str(spec.model))
    served = dict.fromkeys(each.served_model for each in replies if each.served_model)
    if len(served) != 1:  # Several have a warning of their own.
        return []
    (name,) = served
    alike = asked in _plain(name) or _plain(name) in asked
    if alike or re.search(r"\.azure\.com\b|/deployments/", str(spec.base_url)):
        return []
    return [
        f'the release asks for the model "{spec.model}", and {name} answered; some '
        "servers answer under any name, so check which model is loaded"
    ]


def _plain(model: str) -> str:
    return re.sub(r"[\W_]|latest$", "", model.rpartition("/")[2].lower())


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
