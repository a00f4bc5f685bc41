"""Opening the reader that a release names, with secrets hidden in its replies and errors."""

from pkgutil import resolve_name
from typing import Any, TypeVar

from pydantic import BaseModel

from qa_pipeline.core.errors import QAPipelineError
from qa_pipeline.core.secrets import Secrets, secrets_of
from qa_pipeline.core.workspace import Workspace
from qa_pipeline.readers.base import (
    DEFAULT_RUNTIME,
    Attempt,
    Failure,
    FunctionReader,
    Reader,
    Request,
    Runtime,
)
from qa_pipeline.readers.local.batching import BatchingReader
from qa_pipeline.readers.local.devices import Device, pick_device
from qa_pipeline.release.loading import with_model_folder
from qa_pipeline.release.spec import Release

Record = TypeVar("Record", bound=BaseModel)


def open_reader(
    workspace: Workspace, release: Release, *, runtime: Runtime = DEFAULT_RUNTIME
) -> Reader:
    """This blocks while a local model loads, and while a retriever's index is built."""
    secrets = secrets_of(workspace, settings=release.spec.model_dump_json())
    if (retriever := release.spec.retriever) is None:
        return _HidingReader(_open(workspace, release, runtime), secrets)
    from qa_pipeline.readers.retrieval import RetrievingReader, open_index

    index = open_index(workspace, release, runtime=runtime)
    reader = RetrievingReader(_open(workspace, release, runtime), index, k=retriever.k)
    return _HidingReader(reader, secrets)


def _open(workspace: Workspace, release: Release, runtime: Runtime) -> Reader:
    opener = resolve_name(release.spec.reader_type.opener)
    if device := device_of(release, runtime=runtime):
        spec = with_model_folder(release.spec, workspace.root, owner=release.key)
        cache = workspace.state / spec.backend.removesuffix("-int8")
        return BatchingReader(opener(spec, device, cache=cache))
    reader: Reader = opener(workspace, release, runtime)
    return reader


def device_of(release: Release, *, runtime: Runtime = DEFAULT_RUNTIME) -> Device | None:
    """Where a local release runs; `None` for any other."""
    return pick_device(release.spec, runtime.device) if release.spec.local else None


class _HidingReader:
    def __init__(self, reader: Reader, secrets: Secrets) -> None:
        self._reader, self._secrets, self.capacity = reader, secrets, reader.capacity

    async def needs_passage(self) -> bool:
        return isinstance(self._reader, FunctionReader) and await self._reader.needs_passage()

    async def call(self, request: Request) -> list[Attempt]:
        try:
            attempts = await self._reader.call(request)
        except Exception as error:
            if (message := self._secrets.hide(str(error))) == str(error):
                raise
            raise QAPipelineError(message) from None
        return [without_secrets(attempt, self._secrets, request) for attempt in attempts]

    async def close(self) -> None:
        await self._reader.close()


def without_secrets(record: Record, secrets: Secrets, request: Request) -> Record:
    """The record with every text in it hidden, however deep it lies."""
    if not secrets:
        return record
    # The request's own words are stored anyway, and evidence must match them.
    public = f"{request.passage}\n{request.question}"

    def hidden(value: Any) -> Any:
        if isinstance(value, str):
            return secrets.hide_in_reply(value, public=public)
        if isinstance(value, (tuple, list)):
            return type(value)(map(hidden, value))
        if isinstance(value, dict):
            return {hidden(key): hidden(each) for key, each in value.items()}
        if type(value) is Failure:
            return value.model_copy(update={"message": secrets.hide(value.message)})
        # Of a record. Any other value that is left is a number or a time.
        fields = getattr(value, "__dict__", {})
        changes = {name: new for name, old in fields.items() if old and (new := hidden(old)) != old}
        return value.model_copy(update=changes) if changes else value

    result: Record = hidden(record)
    return result
