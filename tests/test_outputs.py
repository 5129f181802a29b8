import pytest

from semtype import InputError
from semtype.core.outputs import check_outputs, replacing


def test_an_input_is_recognised_under_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.touch()
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("in.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/in.csv"):
        with pytest.raises(InputError, match="also an input"):
            check_outputs([tmp_path / name], [source])


@pytest.mark.parametrize(
    ("outputs", "message"),
    [(["."], "is a folder"), (["no/a.csv"], "does not exist"), (["a", "./a"], "two outputs")],
)
def test_unusable_outputs(tmp_path, outputs, message):
    with pytest.raises(InputError, match=message):
        check_outputs([tmp_path / name for name in outputs])


def test_replacing_keeps_links_and_permissions_and_is_all_or_nothing(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    with pytest.raises(KeyboardInterrupt), replacing(link) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert target.read_text() == "old"
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)
    assert sorted(tmp_path.iterdir()) == [link, target]
