import random
from xml.etree import ElementTree

import pytest

from semtype import InputError, read_photos

TEXTS = [
    "", " a b ", "é東", "&amp;lt; &quot;&gt;", "&#233;&#x1F600;", "a\r\nb",
    "<![CDATA[</photo> <photo >]]>", "a<!-- </photo> -->b",
]  # fmt: skip


@pytest.mark.parametrize("seed", range(3))
def test_photos_agree_with_element_tree(file, small_batches, seed):
    chance, photos = random.Random(seed), []
    for number in range(40):
        children = [
            f"<title>{chance.choice(TEXTS)}</title>",
            f"<tags>\n<tag>{chance.choice(TEXTS)}</tag> <tag>t{number}</tag><tag/></tags>",
            f"<location latitude='{number}' longitude = \"2.5\" />",
        ]
        inner = "".join(chance.sample(children, 3 - number % 3))
        photos.append(f'<photo id="0{number}">{inner}<tags/></photo>')
    path = file(f"<photos>{''.join(photos)}</photos>", "photos.xml")
    assert read_photos(path, columns=["photo_id", "lat", "title", "tags"]).table.to_pylist() == [
        {
            "photo_id": photo.get("id"),
            "lat": next((float(e.get("latitude")) for e in photo.iter("location")), None),
            "lon": next((2.5 for _ in photo.iter("location")), None),
            "title": photo.findtext("title", "").strip() or None,
            "tags": [tag.text.strip() for tag in photo.iter("tag") if tag.text],
        }
        for photo in ElementTree.parse(path).getroot()
    ]


def test_a_declared_encoding_holds_and_a_bad_byte_costs_its_photo(file):
    text = (
        '<?xml version="1.0" encoding="Shift_JIS"?>\n<photos>\n<photo title="東京"/>\n{}</photos>'
    )
    content = text.encode("shift_jis").replace(b"{}", b'<photo title="\x81 "/>')
    with pytest.raises(InputError, match="line 4: the row is not Shift_JIS text"):
        read_photos(file(content, "a.xml"))
    assert read_photos(file(content, "a.xml"), skip_bad_rows=True).column("title").to_pylist() == [
        "東京"
    ]
