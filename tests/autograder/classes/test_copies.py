"""Finding near-copies."""

import itertools
import json
import random
from types import SimpleNamespace

import pytest

from autograder.build.notebook import notebook as shipped_notebook
from autograder.classes import copies as module
from autograder.classes.copies import Copies
from autograder.classes.fingerprints import Fingerprinter
from autograder.templating import render
from hwkit.core.loading import notebook
from hwkit.core.loading.submissions import Submission
from support import HW01, REFERENCE, SUMMED

STUBS = HW01.solution.stubs()
OTHER = (HW01.private / "alternatives.py").read_text()


def work(text):
    return Submission("a.py", text, {})


def compared(texts, stubs=STUBS, reference=REFERENCE):
    copies = Copies(stubs, reference)
    for key, text in texts.items():
        copies.add(key, work(text))
    return copies


def invented(seed, indent=""):
    """A function that is like no other."""
    rng = random.Random(seed)
    terms = " ".join(f"{rng.randrange(999)} {rng.choice('+-*/')}" for _ in range(25))
    return f"{indent}def f{seed}(x):\n{indent}    return {terms} x\n"


def program(seeds):
    return "".join(map(invented, seeds))


def pairs(matches):
    return [({*match.one.members, *match.other.members}, match.share) for match in matches.listed]


def test_near_copies_leave_out_names_and_given_code():
    texts = [STUBS, STUBS, SUMMED.replace("residuals", "r"), OTHER, OTHER.replace("row", "line"), f"{SUMMED}\ndef f(:"]
    copies = compared(dict(enumerate(texts)))
    copies.add(6, Submission("a.py", "from mine import *", {"mine.py": REFERENCE.encode()}))
    assert [match.one.members for match in copies.to_reference().listed] == [[2, 5, 6]]
    assert list(copies.left_out) == [0, 1, 5]
    assert [same.members for same in copies.identical] == [[2, 5, 6], [3, 4]]


@pytest.mark.parametrize("order", ["ABC", "CBA", "BAC"])
def test_a_chain_gives_each_pair_its_own_figure(order):
    texts = {"A": program([*range(25), *range(100, 105)]), "B": program(range(30)), "C": program([*range(1, 30), 200])}
    found = pairs(compared({key: texts[key] for key in order}).to_each_other())
    assert found[0] == ({"B", "C"}, pytest.approx(29 / 30, abs=0.01))
    assert found[1] == ({"A", "B"}, pytest.approx(25 / 30, abs=0.02))


def test_the_pairs_are_those_of_comparing_everyone_with_everyone(monkeypatch):
    rng = random.Random(0)
    texts = {key: program(rng.sample(range(14), 11)) for key in range(30)}
    fingerprinter = Fingerprinter(STUBS)
    sets = {key: fingerprinter.of(fingerprinter.statements(work(text))) for key, text in texts.items()}
    expected = {}
    for one, other in itertools.combinations(texts, 2):
        share = 2 * len(sets[one] & sets[other]) / (len(sets[one]) + len(sets[other]))
        if 0.8 <= share < 1:
            expected[frozenset([one, other])] = share

    def every_pair(matches):
        found = {}
        for match in matches.listed:
            for pair in itertools.product(match.one.members, match.other.members):
                found[frozenset(pair)] = match.share
        return found

    copies = compared(texts)
    everything = copies.to_each_other()
    assert every_pair(everything) == expected and len(expected) > 100
    shares = [match.share for match in everything.listed]
    assert shares == sorted(shares, reverse=True)

    monkeypatch.setattr(module, "MAX_PAIRS", 5)
    few = copies.to_each_other()
    assert few.listed[:5] == everything.listed[:5]
    assert len(few.listed) < few.total == everything.total
    assert set().union(*every_pair(few)) == set().union(*expected)


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize("first_cell", ["as shipped", "of another release"])
def test_the_reference_is_found_in_a_notebook_as_in_a_file(place, first_cell):
    text = shipped_notebook(HW01, "# Title\n\n## Questions\n")
    if first_cell == "of another release":
        text = text.replace("pathlib.Path.cwd()", "pathlib.Path('.').resolve().absolute()")
    content = json.loads(text)
    copies = Copies(STUBS, REFERENCE)
    copies.add("untouched", work(notebook.read(text.encode(), "a.ipynb", bool).text))
    pasted = {"cell_type": "code", "source": REFERENCE, "metadata": {}, "outputs": [], "execution_count": 1}
    content["cells"].insert(place, pasted)
    document = notebook.read(json.dumps(content).encode(), "a.ipynb", bool)
    copies.add("pasted", Submission("a.ipynb", document.text, {}, document.cells))
    assert pairs(copies.to_reference()) == [({"pasted"}, 1)]
    assert list(copies.left_out) == ["untouched"]


def test_methods_count_unless_they_are_given():
    def with_methods(seeds):
        return "class Model:\n" + "".join(invented(seed, indent="    ") for seed in [*range(20), *seeds])

    texts = {"one": with_methods([30, 31]), "copy": with_methods([31, 30]), "own": with_methods([40, 41])}
    copies = compared(texts | {"blank": with_methods([])}, with_methods([]), with_methods([50, 51]))
    assert [same.members for same in copies.identical] == [["one", "copy"]]
    assert not copies.to_each_other().listed and not copies.to_reference().listed
    assert list(copies.left_out) == ["blank"]


def test_every_match_in_an_earlier_term_is_listed():
    copies = compared({"ana": program(range(10)), "bo": program(range(20, 30)), "blank": STUBS})
    earlier = {"near": program([*range(9), 50]), "same": program(range(10)), "blank": STUBS}
    for where, text in earlier.items():
        copies.add_earlier(where, work(text))
    found = [(match.one.members, match.other.earlier) for match in copies.to_earlier().listed]
    assert found == [(["ana"], ["same"]), (["ana"], ["near"])]
    assert not copies.to_each_other().listed


def test_two_hundred_with_the_same_code_are_named_once():
    texts = {f"<s{number}>": program(range(6)) for number in range(200)}
    texts |= {"near": program([*range(6), 7]), "blank": STUBS}
    page = render(
        "similar.html",
        graded=SimpleNamespace(copies=compared(texts)),
        inputs=SimpleNamespace(options=SimpleNamespace(earlier=["last year"])),
        team_of={key: [SimpleNamespace(code_page="code.html", name=key)] for key in texts},
        names_of=lambda team: team[0].name,
    )
    assert page.count("&lt;s7&gt;") == page.count("The 200 of set 1") == page.count(">blank<") == 1
    assert page.count("<tr") < 10
