"""The causes that a run records for the page, where a planner gives up for its own reason."""

from dataclasses import dataclass

import goalward
from goalward import Agent, Ai, action, condition, goal
from goalward_patterns import Loop, Voting


@dataclass
class Guess:
    size: int


@action(max_runs=2)
def improve(guess: Guess) -> Guess:
    return Guess(guess.size + 1)


@action
def audit(guess: Guess) -> None:
    raise ValueError("no auditor\nuntil Monday")


@condition
def close(guess: Guess) -> bool:
    return guess.size > 9


@goal
def report(guess: Guess) -> str:
    return "done"


def roots(run):
    return [cause for cause in run.events[-1].data["causes"] if cause["is_root"]]


def test_a_loop_that_runs_out_blames_its_condition():
    run = goalward.run(Agent("A", [improve, close, report], planner=Loop(until="close")), Guess(1))

    text = "report was not started, and close is false"
    assert run.explain().splitlines()[1] == f"  {text}"
    [cause] = roots(run)
    assert (cause["step"], cause["text"], cause["condition"]) == ("report", text, "close")


def test_a_step_that_halts_a_sequence_is_one_cause_however_long_its_error():
    run = goalward.run(Agent("A", [audit, report], planner="sequence", read_only=True), Guess(1))

    assert run.explain().splitlines()[1] == "  report was not started"
    [cause] = roots(run)
    assert (cause["step"], cause["text"].splitlines()[1]) == ("audit", "  until Monday")


def test_a_voter_that_is_left_out_is_why_there_is_no_quorum():
    @action
    def count(size: int) -> Guess:
        return Guess(size)

    @action
    async def ask(size: int, ai: Ai) -> Guess:
        return await ai.create(Guess, "Guess")

    run = goalward.run(Agent("A", [count, ask, report], planner=Voting(quorum=2)), {"size": 1})

    assert [cause["step"] for cause in roots(run)] == ["ask"]
    assert "did not choose" not in run.explain()
