"""The copies from which a student gets their work back."""

from hwkit.core.loading import submissions
from hwkit.student import backups
from support import HW01, REFERENCE, write


def copies(folder, name):
    return [path.read_text() for path in sorted((folder / backups.FOLDER).glob(f"{name}.*"))]


def test_work_outlasts_the_stubs_however_often_they_are_tested(tmp_path):
    work = {"regression.py": REFERENCE, "regression.ipynb": "cells", "answers.md": "Because."}
    backups.keep(write(tmp_path, work), HW01.manifest)
    write(tmp_path, dict.fromkeys(work, "stubs"))
    for _ in range(2 * backups.VERSIONS):
        backups.keep(tmp_path, HW01.manifest)
    for name, text in work.items():
        assert copies(tmp_path, name) == [text, "stubs"]


def test_only_the_last_versions_are_kept(tmp_path):
    texts = [f"version {number}" for number in range(backups.VERSIONS + 3)]
    for text in texts:
        backups.keep(write(tmp_path, {"regression.py": text}), HW01.manifest)
    assert copies(tmp_path, "regression.py") == texts[3:]


def test_a_copy_is_never_taken_for_the_work(tmp_path):
    backups.keep(write(tmp_path, {"regression.py": REFERENCE}), HW01.manifest)
    work = submissions.in_folder(write(tmp_path, {"regression.py": HW01.stubs}), HW01.manifest)
    assert (work.name, work.others, work.helpers) == ("regression.py", {}, {})


def test_a_folder_that_cannot_be_written_stops_nothing(tmp_path):
    write(tmp_path, {"regression.py": REFERENCE, backups.FOLDER: "a file in its way"})
    backups.keep(tmp_path, HW01.manifest)
    assert (tmp_path / "regression.py").read_text() == REFERENCE


def test_renamed_work_is_kept_under_its_own_name(tmp_path):
    folder = write(tmp_path / "hw", {"Ana [final].ipynb": "cells", "Ana [final].ipynb.old.ipynb": "old"})
    write(tmp_path, {"beside.ipynb": "moved"})
    for _ in range(2):
        backups.keep(folder, HW01.manifest, tmp_path / "beside.ipynb")
    assert sorted(copies(folder, "*")) == ["cells", "moved", "old"]
