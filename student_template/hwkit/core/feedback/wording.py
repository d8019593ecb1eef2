"""Where a verdict is put into words, for the terminal, Gradescope, the pages and the notebook.

Nothing here imports numpy, since the process that starts a judge needs none.
"""

from __future__ import annotations

import textwrap

from hwkit.core.model.report import FailingCase, Mend, State, Verdict
from hwkit.core.model.scoring import Credit, credit

ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()
RESTORE = "This is a fault in the kit, not in your answer. Restore this folder's tests from the zip, or tell the staff."


def label(verdict: Verdict) -> str:
    """Its state, in a word or two."""
    if credit(verdict):
        return "partly right"
    if verdict.state is State.WAITING and verdict.waits_for:
        return f"waiting for {verdict.waits_for}"
    return verdict.state


def message(verdict: Verdict, with_cost: bool = True) -> str:
    """All that the student is told. The sentence of `what_it_costs` can be left out, for a heading to show."""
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
    if verdict.lent:
        lines.append(f"Graded {_with_the_reference(verdict)}")
    if with_cost:
        lines.append(what_it_costs(verdict))
    lines += [failing_case(case, verdict.cause, verdict.known) for case in verdict.shown]
    lines.append(_more_failures(verdict))
    lines.append(_measured(verdict))
    lines.append(pointer(verdict) or _changed_lines(verdict))
    lines += [f"    {code}" for _, code in verdict.mended]
    if verdict.calls_wrong:
        lines.append(f"It calls {verdict.calls_wrong}, which fails tests of its own. That may or may not matter here.")
    return "\n".join(line for line in lines if line)


def what_it_costs(verdict: Verdict) -> str:
    """What a wrong answer's points come from, and what it loses. Empty if nothing is known to earn or cost it any."""
    source = credit(verdict)
    if source is Credit.CONDITIONS:
        return right_except(verdict)
    if source is Credit.PRICE:
        return f"It gives the results of a known mistake, which costs {verdict.price:.0%} of the points."
    if source is Credit.MEND:
        return _mend(verdict)
    if verdict.price is not None:
        return "It gives the results of a known mistake, which costs all the points."
    return ""


def right_except(verdict: Verdict) -> str:
    """The sentence that names the conditions under which it is wrong. Empty unless they give it its points."""
    if credit(verdict) is not Credit.CONDITIONS:
        return ""
    cases, results = _clauses(verdict, verdict.seen)
    if verdict.measure:  # Its points go by a number, so it is not "right except" for that.
        return f"It loses points because {listing(results)}."
    if not cases:
        return f"Right except that {listing(results)}."
    opening = "Fails" if verdict.seen else "Right except"  # Without a cause, nothing is claimed of the other cases.
    return f"{opening} {listing(cases)}.{_examples_too(verdict.failed_examples)}{_also(results)}"


def _mend(verdict: Verdict) -> str:
    """It says where the edits are and what they cost, and never what they are."""
    mend = verdict.mend
    assert mend
    places = listing(list(dict.fromkeys(mend.places)))
    is_one = len(mend.places) == 1 and mend.edits == 1
    if not mend.places:
        opening = "With one or two small changes"
    elif is_one:
        opening = f"With a small change to {places}"
    else:
        opening = f"With small changes to {places}"
    slips = "That slip costs" if is_one else "That costs"
    cost = f"{slips} {mend.cost:.0%} of the points."
    visibility = "hidden" if verdict.hidden else "public"
    if not mend.when:
        return f"{opening}, every {visibility} test passes. {cost}"
    cases, results = _clauses(mend, seen={})
    partly = f"{opening}, it is partly right on the {visibility} tests. {cost}"
    if not cases:
        return f"{partly} Even then, {listing(results)}."
    return f"{partly} Even then, some fail {listing(cases)}.{_also(results)}"


def _clauses(paid: Verdict | Mend, seen: dict[str, list[int]]) -> tuple[list[str], list[str]]:
    """The conditions with their costs: those that describe a case, and those that describe the result."""
    cases = []
    results = []
    for text, cost in paid.when.items():
        clause = f"{paid.worded.get(text, text)} ({cost:.0%} off)"
        if text in paid.of_result:
            results.append(clause)
        elif text in seen:
            cases.append(f"in {_cases(*seen[text])} in which {clause}")
        else:
            cases.append(f"when {clause}")
    return cases, results


def _cases(failed: int, tried: int) -> str:
    if tried == 1:
        return "the one case"
    if failed == tried:
        return "both cases" if tried == 2 else f"all {tried} cases"
    return f"{failed} of the {tried} cases"


def _examples_too(count: int) -> str:
    if not count:
        return ""
    return " A worked example fails too." if count == 1 else f" {count} worked examples fail too."


def _also(results: list[str]) -> str:
    return f" Also, {listing(results)}." if results else ""


def failing_case(case: FailingCase, cause: str = "", known: bool = True) -> str:
    """The call of a failing case, and under it what is wrong."""
    lines = list(case.problems)
    if cause and case.shows_cause:
        factor = f" It is {case.factor:.7g} times the expected." if case.factor else ""
        lines.append(likely_cause(cause, known) + factor)
    problems = "\n".join(lines)
    if case.call is None:
        return problems
    return f"{case.call}\n{textwrap.indent(problems, '  ')}".strip()


def likely_cause(cause: str, known: bool = True) -> str:
    """Only a catalogued mistake is called a cause. A general pattern is a symptom."""
    if not cause:
        return ""
    return f"Likely cause: {cause}" if known else f"Seen in the results: {cause}"


def pointer(verdict: Verdict) -> str:
    """The sentence that points at the line or the step. It never shows the change that mends it."""
    if credit(verdict) is Credit.MEND:
        return ""  # `what_it_costs` names the lines.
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
    values = "different values" if len(step.parameters) > 1 else "a different value"
    return f"It first differs from a right answer in {call} of {step.function}, which gets {values} for {parameters}."


def listing(names: list[str], last: str = "and") -> str:
    """The names as in a sentence: "a, b and c"."""
    if len(names) < 2:
        return "".join(names)
    return f"{', '.join(names[:-1])} {last} {names[-1]}"


def _with_the_reference(verdict: Verdict) -> str:
    return f"with the reference's {listing(verdict.lent)} in place of yours: one mistake costs points once."


def _changed_lines(verdict: Verdict) -> str:
    """What stands above the quoted lines of a mend, whose cost was told further up. A right line may be one."""
    places = [place for place, _ in verdict.mended]
    if not places:
        return ""
    return f"The fault is in {listing(places)}, or in code that a change there makes up for:"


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
