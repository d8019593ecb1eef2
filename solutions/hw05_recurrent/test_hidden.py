"""The hidden tests of homework 5."""

import numpy as np
import pytest
from test_public import (
    captioner_case,
    chain_case,
    gradients_case,
    lookup_case,
    loss_case,
    memory_case,
    norms_in_decades,
    read_out_case,
    saturated_case,
    sequence_case,
    step_case,
    tied_case,
)

question = pytest.mark.question
LOOKUPS = [(3, 6, 5, 4), (1, 5, 3, 2), (4, 1, 3, 2), (2, 3, 6, 1), (2, 4, 1, 3), (4, 4, 4, 4), (7, 10, 18, 5)]
STEPS = [(3, 4, 5), (4, 6, 3), (1, 3, 2), (3, 1, 4), (2, 3, 1), (1, 1, 1), (4, 4, 4), (7, 9, 11)]
SEQUENCES = [(3, 6, 4, 5), (2, 1, 3, 4), (1, 5, 3, 2), (3, 2, 1, 4), (2, 4, 3, 1), (4, 4, 4, 4), (3, 11, 5, 7)]
CLEAR_LEAD = 0.01  # Far more than rounding can move a score.


def every_token_case(rng):
    """Each id occurs: some twice in a sequence, some twice at one step, and one only once."""
    tokens = np.array([[0, 0, 1, 2, 1], [0, 3, 3, 2, 4]])
    return rng.permutation(5)[tokens], rng.randn(5, 3)


def in_thousands(gradients):
    """Large terms that cancel leave large rounding errors, which the comparison forgives only on the scale of 1."""
    return tuple(np.asarray(gradient) / 1000 for gradient in gradients)


def without_cancelling(upstream, case):
    """With one unit db is a single sum. Its terms get one sign, so that rounding stays small beside it."""
    x, h, W, b = case
    return (np.abs(upstream), (x, h, np.abs(W), b)) if len(b) == 1 else (upstream, case)


def unroll(feature, params, start_id, steps, slip=""):
    """The winners of `steps` steps, with no end token, and the smallest lead of a winner. `slip` breaks one part."""
    p = params | ({slip: 0 * params[slip]} if slip in params else {})
    z = feature @ p["W_image"] + p["b_image"]
    h0 = h = z if slip == "linear start" else np.tanh(z)
    token, winners, leads = start_id, [], []
    for _ in range(steps):
        x = p["table"][start_id if slip == "same input" else token]
        h = np.tanh(np.r_[x, h0 if slip == "same state" else h] @ p["W"] + p["b"])
        scores = h @ p["W_out"] + p["b_out"]
        token = int(scores.argmax())
        winners.append(token)
        leads.append(np.diff(np.sort(scores))[-1])
    return winners, min(leads)


def telling_captioner(rng, sizes, start_id, steps):
    """A captioner whose winners all lead clearly, and whose first five depend on every part of the model.

    Also returns the winners, and a token that is not among them.
    """
    slips = ("W_image", "b_image", "b", "b_out", "linear start", "same input", "same state")
    while True:
        feature, params = captioner_case(rng, *sizes)
        winners, lead = unroll(feature, params, start_id, steps)
        unused = set(range(sizes[1])) - set(winners)
        if lead > CLEAR_LEAD and unused and winners[5] not in winners[:5]:
            if all(unroll(feature, params, start_id, 5, slip)[0] != winners[:5] for slip in slips):
                return feature, params, winners, min(unused)


@question("embedding_forward")
@pytest.mark.parametrize(("N", "T", "V", "D"), LOOKUPS)
def test_embedding_forward(check, rng, N, T, V, D):
    tokens, table = lookup_case(rng, N, T, V, D)
    check(lambda hw: hw.embedding_forward(tokens, table))


@question("embedding_forward")
def test_embedding_forward_of_every_token(check, rng):
    tokens, table = every_token_case(rng)
    check(lambda hw: hw.embedding_forward(tokens, table))


@question("embedding_forward")
def test_embedding_forward_with_a_large_vocabulary(check, rng):
    tokens, table = rng.randint(256, 300, (3, 4)), rng.randn(300, 2)
    check(lambda hw: hw.embedding_forward(tokens, table))


@question("embedding_backward")
@pytest.mark.parametrize(("N", "T", "V", "D"), LOOKUPS)
def test_embedding_backward(check, rng, N, T, V, D):
    tokens, table = lookup_case(rng, N, T, V, D)
    dout = rng.randn(N, T, D)
    check(lambda hw: hw.embedding_backward(dout, tokens, table))


