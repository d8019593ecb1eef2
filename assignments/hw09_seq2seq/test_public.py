"""The public tests of homework 9. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

question = pytest.mark.question
SENTINELS = ["<X>", "<Y>", "<Z>", "<A>", "<B>", "<C>"]
# B, S, T, D, H
SIZES = [(2, 5, 7, 12, 3), (1, 6, 3, 8, 2), (3, 1, 4, 6, 1), (2, 4, 1, 9, 3), (4, 9, 8, 12, 2)]
OPTIONS = {"activation": torch.tanh, "eps": 0.3}


def normal(rng, *shape, scale=1.0):
    return torch.from_numpy(scale * rng.randn(*shape))


def matrix(rng, rows, columns):
    return normal(rng, rows, columns, scale=rows**-0.5)


def gains(rng, D):
    return torch.from_numpy(rng.uniform(0.5, 1.5, D))


def attention_weights(rng, D):
    return {key: matrix(rng, D, D) for key in ("w_q", "w_k", "w_v", "w_o")}


def layer_weights(rng, D, decoder):
    F = D + 5
    network = {"w1": matrix(rng, D, F), "b1": normal(rng, F), "w2": matrix(rng, F, D), "b2": normal(rng, D)}
    weights = {"self_attention": attention_weights(rng, D), "feed_forward": network}
    for key in ["norm1", "norm2"] + ["norm3"] * decoder:
        weights[key] = {"gain": gains(rng, D), "bias": normal(rng, D, scale=0.3)}
    return weights | ({"cross_attention": attention_weights(rng, D)} if decoder else {})


def block_weights(rng, D, decoder):
    weights = {"w1": matrix(rng, D, D + 5), "w2": matrix(rng, D + 5, D), "feed_forward_norm": gains(rng, D)}
    for kind in ["self"] + ["cross"] * decoder:
        weights |= {f"{kind}_attention": attention_weights(rng, D), f"{kind}_norm": gains(rng, D)}
        weights[f"{kind}_attention"]["w_q"] /= 2  # Unscaled scores would otherwise magnify rounding errors.
    for path, x in floats(weights).items():
        if path.endswith(("w_k", "w_o", "w2")):
            x /= 3  # Each sublayer then passes on the rounding errors of those before it without magnifying them.
    return weights


def padded(B, S):
    """Masks whose rows are padded at the end, at the start and inside, not at all, and all but one token."""
    rows = np.ones((4, S), dtype=bool)
    if S > 3:
        rows[0, -2:] = rows[1, [0, 2]] = rows[3, 1:] = False
    return torch.from_numpy(rows[np.arange(B) % 4])


def layer_case(rng, B, S, T, D, H, decoder=False):
    """The arguments of a layer, by name. So are the other cases."""
    sides = {"y": normal(rng, B, T, D), "memory": normal(rng, B, S, D)} if decoder else {"x": normal(rng, B, S, D)}
    return sides | {"source_mask": padded(B, S), "weights": layer_weights(rng, D, decoder), "num_heads": H}


def model_case(rng, B, S, T, D, H, depths=(2, 3), pad_id=2):
    weights = {
        "source_embedding": normal(rng, 13, D, scale=D**-0.5),
        "target_embedding": normal(rng, 11, D, scale=D**-0.5),
        "positions": normal(rng, max(S, T) + (B > 1), D),
        "encoder": [layer_weights(rng, D, False) for _ in range(depths[0])],
        "decoder": [layer_weights(rng, D, True) for _ in range(depths[1])],
    }
    source, inputs = rng.randint(3, 13, (B, S), dtype=np.int64), rng.randint(0, 11, (B, T), dtype=np.int64)
    source[:, S // 2], source[source == pad_id] = 0 if pad_id else 2, 1
    source[~padded(B, S).numpy()] = inputs[0, T // 2] = inputs[-1, 0] = pad_id
    tokens = {"source": torch.from_numpy(source), "inputs": torch.from_numpy(inputs)}
    return tokens | {"weights": weights, "num_heads": H, "pad_id": pad_id}


def t5_sides(rng, B, S, T, D, H, decoder):
    case = {"x": normal(rng, B, T if decoder else S, D), "source_mask": padded(B, S), "num_heads": H}
    return case | ({"memory": normal(rng, B, S, D)} if decoder else {})


def block_case(rng, B, S, T, D, H, decoder=False):
    case, length = t5_sides(rng, B, S, T, D, H, decoder), T if decoder else S
    return case | {"bias": normal(rng, H, length, length), "weights": block_weights(rng, D, decoder)}


def stack_case(rng, B, S, T, D, H, decoder=False, depth=2, num_buckets=8, max_distance=7):
    blocks = [block_weights(rng, D, decoder) for _ in range(depth)]
    weights = {"bias_table": normal(rng, num_buckets, H), "blocks": blocks, "final_norm": gains(rng, D)}
    return t5_sides(rng, B, S, T, D, H, decoder) | {"weights": weights, "max_distance": max_distance}


# Each network: its question, its cases, and the argument that its output lines up with.
NETWORKS = {
    "encoder_layer": ("encoder_layer", layer_case, {}, "x"),
    "decoder_layer": ("decoder_layer", layer_case, {"decoder": True}, "y"),
    "encoder_decoder": ("encoder_decoder", model_case, {}, "inputs"),
    "t5_encoder_block": ("t5_block", block_case, {}, "x"),
    "t5_decoder_block": ("t5_block", block_case, {"decoder": True}, "x"),
    "t5_encoder": ("t5_stack", stack_case, {}, "x"),
    "t5_decoder": ("t5_stack", stack_case, {"decoder": True}, "x"),
}
ENCODERS = ["encoder_layer", "t5_encoder_block", "t5_encoder"]
DECODERS = [kind for kind in NETWORKS if kind not in ENCODERS]
WITH_OPTIONS = [kind for kind in NETWORKS if kind != "encoder_decoder"]
WITHOUT_BUCKETS = [kind for kind in NETWORKS if NETWORKS[kind][0] != "t5_stack"]


def each(kinds):
    """Run a test once for each kind of network, as part of that network's question."""
    return pytest.mark.parametrize("kind", [pytest.param(kind, marks=question(NETWORKS[kind][0])) for kind in kinds])


