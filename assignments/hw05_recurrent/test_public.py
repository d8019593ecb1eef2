"""The public tests of homework 5. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest

question = pytest.mark.question
LOOKUPS = [(2, 5, 4, 3), (1, 4, 6, 2), (3, 1, 5, 1), (3, 3, 2, 4), (8, 12, 20, 6)]  # N, T, V, D
STEPS = [(2, 3, 4), (3, 5, 2), (1, 2, 3), (4, 1, 1), (3, 3, 3), (8, 10, 12)]  # N, D, H
SEQUENCES = [(2, 5, 3, 4), (3, 1, 4, 2), (1, 4, 2, 3), (2, 2, 1, 1), (3, 3, 3, 3), (4, 12, 6, 8)]  # N, T, D, H


def lookup_case(rng, N, T, V, D):
    """Tokens and a table. Id 0 occurs, and the highest id does not."""
    tokens = rng.randint(max(V - 1, 1), size=(N, T))
    tokens[-1, 0] = 0
    return tokens, rng.randn(V, D)


def step_case(rng, N, D, H):
    """x, h_prev, W and b, on a scale at which tanh bends and is not yet flat."""
    W = rng.uniform(-1.2, 1.2, (D + H, H)) / np.sqrt(D + H)
    return rng.uniform(-1.5, 1.5, (N, D)), rng.uniform(-1, 1, (N, H)), W, rng.uniform(-0.5, 0.5, H)


def sequence_case(rng, N, T, D, H):
    _, h0, W, b = step_case(rng, N, D, H)
    return rng.uniform(-1.5, 1.5, (N, T, D)), h0, W, b


def memory_case(rng, N, T, D, H, gain=1.0, drive=0.05):
    """Recurrent weights whose singular values all equal `gain`, with the other arguments scaled by `drive`."""
    x, h0, W, b = sequence_case(rng, N, T, D, H)
    u = rng.randn(H)
    reflection = np.eye(H) - 2 * np.outer(u, u) / u.dot(u)
    W[D:] = gain * np.roll(reflection, 1, axis=0)
    return drive * x, drive * h0, W, drive * b


def saturated_case(rng, N, T, D, H):
    """At the first sequence's last step, the argument of tanh is near 1000 or -1000 in every unit."""
    x, h0, W, b = sequence_case(rng, N, T, D, H)
    W[0] = 0.5 * (-1) ** np.arange(H)
    x[0, -1, 0] = 2000
    return x, h0, W, b


def norms_in_decades(hw, *arguments):
    """Logarithms make an error in a tiny norm count as much as one in a large norm."""
    return {"log10 of each norm": np.log10(np.asarray(hw.gradient_norms(*arguments), dtype=float))}


def gradients_case(rng, shapes, size):
    """Arrays whose entries have random signs, and magnitudes from `size` to twice that."""
    return {name: size * rng.uniform(1, 2, shape) * rng.choice([-1, 1], shape) for name, shape in shapes.items()}


def read_out_case(rng, lengths, T, H, C):
    return rng.uniform(-1, 1, (len(lengths), T, H)), np.array(lengths), rng.randn(H, C), rng.randn(C)


def loss_case(rng, lengths, T, V):
    """The lowest and the highest id are both targets of real steps, if there are two sequences."""
    targets = rng.randint(V, size=(len(lengths), T))
    targets[-1, 0], targets[0, 0] = V - 1, 0
    return 2 * rng.randn(len(lengths), T, V), targets, np.array(lengths)


def captioner_case(rng, F, V, D, H):
    shapes = {"W_image": (F, H), "table": (V, D), "W_out": (H, V)}
    params = {name: rng.randn(*shape) for name, shape in shapes.items()}
    params["W"] = 1.5 * rng.randn(D + H, H) / np.sqrt(D + H)
    params |= {"b_image": rng.randn(H), "b": 0.4 * rng.randn(H), "b_out": 0.7 * rng.randn(V)}
    return rng.randn(F), params


def chain_case(successors):
    """A captioner that ignores its image and its state: after token v it always says successors[v]."""
    V = len(successors)
    params = {"W_image": np.zeros((2, V)), "table": np.eye(V), "W": np.eye(2 * V, V), "W_out": np.eye(V)[successors]}
    return np.ones(2), params | {name: np.zeros(V) for name in ("b_image", "b", "b_out")}


def tied_case(rng, V, tied):
    """A captioner whose scores are its biases, with the tokens `tied` sharing the highest."""
    feature, params = captioner_case(rng, 2, V, 3, 4)
    params["W_out"][:] = 0
    params["b_out"] = rng.uniform(-5, -3, V)
    params["b_out"][tied] = -2
    return feature, params


