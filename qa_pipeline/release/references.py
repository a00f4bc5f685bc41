"""The ways to name a release, and the addresses at which an application can be asked.

A reference is a name, a file, an exact version or `production`. An address is live, on staging, or
a preview.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from qa_pipeline.core.config import validate
from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.hashing import version_of
from qa_pipeline.core.items import GoldenSet
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.release.history import production, read_history
from qa_pipeline.release.loading import SUFFIXES, list_releases, load_release
from qa_pipeline.release.spec import Release, ReleaseSpec

PRODUCTION = "production"
# What `init` calls the application as it is live.
CURRENT = "current"
# Where an application is asked and how its reply is read, as against what it is asked.
_PLACE = ("url", "headers", "response")


def resolve_for(workspace: Workspace, reference: str, golden: GoldenSet) -> Release:
    """The release as it runs on a golden set. Production too searches that set's corpus."""
    return resolve_release(workspace, reference).searching(golden.corpus, golden_set=golden.name)


def resolve_release(workspace: Workspace, reference: str) -> Release:
    """NAME@VERSION is that version or an error, wherever the file of that name has gone since."""
    if reference == PRODUCTION:
        if current := production(workspace):
            return current
        with suppress(QAPipelineError):
            return load_release(workspace, reference)
        raise QAPipelineError(
            "no release is in production; run `qa-pipeline release promote RELEASE`"
        )
    if "@" not in reference or reference.lower().endswith(SUFFIXES):
        return load_release(workspace, reference)
    promoted = [e.release for e in read_history(workspace) if e.release.key == reference]
    try:
        release = load_release(workspace, reference.partition("@")[0])
    except QAPipelineError:
        if not promoted:
            raise
    else:
        if release.key == reference:
            return release
    if promoted:
        return promoted[-1]
    raise QAPipelineError(
        f"{reference} has been edited, and is now {release.key}; run `qa-pipeline gate "
        f"{release.name}`, or open Dagster's job gate, choose Materialize all and pick that "
        "version. Re-execute keeps the old one"
    )


def at_url(release: Release, url: str | None) -> Release:
    """The release as it is asked at `url`. It has a version of its own, and so its own replies."""
    if url is None:
        return release
    if release.spec.url is None:
        raise QAPipelineError(f'"{release.name}" is no HTTP application, so it takes no --url')
    given = release.spec.model_dump(exclude_defaults=True) | {"url": url}
    return Release.of(release.name, validate(ReleaseSpec, given, source="--url"))


def deployments(workspace: Workspace, promoted: Release) -> list[Release]:
    """A promoted application at its own address, and then at each other that a release file has.

    A file may read more of the reply than the promoted release did, such as its sources.
    """
    spec, own, others = promoted.spec, list[Release](), list[Release]()
    for file in list_releases(workspace):
        if file.spec and _can_stand_for(file.spec, spec):
            taken = {name: getattr(file.spec, name) for name in _PLACE}
            update = taken | {"candidate": file.spec.candidate}
            found = Release.of(promoted.name, spec.model_copy(update=update))
            (own if same_request(file.spec, spec) else others).append(found)
    own.sort(key=lambda each: each.version == promoted.version)
    distinct: dict[str, Release] = {}
    for each in (*own, promoted, *others):
        distinct.setdefault(each.version, each)
    return list(distinct.values())


def live_deployments(workspace: Workspace, promoted: Release) -> list[Release]:
    """Those that no file marks as a candidate, one for each URL. With none, its own."""
    found = deployments(workspace, promoted)
    staging = {each.spec.url for each in found if each.spec.candidate}
    live: dict[str | None, Release] = {}
    for each in (each for each in found if each.spec.url not in staging):
        live.setdefault(each.spec.url, each)
    return list(live.values()) or found[:1]


def application_of(spec: ReleaseSpec) -> str | None:
    """A hash that all addresses of an application share, if it reports its build."""
    return version_of(_without(spec, _PLACE)) if spec.reports_build else None


def same_request(one: ReleaseSpec, other: ReleaseSpec) -> bool:
    """Whether they differ at most in how the reply is read."""
    return _without(one, ["response"]) == _without(other, ["response"])


def _can_stand_for(spec: ReleaseSpec, promoted: ReleaseSpec) -> bool:
    alike = _without(spec, _PLACE) == _without(promoted, _PLACE)
    if not (alike and spec.response and promoted.response):
        return False
    now, then = (each.model_dump(exclude_none=True) for each in (spec.response, promoted.response))
    kept = all(now.get(name) == then[name] for name in {"answer", "version"} & then.keys())
    return kept and now.keys() >= then.keys()


def _without(spec: ReleaseSpec, names: Iterable[str]) -> dict[str, Any]:
    return {key: value for key, value in spec.content().items() if key not in names}