def network(rng, kind, sizes):
    name, make_case, options, _ = NETWORKS[kind]
    return name, make_case(rng, *sizes, **options)


def call(name, case):
    return lambda hw: getattr(hw, name)(**case)


def floats(value, path=""):
    """Every float tensor inside dicts and lists, by its path."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return {name: x for key, item in items for name, x in floats(item, f"{path}.{key}".lstrip(".")).items()}
    return {path: value} if torch.is_tensor(value) and value.is_floating_point() else {}


def in_float32(value):
    if isinstance(value, dict):
        return {key: in_float32(item) for key, item in value.items()}
    if isinstance(value, list):
        return [in_float32(item) for item in value]
    return value.float() if floats(value) else value


def gradients(rng, name, case):
    """A probe for the gradient of every float argument. One that no gradient reaches shows as zeros."""
    upstream = normal(rng, 997, scale=0.02)

    def probe(hw):
        leaves = {path: x.requires_grad_() for path, x in floats(case).items()}
        out = torch.as_tensor(getattr(hw, name)(**case)).flatten()
        if out.requires_grad:
            (out * upstream[torch.arange(len(out)) % len(upstream)]).sum().backward()
        return {f"gradient of {path}": torch.zeros_like(x) if x.grad is None else x.grad for path, x in leaves.items()}

    return probe


def altered(rng, case, key, where):
    """A copy of the case with other tokens or vectors at some positions of one argument."""
    x = case[key].clone()
    x[where] = normal(rng, *x[where].shape, scale=3) if x.is_floating_point() else (x[where] + 1) % 11
    return case | {key: x}


def around_a_future_change(observe, rng, kind, sizes, t):
    """The outputs before position t, without and with a change to everything from t on."""
    name, case = network(rng, kind, sizes)
    other = altered(rng, case, NETWORKS[kind][3], np.s_[:, t:])
    return observe(call(name, other))[:, :t], observe(call(name, case))[:, :t]


def around_a_padding_change(observe, rng, kind, sizes):
    """The outputs at real tokens, with other padding and as they were."""
    name, case = network(rng, kind, sizes)
    if kind == "encoder_decoder":  # Every row ends in padding here, which can be cut off.
        case["source"][:, -1] = case["pad_id"]
        other = case | {"source": case["source"][:, :-1].contiguous()}
    else:
        other = altered(rng, case, "x" if kind in ENCODERS else "memory", ~case["source_mask"])
    real = case["source_mask"].numpy() if kind in ENCODERS else ...
    return observe(call(name, other))[real], observe(call(name, case))[real]


def reach(observe, rng, kind, sizes):
    """How far the first output moves when the last token changes, or the reverse if that is less."""
    name, case = network(rng, kind, sizes)
    case["source_mask"][:] = True
    before = observe(call(name, case))
    first, last = (observe(call(name, altered(rng, case, "x", np.s_[:, t]))) - before for t in (0, -1))
    return min(np.abs(last[:, 0]).max(), np.abs(first[:, -1]).max())


def loss_case(rng, B, T, V, pad_id, scale=2.0):
    targets = (pad_id + rng.randint(1, V, (B, T), dtype=np.int64)) % V
    targets[0, 0] = 0 if pad_id else 1
    targets[~padded(B, T).numpy()] = pad_id
    return {"logits": normal(rng, B, T, V, scale=scale), "targets": torch.from_numpy(targets), "pad_id": pad_id}


def translation_case(rng, scripts, start_id, end_id, max_tokens, ties=False):
    """A model that recites a script for each source, and goes astray if any token of its prefix is not the script's."""
    V = 10
    source = rng.randint(0, 20, (len(scripts), 5), dtype=np.int64)
    source[:, 1] = np.arange(len(scripts))
    lines = {tuple(row): np.array([start_id, *script] + [7, 8] * 50) for row, script in zip(source.tolist(), scripts)}
    background = rng.uniform(-9, -3, (100, V))

    def model(source, inputs):
        if inputs.dim() != 2 or inputs.is_floating_point() or source.dim() != 2 or len(source) != len(inputs):
            raise TypeError("the model takes int64 tensors of shapes (B, S) and (B, T)")
        B, T = inputs.shape
        logits = np.tile(background[:T], (B, 1, 1))
        for b, (row, prefix) in enumerate(zip(source.tolist(), inputs.tolist())):
            line = lines[tuple(row)]
            best = (line[1 : T + 1] + np.cumsum(line[:T] != prefix)) % V
            logits[b, np.arange(T), best] = -1
            if ties:
                logits[b, :, -1] = -1
        return torch.from_numpy(logits)

    limits = {"start_id": start_id, "end_id": end_id, "max_tokens": max_tokens}
    return {"model": model, "source": torch.from_numpy(source), **limits}


