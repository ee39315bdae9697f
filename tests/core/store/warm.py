"""Imported by the fork server, to load what is otherwise loaded on first use.

It runs no agent, since a pool of threads doesn't survive a fork.
"""

import asyncio

import goalward._ai.conversation
import goalward._stores.sqlite.store
import goalward_goap  # noqa: F401
from goalward.testing import ScriptedModel
from tests.core.store import refunds, workers  # noqa: F401

asyncio.run(ScriptedModel("warm").ainvoke("up"))
goalward.Platform().planners  # noqa: B018
