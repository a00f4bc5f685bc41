"""Making a new version of a golden set: from its edited files, or from a user's questions."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import attrgetter

from filelock import FileLock

from qa_pipeline.core import git
from qa_pipeline.core.config import validate
from qa_pipeline.core.errors import QAPipelineError, first_few
from qa_pipeline.core.files import write_whole
from qa_pipeline.core.items import F1Unit, Item, contradictions, with_twins
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden import catalog, corpus
from qa_pipeline.golden.corpus import Corpus
from qa_pipeline.golden.manifest import (
    Changes,
    Generated,
    Manifest,
    ManifestFile,
    Recipe,
    changes_between,
)
from qa_pipeline.golden.selection import SourceItems
from qa_pipeline.golden.sources.questions import Questions, spacing_warnings
from qa_pipeline.golden.versions import archive

PRODUCTION_TAG = "production"

# Items by the name of their file in golden_sets/.
_Files = Mapping[str, Sequence[Item]]
_asked = attrgetter("passage", "question", "history")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Changes to a set's recipe. None keeps what the set has, or the default for a new one."""

    sample: int | None = None
    seed: int | None = None
    injections: bool | None = None
    f1_unit: F1Unit | None = None
    description: str | None = None
    corpus: Corpus | None = None
    generated: Generated | None = None
    share: bool = False


@dataclass(frozen=True, kw_only=True)
class Built:
    """`replaced` and `changes` are None for a set's first version."""

    manifest: Manifest
    replaced: str | None
    changes: Changes | None
    # The item files and any corpus that were written, by their names in golden_sets/.
    files: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def is_new(self) -> bool:
        return self.replaced != self.manifest.version


def build_golden_set(workspace: Workspace, name: str) -> Built:
    """Follow a manifest's recipe with the items as they are now, and record the result in it."""
    with _editing(workspace, name, must_exist=True) as file:
        return _save(workspace, name, file, catalog.gather(workspace, file.recipe), {}, Settings())


def import_questions(
    workspace: Workspace, name: str, questions: Questions, settings: Settings
) -> Built:
    """Make the set `name`, or replace the questions of an earlier import under that name.

    A review sheet never replaces a set's questions: it is appended to them.
    """
    if not questions.items:
        fix = 'write "yes" in the reviewed column' if questions.unreviewed else "add questions"
        raise QAPipelineError(f"{questions.source}: no row is left to import; {fix}")
    if questions.unreviewed is not None and catalog.manifest_path(workspace, name).exists():
        return append_questions(workspace, name, questions, settings)
    own, (source, added) = _own_items(workspace, questions), _own_files(name)
    # An exported set comes back with its fixtures as fixtures, not as ordinary questions.
    if len(own) < len(questions.items) and settings.injections is None:
        settings = replace(settings, injections=True)
    settings = replace(settings, f1_unit=settings.f1_unit or questions.f1_unit)
    with _editing(workspace, name) as file:
        if file.recipe.source != source:
            raise QAPipelineError(
                f'the golden set "{name}" exists, and this import would replace its questions; '
                "pass --append to add to it, or choose another name"
            )
        kept = _kept(workspace, file, {item.id for item in own})
        items, warnings = _merged(kept, own, questions.source, replacing=True)
        items = replace(items, generated=catalog.read_generated(workspace, file.recipe))
        has_additions = items.additions or file.recipe.additions
        files = {source: items.source} | ({added: items.additions} if has_additions else {})
        built = _save(workspace, name, file, items, files, settings, _traffic(questions))
    warnings += _import_warnings(items, built.manifest)
    return replace(built, warnings=(*built.warnings, *warnings))


def append_questions(
    workspace: Workspace, name: str, questions: Questions, settings: Settings
) -> Built:
    """Add questions that are always asked. A row imported before only has its labels updated."""
    own, (source, added) = _own_items(workspace, questions), _own_files(name)
    with _editing(workspace, name, must_exist=True) as file:
        recipe, before = file.recipe, catalog.gather(workspace, file.recipe)
        asked = catalog.assemble_as_built(catalog.read_manifest(workspace, name), before).items
        # An export or a review has the weights of the sample, which are not those of the traffic.
        drawn = {(item.id, item.weight) for item in asked}
        own = [replace(i, weight=1.0) if (i.id, i.weight) in drawn else i for i in own]
        after, _ = _merged(before, own, questions.source, source_is_fixed=recipe.source != source)
        pairs = {source: (before.source, after.source), added: (before.additions, after.additions)}
        if recipe.generated:
            pairs[recipe.generated.file] = (before.generated, after.generated)
        files = {key: new for key, (old, new) in pairs.items() if list(old) != new}
        built = _save(workspace, name, file, after, files, settings, _traffic(questions))
    warnings = [*built.warnings, *spacing_warnings(own, built.manifest.recipe.f1_unit)]
    new, groups = {item.id for item in own}, contradictions([*after.source, *after.additions])
    if ids := [item.id for first, *others in groups for item in others if item.id in new]:
        warnings.append(
            f"the set already asks the question of {first_few(ids)} on the same passage, and "
            "disagrees on whether it has an answer; no release can get both right"
        )
    return replace(built, warnings=tuple(warnings))


