"""The quick path for SED's XML, against expat reading the same file as one block."""

import random

import pytest

from semtype import InputError, read_photos
from semtype.formats import xml_photos

TEXTS = [
    "",
    " a b ",
    "é東",
    "&amp;lt; &quot;&apos;&gt;",
    "&#233;&#x1F600;&#x6771;&#10;",
    "a\r\nb\rc\t>",
]
ODDITIES = [
    "<title><![CDATA[</photo> <b>]]></title>", "<!-- </photo> -->", "<title>a <b>b</b></title>",
    "<tags>x y</tags>", '<tags><tag raw="R">r</tag></tags>', "<tag>loose</tag>", "<?pi ?>",
]  # fmt: skip


def document(seed, oddity=""):
    text = lambda: chance.choice(TEXTS)  # noqa: E731
    chance, photos = random.Random(seed), []
    for number in range(60):
        children = [
            f"<title>{text()}</title>", "<title/>", f"<description >{text()}</description >",
            f"<tags>\n<tag>{text()}</tag> <tag>t{number}</tag><tag/></tags>",
            f"<location latitude='{number}' longitude = \"2.5\" />", "<id>child</id>",
        ]  # fmt: skip
        inside = "\n".join(chance.sample(children, chance.randrange(6))) + oddity * (number == 40)
        photos.append(f'<photo id="0{number}" username="u{text()}">{inside}</photo>\n')
    return f"<photos>\n{''.join(photos)}</photos>".encode()


def outcome(path, monkeypatch, block_bytes):
    monkeypatch.setattr(xml_photos, "BATCH_BYTES", block_bytes)
    try:
        return read_photos(path, list_separator="space").table.to_pylist()
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("oddity", ["", *ODDITIES])
def test_blocks_read_as_expat_reads_them(tmp_path, monkeypatch, oddity):
    (path := tmp_path / "photos.xml").write_bytes(document(len(oddity), oddity))
    expected = outcome(path, monkeypatch, 1 << 20)
    assert len(expected) == 60
    assert outcome(path, monkeypatch, 1000) == expected


def test_plain_blocks_take_the_quick_path_and_keep_their_lines(tmp_path, monkeypatch):
    photo = '<photo id="{}">\n<location latitude="{}" longitude="1"/></photo>\n'
    photos = "".join(photo.format(n, "north" if n == 80 else 1) for n in range(100))
    (path := tmp_path / "photos.xml").write_text(f"<photos>\n{photos}</photos>")
    slow, records = [], xml_photos._PhotoParser.records
    monkeypatch.setattr(
        xml_photos._PhotoParser, "records", lambda *given: slow.append(1) or records(*given)
    )
    assert "line 162, column latitude" in outcome(path, monkeypatch, 500)
    assert len(slow) <= 3


def test_damaged_files_fare_alike(tmp_path, monkeypatch):
    chance, path = random.Random(0), tmp_path / "photos.xml"
    for seed in range(150):
        data = bytearray(document(seed))
        data[chance.randrange(2000, len(data))] = chance.choice(b"<>/&;#\"'= x\xff")
        path.write_bytes(data)
        assert outcome(path, monkeypatch, 1000) == outcome(path, monkeypatch, 1 << 20)
