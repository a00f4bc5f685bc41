"""Tying a release to exact weights or code, so that its version cannot mean two things."""

import re
from functools import lru_cache
from pathlib import Path

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.files import Stamp, stamp
from qa_pipeline.core.hashing import digest, file_digest
from qa_pipeline.release.spec import FOLDER_REVISION, ReleaseSpec

_COMMIT = re.compile(r"[0-9a-f]{40}")


def pin(spec: ReleaseSpec, root: Path) -> ReleaseSpec:
    """`spec` with an exact `revision`. Only an unpinned hub model needs the network."""
    if pinned := _pin_without_hub(spec, root):
        return pinned
    return _with_revision(spec, _hub_commit(spec))


def pin_offline(spec: ReleaseSpec, root: Path) -> ReleaseSpec | None:
    """As `pin`, from what is on this machine; `None` when the hub has to be asked."""
    if pinned := _pin_without_hub(spec, root):
        return pinned
    commit = _cached_commit(spec)
    return _with_revision(spec, commit) if commit else None


def model_folder(spec: ReleaseSpec, root: Path) -> Path | None:
    """The folder that `model` names, relative to the workspace; `None` for a hub model."""
    model = spec.model or ""
    folder = root / Path(model).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if model.startswith((".", "/", "~")):
        raise QAPipelineError(f"there is no model folder {folder}; check the path")
    return None


def folder_revision(folder: Path) -> str:
    files = {path.relative_to(folder): path for path in folder.rglob("*") if path.is_file()}
    return FOLDER_REVISION + digest(
        {
            name.as_posix(): _digest_once(path, stamp(str(path)))
            for name, path in files.items()
            if not any(part.startswith(".") for part in name.parts)
        }
    )


@lru_cache(maxsize=4096)
def _digest_once(path: Path, unchanged_since: Stamp | None) -> str:
    # The sensor lists the releases every few seconds, and weights run to gigabytes.
    return file_digest(path)


def _pin_without_hub(spec: ReleaseSpec, root: Path) -> ReleaseSpec | None:
    if spec.reader_type.runs_code:
        from qa_pipeline.release.code import code_digest

        return _with_revision(spec, FOLDER_REVISION + code_digest(spec, root))
    if not spec.local:
        return spec
    if folder := model_folder(spec, root):
        return _with_revision(spec, folder_revision(folder))
    return spec if _COMMIT.fullmatch(spec.revision or "") else None


def _with_revision(spec: ReleaseSpec, revision: str) -> ReleaseSpec:
    return spec.model_copy(update={"revision": revision})


def _hub_commit(spec: ReleaseSpec) -> str:
    from huggingface_hub import hf_hub_download

    try:
        # Fetching a file, rather than asking for the commit, also teaches the cache the answer.
        config = hf_hub_download(spec.model or "", "config.json", revision=spec.revision)
    except Exception as error:  # The hub client raises its own, its HTTP library's and ValueError.
        raise QAPipelineError(
            f'cannot find the model "{spec.model}" (revision {spec.revision or "main"}) on the '
            f"Hugging Face Hub or in a folder ({type(error).__name__}); check its name, the "
            "network and HF_TOKEN"
        ) from error
    return Path(config).parent.name


def _cached_commit(spec: ReleaseSpec) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(spec.model or "", "config.json", revision=spec.revision)
    except ValueError as error:
        raise QAPipelineError(f'"{spec.model}" is no model name or folder; correct it') from error
    return Path(config).parent.name if isinstance(config, str) else None
