"""Opening the reader that a release names."""

from pkgutil import resolve_name

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import Reader
from qa_pipeline.readers.local.batching import BatchingReader
from qa_pipeline.readers.local.devices import Device, pick_device
from qa_pipeline.readers.runtime import DEFAULT_RUNTIME, Runtime
from qa_pipeline.release.pinning import folder_revision, model_folder
from qa_pipeline.release.reader_types import READERS as READERS
from qa_pipeline.release.spec import FOLDER_REVISION, Release, ReleaseSpec


def open_reader(
    workspace: Workspace, release: Release, *, runtime: Runtime = DEFAULT_RUNTIME
) -> Reader:
    """This blocks while a local model loads."""
    opener = resolve_name(release.spec.reader_type.opener)
    if device := device_of(release, runtime=runtime):
        spec = _with_model_folder(workspace, release)
        return BatchingReader(opener(spec, device, cache=workspace.state / "onnx"))
    reader: Reader = opener(workspace, runtime.capped(release), runtime)
    return reader


def device_of(release: Release, *, runtime: Runtime = DEFAULT_RUNTIME) -> Device | None:
    """Where a local release runs; `None` for any other."""
    return pick_device(release.spec, runtime.device) if release.spec.local else None


def _with_model_folder(workspace: Workspace, release: Release) -> ReleaseSpec:
    spec = release.spec
    if not (spec.revision or "").startswith(FOLDER_REVISION):
        return spec
    folder = model_folder(spec, workspace.root)
    if folder is None or folder_revision(folder) != spec.revision:
        raise QAPipelineError(
            f"the model folder {spec.model} no longer holds the files of {release.key}; "
            "restore them, or gate the folder as a new release"
        )
    return spec.model_copy(update={"model": str(folder)})
