"""How often 95% intervals hold the truth, in simulated leagues and polls."""

from tests.fitting.simulated_games import League, Swiss, coverage, coverage_beside, margin_coverage

INTERVALS = 4_000
DESIGNS = {
    "10 games each": [League(8), League(20), League(40, 1.5), League(200)],
    "100 to 1,000 games each, with draws": [League(20, 1, 100, 0.4), League(8, 0.5, 1_000, 0.4)],
    "a dozen clusters": [League(10, 1, 200, clusters=12), League(20, 0.5, 60, clusters=12)],
    "a benchmark of 12 tasks": [League(8, 1, 12, clusters=12, entrants=8)],
    "uneven weights": [League(has_weights=True), League(games_each=100, has_weights=True)],
    "teams of 2 and of 5": [League(30, 0.7, 20, team_size=2), League(40, 0.5, 60, team_size=5)],
    "drift": [League(40, 1, 20, drift=0.3), League(60, 1, 100, drift=0.3), League(60, 1, 300, drift=0.15)],
    "heavy tails": [League(40, has_heavy_tails=True), League(40, 1, 100, has_heavy_tails=True)],
    "races": [League(entrants=5), League(games_each=3, entrants=20)],
    "only near equals meet": [
        League(100, 1, 100, reach=10),
        League(60, 1.5, 40, reach=10),
        League(100, 1, 400, reach=5),
    ],
    "loose matchmaking, 12 games each": [League(100, 1.5, 12, reach=30), League(100, 1.5, 12, reach=45)],
    "Swiss tournaments of 7 to 11 rounds": [
        Swiss(32, 1.5, 11),
        Swiss(64, 1, 7),
        Swiss(128, 2.5, 7),
        Swiss(300, 1.5, 7),
        Swiss(700, 1, 9),
    ],
    "Swiss tournaments with 10 to 50% draws": [
        Swiss(32, 1, 7, 0.3),
        Swiss(128, 1, 9, 0.1),
        Swiss(128, 1, 9, 0.5),
        Swiss(300, 1.5, 9, 0.3),
    ],
    "6 to 10 games each, with draws": [
        League(20, 1, 10, 0.3),
        League(200, 1, 6, 0.3),
        League(200, 2, 6, 0.5),
    ],
    "2 to 5 games each": [League(200, 2, 2), League(200, 3, 4), League(200, 1, 3), Swiss(32, 1, 5)],
    "all of these at once": [League(40, 1, 100, 0.3, 12, 0.7, True, 2, 0.3, True)],
    "items too close for their games to tell apart": [League(40, 0.3), League(20, 0.1, 30)],
}
SEPARATE_LEAGUES = [
    (League(20, 1, 38), League(8, 1, 7)),
    (League(20, 0.6, 38), League(6, 1.2, 10)),
    (League(20, 0.5, 100), League(4, 2, 300)),
    (League(50, 0.5, 38), League(8, 1.5, 14)),
    (League(100, 1, 20), League(6, 2, 10)),
    (League(100, 2, 20, reach=4), League(12, 2, 8)),
    (League(30, 1.5, 38), League(6, 1.5, 10)),
    (League(50, 1.5, 40, reach=5), League(10, 2, 18)),
    (League(50, 1, 20), League(40, 1.5, 40, reach=5)),
]


def run(bench):
    for design, leagues in DESIGNS.items():
        found = [coverage(league, INTERVALS // league.size, bench.seed) for league in leagues]
        ratings, ranks, all_ranks = (
            f"{min(each):.1%} to {max(each):.1%}" for each in zip(*found, strict=True)
        )
        is_met = all(
            0.92 <= each.ratings <= 0.98 and each.ranks >= 0.92 and each.all_ranks >= 0.94 for each in found
        )
        verdict = "met" if is_met else "MISSED"
        bench.note(f"{design}: ratings {ratings}, ranks {ranks}, all ranks at once {all_ranks}. {verdict}")
    for main, league in SEPARATE_LEAGUES:
        share = coverage_beside(main, league, INTERVALS // league.size, bench.seed)
        verdict = "met" if 0.92 <= share <= 0.98 else "MISSED"
        bench.note(f"within {league.size} items, beside an unrelated {main.size}: {share:.1%}. {verdict}")
    for components in 1, 3:
        share = margin_coverage(components, 300, bench.seed)
        verdict = "met" if 0.92 <= share <= 0.98 else "MISSED"
        bench.note(
            f"margins from replicates, polls of 1,000, components => {components}: {share:.1%}. {verdict}"
        )
