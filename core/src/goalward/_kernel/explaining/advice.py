"""Remedies, in words."""

from collections.abc import Iterator, Sequence

from goalward._declarations.blueprint import Blueprint
from goalward._declarations.options import Claim
from goalward._declarations.type_names import is_name_key, label
from goalward._journal.payloads import Remedy
from goalward._journal.wording import listed
from goalward._kernel.board import Board


def advice_for(remedies: Sequence[Remedy], blueprint: Blueprint, board: Board) -> list[str]:
    """A sentence for each, or one for all of those that only give a value."""
    simple = [remedy for remedy in remedies if remedy.keys() == {"give"} and not remedy["give"][1:]]
    sentences = [_sentence(remedy, blueprint, board) for remedy in remedies if remedy not in simple]
    if simple:
        values = listed((_value(remedy["give"][0], board) for remedy in simple), "or")
        sentences.insert(0 if remedies[0] in simple else len(sentences), f"give the run {values}")
    return [
        f"Or {sentence}." if at else f"{sentence[0].upper()}{sentence[1:]}."
        for at, sentence in enumerate(sentences)
    ]


def _sentence(remedy: Remedy, blueprint: Blueprint, board: Board) -> str:
    parts = list(_changes(remedy))
    claims = [Claim.parse(claim) for claim in remedy.get("provided", ())]
    if keys := remedy.get("give"):
        values = []
        for key in keys:
            tests = [c for c in claims if c.name in blueprint.testers.get(key, ())]
            claims = [claim for claim in claims if claim not in tests]
            values.append(_value(key, board) + f" for which {_holding(tests)}" * bool(tests))
        parts.append(f"give the run {listed(values)}")
    else:
        parts.append("resume the run")
    makers = (s.name for key in remedy.get("forged", ()) for s in blueprint.producers.get(key, ()))
    stands_in = f", in place of the result of {listed(makers, 'or')}" * ("forged" in remedy)
    proviso = f". That helps if {_holding(claims)}" * bool(claims)
    return ", and ".join(parts) + stands_in + proviso


def _changes(remedy: Remedy) -> Iterator[str]:
    if steps := remedy.get("equip"):
        yield f"set up the model or tools of {listed(steps)}"
    if steps := [*remedy.get("retry", ()), *remedy.get("retest", ())]:
        yield f"mend what stopped {listed(steps)}"
    if steps := remedy.get("runs"):
        yield f"raise the max_runs of {listed(steps)}"


def _holding(claims: list[Claim]) -> str:
    return listed(f"{claim.name} is {'true' if claim.holds else 'false'}" for claim in claims)


def _value(key: str, board: Board) -> str:
    noun = f"value for {label(key)}" if is_name_key(key) else key
    return f"another {noun}" if key in board.fresh else with_article(noun)


def with_article(noun: str) -> str:
    """The noun after "a" or "an"."""
    takes_an = noun.lower().startswith(("a", "e", "i", "o", "un", "up"))
    return f"an {noun}" if takes_an else f"a {noun}"
