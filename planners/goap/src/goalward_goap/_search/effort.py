"""A count of work, so that a limited search ends the same way on every machine."""

from math import inf

# A unit is about one visit to a step or a fact.
_TO_PROVE = 2_500_000
_TO_FIND = 1_000_000
_PER_STEP = 1_000
# With a plan in hand, only its proof is at stake.
_TO_IMPROVE = 100_000
_TO_PROVE_WITH_LOW_HOPES = 400_000


class OutOfEffort(Exception):
    """A search stopped before it had an answer."""


class Effort:
    """One allowance for finding the best plan, then a reserve for finding any."""

    def __init__(self, steps: int, *, exact: bool) -> None:
        self.exact = exact
        self.spent = 0
        self.cut_short = False
        self.has_a_plan = False
        self._has_low_hopes = False
        # A task that is long but easy must not run out.
        self._allowance = inf if exact else _TO_PROVE + _PER_STEP * steps

    def allows_proof(self) -> bool:
        """Whether to go on looking for the best plan. After one no, no plan counts as optimal."""
        self.cut_short = self.spent > self._allowance
        return not self.cut_short

    def lower_hopes(self) -> None:
        """Note that only slow methods are left. If they don't end soon, they seldom end at all."""
        if self.has_a_plan and not (self.exact or self._has_low_hopes):
            self._allowance = min(self._allowance, self.spent + _TO_PROVE_WITH_LOW_HOPES)
        self._has_low_hopes = True

    def check_proof(self) -> None:
        """Stop a search for the best plan if the allowance is spent."""
        if not self.allows_proof():
            raise OutOfEffort

    def check_reserve(self) -> None:
        """Stop a search for any plan if the reserve is spent too."""
        if self.spent > self._allowance + (_TO_IMPROVE if self.has_a_plan else _TO_FIND):
            self.cut_short = True
            raise OutOfEffort