@question("embedding_forward")
def test_embedding_forward_example(check):
    tokens, table = np.array([[2, 0, 2]]), np.array([[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]])
    check(lambda hw: hw.embedding_forward(tokens, table), example=[[[4.5, 5.5], [0.5, 1.5], [4.5, 5.5]]])


@question("embedding_forward")
@pytest.mark.parametrize(("N", "T", "V", "D"), LOOKUPS)
def test_embedding_forward(check, rng, N, T, V, D):
    tokens, table = lookup_case(rng, N, T, V, D)
    check(lambda hw: hw.embedding_forward(tokens, table))


@question("embedding_forward")
def test_embedding_forward_with_a_large_vocabulary(check, rng):
    tokens, table = rng.randint(256, 300, (2, 4)), rng.randn(300, 2)
    check(lambda hw: hw.embedding_forward(tokens, table))


@question("embedding_backward")
def test_embedding_backward_example(check):
    dout, tokens = np.array([[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]]), np.array([[2, 0, 2]])
    table = np.array([[0.5, 1.5], [2.5, 3.5], [4.5, 5.5]])
    check(lambda hw: hw.embedding_backward(dout, tokens, table), example=[[3, 4], [0, 0], [6, 8]])


@question("embedding_backward")
@pytest.mark.parametrize(("N", "T", "V", "D"), LOOKUPS)
def test_embedding_backward(check, rng, N, T, V, D):
    tokens, table = lookup_case(rng, N, T, V, D)
    dout = rng.randn(N, T, D)
    check(lambda hw: hw.embedding_backward(dout, tokens, table))


@question("embedding_backward")
def test_embedding_backward_with_a_large_vocabulary(check, rng):
    dout, tokens, table = rng.randn(2, 4, 2), rng.randint(256, 300, (2, 4)), rng.randn(300, 2)
    check(lambda hw: hw.embedding_backward(dout, tokens, table))


@question("rnn_step_forward")
def test_rnn_step_forward_example(check):
    x, h_prev, W, b = np.array([[2.0]]), np.array([[0.5]]), np.array([[0.5], [-1.0]]), np.array([0.25])
    check(lambda hw: hw.rnn_step_forward(x, h_prev, W, b), example=[[0.635]], within=0.0005)


@question("rnn_step_forward")
@pytest.mark.parametrize(("N", "D", "H"), STEPS)
def test_rnn_step_forward(check, rng, N, D, H):
    case = step_case(rng, N, D, H)
    check(lambda hw: hw.rnn_step_forward(*case))


@question("rnn_step_forward")
def test_rnn_step_forward_with_a_huge_argument(check, rng):
    x, h_prev, W, b = step_case(rng, 2, 3, 4)
    b[:2] = 1000, -1000
    check(lambda hw: hw.rnn_step_forward(x, h_prev, W, b))


@question("rnn_step_forward")
def test_rnn_step_forward_from_a_large_state(check, rng):
    x, h_prev, W, b = step_case(rng, 2, 3, 4)
    h_prev[0, :2] = 2.5, -2
    check(lambda hw: hw.rnn_step_forward(x, h_prev, W, b))


@question("rnn_step_backward")
@pytest.mark.parametrize(("N", "D", "H"), STEPS)
def test_rnn_step_backward(check, rng, N, D, H):
    dh, case = rng.randn(N, H), step_case(rng, N, D, H)
    check(lambda hw: hw.rnn_step_backward(dh, *case))


@question("rnn_step_backward")
def test_rnn_step_backward_with_a_huge_argument(check, rng):
    dh, (x, h_prev, W, b) = rng.randn(2, 4), step_case(rng, 2, 3, 4)
    b[:2], dh[:, :2] = (1000, -1000), 100
    check(lambda hw: hw.rnn_step_backward(dh, x, h_prev, W, b))


@question("rnn_forward")
@pytest.mark.parametrize(("N", "T", "D", "H"), [*SEQUENCES, (2, 50, 3, 4)])
def test_rnn_forward(check, rng, N, T, D, H):
    case = sequence_case(rng, N, T, D, H)
    check(lambda hw: hw.rnn_forward(*case))


@question("rnn_forward")
def test_rnn_forward_from_a_large_state(check, rng):
    x, h0, W, b = sequence_case(rng, 2, 3, 3, 4)
    h0[0, :2] = 2.5, -2
    check(lambda hw: hw.rnn_forward(x, h0, W, b))


@question("rnn_forward")
def test_rnn_forward_with_a_huge_argument(check, rng):
    case = saturated_case(rng, 2, 3, 2, 4)
    check(lambda hw: hw.rnn_forward(*case))


