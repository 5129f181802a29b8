import pytest

from semtype import InputError, read_events

EVENTS = "event_id,types,title,lat,lon\na,Art,one,1,1\nb,Music|Art,two,2,2\nc,,three,3,3\n"
REVIEWED = (
    "event_id,type,confidence,types,lat,lon\n"
    "a,Sports,0.5,Art,1,1\nb,Music,0.9,Music|Art,2,2\nc,Art,0.2,,3,3\n"
)
CORRECTED = [["Sports"], ["Art", "Music"], ["Art"]]


def test_a_corrected_type_is_never_passed_over(file):
    with pytest.raises(InputError, match=r"disagree in 2 rows, first in line 2.*types=type "):
        read_events(file(REVIEWED))
    assert (
        read_events(file(REVIEWED), column_names={"types": "type"}).types.to_pylist() == CORRECTED
    )
    old = read_events(file(REVIEWED), column_names={"types": "types"})
    assert old.types.to_pylist() == [["Art"], ["Art", "Music"], []]


def test_a_type_column_of_something_else_is_no_disagreement(file):
    assert read_events(file("type,types\nfree,Art\npaid,Music\n")).types.to_pylist() == [
        ["Art"],
        ["Music"],
    ]


@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize(
    "labels", [REVIEWED, "event_id,type,confidence\na,Sports,1\nb,,1\nc,Art,1\n"]
)
def test_a_later_file_replaces_labels_and_adds_no_photo(file, labels, ids):
    if not ids:  # then events go by their row numbers
        labels = labels.replace("\na,", "\n1,").replace("\nb,", "\n2,").replace("\nc,", "\n3,")
    first = file(EVENTS if ids else EVENTS.replace("event_id", "letter"), "events.csv")
    files, names = [first, file(labels, "reviewed.csv")], {"types": "type"}
    with pytest.raises(InputError, match=r"events\.csv.*reviewed\.csv.*--replace-types"):
        read_events(files, column_names=names)
    events = read_events(files, column_names=names, replace_types=True)
    assert events.types.to_pylist() == CORRECTED
    assert events.photos.table.equals(read_events(first).photos.table)
    assert events.readings[-1].counts["events whose types a later file replaced"] == 1


def test_a_file_of_labels_alone_adds_no_photo_in_either_order(file):
    files = [file(EVENTS, "events.csv"), file("event_id,type\nc,Art\n", "labels.csv")]
    for events in (read_events(files), read_events(files[::-1])):
        assert sorted(events.photos.column("title").to_pylist()) == ["one", "three", "two"]
        assert events.types.value_lengths().to_pylist().count(0) == 0