def at_level(case, level):
    """The same translation, with `level` added to every logit."""
    model = case["model"]
    return case | {"model": lambda source, inputs: model(source, inputs) + level}


def stops_early(case):
    """A probe for short translations under a generous limit."""

    def probe(hw):
        lengths = [0]

        def model(source, inputs):
            lengths.append(inputs.shape[-1])
            return case["model"](source, inputs)

        translations = hw.greedy_translate(**case | {"model": model})
        return {"translations": translations, "stopped when every row had ended": max(lengths) < 15}

    return probe


def span_case(rng, pattern):
    """Integer tokens that repeat, dropped where the pattern has an x. The sentinels count down, as T5's do."""
    tokens = rng.randint(0, 6, len(pattern)).tolist()
    return tokens, [mark == "x" for mark in pattern], list(range(1099, 1087, -1))


def offsets_up_to(limit, edges=()):
    return torch.tensor([offset for offset in range(-limit, limit + 1) if abs(offset) not in edges])


@question("teacher_forcing")
def test_teacher_forcing_example(check):
    inputs, targets = [[1, 5, 6, 7], [1, 8, 0, 0]], [[5, 6, 7, 2], [8, 2, 0, 0]]
    check(lambda hw: hw.teacher_forcing([[5, 6, 7], [8]], 1, 2, 0), example=(inputs, targets))


@question("teacher_forcing")
@pytest.mark.parametrize(
    ("lengths", "ids"),
    [([2, 5, 0], (3, 1, 2)), ([4], (1, 2, 0)), ([0, 0], (2, 3, 1)), ([3, 1], (0, 1, 0)), (range(20), (1, 1, 3))],
)
def test_teacher_forcing(check, rng, lengths, ids):
    sequences = [rng.randint(4, 50, length).tolist() for length in lengths]
    check(lambda hw: hw.teacher_forcing(sequences, *ids), exact_dtype=True)


@each(NETWORKS)
@pytest.mark.parametrize("sizes", SIZES, ids=str)
def test_values(check, rng, kind, sizes):
    check(call(*network(rng, kind, sizes)))


@each(WITH_OPTIONS)
def test_another_activation_and_epsilon(check, rng, kind):
    name, case = network(rng, kind, SIZES[0])
    check(call(name, case | OPTIONS))


@each(NETWORKS)
def test_float32(check, rng, kind):
    name, case = network(rng, kind, SIZES[1])
    check(call(name, in_float32(case)), rtol=1e-3)


@each(NETWORKS)
def test_gradients_reach_every_weight(check, rng, kind):
    check(gradients(rng, *network(rng, kind, (2, 5, 4, 6, 3))))


