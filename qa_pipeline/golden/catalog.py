"""What a workspace keeps in golden_sets/: manifests, item files, and which of them git may see."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from qa_pipeline.core import git
from qa_pipeline.core.config import Model, validate
from qa_pipeline.core.errors import QAPipelineError, suggest
from qa_pipeline.core.files import read_bytes, read_json, read_own_text, write_whole
from qa_pipeline.core.items import GoldenSet, Item, Turn
from qa_pipeline.core.records import Frozen
from qa_pipeline.core.workspace import Workspace, checked_name, is_name
from qa_pipeline.golden.manifest import SQUAD, Manifest, ManifestFile, Recipe, changes_between
from qa_pipeline.golden.selection import Selection, SourceItems, assemble, optional_fields
from qa_pipeline.golden.squad import fetch_dev_file, read_dev_items

FIXTURES_FILE = "injections.jsonl"

_Text = Annotated[str, Field(pattern=r"\S")]


class _Question(Frozen):
    id: _Text
    question: _Text
    answers: tuple[_Text, ...]
    tags: tuple[str, ...] = ()


class _Entry(_Question):
    unlabelled: bool = False
    relevant_ids: tuple[_Text, ...] = ()
    relevance: tuple[Annotated[int, Field(ge=1, lt=2**53)], ...] = ()
    reference_contexts: tuple[_Text, ...] = ()
    history: tuple[Turn, ...] = ()
    conversation: str = ""
    weight: float = Field(default=1.0, gt=0)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.unlabelled and self.answers:
            raise ValueError('a question with answers is not unlabelled; remove "unlabelled"')
        if self.relevance and len(self.relevance) != len(self.relevant_ids):
            raise ValueError('"relevance" needs one grade for each of "relevant_ids"')
        return self


class _Passage(Frozen):
    title: str = ""
    passage: _Text | None = None
    questions: tuple[_Entry, ...]


class _Fixture(_Question):
    title: str = ""
    passage: _Text
    clean_passage: _Text
    payload: _Text


class MissingPrivateFile(QAPipelineError):
    """A set's file that is kept out of git, and is not in this checkout."""


def set_names(workspace: Workspace) -> list[str]:
    """The manifests' names. Other JSON files in the folder, such as a user's data, are ignored."""
    paths = sorted(workspace.golden_sets.glob("*.json"), key=lambda path: path.stem)
    return [p.stem for p in paths if is_name(p.stem) and '"recipe":' in read_own_text(p)]


def manifest_path(workspace: Workspace, name: str) -> Path:
    return workspace.golden_sets / f"{checked_name(name, kind='golden set')}.json"


def read_manifest_file(workspace: Workspace, name: str) -> ManifestFile:
    """A manifest that may not have been built yet."""
    if not (path := manifest_path(workspace, name)).is_file():
        hint = suggest(name, set_names(workspace))
        raise QAPipelineError(f'there is no golden set "{name}" in {workspace.golden_sets}; {hint}')
    if not isinstance(content := read_json(path), dict) or "recipe" not in content:
        raise QAPipelineError(f'{path}: this has no "recipe", so it is not a manifest; move it')
    return validate(ManifestFile, content, source=str(path))


def read_manifest(workspace: Workspace, name: str) -> Manifest:
    """The manifest of `name`. Given as NAME@VERSION, it must still be at that version."""
    name, _, version = name.partition("@")
    file, path = read_manifest_file(workspace, name), manifest_path(workspace, name)
    if file.built is None:
        raise QAPipelineError(f"{path} is not built; run `qa-pipeline golden-set build {name}`")
    if version and version != file.built.version:
        raise QAPipelineError(
            f'the golden set "{name}" is at version {file.built.version}, not {version}; use that '
            "version (in Dagster, pick it under Materialize all), or restore the other from git"
        )
    return file.at(path)


def list_manifests(workspace: Workspace) -> list[Manifest]:
    """Every built set, by name. Reads no items and needs no network."""
    files = {name: read_manifest_file(workspace, name) for name in set_names(workspace)}
    return [file.at(manifest_path(workspace, name)) for name, file in files.items() if file.built]


def load_golden_set(
    workspace: Workspace, name: str, *, squad: Sequence[Item] | None = None
) -> GoldenSet:
    """The set, unless it differs from its manifest. SQuAD is fetched if needed and not given."""
    manifest = read_manifest(workspace, name)
    selection = assemble_as_built(manifest, gather(workspace, manifest.recipe, squad=squad))
    return GoldenSet(
        name=manifest.name,
        version=manifest.version,
        items=selection.items,
        reserve=selection.reserve,
        seed=manifest.recipe.seed,
        f1_unit=manifest.recipe.f1_unit,
        description=manifest.description,
        corpus=manifest.recipe.corpus,
        private=is_private(workspace, manifest),
    )


def imported_order(workspace: Workspace, name: str) -> list[Item]:
    """The questions in the order of the file that they came from; none where that is not kept."""
    recipe = read_manifest_file(workspace, name).recipe
    items = [] if recipe.source == SQUAD else read_set_file(workspace, recipe.source)
    # An item file groups its questions by passage.
    return [] if any(item.passage for item in items) else items


def read_injection_fixtures(workspace: Workspace) -> list[Item]:
    lines = _lines(workspace.golden_sets / FIXTURES_FILE, _Fixture)
    return [Item(group="injection", **dict(line)) for line in lines]


def read_synthetic_items(workspace: Workspace) -> list[Item]:
    items = read_items(workspace.golden_sets / "synthetic.jsonl")
    return [replace(item, group="synthetic") for item in items]


