"""Checks one question's prices: what each mistake earns, and that no price pays for an answer without work."""

from __future__ import annotations

from collections.abc import Iterator

from autograder.catalog import Variant
from autograder.judge.suite import Suite
from autograder.verify import altered, credit
from autograder.verify.findings import Earning
from hwkit.core.feedback.prices import mistakes_alike, price
from hwkit.core.model import scoring
from hwkit.core.model.manifest import Question
from hwkit.core.model.probe import Runner
from hwkit.core.model.report import State, Verdict
from hwkit.core.running.run import right_answer
from hwkit.core.running.trial import Trial


def earning(mistake: Variant, public: Trial, hidden: list[Trial]) -> Earning:
    """What a mistake earns in its public trial, and in its hidden one on each seed."""
    prices = {} if public.question.measure else public.oracle.prices(mistake.question)
    verdicts = [_verdict(trial) for trial in hidden]
    is_by_conditions = scoring.credit(verdicts[-1]) is scoring.Credit.CONDITIONS
    return Earning(
        mistake=mistake.name,
        price=prices.get(mistake.sentence),
        public=scoring.share(_verdict(public)),
        hidden=[scoring.share(verdict) for verdict in verdicts],
        when=list(verdicts[-1].when) if is_by_conditions else [],
    )


def underpriced(trial: Trial, variants: list[Variant]) -> list[str]:
    """The names of the mistakes that cost less than everything, though this answer without work is one of them."""
    if all(failure.outcome.value is None for failure in trial.failures):
        return []  # Many a slip only raises or returns None. Its price is never paid, so it can do no harm.
    alike = mistakes_alike(trial)
    return [variant.name for variant in variants if alike.get(variant.sentence, 1) < 1]


def other_empty_answers(suite: Suite, question: Question, seed: int) -> Iterator[tuple[str, Runner]]:
    """Further answers without work, which could earn only by a price, each with its label."""
    if not question.is_class:
        yield "an empty body", altered.empty_body(suite.reference, question)
    public = suite.run(question, False, right_answer(suite.reference), seed)
    yield "a table of the public results", credit.table_of(public, suite.reference)


def _verdict(trial: Trial) -> Verdict:
    """As much of a verdict as decides its points."""
    name = trial.question.name
    if not trial.has_failed:
        return Verdict(name, hidden=True, state=State.PASSED)
    conditions = scoring.deductions(trial.question, trial.results)
    when = {condition.text: condition.cost for condition in conditions}
    return Verdict(name, hidden=True, state=State.WRONG, when=when, price=price(trial))
