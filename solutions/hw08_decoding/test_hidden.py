"""The hidden tests of homework 8.

A decoder's output jumps where two scores cross, so every case keeps its decisions at least MARGIN from a tie,
or else makes the tie exact.
"""

import numpy as np
import pytest
import torch
from test_public import (
    EARLY_END_WINS,
    END,
    END_NOT_CHOSEN,
    FIFTH_WINS,
    FIGURE,
    LATE_END_WINS,
    SHORTER_WINS,
    STATES,
    WIDE_AFTER_AN_END,
    A,
    B,
    C,
    TinyModel,
    attention_case,
    far_attention_case,
    floats,
    form,
    lopsided_model,
    random_beams,
    random_ids,
    random_logits,
    random_model,
    random_probs,
    rare_tail,
    rising_attention_case,
    scripted_batch,
    short_of_one,
    shuffled_probs,
    support,
    tied_beams,
    tied_model,
    tree_model,
    wide_model,
)

question = pytest.mark.question
MARGIN = 1e-3
THIRD_WINS = {(): [0.01, 0.37, 0.33, 0.29], (C,): [0.02, 0.9, 0.05, 0.03]}
SIBLING_WINS = {(): [0.02, 0.8, 0.15, 0.03], (A,): [0.02, 0.5, 0.45, 0.03], (A, B): [0.01, 0.015, 0.025, 0.95]}
RUNNER_UP_ENDS_BEST = {(): [0.02, 0.55, 0.4, 0.03], (A,): [0.02, 0.9, 0.05, 0.03], (B,): [0.9, 0.02, 0.05, 0.03]}
LEVELS = [0.3, 0.22, 0.17, 0.12, 0.09, 0.06, 0.04]


def levelled(model, level):
    model.table += level
    return model


def log_softmax(logits):
    return logits - np.logaddexp.reduce(logits)


def next_probs(logits, temperature=1.0, top_k=None, top_p=None):
    probs = np.exp(log_softmax(logits / temperature))
    order = np.argsort(-logits, kind="stable")[:top_k]
    if top_p:
        totals = np.cumsum(probs[order]) / probs[order].sum()
        assert np.abs(totals - top_p).min() > MARGIN
        order = order[: np.searchsorted(totals, top_p) + 1]
    kept = np.where(np.isin(np.arange(len(probs)), order), probs, 0)
    return kept / kept.sum()


