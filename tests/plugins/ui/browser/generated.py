"""Random types, each with values, and with how a person would enter those in its form."""

from dataclasses import dataclass
from itertools import count

from tests.plugins.ui.browser.tab import button, field, group

PRELUDE = """
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from goalward import UserInput, WaitFor, action, agent, goal

class Size(Enum):
    SMALL = "s"
    LARGE = 2
"""

UID = "12345678-1234-5678-1234-567812345678"


@dataclass(frozen=True)
class Leaf:
    """`samples` has what is typed or chosen, and the Python that it should come to."""

    source: str
    title: str
    samples: tuple
    is_menu: bool = False

    def sample(self, random):
        typed, python = random.choice(self.samples)

        async def enter(scope, label, is_bare=False):
            control = field(scope, label)
            await (control.select_option(label=typed) if self.is_menu else control.fill(typed))

        return python, enter


def _texts(*texts):
    return tuple((text, repr(text)) for text in texts)


def _numbers(*texts, wrap="{}"):
    return tuple((text, wrap.format(text)) for text in texts)


TEXT = Leaf("str", "Text", _texts("2030-01-31", "12", " é\n<b> ", "null", "true"))
WHOLE = Leaf("int", "Whole number", _numbers("12", "0", "-9007199254740993"))
DAY = Leaf("date", "Date", (("2030-01-31", "date(2030, 1, 31)"),))
SIZE = Leaf("Size", "Size", (("SMALL (s)", "Size.SMALL"), ("LARGE (2)", "Size.LARGE")), True)
LEAVES = [
    TEXT,
    WHOLE,
    DAY,
    SIZE,
    Leaf("float", "Number", _numbers("12", "12.50", "-1e-7", wrap="float({})")),
    Leaf("Decimal", "Decimal", _numbers("12", "0.100000000000000000010", wrap="Decimal('{}')")),
    Leaf("bool", "Yes / No", (("Yes", "True"), ("No", "False")), True),
    Leaf("Literal['a', 7]", "a / 7", (("a", "'a'"), ("7", "7")), True),
    Leaf("time", "Time", (("09:30:15", "time(9, 30, 15)"),)),
    Leaf("timedelta", "Duration", (("PT30M", "timedelta(minutes=30)"),)),
    Leaf("datetime", "Date and time", (("2030-01-31T00:00", "datetime(2030, 1, 31)"),)),
    Leaf("UUID", "UUID", ((UID, f"UUID('{UID}')"),)),
]


def _within(scope, label, is_bare):
    return scope if is_bare else group(scope, label)


class Optional:
    def __init__(self, inner):
        self.inner, self.source = inner, f"{inner.source} | None"

    def sample(self, random):
        python, enter_inner = self.inner.sample(random)
        is_none = random.random() < 0.3

        async def enter(scope, label, is_bare=False):
            if not isinstance(self.inner, Leaf):
                await scope.get_by_role("checkbox", name=label, exact=True).set_checked(not is_none)
                scope = group(scope, label)
            elif is_none:
                control = field(scope, label)
                await (control.select_option("") if self.inner.is_menu else control.fill(""))
            if not is_none:
                await enter_inner(scope, label, True)

        return "None" if is_none else python, enter


class Union:
    def __init__(self, members):
        self.members, self.source = members, " | ".join(member.source for member in members)

    def sample(self, random):
        member = random.choice(self.members)
        python, enter_member = member.sample(random)

        async def enter(scope, label, is_bare=False):
            scope = _within(scope, label, is_bare)
            await field(scope, f"Kind of {label}").select_option(label=member.title)
            await enter_member(scope, label, True)

        return python, enter


class Rows:
    """A list, or with a `key`, a dict."""

    def __init__(self, item, key=None):
        self.item, self.key = item, key
        self.source = f"dict[{key.source}, {item.source}]" if key else f"list[{item.source}]"

    def sample(self, random):
        items = [self.item.sample(random) for _ in range(random.randint(0, 2))]
        keys = random.sample(self.key.samples, len(items)) if self.key else ()

        async def enter(scope, label, is_bare=False):
            scope = _within(scope, label, is_bare)
            for at, (_, enter_item) in enumerate(items):
                await button(scope, f"Add to {label}").click()
                if keys:
                    await field(scope, f"{label} {at + 1} key").fill(keys[at][0])
                await enter_item(scope, f"{label} {at + 1}{' value' * bool(keys)}")

        if not self.key:
            return f"[{', '.join(python for python, _ in items)}]", enter
        pairs = (f"{key[1]}: {item[0]}" for key, item in zip(keys, items, strict=True))
        return f"{{{', '.join(pairs)}}}", enter


