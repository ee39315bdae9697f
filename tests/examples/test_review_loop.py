import pytest

from goalward import run
from goalward.testing import ScriptedModel
from tests.core.cli.command import as_json

ROUND = ["revise", "review"]


def test_the_command_in_its_docstring_mends_the_text(example):
    command = example("review_loop").__doc__.splitlines()[2]
    ran = as_json(command.removeprefix("goalward "))
    assert ran["result"] == "We use the cache to quickly reply."
    assert ran["actions"] == ["draft", "review", *ROUND, "publish"]


def test_a_clean_text_is_not_revised(example):
    ran = run(example("review_loop").Editor, "Every  cache\nis warm.")
    assert (ran.result, ran.actions) == ("Every cache is warm.", ["draft", "review", "publish"])


@pytest.mark.parametrize("planner", ["goap", "utility"])
def test_a_fault_that_a_revision_uncovers_takes_another_round(example, planner):
    ran = run(example("review_loop").Editor, "Basically it is very is fast.", planner=planner)
    assert ran.result == "It is fast."
    assert ran.actions == ["draft", "review", *ROUND * 2, "publish"]


def test_a_long_sentence_is_split(example):
    half = "one two three four five six seven eight nine ten"
    ran = run(example("review_loop").Editor, f"{half}, and {half}.")
    assert ran.result == f"{half.capitalize()}. {half.capitalize()}."


def test_what_the_rules_cannot_mend_is_handed_back(example):
    ran = run(example("review_loop").Editor, " ".join(f"w{n}" for n in range(21)))
    assert ran.actions == ["draft", "review", *ROUND * 3, "hand_back"]
    assert ran.result.endswith("is over 20 words")


def test_a_model_revises_and_its_work_is_reviewed(example):
    model = ScriptedModel("It is basically fast.", "It is fast.")
    ran = run(example("review_loop").Editor, "It is very fast.", models={"default": model})
    assert ran.result == "It is fast."
    assert '"very" is wordy' in model.prompts[0]
    assert '"basically" is wordy' in model.prompts[1]
