"""The public tests of homework 8. Run them with `pytest`; you need not read or change this file.

A decoder's output jumps where two scores cross, so every case keeps well away from a tie, or makes the tie exact.
"""

import functools
import itertools

import numpy as np
import pytest
import torch

from hwkit.testing import SECOND_CALL, call, cases, either, floats, large, randn, size_one, when

question = pytest.mark.question
edge = functools.partial(when, alone=True)
STATES = 101
MARGIN = 1e-3
END, A, B, C = range(4)
# A tree gives the probabilities of END, A, B and C after each continuation. This one is the handout's figure.
FIGURE = {
    (): [0.04, 0.5, 0.4, 0.06],
    (A,): [0.1, 0.2, 0.3, 0.4],
    (B,): [0.05, 0.8, 0.09, 0.06],
    (A, C): [0.5, 0.29, 0.12, 0.09],
    (B, A): [0.7, 0.05, 0.1, 0.15],
}


class TinyModel:
    """A causal language model. The logits at a position are a row of `table`, chosen by a hash of the prefix.

    Changing any one token changes that hash at every later position. `script` sets the logits of some prefixes.
    """

    def __init__(self, table):
        self.table, self.script = table, {}

    def after(self, row):
        """The logits that follow each prefix of a list of ids, shape (T, V)."""
        state, logits = 1, []
        for t, token in enumerate(row):
            state = (3 * state + token + 1) % len(self.table)
            logits.append(self.script.get(tuple(row[: t + 1]), self.table[state]))
        return np.array(logits)

    def __call__(self, ids):
        if not isinstance(ids, torch.Tensor) or ids.dtype not in (torch.long, torch.int):
            raise TypeError(f"the model takes a long tensor, not {getattr(ids, 'dtype', type(ids).__name__)}")
        if ids.ndim != 2 or ids.shape[1] == 0:
            raise ValueError(f"the model takes ids of shape (B, T) with T at least 1, not {tuple(ids.shape)}")
        rows, V = ids.tolist(), self.table.shape[1]
        if not all(0 <= token < V for row in rows for token in row):
            raise IndexError(f"the model takes token ids from 0 to {V - 1}")
        return torch.from_numpy(np.array([self.after(row) for row in rows]).reshape(*ids.shape, V))

    def prefer(self, prompt, continuation):
        """Make each token of `continuation` the favourite in its turn."""
        for t, logits in enumerate(self.after(prompt + continuation)[len(prompt) - 1 : -1]):
            logits[continuation[t]] = logits.max() + 1 / 32
            self.script[(*prompt, *continuation[:t])] = logits
        return self


def random_logits(rng, rows, V, spread=4):
    """Each row has its own level and no two close values. Every value is exact in float32 too."""
    return rng.rand(rows, max(V, 128)).argsort()[:, :V] / 128 * spread + rng.randint(-12, 6, (rows, 1))


def random_model(rng, V, spread=4, level=0, ties=False):
    """With `ties`, three tokens share the largest logit after every prefix."""
    table = random_logits(rng, STATES, V, spread) + level
    if ties:
        np.put_along_axis(table, rng.rand(STATES, V).argsort()[:, :3], table.max(1, keepdims=True) + 1, 1)
    return TinyModel(table)


def tree_model(rng, prompt, tree, ids=(END, A, B, C), shifts=0):
    """Follows `tree` for four steps, with these ids for its tokens. Where it is silent, A, B and C are about level.

    The probabilities are the same on every seed, so no seed brings two beams close.
    """
    model, fixed = random_model(rng, 4), np.random.RandomState(1)
    for path in (path for length in range(4) for path in itertools.product(range(4), repeat=length)):
        logits = np.log(tree.get(path, fixed.uniform(1, 1.3, 4) * [0.05, 1, 1, 1])) + fixed.randint(-5, 6) + shifts
        model.script[(*prompt, *(ids[token] for token in path))] = logits[np.argsort(ids)]
    return model


def story(rng, V, T, steps, eos, at, row=0, unused=None):
    """A prompt with the end token `at` these places, and `steps` tokens to follow it. Only the last is the end token.

    A long story uses every id, and repeats one. In a large vocabulary it uses those that do not fit in a byte.
    """
    ids = [token for token in range(V)[-44:] if token not in (eos, unused)] or [0]
    prompt = [ids[row % len(ids)], *rng.choice(ids, T - 1).tolist()]  # The rows of a batch begin differently.
    for place in at:
        prompt[place] = eos
    order = rng.permutation(ids).tolist()
    tokens = np.resize(order + order[-1:] * 3, steps).tolist()
    return prompt, tokens if eos is None or not steps else [*tokens[:-1], eos]


def jointly(first, *others, **knobs):
    """Cases that have all these conditions. Of their knobs, only those of the last apply."""
    within = jointly(*others) if len(others) > 1 else others[0] if others else None
    it = first.condition
    return edge(it.text, it.cost, within=within, worded=it.worded, is_cause=it.is_cause, **knobs)


