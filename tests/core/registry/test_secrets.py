"""What counts as a secret."""

import pytest

import goalward
from goalward import Agent
from tests.core.kit import aim


@pytest.mark.parametrize(
    ("variable", "value", "secret"),
    [
        ("TRACKER_TOKEN", "tk_81c0d5e2a7", None),
        ("AWS_SECRET_ACCESS_KEY", "wJal/K7MDENG+bPxRfiCYzz", None),
        ("STRIPE_KEY", "sk_live_51Hq2x9z", None),
        ("PGPASSWORD", "horse-battery-staple", None),
        ("DATABASE_URL", "postgres://shop:p%40ss-w0rd@db/shop", "p@ss-w0rd"),
        ("DATABASE_URL", "postgres://shop:postgres@db/shop", "shop:postgres@"),
        ("STORAGE", "AccountName=shop;AccountKey=Zm9vYmFyMTIz;Port=1", "Zm9vYmFyMTIz"),
    ],
)
def test_the_environments_secrets_are_refused_by_name(monkeypatch, variable, value, secret):
    monkeypatch.setenv(variable, value)
    run = goalward.run(Agent("a", [aim("dump", [], str, lambda: f"found {secret or value}")]))
    assert (variable in run.explain(), (secret or value) in str(run.events)) == (True, False)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("LOCAL_API_KEY", "anything"),
        ("LOCAL_API_KEY", "not-needed"),
        ("LOCAL_API_KEY", "sk-no-key-required"),
        ("SORT_KEY", "created_at"),
        ("MAX_TOKENS", "10000000"),
        ("TOKEN_URL", "https://example.com/token"),
        ("GOOGLE_APPLICATION_CREDENTIALS", __file__),
    ],
)
def test_what_is_no_secret_blocks_no_text(monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    assert (
        goalward.run(Agent("a", [aim("say", [], str, lambda: f"{value}?")])).result == f"{value}?"
    )