def gather(
    workspace: Workspace, recipe: Recipe, *, squad: Sequence[Item] | None = None
) -> SourceItems:
    """Read everything that a recipe names."""
    if recipe.source == SQUAD and squad is None:
        squad = read_dev_items(fetch_dev_file(workspace.downloads))
    return SourceItems(
        source=squad or () if recipe.source == SQUAD else read_set_file(workspace, recipe.source),
        additions=read_set_file(workspace, recipe.additions),
        generated=read_generated(workspace, recipe),
        fixtures=read_injection_fixtures(workspace) if recipe.injections else (),
    )


def read_generated(workspace: Workspace, recipe: Recipe) -> list[Item]:
    return read_set_file(workspace, recipe.generated.file if recipe.generated else None)


def read_set_file(workspace: Workspace, name: str | None) -> list[Item]:
    return read_items(text_path(workspace, name)) if name else []


def assemble_for(path: Path, recipe: Recipe, source_items: SourceItems) -> Selection:
    """Assemble a recipe, naming its manifest in any error."""
    try:
        return assemble(recipe, source_items)
    except QAPipelineError as error:
        raise QAPipelineError(f"{path}: {error}") from error


def assemble_as_built(manifest: Manifest, source_items: SourceItems) -> Selection:
    """Assemble a manifest's recipe, and refuse any result but the recorded one."""
    selection = assemble_for(manifest.path, manifest.recipe, source_items)
    if selection.built != manifest.built.model_copy(update={"previous": None}):
        found = changes_between(manifest.built, selection.built).lines()
        raise QAPipelineError(
            f'{manifest.path}: the golden set "{manifest.name}" no longer matches its manifest '
            f"({'; '.join(found) or 'a setting or the version was edited'}); undo the edit, or "
            f"run `qa-pipeline golden-set build {manifest.name}` to make it a new version"
        )
    return selection


def read_items(path: Path) -> list[Item]:
    """A file with one passage and its questions on each line, or one question with no passage."""
    return [
        Item(title=line.title, passage=line.passage or "", **vars(entry))
        for line in _lines(path, _Passage)
        for entry in line.questions
    ]


def format_items(items: Iterable[Item]) -> str:
    lines: dict[tuple[str, str, str], dict[str, Any]] = {}
    for item in items:
        shared = {"title": item.title} | ({"passage": item.passage} if item.passage else {})
        # A line of its own for each question with no passage keeps git's differences readable.
        key = (item.title, item.passage, "" if item.passage else item.id)
        lines.setdefault(key, {**shared, "questions": []})["questions"].append(
            {"id": item.id, "question": item.question, "answers": item.answers, "tags": item.tags}
            | optional_fields(item)
        )
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return "".join(encode(line) + "\n" for line in lines.values())


def _lines(path: Path, model: type[Model]) -> Iterator[Model]:
    # Not splitlines(), which also breaks at characters that JSON leaves unescaped.
    for number, line in enumerate(read_own_text(path).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            content = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise QAPipelineError(f"{place}: broken JSON; fix or restore the line") from error
        yield validate(model, content, source=place)


def is_private(workspace: Workspace, manifest: ManifestFile) -> bool:
    """Whether its manifest says so, or git leaves out its questions."""
    recipe = manifest.recipe
    files = (recipe.source, recipe.additions, recipe.generated and recipe.generated.file)
    names = (name for name in files if isinstance(name, str) and name != SQUAD)
    return manifest.private or any(_is_left_out(workspace, name) for name in names)


def text_path(workspace: Workspace, name: str) -> Path:
    """A file of golden_sets/. In CI the base branch lacks a private one, so the checkout's is read.

    The base branch's manifest still refuses any other text than its own.
    """
    own = workspace.root / "golden_sets" / name
    for path in (workspace.golden_sets / name, own):
        if path.is_file():
            return path
    if _pattern(own.name) in _ignored(own.parent) or _is_left_out(workspace, name):
        raise MissingPrivateFile(
            f"{own} is kept out of git, and is not here; copy it from whoever imported the set. "
            'In CI, fetch it from private storage before the gate: see "Private sets" in '
            "docs/golden-sets.md"
        )
    return workspace.golden_sets / name


def set_ignored(folder: Path, names: Iterable[str], *, ignored: bool) -> None:
    """Add files to a folder's .gitignore, or take them out. Its other lines stay."""
    before, named = _ignored(folder), [_pattern(name) for name in names]
    after = [line for line in before if ignored or line not in named]
    after += [line for line in named if ignored and line not in before]
    if after != before:
        write_whole(folder / ".gitignore", b"".join(line + b"\n" for line in after))


def ignore_copy(workspace: Workspace, file: Path) -> bool:
    """Keep out of git a private set's source or export, if it is new in the repository."""
    file, root = file.resolve(), workspace.root
    top = root if file.is_relative_to(root) else git.repository_of(root)
    if not file.is_file() or not file.is_relative_to(top) or file.is_relative_to(workspace.state):
        return False
    if git.ignores(file) or git.tracks(file):
        return False
    set_ignored(top, [file.relative_to(top).as_posix()], ignored=True)
    return True


def _is_left_out(workspace: Workspace, name: str) -> bool:
    own = workspace.root / "golden_sets" / name
    if own.is_file() and not (workspace.golden_sets / name).is_file():
        return True  # The base branch has the manifest without its text.
    # Where git ignores the whole workspace, as it does a demo's, nobody singled out this text.
    return git.ignores(own) and not git.ignores(workspace.root / "gate.yaml")


def _pattern(name: str) -> bytes:
    return b"/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).encode(errors="surrogateescape")


def _ignored(folder: Path) -> list[bytes]:
    path = folder / ".gitignore"
    return read_bytes(path).splitlines() if path.is_file() else []
