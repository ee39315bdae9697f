"""Our providers keep the contract that anyone else's is held to."""

from goalward.testing import check_provider
from tests.plugins.providers.mock_servers import Call, Error, Text, Typed


def as_mock_reply(reply):
    match reply:
        case {"text": text}:
            return Text(text, reply.get("cut_off", False))
        case {"json": value}:
            return Typed(value)
        case {"tool": name, "arguments": arguments}:
            return Call(name, arguments)
        case {"status": status}:
            return Error(status, "not this time")


def script_of(server):
    def script(replies):
        server._script.clear()
        server.will_reply(*map(as_mock_reply, replies))

    return script


def test_each_provider_keeps_the_contract(server):
    options = server.role()

    check_provider(options.pop("model"), script_of(server), options=options)

    assert "5" in server.tool_results(server.requests[3].body)[0]
