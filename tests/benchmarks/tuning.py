"""The expected cost of declared and of tuned plans, over the best that brute force finds."""

from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from tests.core.costs.workloads import SHAPES, World, least_expected, workload

HEADING = (
    "| Workloads | Declared, mean | Known rates, mean | Worst | Measured rates, mean | Worst |\n"
    "|---|--:|--:|--:|--:|--:|"
)
SEEDS, SEEDS_MEASURED, RUNS_A_STEP, TARGET = 20, 4, 200, 1.05


async def ratios(shape, seed, file):
    world = World(specs := workload(shape, seed))
    found = [await world.expected()]
    texts = [world.known_costs()]
    if seed < SEEDS_MEASURED:
        texts.append(await world.measured_costs(RUNS_A_STEP, seed))
    for text in texts:
        file.write_text(text)
        found.append(await world.expected(file))
    return [each / least_expected(specs) for each in found]


async def report():
    print(HEADING)
    worst = 1
    with TemporaryDirectory() as folder:
        for shape in SHAPES:
            found = [await ratios(shape, seed, Path(folder, "costs.toml")) for seed in range(SEEDS)]
            declared, known, measured = ([f[at] for f in found if f[at:]] for at in range(3))
            figures = fmean(declared), fmean(known), max(known), fmean(measured), max(measured)
            print(f"| {shape} | {' | '.join(f'{each:.3f}' for each in figures)} |", flush=True)
            worst = max(worst, *known)
    print(
        f"\nThe target with known rates, {TARGET}, is {'met' if worst <= TARGET else 'missed'}.\n"
    )
