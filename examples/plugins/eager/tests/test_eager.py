from dataclasses import dataclass

import goalward
from goalward import Agent, UserInput, action, goal
from goalward.testing import check_planner


@dataclass
class Page:
    text: str


@dataclass
class Joke:
    text: str


@action
def from_cache(address: UserInput) -> Page | None:
    return None


@action(cost=9)
def from_origin(address: UserInput) -> Page:
    return Page(f"the page at {address.content}")


@action
def tell_joke(address: UserInput) -> Joke:
    return Joke("It leads to no goal.")


@goal
def show(page: Page) -> str:
    return page.text


def test_it_keeps_the_planner_contract() -> None:
    check_planner("eager")


def test_it_starts_every_route_at_once_and_nothing_else() -> None:
    fetcher = Agent("Fetcher", [from_cache, from_origin, tell_joke, show], planner="eager")

    run = goalward.run(fetcher, "/home")

    starts = [event.data["steps"] for event in run.events if "steps" in event.data]
    assert starts == [["from_cache", "from_origin"], ["show"]]
    assert run.result == "the page at /home"
