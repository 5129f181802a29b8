import csv
import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from semtype import InputError, ReadOptions, read_photos
from semtype.formats import limits
from semtype.formats.files import streams
from semtype.formats.plain import read_text_table

CLEAN = 'photo_id,lat,lon,title,tags\n007,52.5,4.25,"Hello, world","a,b c"\n8,-3.5,-60.0,Café,d\n'
ROWS = [
    {"photo_id": "007", "lat": 52.5, "lon": 4.25, "title": "Hello, world", "tags": ["a", "b c"]},
    {"photo_id": "8", "lat": -3.5, "lon": -60.0, "title": "Café", "tags": ["d"]},
]
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "titles": "sep=,\nMy photos, 2009\nTitle,Holiday\n\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n  \n,,,,\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in the rows alone": CLEAN.replace("\n", ",,\n").replace("tags,,", "tags"),
    "trailing separator in the header alone": CLEAN.replace("tags", "tags,"),
    "units": CLEAN.replace("tags\n", "tags\n,(deg),(deg),,-\n"),
    "totals": CLEAN + "Total,49,-55.75,,\n",
    "two files joined": CLEAN.replace("\n8,", "\nphoto_id,lat,lon,title,tags\n8,"),
    "padded": 'photo_id , lat , lon , title , tags \n 007 , 52.5 , 4.25 , "Hello, world" , '
    '" a , b c "\n8, -3.5, -60, Café , d\n',
    "semicolons": "Tags;Title;Extra;LNG;Latitude (°);Photo ID\n"
    "a|b c;Hello, world;x;4,25;52,5;007\nd;Café;y;-60;−3,5;8\n",
    "tabs and degrees": "id\tlat\tlon\ttitle\ttags\n007\t52°30'N\t4°15'0\"E\tHello, world\t"
    "['a', 'b c']\n8\t3.5 S\t60°W\tCafé\t['d']\n",
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_as_people_save_it_reads_like_a_clean_one(file, form):
    assert read_photos(file(SAVED[form])).table.to_pylist() == ROWS


@settings(max_examples=100)
@given(
    rows=st.lists(
        st.lists(st.text('ab,;"\n\r é', max_size=9), min_size=2, max_size=2), max_size=12
    ),
    delimiter=st.sampled_from(",;\t"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    block_bytes=st.integers(4, 60),
)
def test_cells_and_lines_agree_with_the_csv_module(
    tmp_path_factory, rows, delimiter, end, block_bytes
):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=csv.QUOTE_ALL)
    rows = [[f"p{number}", *row] for number, row in enumerate(rows)]
    writer.writerows([["id", "title", "text"], *rows])
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    path.write_bytes(text.getvalue().encode())
    reader = csv.reader(io.StringIO(text.getvalue(), newline=""), delimiter=delimiter)
    first_lines = [reader.line_num + 1 for _ in reader][:-1]
    with patch.object(streams, "BATCH_BYTES", block_bytes):
        table, lines = read_text_table(path)
    assert [[cell or "" for cell in row.values()] for row in table.to_pylist()] == rows
    assert lines.tolist() == first_lines


@pytest.mark.parametrize("cut", [False, True])
def test_stray_quotes_in_tsv_are_text_and_swallow_no_row(file, request, cut):
    if cut:
        request.getfixturevalue("small_batches")
    titles = ["plain", '"opens', "between", 'closes 12"', '"Hi" she said', '"never closed', "end"]
    text = "id\ttitle\tuser\n" + "".join(f"{n}\t{t}\tu\n" for n, t in enumerate(titles))
    assert read_photos(file(text)).column("title").to_pylist() == titles


def test_stray_quotes_in_neighbouring_tsv_cells_are_text(file):
    photos = read_photos(file('title\tdescription\n"a\tb"\n'))
    assert photos.table.to_pylist() == [{"title": '"a', "description": 'b"'}]


def test_a_row_of_a_million_quoted_cells_is_scanned_once(file):
    with pytest.raises(InputError, match="has 1,000,002 cells"):
        read_photos(file("id\ttitle\n1\t" + '"\t"\t' * 1_000_000 + "\n"))


