"""A stdio server of the 2025 protocol, written without the SDK so that it starts at once.

Its arguments are a file that it logs each call to, and the name of a list of tools.
"""

import itertools
import json
import os
import sys
from pathlib import Path

LOG, KIND = Path(sys.argv[1]), sys.argv[2]
LONG = "issues.search.by.label." + "x" * 47
TREE = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "children": {"items": {"$ref": "#"}}},
    "required": ["name"],
}
FIELDS = {"name": {"type": "string"}, "greeting": {"type": "string", "default": "Hello"}}
FORM = {"type": "object", "properties": FIELDS, "required": ["name"]}
NAMES = {
    "paged": list("abcde"),
    "looping": list("abcde"),
    "issues": ["create_issue", LONG],
    "tracker": ["create_issue"],
    "changing": ["add", "remove", "exit", "flood"],
}.get(KIND, ["increment", "pid", "tree", "exit", "hang", "fail", "big", "env", "picture", "greet"])
count, waiting = itertools.count(1), {}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(content, **more):
    return {"content": [{"type": "text", "text": content}], **more}


def size(tree):
    return 1 + sum(map(size, tree.get("children", [])))


# For each cursor that a server takes, the tools of its page and the next cursor.
CURSORS = {
    "empty cursor": {None: ("a", ""), "": ("b", "x"), "x": ("c", None)},
    "empty at the end": {None: ("ab", "x"), "x": ("c", ""), "": ("ab", "x")},
    "empty and alone": {None: ("abc", ""), "": ("abc", "")},
    "empty and refused": {None: ("abc", "")},
}.get(KIND)


def listing(cursor):
    with LOG.with_suffix(".lists").open("a") as log:
        print("tools/list", file=log)
    if not CURSORS:
        return {"result": page(cursor)}
    if cursor not in CURSORS:
        return {"error": {"code": -32602, "message": "Invalid cursor"}}
    names, after = CURSORS[cursor]
    tools = [{"name": name, "inputSchema": OBJECT} for name in names]
    return {"result": {"tools": tools, "nextCursor": after}}


def page(cursor):
    start, step = int(cursor or 0), 2 if KIND in ("paged", "looping") else 100
    tools = [
        {"name": n, "description": f"Do {n}.", "inputSchema": TREE if n == "tree" else OBJECT}
        for n in NAMES[start : start + step]
    ]
    after = 2 if KIND == "looping" else start + step
    return {"tools": tools} | ({"nextCursor": str(after)} if after < len(NAMES) else {})


def call(id, name, arguments):
    with LOG.open("a") as log:
        print(name, file=log)
    match name:
        case "increment":
            return text("see the structured content", structuredContent={"count": next(count)})
        case "exit":
            sys.exit(f"the disk is on fire {list(map(os.environ.get, arguments.get('tell', [])))}")
        case "add" | "remove":
            (NAMES.append if name == "add" else NAMES.remove)(arguments["name"])
            send(method="notifications/tools/list_changed")
        case "flood":  # A line that never ends.
            print("x" * arguments["bytes"], end="", flush=True)
            return None
        case "greet":
            waiting[f"q{id}"] = id
            params = {"message": "Who?", "requestedSchema": FORM}
            return send(id=f"q{id}", method="elicitation/create", params=params)
    return {
        "pid": lambda: text(str(os.getpid())),
        "tree": lambda: text(str(size(arguments))),
        "hang": lambda: None,
        "fail": lambda: text("no such city", isError=True),
        "big": lambda: text("x" * 5000),
        "env": lambda: text(os.environ.get(arguments["name"], "unset")),
        "picture": lambda: {
            "content": [{"type": "image", "data": "AA==", "mimeType": "image/png"}]
        },
    }.get(name, lambda: text(f"{KIND} did {name}"))()


OBJECT = {"type": "object"}
for message in map(json.loads, sys.stdin):
    id, params = message.get("id"), message.get("params") or {}
    match message.get("method"):
        case _ if KIND == "silent" or id is None:
            pass
        case "initialize":
            about = {"name": KIND, "version": "1"}
            offer = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
            send(id=id, result={**offer, "serverInfo": about})
        case "tools/list":
            send(id=id, **listing(params.get("cursor")))
        case "tools/call":
            if result := call(id, params["name"], params.get("arguments") or {}):
                send(id=id, result=result)
        case None if "result" in message:
            form = message["result"].get("content", {"greeting": "Hello", "name": "stranger"})
            send(id=waiting.pop(id), result=text("{greeting}, {name}".format(**form)))
        case None:
            send(id=waiting.pop(id), error=message["error"])
        case _:
            send(id=id, error={"code": -32601, "message": "Method not found"})
