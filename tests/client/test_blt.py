import pytest

from pgpref.client.ballot_files import FormatError
from pgpref.client.load import read_profile
from tests.support import pgpref, value

BALLOTS = "4 2\n-2\n3 1 3 4 0\n2 2 4=1 0\n1 2 0\n0\n"
NAMES = ["Zoë O'Neil", "Bo", "Cy, Jr. #3", "Di"]
QUOTED = BALLOTS + "".join(f'"{name}"\n' for name in [*NAMES, "Ward 1"])
WITH_PARTIES = BALLOTS + "".join(f'"{name}" "Party, {n}"\n' for n, name in enumerate(NAMES, 1)) + '"Ward"\n'


def read(text):
    return read_profile(text.splitlines(), ".BLT")


@pytest.mark.parametrize(
    "text",
    [
        QUOTED,
        QUOTED.replace('"', ""),
        WITH_PARTIES,
        BALLOTS + " ".join(f'"{name}"' for name in [*NAMES, "Ward 1"]),
        "# A note\n" + QUOTED.replace("\n", " # why\n") + "# The end",
        QUOTED.replace("3 1 3 4 0", "(paper 7) 3\t1 - 3  1 4 0"),
        QUOTED.replace("\n", ",,\n") + ",,\n",
        BALLOTS + "".join(f'"""{name}"" ""Party"""\n' for name in [*NAMES, "Ward 1"]),
        BALLOTS + "".join(f"# ALTERNATIVE NAME {n}: {name}\n" for n, name in enumerate(NAMES, 1)) + "Ward",
    ],
    ids=["quoted", "bare", "parties", "one line", "comments", "marks", "padded", "quoted twice", "labelled"],
)
def test_every_spelling_gives_the_same_election(text):
    zoe, bo, cy, di = NAMES
    profile = read(text)
    assert (profile.names, profile.seats, profile.withdrawn) == ({1: zoe, 3: cy, 4: di}, 2, [bo])
    assert [order[1:4] for order in profile.orders] == [
        (3, [zoe, cy, di], None),
        (2, [di, zoe], [[di, zoe]]),
        (1, [], None),
    ]


@pytest.mark.parametrize("line", ['{} "{}"', '"{} ""{}"""', '"{}" "{}"'])
def test_parties_are_told_from_names(line):
    profile = read("\n".join(["2 1", "0", line.format("Al Li", "Red"), line.format("Bo Wu", ""), "Ward"]))
    assert (profile.names, profile.parties) == ({1: "Al Li", 2: "Bo Wu"}, {1: "Red"})


@pytest.mark.parametrize(
    "names",
    [
        ['Albert Li "Al"', "Bo Wu"],
        ['Lab "Al Li"', 'Lab "Bo Wu"'],
        ['Lab "Al Li"', 'Lib Dem "Bo Wu"'],
    ],
)
def test_a_nickname_or_a_party_in_front_stays_in_the_name(names):
    profile = read("\n".join(["2 1", "0", *names, "Ward"]))
    assert ([*profile.names.values()], profile.parties) == (names, {})


@pytest.mark.parametrize("text", [QUOTED, WITH_PARTIES])
def test_a_file_that_is_cut_anywhere_is_refused(text):
    for length in range(len(text.rstrip())):
        with pytest.raises(FormatError):
            read(text[:length])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 2\n", "Ward 1\n4 2\n", "line 1: a BLT file starts with"),
        ("4 2\n", "2 4\n", "line 1: 2 candidates cannot fill 4 seats"),
        ("-2", "-5", "line 2: there is no candidate 5"),
        ("-2", "-2 1 0", "line 2: expected withdrawn candidates"),
        ("3 4 0", "3 4", 'line 3: the ballot "3 1 3 4" is cut short'),
        ("3 4 0", "3 0 4 0", "line 3: there is no candidate 0"),
        ("3 1 3", "2.5 1 3", 'line 3: expected the number of voters, found "2.5"'),
        ('"Bo"\n', "", "line 10: the file is cut short"),
        ('"Bo"\n', '"Bo"\n"Peep"\n', "line 12: expected 5 lines after the ballots"),
        ('"Bo"', '"Di"', 'line 10: candidates 2 and 4 are both named "Di"'),
    ],
)
def test_a_fault_is_reported_with_its_line(old, new, message):
    with pytest.raises(FormatError, match=message):
        read(QUOTED.replace(old, new))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_loading_reports_the_seats_and_puts_the_unranked_last(server, db, tmp_path, line_end):
    path = tmp_path / "ward.txt"
    path.write_text(WITH_PARTIES[:-4], "utf-8", newline=line_end)
    assert pgpref(server, db, "load", path, "--table", "t").returncode == 1
    assert value(db, "SELECT to_regclass('t')") is None
    path.write_text(WITH_PARTIES, "utf-8-sig", newline=line_end)
    loaded = pgpref(server, db, "load", path, "--table", "t")
    assert "2 seats" in loaded.stdout
    assert "left off the ballots: Bo" in loaded.stderr
    assert db.execute("TABLE t_items").fetchall() == [(n, NAMES[n - 1], f"Party, {n}") for n in (1, 3, 4)]
    elected = {row[1] for row in db.execute(loaded.stdout.splitlines()[2]) if row[3] == "elected"}
    assert elected == {NAMES[0], NAMES[3]}


def test_a_ward_has_the_stages_that_its_council_published(server, db, shared):
    pgpref(server, db, "load", shared / "data/records/north_ayrshire_2017_ward1.blt", "--table", "t")
    stages = "SELECT array_agg(votes ORDER BY round) FROM pref.tally('TABLE t', 'stv', 4) WHERE item = %s"
    published = [438, 668.86842, 706.06842, 706.52762, 738.01492, 803.9933]
    assert value(db, stages, ["Candidate 7"])[:6] == pytest.approx(published, abs=0.05)
