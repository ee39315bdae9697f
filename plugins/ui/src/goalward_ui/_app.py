"""The page's routes."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from goalward import Platform
from goalward_ui import _agents, _changes, _runs
from goalward_ui._following import Follow, Following
from goalward_ui._guard import Guard
from goalward_ui._wire import Asked, endpoint


def build_app(platform: Platform, token: str) -> ASGIApp:
    """The page and its data, under `/token/`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise.
    agents = _agents.Agents(platform)
    runs, changes = _runs.Runs(platform, agents), _changes.Changes(platform, agents)
    reading = {
        "agents": endpoint(Asked, agents.listing),
        "agent": endpoint(_agents.Name, agents.drawing),
        "schema": endpoint(_agents.Subject, agents.schema),
        "runs": endpoint(_runs.Filter, runs.page),
        "run": endpoint(_runs.Id, runs.picture),
        "view": endpoint(Follow, Following(platform).respond),
        "questions": endpoint(_runs.Inbox, runs.questions),
    }
    posted = {
        "what-if": endpoint(_agents.WhatIf, agents.what_if),
        "start": endpoint(_changes.Start, changes.start),
        "answer": endpoint(_changes.Answer, changes.answer),
        "resume": endpoint(_changes.Resume, changes.resume),
        "cancel": endpoint(_runs.Id, changes.cancel),
    }
    routes = [
        *(Route(f"/api/{name}", respond) for name, respond in reading.items()),
        *(Route(f"/api/{name}", respond, methods=["POST"]) for name, respond in posted.items()),
        Mount("/", StaticFiles(directory=Path(__file__).parent / "page", html=True)),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)
