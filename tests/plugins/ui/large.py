"""The source of an agent with 200 actions."""

import random

ACTIONS = 200


def large_agent():
    """Two actions make each of 100 types, each from the last type and a random recent one."""
    choose, last = random.Random(1), ACTIONS // 2
    lines = ["from pydantic import BaseModel", "from goalward import action, agent, goal"]
    lines += [f"class T{n}(BaseModel): ..." for n in range(last + 1)]
    lines += ["@agent", "class Large:"]
    for n in range(1, last + 1):
        for way, cost in (("a", 1), ("b", 2)):
            other = f", y: T{choose.randint(max(0, n - 12), n - 2)}" if n > 1 else ""
            lines.append(f"    @action(cost={cost})")
            lines.append(f"    def {way}{n}(self, x: T{n - 1}{other}) -> T{n}: return T{n}()")
    return "\n".join([*lines, "    @goal", f"    def end(self, x: T{last}) -> int: return 1", ""])
