"""Names for the classes that notes refer to. A name is only looked for among loaded classes."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from itertools import count
from threading import Lock
from typing import Any

from goalward._declarations.errors import NotFound

_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
_NAMING = Lock()


def class_name(cls: type) -> str:
    """A class's module and name, with a number if another class in this process had those first."""
    if cls not in _NAMES:
        with _NAMING:
            full = f"{cls.__module__}:{cls.__qualname__}"
            names = (f"{full}#{number}" if number > 1 else full for number in count(1))
            _NAMES[cls] = next(name for name in names if _CLASSES.setdefault(name, cls) is cls)
    return _NAMES[cls]


def find_class(name: str, candidates: Callable[[], Iterable[type]]) -> type:
    """The class that `class_name` named, here or in another process."""
    if name not in _CLASSES:
        module, _, own = name.partition("#")[0].partition(":")
        namesakes = {cls for cls in candidates() if cls.__qualname__ == own}
        # A script is `__main__` to one process, and has its file's name in another.
        found = current({cls for cls in namesakes if cls.__module__ == module} or namesakes)
        if not found:
            raise NotFound(
                f"A stored value holds a {own} from {module}, and no such class is loaded. "
                "Import it at the top of the agent's module."
            )
        if len(found) > 1:
            raise NotFound(f"Several loaded classes are named {own}. Rename all but one.")
        _CLASSES[name] = found.pop()
    return _CLASSES[name]


def subclasses(cls: type) -> Iterator[type]:
    """The loaded subclasses of a class, at any depth."""
    direct: list[type] = type.__subclasses__(cls)
    for subclass in direct:
        yield subclass
        yield from subclasses(subclass)


def current(classes: set[type]) -> set[type]:
    """Some classes, less those that were replaced, in a notebook or by `dataclass(slots=True)`."""
    places = {(cls.__module__, cls.__qualname__) for cls in classes}
    if len(places) != 1:
        return classes
    [(module, name)] = places
    bound: Any = reduce(
        lambda at, step: getattr(at, step, None), name.split("."), sys.modules.get(module)
    )
    slotted = {cls for cls in classes if "__slots__" in vars(cls)}
    return {cls for cls in classes if cls is bound} or slotted or classes