def given(**options):
    """Those that are not None, so that the defaults are tested too."""
    return {name: value for name, value in options.items() if value is not None}


def is_new(tokens, prompt):
    return {"whether it is a new list": tokens is not prompt}


def holds_ints(tokens, prompt):
    ints = isinstance(tokens, list) and all(isinstance(token, int | np.integer) for token in tokens)
    return {"whether it is a list of Python ints": ints}


# A rule that only makes the answer unique costs 5%, and no question has more than two.
TIES = when("several tokens tie", 0.05)
THIN = when("an axis has size 1", 0.1)
LARGE = when("the logits are in the thousands", 0.1, worded="the logits are far from 0")
LONG = when("the prompt is long", 0.1)
MANY_IDS = when("the vocabulary is large", 0.1)
NO_STEPS = when("no token is to be added", 0.1)
ZERO_END = when("the end token has id 0", 0.1)
IN_PROMPT = when("the prompt holds the end token", 0.15)
AT_ONCE = when("the first new token is the end token", 0.1)
COLD = when("the temperature is tiny", 0.1)
ZEROS = when("some probabilities are 0", 0.1)
UNDERFLOW = when("a probability is too small for floating point", 0.15)
CHANGED = when("an argument is changed", 0.15, view=is_new)
INTS = when("the result must be a list of Python ints", 0.1, view=holds_ints, is_cause=False)


def model_edges(*usual):
    return (
        jointly(LARGE, *usual, level=[-2000, 2000]),
        jointly(LONG, *usual, T=140, steps=4),
        jointly(MANY_IDS, *usual, V=[60, 300]),
    )


def end_edges(*ended):
    return (
        jointly(ZERO_END, *ended, eos=0),
        jointly(IN_PROMPT, *ended, T=3, at=[(1,), (-1,)]),
        jointly(AT_ONCE, *ended, steps=1),
        jointly(THIN, ZERO_END, IN_PROMPT, AT_ONCE, *ended, V=[7, 1], T=1, steps=1, eos=0, at=(0,)),
    )


@question("greedy_decode")
def test_greedy_decode_example(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.greedy_decode(model, [C], 5, END), example=[C, A, C, END])


# `spare` is how many more tokens the limit allows than the story has.
LIMITED = when("the limit stops the decoding", 0.4, spare=-1)
ENDED = when("the end token stops the decoding", 0.3, spare=35)
NO_END = edge("eos_id is None", 0.2, eos=None, steps=[5, 13], within=LIMITED)
STORY = {"V": [7, 7, 6, 11], "T": [2, 3, 4, 30], "steps": [4, 6, 12, 45], "eos": 5, "at": (), "spare": 0, "level": 0}


@cases(
    "greedy_decode",
    either(LIMITED, ENDED),
    NO_END,
    *end_edges(ENDED),
    *model_edges(NO_END),
    jointly(when("the end token is the last token allowed", 0.1), LIMITED, ENDED, spare=0),
    jointly(NO_STEPS, LIMITED, steps=1, T=[3, 1]),
    jointly(NO_STEPS, CHANGED, INTS, NO_END, steps=1, view=[None, is_new, holds_ints]),
    jointly(THIN, NO_END, V=[5, 1], T=1, steps=[2, 4]),
    jointly(TIES, NO_END, ties=True, V=[5, 40], steps=[6, 25]),
    CHANGED,
    INTS,
    SECOND_CALL,
    knobs=STORY,
)
def test_greedy_decode(rng, V, T, steps, eos, at, spare, level, ties=False, view=None):
    prompt, tokens = story(rng, V, T, steps, eos, at)
    model = random_model(rng, V, level=level, ties=ties).prefer(prompt, [] if ties else tokens)
    made = call(model, prompt, steps + spare, **given(eos_id=eos))
    return made.then(view and functools.partial(view, prompt=prompt))


@question("batch_greedy_decode")
def test_batch_greedy_decode_example(check, rng):
    model, prompts = random_model(rng, 7).prefer([1, 2], [6]).prefer([3, 4], [5, 1, 6]), torch.tensor([[1, 2], [3, 4]])
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 5, 6), example=[[1, 2, 6, 0, 0], [3, 4, 5, 1, 6]])


ROW_ENDS = edge("a row generates the end token", 0.4, spare=0, within=LIMITED)
EARLY = when("every row ends before the limit", 0.2, spare=14, within=jointly(ROW_ENDS))
# Each row ends `sooner` steps before the story's length.
APART = edge("the rows end at different steps", 0.3, steps=6, sooner=(3, 0, 5, 2), rows=4, within=jointly(ROW_ENDS))
PAD_GIVEN = when("pad_id is given", 0.15)
PAD_IS_END = when("pad_id is the end token", 0.1)
PAD_IS_USED = when("pad_id is also an ordinary token", 0.1)