@each(DECODERS)
def test_future(observe, agree, rng, kind):
    """Changing later tokens of the target leaves the outputs at earlier positions as they were."""
    agree(*around_a_future_change(observe, rng, kind, SIZES[0], 4))


@each(NETWORKS)
def test_padding(observe, agree, rng, kind):
    """The source's padding has no effect on the outputs at real tokens."""
    agree(*around_a_padding_change(observe, rng, kind, SIZES[0]))


@each(ENCODERS)
def test_both_directions(observe, rng, kind):
    """In the encoder the first token sees the last, and the last sees the first."""
    assert reach(observe, rng, kind, SIZES[0]) > 1e-5


@question("sequence_loss")
def test_sequence_loss_example(check):
    rows = [[[1, 2, 1], [1, 1, 2]], [[5, 1, 2], [1, 6, 1]]]
    logits, targets = torch.from_numpy(np.log(rows)), torch.tensor([[1, 2], [2, 0]])
    check(lambda hw: hw.sequence_loss(logits, targets, 0), example=0.924, within=0.0005)


@question("sequence_loss")
@pytest.mark.parametrize(
    ("B", "T", "V", "pad_id", "scale"), [(3, 5, 7, 2, 2), (1, 4, 6, 0, 2), (2, 1, 5, 4, 2), (6, 9, 20, 1, 1000)]
)
def test_sequence_loss(check, rng, B, T, V, pad_id, scale):
    check(call("sequence_loss", loss_case(rng, B, T, V, pad_id, scale)))


@question("sequence_loss")
def test_sequence_loss_with_a_row_of_padding(check, rng):
    case = loss_case(rng, 3, 4, 6, 5)
    case["targets"][1] = 5
    check(call("sequence_loss", case))


@question("sequence_loss")
def test_sequence_loss_gradient(check, rng):
    check(gradients(rng, "sequence_loss", loss_case(rng, 3, 5, 4, 1)))


@question("greedy_translate")
@pytest.mark.parametrize(
    ("scripts", "start_id", "end_id", "max_tokens"),
    [
        ([[5, 3, 6, 2]], 1, 2, 9),
        ([[4, 2, 5, 2], [6, 0, 1, 5, 3, 2], [2]], 1, 2, 8),
        ([[5, 6, 4, 3, 5], [4, 4, 1], [6, 5, 4, 1]], 0, 1, 3),
        ([[5, 6], [4, 2]], 1, 2, 0),
        ([[5, 6], [2]], 1, 2, 1),
        ([[5, 4, 3], [6, 3], [4] * 12, [0, 1, 3], [3], [5, 5, 5, 3]], 3, 3, 12),
    ],
)
def test_greedy_translate(check, rng, scripts, start_id, end_id, max_tokens):
    check(call("greedy_translate", translation_case(rng, scripts, start_id, end_id, max_tokens)))


@question("greedy_translate")
def test_greedy_translate_with_ties(check, rng):
    check(call("greedy_translate", translation_case(rng, [[4, 6, 2], [3, 2]], 1, 2, 5, ties=True)))


@question("greedy_translate")
def test_greedy_translate_stops(check, rng):
    check(stops_early(translation_case(rng, [[4, 2], [5, 6, 3, 2]], 1, 2, 40)))


@question("greedy_translate")
def test_greedy_translate_with_large_logits(check, rng):
    check(call("greedy_translate", at_level(translation_case(rng, [[4, 6, 2], [3, 2]], 1, 2, 5), 1000)))


@question("corrupt_spans")
def test_corrupt_spans_lecture_example(check):
    tokens = "Thank you for inviting me to your party last week".split()
    dropped = [token in ("for", "inviting", "last") for token in tokens]
    example = "Thank you <X> me to your party <Y> week".split(), "<X> for inviting <Y> last <Z>".split()
    check(lambda hw: hw.corrupt_spans(tokens, dropped, SENTINELS[:3]), example=example)


@question("corrupt_spans")
@pytest.mark.parametrize("pattern", ["xx..x.", "..x.xxx", "x...x", "....", "xxx", "", ".xx.x...." * 5])
def test_corrupt_spans(check, rng, pattern):
    case = span_case(rng, pattern)
    check(lambda hw: hw.corrupt_spans(*case))


@question("restore_spans")
def test_restore_spans_lecture_example(check):
    source, target = "Thank you <X> me to your party <Y> week".split(), "<X> for inviting <Y> last <Z>".split()
    example = "Thank you for inviting me to your party last week".split()
    check(lambda hw: hw.restore_spans(source, target, SENTINELS[:3]), example=example)