def test_quoted_tsv_may_hold_tabs_and_line_ends(file):
    photos = read_photos(file('id\ttitle\n1\t"a\tb\nc ""d"""\n2\te\n'))
    assert photos.column("title").to_pylist() == ['a\tb\nc "d"', "e"]


@pytest.mark.parametrize("later", ["5,e,u", '5,"e, f",u', '5,12",u'])
def test_an_unclosed_quote_in_csv_is_named_and_costs_one_row(file, later):
    path = file(f'id,title,user\n1,a,u\n2,"b,u\n3,c,u\n4,d,u\n{later}\n')
    with pytest.raises(InputError, match=r"line 3: the row has an unclosed quote"):
        read_photos(path)
    ids = read_photos(path, skip_bad_rows=True).column("photo_id")
    assert ids.to_pylist() == ["1", "3", "4", "5"]


def test_lines_of_prose_with_a_rows_commas_are_one_cell(file):
    lineup = "Lineup\n" + "Ann, guitar\n" * 9 + "Bob, bass"
    assert read_photos(file(f'id,title\n1,"{lineup}"\n')).column("title").to_pylist() == [lineup]


def test_a_comma_without_quotes_does_not_shift_cells_into_an_empty_last_column(file):
    with pytest.raises(InputError, match="line 3: the row has 4 cells where 3 are expected"):
        read_photos(file("id,title,user\n1,a,u\n2,b, c,\n3,d,u\n"))


def test_bad_rows_are_listed_with_their_true_lines(file, small_batches):
    path = file(b'id,title,lat,lon\n1,"a\nb",1,1\n\n2,short\n3,caf\xe9,1,1\n4,d,north,1\n5,e,1,1\n')
    with pytest.raises(InputError, match="line 5: the row has 2 cells"):
        read_photos(path)
    options = ReadOptions(skip_bad_rows=True)
    photos = read_photos(path, options=options)
    assert photos.column("photo_id").to_pylist() == ["1", "5"]
    assert [(r.line, r.column, r.value) for r in options.bad_rows] == [
        (5, "", "2,short"),
        (6, "", "3,caf\\xe9,1,1"),
        (7, "lat", "north"),
    ]
    assert (photos.readings[0].rows, photos.readings[0].counts["unreadable rows skipped"]) == (5, 3)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
def test_an_encoding_is_never_guessed(file, encoding):
    path = file(CLEAN.encode(encoding))
    with pytest.raises(InputError, match=r"not UTF-8.*--encoding"):
        read_photos(path)
    assert read_photos(path, encoding=encoding).table.to_pylist() == ROWS


def test_a_header_alone_is_no_photos_and_nothing_is_an_error(file):
    photos = read_photos(file("id,lat,lon,tags,taken\n"))
    assert (len(photos), photos.table.num_columns) == (0, 5)
    with pytest.raises(InputError, match="is empty"):
        read_photos(file("\n\n"))


@pytest.mark.parametrize(
    ("header", "piece", "count", "message"),
    [
        ("id,title\n1,", "x", limits.CELL_BYTES + 1, "limit for a cell"),
        ("id,title\n1,", "x", limits.ROW_BYTES + 1, "limit for a row"),
        ("id,title\n1,", "x", 5 * limits.ROW_BYTES, "limit for a row"),
        ("id,tags\n1,", "x|", limits.TAGS_A_PHOTO + 1, "over 10,000 tags"),
        ("id,title", ",x", limits.COLUMNS, "16,384 columns"),
    ],
)
def test_limits(file, header, piece, count, message):
    path = file(header + piece * count + "\n")
    with pytest.raises(InputError, match=message):
        read_photos(path)
    path.unlink()


