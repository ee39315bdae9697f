"""What a plugin's command needs to behave as the built-in ones do. It imports Typer."""

from goalward._analysis.charts import Chart
from goalward._analysis.lock import check_lock
from goalward._analysis.reach import Reach, reach
from goalward._cli.options import Json, Models
from goalward._cli.output import Output, command, say
from goalward._cli.stored import Store, Targets, meant_by, open_targets, settings_of
from goalward._declarations.incoming import Validated
from goalward._platform.answers import answer_type, values_of

__all__ = [
    "Chart",
    "Json",
    "Models",
    "Output",
    "Reach",
    "Store",
    "Targets",
    "Validated",
    "answer_type",
    "check_lock",
    "command",
    "meant_by",
    "open_targets",
    "reach",
    "say",
    "settings_of",
    "values_of",
]
