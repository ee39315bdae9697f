import pytest
from pydantic import BaseModel, SecretStr, field_validator

from goalward import Agent, GoalwardError, Platform, Settings, Status, hookimpl, run
from goalward.testing import ScriptedModel
from tests.core.ai.asking import ask
from tests.core.kit import aim, models, raises

(Out,) = models("Out")
pytestmark = pytest.mark.usefixtures("site")


class Weather(BaseModel):
    city: str = "nowhere"
    units: str = "metric"
    days: int = 1
    login: SecretStr | None = None


class Echo:
    @hookimpl
    def goalward_model_providers(self):
        return {"echo": ScriptedModel}


async def test_arguments_beat_variables_which_beat_the_file(site, monkeypatch):
    async def model(roles=None, **options):
        return (await ask(roles or {}, lambda ai: ai.text("who"), plugins=[Echo()], **options))[1]

    site.write("goalward.toml", '[models]\ndefault = "echo:file"')
    assert await model() == ["file"]
    monkeypatch.setenv("GOALWARD_MODELS__OTHER", "echo:other")
    assert await model() == ["file"]
    monkeypatch.setenv("GOALWARD_MODELS__DEFAULT", "echo:variable")
    assert await model() == ["variable"]
    settings = {"models": {"default": "echo:settings"}}
    assert await model(settings=settings) == ["settings"]
    assert await model({"default": "echo:argument"}, settings=settings) == ["argument"]


def test_a_section_merges_its_layers_key_by_key(site, monkeypatch):
    site.write("goalward.toml", '[my-weather]\ncity = "Oslo"\nunits = "si"\ndays = 2')
    monkeypatch.setenv("GOALWARD_MY_WEATHER__DAYS", "3")
    monkeypatch.setenv("GOALWARD_MY_WEATHER__UNITS", "imperial")
    found = Settings({"my-weather": {"units": "own"}}).section("my-weather", Weather)
    assert found == Weather(city="Oslo", units="own", days=3)
    assert Settings().section("absent", Weather) == Weather()


def test_a_default_budget_comes_from_a_variable_or_a_named_file(site, monkeypatch):
    agent = Agent("Small", [aim("done", [], Out)])
    site.write("other.toml", "[budget]\nactions = 0")
    assert run(agent, settings="other.toml").status is Status.OVER_BUDGET
    monkeypatch.setenv("GOALWARD_BUDGET__ACTIONS", "1")
    assert run(agent, settings="other.toml").status is Status.COMPLETED
    with pytest.raises(GoalwardError, match=r"absent\.toml can't be read"):
        Platform(settings="absent.toml")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("concurency = 2", "Did you mean concurrency?"),
        ('[model]\ndefault = "a:b"', "Did you mean models?"),
        ('[Models]\ndefault = "a:b"', "Did you mean models?"),
        ("[budget]\ntoken = 5", "budget.token"),
        ("[budget]\ntokens = -5", "tokens is a number from 0 up"),
        ('[plugins]\ndisabled = ["a"]', "plugins.disabled"),
        ("[prices.x]\ninput = 1", "output: Field required"),
        ("concurrency = 0", "concurrency: Input should be greater"),
        ("[models]\ndefault = “a:b”", "straight quotes"),
    ],
)
def test_a_mistake_in_the_file_is_named(site, text, complaint):
    site.write("goalward.toml", text)
    with pytest.raises(GoalwardError) as raised:
        Platform()
    assert complaint in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value", "complaint"),
    [
        ("GOALWARD_MODEL", "a:b", "GOALWARD_MODELS__DEFAULT"),
        ("GOALWARD_MODELS", "a:b", "GOALWARD_MODELS__DEFAULT"),
        ("GOALWARD_MODELS_DEFAULT", "a:b", "GOALWARD_MODELS__DEFAULT"),
        ("GOALWARD_BUDGET_USD", "1", "GOALWARD_BUDGET__USD"),
        ("GOALWARD_CONCURENCY", "2", "Did you mean concurrency"),
        ("GOALWARD_CONCURRENCY", "many", "concurrency: Input should be a valid integer"),
    ],
)
def test_a_mistake_in_a_variable_is_named(monkeypatch, name, value, complaint):
    monkeypatch.setenv(name, value)
    with pytest.raises(GoalwardError, match=complaint):
        Platform()


def test_a_file_saved_on_windows_is_read(site):
    (site.folder / "goalward.toml").write_bytes('[w]\r\ncity = "Tromsø"\r\n'.encode("utf-8-sig"))
    assert Settings().section("w", Weather).city == "Tromsø"


@pytest.mark.parametrize(
    "options",
    [
        {"api_key": "not-a-real-one"},
        {"headers": {"Authorization": "Bearer not-a-real-one"}},
        {"base_url": "http://me:not-a-real-one@localhost/v1"},
    ],
)
def test_secrets_are_taken_out_of_errors(options):
    agent = Agent("Leaky", [aim("done", [], Out, raises(OSError("refused not-a-real-one")))])
    failed = run(agent, settings={"providers": {"acme": options}})
    assert "refused [redacted]" in failed.error
    assert "not-a-real-one" not in repr(failed.events) + failed.explain()


def test_a_section_keeps_its_secrets():
    class Strict(BaseModel):
        token: str

        @field_validator("token")
        @classmethod
        def refuse(cls, token):
            raise ValueError(f"{token} is too short")

    settings = Settings({"a": {"login": "not-a-real-one"}, "b": {"token": "nor-is-this"}})
    settings.section("a", Weather)
    assert settings.redact("as not-a-real-one") == "as [redacted]"
    with pytest.raises(GoalwardError, match=r"\[redacted\] is too short"):
        settings.section("b", Strict)