@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize("others", [[], ["u"], ["u", "1.5"]])
def test_a_properly_quoted_cell_wins(tmp_path, delimiter, others):
    lines = [delimiter.join([f"{hour}:00", *others, "Owls"]) for hour in range(9, 24)]
    rows = [["id", *others, "title"], ["1", *others, "\n".join(["Line-up", *lines])]]
    with (tmp_path / "a").open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert read_photos(tmp_path / "a").column("title").to_pylist() == [rows[1][-1]]


@pytest.mark.parametrize("closes_in", [1, 2])
def test_two_stray_quotes_far_apart_swallow_no_row(file, closes_in):
    rows = [[str(number), "a b", "c"] for number in range(1000)]
    rows[5][1], rows[900][closes_in] = '"so', '12"'
    table, _ = read_text_table(file("\n".join(map("\t".join, [["id", "title", "user"], *rows]))))
    assert [list(row.values()) for row in table.to_pylist()] == rows


@pytest.mark.parametrize("header", ["id,title", '"id","title"', "title", '"title"'])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_joined_files_each_with_its_mark(file, header, encoding):
    one = f"{header}\r\n{'1,' * header.count(',')}a\r\n".encode(encoding)
    assert read_photos(file(one * 3), columns=["title"]).column("title").to_pylist() == ["a"] * 3


def test_a_row_of_known_words_is_not_the_header(file):
    path = file("lat\tlon\ttags\n1\t2\tday,photo,time,event\n3\t4\tname,type,user,long\n")
    assert len(read_photos(path)) == 2


def test_a_table_with_no_header_is_read_by_position(file):
    path = file("31\tLong\ta,b,c,d,e,f,g\t42.5\t1.5\n32\tOrm\t\t42.6\t1.6\n")
    with pytest.raises(InputError, match=r"no header.*4 \('42\.5'\)"):
        read_photos(path)
    photos = read_photos(path, column_names={"lat": "4", "lon": "5", "title": "2"})
    assert photos.table.to_pydict() == {
        "lat": [42.5, 42.6],
        "lon": [1.5, 1.6],
        "title": ["Long", "Orm"],
    }


def test_a_bad_byte_in_a_named_encoding_costs_its_row(file):
    path = file("id,title\n1,강변\n".encode("cp949") + b"2,\xb0\n3,c\n")
    with pytest.raises(InputError, match="line 3: the row is not cp949 text"):
        read_photos(path, encoding="cp949")
    photos = read_photos(path, encoding="cp949", skip_bad_rows=True)
    assert photos.column("title").to_pylist() == ["강변", "c"]


def test_a_message_lists_every_column_or_counts_the_rest(file):
    with pytest.raises(InputError, match="c199 and 50 more"):
        read_photos(file(",".join(f"c{n}" for n in range(250))))


@pytest.mark.parametrize(
    "late",
    [
        "9,2012-06-10 21:00:00,NA,NA,16",
        "9,2012-06-10 21:00:00,NaN,NaN,NaN",
        "9,2012-06-10 21:00:00,inf,4,99",
        '9,10 June 2012,"52,5",4°E, 16 ',
        "9,2012-06-10T21:00:00Z,1,2,3",
        "9,0000-00-00 00:00:00,1,2,3",
        "9,1700-01-01,,,",
        '9,"",1e1,+2,"3"',
        "9,soon,north,2,3",
        "9,2012-06-10,1,2",
        "photo_id,taken,lat,lon,accuracy",
        " , , , , ",
        "",
    ],
)
def test_an_odd_row_after_blocks_of_plain_numbers_reads_as_among_the_first(file, monkeypatch, late):
    plain = [f"{n},2012-06-10 21:00:{n:02},{n}.25,4.5,16" for n in range(60)]
    path = file("\n".join(["photo_id,taken,lat,lon,accuracy", *plain, late, *plain]))

    def read():
        photos = read_photos(path, options=(options := ReadOptions(skip_bad_rows=True)))
        return photos.table.to_pylist(), photos.readings, options.bad_rows

    in_one_block = read()
    monkeypatch.setattr(streams, "BATCH_BYTES", 100)
    assert read() == in_one_block
    assert len(in_one_block[0]) >= 120
