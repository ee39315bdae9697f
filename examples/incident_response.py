"""A supervisor sends investigators after an alert, and a report gathers what they find.

goalward run examples/incident_response.py:IncidentResponse --input 'Alert={"service": "checkout"}'

With --model ollama:qwen3, the model chooses the investigators and briefs the one that reads logs.
With no model, the supervisor follows the cheapest plan, and says so.
"""

import csv
import json
import re
from collections import Counter
from pathlib import Path

from pydantic import BaseModel

from goalward import PlannerType, Some, Subagent, UserInput, action, agent, goal

DATA = Path(__file__).parent / "data" / "incident"
SPIKE = 2.0


class Alert(BaseModel):
    service: str


class Finding(BaseModel):
    source: str
    text: str


class Series(BaseModel):
    metrics: dict[str, list[float]]


class Spike(BaseModel):
    metric: str
    before: float
    peak: float


class Release(BaseModel):
    time: str
    version: str
    config: dict[str, int]


class Rollout(BaseModel):
    old: Release
    new: Release


class Changes(BaseModel):
    settings: list[str]


class Suspect(Finding):
    """A finding that comes with a way out."""

    roll_back_to: str


class Report(BaseModel):
    service: str
    findings: list[str]
    advice: str


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", text.lower()))


@agent(description="Search a service's log for the errors that a brief asks about", read_only=True)
class LogInvestigator:
    @goal
    def search(self, alert: Alert, brief: UserInput) -> Finding:
        """Count the errors that share a word with the brief, or else all of them."""
        lines = (
            line.split(maxsplit=3) for line in (DATA / "logs.txt").read_text("utf-8").splitlines()
        )
        errors = [
            text for _, name, level, text in lines if (name, level) == (alert.service, "ERROR")
        ]
        asked = words(brief.content)
        counts = Counter([text for text in errors if words(text) & asked] or errors)
        summary = "; ".join(f"{text} ({count})" for text, count in counts.most_common(3))
        return Finding(source="logs", text=summary or "no errors")


def spike_in(series: Series, metric: str) -> Spike | None:
    first, *rest = series.metrics[metric] or [0]
    peak = max(rest, default=0)
    return Spike(metric=metric, before=first, peak=peak) if peak > SPIKE * first else None


@agent(
    description="Look for spikes in a service's metrics",
    planner=PlannerType.UTILITY,
    read_only=True,
)
class MetricsInvestigator:
    """Runs its checks in order of value, and sums up last."""

    @action(value=1)
    def load(self, alert: Alert) -> Series:
        table = csv.DictReader((DATA / "metrics.csv").read_text("utf-8").splitlines())
        rows = [row for row in table if row["service"] == alert.service]
        names = ("latency_ms", "cpu_percent")
        return Series(metrics={name: [float(row[name]) for row in rows] for name in names})

    @action(value=0.9)
    def check_latency(self, series: Series) -> Spike | None:
        return spike_in(series, "latency_ms")

    @action(value=0.5)
    def check_cpu(self, series: Series) -> Spike | None:
        return spike_in(series, "cpu_percent")

    @goal(inputs=[Alert])
    def sum_up(self, series: Series, spikes: Some[Spike] | None = None) -> Finding:
        rises = [f"{s.metric} rose from {s.before:g} to {s.peak:g}" for s in spikes or ()]
        quiet = f"no spike in {' or '.join(series.metrics)}"
        return Finding(source="metrics", text="; ".join(rises) or quiet)


@agent(description="Compare the settings of two releases", read_only=True)
class ConfigDiff:
    @goal
    def compare(self, rollout: Rollout) -> Changes:
        old, new = rollout.old.config, rollout.new.config
        changed = [key for key in old | new if old.get(key) != new.get(key)]
        return Changes(settings=[f"{k} from {old.get(k)} to {new.get(k)}" for k in changed])


@agent(
    description="Find what a service's last deployment changed",
    subagents=[ConfigDiff],
    read_only=True,
)
class DeploymentInvestigator:
    @action
    def last_rollout(self, alert: Alert) -> Rollout | None:
        entries = json.loads((DATA / "deployments.json").read_text("utf-8"))
        releases = [Release(**entry) for entry in entries if entry["service"] == alert.service]
        return Rollout(old=releases[-2], new=releases[-1]) if len(releases) > 1 else None

    @goal
    def blame(self, rollout: Rollout, changes: Changes) -> Suspect:
        changed = ", ".join(changes.settings) or "no setting"
        text = f"{rollout.new.version} went out at {rollout.new.time}, and changed {changed}"
        return Suspect(source="deployments", text=text, roll_back_to=rollout.old.version)


@agent(
    description="Find out why a service is failing",
    planner=PlannerType.SUPERVISOR,
    subagents=[
        Subagent(LogInvestigator, name="logs", cost=2, max_runs=2),
        Subagent(MetricsInvestigator, name="metrics", cost=1),
        Subagent(DeploymentInvestigator, name="deployments", cost=3),
    ],
    read_only=True,
)
class IncidentResponse:
    @goal(inputs=[Alert])
    def report(self, alert: Alert, findings: Some[Finding]) -> Report:
        """Report on the incident, once the findings explain it."""
        ways_out = [f"Roll back to {f.roll_back_to}." for f in findings if isinstance(f, Suspect)]
        return Report(
            service=alert.service,
            findings=[f"{finding.source}: {finding.text}" for finding in findings],
            advice=" ".join(ways_out) or "No release is under suspicion.",
        )