@cases(
    "batch_greedy_decode",
    either(LIMITED, EARLY),
    NO_END,
    ROW_ENDS,
    APART,
    *end_edges(EARLY),
    *model_edges(NO_END),
    jointly(PAD_GIVEN, APART, pad=3),
    jointly(PAD_IS_END, PAD_GIVEN, APART, pad=5),
    jointly(PAD_IS_USED, LIMITED, uses_pad=True, steps=12, T=9),
    jointly(PAD_IS_USED, PAD_GIVEN, NO_END, uses_pad=True, steps=12, pad=[None, 4]),
    jointly(ZERO_END, IN_PROMPT, PAD_IS_USED, PAD_GIVEN, APART, eos=0, at=(-1,), uses_pad=True, pad=3, steps=12),
    jointly(ZERO_END, PAD_IS_END, APART, eos=0),
    jointly(NO_STEPS, LIMITED, steps=1, rows=2),
    jointly(THIN, NO_END, rows=[1, 3, 3, 1], V=[7, 7, 1, 1], T=[3, 1, 2, 1], steps=[2, 2, 4, 4]),
    jointly(THIN, EARLY, rows=1),
    jointly(TIES, NO_END, ties=True, V=[20, 40]),
    SECOND_CALL,
    knobs=STORY | {"V": 9, "T": [2, 3, 4, 12], "steps": [4, 6, 9, 25], "rows": [2, 3, 4, 6], "sooner": (0,)},
)
def test_batch_greedy_decode(
    rng, V, T, steps, eos, at, spare, level, rows, sooner, pad=None, uses_pad=False, ties=False
):
    model, prompts = random_model(rng, V, level=level, ties=ties), []
    for row, less in zip(range(rows), itertools.cycle(sooner)):
        prompt, tokens = story(rng, V, T, steps - less, eos, at, row, None if uses_pad else pad or 0)
        model.prefer(prompt, [] if ties else tokens)
        prompts.append(prompt)
    return call(model, torch.tensor(prompts), steps + spare, **given(eos_id=eos, pad_id=pad))


@question("sequence_log_prob")
def test_sequence_log_prob_example(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.sequence_log_prob(model, [C], [A, C, END]), example=-2.303, within=0.001)


SEVERAL_SCORED = when("the continuation has several tokens", 0.6, n=[3, 5, 8, 45])
SEVERAL_GIVEN = when("the prompt has several tokens", 0.5, T=[3, 2, 5, 30])
PROMPTS = either(SEVERAL_GIVEN, when("the prompt has one token", 0.1, T=1))


@cases(
    "sequence_log_prob",
    either(SEVERAL_SCORED, when("the continuation has one token", 0.1, n=1)),
    PROMPTS,
    jointly(UNDERFLOW, SEVERAL_SCORED, lead=[1500, 40, 0], spread=[4, 4, 4096], n=[3, 30, 6]),
    jointly(LONG, SEVERAL_GIVEN, T=140),
    edge("the vocabulary has one token", 0.05, V=1),
    SECOND_CALL,
    count=6,
)
def test_sequence_log_prob(rng, V=[7, 6, 5, 11], T=None, n=None, lead=0, spread=4):
    model = random_model(rng, V, spread)
    model.table[:, -1] += lead
    return call(model, rng.randint(V, size=T).tolist(), np.resize(rng.permutation(V - bool(lead)), n).tolist())


@cases("sequence_log_prob", PROMPTS, always=when("the continuation is empty", 0.1), count=1)
def test_sequence_log_prob_of_nothing(rng, T=None):
    return call(random_model(rng, 6), rng.randint(6, size=T).tolist(), [])


@question("temperature_probs")
def test_temperature_probs_example(check):
    logits = floats([[1, 2, 4]]).log()
    check(lambda hw: hw.temperature_probs(logits, 0.5), example=[[1 / 21, 4 / 21, 16 / 21]])


HUGE = large(cost=0.2, scaled=True, level=[2000, -3000], temperature=[0.5, 2.0])
FAR_APART = edge("the rows lie far apart", 0.1, rows=3, level=((2000,), (0,), (-3000,)), drop=1500, within=HUGE)


