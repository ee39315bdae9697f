import pytest

from goalward import Platform, run
from goalward.testing import ScriptedModel
from tests.planners.supervisor.models import choose, reasons


@pytest.fixture
def incident(example):
    return example("incident_response")


def test_with_no_model_it_follows_the_cheapest_plan_and_says_so(incident):
    ran = run(incident.IncidentResponse, incident.Alert(service="checkout"))
    assert ran.result.findings == [
        "logs: timed out waiting for a database connection (4); payment gateway returned 502 (1)",
        "metrics: latency_ms rose from 120 to 2400",
        "deployments: 2.8.0 went out at 14:02, and changed pool_size from 50 to 5",
    ]
    assert ran.result.advice == "Roll back to 2.7.4."
    assert all("cheapest plan" in why and "no model is set" in why for why in reasons(ran))
    assert "MetricsInvestigator (utility)" in ran.explain()
    assert [child.agent for child in ran.children[-1].children] == ["ConfigDiff"]


def test_a_model_chooses_the_investigators_and_briefs_one_twice(incident):
    model = ScriptedModel(
        choose("metrics", logs="Any gateway trouble?"), choose("report", logs="And the database?")
    )
    alert = incident.Alert(service="checkout")
    assert run(incident.IncidentResponse, alert, models={"default": model}).result.findings == [
        "metrics: latency_ms rose from 120 to 2400",
        "logs: payment gateway returned 502 (1)",
        "logs: timed out waiting for a database connection (4)",
    ]
    assert "latency_ms rose" in model.prompts[1]


@pytest.mark.parametrize("service", ["search", "unheard-of"])
def test_an_investigator_at_a_dead_end_is_routed_around(incident, service):
    ran = run(incident.IncidentResponse, incident.Alert(service=service))
    assert ran.actions == ["logs", "metrics", "report"]
    assert ran.result.advice == "No release is under suspicion."


def test_check_finds_nothing_wrong(incident):
    assert Platform().check(incident.IncidentResponse) == []