class Pair:
    def __init__(self, first, second):
        self.parts, self.source = (first, second), f"tuple[{first.source}, {second.source}]"

    def sample(self, random):
        parts = [part.sample(random) for part in self.parts]

        async def enter(scope, label, is_bare=False):
            for at, (_, enter_part) in enumerate(parts, 1):
                await enter_part(_within(scope, label, is_bare), f"{label} {at}")

        return f"({parts[0][0]}, {parts[1][0]})", enter


class Record:
    """`fields` has each name with its type and any default. A default may be left as it is."""

    def __init__(self, name, base, fields):
        self.source = self.title = name
        self.base, self.fields = base, fields

    def definition(self):
        heads = {"dataclass": f"@dataclass(kw_only=True)\nclass {self.source}:"}
        lines = [heads.get(self.base, f"class {self.source}({self.base}):")]
        for name, type, default in self.fields:
            maker = "field" if self.base == "dataclass" else "Field"
            is_made = self.base == "dataclass" or name[-1] in "02468"
            written = f"{maker}(default_factory=lambda: {default})" if is_made else default
            lines.append(f"    {name}: {type.source}{f' = {written}' * bool(default)}")
        return "\n".join(lines)

    def sample(self, random):
        given, entries = [], []
        for name, type, default in self.fields:
            python, enter_field = type.sample(random)
            is_single = isinstance(getattr(type, "inner", type), Leaf)
            is_left = default and not (is_single and random.random() < 0.5)
            given.append(f"{name}={default if is_left else python}")
            entries += [] if is_left else [(name, enter_field)]

        async def enter(scope, label, is_bare=False):
            for name, enter_field in entries:
                await enter_field(_within(scope, label, is_bare), name)

        return f"{self.source}({', '.join(given)})", enter


class Types:
    """Each union of records has twins, which differ only in their names."""

    def __init__(self, random):
        self.random, self.records, self._numbers = random, [], count()

    def record(self, depth, size=None):
        random, fields = self.random, []
        base = random.choice(["BaseModel", "BaseModel", "dataclass", *["TypedDict"] * (not size)])
        for _ in range(size or random.randint(1, 2)):
            type = self.any(depth - 1)
            has_default = base != "TypedDict" and random.random() < 0.3
            fields.append((f"f{next(self._numbers)}", type, has_default and type.sample(random)[0]))
        return self._named(base, fields)

    def any(self, depth):
        random = self.random
        kinds = ["leaf", "union", "union", "optional", "list", "dict", "pair", "record"]
        match random.choice(kinds) if depth > 0 else "leaf":
            case "union":
                return self._union(depth)
            case "optional":
                inner = self.any(depth - 1)
                return inner if isinstance(inner, Optional) else Optional(inner)
            case "list":
                return Rows(self.any(depth - 1))
            case "dict":
                return Rows(self.any(depth - 1), random.choice([TEXT, WHOLE]))
            case "pair":
                return Pair(self.any(depth - 1), self.any(depth - 1))
            case "record":
                return self.record(depth)
        return random.choice(LEAVES)

    def _union(self, depth):
        if self.random.random() < 0.5:
            return Union(self.random.sample(LEAVES, 3))
        first = self.record(depth, size=1)
        return Union([first, self._named(first.base, first.fields), self.random.choice(LEAVES)])

    def _named(self, base, fields):
        self.records.append(Record(f"R{next(self._numbers)}", base, fields))
        return self.records[-1]


def module_for(types, wholes):
    """For each whole, an agent that starts from one and an agent that asks for one."""
    agents = (
        f"""
@agent
class Take{whole.source}:
    @goal
    def tell(self, given: {whole.source}) -> str:
        return repr(given)

@agent
class Ask{whole.source}(Take{whole.source}):
    @action
    def ask(self, text: UserInput) -> WaitFor[{whole.source}]:
        return WaitFor.form({whole.source}, "Which?")
"""
        for whole in wholes
    )
    return "\n\n".join([PRELUDE, *(record.definition() for record in types.records), *agents])
