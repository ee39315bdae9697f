"""Our planners keep the contract that others' are held to."""

import pytest

from goalward.testing import check_planner
from goalward_goap import Goap
from goalward_hybrid import Hybrid
from goalward_utility import Utility


@pytest.mark.parametrize("planner", [Goap(), Utility(), Hybrid()], ids=repr)
def test_the_planner_keeps_the_contract(planner):
    check_planner(planner)
