"""Only the page itself, opened from the printed address, reaches the server."""

import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import goalward_ui
from tests.plugins.ui.served import launch
from tests.plugins.ui.shop import Order, Shop

PAGE = Path(goalward_ui.__file__).parent / "page"


def test_each_start_has_its_own_token_on_loopback(url, bare_url):
    shape = r"http://127\.0\.0\.1:\d+/([\w-]{32})/"

    assert re.fullmatch(shape, url)[1] != re.fullmatch(shape, bare_url)[1]


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/runs", "/wrong/api/runs", "/é/", "//"])
async def test_nothing_is_served_without_the_token(api, url, path):
    response = await api.get(f"http://{urlsplit(url).netloc}{path}")

    assert response.status_code == 403
    assert "whole address" in response.text


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("shop.test", 403), ("localhost.shop.test", 403), ("", 403)],
)
async def test_the_host_must_be_loopback(api, host, status):
    del api.headers["origin"]

    assert (await api.get("runs", headers={"host": host})).status_code == status


@pytest.mark.parametrize("origin", [None, "null", "http://shop.test", "http://127.0.0.1:1"])
async def test_another_origin_approves_nothing(api, platform, origin):
    run = await platform.run(Shop, Order(item="pen", cents=5))
    del api.headers["origin"]
    headers = {"origin": origin} if origin else {}

    response = await api.post("answer", json={"id": run.questions[0].id}, headers=headers)

    assert response.status_code == 403
    assert (await platform.get(run.id)).status == "WAITING"


async def test_another_origin_reads_nothing(api):
    assert (await api.get("runs", headers={"origin": "http://shop.test"})).status_code == 403


@pytest.mark.parametrize("route", ["answer", "start", "resume", "cancel", "draft"])
async def test_a_link_changes_nothing(api, route):
    assert (await api.get(route, params={"id": "any"})).status_code in (404, 405)


async def test_the_page_has_a_strict_policy(api, url):
    response = await api.get(url)
    policy = response.headers["content-security-policy"]

    assert "<title>Goalward</title>" in response.text
    assert {"default-src 'none'", "frame-ancestors 'none'"} <= set(policy.split("; "))
    assert "unsafe" not in policy
    assert response.headers["cache-control"] == "no-store"


def test_the_page_parses_no_markup_and_names_no_other_site():
    source = "".join(path.read_text("utf-8") for path in PAGE.rglob("*.*"))

    assert re.findall(r"innerHTML|outerHTML|insertAdjacentHTML|document\.write", source) == []
    assert set(re.findall(r"https?://[\w.]+", source)) == {"http://www.w3.org"}


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (b"{", "Invalid JSON"),
        (b'{"id": "a", "also": 1}', "also: Extra inputs"),
        (b'{"id": ""}', "id: String should have at least 1"),
        (b" " * (2**20 + 1), "at most 1 MiB"),
    ],
    ids=["broken", "extra", "blank", "large"],
)
async def test_a_bad_body_is_explained(api, body, complaint):
    response = await api.post("cancel", content=body)

    assert response.status_code == 400
    assert complaint in response.json()["error"]


def test_a_port_in_use_is_explained(url, tmp_path):
    with launch(tmp_path, "ui", "--port", str(urlsplit(url).port)) as process:
        printed, complaint = process.communicate(timeout=60)

    assert (process.returncode, printed) == (2, "")
    assert "Give another --port" in complaint
