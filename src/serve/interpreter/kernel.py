"""A Python context: runs the code that the service sends, and keeps its variables.

It runs in the workspace, under any Python from 3.8 on. replies.h describes what it reads and
writes. With IPython, code can also use magics and IPython.display.
"""

from __future__ import annotations

import ast
import base64
import builtins
import importlib.machinery
import inspect
import io
import json
import linecache
import os
import re
import signal
import sys
import tempfile
import threading
import traceback
import types
import warnings
from typing import Any

REQUESTS, STDOUT, STDERR = 3, 4, 5
PIECE_BYTES = 4000
BACKEND = "redoubt_figures"

# The service reads JSON of up to 131072 values and 64 levels, and a result can have two such.
MOST_VALUES, MOST_DEPTH = 50000, 50
MOST_ERROR_CHARACTERS = 200000

# A result's keys, each with its media type and the method that gives it.
FORMATS = [
    ("text", "text/plain", ""),
    ("html", "text/html", "_repr_html_"),
    ("markdown", "text/markdown", "_repr_markdown_"),
    ("svg", "image/svg+xml", "_repr_svg_"),
    ("png", "image/png", "_repr_png_"),
    ("jpeg", "image/jpeg", "_repr_jpeg_"),
    ("pdf", "application/pdf", "_repr_pdf_"),
    ("latex", "text/latex", "_repr_latex_"),
    ("json", "application/json", "_repr_json_"),
    ("javascript", "application/javascript", "_repr_javascript_"),
]

mark = b""
sending = threading.RLock()
running = interrupted = False
drawn: list[Any] = []  # the figures that this piece of code has shown already


def send(kind: bytes, record: object = None, stream: int = STDOUT) -> None:
    for buffered in sys.__stdout__, sys.__stderr__:
        try:
            if buffered:
                buffered.flush()
        except (OSError, ValueError):
            pass  # the code has closed it
    data = json.dumps(record, ensure_ascii=False).encode(errors="replace")
    with sending:
        os.set_blocking(stream, True)  # a child may have changed that
        for start in range(0, len(data), PIECE_BYTES):
            end = start + PIECE_BYTES
            os.write(stream, mark + (b"+" if end < len(data) else kind) + data[start:end] + b"\n")


def as_json(value: Any) -> Any:
    """The value as plain data, or None where it is too large, or has no such form."""
    left = MOST_VALUES

    def convert(item: Any, depth: int) -> Any:
        nonlocal left
        left -= 1
        if left < 0 or depth > MOST_DEPTH:
            raise ValueError
        if isinstance(item, dict):
            return {repr(key) if "\0" in str(key) else str(key): convert(member, depth + 1)
                    for key, member in item.items()}
        if isinstance(item, (list, tuple)):
            return [convert(member, depth + 1) for member in item]
        if isinstance(item, float):
            return item if abs(item) < float("inf") else None
        if item is None or isinstance(item, (str, int)):
            return item
        if hasattr(item, "isoformat"):
            return str(item.isoformat())
        return convert(item.tolist(), depth + 1)  # NumPy's

    try:
        return convert(value, 0)
    except (AttributeError, TypeError, ValueError):
        return None


def is_instance(value: object, module: str, name: str) -> bool:
    """Imports nothing."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def send_result(bundle: dict[str, Any], main_value: Any = None) -> None:
    result = {key: bundle[media] for key, media, _ in FORMATS if bundle.get(media) is not None}
    if type(main_value) is str:
        result["text"] = repr(main_value)[1:-1]
    if isinstance(main_value, (dict, list)):
        result.setdefault("json", main_value)
    if is_instance(main_value, "pandas", "DataFrame") and main_value.size < MOST_VALUES:
        result["data"] = {name: list(column.astype(object).where(column.notna(), None))
                          for name, column in main_value.items()}
    for key, content in result.items():
        result[key] = (base64.b64encode(content).decode() if isinstance(content, bytes)
                       else as_json(content))
    result = {key: content for key, content in result.items() if content is not None}
    send(b"V", {**result, "is_main_result": main_value is not None})


def send_error(error: BaseException | None) -> None:
    """The traceback starts at the code's first frame."""
    if error is None:
        return
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals is not vars(sys.modules["__main__"]):
        frames = frames.tb_next
    text = "".join(traceback.format_exception(type(error), error, frames))
    try:
        value = str(error)
    except Exception:
        value = ""
    send(b"E", {"name": type(error).__name__, "value": value[:MOST_ERROR_CHARACTERS],
                "traceback": text[-MOST_ERROR_CHARACTERS:]})


