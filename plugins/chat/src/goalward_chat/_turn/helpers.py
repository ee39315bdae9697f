"""Requests that only make a kept value for another, as signing in does."""

from goalward import Status
from goalward_chat._memory import Request
from goalward_chat._turn.reasons import reasons, unmet
from goalward_chat._turn.standing import Standing
from goalward_chat._turn.state import TurnState
from goalward_chat._turn.telling import reason_text


def helper_for(turn: TurnState, request: Request, standing: Standing) -> Request | None:
    """A request for a kept value that this one lacks, if that is the way to go on."""
    offers, is_stuck = turn.setup.offers, standing.run.status is Status.STUCK
    if not (offers.keeps and (is_stuck or standing.forms)):
        return None
    for kept in unmet(standing, request.goal, turn.held, offers.keeps):
        maker = offers.maker_of(kept, request.agent)
        if maker is None or kept in request.sought:
            continue
        if is_stuck:
            is_wanted = maker != request.agent or _is_untold(turn, request, standing)
        else:
            is_wanted = _is_put_off(turn, request, standing, kept)
        if is_wanted:
            request.sought.append(kept)
            helper = turn.new_request(maker, kept, request.title)
            helper.serves, helper.sought = request.id, list(request.sought)
            helper.is_early = not is_stuck
            for name in (name for name in turn.useful(helper) if name in request.drafts):
                helper.drafts[name] = request.drafts.pop(name)
                helper.drafts[name].is_sent = False
            return helper
    return None


def hand_back(turn: TurnState, helper: Request, served: Request) -> None:
    """Return the drafts of a helper that has failed, for the person to correct."""
    asks = turn.setup.offers.asks
    if not helper.is_early:
        for name, draft in helper.drafts.items():
            served.drafts[name], draft.is_sent = draft, False
    elif first := next((name for name in asks if name in helper.drafts), None):
        # The served run would only find the same fault later, so ask again now.
        served.drafts[first], served.sought = asks[first].blank(), []
        served.drafts[first].sent = {}


def _is_untold(turn: TurnState, request: Request, standing: Standing) -> bool:
    """Whether there is a reason that can't be given until the person is known."""
    has_one = bool(reasons(standing, request.goal, turn.held))
    return has_one and not reason_text(turn, request, standing)


def _is_put_off(turn: TurnState, request: Request, standing: Standing, kept: str) -> bool:
    """Whether a run has all that it needs to make a kept value, but waits for other answers first.

    A planner starts nothing on a guess. The value is the whole conversation's, though, and a wrong
    sign-in should be heard of at once.
    """
    root, route = standing.view.root, standing.performer.route(kept, turn.held)
    names, makers = {step.name for step in route}, {s.name for s in route if kept in s.gives}
    asks = turn.setup.offers.useful(request.agent, kept, turn.held)
    drafts = [request.drafts[name] for name in asks if name in request.drafts]
    return (
        any(not draft.missing for draft in drafts)
        and not makers.isdisjoint(root.planned)
        and not any(step.name in names and not step.is_over for step in root.steps.values())
    )
