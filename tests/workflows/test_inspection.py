from semtype.workflows.inspection import describe_input


def test_photos_and_events_are_told_apart(tmp_path):
    (tmp_path / "a.csv").write_text("id,Latitude,lng,tags\n1,1,2,a;b\n2,,,\n")
    (tmp_path / "b.csv").write_text("id,types,title\n1,Music|Art,x\n2,music,y\n")
    lines = describe_input(tmp_path)
    assert "  columns: photo_id=id, lat=Latitude, lon=lng, tags" in lines
    assert {"Photos: 2", "  with a place: 1 (50%)", "  with tags: 1 (50%)"} <= set(lines)
    assert "Events: 2 events, 3 labels, 2 photos" in lines
    assert lines[-2:] == ["  Music: 2", "  Art: 1"]


def test_standard_input(cli):
    output = cli("info", "-", input="photo_id,tags\n1,a\n").stdout
    assert output.startswith("standard input: CSV")
    assert "Photos: 1" in output


def test_the_papers_table_1(data):
    for source in (data / "upcoming", sorted((data / "upcoming").iterdir())):
        assert "Events: 16,469 events, 20,647 labels, 347,320 photos" in describe_input(source)
