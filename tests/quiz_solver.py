"""Answers a quiz's items by running what the paper prints. It shares no code with what made them.

`right_choices` runs in a judge, and only on the course's own code.
"""

import ast
import builtins
import re
import sys
from dataclasses import replace

import numpy as np

NUMBERED = re.compile(r"[ \d]\d  (.*)")


def right_choices(suite, sandbox, items):
    """For each pair of an item and the file that it is about, the letters of the choices that are true."""
    found = []
    for item, source in items:
        truths = SOLVERS[item["kind"]](Printed(suite, item, source))
        found.append("".join(letter for letter, is_true in zip("ABCD", truths, strict=True) if is_true))
    return found


class Printed:
    def __init__(self, suite, item, source):
        self.suite = suite
        self.item = item
        self.source = source
        self.question = suite.job.manifest.question(item["question"])
        self.rows = item["code"].split("\n")
        self.lines = [found[1] for found in map(NUMBERED.fullmatch, self.rows) if found]
        self.choices = [choice.strip("`") for choice in item["choices"]]
        met = suite.expectations(self.question, hidden=False)  # So a hidden case would not be found.
        (self.probe,) = [probe for probe in met if probe.key == item["case"]]
        self.given = met[self.probe].calls

    def note(self, pattern):
        (found,) = [found for row in self.rows if (found := re.fullmatch(pattern, row))]
        return found

    def changed_lines(self):
        number, new = self.note(r"Line (\d+) becomes:  (.*)").groups()
        return with_line(self.lines, int(number), new)

    def original(self, module):
        """The block that holds the printed function, and its place there."""
        name = ast.parse("\n".join(self.lines)).body[0].name
        block = module.body
        owner = re.search(r"# in class (\w+)", self.item["code"])
        if owner:
            block = [node for node in block if getattr(node, "name", "") == owner[1]][-1].body
        return block, [place for place, node in enumerate(block) if getattr(node, "name", "") == name][-1]

    def loaded(self, lines):
        module = ast.parse(self.source)
        block, place = self.original(module)
        block[place] = ast.parse("\n".join(lines)).body[0]
        return self.suite.reference.answer(ast.unparse(module))

    def results(self, lines, hidden):
        runner = self.suite.reference.runner(self.loaded(lines))
        return self.suite.run(self.question, hidden, runner, self.suite.job.seed).results


def with_line(lines, number, new):
    old = lines[number - 1]
    return [*lines[: number - 1], old[: len(old) - len(old.lstrip())] + new, *lines[number:]]


def shape(printed):
    ((number, line),) = [(number, line) for number, line in enumerate(printed.lines, 1) if "  # shape of " in line]
    code, _, asked = line.strip().partition("  # shape of ")
    asked = asked.removesuffix("?").removesuffix(", the first time")
    if asked.endswith(" after this line"):
        code += f"; _seen({asked.split()[0]})"
    else:
        code = code.replace(asked, f"_seen({asked})")
    seen = []
    builtins._seen = lambda value: (seen.append(tuple(value.shape)), value)[1]
    homework = printed.loaded(with_line(printed.lines, number, code))
    printed.suite.reference.runner(homework)(replace(printed.probe, room=2**26))
    return [ast.literal_eval(choice) == seen[0] for choice in printed.choices]


def value(printed):
    call = ast.parse(printed.note(r"Then:  result = (.*)")[1], mode="eval").body
    homework = printed.loaded(printed.changed_lines())
    arguments = []
    for keyword, like in zip(call.keywords, [*printed.given[0].arguments.values(), *[None] * 9], strict=False):
        argument = eval(ast.unparse(keyword.value), {"inf": np.inf})
        arguments.append(with_arrays(argument, like, homework.manifest.framework))
    result = homework.namespace[call.func.id](*arguments)
    asked = eval(re.search(r"`(result.*?)`", printed.item["text"])[1], {"result": result})
    return [is_same(ast.literal_eval(choice), asked) for choice in printed.choices]


def with_arrays(written, like, framework):
    """An argument as the paper writes it, with arrays where the test has them."""
    if isinstance(like, dict):
        return {key: with_arrays(item, like[key], framework) for key, item in written.items()}
    if isinstance(like, list | tuple):
        return type(like)(with_arrays(*pair, framework) for pair in zip(written, like, strict=True))
    if not isinstance(like, np.ndarray):
        return type(like)(written) if isinstance(like, float) else written
    array = np.array(written, dtype=like.dtype)
    return sys.modules["torch"].from_numpy(array) if framework == "torch" else array


def is_same(choice, actual):
    if hasattr(actual, "tolist"):
        actual = actual.tolist()
    if isinstance(choice, list | tuple):
        return isinstance(actual, list | tuple) and len(choice) == len(actual) and all(map(is_same, choice, actual))
    if isinstance(choice, dict):
        return list(choice) == list(actual) and is_same(list(choice.values()), list(actual.values()))
    if isinstance(choice, int | float) and isinstance(actual, int | float):
        return abs(choice - actual) < 1e-4
    return choice == actual


def consequence(printed):
    lines = printed.changed_lines()
    results = printed.results(lines, hidden=False) + printed.results(lines, hidden=True)
    generated = [result for result in results if not result.is_example]
    truths = []
    for choice in printed.choices:
        claim, condition = re.fullmatch(r"(.*?), (?:even|but only|and not only) when (.*)\.", choice).groups()
        inside = [result for result in generated if condition in {each.text for each in result.conditions}]
        outside = [result for result in generated if result not in inside]
        truths.append(
            {
                "It stays right": not any(result.has_failed for result in results),
                "It can fail": share(inside, fails) > 0 and share(outside, fails) == 0,
                "It usually raises": min(share(inside, raises), share(outside, raises)) > 0.5,
                "It runs but is usually wrong": min(share(inside, is_wrong), share(outside, is_wrong)) > 0.5,
            }[claim]
        )
    return truths


def share(results, test):
    return sum(map(test, results)) / len(results)


def fails(result):
    return result.has_failed


def raises(result):
    return result.fault is not None and result.fault.kind == "raised"


def is_wrong(result):
    return result.has_failed and not raises(result)


def symptom(printed):
    """The line is the one that the file does not have. The printed code must fail the call, and as the text says."""
    (result,) = [each for each in printed.results(printed.lines, hidden=False) if each.probe == printed.probe]
    assert result.has_failed
    assert raises(result) == ("it raises" in printed.item["text"])
    block, place = printed.original(ast.parse(printed.source))
    written = re.sub(r"(?m)^( *[\w.]+): [^=\n]+ =", r"\1 =", ast.unparse(block[place]))  # Without annotations.
    written = [bare(line) for line in written.split("\n")]
    shown = [bare(line) for line in printed.lines]
    offered = [shown[int(choice.split()[1]) - 1] for choice in printed.choices]
    return [shown.count(line) > written.count(line) for line in offered]


def bare(line):
    """Without the brackets around several values."""
    try:
        return ast.unparse(ast.parse(line.strip()))
    except SyntaxError:
        return line.strip()


SOLVERS = {"shape": shape, "value": value, "consequence": consequence, "symptom": symptom}