@question("embedding_backward")
def test_embedding_backward_of_every_token(check, rng):
    tokens, table = every_token_case(rng)
    dout = rng.randn(2, 5, 3)
    check(lambda hw: hw.embedding_backward(dout, tokens, table))


@question("embedding_backward")
def test_embedding_backward_with_a_large_vocabulary(check, rng):
    dout, tokens, table = rng.randn(3, 4, 2), rng.randint(256, 300, (3, 4)), rng.randn(300, 2)
    check(lambda hw: hw.embedding_backward(dout, tokens, table))


@question("rnn_step_forward")
@pytest.mark.parametrize(("N", "D", "H"), STEPS)
def test_rnn_step_forward(check, rng, N, D, H):
    case = step_case(rng, N, D, H)
    check(lambda hw: hw.rnn_step_forward(*case))


@question("rnn_step_forward")
def test_rnn_step_forward_with_a_huge_argument(check, rng):
    x, h_prev, W, b = step_case(rng, 3, 2, 5)
    b[1:] = -1000, 4, 1000, -4
    check(lambda hw: hw.rnn_step_forward(x, h_prev, W, b))


@question("rnn_step_forward")
def test_rnn_step_forward_from_a_large_state(check, rng):
    x, h_prev, W, b = step_case(rng, 3, 2, 4)
    h_prev[0, :2] = 2.5, -2
    check(lambda hw: hw.rnn_step_forward(x, h_prev, W, b))


@question("rnn_step_backward")
@pytest.mark.parametrize(("N", "D", "H"), STEPS)
def test_rnn_step_backward(check, rng, N, D, H):
    dh, case = without_cancelling(rng.randn(N, H), step_case(rng, N, D, H))
    check(lambda hw: hw.rnn_step_backward(dh, *case))


@question("rnn_step_backward")
def test_rnn_step_backward_of_a_large_gradient(check, rng):
    dh, case = 1000 * rng.randn(3, 4), step_case(rng, 3, 2, 4)
    check(lambda hw: in_thousands(hw.rnn_step_backward(dh, *case)))


@question("rnn_step_backward")
def test_rnn_step_backward_with_a_huge_argument(check, rng):
    dh, (x, h_prev, W, b) = rng.randn(3, 4), step_case(rng, 3, 3, 4)
    b[:2], dh[:, :2] = (1000, -1000), 100
    check(lambda hw: hw.rnn_step_backward(dh, x, h_prev, W, b))


@question("rnn_forward")
@pytest.mark.parametrize(("N", "T", "D", "H"), SEQUENCES)
def test_rnn_forward(check, rng, N, T, D, H):
    case = sequence_case(rng, N, T, D, H)
    check(lambda hw: hw.rnn_forward(*case))


@question("rnn_forward")
def test_rnn_forward_with_a_long_memory_and_silent_steps(check, rng):
    x, h0, W, b = memory_case(rng, 2, 48, 3, 4, drive=0.2)
    x[:, 5] = x[1, 40:] = 0
    check(lambda hw: hw.rnn_forward(x, h0, W, b))


@question("rnn_forward")
def test_rnn_forward_from_a_large_state(check, rng):
    x, h0, W, b = sequence_case(rng, 3, 3, 2, 4)
    h0[0, :2] = 2.5, -2
    check(lambda hw: hw.rnn_forward(x, h0, W, b))


@question("rnn_forward")
def test_rnn_forward_with_a_huge_argument(check, rng):
    case = saturated_case(rng, 3, 3, 2, 4)
    check(lambda hw: hw.rnn_forward(*case))


@question("rnn_forward")
def test_rnn_forward_leaves_an_earlier_result_alone(check, rng):
    first, second = (sequence_case(rng, 3, 3, 2, 4) for _ in range(2))
    check(lambda hw: {"first call": hw.rnn_forward(*first), "second call": hw.rnn_forward(*second)})


@question("rnn_backward")
@pytest.mark.parametrize(("N", "T", "D", "H"), SEQUENCES)
def test_rnn_backward(check, rng, N, T, D, H):
    dout, case = without_cancelling(rng.randn(N, T, H), sequence_case(rng, N, T, D, H))
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_from_a_distant_loss(check, rng):
    dout, case = np.zeros((2, 48, 4)), memory_case(rng, 2, 48, 3, 4)
    dout[0, -1], dout[1, 40] = 0.05 * rng.randn(2, 4)
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_of_a_large_gradient(check, rng):
    dout, case = 1000 * rng.randn(3, 5, 4), sequence_case(rng, 3, 5, 2, 4)
    check(lambda hw: in_thousands(hw.rnn_backward(dout, *case)))


