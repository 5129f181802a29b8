import csv

from semtype import read_events

PHOTOS = "photo_id,y,x,tags\n" + "".join(
    f'p{n},1,2,"a,upcoming:event={n // 2}"\n' for n in range(24)
)
PLACE = ("--column", "lat=y", "--column", "lon=x")


def test_from_tagged_photos_to_files_that_stand_alone(cli, tmp_path):
    (tmp_path / "types.csv").write_text("id,types\n" + "".join(f"{n},Art\n" for n in range(12)))
    options = ("--types", tmp_path / "types.csv", "--split", "-o", tmp_path / "e.tsv.gz")
    cli("events", "-", *PLACE, *options, input=PHOTOS)
    parts = [read_events(tmp_path / f"e{side}.tsv.gz") for side in ("", "-train", "-test")]
    assert [(len(part), len(part.photos)) for part in parts] == [(12, 24), (10, 20), (2, 4)]
    assert set(parts[0].photo_values("lon")) == {2}
    assert parts[0].types.to_pylist() == [["Art"]] * 12


def test_skipped_rows_are_listed_beside_the_output(cli, tmp_path):
    arguments = ("events", "-", *PLACE, "-o", tmp_path / "e.csv")
    text = PHOTOS + "p99,=north,2,upcoming:event=1\n"
    error = cli(*arguments, input=text, status=1).stderr
    assert "standard input, line 26, column y: '=north' is not a number" in error
    assert not list(tmp_path.iterdir())
    assert "e.csv.bad-rows.csv" in cli(*arguments, "--skip-bad-rows", input=text).stderr
    with (tmp_path / "e.csv.bad-rows.csv").open() as file:
        assert list(csv.reader(file))[1] == [
            "standard input",
            "26",
            "y",
            "'=north",
            "is not a number",
        ]


def test_bad_usage(cli):
    assert "-o FILE" in cli("events", "-", "--split", input=PHOTOS, status=2).stderr
    assert "'photo' is neither" in cli("events", "-", "--column", "photo.lat=y", status=2).stderr
    assert "OURS=THEIRS" in cli("events", "-", "--column", "lat", input=PHOTOS, status=2).stderr
