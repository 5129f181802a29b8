from semtype import discover
from tests.detect.scenes import CLUB, GROUND, bystanders, collection, outing


def test_the_encoder_raises_what_reads_like_an_event_and_lowers_the_rest(encoder):
    photos = collection(
        outing("a", "17 21:00", at=CLUB, photos=9, title="They sang their hits and we all cheered"),
        outing("b", "18 21:00", at=GROUND, photos=9, title="Moss and lichen on a fallen trunk"),
        bystanders(),
    )

    def chances(**flags):
        rows = discover(photos, min_probability=0, **flags).assignments.to_pylist()
        return [row["score"] for row in rows if row["photo_id"] in ("a-0", "b-0")]

    (show, moss), (read_show, read_moss) = chances(), chances(encoder=encoder)
    assert read_show > show
    assert read_moss < moss
