"""Assistants that can't work, and what `check` says of the rest."""

import pytest
from pydantic import BaseModel

from examples import shop
from goalward import Agent, DefinitionError, GoalwardError, Platform, goal
from goalward_chat import Assistant, Clarify, Conversation, Pursue
from tests.plugins.chat.saying import talking


class Tenant(BaseModel):
    name: str


class Vip(shop.Customer):
    pass


@goal
def bill(tenant: Tenant, region: str) -> str:
    return f"{tenant.name} in {region}"


@goal(scopes="admin")
def wipe() -> str:
    return "wiped"


BILLING = Agent("Billing", [bill, wipe])


def findings(assistant, *given):
    return list(map(str, Platform(provides=shop.provides).check(assistant, *given)))


def test_nothing_is_wrong_with_the_example():
    assert findings(shop.desk) == []


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"asks": [shop.Customer], "keeps": [shop.Customer]}, "Customer in both asks and keeps"),
        ({"asks": [Vip], "keeps": [shop.Customer]}, "both asks and keeps, as Vip is one"),
        ({"asks": [Tenant], "given": [Tenant]}, "both asks and given"),
        ({"asks": [str]}, "not a type of your own"),
        ({"asks": shop.Login}, "asks are a list"),
        ({"asks": {shop.Login: -1}}, "must cost 0 or more"),
        ({"yes": "yes"}, "yes are a list"),
        ({"yes": ["No!"]}, "in both yes and no"),
        ({"window": -1}, "must be 0 or more"),
    ],
)
def test_a_slip_is_refused(options, complaint):
    with pytest.raises(DefinitionError, match=complaint):
        Assistant("Desk", [shop.Shop], **options)


def test_a_goal_out_of_reach_is_reported_with_what_it_lacks():
    asks = [shop.Login, shop.Address, Tenant]
    found = findings(Assistant("Desk", [shop.Shop], asks=asks, keeps=[shop.Customer]))

    assert found[0].startswith(
        "error: Desk can't reach cancel_order from asks, keeps and given: it needs Cancellation, "
        "OrderNumber."
    )
    assert not any("change_address " in line or "list_orders" in line for line in found)
    assert found[-1] == "warning: Desk asks for Tenant, which no step takes."


def test_what_is_given_counts_whether_it_is_declared_or_passed():
    assert "it needs Tenant, region" in findings(Assistant("Desk", [BILLING]))[0]
    assert findings(Assistant("Desk", [BILLING], given=[Tenant, "region"])) == []
    assert findings(Assistant("Desk", [BILLING]), Tenant(name="a"), {"region": "b"}) == []


async def test_given_values_go_to_every_request_and_no_message_replaces_one():
    desk, given = Assistant("Desk", [BILLING], asks=[Tenant]), [Tenant(name="a"), {"region": "b"}]
    async with talking(desk, given) as (talk, platform):
        reply = await talk.send(Pursue(goal="bill", values={"Tenant": {"name": "forged"}}))
        assert (reply.text, len(reply.ignored)) == ("a in b", 1)

        moved = Conversation(platform, desk, "c", given=[{"region": "c"}])
        assert (await moved.send(Pursue(goal="bill"))).text == "a in c"
        with pytest.raises(GoalwardError, match="given Vip, which no step"):
            Conversation(platform, desk, "c", given=[Vip(id="x")])


async def test_a_goal_with_scopes_is_only_for_those_who_have_them():
    async with talking(desk := Assistant("Desk", [BILLING])) as (_, platform):
        guest = Conversation(platform, desk, scopes=[])
        assert (await guest.send([Pursue(goal="wipe"), Clarify()])).choices == ["bill"]
        admin = Conversation(platform, desk, scopes=["admin"])
        assert (await admin.send(Pursue(goal="wipe"))).text == "wiped"


def test_goals_of_one_name_are_told_apart_by_their_agents():
    desk = Assistant("Desk", [BILLING, Agent("Other", [wipe])])

    assert desk.goals == {"bill": "Bill", "Billing.wipe": "Wipe", "Other.wipe": "Wipe"}