@question("rnn_backward")
def test_rnn_backward_when_the_last_steps_are_padding(check, rng):
    dout, case = rng.randn(3, 6, 4), sequence_case(rng, 3, 6, 3, 4)
    dout[:, -2:] = 0
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_with_a_huge_argument(check, rng):
    dout, case = rng.randn(3, 3, 4), saturated_case(rng, 3, 3, 2, 4)
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("gradient_norms")
@pytest.mark.parametrize(("N", "T", "D", "H"), SEQUENCES)
def test_gradient_norms(check, rng, N, T, D, H):
    dh_last, case = rng.randn(N, H), sequence_case(rng, N, T, D, H)
    check(lambda hw: hw.gradient_norms(dh_last, *case))


@question("gradient_norms")
@pytest.mark.parametrize(("gain", "drive"), [(0.5, 0.05), (1.0, 0.3), (1.95, 0.0)])
def test_gradient_norms_that_vanish_and_explode(check, rng, gain, drive):
    dh_last = gradients_case(rng, {"dh": (2, 4)}, 1.0)["dh"]
    case = memory_case(rng, 2, 48, 3, 4, gain, drive)
    check(lambda hw: norms_in_decades(hw, dh_last, *case))


@question("gradient_norms")
def test_gradient_norms_with_a_huge_argument(check, rng):
    """Where tanh is flat, not even a large gradient gets through."""
    dh_last, case = rng.randn(3, 4), saturated_case(rng, 3, 3, 2, 4)
    dh_last[0] *= 1e8
    check(lambda hw: hw.gradient_norms(dh_last, *case))


@question("clip_gradients")
@pytest.mark.parametrize(
    ("shapes", "size", "max_norm"),
    [
        ({"table": (6, 2), "W": (7, 5), "b": (5,)}, 2.0, 3.5),
        ({"w": (3, 4)}, 1e6, 0.25),
        ({"z": (2, 3, 4, 2), "a": (1, 1), "m": (1,), "W": (18, 11)}, 4.0, 1.0),
        ({"W": (4, 3), "b": (3,)}, 0.01, 0.5),
        ({"W": (4, 3), "b": (3,)}, 0.0, 2.0),
    ],
)
def test_clip_gradients(check, rng, shapes, size, max_norm):
    grads = gradients_case(rng, shapes, size)
    check(lambda hw: hw.clip_gradients(grads, max_norm))


@question("clip_gradients")
@pytest.mark.parametrize("ratio", [0.99, 1.0, 1.01])
def test_clip_gradients_near_the_limit(check, rng, ratio):
    grads = gradients_case(rng, {"W": (5, 3), "b": (3,), "table": (4, 2)}, 1.0) | {"unused": np.zeros(2)}
    max_norm = ratio * float(np.linalg.norm(np.concatenate([grad.ravel() for grad in grads.values()])))
    check(lambda hw: hw.clip_gradients(grads, max_norm))


@question("clip_gradients")
def test_clip_gradients_below_length_one(check, rng):
    grads = {name: rng.uniform(0.3, 0.34, shape) for name, shape in {"W": (3, 2), "b": (2,)}.items()}
    check(lambda hw: hw.clip_gradients(grads, 0.5))


@question("read_out")
@pytest.mark.parametrize(
    ("lengths", "T", "H", "C"),
    [
        ([3, 6, 1, 4], 6, 5, 3),
        ([2, 3, 2], 5, 4, 2),
        ([3], 5, 2, 4),
        ([1, 1, 1], 1, 4, 2),
        ([4, 2], 4, 1, 3),
        ([1, 3], 4, 5, 1),
        ([2, 4, 1, 3], 4, 4, 4),
        ([10, 2, 11, 5, 8], 11, 7, 9),
    ],
)
def test_read_out(check, rng, lengths, T, H, C):
    case = read_out_case(rng, lengths, T, H, C)
    check(lambda hw: hw.read_out(*case))


@question("read_out")
def test_read_out_of_a_state_of_zeros(check, rng):
    h, lengths, W_out, b_out = read_out_case(rng, [2, 4, 3], 4, 3, 2)
    h[0, lengths[0] - 1 :] = 0
    check(lambda hw: hw.read_out(h, lengths, W_out, b_out))


