"""The hidden tests of homework 9."""

import numpy as np
import pytest
import torch
from test_public import (
    DECODERS,
    ENCODERS,
    NETWORKS,
    SENTINELS,
    WITH_OPTIONS,
    WITHOUT_BUCKETS,
    around_a_future_change,
    around_a_padding_change,
    at_level,
    call,
    each,
    floats,
    gains,
    gradients,
    in_float32,
    loss_case,
    model_case,
    network,
    normal,
    offsets_up_to,
    reach,
    span_case,
    stack_case,
    stops_early,
    translation_case,
)

question = pytest.mark.question
# B, S, T, D, H. In the last, equal sizes let a misplaced axis run without an error.
SIZES = [(5, 7, 6, 8, 2), (1, 4, 9, 10, 5), (2, 1, 1, 6, 1), (4, 4, 4, 8, 4)]


@question("teacher_forcing")
@pytest.mark.parametrize(
    ("lengths", "ids"),
    [
        ([1, 6, 3, 0], (2, 3, 1)),
        ([5], (3, 0, 2)),
        ([0], (1, 2, 3)),
        ([0, 0, 0], (1, 3, 0)),
        ([4, 2, 1], (0, 1, 0)),
        ([2, 2], (1, 2, 0)),
        ([9, 17, 3, 12, 17, 8], (2, 2, 70)),
    ],
)
def test_teacher_forcing(check, rng, lengths, ids):
    sequences = [rng.randint(4, 60, length).tolist() for length in lengths]
    if 0 not in ids:
        sequences = [[*sequence[:-1], 0] if sequence else [] for sequence in sequences]
    check(lambda hw: hw.teacher_forcing(sequences, *ids), exact_dtype=True)


@each(NETWORKS)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_values(check, rng, kind, sizes):
    check(call(*network(rng, kind, sizes)))


@each(WITH_OPTIONS)
def test_another_activation_and_epsilon(check, rng, kind):
    name, case = network(rng, kind, (3, 5, 4, 6, 2))
    check(call(name, case | {"activation": torch.sigmoid, "eps": 0.5}))


@each(NETWORKS)
def test_the_default_epsilon(check, rng, kind):
    name, case = network(rng, kind, (2, 5, 4, 6, 3))
    for path, x in floats(case).items():
        if path in ("x", "y") or path.endswith(("embedding", "positions")):
            x *= 1e-3  # The variance is then about as large as epsilon.
    check(call(name, case))


@each(NETWORKS)
def test_float32(check, rng, kind):
    name, case = network(rng, kind, (2, 4, 3, 10, 5))
    check(call(name, in_float32(case)), rtol=1e-3)


@each(NETWORKS)
def test_gradients_reach_every_weight(check, rng, kind):
    check(gradients(rng, *network(rng, kind, (3, 6, 5, 8, 2))))


@each(DECODERS)
def test_future(observe, agree, rng, kind):
    """Changing later tokens of the target leaves the outputs at earlier positions as they were."""
    agree(*around_a_future_change(observe, rng, kind, (3, 4, 6, 8, 2), 2))


@each(NETWORKS)
def test_padding(observe, agree, rng, kind):
    """The source's padding has no effect on the outputs at real tokens."""
    agree(*around_a_padding_change(observe, rng, kind, (4, 6, 3, 10, 2)))


@each(ENCODERS)
def test_both_directions(observe, rng, kind):
    """In the encoder the first token sees the last, and the last sees the first."""
    assert reach(observe, rng, kind, (5, 6, 3, 8, 4)) > 1e-5


@question("encoder_decoder")
@pytest.mark.parametrize(("depths", "pad_id"), [((1, 1), 0), ((3, 1), 7)])
def test_encoder_decoder_of_other_depths(check, rng, depths, pad_id):
    check(call("encoder_decoder", model_case(rng, 3, 6, 4, 8, 2, depths, pad_id)))


@question("t5_stack")
@pytest.mark.parametrize("decoder", [False, True])
@pytest.mark.parametrize(("depth", "num_buckets", "max_distance"), [(1, 12, 11), (3, 10, 29)])
def test_t5_stack_with_other_buckets(check, rng, decoder, depth, num_buckets, max_distance):
    check(call("t5_stack", stack_case(rng, 2, 14, 13, 6, 3, decoder, depth, num_buckets, max_distance)))