@cases(
    "temperature_probs",
    HUGE,
    FAR_APART,
    edge("the temperature is 1", 0.1, temperature=1.0),
    jointly(COLD, scaled=True, temperature=2.0**-30),
    jointly(COLD, FAR_APART, temperature=2.0**-10),
    size_one("rows", "V"),
    SECOND_CALL,
)
def test_temperature_probs(
    rng, rows=[2, 3, 5, 8], V=[4, 5, 5, 50], temperature=[0.7, 30.0, 1.7, 2.5], scaled=False, level=0, drop=0
):
    logits = random_logits(rng, rows, V) / (1 if scaled else 4) + level
    logits[rows // 2, V // 2] -= drop
    return call(floats(logits * (temperature if scaled else 1)), temperature)


def distributions(rng, rows, V, counts=None):
    """Shuffled rows in the proportions of `counts`, or else distinct multiples of 1/4096. Every total is exact."""
    if counts is None:
        ladder, shares = np.arange(1, V + 1), (rng.dirichlet(np.ones(V), rows) + 1 / V) / 2
        counts = [ladder + np.sort(rng.multinomial(4096 - ladder.sum(), share)) for share in shares]
    counts = np.array(counts, ndmin=2)
    return floats(np.array([rng.permutation(row) / row.sum() for row in np.resize(counts, (rows, counts.shape[1]))]))


def filtered(result, floor):
    """A token counts as kept if its probability is above `floor`."""
    return {"the choice of tokens": torch.as_tensor(result) > floor, "the rescaling": result}


SHORT_OF_ONE = 1 - 2.0**-48  # A row's total, as rounding might leave it.
RARE_TAIL = (1 - 2.0**-21, *[2.0**-27] * 64)  # Each is below 1e-8, but float32 can tell their total from 0.
FEW_TIED, MANY_TIED = (3, 1, 1, 1, 1, 1, 0), (2,) * 24 + (1,) * 16
EXACT = edge("the dropped probabilities must be exactly 0", 0.1, floor=0, is_cause=False)
RARE = when("some probabilities are tiny", 0.1)


@question("top_k_filter")
def test_top_k_filter_example(check):
    probs = floats([[0.15, 0.5, 0.05, 0.3]])
    check(lambda hw: hw.top_k_filter(probs, 2), example=[[0, 0.625, 0, 0.375]])


@cases(
    "top_k_filter",
    edge("k is 1", 0.1, k=1),
    edge("k is V or more", 0.1, {"V": 4, "k": 4}, {"V": 3, "k": 5}, {"counts": (1,) * 6, "k": 7}),
    jointly(TIES, rows=9, counts=[FEW_TIED, (1,) * 6, (1,) * 6, MANY_TIED, MANY_TIED], k=[3, 1, 4, 9, 30]),
    jointly(ZEROS, counts=(8, 4, 3, 1, 0, 0), k=[2, 5]),
    EXACT,
    jointly(RARE, EXACT, counts=(2**40 - 7, 4, 2, 1, 0), k=3),
    jointly(THIN, rows=[1, 3], V=[6, 1], k=[5, 1]),
    SECOND_CALL,
)
def test_top_k_filter(rng, rows=[2, 3, 4, 8], V=[4, 7, 8, 50], k=[2, 4, 3, 20], counts=None, floor=1e-6):
    return call(distributions(rng, rows, V, counts), k).then(functools.partial(filtered, floor=floor))


@question("top_p_filter")
def test_top_p_filter_example(check):
    probs = floats([[0.15, 0.5, 0.05, 0.3]])
    check(lambda hw: hw.top_p_filter(probs, 0.9), example=[[3 / 19, 10 / 19, 0, 6 / 19]])


@cases("top_p_filter", SECOND_CALL)
def test_top_p_filter_apart_from_the_last_token_needed(rng, rows=[2, 3, 4, 8]):
    """In each row that token has probability 1/8. Here it may be kept or dropped."""
    counts = (27, 16, 8, 7, 3, 2, 1), (14, 12, 10, 9, 8, 7, 4), (41, 8, 5, 4, 3, 2, 1), (20, 13, 9, 8, 7, 5, 2)
    probs = distributions(rng, rows, 7, counts)
    others, made = probs != 1 / 8, call(probs, rng.uniform(0.71, 0.76))
    return made.then(lambda result: {"the choice of the other tokens": (torch.as_tensor(result) > 1e-6) & others})


LAST_NEEDED = when("the token that carries the total to p is checked", 0.4, is_cause=False)
ONE_IS_ENOUGH = edge("the most probable token reaches p by itself", 0.15, p=[0.01, 0.001], within=LAST_NEEDED)
AT_P = when("a running total is p, or very nearly", 0.05)
WHOLE = edge("p is 1", 0.1, p=1.0, within=LAST_NEEDED)
AROUND = [0.75, 0.75 - 2**-14, 0.75 + 2**-14]


@cases(
    "top_p_filter",
    ONE_IS_ENOUGH,
    WHOLE,
    jointly(AT_P, LAST_NEEDED, counts=((16, 8, 5, 2, 1, 0), (9, 8, 7, 5, 2, 1)), p=AROUND),
    jointly(AT_P, ONE_IS_ENOUGH, rows=3, counts=((16, 9, 7, 0), (24, 4, 3, 1), (32, 0, 0, 0)), p=[0.5, *AROUND]),
    jointly(TIES, LAST_NEEDED, rows=9, counts=[FEW_TIED, (1,) * 4, MANY_TIED, MANY_TIED], p=[0.55, 0.55, 0.1, 0.8]),
    jointly(TIES, ONE_IS_ENOUGH, counts=(1,) * 4, p=0.1),
    jointly(ZEROS, LAST_NEEDED, counts=(8, 4, 3, 1, 0, 0), p=[0.6, 0.99]),
    jointly(ZEROS, WHOLE, counts=((8, 4, 3, 1, 0), (16, 0, 0, 0, 0)), floor=0),
    edge("rounding leaves a row's total below p", 0.05, short=True, counts=[None, (8, 4, 3, 1, 0)], within=WHOLE),
    jointly(EXACT, LAST_NEEDED, floor=0),
    jointly(RARE, EXACT, WHOLE, counts=[(2**21, 2**21 - 1, 1), (3 * 2**20, 2**20 - 2, 1, 1, 0)], floor=0),
    jointly(THIN, LAST_NEEDED, rows=1),
    jointly(THIN, ONE_IS_ENOUGH, V=1, p=0.4),
    always=LAST_NEEDED,
)
def test_top_p_filter(rng, rows=[2, 4, 8], V=[5, 8, 50], p=[0.7, 0.65, 0.9], counts=None, floor=1e-6, short=False):
    probs = distributions(rng, rows, V, counts)
    probs[:-1] *= SHORT_OF_ONE if short else 1
    return call(probs, p).then(functools.partial(filtered, floor=floor))


@cases("top_p_filter", always=jointly(RARE, LAST_NEEDED))
def test_top_p_filter_when_tiny_probabilities_are_needed(rng, step=[1, -1]):
    made = call(floats([RARE_TAIL[::step]]).repeat(2, 1), 1 - 2.0**-22)
    return made.then(lambda result: {"whether a rare token is kept": torch.as_tensor(result).count_nonzero(-1) > 1})


@question("sample_tokens")
def test_sample_tokens_example(check):
    probs, uniforms = floats([[0.15, 0.5, 0.05, 0.3]] * 3), floats([0.1, 0.6, 0.8])
    check(lambda hw: hw.sample_tokens(probs, uniforms), example=[0, 1, 3])


@cases("sample_tokens", size_one("rows", "V"), SECOND_CALL)
def test_sample_tokens(rng, rows=[3, 5, 6, 30], V=[4, 5, 9, 50]):
    return call(distributions(rng, rows, V), floats((rng.randint(4096, size=rows) + 0.5) / 4096))


GAPPED = [(0, 0, 3, 0, 7, 1, 5, 0), (2, 9, 0, 0, 1, 4), (16, 0, 0)]
ON_EDGE = when("u is at the end of an interval, or very nearly", 0.05)
ROUNDED = when("rounding leaves a row's total below u", 0.05)


@cases(
    "sample_tokens",
    jointly(ZEROS, counts=GAPPED),
    jointly(ON_EDGE, offset=[0, 1 - 2**-10]),
    jointly(ON_EDGE, ZEROS, counts=GAPPED, offset=0),
    jointly(ON_EDGE, ZEROS, counts=GAPPED[0], offset=1 - 2**-10),
    count=1,
)
def test_sample_tokens_in_every_interval(rng, counts=(2, 9, 1, 4), offset=0.5):
    return call(floats([counts] * 16) / 16, floats((rng.permutation(16) + offset) / 16))


@cases("sample_tokens", always=ROUNDED)
def test_sample_tokens_after_rounding(rng):
    rows = [[4, 0, 3, 1, 0, 0], [8, 0, 0, 0, 0, 0], [0, 5, 0, 2, 0, 1], [1, 2, 4, 0, 1, 0], [1, 2, 4, 0, 1, 0]]
    order = rng.permutation(5)
    return call(SHORT_OF_ONE * floats(rows)[order] / 8, floats([1 - 2.0**-53] * 4 + [0.2])[order])


@cases("sample_tokens", always=RARE)
def test_sample_tokens_of_tiny_probability(rng, row=[(1, 0, 1), (0, 1, 2, 0)], places=[(0, 1.5, 2.5), (0.5, 2, 4)]):
    return call(floats([[*row, 2**40 - sum(row)]] * 3) / 2**40, floats(rng.permutation(places)) / 2**40)


@cases("sample_tokens", jointly(ROUNDED, RARE, gaps=(2.0**-53, 2.0**-22)), always=RARE, count=1)
def test_sample_tokens_from_a_rare_tail(rng, gaps=(2.0**-22, 2.0**-23)):
    """Which of the rare tokens is picked depends on the precision of the totals, so any of them will do."""
    made = call(SHORT_OF_ONE * floats([RARE_TAIL] * 2), 1 - floats(rng.permutation(gaps)))
    return made.then(lambda picks: {"whether a rare token is picked": np.isin(np.asarray(picks), range(1, 65))})


@question("sample_decode")
def test_sample_decode_example(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.sample_decode(model, [C], [0.7, 0.5, 0.2, 0.9], eos_id=END), example=[C, B, A, END])


LEVELS = (0.3, 0.22, 0.17, 0.12, 0.09, 0.06, 0.04)
SAMPLED_END = jointly(ENDED, eos=5, spare=4)
WARMED = edge("the temperature is not 1", 0.3, temperature=[0.6, 2.5])
TOP_K = edge("top_k is given", 0.25, k=[3, 1, 6], kept=[3, 1, 6])
ALL_KEPT = when("top_k is V or more", 0.1)
TOP_P = edge("top_p is given", 0.25, p=[0.75, 0.6], kept=[4, 3])
BOTH = when("top_k and top_p are both given", 0.2)
RESHAPED = when("the temperature changes what top_p keeps", 0.2)


@cases(
    "sample_decode",
    WARMED,
    TOP_K,
    TOP_P,
    SAMPLED_END,
    *end_edges(SAMPLED_END),
    *model_edges(),
    jointly(WARMED, TOP_K, temperature=2.0),
    jointly(ALL_KEPT, TOP_K, k=[7, 9], kept=7),
    jointly(BOTH, TOP_K, TOP_P, k=[4, 3], p=[0.6, 0.95], kept=[2, 3]),
    jointly(ALL_KEPT, BOTH, TOP_K, TOP_P, k=9, p=0.75, kept=4),
    jointly(RESHAPED, WARMED, TOP_P, temperature=[3.0, 0.5], p=0.75, kept=4),
    jointly(RESHAPED, BOTH, WARMED, TOP_K, TOP_P, temperature=[2.0, 0.5], k=5, p=0.72, kept=3),
    jointly(COLD, WARMED, temperature=2.0**-30),
    jointly(TIES, TOP_K, V=30, tied=3, k=2, kept=2),
    jointly(TIES, TOP_P, V=30, tied=3, p=0.5, kept=2),
    jointly(NO_STEPS, steps=0),
    jointly(NO_STEPS, CHANGED, INTS, steps=0, view=[is_new, holds_ints]),
    jointly(THIN, V=[7, 1], T=1, steps=[1, 3]),
    jointly(THIN, ALL_KEPT, BOTH, WARMED, TOP_K, TOP_P, V=1, temperature=0.5, k=2, p=0.9, kept=1),
    CHANGED,
    INTS,
    jointly(INTS, SAMPLED_END, view=holds_ints),
    SECOND_CALL,
    knobs=STORY | {"V": 7, "T": [2, 3, 4, 8], "steps": [8, 14, 14, 30], "eos": None},
)
def test_sample_decode(
    rng, V, T, steps, eos, at, spare, level, temperature=None, k=None, p=None, kept=None, tied=0, view=None
):
    """Each step deals out the same probabilities anew. The filters leave `kept` of them, and u goes to each in turn."""
    (prompt, tokens), model, uniforms = story(rng, V, T, steps, eos, at), random_model(rng, V), []
    levels, kept = np.array(LEVELS) if V == 7 else np.linspace(2, 1, V), kept or V
    levels[:tied] = 100
    for step, token in enumerate(tokens):
        ranks, rank = rng.permutation(V), kept - 1 - step // 2 % kept
        ranks = np.roll(ranks, token - list(ranks).index(rank))
        ranks[ranks < tied] = range(tied)
        tokens[step] = token = list(ranks).index(rank)
        logits = np.log(levels[ranks]) + level + rng.randint(-5, 6)
        model.script[(*prompt, *tokens[:step])] = logits * (temperature or 1)
        widths = levels[ranks] * (ranks < kept) / levels[:kept].sum()
        uniforms.append(float(widths[:token].sum() + (widths[token] - MARGIN if step % 2 else MARGIN)))
    made = call(model, prompt, uniforms + [0.5] * spare, **given(temperature=temperature, top_k=k, top_p=p, eos_id=eos))
    return made.then(view and functools.partial(view, prompt=prompt))


@question("beam_step")
def test_beam_step_example(check):
    scores, log_probs = floats([0.5, 0.4]).log(), floats([FIGURE[A,], FIGURE[B,]]).log()
    check(lambda hw: hw.beam_step(scores, log_probs, 2), example=(np.log([0.32, 0.2]), [1, 0], [A, C]))


RESIZED = edge("num_beams differs from K", 0.3, K=[3, 5, 6], V=[7, 6, 40], n=[5, 2, 9])
WIDER = when("num_beams exceeds V", 0.1)
CANDIDATES_TIE = when("several candidates tie", 0.05)


@cases(
    "beam_step",
    RESIZED,
    jointly(WIDER, K=4, V=3),
    jointly(when("num_beams exceeds K * V", 0.1), WIDER, RESIZED, K=[2, 3], V=[3, 2], n=[8, 9]),
    jointly(CANDIDATES_TIE, ties=True, K=[3, 5], V=[4, 18]),
    jointly(CANDIDATES_TIE, WIDER, RESIZED, ties=True, K=[3, 4, 5], V=[4, 20, 18], n=[5, 25, 30]),
    jointly(CANDIDATES_TIE, THIN, RESIZED, ties=True, n=1),
    jointly(THIN, RESIZED, K=[1, 4], n=[4, 1]),
    jointly(THIN, WIDER, RESIZED, V=1, n=2),
    edge("the scores are far below 0", 0.1, level=-1000, lead=[0, 20]),
    jointly(UNDERFLOW, RESIZED, K=2, V=6, n=5, rare=900),
    SECOND_CALL,
)
def test_beam_step(rng, K=[2, 3, 4, 6], V=[4, 7, 4, 40], n=None, level=0, lead=0, rare=0, ties=False):
    """The candidates' scores are drawn first, well apart, and then split. The best two extend the same beam."""
    merit = rng.randn(K, 1) + rng.randn(K, V)
    merit[rng.randint(K), rng.permutation(V)[:2]] += 20
    joint = floats(merit.argsort(None).argsort().reshape(K, V) / 16)
    if ties:
        joint = floats([rng.permutation(np.arange(V) % 2).tolist()] * K)
    joint[-1] += lead
    joint -= rare * (joint < joint.amax(1, keepdim=True))
    scores = joint.logsumexp(1)
    return call(scores - scores.logsumexp(0) - rng.randint(1, 9) / 8 + level, joint - scores[:, None], n or K)


@question("beam_search")
def test_beam_search_beats_greedy(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.beam_search(model, [C], 5, 2, END), example=([C, B, A, END], np.log(0.224)))


THIRD_WINS = {(): [0.01, 0.37, 0.33, 0.29], (C,): [0.02, 0.9, 0.05, 0.03]}
SIBLING_WINS = {(): [0.02, 0.8, 0.15, 0.03], (A,): [0.02, 0.5, 0.45, 0.03], (A, B): [0.01, 0.015, 0.025, 0.95]}
EARLY_END_WINS = {(): [0.2, 0.7, 0.06, 0.04], (A,): [0.02, 0.5, 0.45, 0.03]}
SHORTER_WINS = {(): [0.4, 0.5, 0.06, 0.04], (A,): [0.02, 0.03, 0.7, 0.25]}
RUNNER_UP_ENDS_BEST = {(): [0.02, 0.55, 0.4, 0.03], (A,): [0.02, 0.9, 0.05, 0.03], (B,): [0.9, 0.02, 0.05, 0.03]}
LATE_END_WINS = {(): [0.3, 0.6, 0.06, 0.04], (A,): [0.15, 0.03, 0.8, 0.02], (A, B): [0.9, 0.05, 0.03, 0.02]}
END_IS_THIRD = {(): [0.23, 0.41, 0.34, 0.02]}
WIDE_AFTER_AN_END = EARLY_END_WINS | {(A, B): [0.01, 0.015, 0.025, 0.95]}
FIFTH_WINS = {
    (): [0.1, 0.4, 0.3, 0.2],
    (A,): [0.28, 0.26, 0.24, 0.22],
    (B,): [0.225, 0.28, 0.255, 0.24],
    (B, A): [0.005, 0.01, 0.015, 0.97],
}
# A search is a tree, the limit and the number of beams.
SEARCHES = [(FIGURE, 2, 2), (THIRD_WINS, 2, 2), (THIRD_WINS, 2, 3), (SIBLING_WINS, 3, 2), (FIGURE, 4, 2)]
SHORT_WINNERS = [(SHORTER_WINS, 2, 2), (END_IS_THIRD, 2, 3), (EARLY_END_WINS, 3, 2), (RUNNER_UP_ENDS_BEST, 3, 2)]
ENDLESS, ENDING = when("eos_id is None", 0.3, eos=None), when("eos_id is given", 0.35, eos=[3, 1])
OVERTAKEN = when("the first beam to finish is not the best", 0.2, is_cause=False)
SHORT_WINS = when("the best beam finishes while others go on", 0.2, is_cause=False)
FULL_WIDTH = when("every beam is needed after one finishes", 0.1, is_cause=False)
JUST_MISSES = when("the end token just misses being chosen", 0.1, is_cause=False)
ONE_BEAM = edge("num_beams is 1", 0.1, search=(FIGURE, 4, 1))


@cases(
    "beam_search",
    either(ENDLESS, ENDING),
    jointly(SHORT_WINS, ENDING, search=SHORT_WINNERS),
    jointly(OVERTAKEN, ENDING, search=[(LATE_END_WINS, 2, 2), (LATE_END_WINS, 4, 2)]),
    jointly(FULL_WIDTH, OVERTAKEN, ENDING, search=(WIDE_AFTER_AN_END, 3, 2)),
    jointly(JUST_MISSES, ENDING, search=(END_IS_THIRD, 2, 2)),
    jointly(ZERO_END, ENDING, eos=0, search=(FIGURE, 4, 2)),
    jointly(IN_PROMPT, ENDING, at=[(-1,), (0, 2)], T=3, search=(FIGURE, 4, 2)),
    ONE_BEAM,
    jointly(WIDER, ENDLESS, search=[(FIFTH_WINS, 3, 5), (FIFTH_WINS, 4, 7)]),
    jointly(NO_STEPS, search=(FIGURE, 0, 3)),
    jointly(NO_STEPS, CHANGED, INTS, search=(FIGURE, 0, 3), view=[is_new, holds_ints]),
    jointly(THIN, T=1, search=[(FIGURE, 1, 2), (FIGURE, 3, 2)]),
    jointly(LONG, T=140),
    jointly(UNDERFLOW, ENDLESS, shifts=[(-1500, -1500, 0, 0), (0, 0, 1500, 1500)], search=(FIGURE, 3, 3)),
    CHANGED,
    jointly(INTS, view=holds_ints, search=(FIGURE, 4, 2)),
    SECOND_CALL,
)
def test_beam_search(rng, search=SEARCHES, T=[2, 3, 4], eos=None, at=(), shifts=0, view=None):
    (tree, limit, num_beams), (prompt, _) = search, story(rng, 4, T, 0, eos, at)
    ids = [eos or 0, *rng.permutation([token for token in range(4) if token != (eos or 0)]).tolist()]
    made = call(tree_model(rng, prompt, tree, ids, shifts), prompt, limit, num_beams, **given(eos_id=eos))
    if np.max(shifts) > 0:  # float32 would round the score at this level, so only the tokens are compared.
        return made.then(lambda result: {"tokens": result[0]})
    return made.then(view and (lambda result: view(result[0], prompt)))


@question("beam_search")
@ENDLESS
def test_beam_search_at_length(check, rng):
    model, prompt = random_model(rng, 9), rng.randint(9, size=20).tolist()
    check(lambda hw: hw.beam_search(model, prompt, 14, 5))


@cases("beam_search", either(ENDLESS, jointly(ZERO_END, IN_PROMPT, ENDING, eos=0)), always=jointly(THIN, WIDER))
def test_beam_search_with_a_vocabulary_of_one(rng, eos=None):
    return call(random_model(rng, 1), [0], int(rng.randint(2, 6)), 2, eos)


SEVERAL_NEW = when("several positions are new", 0.4, T=[2, 3, 4, 5])
CACHED = when("the cache holds earlier positions", 0.6, P=[2, 3, 5, 9])
FAR = edge("the scores are in the tens of thousands", 0.15, far=True, H=2, d_k=16, worded="the scores are far from 0")
UNEQUAL = edge("d_v differs from d_k", 0.15, d_v=[6, 2])


@cases(
    "cached_attention",
    either(SEVERAL_NEW, when("one position is new", 0.15, T=1)),
    either(CACHED, when("the cache is empty", 0.15, P=0)),
    UNEQUAL,
    FAR,
    jointly(when("a later position scores far higher", 0.1), SEVERAL_NEW, FAR, T=[3, 4], rising=True),
    jointly(when("some scores are exactly 0", 0.1), SEVERAL_NEW, CACHED, T=4, zeros=True),
    edge("the cache is long", 0.1, P=140, within=CACHED),
    size_one("batch", "H"),
    jointly(THIN, UNEQUAL, d_k=[1, 3], d_v=[4, 1]),
    SECOND_CALL,
    knobs={"far": False, "rising": False, "zeros": False},
)
def test_cached_attention(rng, batch=[2, 2, 3], H=[3, 2], T=None, P=None, d_k=[4, 3, 5, 8], d_v=None, **kind):
    sizes = [(T, d_k), (T, d_k), (T, d_v or d_k), (P, d_k), (P, d_v or d_k)]
    q, k, v, k_cache, v_cache = (randn(rng, batch, H, *size) for size in sizes)
    if kind["far"]:  # Near 20,000 in one head and near -20,000 in the other. Each score is exact in float32 too.
        q, k, v, k_cache, v_cache = ((2 * x).round() / 2 for x in (q, k, v, k_cache, v_cache))
        q[:, 0, :, 0], q[:, 1, :, 0], k[..., 0], k_cache[..., 0] = 256, -256, 320, 320
    if kind["rising"]:  # The last position scores near 20,000, and all before it near -20,000.
        q[..., 0], k[:, :, -1, 0] = -256, -320
    if kind["zeros"]:
        q[:, :, 1], k_cache[:, :, 1] = 0, 0
    return call(q, k, v, k_cache, v_cache)