def draw(figure: Any) -> bytes:
    png = io.BytesIO()
    drawn.append(figure)
    figure.savefig(png, format="png", bbox_inches="tight")
    return png.getvalue()


def show_figures(*_: object, **__: object) -> None:
    """This is pyplot.show(), and follows each piece of code. As in a notebook, it closes them."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if not pyplot or not pyplot.get_fignums() or BACKEND not in pyplot.get_backend():
        return
    try:
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            if figure not in drawn and figure.get_children()[1:]:
                send_result({"text/plain": repr(figure), "image/png": draw(figure)})
    finally:
        pyplot.close("all")


def adapt_matplotlib(module: Any) -> None:
    """Gives it our backend. MPLBACKEND would break child processes."""
    if "MPLBACKEND" in os.environ:
        return
    backend = sys.modules[BACKEND] = types.ModuleType(BACKEND)
    agg = importlib.import_module("matplotlib.backends.backend_agg")
    vars(backend).update({key: value for key, value in vars(agg).items()
                          if not key.startswith("__")}, show=show_figures)
    module.rcParams["backend"] = "module://" + BACKEND


def adapt_pillow(module: Any) -> None:
    """An image's show() would look for a desktop's viewer."""
    def show(image: object, **_: object) -> bool:
        vars(builtins)["display"](image)
        return True

    module.register(types.SimpleNamespace(show=show), 0)


class AdaptingFinder:
    """Adapts a library once the code imports it."""

    ADAPTERS = {"matplotlib": adapt_matplotlib, "PIL.ImageShow": adapt_pillow}

    def find_spec(self, name: str, path: Any, target: Any = None) -> Any:
        if name not in self.ADAPTERS:
            return None
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path)
        if not spec or not spec.loader:
            return None
        load = spec.loader.exec_module

        def load_and_adapt(module: Any) -> None:
            load(module)
            self.ADAPTERS[name](module)

        spec.loader.exec_module = load_and_adapt
        return spec


def dedent(code: str) -> str:
    """Takes the first statement's indentation off each line that has it, as IPython does."""
    first = re.search(r"^([ \t]*)[^\s#]", code, re.MULTILINE)
    return re.sub("(?m)^" + first[1], "", code) if first and first[1] else code


class PlainShell:
    def __init__(self) -> None:
        self.main = sys.modules["__main__"] = types.ModuleType("__main__")
        self.loop: Any = None
        vars(builtins)["display"] = self.display

    def bundle(self, value: Any) -> dict[str, Any]:
        bundle: dict[str, Any] = {"text/plain": repr(value)}
        if is_instance(value, "matplotlib.figure", "Figure"):
            return {**bundle, "image/png": draw(value)}
        for _, media, method in FORMATS:
            content = getattr(value, method)() if hasattr(type(value), method) else None
            bundle.setdefault(media, content[0] if isinstance(content, tuple) else content)
        return bundle

    def display(self, *values: object) -> None:
        for value in values:
            send_result(self.bundle(value))

    def evaluate(self, tree: Any, name: str, mode: str) -> Any:
        code = compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        value = eval(code, vars(self.main))
        if not code.co_flags & inspect.CO_COROUTINE:
            return value
        self.loop = self.loop or importlib.import_module("asyncio").new_event_loop()
        task = self.loop.create_task(value)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()

    def run(self, code: str, count: int) -> None:
        code, name = dedent(code), f"<code {count}>"
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        tree = ast.parse(code, name)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        self.evaluate(tree, name, "exec")
        if isinstance(last, ast.Expr):
            value = self.evaluate(ast.Expression(last.value), name, "eval")
            if value is not None and not code.rstrip().endswith(";"):
                vars(self.main)["_"] = value
                send_result(self.bundle(value), value)


