"""The process in which a user's function runs, whether it is a release or a check.

This is run as a script and uses only the standard library, so that it starts quickly and loads
nothing that could clash with the user's modules. Messages are lines of JSON on standard input and
output: first the settings, then calls and cancellations, each with an id that its answer repeats.
"""

import asyncio
import ctypes
import dataclasses
import functools
import hashlib
import importlib
import inspect
import json
import numbers
import os
import queue
import signal
import sys
import sysconfig
import threading
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import source_from_cache
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn
from urllib.parse import quote, unquote, urlsplit

EXIT_SECONDS = 2.0
# As in a shell, the exit code after a signal is its number plus this.
SIGNALLED = 128
# Starts a line among the printed output that tells of a variable which the function has set.
VARIABLE_MARK = "\0variable "
# Far more than is shown, so that a secret is still whole when the parent hides it.
_LONGEST_ERROR = 100_000
# Libraries look into a project's own settings.
_NOT_DATA = (".log", "pyproject.toml", "setup.cfg", "tox.ini")
_CHANGED = "which is not the file of this version; restore it"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36

Message = dict[str, Any]


class Channel:
    """Takes over standard input and output. The user's prints go to standard error."""

    def __init__(self) -> None:
        self.lines, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self._lock = threading.Lock()
        self._printed, self._variables = os.dup(2), dict[str, str]()
        sys.addaudithook(self._note_variable)

    def _note_variable(self, event: str, arguments: tuple[Any, ...]) -> None:
        """It may be a secret, which each pipe must carry before any text that could quote it."""
        if event == "os.putenv":
            name, value = map(os.fsdecode, arguments)
            self._variables[name] = value
            with suppress(OSError):
                os.write(self._printed, f"{VARIABLE_MARK}{json.dumps({name: value})}\n".encode())

    def send(self, **message: Any) -> None:
        with self._lock:
            if self._variables:
                message["environment"], self._variables = self._variables, {}
            # The first line break ends whatever a start-up hook may have printed.
            self._out.write(b"\n" + json.dumps(message).encode() + b"\n")
            self._out.flush()

    def fail(self, problem: str, error: str = "") -> NoReturn:
        """Stop, in a way that an `except` in the user's code cannot catch."""
        self.send(fatal=problem, error=error)
        os._exit(1)


class Guard:
    """From now on, holds the function to the files of its version, as it imports and opens them."""

    def __init__(self, settings: Message, channel: Channel) -> None:
        self._settings, self._channel = settings, channel
        self._tops = [Path(top) for top in settings["tops"]]
        ours = Path(__file__).resolve().parents[2]
        self._libraries = {ours, Path(sysconfig.get_path("stdlib")).resolve()}
        if self._tops[1] in (environment := Path(sys.prefix).resolve()).parents:
            self._libraries.add(environment)
        self._free = set(map(Path, settings["in_no_version"]))
        self._started = time.time()
        self._finding: set[tuple[int, str]] = set()
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        """The project's modules are compiled from source that has its digest, never from a .pyc."""
        if (search := (threading.get_ident(), name)) in self._finding:
            return None  # Another import hook is asking all the others, as this one does.
        self._finding.add(search)
        try:
            finders = (each.find_spec for each in sys.meta_path if hasattr(each, "find_spec"))
            spec = next(filter(None, (find(name, path, target) for find in finders)), None)
        finally:
            self._finding.remove(search)
        if spec and spec.origin and type(spec.loader) is SourceFileLoader:
            file = Path(spec.origin).resolve()
            if str(file) in self._settings["digests"] or self._name_of(file):
                spec.loader = _SourceLoader(name, spec.origin, self._source_of)
        return spec

    def _source_of(self, file: Path) -> bytes:
        self._free.add(file)
        source, expected = file.read_bytes(), self._settings["digests"].get(str(file))
        if expected and expected != hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest():
            self._channel.fail(f"loads {file}, {_CHANGED}")
        if not expected and source.strip():
            self._uncovered(f"imports {self._name_of(file)}")
        return source

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(arguments[0], int):
            self._opening(arguments[0], writes=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
        elif event == "os.rename":
            self._opening(arguments[1], writes=True)
        elif event == "sqlite3.connect" and (name := os.fsdecode(arguments[0])):
            uri = urlsplit(name if name.startswith("file:") else quote(os.fsencode(name)))
            only_reads = "mode=ro" in uri.query or "immutable=1" in uri.query
            if (file := unquote(uri.path)) not in ("", ":memory:"):
                self._opening(file, writes=False if only_reads else None)

    def _opening(self, given: Any, *, writes: bool | None) -> None:
        """`writes` is None for a database, which may be read or written."""
        place = os.path.abspath(os.fsdecode(given))  # noqa: PTH100 (a link counts by its own name)
        if place.endswith(_NOT_DATA) or not place.startswith(self._settings["tops"][0]):
            return
        if "__pycache__" in place:  # A module that is loaded by its path goes round `find_spec`.
            if not writes and place.endswith(".pyc"):
                with suppress(ValueError):
                    self._opening(source_from_cache(place), writes=False)
            return
        path, outside = Path(place), self._settings["outside"]
        name = self._name_of(path)
        if not name or any(part.startswith(".") or part.endswith("-info") for part in name.parts):
            return
        if place in self._settings["package"] or not self._free.isdisjoint((path, *path.parents)):
            return
        committed = self._settings["strict"] and place in self._settings["committed"]
        if writes and committed:
            self._channel.fail(f"writes {name}, which is committed; have git forget and ignore it")
        if writes is not False and not committed:
            self._free.add(path)
            self._channel.send(wrote=place)
        elif not path.is_file() or not path.stat().st_size:
            return
        elif place in outside:
            now = path.stat()
            if [now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns] != outside[place]:
                self._channel.fail(f"reads {name}, {_CHANGED}")
        elif path.stat().st_ctime < self._started:  # Otherwise something that it ran wrote it.
            self._free.add(path)
            self._uncovered(f"reads {name}", ", or have git ignore it")

    def _name_of(self, path: Path) -> Path | None:
        """Its name in the repository; None for a file outside it, or of an installed library."""
        top = next((top for top in self._tops if path.is_relative_to(top)), None)
        installed = {"site-packages", "dist-packages"} & set(path.parts)
        if not top or installed or not self._libraries.isdisjoint(path.parents):
            return None
        return path.relative_to(top)

    def _uncovered(self, act: str, otherwise: str = "") -> None:
        problem = f"{act}, which its version does not cover; list it under `files`"
        if self._settings["strict"]:
            self._channel.fail(f"{problem}, with the target's own package{otherwise}")
        print(f"warning: {self._settings['target']} {problem}", file=sys.stderr)


class _SourceLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, read: Callable[[Path], bytes]) -> None:
        super().__init__(name, path)
        self._read = read

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._read(Path(self.path).resolve()), self.path, "exec", dont_inherit=True)


