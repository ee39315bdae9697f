"""The public interface as text: names, signatures, hooks and commands.

`python -m tests.packaging.surface` writes it to surface.txt. The text leaves out annotations and
the private modules that things live in, so it is the same on every Python and after any move.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import re
import textwrap
from functools import cached_property
from pathlib import Path
from typing import Literal, Unpack, get_args, get_origin, get_overloads

import typer
from pydantic import BaseModel

from goalward._cli.app import app
from goalward._registry import hooks

REPOSITORY = Path(__file__).parents[2]
PINNED = Path(__file__).with_name("surface.txt")
MODULES = [
    "goalward",
    "goalward.commands",
    "goalward.engines",
    "goalward.extending",
    "goalward.planning",
    "goalward.serving",
    "goalward.testing",
    "goalward.views",
    *sorted(path.parent.name for path in REPOSITORY.glob("pl*/*/src/*/__init__.py")),
]
# Users may name these, but only Goalward makes them, so their constructors are no promise.
ONLY_HANDED = {
    *("Chart", "Export", "Goal", "Output", "Reach", "Run", "SubagentFailed", "WaitFor"),
    *("Entry", "Outline", "Parameter", "Signature", "Step"),
    *("CallView", "DecisionView", "RunView", "StepView", "TryView", "ValueView"),
}
PROTOCOLS = {"__aenter__", "__aiter__", "__await__", "__call__", "__enter__", "__iter__"}


def render():
    exported = {
        f"{module.__name__}.{name}": getattr(module, name)
        for module in map(importlib.import_module, MODULES)
        for name in sorted(module.__all__)
    }
    specs = {name: spec for name, spec in sorted(vars(hooks).items()) if name[:9] == "goalward_"}
    lines = [line for name, value in exported.items() for line in _described(name, value)]
    lines += [f"hook {name}{_signature(spec)}" for name, spec in specs.items()]
    for cls in handed_types([*exported.values(), *specs.values()]):
        lines += _members(f"handed {cls.__name__}", cls)
    lines += _command("goalward", typer.main.get_command(app))
    return "".join(f"{line}\n" for line in lines)


def handed_types(public):
    """The classes that public names give or hold, but that no public module exports."""
    found, pending = {}, list(public)
    while pending:
        value = pending.pop()
        parts = _own(value).values() if inspect.isclass(value) else [value]
        for cls in (cls for part in parts for cls in _classes_in(_type_given_by(part))):
            if not any(cls is each for each in public) and cls not in found.values():
                found[cls.__name__] = cls
                pending.append(cls)
    return [found[name] for name in sorted(found)]


def _is_ours(cls):
    return inspect.isclass(cls) and re.match(r"goalward(_|\.|$)", cls.__module__)


def _classes_in(annotation):
    parts = annotation if isinstance(annotation, list) else get_args(annotation)
    own = [cls for cls in [get_origin(annotation) or annotation] if _is_ours(cls)]
    return own + [cls for part in parts for cls in _classes_in(part)]


@dataclasses.dataclass
class _Attribute:
    annotation: object = None


def _type_given_by(member):
    if isinstance(member, _Attribute):
        return member.annotation
    return member.__annotations__.get("return") if inspect.isfunction(member) else None


def _own(cls):
    """A class's public members, less those that a library defines: a function or an attribute."""
    members = {}
    for base in filter(_is_ours, reversed(cls.__mro__)):
        members |= {name: _Attribute() for name in _set_on_self(base)}
        members |= {name: _member(value) for name, value in vars(base).copy().items()}
        members |= {name: _Attribute(hint) for name, hint in inspect.get_annotations(base).items()}
    foreign = {name for base in cls.__mro__ if not _is_ours(base) for name in vars(base)}
    foreign -= PROTOCOLS
    public = (name for name in members if name in PROTOCOLS or not name.startswith("_"))
    return {name: members[name] for name in sorted(public) if name not in foreign}


def _member(value):
    if isinstance(value, property | cached_property):
        return _Attribute(_type_given_by(getattr(value, "fget", None) or value.func))
    value = getattr(value, "__func__", value)
    return value if inspect.isfunction(value) else _Attribute()