@question("rnn_forward")
def test_rnn_forward_leaves_an_earlier_result_alone(check, rng):
    first, second = (sequence_case(rng, 2, 3, 2, 4) for _ in range(2))
    check(lambda hw: {"first call": hw.rnn_forward(*first), "second call": hw.rnn_forward(*second)})


@question("rnn_forward")
def test_rnn_forward_with_inputs_of_zero(check, rng):
    x, h0, W, b = sequence_case(rng, 2, 4, 3, 4)
    x[:, 1] = x[0, 3] = 0
    check(lambda hw: hw.rnn_forward(x, h0, W, b))


@question("rnn_backward")
def test_rnn_backward_example(check):
    dout, x, h0 = np.ones((1, 2, 1)), np.zeros((1, 2, 1)), np.zeros((1, 1))
    W, b = np.array([[2.0], [0.5]]), np.zeros(1)
    check(lambda hw: hw.rnn_backward(dout, x, h0, W, b), example=([[[3], [2]]], [[0.75]], [[0], [0]], [2.5]))


@question("rnn_backward")
@pytest.mark.parametrize(("N", "T", "D", "H"), SEQUENCES)
def test_rnn_backward(check, rng, N, T, D, H):
    dout, case = rng.randn(N, T, H), sequence_case(rng, N, T, D, H)
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_from_a_distant_loss(check, rng):
    dout, case = np.zeros((2, 50, 4)), memory_case(rng, 2, 50, 3, 4)
    dout[:, -1] = 10 * rng.randn(2, 4)
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_when_the_last_steps_are_padding(check, rng):
    dout, case = rng.randn(2, 5, 4), sequence_case(rng, 2, 5, 3, 4)
    dout[:, -2:] = 0
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_with_a_huge_argument(check, rng):
    dout, case = rng.randn(2, 3, 4), saturated_case(rng, 2, 3, 2, 4)
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("rnn_backward")
def test_rnn_backward_of_a_large_gradient(check, rng):
    dout, case = 1000 * rng.randn(2, 3, 4), sequence_case(rng, 2, 3, 3, 4)
    check(lambda hw: hw.rnn_backward(dout, *case))


@question("gradient_norms")
def test_gradient_norms_example(check):
    dh_last, x, h0 = np.array([[8.0]]), np.zeros((1, 3, 1)), np.zeros((1, 1))
    W, b = np.array([[2.0], [0.5]]), np.zeros(1)
    check(lambda hw: hw.gradient_norms(dh_last, x, h0, W, b), example=[1.0, 2.0, 4.0, 8.0])


@question("gradient_norms")
@pytest.mark.parametrize(("N", "T", "D", "H"), SEQUENCES[:4] + SEQUENCES[5:])
def test_gradient_norms(check, rng, N, T, D, H):
    dh_last, case = rng.randn(N, H), sequence_case(rng, N, T, D, H)
    check(lambda hw: hw.gradient_norms(dh_last, *case))


@question("gradient_norms")
@pytest.mark.parametrize(("gain", "drive"), [(0.52, 0.05), (1.9, 0.0)])
def test_gradient_norms_that_vanish_and_explode(check, rng, gain, drive):
    dh_last, case = rng.randn(2, 4), memory_case(rng, 2, 50, 3, 4, gain, drive)
    check(lambda hw: norms_in_decades(hw, dh_last, *case))


@question("gradient_norms")
def test_gradient_norms_with_a_huge_argument(check, rng):
    """Where tanh is flat, not even a large gradient gets through."""
    dh_last, case = rng.randn(2, 4), saturated_case(rng, 2, 3, 2, 4)
    dh_last[0] *= 1e8
    check(lambda hw: hw.gradient_norms(dh_last, *case))


@question("clip_gradients")
def test_clip_gradients_example(check):
    grads = {"W": np.array([[6.0, 0.0]]), "b": np.array([-8.0])}
    check(lambda hw: hw.clip_gradients(grads, 5.0), example={"W": [[3, 0]], "b": [-4]})


@question("clip_gradients")
@pytest.mark.parametrize(("size", "max_norm"), [(3.0, 2.5), (1.0, 7.0), (0.1, 4.0), (0.0, 1.0)])
def test_clip_gradients(check, rng, size, max_norm):
    grads = gradients_case(rng, {"W": (5, 3), "b": (3,), "table": (4, 2)}, size)
    check(lambda hw: hw.clip_gradients(grads, max_norm))


@question("clip_gradients")
@pytest.mark.parametrize("shapes", [{"b": (4,)}, {"kernel": (3, 4, 5), "W": (20, 12), "b": (1,)}])
def test_clip_gradients_of_any_shape(check, rng, shapes):
    grads = gradients_case(rng, shapes, 50.0)
    check(lambda hw: hw.clip_gradients(grads, 0.5))


