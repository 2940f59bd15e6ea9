"""How often 95% intervals hold the true rating and the true rank, in simulated leagues."""

from tests.fitting.simulated_games import coverage, races, season

INTERVALS = 3_000
LEAGUES = (8, 1.0), (20, 0.2), (20, 1.0), (60, 1.0)  # items, and the sd of their ratings
DESIGNS = {
    "no draws": (season(0), (10, 30, 100, 1_000, 10_000)),
    "40% draws": (season(0.4), (10, 30, 100, 1_000, 10_000)),
    "races of 6": (races(6), (10, 30, 100)),
}


def run(bench):
    for size, spread in LEAGUES:
        for design, (play, counts) in DESIGNS.items():
            cells, is_met = [], True
            for count in counts:
                ratings, ranks = coverage(play, size, spread, count, INTERVALS // size, bench.seed)
                cells.append(f"{count:,} each: {ratings:.1%} and {ranks:.1%}")
                is_met &= 0.92 <= ratings <= 0.98 and ranks >= 0.92
            verdict = "met" if is_met else "MISSED"
            bench.note(f"{size} items, sd {spread:g}, {design}. {'; '.join(cells)}. 92 to 98%: {verdict}")
