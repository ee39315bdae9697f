"""The page's routes."""

import mimetypes
from pathlib import Path

from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from goalward import Platform
from goalward_ui import _agents, _changes, _chats, _runs
from goalward_ui._drafts import Draft, Drafts
from goalward_ui._endpoints import endpoint
from goalward_ui._following import Follow, Following
from goalward_ui._guard import Guard
from goalward_ui._inbox.cards import Cards
from goalward_ui._inbox.index import Index
from goalward_ui._inbox.queue import Page, Queue, Watch
from goalward_ui._trees import Trees
from goalward_ui._wire import Asked, Id


def build_app(platform: Platform, index: Index, drafts: Drafts, token: str) -> ASGIApp:
    """The page and its data, under `/token/`."""
    mimetypes.add_type("text/javascript", ".js")  # Windows may say otherwise.
    agents, trees = _agents.Agents(platform), Trees(platform)
    runs = _runs.Runs(platform, agents, trees)
    chats = _chats.Chats(platform)
    queue = Queue(index, trees, Cards(platform, agents, drafts, chats))
    changes = _changes.Changes(platform, agents, trees, index, drafts)
    reading = {
        "agents": endpoint(Asked, agents.listing),
        "agent": endpoint(_agents.Name, agents.drawing),
        "stats": endpoint(_agents.Name, agents.stats),
        "assistants": endpoint(Asked, chats.names),
        "conversations": endpoint(_chats.Desk, chats.listing),
        "form": endpoint(_changes.Subject, changes.form),
        "needs": endpoint(Id, changes.needs),
        "runs": endpoint(_runs.Filter, runs.page),
        "run": endpoint(_runs.Picture, runs.picture),
        "view": endpoint(Follow, Following(platform).respond),
        "waiting": endpoint(Asked, queue.count),
    }
    posted = {
        "what-if": endpoint(_agents.WhatIf, agents.what_if),
        "questions": endpoint(Page, queue.page),
        "news": endpoint(Watch, queue.news),
        "conversation": endpoint(_chats.Talk, chats.history),
        "say": endpoint(_chats.Send, chats.send),
        "draft": endpoint(Draft, drafts.save),
        "start": endpoint(_changes.Start, changes.start),
        "answer": endpoint(_changes.Answer, changes.answer),
        "resume": endpoint(_changes.Resume, changes.resume),
        "cancel": endpoint(Id, changes.cancel),
    }
    routes = [
        *(Route(f"/api/{name}", respond) for name, respond in reading.items()),
        *(Route(f"/api/{name}", respond, methods=["POST"]) for name, respond in posted.items()),
        Mount("/", StaticFiles(directory=Path(__file__).parent / "page", html=True)),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)