def _set_on_self(cls):
    methods = [m for name, m in vars(cls).items() if name in ("__init__", "__post_init__")]
    written = [m for m in methods if Path(m.__code__.co_filename).is_relative_to(REPOSITORY)]
    for method in written:
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(method)))):
            is_set = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if is_set and ast.unparse(node.value) == "self":
                yield node.attr


def _described(name, value):
    if inspect.isfunction(value):
        return [_function(name, value)]
    if not _is_ours(value):
        return [name]
    bases = [b.__name__ for b in value.__mro__[1:] if issubclass(b, Exception) or b is tuple]
    kind = f" extends {bases[0]}" if bases else ""
    if issubclass(value, enum.Enum):
        return [name, *_members(name, value)]
    return [f"{name}{_constructor(value)}{kind}", *_members(name, value)]


def _constructor(cls):
    if cls.__name__ in ONLY_HANDED or getattr(cls, "_is_protocol", False):
        return ""
    for base in filter(_is_ours, cls.__mro__):
        if maker := vars(base).get("__init__") or vars(base).get("__new__"):
            return _signature(getattr(maker, "__func__", maker), skip=1)
    if issubclass(cls, BaseModel):
        cls.model_rebuild()  # A deferred model has no signature until it is built.
        return _signature(cls)
    return ""


def _members(prefix, cls):
    values = cls.__members__ if issubclass(cls, enum.Enum) else {}
    yield from (f"{prefix}.{name} = {member.value!r}" for name, member in values.items())
    for name, member in _own(cls).items():
        if inspect.isfunction(member):
            is_static = isinstance(inspect.getattr_static(cls, name), staticmethod)
            yield _function(f"{prefix}.{name}", member, skip=0 if is_static else 1)
        elif get_origin(member.annotation) is Literal:
            yield from (f"{prefix}.{name} may be {each!r}" for each in get_args(member.annotation))
        elif name not in values:
            yield f"{prefix}.{name}"


def _function(name, function, skip=0):
    """An overloaded function is shown as its callers see it."""
    forms = dict.fromkeys(_signature(f, skip) for f in get_overloads(function) or [function])
    return name + " or ".join(forms) + " async" * inspect.iscoroutinefunction(function)


class _Shown(str):
    __repr__ = str.__str__


def _signature(function, skip=0):
    parameters = []
    for parameter in list(inspect.signature(function).parameters.values())[skip:]:
        if get_origin(parameter.annotation) is Unpack:
            keys = get_args(parameter.annotation)[0].__annotations__
            kind = parameter.KEYWORD_ONLY
            parameters += [inspect.Parameter(key, kind, default=_Shown("...")) for key in keys]
        elif parameter.kind is not parameter.KEYWORD_ONLY or not parameter.name.startswith("_"):
            default = (
                parameter.empty
                if parameter.default is parameter.empty
                else _shown(parameter.default)
            )
            parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(parameters))


def _shown(default):
    if isinstance(default, enum.Enum):
        return _Shown(f"{type(default).__name__}.{default.name}")
    return _Shown(getattr(default, "__name__", None) or re.sub(r" at 0x\w+", "", repr(default)))


def _command(path, command):
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield " ".join(["command", path, *map(_argument, arguments)])
    flags = (_flag(p) for p in command.params if p not in arguments)
    yield from (f"command {path} {flag}" for flag in sorted(flags))
    if hasattr(command, "list_commands"):
        context = typer.Context(command)
        for name in sorted(command.list_commands(context)):
            yield from _command(f"{path} {name}", command.get_command(context, name))


def _argument(argument):
    text = argument.name.upper() + "..." * (argument.nargs == -1)
    return text if argument.required else f"[{text}]"


def _flag(flag):
    words = ["/".join([*flag.opts, *flag.secondary_opts])]
    if not flag.is_flag:
        words.append("VALUE" + "..." * flag.multiple)
    if flag.required:
        words.append("(required)")
    elif flag.default is not None and flag.default is not False:
        words.append(f"(default {flag.default})")
    return " ".join(words)


if __name__ == "__main__":
    PINNED.write_text(render(), "utf-8", newline="\n")