@question("restore_spans")
@pytest.mark.parametrize(
    "target",
    ["<X> p <Y> q r", "<Y> p q <X> r <Z>", "<X> p <Z> q", "p q <X> <Y> r <Z> s", "<X> p <Y> q <X> r s <Z>", ""],
)
def test_restore_spans_from_an_imperfect_target(check, target):
    check(lambda hw: hw.restore_spans("<X> a b <Y> c".split(), target.split(), SENTINELS))


@question("restore_spans")
def test_restore_spans_with_ids(check, rng):
    words, sentinels = rng.randint(0, 50, (9, 4)).tolist(), list(range(1099, 1089, -1))
    source = [token for row, sentinel in zip(words, sentinels) for token in (*row[:2], sentinel)]
    target = [token for row, sentinel in zip(words, sentinels) for token in (sentinel, *row[2:])]
    check(lambda hw: hw.restore_spans(source, [*target, sentinels[-1]], sentinels))


@question("rms_norm")
def test_rms_norm_example(check):
    x, gain = torch.tensor([1.0, 7.0], dtype=torch.float64), torch.tensor([1.0, 2.0], dtype=torch.float64)
    check(lambda hw: hw.rms_norm(x, gain), example=[0.2, 2.8], within=1e-6)


@question("rms_norm")
@pytest.mark.parametrize(("shape", "scale"), [((3, 4), 1), ((2, 5, 4), 1e-3), ((2, 3), 0), ((3, 1, 6, 12), 5)])
def test_rms_norm(check, rng, shape, scale):
    check(call("rms_norm", {"x": normal(rng, *shape, scale=scale), "gain": gains(rng, shape[-1])}))


@question("rms_norm")
def test_rms_norm_with_another_epsilon(check, rng):
    case = {"x": normal(rng, 2, 3, 4), "gain": gains(rng, 4), "eps": 0.4}
    check(call("rms_norm", case))
    check(gradients(rng, "rms_norm", case))


@question("relative_buckets")
@pytest.mark.parametrize(
    ("bidirectional", "example"),
    [(True, [15, 10, 8, 7, 1, 0, 17, 23, 24, 26, 31]), (False, [31, 17, 8, 7, 1, 0, 0, 0, 0, 0, 0])],
)
def test_relative_buckets_example(check, bidirectional, example):
    offsets = torch.tensor([-500, -20, -8, -7, -1, 0, 1, 7, 8, 20, 500])
    check(lambda hw: hw.relative_buckets(offsets, bidirectional), example=example)


@question("relative_buckets")
@pytest.mark.parametrize("bidirectional", [True, False])
@pytest.mark.parametrize("options", [(), (8, 21), (14, 40)], ids=str)
def test_relative_buckets(check, bidirectional, options):
    offsets = offsets_up_to(160, edges=(16, 32, 64)).reshape(3, 5, 21)
    check(lambda hw: hw.relative_buckets(offsets, bidirectional, *options), exact_dtype=True)


@question("relative_buckets")
@pytest.mark.parametrize("bidirectional", [True, False])
def test_relative_buckets_beyond_the_defaults(check, bidirectional):
    offsets = torch.tensor([-900, -450, -200, -130, -3, 0, 130, 200, 450, 900])
    check(lambda hw: hw.relative_buckets(offsets, bidirectional, 48, 500))


@each(WITHOUT_BUCKETS)
def test_long_sequences(check, rng, kind):
    check(call(*network(rng, kind, (1, 70, 70, 6, 1))))


@question("t5_stack")
@pytest.mark.parametrize("decoder", [False, True])
def test_t5_stack_twice_with_other_distances(check, rng, decoder):
    case = stack_case(rng, 1, 9, 9, 6, 2, decoder, depth=1)
    check(lambda hw: {f"with max_distance={m}": hw.t5_stack(**case | {"max_distance": m}) for m in (7, 29)})


@question("greedy_translate")
def test_greedy_translate_far_beyond_the_length_of_the_source(check, rng):
    scripts = [[*rng.randint(3, 9, length).tolist(), 2] for length in (70, 3)]
    check(call("greedy_translate", translation_case(rng, scripts, 1, 2, 80)))


@question("rms_norm")
def test_rms_norm_gradients_at_a_zero_vector(check, rng):
    case = {"x": normal(rng, 2, 3, 4), "gain": gains(rng, 4), "eps": 0.2}
    case["x"][1, 0] = 0
    check(gradients(rng, "rms_norm", case))
