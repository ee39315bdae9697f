import socket
from dataclasses import dataclass

import pytest

from goalward import Agent, Ai, All, Platform, RunSubagent, ToolGroup, UserInput, goal
from tests.core.kit import aim, check, models, step

In, A, B, Out = models("In A B Out")
MAKE, FINISH = step("make", [In], A), aim("finish", [A], Out)


class Special(A):
    pass


@dataclass
class Live:
    connection: socket.socket


def faults(agent, *inputs, **options):
    platform = Platform(tool_groups=[ToolGroup("git", [])])
    agent = Agent("T", agent) if isinstance(agent, list) else agent
    return [str(f) for f in platform.check(agent, *inputs, **options) if f.level != "info"]


def handing_to(child):
    @goal
    def hand_over(given: In) -> RunSubagent[A]:
        return RunSubagent(child, A)

    return hand_over


SOUND = {
    "a chain": [MAKE, FINISH],
    "two routes": [MAKE, step("other", [In], A), FINISH],
    "a subclass": [step("make", [In], Special), FINISH],
    "a result that may be None": [step("make", [In], A | None), FINISH],
    "a goal for each branch": [step("make", [In], A | B), FINISH, aim("other", [B], Out)],
    "a goal that takes either": [step("make", [In], A | B), aim("finish", [A | B], Out)],
    "a goal that returns either": [aim("finish", [In], A | B)],
    "a loop": [step("turn", [A], A | B, max_runs=3), aim("finish", [B], Out)],
    "gathering": [MAKE, step("other", [In], A), aim("finish", [All[A]], Out)],
    "half of a tuple": [step("make", [In], tuple[A, B]), FINISH],
    "a flag": [step("log_in", [], None, post="ready"), aim("finish", [In], Out, pre="ready")],
    "a value that only a condition reads": [
        MAKE,
        check("fine", [A], bool),
        aim("finish", [In], Out, pre="fine"),
    ],
    "names": [step("make", [In], str, output="text"), aim("finish", {"text": str}, Out)],
    "an optional model": [aim("finish", [In, Ai | None], Out)],
    "a tool group": [aim("finish", [In], Out, tool_groups=["git"])],
    "a child that is asked for a type": [handing_to(Agent("Child", [MAKE]))],
    "a subagent": Agent("T", [FINISH], subagents=[Agent("Child", [aim("make", [In], A)])]),
}


@pytest.mark.parametrize("agent", SOUND.values(), ids=SOUND)
def test_a_sound_agent_raises_no_alarm(agent):
    assert faults(agent) == []


def test_a_branch_that_is_asked_for_leads_somewhere():
    assert faults([step("make", [In], A | B)], goal=A | B) == []


FAULTY = {
    "error: T.finish is unreachable: finish needs B, which nothing makes": [
        MAKE,
        aim("finish", [A, B], Out, inputs=[In]),
    ],
    "finish needs both fine and not fine": [
        check("fine", [In], bool),
        aim("finish", [In], Out, pre=["fine", "not fine"]),
    ],
    "needs the flag ready, which is never set before it": [
        step("make", [In], A, pre="ready"),
        aim("finish", [A], Out, post="ready"),
    ],
    "warning: T.spare is unused: no goal needs B": [MAKE, step("spare", [In], B), FINISH],
    "warning: The condition T.fine is unused": [MAKE, check("fine", [A], bool), FINISH],
    "warning: T.make may return B, which leads nowhere": [step("make", [In], A | B), FINISH],
    'warning: T.make is left out: no model is set for the role "fast"': [
        step("make", [In, Ai], A, model="fast"),
        FINISH,
    ],
    "error: T.finish is unreachable with make left out": [step("make", [In, Ai], A), FINISH],
    "no tool group named gti": [aim("finish", [In], Out, tool_groups=["gti"])],
    "error: T lacks its planner": Agent("T", [FINISH], planner="absent"),
    "error: T has no @goal": [MAKE],
    "error: T.finish can't return its result": [aim("finish", [In], Live)],
    "warning: Child.make is left out": [handing_to(Agent("Child", [aim("make", [In, Ai], A)]))],
}


@pytest.mark.parametrize(("message", "agent"), FAULTY.items(), ids=FAULTY)
def test_a_fault_is_reported(message, agent):
    assert message in "\n".join(faults(agent))


def test_a_missing_model_is_no_error_where_another_route_exists():
    (only,) = faults([MAKE, step("think", [In, Ai], A), FINISH])
    assert only.startswith("warning: T.think is left out")


def test_the_inputs_that_nothing_makes_are_listed_and_given_ones_are_checked():
    agent = Agent("T", [MAKE, aim("finish", [A, UserInput], Out)])
    (only,) = Platform().check(agent)
    assert only.level == "info"
    assert "starts from In and UserInput, which nothing makes" in only.message
    assert faults(agent, In(), "text") == []
    assert faults(agent, "text")[0].startswith("error: T.finish is unreachable: make needs In")
