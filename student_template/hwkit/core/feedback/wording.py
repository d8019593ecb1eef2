"""Where a verdict is put into words, for the terminal, Gradescope, the pages and the notebook.

Nothing here imports numpy, since the process that starts a judge needs none.
"""

from __future__ import annotations

import textwrap

from hwkit.core.model.report import FailingCase, State, Verdict

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
RESTORE = "This is a fault in the kit, not in your answer. Restore this folder's tests from the zip, or tell the staff."


def label(verdict: Verdict) -> str:
    """Its state, in a word or two."""
    if verdict.when:
        return "partly right"
    if verdict.state is State.WAITING and verdict.waits_for:
        return f"waiting for {verdict.waits_for}"
    return verdict.state


def message(verdict: Verdict, with_conditions: bool = True) -> str:
    """All that the student is told. The sentence of `right_except` can be left out, for a heading to show."""
    if verdict.state is State.NOT_RUN:
        return "Not run."
    if verdict.state is State.KIT_FAULT:
        return f"{verdict.kit_fault} {RESTORE}"
    if verdict.state is State.FOLLOWED_THROUGH:
        return f"Passed {_with_the_reference(verdict)}"
    if verdict.state in (State.PASSED, State.PARTLY_RUN):
        visibility = "hidden" if verdict.hidden else "public"
        return f"Passed the {visibility} tests ({verdict.tests}). {_measured(verdict)}".strip()

    lines = []
    if verdict.calls_wrong:
        lines.append(f"It calls {verdict.calls_wrong}, which fails its own tests: mend that first.")
    if verdict.lent:
        lines.append(f"Graded {_with_the_reference(verdict)}")
    if with_conditions:
        lines.append(right_except(verdict))
    lines += [failing_case(case, verdict.cause) for case in verdict.shown]
    lines.append(_more_failures(verdict))
    lines.append(_measured(verdict))
    lines.append(pointer(verdict))
    lines += [f"    {code}" for _, code in verdict.mended]
    return "\n".join(line for line in lines if line)


def right_except(verdict: Verdict) -> str:
    """The sentence that names the conditions under which it is wrong. Empty if there are none."""
    if not verdict.when:
        return ""
    clauses = []
    for condition, cost in verdict.when.items():
        word = "that" if condition in verdict.of_result else "when"
        clauses.append(f"{word} {condition} ({cost:.0%} off)")
    return f"Right except {listing(clauses)}."


def failing_case(case: FailingCase, cause: str = "") -> str:
    """The call of a failing case, and under it what is wrong."""
    lines = list(case.problems)
    if cause and case.shows_cause:
        factor = f" It is {case.factor:.7g} times the expected." if case.factor else ""
        lines.append(likely_cause(cause) + factor)
    problems = "\n".join(lines)
    if case.call is None:
        return problems
    return f"{case.call}\n{textwrap.indent(problems, '  ')}".strip()


def likely_cause(cause: str) -> str:
    return f"Likely cause: {cause}" if cause else ""


def pointer(verdict: Verdict) -> str:
    """The sentence that points at the line or the step. It never shows the change that mends it."""
    places = [place for place, _ in verdict.mended]
    if len(places) > 1:
        return f"Small changes to {listing(places)} make every public test pass."
    if places:
        return f"A small change to {places[0]} makes every public test pass."
    step = verdict.step
    if step is None:
        return ""
    call = f"your {ORDINALS[step.number]} call" if step.calls > 1 else "your call"
    parameters = listing(step.parameters)
    return f"It first parts from a right answer in {call} of {step.function}, which gets another {parameters}."


def listing(names: list[str], last: str = "and") -> str:
    """The names as in a sentence: "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {last} {names[-1]}"


def _with_the_reference(verdict: Verdict) -> str:
    return f"with the reference's {listing(verdict.lent)} in place of yours: one mistake costs points once."


def _more_failures(verdict: Verdict) -> str:
    if not verdict.more_failures:
        return ""
    cases_fail = "case fails" if verdict.more_failures == 1 else "cases fail"
    return f"{verdict.more_failures} more {cases_fail}, of {verdict.results}."


def _measured(verdict: Verdict) -> str:
    measure = verdict.measure
    if measure is None:
        return ""
    value = verdict.odd_metric if verdict.metric is None else f"{verdict.metric:.4g}"
    return f"Its {measure.metric} is {value}. The points are {measure.in_words()}."
