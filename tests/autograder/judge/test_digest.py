"""The key under which a result is kept changes with all that decides it, and with nothing else."""

import dataclasses

import pytest

from autograder.judge import digest
from support import HW01, SEED, copy_of_hw01, write


@pytest.fixture
def job(tmp_path):
    return dataclasses.replace(HW01.job(SEED), root=copy_of_hw01(tmp_path / "course"))


def test_the_seed_the_suites_and_the_reference_count_and_the_handout_does_not(job):
    keys = [digest.of_job(job), digest.of_job(dataclasses.replace(job, seed=1))]
    for path in (job.public / "test_public.py", job.private / "test_hidden.py", job.reference):
        path.write_text(path.read_text() + "# Changed.\n")
        keys.append(digest.of_job(job))
    assert len(set(keys)) == 5
    (job.public / "README.md").write_text("Changed.")
    assert digest.of_job(job) == keys[-1]


def test_what_a_given_file_holds_counts(job):
    """A zip's manifest stays as it was built, also when a file in the unpacked zip is edited."""
    manifest = dataclasses.replace(job.manifest, files={"parts.py": "its digest as built"})
    job = dataclasses.replace(job, manifest=manifest)
    write(job.public, {"parts.py": "SCALE = 1"})
    first = digest.of_job(job)
    write(job.public, {"parts.py": "SCALE = 2"})
    assert digest.of_job(job) != first


def test_only_the_versions_of_offered_packages_count(job, tmp_path, monkeypatch):
    job = dataclasses.replace(job, manifest=dataclasses.replace(job.manifest, packages=["Some_Kit>=1"]))

    def key_with(name, version):
        files = {f"{name}-{version}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n"}
        monkeypatch.syspath_prepend(write(tmp_path / f"{name}{version}", files))
        return digest.of_job(job)

    first = key_with("some_kit", 1)
    assert key_with("other_kit", 1) == first
    assert key_with("some_kit", 2) != first
