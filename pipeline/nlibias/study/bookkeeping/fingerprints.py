"""Fingerprints of the code that can decide a number, so that no other edit reruns a stage.

A fingerprint covers a module and all that it imports from the source, as syntax trees. It omits

- comments, layout, docstrings and the annotations of functions;
- the text of errors and of `print`, and the modules in `_FOR_PEOPLE`;
- functions, classes, constants and settings that none of the remaining code names.

Attributes are matched as words, whatever their object, so in doubt a stage is run again.
"""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import nlibias
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of, sha256
from nlibias.runtime.plugins import module_names

SOURCE = Path(nlibias.__file__).parent.parent
# These give messages, progress lines and a record's commit, and nothing to compute with.
_FOR_PEOPLE = {f"nlibias.runtime.{name}" for name in ("errors", "git", "gpus", "progress")}
_OBJECTIVES, _SHORTCUTS = "nlibias.objectives", "nlibias.shortcuts"
_ALL_OPTIONS = "*options"  # what code uses that names none of an objective's options
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class _Silence(ast.NodeTransformer):
    """Takes out what is only there for people."""

    def visit_Expr(self, node: ast.Expr) -> Any:
        is_text = isinstance(node.value, ast.Constant)
        is_print = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) == "print"
        return None if is_text or is_print else self.generic_visit(node)

    def visit_Raise(self, node: ast.Raise) -> Any:
        if isinstance(node.exc, ast.Call):
            node.exc = node.exc.func
        return node

    def visit_arg(self, node: ast.arg) -> Any:
        node.annotation = None
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return self.generic_visit(node)


def _spelled(node: Any) -> str:
    """Spell a tree like `ast.dump`, without the empty parts that differ between Pythons."""
    if isinstance(node, list):
        return f"[{','.join(map(_spelled, node))}]"
    if isinstance(node, ast.Constant):
        return ascii(node.value)
    if isinstance(node, ast.JoinedStr):
        return f"f{_spelled([part for part in node.values if _spelled(part) != ascii('')])}"
    if not isinstance(node, ast.AST):
        return ascii(node)
    parts = [f"{key}={_spelled(v)}" for key, v in ast.iter_fields(node) if v not in (None, [])]
    return f"{type(node).__name__}({','.join(parts)})"


@dataclass(eq=False)
class _Piece:
    """A statement of a module, or a setting of one of its classes."""

    text: str
    # It counts once code that counts uses one of these. Without any, it always counts.
    defines: set[str]
    names: set[str] = field(default_factory=set)
    # Words that may reach into another module or a class: attributes, keywords and strings.
    attributes: set[str] = field(default_factory=set)
    imports: set[str] = field(default_factory=set)  # modules, and `module.name`
    inside: "_Piece | None" = None  # a setting's class


def _piece(node: ast.AST, package: str, defines: set[str], inside: _Piece | None = None) -> _Piece:
    piece = _Piece(_spelled(node), defines, inside=inside)
    for part in ast.walk(node):
        match part:
            case ast.Name(id=name):
                piece.names.add(name)
            case ast.Attribute(attr=name) | ast.Constant(value=str(name)):
                piece.attributes.add(name)
            case ast.arg(arg=name) | ast.keyword(arg=str(name)):
                piece.attributes.add(name)
            case ast.Import(names=aliases):
                piece.imports |= {alias.name for alias in aliases}
            case ast.ImportFrom(names=aliases):
                base = resolve_name("." * part.level + (part.module or ""), package)
                piece.imports |= {base, *(f"{base}.{alias.name}" for alias in aliases)}
    return piece


def _defined_by(node: ast.stmt) -> set[str]:
    """Return the names that a statement gives, if that is all that it does."""
    if isinstance(node, _Definition):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        names = [n for t in targets for n in (t.elts if isinstance(t, ast.Tuple) else [t])]
        is_call = isinstance(node.value, ast.Call) and ast.unparse(node.value.func) != "Path"
        acts = is_call and ast.unparse(targets[0]) != "__all__"
        if not acts and all(isinstance(name, ast.Name) for name in names):
            return set(map(ast.unparse, names))
    return set()


def _take_settings(node: ast.stmt, sections: set[str]) -> Iterator[tuple[str, ast.AnnAssign]]:
    """Take the fields out of each class of settings. They count apart, once code reads them."""
    for part in list(ast.walk(node)):
        if isinstance(part, ast.ClassDef) and sections & set(map(ast.unparse, part.bases)):
            sections.add(part.name)
            yield from ((part.name, s) for s in part.body if isinstance(s, ast.AnnAssign))
            part.body = [s for s in part.body if not isinstance(s, ast.AnnAssign)]


def _uses_options_whole(node: ast.AST) -> bool:
    """Return whether an objective does anything with its options but read one of them by name."""
    for parent in ast.walk(node):
        not_options = ("_", "model_")  # Private and pydantic attributes can reach every option.
        reads_one = isinstance(parent, ast.Attribute) and not parent.attr.startswith(not_options)
        hands_up = isinstance(parent, ast.Call) and ast.unparse(parent.func) == "super().__init__"
        for child in () if reads_one or hands_up else ast.iter_child_nodes(parent):
            is_name = isinstance(child, ast.Name | ast.Attribute)
            if is_name and ast.unparse(child) in ("options", "self.options"):
                return True
    return False


def _file_of(module: str, source: Path) -> Path | None:
    path = source.joinpath(*module.split("."))
    return next((p for p in (path / "__init__.py", path.with_suffix(".py")) if p.is_file()), None)