def load(settings: Message, channel: Channel) -> Callable[..., Any]:
    code_top, working_top = map(Path, settings["tops"])
    inherited = []
    for entry in map(Path, sys.path):
        # An editable install or PYTHONPATH points into the working tree, even under an export.
        if entry.is_relative_to(working_top) and entry.name != "site-packages":
            twin = code_top / entry.relative_to(working_top)
            inherited += [str(twin)] if twin.is_dir() else []
        inherited.append(str(entry))
    sys.path[:] = dict.fromkeys([settings["import_folder"], str(Path.cwd()), *inherited])
    Guard(settings, channel)
    module_name, _, attributes = settings["target"].partition(":")
    try:
        module = importlib.import_module(module_name)
        if Path(getattr(module, "__file__", None) or "") != Path(settings["module_file"]):
            channel.fail(f"has a module name, {module_name}, that Python has taken; rename it")
        function: Any = functools.reduce(getattr, attributes.split("."), module)
    except BaseException as error:
        channel.fail("cannot be imported", describe(error, settings))
    if not callable(function):
        channel.fail("is not a function; correct its name")
    return function  # type: ignore[no-any-return]


def arguments_of(function: Callable[..., Any]) -> list[tuple[str, str, bool]]:
    """Each one's name and kind, and whether it is required."""
    try:
        taken = inspect.signature(function).parameters.values()
    except ValueError:  # A compiled function may not say what it takes.
        return [("arguments", "VAR_POSITIONAL", False)]
    return [(each.name, each.kind.name, each.default is each.empty) for each in taken]


def signs_of(error: BaseException) -> Message:
    """The classes and HTTP statuses of an exception and of its causes, and any Retry-After."""
    signs: Message = {"classes": [], "statuses": [], "retry_after": ""}
    cause: Any = error
    with suppress(Exception):  # Any attribute may be a property that raises.
        for _ in range(10):
            signs["classes"] += [kind.__name__ for kind in type(cause).__mro__]
            response = getattr(cause, "response", None)
            for holder in (cause, response):
                found = (getattr(holder, name, None) for name in ("status_code", "status", "code"))
                signs["statuses"] += [int(each) for each in found if isinstance(each, int)]
                if headers := getattr(holder, "headers", None):
                    signs["retry_after"] = str(headers.get("Retry-After") or "")
            # urllib keeps a refused connection as the `reason`.
            if not isinstance(cause := cause.__cause__ or getattr(cause, "reason", 0), Exception):
                break
    return signs


def as_json(value: Any) -> Any:
    """Documents and scores come as other libraries' objects."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, numbers.Real) and not hasattr(value, "tolist"):
        return float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    convert = getattr(value, "model_dump", None) or getattr(value, "tolist", None)
    # A list is never valid, whole or as a field, so what JSON cannot hold is refused.
    return convert() if convert else [f"a value of type {type(value).__name__}"]


def describe(error: BaseException, settings: Message) -> str:
    """The exception, with the last place in the function's files that it passed."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.filename in settings["digests"]]
    place = f" at {os.path.relpath(own[-1].filename)}:{own[-1].lineno}" if own else ""
    words = ""
    with suppress(Exception):
        words = str(error).strip()[:_LONGEST_ERROR]
    return f"{type(error).__name__}{place}" + (f": {words}" if words else "")