def save_generated(
    workspace: Workspace, name: str, generated: Sequence[Item], settings: Settings, *, size: int
) -> Built:
    """Replace the model-written questions of the set `name`, or make it. Its others stay."""
    with _editing(workspace, name) as file:
        exists = catalog.manifest_path(workspace, name).exists()
        items = catalog.gather(workspace, file.recipe) if exists else SourceItems(source=())
        recipe = file.recipe.generated or Generated(file=f"{name}.generated.jsonl", size=size)
        files: _Files = {**({} if exists else {file.recipe.source: ()}), recipe.file: generated}
        settings = replace(settings, generated=recipe.model_copy(update={"size": size}))
        return _save(workspace, name, file, replace(items, generated=generated), files, settings)


@contextmanager
def _editing(
    workspace: Workspace, name: str, *, must_exist: bool = False
) -> Iterator[ManifestFile]:
    """The set's manifest, for one edit at a time, so that no import loses another's items."""
    with FileLock(workspace.state / "golden_sets" / "edit.lock"):
        if must_exist or catalog.manifest_path(workspace, name).exists():
            yield catalog.read_manifest_file(workspace, name)
        else:
            yield ManifestFile(recipe=Recipe(source=_own_files(name)[0]))


def _own_files(name: str) -> tuple[str, str]:
    """The files of a set's imported questions, and of those appended."""
    return f"{name}.items.jsonl", f"{name}.added.jsonl"


def _save(
    workspace: Workspace,
    name: str,
    before: ManifestFile,
    items: SourceItems,
    files: _Files,
    settings: Settings,
    traffic: Set[object] = frozenset(),
) -> Built:
    """Write `files`, any new corpus and the manifest, once the set is known to assemble."""
    path, old, added = catalog.manifest_path(workspace, name), before.built, _own_files(name)[1]
    content = before.recipe.model_dump()
    keys = ("seed", "injections", "f1_unit", "generated")
    changes = {key: getattr(settings, key) for key in keys}
    changes["sample"] = settings.sample and (content["sample"] or {}) | {"size": settings.sample}
    changes["corpus"] = settings.corpus and settings.corpus.version
    changes["additions"] = added if added in files else None
    content |= {key: value for key, value in changes.items() if value is not None}
    recipe = validate(Recipe, content, source="the import's options")
    fixtures = catalog.read_injection_fixtures(workspace) if recipe.injections else ()
    built = catalog.assemble_for(path, recipe, replace(items, fixtures=fixtures)).built
    previous = old and (old.previous if old.version == built.version else old.version)
    manifest = Manifest(
        path=path,
        description=before.description if settings.description is None else settings.description,
        private=not settings.share and _stays_private(workspace, name, before, files, traffic),
        recipe=recipe,
        built=built.model_copy(update={"previous": previous}),
    )
    warnings = []
    if recipe.corpus:
        new = settings.corpus
        documents = new.documents if new else corpus.load_corpus(workspace, recipe.corpus)
        warnings = corpus.mismatches([*items.source, *items.additions, *items.generated], documents)
    _tell_git(workspace, manifest)
    texts: dict[str, str | bytes] = {key: catalog.format_items(files[key]) for key in files}
    if settings.corpus:
        texts[corpus.corpus_name(settings.corpus.version)] = settings.corpus.content
    if old:
        archive(workspace, before.at(path))
    archive(workspace, manifest)
    for file_name, text in texts.items():
        write_whole(workspace.golden_sets / file_name, text)
    write_whole(path, manifest.to_json())
    if before.recipe.corpus:
        corpus.remove_if_unused(workspace, before.recipe.corpus)
    return Built(
        manifest=manifest,
        replaced=old.version if old else None,
        changes=changes_between(old, built) if old else None,
        files=tuple(texts),
        warnings=tuple(warnings),
    )


def _traffic(questions: Questions) -> set[object]:
    return {_asked(item) for item in questions.items if questions.is_traffic or item.unlabelled}


def _stays_private(
    workspace: Workspace, name: str, before: ManifestFile, files: _Files, traffic: Set[object]
) -> bool:
    """A set turns private with the first questions of `traffic`, and then stays as it is."""
    private = catalog.is_private(workspace, before)
    paths = [workspace.golden_sets / each for each in _own_files(name) if before.built and traffic]
    earlier = {path.name: catalog.read_items(path) for path in paths if path.is_file()}
    receiving = [
        key
        for key, items in files.items()
        if (traffic & set(map(_asked, items))) - set(map(_asked, earlier.get(key, ())))
    ]
    is_shared = not private and any(i.unlabelled for items in earlier.values() for i in items)
    if is_shared or not receiving:
        return private
    if tracked := [key for key in receiving if git.tracks(workspace.golden_sets / key)]:
        raise QAPipelineError(
            f"golden_sets/{tracked[0]} is in git, so these users' questions would enter git "
            "too; import them under another name to keep them out, or pass --share"
        )
    return True