@question("sequence_loss")
@pytest.mark.parametrize(
    ("B", "T", "V", "pad_id"), [(4, 6, 9, 3), (1, 5, 7, 0), (3, 1, 4, 3), (1, 1, 3, 1), (4, 4, 4, 0), (5, 8, 17, 16)]
)
def test_sequence_loss(check, rng, B, T, V, pad_id):
    check(call("sequence_loss", loss_case(rng, B, T, V, pad_id)))


@question("sequence_loss")
def test_sequence_loss_of_extreme_logits(check, rng):
    case = loss_case(rng, 3, 5, 7, 2)
    case["logits"][0] += 3000
    case["logits"][1] -= 3000
    case["logits"][2, 0, case["targets"][2, 0]] -= 2000
    check(call("sequence_loss", case))


@question("sequence_loss")
def test_sequence_loss_with_a_row_of_padding(check, rng):
    case = loss_case(rng, 4, 5, 7, 6)
    case["targets"][0] = 6
    check(call("sequence_loss", case))
    check(call("sequence_loss", in_float32(case)), rtol=1e-3)


@question("sequence_loss")
def test_sequence_loss_gradient(check, rng):
    check(gradients(rng, "sequence_loss", loss_case(rng, 4, 6, 5, 2)))


@question("greedy_translate")
@pytest.mark.parametrize(
    ("ends", "start_id", "end_id", "max_tokens"),
    [
        ([5], 2, 1, 11),
        ([1, 7, 0, 4], 1, 2, 10),
        ([3, 4, 5, 8], 2, 0, 5),
        ([2, 0], 0, 1, 0),
        ([3, 0, 1], 0, 1, 1),
        ([0, 0], 1, 2, 6),
        ([4, 2, 9], 2, 2, 7),
    ],
)
def test_greedy_translate(check, rng, ends, start_id, end_id, max_tokens):
    """Scripts hold the start token and token 0 as words, and a second end token."""
    scripts = []
    for end in ends:
        words = rng.randint(3, 9, 12).tolist()
        words[1:3] = [9 if word == end_id else word for word in (start_id, 0)]
        words[end] = words[end + 2] = end_id
        scripts.append(words)
    check(call("greedy_translate", translation_case(rng, scripts, start_id, end_id, max_tokens)))


@question("greedy_translate")
def test_greedy_translate_with_ties(check, rng):
    scripts = [[*rng.randint(2, 9, length).tolist(), 1] for length in (5, 2, 3)]
    check(call("greedy_translate", translation_case(rng, scripts, 0, 1, 8, ties=True)))


@question("greedy_translate")
def test_greedy_translate_stops(check, rng):
    scripts = [[*rng.randint(4, 9, length).tolist(), 3] for length in (1, 5, 3)]
    check(stops_early(translation_case(rng, scripts, 0, 3, 40)))


@question("greedy_translate")
@pytest.mark.parametrize("level", [1000, -1000])
def test_greedy_translate_with_logits_far_from_zero(check, rng, level):
    scripts = [[*rng.randint(3, 9, length).tolist(), 2] for length in (4, 2)]
    check(call("greedy_translate", at_level(translation_case(rng, scripts, 1, 2, 7), level)))


@question("corrupt_spans")
@pytest.mark.parametrize("pattern", ["x..xxx.x.", ".x.x.xx", "xx.xx", ".....", "xxxx", "x", "", "..xxx.x..." * 4])
def test_corrupt_spans(check, rng, pattern):
    case = span_case(rng, pattern)
    check(lambda hw: hw.corrupt_spans(*case))


@question("corrupt_spans")
def test_corrupt_spans_of_repeated_words(check, rng):
    a, b, c = rng.permutation(["to be", "or", "<not>"]).tolist()
    tokens, dropped = [a, a, b, a, c, c, b, b], [False, True, True, False, True, True, False, True]
    check(lambda hw: hw.corrupt_spans(tokens, dropped, ["<Y>", "gap", "<X>", "<A>"]))


@question("corrupt_spans")
def test_corrupt_spans_with_token_zero(check, rng):
    word = int(rng.randint(10, 99))
    check(lambda hw: hw.corrupt_spans([0, 0, word, 0], [False, True, False, True], [5, 3, 8]))
    check(lambda hw: hw.corrupt_spans([word, 7, 9], [True, False, True], [1, 0, 2]))