@question("read_out")
@pytest.mark.parametrize(
    ("lengths", "T", "H", "C"),
    [
        ([2, 4, 1], 5, 4, 2),
        ([4, 4], 4, 3, 5),
        ([2], 4, 3, 2),
        ([1, 1], 1, 3, 1),
        ([3, 1, 2], 3, 3, 3),
        ([9, 12, 1, 7, 7, 3], 12, 8, 10),
    ],
)
def test_read_out(check, rng, lengths, T, H, C):
    case = read_out_case(rng, lengths, T, H, C)
    check(lambda hw: hw.read_out(*case))


@question("read_out")
def test_read_out_of_a_state_of_zeros(check, rng):
    h, lengths, W_out, b_out = read_out_case(rng, [3, 2], 4, 3, 2)
    h[0, lengths[0] - 1 :] = 0
    check(lambda hw: hw.read_out(h, lengths, W_out, b_out))


@question("masked_cross_entropy")
def test_masked_cross_entropy_example(check):
    logits, targets, lengths = np.zeros((2, 3, 2)), np.array([[0, 1, 1], [1, 0, 0]]), np.array([3, 1])
    dlogits = np.array([[[-1, 1], [1, -1], [1, -1]], [[1, -1], [0, 0], [0, 0]]]) / 8
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths), example=(np.log(2), dlogits))


@question("masked_cross_entropy")
@pytest.mark.parametrize(
    ("lengths", "T", "V"), [([2, 4, 1], 5, 4), ([4, 4], 4, 3), ([2], 4, 3), ([1, 1], 1, 5), ([9, 12, 1, 7, 3], 12, 10)]
)
def test_masked_cross_entropy(check, rng, lengths, T, V):
    case = loss_case(rng, lengths, T, V)
    check(lambda hw: hw.masked_cross_entropy(*case))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_a_hopeless_target(check, rng):
    logits, targets, lengths = loss_case(rng, [3, 2], 4, 5)
    logits[0, 0, 0] -= 1000
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_steps_on_different_scales(check, rng):
    logits, targets, lengths = loss_case(rng, [3, 2], 4, 5)
    logits[0, 1] += 2000
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("masked_cross_entropy")
def test_masked_cross_entropy_with_a_large_vocabulary(check, rng):
    """The highest ids are never targets."""
    logits, targets, lengths = rng.randn(2, 2, 300), rng.randint(256, 290, (2, 2)), np.array([2, 1])
    check(lambda hw: hw.masked_cross_entropy(logits, targets, lengths))


@question("greedy_caption")
@pytest.mark.parametrize(
    ("start_id", "end_id", "max_length", "caption"),
    [(0, 1, 9, [3, 2, 4]), (0, 1, 2, [3, 2]), (0, 1, 0, []), (4, 1, 5, []), (2, 2, 9, [4, 1, 0, 3]), (2, 0, 9, [4, 1])],
)
def test_greedy_caption_of_a_fixed_chain(check, start_id, end_id, max_length, caption):
    feature, params = chain_case([3, 0, 4, 2, 1])
    check(lambda hw: hw.greedy_caption(feature, params, start_id, end_id, max_length), example=caption)


@question("greedy_caption")
def test_greedy_caption_with_a_tie(check, rng):
    feature, params = tied_case(rng, 6, [2, 4])
    check(lambda hw: hw.greedy_caption(feature, params, 0, 1, 3), example=[2, 2, 2])


@question("greedy_caption")
@pytest.mark.parametrize(("F", "V", "D", "H", "max_length"), [(3, 9, 4, 6, 8), (7, 14, 5, 10, 25)])
def test_greedy_caption(check, rng, F, V, D, H, max_length):
    for _ in range(4):
        feature, params = captioner_case(rng, F, V, D, H)
        check(lambda hw: hw.greedy_caption(feature, params, 2, 5, max_length))


@question("greedy_caption")
def test_greedy_caption_with_a_narrow_lead(check, rng):
    feature, params = tied_case(rng, 6, [2, 4])
    params["b_out"][4] += 2e-5  # Small, yet float32 keeps it.
    check(lambda hw: hw.greedy_caption(feature, params, 0, 1, 3))


@question("greedy_caption")
@pytest.mark.parametrize("offset", [1000, -1000])
def test_greedy_caption_with_large_scores_and_ids(check, rng, offset):
    feature, params = tied_case(rng, 300, [270])
    params["b_out"] += offset
    check(lambda hw: hw.greedy_caption(feature, params, 0, 1, 3))
