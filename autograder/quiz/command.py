"""`gradework quiz`, stage by stage. One run makes the papers, and a later one marks them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console
from rich.progress import track

from autograder.classes import inputs
from autograder.classes.command import check_paths, require_confinement
from autograder.classes.concerns import some_of
from autograder.classes.identity.roster import unpadded
from autograder.classes.options import Options as ClassOptions
from autograder.classes.output import folder
from autograder.classes.output.console import say
from autograder.classes.output.folder import OutputFolder
from autograder.classes.pool import Judges
from autograder.classes.roster import Student, by_handin
from autograder.course.course import Assignment
from autograder.course.seeds import Seed
from autograder.errors import GradeworkError
from autograder.judge.client import Judge, NotConfined, cores
from autograder.quiz import pages, papers, record, responses, setting
from autograder.quiz.papers import Setter
from autograder.quiz.record import Marked, Paper, Quiz
from autograder.quiz.setting import Wishes
from hwkit.core.loading.submissions import Submission

MAX_NAMED = 8  # People in one message.
SAMPLE = 60  # Submissions that are read to choose the questions.


@dataclass(frozen=True)
class Options:
    """The command's arguments, as they were typed."""

    download: Path | None
    out: Path
    responses: Path | None = None
    questions: tuple[str, ...] = ()
    source: str | None = None
    groups: Path | None = None
    gradebook: Path | None = None
    jobs: int | None = None
    seed: int | None = None
    forget: bool = False
    unconfined: bool = False

    @property
    def for_a_class(self) -> ClassOptions:
        """What `grade-class` would have been asked. Without a download, it names one that holds nothing."""
        return ClassOptions(
            export=self.download or self.out / record.QUIZ,
            out=self.out,
            source=self.source,
            groups=self.groups,
            gradebook=self.gradebook,
        )


def quiz(assignment: Assignment, options: Options, console: Console) -> None:
    out = options.out
    if (out / folder.RECORD).exists() or (out / folder.TERM_SHEET).exists():
        raise GradeworkError(f"{out} holds grades. Give the quiz a folder of its own.")
    last = record.read(Quiz, out / record.QUIZ)
    if last and last.assignment != assignment.name:
        raise GradeworkError(f"{out} holds the quiz on {last.assignment}. Choose another --out.")
    if options.responses is None:
        _make(assignment, options, last, console)
    elif last is None:
        raise GradeworkError(f"{out} holds no papers to mark. Give the --out of the run that made them.")
    else:
        say(console, _mark(last, options.responses, options))


def _make(assignment: Assignment, options: Options, last: Quiz | None, console: Console) -> None:
    manifest = assignment.manifest
    for name in options.questions:
        if name not in manifest.names:
            raise GradeworkError(f"No question is called {name}. The questions are: {', '.join(manifest.names)}")
    if not options.download and (options.gradebook or options.groups or options.source):
        raise GradeworkError("--gradebook, --groups and --from say how to read a download, and none was given.")
    check_paths(assignment.course, options.for_a_class)
    if options.download and not options.unconfined:
        require_confinement(assignment, options.for_a_class)

    with folder.opened(options.out) as out:
        seed = assignment.course.seed(options.seed, last.seed if last else None)
        say(console, [f"Course: {assignment.course.label}", f"Seed: {seed}"])
        say(console, assignment.course.caveats(for_class=False))
        is_trusted = options.unconfined or not options.download
        size = options.jobs or cores()
        with Judges(assignment.job(seed.value), options.for_a_class.secrets, size, is_trusted) as judges:
            wishes = _wishes(options, last)
            if options.download:
                students, works = _read_class(assignment, options, out, console)
                wishes = replace(wishes, fit=setting.fit_of(works, manifest))
                made = _personal_papers(students, _setter(assignment, wishes, seed, judges), judges, console)
            else:
                made = _setter(assignment, wishes, seed, judges).versions()
        new = Quiz(
            assignment=assignment.name,
            title=manifest.title,
            seed=seed.value,
            is_personal=bool(options.download),
            questions=list(options.questions),
            papers=made,
        )
        replaced = replaced_papers(last, new, options.out)
        if not options.forget:
            require_papers_kept(last, new, options.out)
        out.stage(record.QUIZ, new.dumped())
        out.stage(record.PAPERS_PAGE, pages.papers(new))
        out.stage(record.KEY_PAGE, pages.key(new))
        out.publish()
    say(console, list(_about_papers(new, replaced, options.out)))


def _wishes(options: Options, last: Quiz | None) -> Wishes:
    """A rerun keeps its questions, so that a late hand-in changes nobody else's paper."""
    earlier = []
    if last and last.is_personal == bool(options.download) and last.questions == list(options.questions):
        earlier = [(item.question, item.kind) for item in last.papers[0].items]
    return Wishes(list(options.questions), earlier, fit={})


def _setter(assignment: Assignment, wishes: Wishes, seed: Seed, judges: Judges) -> Setter:
    derived = papers.derived(seed.value, assignment.name)
    slots = judges.submit(lambda judge: judge.ask(setting.choose, derived, wishes)).result()
    if not slots:
        raise GradeworkError(f"No answer of {assignment.name} that was tried is short enough and gives an item.")
    return Setter(slots, derived)