@question("masked_cross_entropy")
@pytest.mark.parametrize(
    ("lengths", "T", "V"),
    [
        ([3, 6, 1, 4], 6, 5),
        ([2, 3, 2], 5, 4),
        ([3], 5, 2),
        ([1, 1, 1], 1, 4),
        ([3, 2], 3, 1),
        ([2, 4, 1, 3], 4, 4),
        ([10, 2, 11, 5, 8], 11, 9),
    ],
)
def test_masked_cross_entropy(check, rng, lengths, T, V):
    case = loss_case(rng, lengths, T, V)
    check(lambda hw: hw.masked_cross_entropy(*case))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_a_hopeless_target(check, rng):
    logits, targets, lengths = loss_case(rng, [2, 4, 3], 5, 6)
    logits[0, 0, 0] -= 3000
    logits[2, 0, 1] += 1000
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_steps_on_different_scales(check, rng):
    logits, targets, lengths = loss_case(rng, [2, 4, 3], 5, 6)
    logits[1, 2] += 1500
    logits[2, 1] -= 1500
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_wild_padding(check, rng):
    logits, targets, lengths = loss_case(rng, [2, 4, 3], 5, 6)
    logits[0, 2:] *= 1e6
    logits[1, 1] = 0
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_a_large_vocabulary(check, rng):
    """The highest ids are never targets."""
    logits, targets, lengths = rng.randn(2, 2, 300), rng.randint(256, 290, (2, 2)), np.array([1, 2])
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("greedy_caption")
@pytest.mark.parametrize(("sizes", "start_id"), [((4, 11, 5, 8), 3), ((6, 13, 4, 9), 0), ((8, 8, 8, 8), 7)])
def test_greedy_caption(check, rng, sizes, start_id):
    feature, params, winners, unused = telling_captioner(rng, sizes, start_id, 10)
    # Stopped by the limit, by the end token, and with the end token just within and just beyond the limit.
    for end_id, max_length in [(unused, 10), (unused, 1), (winners[5], 10), (winners[5], 6), (winners[5], 5)]:
        check(lambda hw: hw.greedy_caption(feature, params, start_id, end_id, max_length))


@question("greedy_caption")
@pytest.mark.parametrize(
    ("start_id", "end_id", "max_length"),
    [(3, 0, 9), (3, 0, 0), (5, 0, 4), (2, 2, 9), (1, 6, 24)],
    ids=["ends at id 0", "limit 0", "ends at once", "one mark for both", "the start token wins"],
)
def test_greedy_caption_of_a_fixed_chain(check, start_id, end_id, max_length):
    feature, params = chain_case([2, 5, 3, 4, 1, 0, 6])
    check(lambda hw: hw.greedy_caption(feature, params, start_id, end_id, max_length))


@question("greedy_caption")
def test_greedy_caption_with_a_tie(check, rng):
    feature, params = tied_case(rng, 8, [3, 5, 6])
    for end_id in (1, 3, 5):
        check(lambda hw: hw.greedy_caption(feature, params, 7, end_id, 12))


@question("greedy_caption")
def test_greedy_caption_with_axes_of_size_one(check, rng):
    """The state changes sign at every step, and token 0 or token 2 wins according to that sign."""
    params = {"W_image": [[1]], "b_image": [0], "table": [[1], [0], [-1]], "W": [[-1], [-2]], "b": [0]}
    params |= {"W_out": [[1, 0, -1]], "b_out": [0, 0, 0]}
    params = {name: np.array(value, dtype=float) for name, value in params.items()}
    feature = rng.uniform(1, 2, 1)
    check(lambda hw: hw.greedy_caption(feature, params, 1, 1, 4))


@question("greedy_caption")
def test_greedy_caption_with_a_narrow_lead(check, rng):
    feature, params = tied_case(rng, 8, [2, 5])
    params["b_out"][5] += 2e-5  # Small, yet float32 keeps it.
    check(lambda hw: hw.greedy_caption(feature, params, 0, 1, 3))


@question("greedy_caption")
@pytest.mark.parametrize("offset", [1000, -1000])
def test_greedy_caption_with_large_scores_and_ids(check, rng, offset):
    feature, params = tied_case(rng, 300, [280])
    params["b_out"] += offset
    check(lambda hw: hw.greedy_caption(feature, params, 0, 1, 3))
