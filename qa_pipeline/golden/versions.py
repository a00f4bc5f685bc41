"""A set's versions: finding an earlier one, comparing two, and verifying or exporting one."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_json

from qa_pipeline.core import git
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import read_own_text, write_whole
from qa_pipeline.core.records import Versioned
from qa_pipeline.core.workspace import Workspace, starter_folder
from qa_pipeline.golden import catalog
from qa_pipeline.golden.corpus import load_corpus, mismatches
from qa_pipeline.golden.manifest import Changes, Manifest, ManifestFile, changes_between
from qa_pipeline.golden.selection import assemble
from qa_pipeline.golden.squad import SOURCE_VARIABLE, as_articles, dev_file_at_hand, read_dev_items


@dataclass(frozen=True, kw_only=True)
class Diff:
    """`recipe` has both values of a changed setting."""

    before: Versioned
    after: Versioned
    recipe: dict[str, tuple[Any, Any]]
    changes: Changes


def diff_golden_sets(workspace: Workspace, first: str, second: str | None = None) -> Diff:
    """Compare NAME or NAME@VERSION with `second`.

    Alone, NAME is compared with the version before it, and NAME@VERSION with the present one.
    """
    new = _find_version(workspace, second or first.partition("@")[0])
    if not second and "@" not in first:
        if new.built.previous is None:
            raise QAPipelineError(f'"{first}" has only one version; name a second set to compare')
        first += f"@{new.built.previous}"
    old = _find_version(workspace, first)
    before, after = old.recipe.model_dump(mode="json"), new.recipe.model_dump(mode="json")
    return Diff(
        before=old.versioned,
        after=new.versioned,
        recipe={k: (before[k], after[k]) for k in after if k != "ids" and before[k] != after[k]},
        changes=changes_between(old.built, new.built),
    )


def archive(workspace: Workspace, manifest: Manifest) -> None:
    """Keep a version's manifest. The first copy stays: a later one may have an edited recipe."""
    if not (path := workspace.state / "golden_sets" / f"{manifest.key}.json").exists():
        write_whole(path, manifest.to_json())


def _find_version(workspace: Workspace, reference: str) -> Manifest:
    """The manifest that NAME or NAME@VERSION means. The start of a version is enough."""
    name, _, version = reference.partition("@")
    if not version:
        return catalog.read_manifest(workspace, name)
    path = catalog.manifest_path(workspace, name)
    for text in _copies(workspace, path):
        with suppress(ValueError):
            file = ManifestFile.model_validate_json(text)
            if file.built and file.built.version.startswith(version):
                return file.at(path)
    raise QAPipelineError(
        f'version {version} of the golden set "{name}" is neither in this workspace nor in its git '
        "history; check the version, or fetch the commit that has it"
    )


def _copies(workspace: Workspace, path: Path) -> Iterator[str]:
    present = (path, starter_folder("golden_sets") / path.name)
    yield from map(read_own_text, filter(Path.is_file, present))
    yield from git.committed_copies(path)
    yield from map(read_own_text, sorted(workspace.state.glob(f"golden_sets/{path.stem}@*.json")))


@dataclass(frozen=True)
class Verification:
    name: str
    version: str | None
    status: Literal["ok", "failed", "skipped"]
    detail: str


def verify_golden_sets(workspace: Workspace, names: Sequence[str] = ()) -> list[Verification]:
    """A result for each named set, or for every set. A failure is a result, not an exception."""
    return [_verify(workspace, name) for name in names or catalog.set_names(workspace)]


def _verify(workspace: Workspace, name: str) -> Verification:
    version = None
    try:
        manifest = catalog.read_manifest(workspace, name)
        version, corpus = manifest.version, manifest.recipe.corpus
        documents = load_corpus(workspace, corpus) if corpus else []
        file = dev_file_at_hand(workspace.downloads) if manifest.uses_squad else None
        if manifest.uses_squad and file is None:
            _check_own_items(workspace, manifest)
            hint = f"the SQuAD dev file is not at hand; set {SOURCE_VARIABLE}, or run a gate on it"
            return Verification(name, version, "skipped", hint)
        squad = read_dev_items(file) if file else None
        golden = catalog.load_golden_set(workspace, name, squad=squad)
    except QAPipelineError as error:
        is_elsewhere = isinstance(error, catalog.MissingPrivateFile)
        return Verification(name, version, "skipped" if is_elsewhere else "failed", str(error))
    detail = f"{len(golden.items):,} items and a reserve of {len(golden.reserve):,} match"
    if documents:
        detail += f", and so do the {len(documents):,} documents of its corpus"
        detail = "; ".join([detail, *mismatches([*golden.items, *golden.reserve], documents)])
    return Verification(name, version, "ok", detail)


def _check_own_items(workspace: Workspace, manifest: Manifest) -> None:
    """The fixtures and additions are in the workspace even when the source is not."""
    own = catalog.gather(workspace, manifest.recipe, squad=())
    if not (own.fixtures or own.additions or own.generated):
        return
    recipe = manifest.recipe.model_copy(update={"sample": None, "ids": None, "hard_cases": {}})
    changes = changes_between(manifest.built, assemble(recipe, own).built)
    lost = [name for name in changes.removed if name in manifest.built.items.get("injection", {})]
    if edited := [*changes.added, *changes.reworded, *changes.relabelled, *lost]:
        raise QAPipelineError(
            f"{manifest.path}: {first_few(edited)} no longer match the manifest; undo the edit, "
            f"or run `qa-pipeline golden-set build {manifest.name}`"
        )


def export_golden_set(workspace: Workspace, name: str, path: Path, *, reserve: bool) -> int:
    """Write everything that a gate asks as SQuAD JSON, and return how many questions that is."""
    if path.resolve().parent == workspace.golden_sets.resolve():
        raise QAPipelineError(f"{path}: golden_sets/ holds the sets themselves; export elsewhere")
    golden = catalog.load_golden_set(workspace, name)
    if golden.private and git.tracks(path.resolve()):
        raise QAPipelineError(f"{path} is in git, and the set is private; export to another file")
    items = [*golden.asked, *(golden.reserve if reserve else ())]
    about = {key: getattr(golden, key) for key in ("name", "version", "description", "f1_unit")}
    document = {"version": "v2.0", "golden_set": {"format_version": 1, **about}}
    write_whole(path, to_json(document | {"data": as_articles(items)}, indent=1) + b"\n")
    if golden.private:
        catalog.ignore_copy(workspace, path)
    return len(items)
