from goalward import run
from goalward.testing import ScriptedModel
from tests.core.cli.command import as_json


def test_the_command_in_its_docstring_votes_and_then_loops(example):
    command = example("moderation").__doc__.splitlines()[2]
    ran = as_json(command.removeprefix("goalward "))
    assert ran["result"] == "Published, and on the front page as: Great kettle. It boils fast."
    assert ran["actions"] == ["read", "Moderators", "Trimmer", "feature"]


def test_spam_is_rejected_with_no_work_on_a_teaser(example):
    ran = run(example("moderation").Moderation, "CLICK HERE for FREE MONEY")
    assert ran.actions == ["read", "Moderators", "reject"]


def test_the_plan_routes_around_a_loop_that_runs_out(example):
    ran = run(example("moderation").Moderation, "A kettle with no comma in all its description")
    assert ran.result == "Published, but too long for the front page."
    assert "The limit of 6 rounds was reached before fits held." in ran.explain()


def test_a_short_comment_is_not_cut(example):
    ran = run(example("moderation").Moderation, "Fine (really).")
    assert (ran.result.endswith(": Fine (really)."), ran.children[1].actions) == (True, ["begin"])


def test_a_model_is_one_more_voter(example):
    moderation = example("moderation")
    for is_spam, last in [(True, "reject"), (False, "feature")]:
        model = ScriptedModel(moderation.Verdict(is_spam=is_spam))
        ran = run(moderation.Moderation, "See http://x.test", models={"default": model})
        assert ran.actions[-1] == last