@cache
def _pieces(path: Path, content: bytes, package: str) -> list[_Piece]:
    try:
        tree = _Silence().visit(ast.parse(content))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. Correct the code.") from None
    pieces, sections = [], {"Section"}
    # Code may pass settings on all at once, without naming them.
    passes_settings_on = re.search(
        r"model_dump|\b(dict|vars)\(self\)|self\.__dict__", ast.unparse(tree)
    )
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in list(node.names):
                node.names = [alias]
                bound = {(alias.asname or alias.name).partition(".")[0]}
                pieces.append(_piece(node, package, set() if alias.name == "*" else bound))
                # A module runs when it is imported, whether or not its name is then used.
                pieces.append(_Piece("", set(), imports=pieces[-1].imports))
            continue
        settings = [] if passes_settings_on else list(_take_settings(node, sections))
        whole = _piece(node, package, _defined_by(node))
        if package == _OBJECTIVES and _uses_options_whole(node):
            whole.attributes.add(_ALL_OPTIONS)
        pieces.append(whole)
        for owner, setting in settings:
            defines = {ast.unparse(setting.target), *([_ALL_OPTIONS] if owner == "Options" else [])}
            pieces.append(_piece(setting, package, defines, whole))
            pieces[-1].text += owner
    return pieces


class _Reach:
    """The pieces that count for one root module, found by adding them until none is left."""

    def __init__(self, root: str, source: Path, whole: bool) -> None:
        self.root, self.source, self.whole = root, source, whole
        self.files: dict[str, Path] = {}
        self.pieces: dict[str, list[_Piece]] = {}
        self.counted: set[_Piece] = set()
        self.names: defaultdict[str, set[str]] = defaultdict(set)  # what each module's code uses
        self.attributes: set[str] = set()
        self._load({root})
        while new := [
            (module, piece)
            for module, pieces in self.pieces.items()
            for piece in pieces
            if piece not in self.counted and self._counts(module, piece)
        ]:
            for module, piece in new:
                self._add(module, piece)

    def _counts(self, module: str, piece: _Piece) -> bool:
        if self.whole:
            return True
        is_attribute = not piece.defines.isdisjoint(self.attributes)
        if piece.inside:
            return is_attribute and piece.inside in self.counted
        # A stage's `main` is called, and an objective or a row kind is searched for its class.
        is_entry = piece.defines == {"main"} or piece.text.startswith("ClassDef")
        if not piece.defines or (module == self.root and is_entry):
            return True
        return is_attribute or not self.names[module].isdisjoint({"*", *piece.defines})

    def _add(self, module: str, piece: _Piece) -> None:
        self.counted.add(piece)
        self.names[module] |= piece.names
        self.attributes |= piece.attributes
        self._load(piece.imports)
        if not piece.text:
            return
        through_package = piece.attributes if "nlibias" in piece.names else ()
        for imported in (*piece.imports, *(f"nlibias.{name}" for name in through_package)):
            home, _, name = imported.rpartition(".")
            if home == "nlibias" and name in nlibias.HOMES:  # a public name, imported on first use
                self._load({home := f"nlibias.{nlibias.HOMES[name]}"})
            self.names[home].add(name)

    def _load(self, imports: set[str]) -> None:
        for name in imports:
            parts = name.split(".")
            for module in (".".join(parts[: count + 1]) for count in range(len(parts))):
                if module in self.files or module in _FOR_PEOPLE:
                    continue
                if path := _file_of(module, self.source):
                    package = ".".join(path.parent.relative_to(self.source).parts)
                    self.files[module] = path
                    self.pieces[module] = _pieces(path, path.read_bytes(), package)


def fingerprint(root: str, source: Path = SOURCE, *, whole: bool = False) -> dict[str, str]:
    """Return a hash for each module that decides what the module `root` does, and each file they
    name. With `whole`, what no code names counts too.
    """
    reach, hashes = _Reach(root, source, whole), {}
    for module, path in reach.files.items():
        if kept := [p for p in reach.pieces[module] if p in reach.counted and p.text]:
            hashes[module] = key_of(*(piece.text for piece in kept))[:16]
            hashes |= _data_files(path.parent, {a for p in kept for a in p.attributes}, source)
    return dict(sorted(hashes.items()))


@cache
def code_of_package(package: str) -> dict[str, str]:
    """Return a hash for each module of a package in which modules are found by their names."""
    modules = [f"{package}.{name}" for name in module_names(package)]
    if package == _SHORTCUTS:  # A user's functions may be here, and no code names them.
        files = sorted(SOURCE.joinpath(*package.split(".")).rglob("*.py"))
        modules = [".".join(file.relative_to(SOURCE).with_suffix("").parts) for file in files]
    return {module: code_of(module, whole=package == _SHORTCUTS) for module in modules}


def code_of(module: str, *, whole: bool = False) -> str:
    """Return one short hash of a module's fingerprint."""
    return key_of(fingerprint(module, whole=whole))[:16]


def _data_files(folder: Path, names: set[str], source: Path) -> dict[str, str]:
    """Return templates, word lists and the like: what lies beside a module, and is named in it."""
    first_parts = {name.partition("/")[0] for name in names}
    return {
        path.relative_to(source).as_posix(): sha256(path)[:16]
        for path in folder.iterdir()
        if path.name in first_parts and path.suffix != ".py" and not any(path.glob("*.py"))
    }
