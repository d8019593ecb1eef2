"""The public tests of homework 8. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

question = pytest.mark.question
STATES = 101
END, A, B, C = range(4)
# A tree gives the probabilities of END, A, B and C after each continuation. This one is the handout's figure.
FIGURE = {
    (): [0.04, 0.5, 0.4, 0.06],
    (A,): [0.1, 0.2, 0.3, 0.4],
    (B,): [0.05, 0.8, 0.09, 0.06],
    (A, C): [0.5, 0.29, 0.12, 0.09],
    (B, A): [0.7, 0.05, 0.1, 0.15],
}
EARLY_END_WINS = {(): [0.2, 0.7, 0.06, 0.04], (A,): [0.02, 0.5, 0.45, 0.03]}
LATE_END_WINS = {(): [0.3, 0.6, 0.06, 0.04], (A,): [0.15, 0.03, 0.8, 0.02], (A, B): [0.9, 0.05, 0.03, 0.02]}
SHORTER_WINS = {(): [0.4, 0.5, 0.06, 0.04], (A,): [0.02, 0.03, 0.7, 0.25]}
END_NOT_CHOSEN = {(): [0.23, 0.41, 0.34, 0.02]}
WIDE_AFTER_AN_END = EARLY_END_WINS | {(A, B): [0.01, 0.015, 0.025, 0.95]}
FIFTH_WINS = {
    (): [0.1, 0.4, 0.3, 0.2],
    (A,): [0.28, 0.26, 0.24, 0.22],
    (B,): [0.225, 0.28, 0.255, 0.24],
    (B, A): [0.005, 0.01, 0.015, 0.97],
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
        """Make each token of `continuation` the clear favourite in its turn."""
        for t, token in enumerate(continuation):
            prefix = (*prompt, *continuation[:t])
            logits = self.after(prefix)[-1]
            logits[token] = logits.max() + 1
            self.script[prefix] = logits
        return self


def random_logits(rng, rows, V, spread=4):
    """Each row has its own level and no two close values. Every value is exact in float32 too."""
    steps = np.array([rng.choice(128, V, replace=False) for _ in range(rows)])
    return steps / 128 * spread + rng.randint(-12, 6, (rows, 1))


def random_model(rng, V, spread=4):
    return TinyModel(random_logits(rng, STATES, V, spread))


def tied_model(rng, V):
    """Three tokens share the largest logit after every prefix."""
    table = random_logits(rng, STATES, V)
    for row in table:
        row[rng.choice(V, 3, replace=False)] = row.max() + 1
    return TinyModel(table)


def lopsided_model(rng, V):
    """All but the last two tokens have probabilities that underflow."""
    return TinyModel(random_logits(rng, STATES, V) - 1500 * (np.arange(V) < V - 2))


def wide_model(rng):
    """It has 300 tokens, and favours those whose ids do not fit in a byte."""
    return TinyModel(np.hstack([np.full((STATES, 256), -30.0), random_logits(rng, STATES, 44)]))


def tree_model(rng, prompt, tree):
    """Follows `tree` after the prompt. Beyond it, the four tokens are about equally probable."""
    model = random_model(rng, 4, spread=0.5)
    for continuation, probs in tree.items():
        model.script[(*prompt, *continuation)] = np.log(probs) + rng.randint(-5, 6)
    return model


def scripted_batch(rng, prompts, continuations):
    model = random_model(rng, 7)
    for prompt, continuation in zip(prompts, continuations):
        model.prefer(prompt, continuation)
    return model, torch.tensor(prompts)


def random_ids(rng, V, *shape):
    return rng.randint(V, size=shape).tolist()


def random_probs(rng, rows, V):
    """Distinct multiples of 1/4096, so that every total is exact."""
    ladder = np.arange(1, V + 1)
    extras = (np.sort(rng.multinomial(4096 - ladder.sum(), rng.dirichlet(np.ones(V)))) for _ in range(rows))
    return torch.from_numpy(np.array([rng.permutation(ladder + extra) for extra in extras]) / 4096)


def shuffled_probs(rng, rows, counts):
    """Rows in the proportions of `counts`, each in its own order."""
    return torch.from_numpy(np.array([rng.permutation(counts) for _ in range(rows)]) / sum(counts))


def short_of_one(probs):
    """The same rows, as rounding might leave them: each totals a hair below 1."""
    return probs * (1 - 2.0**-48)


def rare_tail():
    """One row: token 0, and then 64 tokens below 1e-8. Together they hold 2**-21, which float32 can tell from 0."""
    return floats([[1 - 2.0**-21] + [2.0**-27] * 64])


def random_beams(rng, K, V):
    return torch.from_numpy(-rng.uniform(1, 2.5, K)), torch.from_numpy(np.log(rng.dirichlet(np.full(V, 2.0), K)))


def tied_beams(rng, K, V):
    """Equal beams, each with two levels of probability."""
    counts = rng.permutation(np.arange(V) % 2 + 1)
    return floats([-1.5] * K), floats([np.log(counts / counts.sum()).tolist()] * K)


def attention_case(rng, batch, H, T, P, d_k, d_v):
    sizes = [(T, d_k), (T, d_k), (T, d_v), (P, d_k), (P, d_v)]
    return [torch.from_numpy(rng.randn(batch, H, *size)) for size in sizes]


def far_attention_case(rng, T, P):
    """The scores are near 20,000 in one head and near -20,000 in the other. Each is exact in float32 too."""
    q, k, v, k_cache, v_cache = ((2 * x).round() / 2 for x in attention_case(rng, 1, 2, T, P, 16, 3))
    q[:, 0, :, 0], q[:, 1, :, 0], k[..., 0], k_cache[..., 0] = 256, -256, 320, 320
    return q, k, v, k_cache, v_cache


def rising_attention_case(rng, T, P):
    """The last position scores near 20,000, and all before it near -20,000."""
    q, k, v, k_cache, v_cache = far_attention_case(rng, T, P)
    q[..., 0], k[:, :, -1, 0] = -256, -320
    return q, k, v, k_cache, v_cache


def floats(values):
    return torch.tensor(values, dtype=torch.float64)


def form(tokens, prompt):
    """The tokens, with what the docstrings promise about their list."""
    return {
        "tokens": tokens,
        "is a new list": isinstance(tokens, list) and tokens is not prompt,
        "holds Python ints": all(isinstance(token, int | np.integer) for token in tokens),
    }


def support(probs):
    return {"probabilities": probs, "exactly 0": torch.as_tensor(probs) == 0}


@question("greedy_decode")
def test_greedy_decode_example(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.greedy_decode(model, [C], 5, END), example=[C, A, C, END])


@question("greedy_decode")
@pytest.mark.parametrize(("V", "T", "limit"), [(7, 3, 6), (5, 1, 1), (6, 4, 0), (11, 30, 45)])
def test_greedy_decode(check, rng, V, T, limit):
    model, prompt = random_model(rng, V), random_ids(rng, V, T)
    check(lambda hw: hw.greedy_decode(model, prompt, limit))


@question("greedy_decode")
@pytest.mark.parametrize("prompt", [[1, 4, 2], [2, 4]])
def test_greedy_decode_with_the_end_token_in_the_prompt(check, rng, prompt):
    model = random_model(rng, 7).prefer(prompt, [3, 0, 5, 4])
    check(lambda hw: hw.greedy_decode(model, prompt, 8, 4))


@question("greedy_decode")
def test_greedy_decode_with_ties(check, rng):
    model = tied_model(rng, 20)
    check(lambda hw: hw.greedy_decode(model, [3, 1], 10))


@question("greedy_decode")
@pytest.mark.parametrize("limit", [0, 3])
def test_greedy_decode_returns_a_new_list_of_ints(check, rng, limit):
    model, prompt = random_model(rng, 6), [5, 2]
    check(lambda hw: form(hw.greedy_decode(model, prompt, limit), prompt))


@question("greedy_decode")
@pytest.mark.parametrize("eos_id", [None, 0])
def test_greedy_decode_with_a_vocabulary_of_one(check, rng, eos_id):
    model = random_model(rng, 1)
    check(lambda hw: hw.greedy_decode(model, [0], 3, eos_id))


@question("greedy_decode")
def test_greedy_decode_with_a_long_prompt_and_large_ids(check, rng):
    model, prompt = wide_model(rng), random_ids(rng, 300, 140)
    check(lambda hw: hw.greedy_decode(model, prompt, 3))


@question("batch_greedy_decode")
def test_batch_greedy_decode_example(check, rng):
    model, prompts = scripted_batch(rng, [[1, 2], [3, 4]], [[6], [5, 1, 6]])
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 5, 6), example=[[1, 2, 6, 0, 0], [3, 4, 5, 1, 6]])


@question("batch_greedy_decode")
@pytest.mark.parametrize(("rows", "T", "limit"), [(3, 2, 4), (1, 3, 1), (2, 4, 0), (6, 12, 25)])
def test_batch_greedy_decode(check, rng, rows, T, limit):
    model, prompts = random_model(rng, 7), torch.tensor(random_ids(rng, 7, rows, T))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, limit))


@question("batch_greedy_decode")
@pytest.mark.parametrize(("limit", "pad_id"), [(4, 2), (9, 2), (9, 0)])
def test_batch_greedy_decode_with_rows_that_end_apart(check, rng, limit, pad_id):
    model, prompts = scripted_batch(rng, [[1, 0], [0, 2], [4, 5]], [[3, 0], [2, 5, 1, 4, 6, 0], [0, 3, 3]])
    check(lambda hw: hw.batch_greedy_decode(model, prompts, limit, 0, pad_id))


@question("batch_greedy_decode")
def test_batch_greedy_decode_with_ties(check, rng):
    model, prompts = tied_model(rng, 20), torch.tensor([[3, 1], [8, 0], [2, 2]])
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 5))


@question("batch_greedy_decode")
@pytest.mark.parametrize("eos_id", [None, 0])
@pytest.mark.parametrize(("rows", "T"), [(3, 2), (1, 1)])
def test_batch_greedy_decode_with_a_vocabulary_of_one(check, rng, rows, T, eos_id):
    model, prompts = random_model(rng, 1), torch.zeros(rows, T, dtype=torch.long)
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 3, eos_id))


@question("batch_greedy_decode")
def test_batch_greedy_decode_with_long_prompts_and_large_ids(check, rng):
    model, prompts = wide_model(rng), torch.tensor(random_ids(rng, 300, 2, 140))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 3))


@question("sequence_log_prob")
def test_sequence_log_prob_example(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.sequence_log_prob(model, [C], [A, C, END]), example=-2.303, within=0.001)


@question("sequence_log_prob")
@pytest.mark.parametrize(("V", "T", "n"), [(7, 3, 5), (5, 1, 1), (6, 4, 0), (4, 1, 0), (11, 30, 45)])
def test_sequence_log_prob(check, rng, V, T, n):
    model, prompt, continuation = random_model(rng, V), random_ids(rng, V, T), random_ids(rng, V, n)
    check(lambda hw: hw.sequence_log_prob(model, prompt, continuation))


@question("sequence_log_prob")
def test_sequence_log_prob_of_very_improbable_tokens(check, rng):
    model = random_model(rng, 6, spread=4096)
    check(lambda hw: hw.sequence_log_prob(model, [2, 5], [1, 0, 4, 3, 3, 5]))


@question("sequence_log_prob")
@pytest.mark.parametrize(("V", "T"), [(1, 2), (9, 140)])
def test_sequence_log_prob_with_a_vocabulary_of_one_or_a_long_prompt(check, rng, V, T):
    model, prompt, continuation = random_model(rng, V), random_ids(rng, V, T), random_ids(rng, V, 3)
    check(lambda hw: hw.sequence_log_prob(model, prompt, continuation))


@question("temperature_probs")
def test_temperature_probs_example(check):
    logits = floats([[1, 2, 4]]).log()
    check(lambda hw: hw.temperature_probs(logits, 0.5), example=[[1 / 21, 4 / 21, 16 / 21]])


@question("temperature_probs")
@pytest.mark.parametrize(("rows", "V", "temperature"), [(3, 5, 0.7), (1, 4, 1.0), (2, 1, 3.0), (8, 50, 2.5)])
def test_temperature_probs(check, rng, rows, V, temperature):
    logits = torch.from_numpy(random_logits(rng, rows, V) / 4)
    check(lambda hw: hw.temperature_probs(logits, temperature))


@question("temperature_probs")
@pytest.mark.parametrize(("scale", "temperature"), [(1, 0.5), (2**-10, 2**-10)])
def test_temperature_probs_of_rows_far_apart(check, scale, temperature):
    logits = scale * floats([[2000, 2001, 1999.5], [-3000, -3001.5, -2999]])
    check(lambda hw: hw.temperature_probs(logits, temperature))


@question("temperature_probs")
def test_temperature_probs_at_a_tiny_temperature(check, rng):
    logits = torch.from_numpy(random_logits(rng, 2, 5) * 2.0**-30)
    check(lambda hw: hw.temperature_probs(logits, 2.0**-30))


@question("top_k_filter")
def test_top_k_filter_example(check):
    probs = floats([[0.15, 0.5, 0.05, 0.3]])
    check(lambda hw: hw.top_k_filter(probs, 2), example=[[0, 0.625, 0, 0.375]])


@question("top_k_filter")
@pytest.mark.parametrize(("rows", "V", "k"), [(3, 7, 4), (2, 5, 1), (3, 4, 4), (2, 3, 5), (2, 1, 1), (8, 50, 12)])
def test_top_k_filter(check, rng, rows, V, k):
    probs = random_probs(rng, rows, V)
    check(lambda hw: support(hw.top_k_filter(probs, k)))


@question("top_k_filter")
@pytest.mark.parametrize(("counts", "k"), [([3, 1, 1, 1, 1, 1, 0], 3), ([2] * 24 + [1] * 16, 9)])
def test_top_k_filter_with_ties(check, rng, counts, k):
    probs = shuffled_probs(rng, 4, counts)
    check(lambda hw: hw.top_k_filter(probs, k))


@question("top_k_filter")
def test_top_k_filter_keeps_tiny_probabilities(check, rng):
    probs = shuffled_probs(rng, 2, [2**40 - 7, 4, 2, 1, 0])
    check(lambda hw: support(hw.top_k_filter(probs, 3)))


@question("top_p_filter")
def test_top_p_filter_example(check):
    probs = floats([[0.15, 0.5, 0.05, 0.3]])
    check(lambda hw: hw.top_p_filter(probs, 0.9), example=[[3 / 19, 10 / 19, 0, 6 / 19]])


@question("top_p_filter")
@pytest.mark.parametrize(("rows", "V", "p"), [(3, 7, 0.7), (2, 5, 0.01), (2, 1, 0.4), (8, 50, 0.9)])
def test_top_p_filter(check, rng, rows, V, p):
    probs = random_probs(rng, rows, V)
    check(lambda hw: support(hw.top_p_filter(probs, p)))


@question("top_p_filter")
def test_top_p_filter_when_the_total_is_exactly_p(check):
    probs = floats([[0.1875, 0.5, 0.0625, 0.25]])
    check(lambda hw: hw.top_p_filter(probs, 0.75))


@question("top_p_filter")
@pytest.mark.parametrize("counts", [[3, 1, 1, 1, 1, 1, 0], [2] * 24 + [1] * 16])
def test_top_p_filter_with_ties(check, rng, counts):
    probs = shuffled_probs(rng, 4, counts)
    check(lambda hw: hw.top_p_filter(probs, 0.55))


@question("top_p_filter")
def test_top_p_filter_when_rounding_leaves_the_total_below_p(check, rng):
    probs = short_of_one(random_probs(rng, 2, 5))
    check(lambda hw: hw.top_p_filter(probs, 1.0))


@question("top_p_filter")
def test_top_p_filter_when_a_total_is_just_below_p(check, rng):
    probs = shuffled_probs(rng, 2, [2**21, 2**21 - 1, 1])
    check(lambda hw: support(hw.top_p_filter(probs, 1.0)))


@question("top_p_filter")
def test_top_p_filter_when_tiny_probabilities_are_needed(check):
    probs, p = rare_tail(), 1 - 2.0**-22
    check(lambda hw: {"keeps a rare token": torch.as_tensor(hw.top_p_filter(probs, p)).count_nonzero() > 1})


@question("sample_tokens")
def test_sample_tokens_example(check):
    probs, uniforms = floats([[0.15, 0.5, 0.05, 0.3]] * 3), floats([0.1, 0.6, 0.8])
    check(lambda hw: hw.sample_tokens(probs, uniforms), example=[0, 1, 3])


@question("sample_tokens")
@pytest.mark.parametrize(("rows", "V"), [(5, 7), (1, 4), (3, 1), (30, 50)])
def test_sample_tokens(check, rng, rows, V):
    probs, uniforms = random_probs(rng, rows, V), floats((rng.randint(4096, size=rows) + 0.5) / 4096)
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_on_the_edges_of_intervals(check):
    probs, uniforms = floats([[0, 0.25, 0, 0.5, 0.25]] * 3), floats([0, 0.25, 0.75])
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_when_rounding_leaves_the_total_below_u(check):
    probs = short_of_one(floats([[0.5, 0, 0.25, 0.25, 0], [0.75, 0.25, 0, 0, 0], [0, 0.5, 0.25, 0, 0.25]]))
    uniforms = floats([1 - 2.0**-53] * 3)
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_of_tiny_probability(check):
    tiny = 2.0**-40
    probs, uniforms = floats([[tiny, 0, tiny, 1 - 2 * tiny]] * 3), tiny * floats([0, 1.5, 2.5])
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_from_a_tail_of_tiny_probabilities(check):
    """Which of the rare tokens is picked depends on the precision of the totals, so any of them will do."""
    probs, uniforms = short_of_one(rare_tail()).repeat(2, 1), floats([1 - 2.0**-22, 1 - 2.0**-53])
    check(lambda hw: {"picks a rare token": np.isin(np.asarray(hw.sample_tokens(probs, uniforms)), range(1, 65))})


@question("sample_decode")
def test_sample_decode_example(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.sample_decode(model, [C], [0.7, 0.5, 0.2, 0.9], eos_id=END), example=[C, B, A, END])


@question("sample_decode")
@pytest.mark.parametrize(
    ("V", "settings"),
    [(60, ()), (7, (0.5,)), (9, (1.0, 3)), (9, (2.5, None, 0.7)), (12, (2.0, 5, 0.65)), (7, (1.0, 4, 0.7))],
)
def test_sample_decode(check, rng, V, settings):
    model, prompt, uniforms = random_model(rng, V), random_ids(rng, V, 8), rng.rand(30).tolist()
    check(lambda hw: hw.sample_decode(model, prompt, uniforms, *settings))


@question("sample_decode")
def test_sample_decode_with_the_end_token_in_the_prompt(check, rng):
    model, uniforms = random_model(rng, 7).prefer([2, 4], [3, 0, 5, 4]), rng.rand(8).tolist()
    check(lambda hw: hw.sample_decode(model, [2, 4], uniforms, 1.0, 1, None, 4))


@question("sample_decode")
@pytest.mark.parametrize("uniforms", [[], [0.4]])
def test_sample_decode_returns_a_new_list_of_ints(check, rng, uniforms):
    model, prompt = random_model(rng, 6), [5, 2]
    check(lambda hw: form(hw.sample_decode(model, prompt, uniforms), prompt))


@question("sample_decode")
@pytest.mark.parametrize("eos_id", [None, 0])
def test_sample_decode_with_a_vocabulary_of_one(check, rng, eos_id):
    model, uniforms = random_model(rng, 1), rng.uniform(0.1, 0.9, 3).tolist()
    check(lambda hw: hw.sample_decode(model, [0], uniforms, 0.5, 2, 0.9, eos_id))


@question("sample_decode")
def test_sample_decode_with_a_long_prompt_and_large_ids(check, rng):
    model, prompt, uniforms = wide_model(rng), random_ids(rng, 300, 140), rng.uniform(0.1, 0.9, 3).tolist()
    check(lambda hw: hw.sample_decode(model, prompt, uniforms, 1.0, 1))


@question("sample_decode")
def test_sample_decode_at_a_tiny_temperature(check):
    model = TinyModel(np.log([[0.15, 0.5, 0.05, 0.3]]) * 2.0**-30)
    check(lambda hw: hw.sample_decode(model, [2], [0.1, 0.6, 0.8], 2.0**-30))


@question("beam_step")
def test_beam_step_example(check):
    scores, log_probs = floats([0.5, 0.4]).log(), floats([FIGURE[A,], FIGURE[B,]]).log()
    check(lambda hw: hw.beam_step(scores, log_probs, 2), example=(np.log([0.32, 0.2]), [1, 0], [A, C]))


@question("beam_step")
@pytest.mark.parametrize(("K", "V", "num_beams"), [(3, 7, 5), (1, 6, 4), (4, 5, 1), (2, 3, 8), (3, 1, 2), (6, 40, 9)])
def test_beam_step(check, rng, K, V, num_beams):
    scores, log_probs = random_beams(rng, K, V)
    check(lambda hw: hw.beam_step(scores, log_probs, num_beams))


@question("beam_step")
@pytest.mark.parametrize(("K", "V", "num_beams"), [(3, 4, 5), (4, 20, 25)])
def test_beam_step_with_ties(check, rng, K, V, num_beams):
    scores, log_probs = tied_beams(rng, K, V)
    check(lambda hw: hw.beam_step(scores, log_probs, num_beams))


@question("beam_step")
def test_beam_step_with_very_improbable_tokens(check, rng):
    scores, log_probs = floats([-1, -2]), floats([rng.permutation([0, -900, -1500]).tolist() for _ in range(2)])
    check(lambda hw: hw.beam_step(scores, log_probs, 5))


@question("beam_search")
def test_beam_search_beats_greedy(check, rng):
    model = tree_model(rng, [C], FIGURE)
    check(lambda hw: hw.beam_search(model, [C], 5, 2, END), example=([C, B, A, END], np.log(0.224)))


@question("beam_search")
@pytest.mark.parametrize(
    ("V", "T", "limit", "num_beams"),
    [(7, 3, 5, 1), (6, 1, 4, 3), (9, 20, 14, 5)],
)
def test_beam_search(check, rng, V, T, limit, num_beams):
    model, prompt = random_model(rng, V), random_ids(rng, V, T)
    check(lambda hw: hw.beam_search(model, prompt, limit, num_beams))


@question("beam_search")
@pytest.mark.parametrize(
    ("tree", "limit"),
    [
        pytest.param(EARLY_END_WINS, 3, id="an early end wins"),
        pytest.param(LATE_END_WINS, 4, id="a late end wins"),
        pytest.param(LATE_END_WINS, 2, id="a live beam wins"),
        pytest.param(SHORTER_WINS, 2, id="the shorter beam wins"),
        pytest.param(END_NOT_CHOSEN, 2, id="the end token is not chosen"),
        pytest.param(WIDE_AFTER_AN_END, 3, id="the full width is needed after an end"),
    ],
)
def test_beam_search_with_an_end_token(check, rng, tree, limit):
    model = tree_model(rng, [B, END], tree)
    check(lambda hw: hw.beam_search(model, [B, END], limit, 2, END))


@question("beam_search")
def test_beam_search_wider_than_the_vocabulary(check, rng):
    model = tree_model(rng, [C], FIFTH_WINS)
    check(lambda hw: hw.beam_search(model, [C], 3, 5))


@question("beam_search")
def test_beam_search_with_very_improbable_tokens(check, rng):
    model = lopsided_model(rng, 5)
    check(lambda hw: hw.beam_search(model, [1, 4], 3, 3))
    model.table += 1500  # float32 would round the score at this level, so only the tokens are compared.
    check(lambda hw: hw.beam_search(model, [1, 4], 3, 3)[0])


@question("beam_search")
@pytest.mark.parametrize("limit", [0, 1])
def test_beam_search_returns_a_new_list_of_ints(check, rng, limit):
    model, prompt = random_model(rng, 6), [5, 2]
    check(lambda hw: hw.beam_search(model, prompt, limit, 3))
    check(lambda hw: form(hw.beam_search(model, prompt, limit, 3)[0], prompt))


@question("beam_search")
@pytest.mark.parametrize("eos_id", [None, 0])
def test_beam_search_with_a_vocabulary_of_one(check, rng, eos_id):
    model = random_model(rng, 1)
    check(lambda hw: hw.beam_search(model, [0], 3, 2, eos_id))


@question("beam_search")
def test_beam_search_with_a_long_prompt(check, rng):
    prompt = random_ids(rng, 6, 140)
    model = random_model(rng, 6)
    check(lambda hw: hw.beam_search(model, prompt, 3, 2))


@question("cached_attention")
@pytest.mark.parametrize(
    ("batch", "H", "T", "P", "d_k", "d_v"),
    [(2, 3, 1, 5, 4, 6), (2, 3, 4, 0, 5, 6), (1, 1, 3, 2, 4, 4), (1, 2, 1, 0, 3, 1), (2, 3, 5, 9, 8, 6)],
)
def test_cached_attention(check, rng, batch, H, T, P, d_k, d_v):
    tensors = attention_case(rng, batch, H, T, P, d_k, d_v)
    check(lambda hw: hw.cached_attention(*tensors))


@question("cached_attention")
def test_cached_attention_with_scores_far_from_zero(check, rng):
    tensors = far_attention_case(rng, 3, 2)
    check(lambda hw: hw.cached_attention(*tensors))


@question("cached_attention")
def test_cached_attention_with_a_long_cache(check, rng):
    tensors = attention_case(rng, 1, 1, 2, 140, 3, 2)
    check(lambda hw: hw.cached_attention(*tensors))


@question("cached_attention")
def test_cached_attention_when_the_future_scores_far_higher(check, rng):
    tensors = rising_attention_case(rng, 3, 2)
    check(lambda hw: hw.cached_attention(*tensors))