def edge_uniforms(model, prompt, steps, settings):
    """Numbers just inside both ends of each kept token's interval in turn, the least probable token first."""
    tokens, uniforms = list(prompt), []
    for step in range(steps):
        probs = next_probs(model.after(tokens)[-1], *settings)
        kept = [token for token in np.argsort(probs, kind="stable") if probs[token] > 2 * MARGIN]
        tokens.append(int(kept[step // 2 % len(kept)]))
        start = probs[: tokens[-1]].sum()
        uniforms.append(float(start + (probs[tokens[-1]] - MARGIN if step % 2 else MARGIN)))
    return uniforms


def gap(scores, rank):
    """How far the score at `rank`, counting from 1, lies above the next."""
    ranked = sorted(scores, reverse=True)
    return ranked[rank - 1] - ranked[rank] if len(ranked) > rank else np.inf


def are_distinct(beams):
    """Whether all the scores differ, in float32 too."""
    scores = np.sort([score for score, _ in beams])
    return (np.diff(scores) > 1e-6 * (1 - scores[1:])).all()


def is_decisive(model, prompt, limit, num_beams, eos_id=None):
    """Whether no choice of a beam search comes near a tie."""
    live, finished = [(0.0, prompt)], []
    for _ in range(limit):
        candidates = [
            (score + extra, [*beam, token])
            for score, beam in live
            for token, extra in enumerate(log_softmax(model.after(beam)[-1]))
        ]
        if gap([score for score, _ in candidates], num_beams) < MARGIN or not are_distinct(candidates + finished):
            return False
        chosen = sorted(candidates, reverse=True)[:num_beams]
        finished += [item for item in chosen if item[1][-1] == eos_id]
        live = [item for item in chosen if item[1][-1] != eos_id]
    return gap([score for score, _ in finished + live], 1) > MARGIN


def decisive_model(draw, *search):
    return next(model for model in (draw() for _ in range(500)) if is_decisive(model, *search))


@question("greedy_decode")
@pytest.mark.parametrize(
    ("V", "T", "limit", "level"), [(8, 4, 7, -2000), (5, 1, 1, 0), (6, 2, 0, 0), (9, 28, 44, 2000)]
)
def test_greedy_decode(check, rng, V, T, limit, level):
    model, prompt = levelled(random_model(rng, V), level), random_ids(rng, V, T)
    check(lambda hw: form(hw.greedy_decode(model, prompt, limit), prompt))


@question("greedy_decode")
def test_greedy_decode_has_no_end_token_by_default(check, rng):
    prompt = random_ids(rng, 6, 3)
    model = random_model(rng, 6).prefer(prompt, [*rng.permutation(6).tolist(), 2, 2, 2, 2, 1])
    check(lambda hw: hw.greedy_decode(model, prompt, 12))


@question("greedy_decode")
@pytest.mark.parametrize("eos_id", [0, 5])
def test_greedy_decode_with_an_end_token(check, rng, eos_id):
    for prompt in ([2, 1], [eos_id, 3, 1], [4, eos_id], [eos_id]):
        model = random_model(rng, 7).prefer(prompt, [*rng.permutation([5 - eos_id, 6, 1]).tolist(), eos_id])
        check(lambda hw: [form(hw.greedy_decode(model, prompt, limit, eos_id), prompt) for limit in (0, 3, 4, 9)])
        model = random_model(rng, 7).prefer(prompt, [eos_id])
        check(lambda hw: hw.greedy_decode(model, prompt, 5, eos_id))


@question("greedy_decode")
@pytest.mark.parametrize("V", [5, 40])
def test_greedy_decode_with_ties(check, rng, V):
    model, prompt = tied_model(rng, V), random_ids(rng, V, 3)
    check(lambda hw: hw.greedy_decode(model, prompt, 25))


@question("greedy_decode")
@pytest.mark.parametrize("eos_id", [None, 0])
def test_greedy_decode_with_a_vocabulary_of_one(check, rng, eos_id):
    model = random_model(rng, 1)
    check(lambda hw: hw.greedy_decode(model, [0], 4, eos_id))


@question("greedy_decode")
def test_greedy_decode_with_a_long_prompt_and_large_ids(check, rng):
    model, prompt = wide_model(rng), random_ids(rng, 300, 135)
    check(lambda hw: hw.greedy_decode(model, prompt, 4))


@question("batch_greedy_decode")
@pytest.mark.parametrize(("rows", "T", "limit"), [(4, 3, 5), (1, 2, 3), (3, 1, 1), (2, 5, 0), (5, 11, 24)])
def test_batch_greedy_decode(check, rng, rows, T, limit):
    model, prompts = levelled(random_model(rng, 8), -2000), torch.tensor(random_ids(rng, 8, rows, T))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, limit))


@question("batch_greedy_decode")
@pytest.mark.parametrize(("eos_id", "pad_id"), [(0, 3), (6, 3), (6, 6)])
def test_batch_greedy_decode_with_rows_that_end_apart(check, rng, eos_id, pad_id):
    a, b, c = rng.permutation([1, 2, 4]).tolist()
    prompts = [[a, eos_id], [eos_id, 3], [b, c], [c, a]]
    continuations = [[b, 3, eos_id], [3, c, 6 - eos_id, a, b, eos_id], [eos_id, a, b], [a, a, eos_id]]
    model, prompts = scripted_batch(rng, prompts, continuations)
    for limit in (0, 1, 4, 6, 9):
        check(lambda hw: hw.batch_greedy_decode(model, prompts, limit, eos_id, pad_id))
    check(lambda hw: hw.batch_greedy_decode(model, prompts[:1], 7, eos_id, pad_id))
    check(lambda hw: hw.batch_greedy_decode(model, prompts[2:3], 7, eos_id, pad_id))


@question("batch_greedy_decode")
def test_batch_greedy_decode_defaults(check, rng):
    model, prompts = scripted_batch(rng, [[1, 0, 2], [3, 4, 0]], [[5, 1, 0, 2], [0, 6, 4, 3, 2, 1, 5]])
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 9, 5))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 9))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 9, None, 4))


