"""Finds a `finally` that a pause would run, though its action will start again."""

import ast
import inspect
from collections.abc import Iterator
from textwrap import dedent

from goalward._declarations.blueprint import Action, Blueprint


def cleanups_around_pauses(blueprint: Blueprint) -> Iterator[tuple[Action, str]]:
    """A sentence for each, with its step."""
    for step in blueprint.steps.values():
        if not step.call.is_async or step.subagent:
            continue
        try:
            lines, first = inspect.getsourcelines(step.call.function)
            tree = ast.parse(dedent("".join(lines)))
        except (OSError, TypeError, SyntaxError):  # It was typed at a prompt, or generated.
            continue
        for node in ast.walk(tree):
            if isinstance(node, ast.Try | ast.TryStar) and (pause := _pause_within(step, node)):
                slip = (
                    f"{blueprint.name}.{step.name} has a `finally` around {pause} (line "
                    f"{first + node.lineno - 1}). A pause there runs it too, though the action "
                    "will start again. Clean up after the block, and in `except Exception`."
                )
                yield step, slip


def _pause_within(step: Action, block: ast.Try | ast.TryStar) -> str | None:
    parts = (*block.body, *block.handlers, *block.orelse) if block.finalbody else ()
    pauses = (_pause_in(step, node) for part in parts for node in ast.walk(part))
    return next(filter(None, pauses), None)


def _pause_in(step: Action, node: ast.AST) -> str | None:
    """What a call is, if a question or the budget may pause the action during it."""
    if not isinstance(node, ast.Call):
        return None
    called, context, ai = ast.unparse(node.func), step.call.context, step.call.ai
    if called == f"{context}.ask":
        return called
    if called in (f"{ai}.create", f"{ai}.text", f"{ai}.stream"):
        return called
    if called.rpartition(".")[2] == "RunSubagent":
        return "a subagent"
    if called.endswith(".call") and step.options.tool_groups:
        return "a tool call"
    return None