def _read_class(
    assignment: Assignment, options: Options, out: OutputFolder, console: Console
) -> tuple[list[Student], Iterator[Submission]]:
    """Everyone who gets a paper, and the work of a sample of them."""
    download, students, notes = inputs.read_people(assignment, options.for_a_class, out.scratch)
    say(console, [f"Download: {options.download}, read as from {download.source}"])
    say(console, [f"Look at: {note}" for note in notes])
    if not students:
        raise GradeworkError(f"{options.download} holds nobody's work.")
    paths = sorted(handin.path for handin in by_handin(students) if handin.path)
    drafts = (download.drafts.take(path) for path in paths[:: 1 + len(paths) // SAMPLE])
    return students, (draft.work for draft in drafts if draft.work)


def _personal_papers(students: list[Student], setter: Setter, judges: Judges, console: Console) -> list[Paper]:
    teams = by_handin(papers.sitters(students))

    def ask(judge: Judge, path: Path, seeds: list[str]) -> setting.OwnItems:
        return judge.ask(setting.ask, path.resolve(), setter.slots, seeds)

    waiting = {}
    for handin, team in teams.items():
        if handin.path:
            waiting[handin] = judges.submit(ask, handin.path, [setter.seed_of(each.paper_id) for each in team])
    made = []
    for handin, team in track(list(teams.items()), "Writing papers", console=console, refresh_per_second=2):
        try:
            own = waiting.pop(handin).result() if handin.path else None
        except NotConfined:
            raise
        except GradeworkError as error:  # One odd file must not leave a class without papers.
            why = str(error).strip().rpartition("\n")[2]
            who = team[0].student.person.label
            say(console, [f"Look at: the grader failed on {who}, who gets the reference: {why}"])
            own = setting.OwnItems(items=[], right=set(), percent=None, has_failed=True)
        made += [setter.paper(sitter, own, partner) for partner, sitter in enumerate(team)]
    return sorted(made, key=lambda paper: (paper.name.casefold(), paper.id))


def replaced_papers(last: Quiz | None, new: Quiz, out: Path) -> list[str]:
    """Whose earlier papers this run changes or drops. Once any are marked, it may only add papers."""
    now = {paper.id: (paper.version, paper.items) for paper in new.papers}
    earlier = last.papers if last else []
    replaced = [paper.person.label for paper in earlier if now.get(paper.id) != (paper.version, paper.items)]
    if replaced and (out / record.MARKED).exists():
        raise GradeworkError(
            f"Nothing was changed. The papers in {out} have been marked, and this run would replace those of "
            f"{some_of(replaced, MAX_NAMED)}. For another quiz, choose another --out."
        )
    return replaced


def require_papers_kept(last: Quiz | None, new: Quiz, out: Path) -> None:
    """A paper may have been sat already, and cannot be marked once it is dropped."""
    now = {paper.id for paper in new.papers}
    lost = [paper.person.label for paper in last.papers if paper.id not in now] if last else []
    if lost:
        raise GradeworkError(
            f"Nothing was changed. {out} holds papers of {some_of(lost, MAX_NAMED)}, which this run would drop. "
            "Give the whole download, or --responses to mark them, or --forget to drop them."
        )


def _about_papers(made: Quiz, replaced: list[str], out: Path) -> Iterator[str]:
    for place, item in enumerate(made.papers[0].items):
        own = sum(not paper.items[place].not_own for paper in made.papers)
        whose = f", on their own code for {own} of {len(made.papers)}" if made.is_personal else ""
        yield f"Item {place + 1}: {item.question}, {item.kind}{whose}"
    if replaced:
        yield f"Look at: the last run's papers of {some_of(replaced, MAX_NAMED)} no longer hold. Print them again."
    collect = sum(paper.collect for paper in made.papers)
    yield f"{len(made.papers)} paper(s), of which {collect} show some of the reference and must be collected."
    yield f"Wrote {record.PAPERS_PAGE}, {record.KEY_PAGE} and {record.QUIZ} in {out}"


def _mark(made: Quiz, path: Path, options: Options) -> list[str]:
    """Mark the papers as they were printed. No code is run, and no paper changes."""
    if path.resolve() == (options.out / record.SCORES).resolve():
        raise GradeworkError(f"{path} would be overwritten. Rename it.")
    marked = responses.read(path, made)
    marks = responses.marks(made, marked)
    with folder.opened(options.out) as out:
        if not options.forget:
            _require_kept(record.read(Marked, out.path / record.MARKED), marked, path)
        out.stage(record.MARKED, marked.dumped())
        out.stage(record.SCORES, responses.sheet(marks))
        out.stage(record.RESULTS_PAGE, pages.results(made, marks))
        out.publish()

    lines = []
    for rate in pages.rates(made, marks):
        lines.append(f"Item {rate.number}: {rate.question}, {rate.kind}: {rate.percent}% of {rate.sat} right")
    absent = [mark.person.label for mark in marks if not mark.answers]
    if absent:
        lines.append(f"Look at: {len(absent)} paper(s) have no answers, and no score: {some_of(absent, MAX_NAMED)}.")
    gaps = pages.gaps(marks)
    if gaps:
        lines.append(f"Look at: {len(gaps)} did well in the homework and not in the quiz. That proves nothing.")
    return [*lines, f"Wrote {record.SCORES} and {record.RESULTS_PAGE} in {options.out}"]


def _require_kept(earlier: Marked | None, marked: Marked, path: Path) -> None:
    now = {unpadded(response.id) for response in marked.responses}
    lost = [response.id for response in earlier.responses if unpadded(response.id) not in now] if earlier else []
    if lost:
        raise GradeworkError(
            f"Nothing was changed. The last marking had answers of {some_of(lost, MAX_NAMED)}, which {path} lacks. "
            "Put all the answers into one file, or give --forget to drop those scores."
        )