@question("batch_greedy_decode")
def test_batch_greedy_decode_with_ties(check, rng):
    model, prompts = tied_model(rng, 40), torch.tensor(random_ids(rng, 40, 3, 2))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 10))


@question("batch_greedy_decode")
@pytest.mark.parametrize("eos_id", [None, 0])
@pytest.mark.parametrize(("rows", "T"), [(2, 3), (4, 1), (1, 1)])
def test_batch_greedy_decode_with_a_vocabulary_of_one(check, rng, rows, T, eos_id):
    model, prompts = random_model(rng, 1), torch.zeros(rows, T, dtype=torch.long)
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 4, eos_id))


@question("batch_greedy_decode")
def test_batch_greedy_decode_with_long_prompts_and_large_ids(check, rng):
    model, prompts = wide_model(rng), torch.tensor(random_ids(rng, 300, 2, 135))
    check(lambda hw: hw.batch_greedy_decode(model, prompts, 4))


@question("sequence_log_prob")
@pytest.mark.parametrize(
    ("V", "T", "n"), [(8, 4, 6), (5, 1, 1), (6, 1, 4), (7, 5, 1), (6, 3, 0), (4, 1, 0), (9, 28, 44)]
)
def test_sequence_log_prob(check, rng, V, T, n):
    model, prompt = random_model(rng, V), random_ids(rng, V, T)
    continuation = np.resize(rng.permutation(V), n).tolist()
    check(lambda hw: hw.sequence_log_prob(model, prompt, continuation))


@question("sequence_log_prob")
@pytest.mark.parametrize(("penalty", "n"), [(1500, 3), (40, 30)])
def test_sequence_log_prob_of_very_improbable_tokens(check, rng, penalty, n):
    model, prompt, continuation = random_model(rng, 6), random_ids(rng, 6, 2), random_ids(rng, 5, n)
    model.table[:, 5] += penalty
    check(lambda hw: hw.sequence_log_prob(model, prompt, continuation))


@question("sequence_log_prob")
@pytest.mark.parametrize(("V", "T"), [(1, 3), (9, 135)])
def test_sequence_log_prob_with_a_vocabulary_of_one_or_a_long_prompt(check, rng, V, T):
    model, prompt, continuation = random_model(rng, V), random_ids(rng, V, T), random_ids(rng, V, 4)
    check(lambda hw: hw.sequence_log_prob(model, prompt, continuation))


@question("temperature_probs")
@pytest.mark.parametrize(
    ("rows", "V", "temperature"), [(4, 6, 0.6), (1, 5, 1.0), (3, 1, 2.0), (5, 5, 1.7), (2, 4, 30.0), (7, 45, 3.0)]
)
def test_temperature_probs(check, rng, rows, V, temperature):
    logits = torch.from_numpy(random_logits(rng, rows, V) / 4)
    check(lambda hw: hw.temperature_probs(logits, temperature))


@question("temperature_probs")
@pytest.mark.parametrize("temperature", [2.0, 0.5, 2**-10])
def test_temperature_probs_of_rows_far_apart(check, rng, temperature):
    logits = torch.from_numpy(temperature * (random_logits(rng, 3, 5) + np.array([[2000], [0], [-3000]])))
    logits[1, 2] -= 1500 * temperature
    check(lambda hw: hw.temperature_probs(logits, temperature))


@question("temperature_probs")
def test_temperature_probs_at_a_tiny_temperature(check, rng):
    logits = torch.from_numpy(random_logits(rng, 3, 5) * 2.0**-30)
    check(lambda hw: hw.temperature_probs(logits, 2.0**-30))