def _tell_git(workspace: Workspace, manifest: Manifest) -> None:
    """Before any text is written. A corpus that a shared set uses too belongs in git."""
    recipe = manifest.recipe
    names = [*_own_files(manifest.name), *([recipe.generated.file] if recipe.generated else [])]
    if version := recipe.corpus:
        others = [each for each in catalog.list_manifests(workspace) if each.path != manifest.path]
        is_shared = any(each.recipe.corpus == version and not each.private for each in others)
        if not (manifest.private and is_shared):
            names.append(corpus.corpus_name(version))
    catalog.set_ignored(workspace.golden_sets, names, ignored=manifest.private)


def _own_items(workspace: Workspace, questions: Questions) -> list[Item]:
    """The questions without any injection fixtures. A review sheet's are tagged."""
    has_fixtures = (workspace.golden_sets / catalog.FIXTURES_FILE).is_file()
    fixtures = with_twins(catalog.read_injection_fixtures(workspace)) if has_fixtures else []
    known = {(item.id, item.passage) for item in fixtures}
    own = [item for item in questions.items if (item.id, item.passage) not in known]
    return own if questions.unreviewed is None else [_with_tags(i, [PRODUCTION_TAG]) for i in own]


def _kept(workspace: Workspace, file: ManifestFile, ids: Set[str]) -> SourceItems:
    """What an import of `ids` leaves: the appended and the reviewed rows."""
    path = workspace.golden_sets / file.recipe.source
    earlier = catalog.read_items(path) if file.built and path.is_file() else []
    reviewed = [item for item in earlier if PRODUCTION_TAG in item.tags]
    added = catalog.read_set_file(workspace, file.recipe.additions)
    return SourceItems(
        source=[item for item in reviewed if item.id in ids],
        additions=[*(item for item in reviewed if item.id not in ids), *added],
    )


def _merged(
    before: SourceItems,
    items: Sequence[Item],
    origin: str,
    *,
    replacing: bool = False,
    source_is_fixed: bool = False,
) -> tuple[SourceItems, list[str]]:
    """The set's items with `items` added or corrected, and any warning.

    Each stays in its file: no sample leaves out an appended one, and git may ignore only that file.
    """
    parts = (before.source, before.additions, before.generated)
    source, additions, _ = homes = [{item.id: item for item in part} for part in parts]
    taken, overruled = [], []
    for item in items:
        if (home := next((each for each in homes if item.id in each), None)) is None:
            (source if replacing else additions)[item.id] = item
            continue
        if replacing and home is source:  # Predictions may go by the file's order.
            home[item.id] = home.pop(item.id)
        known, is_fixed = home[item.id], home is source and source_is_fixed
        relabels = known.answers != item.answers and not item.unlabelled
        # A row that has the tag comes from an export, so its writer has seen the review.
        is_edit = replacing and PRODUCTION_TAG in item.tags
        if (_asked(known) != _asked(item) and not is_edit) or (is_fixed and relabels):
            taken.append(item.id)
        elif replacing and PRODUCTION_TAG in known.tags and not is_edit:
            home[item.id] = _corrected(known, _with_label_of(known, item))
            overruled += [item.id] * relabels
        elif not is_fixed:
            home[item.id] = item if is_edit else _corrected(known, item)
    if taken:
        raise QAPipelineError(
            f"{origin}: the set already has a different item with the id {first_few(taken, 20)}; "
            "give these rows new ids, or remove the id column"
        )
    kept = f"the reviewed answers of {first_few(overruled)} were kept in place of this file's"
    after = SourceItems(*(list(home.values()) for home in homes))
    return after, [f"{kept}; to change them, pass --append"] * bool(overruled)


def _with_label_of(known: Item, item: Item) -> Item:
    return item if known.unlabelled else replace(item, answers=known.answers, unlabelled=False)


def _corrected(known: Item, item: Item) -> Item:
    """What a correction does not mention stays, so that no question leaves a must-pass slice."""
    judged = item if item.relevant_ids else known
    return replace(
        _with_tags(_with_label_of(known, item) if item.unlabelled else item, known.tags),
        title=item.title or known.title,
        relevant_ids=judged.relevant_ids,
        relevance=judged.relevance,
        reference_contexts=item.reference_contexts or known.reference_contexts,
        conversation=item.conversation or known.conversation,
        weight=known.weight if item.weight == 1 else item.weight,
    )


def _with_tags(item: Item, tags: Sequence[str]) -> Item:
    return replace(item, tags=tuple(sorted({*item.tags, *tags})))


def _import_warnings(items: SourceItems, manifest: Manifest) -> Iterator[str]:
    yield from spacing_warnings(items.source, manifest.recipe.f1_unit)
    everything = (*items.source, *items.additions, *items.generated)
    if {item.answerable for item in everything if not item.unlabelled} == {False}:
        yield "no question has an answer, so F1 cannot be measured; check the answer column"
    asked = {id_ for ids in manifest.built.items.values() for id_ in ids}
    tags = sorted({tag for item in items.source if item.id not in asked for tag in item.tags})
    if tags and not manifest.built.reserve_size:
        yield (
            f"a weighted sample has no reserve, so some questions tagged {first_few(tags)} are "
            "never asked; if one is a must-pass tag, add those questions with --append"
        )
