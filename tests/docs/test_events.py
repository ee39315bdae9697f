"""The manual's table of events says what the payloads' types do."""

import re
from pathlib import Path
from typing import get_args

from goalward._journal.events import Kind
from goalward._journal.payloads import Payload

PAGE = (Path(__file__).parents[2] / "docs/events.md").read_text()


def test_each_kind_has_the_documented_keys():
    table = PAGE.partition("| Kind | When |")[2].partition("\n\n")[0]
    rows = (line.split("|")[1:5] for line in table.splitlines()[2:])
    documented = {
        kind.strip(" `"): tuple(set(re.findall(r"`(\w+)`", keys)) for keys in (always, sometimes))
        for kind, _, always, sometimes in rows
    }
    typed = {
        get_args(kind)[0]: (data.__required_keys__ - {"scope", "call"}, data.__optional_keys__)
        for kind, data in map(get_args, get_args(Payload))
    }
    assert documented == typed
    assert typed.keys() == set(get_args(Kind))