@question("top_k_filter")
@pytest.mark.parametrize(
    ("rows", "V", "k"), [(4, 8, 3), (1, 6, 5), (3, 5, 1), (2, 4, 4), (2, 3, 7), (3, 1, 1), (7, 45, 20)]
)
def test_top_k_filter(check, rng, rows, V, k):
    probs = random_probs(rng, rows, V)
    check(lambda hw: support(hw.top_k_filter(probs, k)))


@question("top_k_filter")
@pytest.mark.parametrize("counts", [[3, 1, 1, 1, 1, 1, 0, 0], [1] * 6, [2] * 24 + [1] * 16])
def test_top_k_filter_with_ties(check, rng, counts):
    probs = shuffled_probs(rng, 9, counts)
    for k in (1, 2, 4, 7, 30):
        check(lambda hw: support(hw.top_k_filter(probs, k)))


@question("top_k_filter")
def test_top_k_filter_keeps_tiny_probabilities(check, rng):
    probs = shuffled_probs(rng, 3, [2**40 - 7, 4, 2, 1, 0])
    check(lambda hw: support(hw.top_k_filter(probs, 3)))


@question("top_p_filter")
@pytest.mark.parametrize(("rows", "V", "p"), [(4, 8, 0.6), (1, 6, 0.8), (3, 5, 1e-3), (3, 1, 0.3), (7, 45, 0.9)])
def test_top_p_filter(check, rng, rows, V, p):
    probs = random_probs(rng, rows, V)
    check(lambda hw: support(hw.top_p_filter(probs, p)))


@question("top_p_filter")
def test_top_p_filter_at_and_around_a_total(check, rng):
    rows = [[16, 8, 5, 2, 1, 0], [24, 4, 3, 1, 0, 0], [9, 8, 7, 5, 2, 1], [32, 0, 0, 0, 0, 0]]
    probs = torch.cat([shuffled_probs(rng, 2, counts) for counts in rows])
    for p in (0.5, 0.75 - 2**-14, 0.75, 0.75 + 2**-14, 1.0):
        check(lambda hw: support(hw.top_p_filter(probs, p)))


@question("top_p_filter")
@pytest.mark.parametrize("counts", [[3, 1, 1, 1, 1, 1, 0], [1] * 4, [2] * 24 + [1] * 16])
def test_top_p_filter_with_ties(check, rng, counts):
    probs = shuffled_probs(rng, 9, counts)
    for p in (0.1, 0.55, 0.8):
        check(lambda hw: support(hw.top_p_filter(probs, p)))


@question("top_p_filter")
def test_top_p_filter_when_rounding_leaves_the_total_below_p(check, rng):
    probs = torch.cat([short_of_one(shuffled_probs(rng, 3, [8, 4, 3, 1, 0])), random_probs(rng, 1, 5)])
    check(lambda hw: support(hw.top_p_filter(probs, 1.0)))


@question("top_p_filter")
def test_top_p_filter_when_a_total_is_just_below_p(check, rng):
    probs = shuffled_probs(rng, 4, [3 * 2**20, 2**20 - 2, 1, 1, 0])
    check(lambda hw: support(hw.top_p_filter(probs, 1.0)))


@question("top_p_filter")
def test_top_p_filter_when_tiny_probabilities_are_needed(check):
    probs, p = rare_tail().flip(1), 1 - 2.0**-22
    check(lambda hw: {"keeps a rare token": torch.as_tensor(hw.top_p_filter(probs, p)).count_nonzero() > 1})


