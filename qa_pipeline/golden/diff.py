"""Comparing two golden sets, or two versions of one."""

from dataclasses import dataclass
from typing import Any

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.records import Versioned
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.golden.earlier_versions import find_version
from qa_pipeline.golden.item_changes import Changes, changes_between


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
    if second is not None:
        old, new = find_version(workspace, first), find_version(workspace, second)
    elif "@" in first:
        old = find_version(workspace, first)
        new = find_version(workspace, old.name)
    else:
        new = find_version(workspace, first)
        if new.built.previous is None:
            raise QAPipelineError(f'"{first}" has only one version; name a second set to compare')
        old = find_version(workspace, f"{first}@{new.built.previous}")
    before, after = old.recipe.model_dump(mode="json"), new.recipe.model_dump(mode="json")
    return Diff(
        before=old.versioned,
        after=new.versioned,
        recipe={k: (before[k], after[k]) for k in after if k != "ids" and before[k] != after[k]},
        changes=changes_between(old.built, new.built),
    )