def as_result(value: Any, limit: int) -> Message:
    """The `text` that was returned, or any other value as `json`, if it is within `limit` bytes."""
    is_text, encoder = isinstance(value, str), json.JSONEncoder(default=as_json, ensure_ascii=False)
    parts, size = [], 0
    try:
        for part in [value] if is_text else encoder.iterencode(value):
            size += len(part[: limit + 1].encode(errors="surrogatepass"))
            if size > limit:
                return {"too_large": True}
            parts.append(part)
    except (TypeError, ValueError, RecursionError):
        parts = [json.dumps(["a value that JSON cannot hold"])]
    return {"text" if is_text else "json": "".join(parts)}


class Server:
    """Each call has a thread. If the function gives an awaitable, that runs on the one loop."""

    def __init__(self, settings: Message, channel: Channel) -> None:
        self._settings, self._channel = settings, channel
        self._calls: queue.SimpleQueue[Message | None] = queue.SimpleQueue()
        self._tasks: dict[int, asyncio.Task[Any] | None] = {}
        self._loop = asyncio.new_event_loop()

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        asyncio.set_event_loop(self._loop)
        function = load(self._settings, self._channel)
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        for _ in range(self._settings["concurrency"] - 1):
            threading.Thread(target=self._work, args=(function,), daemon=True).start()
        self._channel.send(id=0, arguments=arguments_of(function))
        # So with a concurrency of 1, a plain function stays in the thread that imported it.
        self._work(function)

    def _listen(self) -> None:
        for line in self._channel.lines:
            if "cancel" in (message := json.loads(line)):
                self._loop.call_soon_threadsafe(self._cancel, message)
            else:
                self._calls.put(message)
        # The parent has closed the pipe, or died. Exit handlers get a moment to run.
        for _ in range(self._settings["concurrency"]):
            self._calls.put(None)
        time.sleep(EXIT_SECONDS)
        os._exit(0)

    def _cancel(self, message: Message) -> None:
        task = self._tasks.get(message["cancel"])
        self._channel.send(id=message["id"], cancelled=bool(task and task.cancel()))

    def _work(self, function: Callable[..., Any]) -> None:
        while call := self._calls.get():
            started = time.perf_counter()
            try:
                value = function(*call["args"], **call["kwargs"])
                if inspect.isawaitable(value):
                    waiting = self._finish(call["id"], value)
                    value, raised = asyncio.run_coroutine_threadsafe(waiting, self._loop).result()
                    if raised is not None:
                        raise raised
                reply = as_result(value, self._settings["max_reply_bytes"])
            except BaseException as error:
                reply = {"error": describe(error, self._settings), **signs_of(error)}
            latency_ms = 1000 * (time.perf_counter() - started)
            self._channel.send(id=call["id"], latency_ms=latency_ms, **reply)

    async def _finish(self, number: int, value: Awaitable[Any]) -> tuple[Any, BaseException | None]:
        self._tasks[number] = asyncio.current_task()
        try:
            return await value, None
        except BaseException as error:  # SystemExit would otherwise stop the loop.
            return None, error
        finally:
            del self._tasks[number]


def supervise() -> None:
    """Return in a child process. This one ends all that the child started, once either side ends.

    Nothing in qa-pipeline runs after `kill -9`, and nothing in a worker that has crashed or frozen.
    """
    prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else lambda *_: None
    parent, signals, code = os.getppid(), list[int](), -signal.SIGKILL.value
    # A process that leaves the worker's group and loses its parent becomes our child.
    prctl(_PR_SET_CHILD_SUBREAPER, 1)
    usual = signal.signal(signal.SIGTERM, lambda number, _: signals.append(number))
    if not (worker := os.fork()):
        signal.signal(signal.SIGTERM, usual)
        prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # For when the supervisor itself is killed.
        return os.setpgid(0, 0)
    import psutil

    while not signals and os.getppid() == parent:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == worker:
            code = os.waitstatus_to_exitcode(status)
            break
        time.sleep(0 if ended else 0.05)
    seen: set[psutil.Process] = set()
    while descendants := set(psutil.Process().children(recursive=True)) - seen:
        seen |= descendants
        for process in descendants:
            with suppress(psutil.Error):
                process.kill()
    with suppress(OSError):
        os.killpg(worker, signal.SIGKILL)
    with suppress(ChildProcessError):
        os.waitpid(worker, 0)
    os._exit(code if code >= 0 else SIGNALLED - code)


if __name__ == "__main__":
    if sys.platform != "win32":
        supervise()
    if first_line := (to_parent := Channel()).lines.readline():
        Server(json.loads(first_line), to_parent).run()