@question("sample_tokens")
@pytest.mark.parametrize(("rows", "V"), [(6, 9), (1, 5), (4, 1), (5, 5), (28, 45)])
def test_sample_tokens(check, rng, rows, V):
    probs, uniforms = random_probs(rng, rows, V), floats((rng.randint(4096, size=rows) + 0.5) / 4096)
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
@pytest.mark.parametrize("offset", [0, 1 / 16 - 2**-14])
def test_sample_tokens_on_the_edges_of_intervals(check, rng, offset):
    for counts in ([0, 0, 3, 0, 7, 1, 5, 0], [2, 9, 0, 0, 1, 4], [16, 0, 0]):
        probs, uniforms = floats([counts] * 16) / 16, floats(rng.permutation(16) / 16 + offset)
        check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_when_rounding_leaves_the_total_below_u(check, rng):
    rows = [[4, 0, 3, 1, 0, 0], [8, 0, 0, 0, 0, 0], [0, 5, 0, 2, 0, 1], [1, 2, 4, 0, 1, 0], [1, 2, 4, 0, 1, 0]]
    order = rng.permutation(5)
    probs, uniforms = short_of_one(floats(rows) / 8)[order], floats([1 - 2.0**-53] * 4 + [0.2])[order]
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_of_tiny_probability(check):
    tiny = 2.0**-40
    probs, uniforms = floats([[0, tiny, 2 * tiny, 0, 1 - 3 * tiny]] * 3), tiny * floats([2, 0.5, 4])
    check(lambda hw: hw.sample_tokens(probs, uniforms))


@question("sample_tokens")
def test_sample_tokens_from_a_tail_of_tiny_probabilities(check):
    """Which of the rare tokens is picked depends on the precision of the totals, so any of them will do."""
    probs, uniforms = short_of_one(rare_tail()).repeat(2, 1), floats([1 - 2.0**-53, 1 - 2.0**-23])
    check(lambda hw: {"picks a rare token": np.isin(np.asarray(hw.sample_tokens(probs, uniforms)), range(1, 65))})


@question("sample_decode")
@pytest.mark.parametrize(
    "settings",
    [(), (0.6,), (1.0, 3), (1.0, None, 0.75), (3.0, None, 0.65), (1.0, 4, 0.6), (0.5, 9, 0.7), (2.0, 5, 0.8)],
)
def test_sample_decode(check, rng, settings):
    # With one row the model ignores the prefix, and the uniforms pin down both ends of every interval.
    for rows, steps in ((1, 14), (STATES, 28)):
        table = np.array([rng.permutation(np.log(LEVELS)) + rng.randint(-5, 6) for _ in range(rows)])
        model, prompt = TinyModel(table), random_ids(rng, 7, 6)
        uniforms = edge_uniforms(model, prompt, steps, settings)
        check(lambda hw: form(hw.sample_decode(model, prompt, uniforms, *settings), prompt))


@question("sample_decode")
def test_sample_decode_with_many_tokens_or_ties(check, rng):
    wide, tied = levelled(random_model(rng, 60, spread=1), 2000), tied_model(rng, 30)
    for model, settings in ((wide, ()), (tied, (1.0, 2)), (tied, (0.125, None, 0.5))):
        uniforms = edge_uniforms(model, [7], 12, settings)
        check(lambda hw: hw.sample_decode(model, [7], uniforms, *settings))


@question("sample_decode")
@pytest.mark.parametrize("eos_id", [0, 5])
def test_sample_decode_with_an_end_token(check, rng, eos_id):
    uniforms = rng.uniform(0.1, 0.9, 8).tolist()
    for prompt, continuation in (([eos_id, 3], [6, 5 - eos_id]), ([4, eos_id], [1, 2, 2]), ([2], [])):
        model = random_model(rng, 7).prefer(prompt, [*continuation, eos_id])
        for used in ([], uniforms[:1], uniforms):
            check(lambda hw: form(hw.sample_decode(model, prompt, used, 1.0, 1, None, eos_id), prompt))


@question("sample_decode")
@pytest.mark.parametrize("eos_id", [None, 0])
def test_sample_decode_with_a_vocabulary_of_one(check, rng, eos_id):
    model, uniforms = random_model(rng, 1), rng.uniform(0.1, 0.9, 4).tolist()
    check(lambda hw: hw.sample_decode(model, [0], uniforms, 0.5, 2, 0.9, eos_id))


