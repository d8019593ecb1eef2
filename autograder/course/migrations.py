"""Turns what a course of an earlier format stored into today's form. Nothing else knows an earlier form."""

from __future__ import annotations

from autograder.course.config import Config
from hwkit.core.model.manifest import Manifest


def assignment(config: Config) -> Config:
    """An `assignment.toml` as format 2.

    Format 1 had no field `mutates_objects`. It allowed changes to objects, unless the assignment used partial
    credit, `mutates` or a method as a question.
    """
    if config.format == 2:
        return config
    is_checked = config.partial_credit or any(question.mutates or "." in question.name for question in config.graded)
    mutates_objects = config.mutates_objects or not is_checked
    return config.model_copy(update={"format": 2, "mutates_objects": mutates_objects})


def student_readme(text: str, manifest: Manifest) -> str:
    """A `student_template/README.md`. That of the first release has fields, which name the zip's first assignment."""
    text = text.replace("{{assignment}}", manifest.name)
    text = text.replace("{{file}}", manifest.filename)
    return text.replace("{{question}}", manifest.names[0])
