import pytest

from goalward import Status, hookimpl, run
from goalward.testing import ScriptedModel
from tests.core.cli.command import as_json, goalward

SUMMARY, BRIEF = {"text": "Cheap threads."}, {"title": "Threads", "body": "Use them."}
POST = ["PROFILE", "TOPIC", "OUTLINE", "DRAFT", "EDITED", "WRITEUP"]
STEPS = ["describe_author", "choose_topic", "make_outline", "write_draft", "edit", "write_up"]


def scripted(agent, inputs, replies):
    model = ScriptedModel(*replies)
    return run(agent, *inputs, models={"default": model}), model.prompts


def provider_hook(providers):
    @hookimpl
    def goalward_model_providers():
        return providers

    return goalward_model_providers


def test_hello_greets_the_person_that_the_model_finds(example):
    ran, (prompt,) = scripted(example("hello").Hello, ["Hi, I'm Ada"], [{"name": "Ada"}])
    assert (ran.result, ran.actions) == ("Hello, Ada!", ["find_person", "greet"])
    assert "Hi, I'm Ada" in prompt


def test_research_takes_its_order_from_the_types(example):
    research = example("research")
    topic = research.Topic(text="Virtual threads")
    ran, (first, second) = scripted(research.Research, [topic], [SUMMARY, BRIEF])
    assert ran.actions == ["find_sources", "summarise", "write_brief"]
    assert ran.result == research.Brief(**BRIEF)
    assert "Java runtime" in first
    assert "Cheap threads." in second


def test_research_skips_the_look_up_when_given_sources(example):
    research = example("research")
    given = [research.Topic(text="bees"), research.Sources(items=["Bees dance."])]
    ran, prompts = scripted(research.Research, given, [SUMMARY, BRIEF])
    assert ran.actions == ["summarise", "write_brief"]
    assert "Bees dance." in prompts[0]


def test_research_is_stuck_on_an_unknown_topic_without_a_model_call(example):
    research = example("research")
    ran, prompts = scripted(research.Research, [research.Topic(text="bees")], [])
    assert (ran.status, prompts) == (Status.STUCK, [])
    assert "has_sources, which is false" in ran.explain()


def test_thrifty_research_takes_the_cheap_summariser(example):
    topic = example("research").Topic(text="virtual threads")
    ran, prompts = scripted(example("research_thrifty").ThriftyResearch, [topic], [BRIEF])
    assert (ran.actions, len(prompts)) == (["find_sources", "quote", "write_brief"], 1)


def test_blog_hands_each_step_the_strings_that_it_names(example):
    ran, prompts = scripted(example("blog").Blog, [{"prompt": "I keep bees"}], POST)
    assert (ran.result, ran.actions) == ("WRITEUP", STEPS)
    assert "I keep bees" in prompts[0]
    assert [[word for word in POST if word in prompt] for prompt in prompts[1:]] == [
        ["PROFILE"],
        ["TOPIC"],
        ["TOPIC", "OUTLINE"],
        ["DRAFT"],
        ["PROFILE", "TOPIC", "OUTLINE", "EDITED"],
    ]


def test_blog_skips_what_it_is_given(example):
    ran, _ = scripted(example("blog").Blog, [{"profile": "A keeper", "topic": "Bees"}], POST[2:])
    assert ran.actions == STEPS[2:]


@pytest.mark.parametrize(
    ("message", "children", "words"),
    [
        ("Where is order A-1002?", ["Shipping"], "ship by 2026-12-28. Your reference is T-1002."),
        ("And a-1003?", ["Refund"], "$580.00 is due back to you. Your reference is T-1003."),
        ("A-1001, please", [], "(desk lamp) has shipped."),
        ("A-9999", [], "there is no order A-9999"),
    ],
)
def test_the_desk_answers_without_a_model(example, message, children, words):
    ran = run(example("support_desk").SupportDesk, message)
    assert words in ran.result.text
    assert [child.agent for child in ran.children] == children


def test_the_desk_asks_a_model_only_when_the_pattern_finds_nothing(example):
    desk = example("support_desk").SupportDesk
    assert scripted(desk, ["Where is A-1001?"], [])[1] == []
    ran, prompts = scripted(desk, ["Any news on order 1003?"], [{"number": 1003}])
    assert ran.actions == ["match_order_id", "extract_order_id", "look_up", "answer"]
    assert ("was cancelled" in ran.result.text, len(prompts)) == (True, 1)


def test_the_desk_says_how_to_set_the_model_that_it_lacks(example):
    ran = goalward("run examples/support_desk.py 'Any news on order 1003?'")
    assert (ran.exit_code, ran.stdout) == (3, "")
    assert "--model provider:name" in ran.stderr


@pytest.mark.parametrize(
    ("name", "replies", "outputs"),
    [
        ("hello", [{"name": "Ada"}], ["Hello, Ada!"]),
        ("research", [SUMMARY, BRIEF], ["Use them."]),
        ("research_thrifty", [], ["find_sources → quote → write_brief"]),
        ("blog", POST, ["WRITEUP"]),
        ("support_desk", [{"number": 1003}], ["is being prepared", "was cancelled"]),
    ],
)
def test_the_commands_in_a_docstring_work(example, monkeypatch, name, replies, outputs):
    providers = {"ollama": lambda _: ScriptedModel(*replies)}
    monkeypatch.setattr("goalward_ollama.goalward_model_providers", provider_hook(providers))
    lines = [line for line in example(name).__doc__.splitlines() if line.startswith("goalward ")]
    for line, output in zip(lines, outputs, strict=True):
        assert output in goalward(line.removeprefix("goalward ")).stdout
    checked = goalward(f"check examples/{name}.py --model ollama:qwen3")
    assert "Nothing is wrong" in checked.stdout


def test_a_missing_key_is_to_be_set_rather_than_worked_around(example, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    ran = as_json("run examples/hello.py hi --model openai:x")
    assert "Set OPENAI_API_KEY" in ran["explanation"]
    assert "--input" not in ran["next"][0]