@question("restore_spans")
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("a b X c Y d e Z", "X f g Y h Z i i j A"),
        ("X a Y b Z c", "Z d X e f Y g h"),
        ("a X b Y Z c", "X d Z e A f"),
        ("a X b Y", "c d X Y e B f Z g"),
        ("Y a X b", "X c Y d X e f Y g"),
        ("a X b Y c", "X X d Y e"),
        ("a X b", ""),
        ("a X b", "c d"),
        ("a b a", "X c a Y"),
        ("", "X a"),
    ],
)
def test_restore_spans(check, rng, source, target):
    """Capitals stand for sentinels. Each case runs with ids and with strings."""
    ids = dict(zip("aXbYZcdAefBghCij", [0, *(rng.permutation(15) + 1000).tolist()]))
    strings = {letter: f"<{number}>" for letter, number in ids.items()} | dict(zip("XYZABC", SENTINELS))
    for tokens in (ids, strings):
        case = [[tokens[letter] for letter in text.split()] for text in (source, target, "X Y Z A B C")]
        check(lambda hw: hw.restore_spans(*case))


@question("restore_spans")
def test_restore_spans_with_sentinel_zero(check, rng):
    a, b, c = rng.randint(10, 99, 3).tolist()
    check(lambda hw: hw.restore_spans([0, a, 1], [0, b, 1, c, c, 2], [0, 1, 2]))


@question("rms_norm")
@pytest.mark.parametrize(
    ("shape", "scale"), [((5,), 2), ((4, 3), 1), ((3, 2, 6), 1e-3), ((4, 4, 4), 30), ((3, 1), 1e-3), ((2, 1, 5, 7), 1)]
)
def test_rms_norm(check, rng, shape, scale):
    x, gain = normal(rng, *shape, scale=scale) + scale, gains(rng, shape[-1])
    gain[0] *= -1
    check(call("rms_norm", {"x": x, "gain": gain}))


@question("rms_norm")
def test_rms_norm_with_a_zero_vector_and_another_epsilon(check, rng):
    case = {"x": normal(rng, 3, 2, 5), "gain": gains(rng, 5), "eps": 0.7}
    case["x"][1, 0] = 0
    check(call("rms_norm", case))
    check(call("rms_norm", in_float32(case)), rtol=1e-3)


@question("rms_norm")
def test_rms_norm_gradients(check, rng):
    check(gradients(rng, "rms_norm", {"x": normal(rng, 2, 4, 6), "gain": gains(rng, 6)}))


@question("relative_buckets")
@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("options", [(), (4, 7), (10, 29), (22, 75)], ids=str)
def test_relative_buckets(check, rng, bidirectional, options):
    offsets = torch.from_numpy(rng.permutation(offsets_up_to(150, edges=(16, 32, 64)).numpy())).reshape(5, 59)
    check(lambda hw: hw.relative_buckets(offsets, bidirectional, *options), exact_dtype=True)


@question("relative_buckets")
@pytest.mark.parametrize("shape", [(1,), (2, 1, 3)])
def test_relative_buckets_far_away(check, rng, shape):
    offsets = torch.from_numpy(rng.randint(1000, 100_000, shape, dtype=np.int64))
    check(lambda hw: [hw.relative_buckets(sign * offsets, both) for sign in (1, -1) for both in (True, False)])


@question("relative_buckets")
@pytest.mark.parametrize("bidirectional", [True, False])
def test_relative_buckets_beyond_the_defaults(check, rng, bidirectional):
    distances = rng.permutation([5, 17, 41, 140, 270, 530, 950, 1500])
    offsets = torch.from_numpy(np.outer([1, -1], distances).astype(np.int64))
    check(lambda hw: hw.relative_buckets(offsets, bidirectional, 64, 1000))


@each(WITHOUT_BUCKETS)
def test_long_sequences(check, rng, kind):
    check(call(*network(rng, kind, (1, 67, 67, 6, 1))))


@question("t5_stack")
@pytest.mark.parametrize("decoder", [False, True])
def test_t5_stack_twice_with_other_distances(check, rng, decoder):
    case = stack_case(rng, 1, 9, 9, 6, 2, decoder, depth=1)
    check(lambda hw: {f"with max_distance={m}": hw.t5_stack(**case | {"max_distance": m}) for m in (31, 5)})


@question("greedy_translate")
def test_greedy_translate_far_beyond_the_length_of_the_source(check, rng):
    scripts = [[*rng.randint(3, 9, length).tolist(), 2] for length in (67, 3)]
    check(call("greedy_translate", translation_case(rng, scripts, 1, 2, 80)))


@question("rms_norm")
def test_rms_norm_gradients_at_a_zero_vector(check, rng):
    case = {"x": normal(rng, 3, 4, 4), "gain": gains(rng, 4), "eps": 0.2}
    case["x"][1, 0] = 0
    check(gradients(rng, "rms_norm", case))
