"""The table of readers, and opening the one that a release names."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Reader
from qa_pipeline.readers.local.batching import BatchingReader
from qa_pipeline.readers.local.devices import Device, pick_device
from qa_pipeline.readers.runtime import DEFAULT_RUNTIME, Runtime
from qa_pipeline.release.pinning import folder_revision, model_folder
from qa_pipeline.release.spec import FOLDER_REVISION, ReaderKind, Release


def _open_local(workspace: Workspace, release: Release, runtime: Runtime) -> Reader:
    spec = release.spec
    if (spec.revision or "").startswith(FOLDER_REVISION):
        folder = model_folder(spec, workspace.root)
        if folder is None or folder_revision(folder) != spec.revision:
            raise QAPipelineError(
                f"the model folder {spec.model} no longer holds the files of {release.key}; "
                "restore them, or gate the folder as a new release"
            )
        spec = spec.model_copy(update={"model": str(folder)})
    module = import_module(f"qa_pipeline.readers.local.{spec.reader}")
    return BatchingReader(
        module.load(spec, pick_device(spec, runtime.device), cache=workspace.state / "onnx")
    )


def _open_endpoint(workspace: Workspace, release: Release, runtime: Runtime) -> Reader:
    from qa_pipeline.readers.remote import endpoint

    spec = release.spec
    if spec.tokenizer and (path := workspace.root / spec.tokenizer).exists():
        spec = spec.model_copy(update={"tokenizer": str(path)})
    return endpoint.open_reader(spec, requests_per_minute=runtime.requests_per_minute)


def _open_python(workspace: Workspace, release: Release, runtime: Runtime) -> Reader:
    from qa_pipeline.readers import python

    return python.open_reader(
        release.spec, root=workspace.root, cache=workspace.state / "code", commit=release.commit
    )


@dataclass(frozen=True)
class ReaderType:
    open: Callable[[Workspace, Release, Runtime], Reader]
    # Part of every reply's key. Raise it when a change to the reader could change its replies.
    behaviour: int


READERS: dict[ReaderKind, ReaderType] = {
    "extractive": ReaderType(_open_local, behaviour=1),
    "generative": ReaderType(_open_local, behaviour=1),
    "endpoint": ReaderType(_open_endpoint, behaviour=1),
    "python": ReaderType(_open_python, behaviour=1),
}


def open_reader(
    workspace: Workspace, release: Release, *, runtime: Runtime = DEFAULT_RUNTIME
) -> Reader:
    """This blocks while a local model loads."""
    return READERS[release.spec.reader].open(workspace, runtime.capped(release), runtime)


def device_of(release: Release, *, runtime: Runtime = DEFAULT_RUNTIME) -> Device | None:
    """Where a local release runs; `None` for any other."""
    return pick_device(release.spec, runtime.device) if release.spec.local else None
