import pyarrow as pa
import pytest

from semtype import InputError, read_events
from semtype.formats.assignments import read_assignments, write_assignments

TABLE = pa.table({"event_id": ["x", "y", "x", "x"], "photo_id": ["101", "102", "103", "104"]})
GROUPS = [["101", "103", "104"], ["102"]]


def groups_of(table):
    groups = {}
    for row in table.to_pylist():
        groups.setdefault(row["event_id"], []).append(row["photo_id"])
    return sorted(groups.values())


@pytest.mark.parametrize(
    "text",
    [
        "101,103,104\n102\n",
        "# soccer\r\n101, 103, 104,\r\n\r\n102",
        "7\t101\n8\t102\n7\t103\n7\t104\n",
        "101\t7\n102\t8\n103\t7\n104\t7\n",
        "101 7\n102 8\n103 7\n104 7\n",
        '"101","7"\n"102","8"\n"103","7"\n"104","7"\n',
        "document_id\tcluster\n101\t7\n102\t8\n103\t7\n104\t7\n105\t\n",
        "2009\nevent_id,photo_ids\n7,101|103|104\n8,102\n",
    ],
)
def test_truth_and_run_forms(file, text):
    assert groups_of(read_assignments(file(text, "run.txt"))) == GROUPS
    assert len(read_events(file(text, "run.txt"))) == 2


def test_events_of_two_photos_are_not_taken_for_pairs(file):
    assert groups_of(read_assignments(file("1,2\n3,4\n"))) == [["1", "2"], ["3", "4"]]


@pytest.mark.parametrize("text", ["1,52.5,4.25\n2,52.5,4.25\n", "1\t2\t3\n4\t5\t6\n"])
def test_a_table_that_lacks_its_header_is_not_taken_for_a_run(file, text):
    with pytest.raises(InputError, match="no column event_id"):
        read_assignments(file(text))


def test_half_a_pair_is_an_error(file):
    with pytest.raises(InputError, match="line 1: the row is not a pair of ids"):
        read_assignments(file("\t7\n102\t7\n103\t7\n"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.txt", "101,103,104\n102\n"),
        ("run.sed2013", "101\t1\n102\t2\n103\t1\n104\t1\n"),
        ("run.csv", "event_id,photo_id\nx,101\ny,102\nx,103\nx,104\n"),
    ],
)
def test_written_forms(tmp_path, name, text):
    write_assignments(TABLE, tmp_path / name)
    assert (tmp_path / name).read_text() == text
    write_assignments(TABLE[:0], tmp_path / name)
    assert len(read_assignments(tmp_path / name)) == 0


def test_an_id_that_a_run_file_cannot_hold_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot hold the photo id '1,2'"):
        write_assignments(pa.table({"event_id": ["x"], "photo_id": ["1,2"]}), tmp_path / "run.txt")


def test_public_truth(data):
    truth = read_assignments(data / "flickr" / "sed2013-truth.csv")
    assert (len(truth), len(truth["event_id"].unique())) == (1799, 26)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "txt"])
def test_a_result_with_no_events_reads_back(tmp_path, ending):
    write_assignments(TABLE.slice(0, 0), path := tmp_path / f"found.{ending}")
    assert len(read_assignments(path)) == 0
    assert len(read_events(path, photos={"photo_id": ["101"], "title": ["a"]})) == 0