@question("sample_decode")
def test_sample_decode_with_a_long_prompt_and_large_ids(check, rng):
    model, prompt, uniforms = wide_model(rng), random_ids(rng, 300, 135), rng.uniform(0.1, 0.9, 4).tolist()
    check(lambda hw: hw.sample_decode(model, prompt, uniforms, 1.0, 1))


@question("sample_decode")
def test_sample_decode_at_a_tiny_temperature(check, rng):
    model = TinyModel(rng.permutation(np.log(LEVELS))[None] * 2.0**-30)
    uniforms = edge_uniforms(model, [3], 14, (2.0**-30,))
    check(lambda hw: hw.sample_decode(model, [3], uniforms, 2.0**-30))


@question("beam_step")
@pytest.mark.parametrize(
    ("K", "V", "num_beams"), [(4, 7, 6), (1, 5, 3), (3, 6, 1), (3, 2, 9), (4, 1, 3), (4, 4, 4), (5, 36, 8)]
)
def test_beam_step(check, rng, K, V, num_beams):
    while True:
        scores, log_probs = random_beams(rng, K, V)
        candidates = (scores[:, None] + log_probs).numpy()
        if all(gap(candidates.ravel(), rank + 1) > MARGIN for rank in range(num_beams)):
            break
    check(lambda hw: hw.beam_step(scores, log_probs, num_beams))


@question("beam_step")
def test_beam_step_when_the_last_beam_takes_every_place(check, rng):
    scores, log_probs = floats([-1009, -1020, -1001]), shuffled_probs(rng, 3, [1, 2, 4, 7, 11]).log()
    check(lambda hw: hw.beam_step(scores, log_probs, 4))


@question("beam_step")
@pytest.mark.parametrize(("K", "V"), [(3, 4), (5, 18)])
def test_beam_step_with_ties(check, rng, K, V):
    scores, log_probs = tied_beams(rng, K, V)
    for num_beams in (1, 3, 5, 30):
        check(lambda hw: hw.beam_step(scores, log_probs, num_beams))


@question("beam_step")
def test_beam_step_with_very_improbable_tokens(check, rng):
    scores, log_probs = floats([-3, -1.5]), floats([rng.permutation([0, -900, -1500]).tolist() for _ in range(2)])
    check(lambda hw: hw.beam_step(scores, log_probs, 5))


@question("beam_search")
@pytest.mark.parametrize(
    ("V", "T", "limit", "num_beams", "eos_id"),
    [
        (6, 2, 0, 3, 0),
        (5, 1, 1, 2, None),
        (7, 3, 6, 1, None),
        (3, 2, 4, 7, None),
        (5, 4, 6, 3, 2),
        (8, 18, 12, 4, None),
    ],
)
def test_beam_search(check, rng, V, T, limit, num_beams, eos_id):
    prompt = random_ids(rng, V, T)
    model = decisive_model(lambda: random_model(rng, V), prompt, limit, num_beams, eos_id)
    check(lambda hw: hw.beam_search(model, prompt, limit, num_beams, eos_id))
    check(lambda hw: form(hw.beam_search(model, prompt, limit, num_beams, eos_id)[0], prompt))


@question("beam_search")
@pytest.mark.parametrize("eos_id", [0, 3])
def test_beam_search_on_trees(check, rng, eos_id):
    cases = [
        (FIGURE, 5, 1),
        (FIGURE, 5, 2),
        (EARLY_END_WINS, 3, 2),
        (LATE_END_WINS, 5, 2),
        (LATE_END_WINS, 2, 2),
        (SHORTER_WINS, 2, 2),
        (END_NOT_CHOSEN, 2, 2),
        (END_NOT_CHOSEN, 2, 3),
        (WIDE_AFTER_AN_END, 3, 2),
        (THIRD_WINS, 2, 2),
        (THIRD_WINS, 2, 3),
        (SIBLING_WINS, 3, 2),
        (RUNNER_UP_ENDS_BEST, 3, 2),
    ]
    for tree, limit, num_beams in cases:
        ids = [eos_id, *rng.permutation([token for token in range(4) if token != eos_id]).tolist()]
        renamed = {tuple(ids[t] for t in path): np.array(probs)[np.argsort(ids)] for path, probs in tree.items()}
        prompt = [ids[END], ids[C], ids[END]]
        model = decisive_model(lambda: tree_model(rng, prompt, renamed), prompt, limit, num_beams, eos_id)
        check(lambda hw: hw.beam_search(model, prompt, limit, num_beams, eos_id))


