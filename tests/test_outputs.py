import subprocess
import sys

import pytest

from semtype import InputError
from semtype.core.outputs import check_hdf5_output, check_outputs, output_file, replacing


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


def test_only_the_last_ending_makes_a_name_a_table():
    check_hdf5_output("places.csv.h5")
    for name in ("places.CSV", "places.tsv.gz", "/dev/stdout", "-"):
        with pytest.raises(InputError, match=r"ends in \.h5"):
            check_hdf5_output(name)


def test_what_a_killed_writer_left_is_cleared_and_a_live_one_is_left_alone(tmp_path):
    script = (
        "import os, sys; from semtype.core.outputs import replacing\n"
        "with replacing(sys.argv[1]): os.kill(os.getpid(), 9)"
    )
    (tmp_path / ".theirs.partial").touch()
    subprocess.run([sys.executable, "-c", script, tmp_path / "killed"])
    assert len(list(tmp_path.iterdir())) == 2
    with replacing(tmp_path / "outer"), replacing(tmp_path / "inner"):
        pass
    assert {path.name for path in tmp_path.iterdir()} == {".theirs.partial", "outer", "inner"}


def test_a_descriptor_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    with (tmp_path / "log").open("a") as log, output_file(f"/dev/fd/{log.fileno()}") as file:
        file.write(b"later\n")
    assert (tmp_path / "log").read_text() == "earlier\nlater\n"
