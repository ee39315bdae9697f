"""A real model extracts typed values, through Ollama's own API and through its OpenAI one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from goalward import Ai, Platform, Status, UserInput, agent, goal

pytestmark = pytest.mark.live

SUPPORT_DESK = Path(__file__).parents[2] / "examples" / "support_desk.py"


class Person(BaseModel):
    name: str


@agent(description="Find who a message is about")
class FindPerson:
    @goal
    async def extract(self, message: UserInput, ai: Ai) -> Person:
        return await ai.create(Person, f"Extract the person's name: {message.content}")


async def find_person(role, message):
    async with Platform(models={"default": role}) as platform:
        return await platform.run(FindPerson, message)


@pytest.fixture(params=["ollama", "openai"])
def role(request, live_model, ollama_server):
    if request.param == "ollama":
        return live_model
    return {
        "model": f"openai:{ollama_server.model}",
        "base_url": f"{ollama_server.url}/v1",
        "api_key": "unused",
        "temperature": 0,
        "extra_body": {"max_tokens": 256},
    }


@pytest.mark.parametrize(
    ("message", "name"),
    [
        ("Maria Lopez called about her invoice this morning.", "Maria Lopez"),
        ("The parcel was signed for by Tom Becker.", "Tom Becker"),
    ],
)
async def test_a_name_is_extracted(role, message, name):
    run = await find_person(role, message)

    assert run.result == Person(name=name)
    assert run.usage.tokens > 0


async def test_a_prompt_over_the_context_window_fails_instead_of_being_truncated(live_model):
    run = await find_person(live_model | {"num_ctx": 256}, "Maria Lopez called. " + "Hello. " * 400)

    assert run.status is Status.FAILED
    assert "raise num_ctx" in str(run.error)


def test_the_support_desk_finds_an_order_id_that_only_a_model_can_read(ollama_server):
    command = Path(sys.executable).with_name("goalward")
    message = "Where is my order? Its number is 1002."
    finished = subprocess.run(
        [command, "run", SUPPORT_DESK, message, "--model", f"ollama:{ollama_server.model}"],
        env=os.environ | {"OLLAMA_HOST": ollama_server.url, "GOALWARD_STORE": ":memory:"},
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )

    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "A-1002" in finished.stdout
