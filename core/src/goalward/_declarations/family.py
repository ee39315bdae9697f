"""Which agents an agent may start: those that it declares, and those that its code names."""

from goalward._declarations.agents import Agent, declaration_of, is_agent
from goalward._declarations.compiler import blueprint_of
from goalward._declarations.errors import DefinitionError
from goalward._declarations.generics import UnfilledVariable
from goalward._declarations.mentions import mentioned_by


def children(agent: object) -> list[object]:
    """An agent's declared subagents, then the other agents that its functions mention by name."""
    declared = declaration_of(agent)
    found = [*(subagent.agent for subagent in declared.subagents), *declared.starts]
    found += [value for f in declared.functions for value in mentioned_by(f) if can_run(value)]
    distinct: dict[Agent, object] = {}
    for child in found:
        distinct.setdefault(declaration_of(child), child)
    return [child for declaration, child in distinct.items() if declaration is not declared]


def can_run(candidate: object) -> bool:
    """Whether it is an agent, and not the `Flow` that some code names to make `Flow[Account]`."""
    if not is_agent(candidate):
        return False
    if isinstance(candidate, type) and vars(candidate).get("__parameters__"):
        try:
            blueprint_of(candidate)
        except DefinitionError as error:
            return not isinstance(error, UnfilledVariable)
    return True


def descendants(agent: object) -> list[object]:
    """An agent's children, and theirs, each once."""
    found: dict[Agent, object] = {declaration_of(agent): agent}
    pending = [agent]
    while pending:
        for child in children(pending.pop(0)):
            if declaration_of(child) not in found:
                found[declaration_of(child)] = child
                pending.append(child)
    return list(found.values())[1:]
