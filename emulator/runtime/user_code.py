"""Users' own modules, which travel with a run so that hosts need no shared file system."""

import importlib
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from emulator.errors import InputError

Sources: TypeAlias = Mapping[str, bytes]
"""The content of Python files, by their relative paths."""


class _Finder(ModuleFinder):
    def find_module(self, name: str, *where: Any, **more: Any) -> Any:
        try:
            return super().find_module(name, *where, **more)
        except AttributeError:  # As ModuleFinder fails on a folder without __init__.py.
            raise ImportError(name) from None


def read_sources(folder: Path, modules: Iterable[str]) -> dict[str, bytes]:
    """Read the named modules that lie in the folder, and all that they import from there."""
    folder = folder.absolute()
    finder = _Finder([str(folder)], excludes=["emulator"])
    for module in modules:
        try:
            finder.import_hook(module)
        except ImportError:
            continue  # It may be an installed one.
        except SyntaxError as error:
            raise InputError(f"{error.filename}, line {error.lineno}: {error.msg}") from None
    paths = [Path(path) for each in finder.modules.values() if (path := vars(each)["__file__"])]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write_sources(sources: Sources, folder: Path) -> None:
    for name, content in sources.items():
        path = folder / name
        if not path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"the module {name} lies outside its folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


@contextmanager
def installed(sources: Sources) -> Iterator[None]:
    """Make the modules importable for a while. The next run may bring other ones of their names."""
    if not sources:
        yield
        return
    names = {Path(name).parts[0].removesuffix(".py") for name in sources}
    with tempfile.TemporaryDirectory(prefix="gossip-emu-code-") as folder:
        write_sources(sources, Path(folder))
        earlier = _forget(names)
        sys.path.insert(0, folder)
        importlib.invalidate_caches()
        try:
            yield
        finally:
            sys.path.remove(folder)
            _forget(names)
            sys.modules.update(earlier)


def _forget(names: set[str]) -> dict[str, ModuleType]:
    loaded = [name for name in sys.modules if name.partition(".")[0] in names]
    return {name: sys.modules.pop(name) for name in loaded}
