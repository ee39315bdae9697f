import webbrowser

import httpx2
import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    monkeypatch.setenv("GOALWARD_MCP__TOKEN_FOLDER", str(tmp_path / "tokens"))


@pytest.fixture
def browser(monkeypatch):
    """Stands in for a person's browser, on loopback. It gives the addresses that were opened."""
    opened = []

    def stay_here(request):
        assert request.url.host in ("127.0.0.1", "localhost"), request.url

    def visit(url):
        opened.append(url)
        with httpx2.Client(follow_redirects=True, event_hooks={"request": [stay_here]}) as http:
            http.get(url).raise_for_status()

    monkeypatch.setattr(webbrowser, "open", visit)
    return opened
