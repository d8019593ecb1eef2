"""An edit to the generated stubs is never dropped unsaid."""

from support import replace_in, succeed
from tiny import Parts, tiny_course


def test_build_names_an_edit_and_sync_keeps_it(tmp_path):
    root = tiny_course(tmp_path / "course", {"doubled": Parts()})
    stubs = root / "assignments/tiny/tiny.py"
    replace_in(stubs, "    raise", "    size = len(x)\n    raise")
    edited = stubs.read_text()

    assert "dropped:     size = len(x)" in succeed("build", "--course", root, "--out", tmp_path / "out")
    assert stubs.read_text() == edited

    said = succeed("sync", "--course", root)
    (kept,) = (root / "dist/old-stubs").iterdir()
    assert "dropped:     size = len(x)" in said and str(kept) in said
    assert kept.read_text() == edited
    assert succeed("sync", "--course", root) == ""


def test_line_endings_and_a_byte_order_mark_are_no_edit(tmp_path):
    root = tiny_course(tmp_path, {"doubled": Parts()})
    stubs = root / "assignments/tiny/tiny.py"
    stubs.write_text(stubs.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert "old ones" not in succeed("sync", "--course", root)
