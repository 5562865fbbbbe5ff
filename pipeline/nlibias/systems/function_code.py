"""What decides a function's answers, as far as that can be seen: its code and its settings."""

import ast
import inspect
import linecache
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from types import CodeType
from typing import Any

from nlibias.runtime.files import key_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def name_of(function: Callable[..., Any]) -> str:
    named: Any = function if hasattr(function, "__qualname__") else type(function)
    return f"{named.__module__}:{named.__qualname__}"


def identity_of(function: Any) -> str:
    """Return a hash of a function's name, its file and helpers, and the plain values bound to it.

    It is for a cache, where a needless change only costs time.
    """
    if isinstance(function, partial):
        return key_of(identity_of(function.func), *_arguments_of(function))
    function, code, settings = _parts_of(function)
    # A notebook's function has no file, and one line of a file may hold two.
    source = Path(code.co_filename) if code and Path(code.co_filename).is_file() else None
    body = code and (code.co_code, code.co_names, _settings(code.co_consts))
    helpers = _helper_modules(_parsed(source), source) if source else {}
    return key_of(name_of(function), source, body, settings, *helpers)


def code_hash(function: Any) -> str | None:
    """Return a hash of a function's code, of all that it uses from its own file, and of the
    modules beside it that those import.

    It is for a calibration, which must outlast a new comment or another version of Python. It is
    None if there is no source.
    """
    if isinstance(function, partial):
        inner = code_hash(function.func)
        return inner and key_of(inner, *_arguments_of(function))[:16]
    function, code, settings = _parts_of(function)
    if code is None:
        return None
    linecache.checkcache(code.co_filename)
    with suppress(SyntaxError):
        if used := _used_by(code, ast.parse("".join(linecache.getlines(code.co_filename)))):
            # An object's numbers, such as a count of calls, change as it works.
            fixed = settings if inspect.isfunction(function) else []
            helpers = _helper_modules(used, Path(code.co_filename)).values()
            return key_of(list(map(ast.unparse, chain(used, *helpers))), fixed)[:16]
    return None


def _parsed(file: Path) -> list[ast.AST]:
    with suppress(SyntaxError):
        return [ast.parse(file.read_bytes())]
    return []


def _helper_modules(code: list[ast.AST], file: Path) -> dict[Path, list[ast.AST]]:
    """Return the modules of the file's own folder or package that some of its code imports, and
    those that they import in turn."""
    modules, waiting = {file: code}, [file]
    for importer in waiting:  # which grows
        for node in chain.from_iterable(map(ast.walk, modules[importer])):
            for helper in _files_imported(node, importer, file):
                if helper not in modules and helper.is_file():
                    modules[helper] = _parsed(helper)
                    waiting.append(helper)
    del modules[file]
    return modules


def _files_imported(node: ast.AST, importer: Path, first: Path) -> Iterator[Path]:
    """Yield where each module that a statement names would be, if it lies beside the first file."""
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return
    level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
    outside = (folder for folder in first.parents if not (folder / "__init__.py").is_file())
    roots = [importer.parents[level - 1]] if level else [first.parent, *islice(outside, 1)]
    for root, alias in product(roots, node.names):
        parts = [part for part in f"{package}.{alias.name}".split(".") if part]
        for path in (root.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)):
            if "site-packages" not in path.parts:
                yield from (path / "__init__.py", path.with_name(f"{path.name}.py"))


def _used_by(code: CodeType, module: ast.Module) -> list[ast.AST]:
    """Return the code's own definition, and the module's statements that set the names it uses."""

    def is_own(node: ast.AST) -> bool:
        if not isinstance(node, ast.FunctionDef | ast.Lambda):
            return False
        first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
        return (first, getattr(node, "name", "<lambda>")) == (code.co_firstlineno, code.co_name)

    classes = (node for node in ast.walk(module) if isinstance(node, ast.ClassDef))
    used: list[ast.AST] = [node for node in classes if any(map(is_own, node.body))]
    used = used or list(filter(is_own, ast.walk(module)))
    unused = [(statement, _names_set_by(statement)) for statement in module.body]
    for node in used:  # which grows
        wanted = _names_in(node)
        used += [statement for statement, names in unused if names & wanted]
        unused = [(statement, names) for statement, names in unused if not names & wanted]
    return used


def _names_in(node: ast.AST) -> set[str]:
    return {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}


def _names_set_by(node: ast.AST) -> set[str]:
    """Return the names that a statement defines, imports or assigns to."""
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        return set().union(*(_names_in(target) for target in targets))
    if isinstance(node, ast.If) and "__name__" in _names_in(node.test):
        return set()  # a script's own work
    inner = (part for part in ast.iter_child_nodes(node) if not isinstance(part, ast.expr))
    return set().union(*(_names_set_by(part) for part in inner))


def _arguments_of(function: partial[Any]) -> tuple[list[str], list[str]]:
    """Return the keywords that a `partial` fixes, and the plain values among its arguments."""
    bound = [*function.args, *function.keywords.values()]
    bound += [part for each in bound if isinstance(each, dict) for part in chain(*each.items())]
    return list(function.keywords), _settings(bound)


def _parts_of(function: Any) -> tuple[Any, CodeType | None, list[str]]:
    """Return the function inside any wrappers, its code, and the plain values bound to it."""
    function = inspect.unwrap(function)
    owner = getattr(function, "__self__", function)
    cells = [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    defaults = getattr(function, "__defaults__", None) or ()
    defaults += tuple((getattr(function, "__kwdefaults__", None) or {}).values())
    bound = [owner, *cells, *defaults, *getattr(owner, "__dict__", {}).values()]
    code = getattr(function if inspect.isroutine(function) else function.__call__, "__code__", None)
    return function, code, _settings(bound)


def _settings(values: Iterable[Any]) -> list[str]:
    """Return the values that are texts, numbers or paths, and any Hugging Face model's name."""
    named = (getattr(getattr(value, "model", value), "name_or_path", value) for value in values)
    return [repr(value) for value in named if isinstance(value, str | int | float | Path)]