@question("beam_search")
def test_beam_search_wider_than_the_vocabulary(check, rng):
    prompt = random_ids(rng, 4, 2)
    model = decisive_model(lambda: tree_model(rng, prompt, FIFTH_WINS), prompt, 3, 5)
    check(lambda hw: hw.beam_search(model, prompt, 3, 5))


@question("beam_search")
def test_beam_search_has_no_end_token_by_default(check, rng):
    def draw():
        return random_model(rng, 5, spread=16).prefer([1], rng.permutation(5).tolist())

    model = decisive_model(draw, [1], 7, 1)
    check(lambda hw: hw.beam_search(model, [1], 7, 1))


@question("beam_search")
def test_beam_search_with_very_improbable_tokens(check, rng):
    model = decisive_model(lambda: lopsided_model(rng, 6), [2], 3, 3)
    check(lambda hw: hw.beam_search(model, [2], 3, 3))
    model.table += 1500  # float32 would round the score at this level, so only the tokens are compared.
    check(lambda hw: hw.beam_search(model, [2], 3, 3)[0])


@question("beam_search")
@pytest.mark.parametrize("eos_id", [None, 0])
def test_beam_search_with_a_vocabulary_of_one(check, rng, eos_id):
    model = random_model(rng, 1)
    check(lambda hw: hw.beam_search(model, [0], 4, 2, eos_id))


@question("beam_search")
def test_beam_search_with_a_long_prompt(check, rng):
    prompt = random_ids(rng, 6, 135)
    model = decisive_model(lambda: random_model(rng, 6), prompt, 4, 2)
    check(lambda hw: hw.beam_search(model, prompt, 4, 2))


@question("cached_attention")
@pytest.mark.parametrize(
    ("batch", "H", "T", "P", "d_k", "d_v"),
    [
        (3, 2, 1, 6, 5, 4),
        (2, 3, 5, 0, 4, 7),
        (1, 1, 4, 2, 3, 5),
        (1, 1, 1, 0, 2, 1),
        (2, 2, 3, 3, 3, 3),
        (3, 1, 2, 1, 1, 4),
        (3, 2, 4, 9, 7, 5),
    ],
)
def test_cached_attention(check, rng, batch, H, T, P, d_k, d_v):
    tensors = attention_case(rng, batch, H, T, P, d_k, d_v)
    check(lambda hw: hw.cached_attention(*tensors))


@question("cached_attention")
def test_cached_attention_with_zero_scores(check, rng):
    q, k, v, k_cache, v_cache = attention_case(rng, 2, 3, 4, 5, 6, 7)
    q[:, :, 1], k_cache[:, :, 2] = 0, 0
    check(lambda hw: hw.cached_attention(q, k, v, k_cache, v_cache))


@question("cached_attention")
def test_cached_attention_with_scores_far_from_zero(check, rng):
    tensors = far_attention_case(rng, 4, 3)
    check(lambda hw: hw.cached_attention(*tensors))


@question("cached_attention")
def test_cached_attention_with_a_long_cache(check, rng):
    tensors = attention_case(rng, 1, 1, 2, 135, 3, 2)
    check(lambda hw: hw.cached_attention(*tensors))


@question("cached_attention")
def test_cached_attention_when_the_future_scores_far_higher(check, rng):
    tensors = rising_attention_case(rng, 4, 2)
    check(lambda hw: hw.cached_attention(*tensors))