class IPythonShell:
    def __init__(self) -> None:
        core: Any = importlib.import_module("IPython.core.interactiveshell")

        class Hook(core.DisplayHook):  # type: ignore[misc]
            def __call__(self, value: object = None) -> None:
                if value is not None and not self.quiet():
                    self.update_user_ns(value)
                    bundle = self.compute_format_data(value)[0]
                    if bundle:
                        send_result(bundle, value)

        class Publisher(core.DisplayPublisher):  # type: ignore[misc]
            def publish(self, data: dict[str, Any], *_: object, **__: object) -> None:
                send_result(data)

            def clear_output(self, wait: bool = False) -> None:
                pass

        class Shell(core.InteractiveShell):  # type: ignore[misc]
            system = core.InteractiveShell.system_raw
            ask_exit = staticmethod(sys.exit)

            def showtraceback(self, *_: object, **__: object) -> None:
                send_error(sys.exc_info()[1])

            showsyntaxerror = showindentationerror = showtraceback

            def enable_gui(self, gui: object = None) -> None:
                pass

        config = importlib.import_module("traitlets.config").Config(
            HistoryManager={"enabled": False})
        self.shell = Shell.instance(config=config, ipython_dir=tempfile.mkdtemp(prefix="ipython"),
                                    displayhook_class=Hook, display_pub_class=Publisher)
        self.shell.run_line_magic("colors", "nocolor")
        self.shell.display_formatter.formatters["image/png"].for_type_by_name(
            "matplotlib.figure", "Figure", draw)
        warnings.filterwarnings("ignore", "To exit: use")

    def run(self, code: str, count: int) -> None:
        self.shell.run_cell(code, store_history=True)


def open_shell() -> PlainShell | IPythonShell:
    """An IPython that is broken must not keep Python from running."""
    try:
        return IPythonShell()
    except Exception:
        return PlainShell()


def on_interrupt(*_: object) -> None:
    """One that comes just before its code begins must still stop it."""
    global interrupted
    interrupted = True
    if running:
        raise KeyboardInterrupt


def attempt(step: Any, *arguments: object) -> None:
    global running
    pid = os.getpid()
    try:
        try:
            running = True
            if interrupted and arguments:
                raise KeyboardInterrupt
            step(*arguments)
        finally:
            running = False
            signal.signal(signal.SIGINT, on_interrupt)
    except BaseException as error:
        if os.getpid() == pid:
            send_error(error)
    if os.getpid() != pid:
        os._exit(0)  # the code has forked, and only one process may read the requests


def run(shell: PlainShell | IPythonShell, request: dict[str, Any], count: int) -> None:
    before = {name: os.environ.get(name) for name in request["env"]}
    os.environ.update(request["env"])
    send(b"N", {"execution_count": count})
    importlib.invalidate_caches()  # a module may have been written or installed meanwhile
    attempt(shell.run, request["code"], count)
    attempt(show_figures)
    drawn.clear()
    for name, value in before.items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value


def serve() -> None:
    global mark, interrupted
    signal.signal(signal.SIGINT, on_interrupt)
    for descriptor in REQUESTS, STDOUT, STDERR:
        os.set_inheritable(descriptor, False)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", line_buffering=True)
    sys.modules["redoubt_kernel"] = sys.modules["__main__"]
    sys.meta_path.insert(0, AdaptingFinder())
    shell = open_shell()
    sys.argv, sys.path[0], count = [""], "", 0
    for line in open(REQUESTS, "rb"):
        try:
            request = json.loads(line)
        except ValueError:
            continue
        if "mark" in request:
            mark, interrupted = b"\xff" + request["mark"].encode(), False
        else:
            count += 1
            run(shell, request, count)
        for descriptor in STDOUT, STDERR:
            send(b"R" if "mark" in request else b"D", stream=descriptor)


if __name__ == "__main__":
    serve()
