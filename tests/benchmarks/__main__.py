"""Every figure in docs/performance.md, as Markdown.

uv run --group bench python -m tests.benchmarks [--tasks DIR] [--chart FILE] [PART…]
uv run python -m tests.benchmarks retail --tasks FILE

The part `engines` includes Temporal when it runs under .ci/with-temporal.
"""

import argparse
import asyncio
from pathlib import Path

from tests.benchmarks import (
    agents,
    durable,
    engines,
    growth,
    overhead,
    retail,
    search,
    serving,
    tenfold,
    timing,
    tuning,
    turns,
)

PARTS = ("overhead", "durable", "engines", "growth", "tenfold", "agents", "tuning", "mcp", "search")
PARTS += ("turns", "retail")


def draw(comparisons, path):
    from matplotlib import pyplot

    figure, axes = pyplot.subplots(figsize=(8, 0.5 * len(comparisons) + 1), layout="constrained")
    labels = [f"{each.what}\n{each.peer}" for each in comparisons]
    bars = axes.barh(labels, [each.ratio for each in comparisons], color="#4a7ebb")
    axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set_xlabel("Times as fast as the peer")
    axes.invert_yaxis()
    figure.savefig(path, dpi=110, metadata={"Software": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument(
        "--tasks",
        type=Path,
        metavar="PATH",
        help="a folder of *.json.gz tasks, or retail's one file",
    )
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="a PNG file to draw the ratios in"
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(PARTS)}")
    if "retail" in options.parts:
        if len(options.parts) > 1 or not (options.tasks and options.tasks.is_file()):
            parser.error("retail runs alone, and needs --tasks with a file of retail tasks")
        return retail.report(options.tasks)
    parts, comparisons = options.parts or PARTS, []
    if "overhead" in parts:
        comparisons += asyncio.run(overhead.measure())
    if "durable" in parts:
        comparisons += asyncio.run(durable.measure())
    if comparisons:
        print(timing.HEADING, *comparisons, "", sep="\n", flush=True)
    if options.chart and comparisons:
        draw(comparisons, options.chart)
    if "durable" in parts:
        for table in (durable.waiting_runs, durable.journal_sizes):
            print(*asyncio.run(table()), "", sep="\n", flush=True)
    if "engines" in parts:
        print(*asyncio.run(engines.measure()), "", sep="\n", flush=True)
    if "growth" in parts:
        print(growth.HEADING, *asyncio.run(growth.measure()), "", sep="\n", flush=True)
        for largest in options.tasks.glob("wsc08-08.json.gz") if options.tasks else ():
            print(asyncio.run(growth.typed_catalogue(largest)), end="\n\n")
    if "tenfold" in parts:
        asyncio.run(tenfold.report())
    if "agents" in parts:
        asyncio.run(agents.report())
    if "tuning" in parts:
        asyncio.run(tuning.report())
    if "turns" in parts:
        print(timing.HEADING, *asyncio.run(turns.beside_langgraph()), "", sep="\n", flush=True)
        print(turns.GROWTH_HEADING, asyncio.run(turns.as_it_grows()), "", sep="\n", flush=True)
    failure = 0
    if "mcp" in parts:
        rows, is_whole = serving.measure()
        print(serving.HEADING, *rows, "", sep="\n", flush=True)
        failure = int(not is_whole)
    if "search" in parts:
        return search.main(["--tasks", str(options.tasks)] if options.tasks else []) or failure
    return failure


if __name__ == "__main__":
    raise SystemExit(main())
