"""The public tests of homework 9. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

from hwkit.testing import GRADIENTS, SECOND_CALL, call, cases, either, floats, in_float32, large, randn, tiny, when

question = pytest.mark.question


def edge(text, cost=0.1, /, **knobs):
    """A condition that is not paired with the others."""
    return when(text, cost, alone=True, **knobs)


@question("teacher_forcing")
def test_teacher_forcing_example(check):
    inputs, targets = [[1, 5, 6, 7], [1, 8, 0, 0]], [[5, 6, 7, 2], [8, 2, 0, 0]]
    check(lambda hw: hw.teacher_forcing([[5, 6, 7], [8]], 1, 2, 0), example=(inputs, targets))


UNEVEN = when("the sequences differ in length", 0.4, lengths=[(3, 1), (2, 5, 4), (9, 17, 3, 12, 17, 8)])
OTHER_PAD = edge("pad_id is not 0", 0.15, ids=[(3, 1, 2), (3, 0, 2), (2, 3, 70)], within=UNEVEN)


@cases(
    "teacher_forcing",
    UNEVEN,
    OTHER_PAD,
    edge("start_id equals end_id or pad_id", ids=[(0, 1, 0), (1, 1, 0)], within=UNEVEN),
    edge("start_id equals end_id or pad_id", ids=[(2, 2, 3), (3, 1, 3)], within=OTHER_PAD),
    edge("a sequence is empty", lengths=[(2, 5, 0), tuple(range(20)), (0,), (0, 0, 0)], within=OTHER_PAD),
    edge("there is only one sequence", lengths=[(4,), (1,)]),
    SECOND_CALL,
    exact_dtype=True,
)
def test_teacher_forcing(rng, lengths=[(2, 2), (4, 4, 4), (6, 6)], ids=[(1, 2, 0), (3, 1, 0)]):
    sequences = [rng.randint(4, 60, length).tolist() for length in lengths]
    if 0 not in ids and sequences[0]:
        sequences[0][-1] = 0
    return call(sequences, *ids)


def matrix(rng, rows, columns, scale=1):
    return randn(rng, rows, columns, scale=scale / rows**0.5)


def gains(rng, D):
    return floats(rng.uniform(0.5, 1.5, D))


def attention_weights(rng, D, scales=(1, 1, 1, 1)):
    return {key: matrix(rng, D, D, scale) for key, scale in zip(("w_q", "w_k", "w_v", "w_o"), scales)}


def layer_weights(rng, D, decoder):
    F = D + 5
    network = {"w1": matrix(rng, D, F), "b1": randn(rng, F), "w2": matrix(rng, F, D), "b2": randn(rng, D)}
    weights = {"self_attention": attention_weights(rng, D), "feed_forward": network}
    for key in ["norm1", "norm2"] + ["norm3"] * decoder:
        weights[key] = {"gain": gains(rng, D), "bias": randn(rng, D, scale=0.3)}
    return weights | ({"cross_attention": attention_weights(rng, D)} if decoder else {})


def block_weights(rng, D, decoder):
    """Small enough that neither unscaled scores nor a chain of sublayers magnify rounding errors."""
    weights = {"w1": matrix(rng, D, D + 5), "w2": matrix(rng, D + 5, D, 1 / 3), "feed_forward_norm": gains(rng, D)}
    for kind in ["self"] + ["cross"] * decoder:
        weights[f"{kind}_attention"] = attention_weights(rng, D, (1 / 2, 1 / 3, 1, 1 / 3))
        weights[f"{kind}_norm"] = gains(rng, D)
    return weights


def real_tokens(B, S, padding):
    """A mask. With padding, row 1 still has none, and row 2 has one real token."""
    real = np.arange(S) < np.resize([S - 2, S, 1, S // 2] if padding else S, (B, 1)).clip(1)
    if padding == "anywhere":
        real[0], real[2:] = ~np.isin(np.arange(S), [0, 2]), np.roll(real[2:], 2, axis=1)
    return torch.from_numpy(real)


def float_call(*arguments, float32=False, **options):
    """A call without the options that are None, so that the defaults are tested too."""
    options = {name: value for name, value in options.items() if value is not None}
    if float32:
        return call(*in_float32(arguments), **in_float32(options)).within(rtol=1e-3)
    return call(*arguments, **options)


def only(made, where, index):
    """Compare just a part of the result."""
    return made.then(lambda out: {f"the output at {where}": torch.as_tensor(out)[index]})


def at_real_tokens(made, mask, everywhere):
    return made if everywhere or mask.all() else only(made, "the real tokens", mask)


# A size is (B, S, T, D, H). Where they are equal, a misplaced axis runs without an error.
SIZES = [(2, 5, 3, 8, 2), (3, 4, 7, 12, 3), (4, 4, 4, 8, 4), (4, 9, 8, 12, 2)]
NETWORK = {"size": SIZES, "padding": None, "scale": 1, "float32": False}
LAYER = NETWORK | {"activation": None, "eps": None}
PADDED = when("there is padding", 0.35, padding="at the end")
AT_PADDING = edge("the output at a padded position is read", everywhere=True, within=PADDED, is_cause=False)
ANYWHERE = edge("padding stands before a real token", padding="anywhere", size=[SIZES[2], (5, 7, 6, 8, 2)])
ACTIVATION = edge("another activation is given", 0.2, activation=[torch.tanh, torch.sigmoid])
EPSILON = edge("epsilon is not negligible", 0.15, eps=[0.3, 0.5])
TINY = tiny(scale=1e-3, eps=None, within=EPSILON)  # The variance is then about as large as the default epsilon.
FLOAT32 = edge("the tensors are float32", float32=True)  # The result may have either dtype.
LONG = edge("an axis is long", size=(2, 70, 70, 6, 2))
THIN = edge(
    "an axis has size 1", size=[(1, 4, 9, 10, 5), (1, 6, 3, 8, 2), (2, 4, 1, 9, 3), (2, 1, 1, 6, 1), (3, 1, 4, 6, 1)]
)


def variations(*features):
    return SECOND_CALL, *(condition.only_within(*features) for condition in (GRADIENTS, THIN, FLOAT32))


ENCODING = PADDED, AT_PADDING, ANYWHERE.only_within(AT_PADDING)


@cases(
    "encoder_layer", *ENCODING, ACTIVATION, EPSILON, TINY, LONG.only_within(PADDED), *variations(PADDED), knobs=LAYER
)
def test_encoder_layer(rng, everywhere=False, **knobs):
    (B, S, _, D, H), scale = knobs.pop("size"), knobs.pop("scale")
    x, mask = randn(rng, B, S, D, scale=scale), real_tokens(B, S, knobs.pop("padding"))
    return at_real_tokens(float_call(x, mask, layer_weights(rng, D, False), H, **knobs), mask, everywhere)


CAUSAL = when("a position has later ones after it", 0.5, everywhere=True, size=SIZES)


@cases(
    "decoder_layer",
    *(CAUSAL, PADDED, ACTIVATION, EPSILON, TINY),
    *(ANYWHERE.only_within(CAUSAL, PADDED), LONG.only_within(CAUSAL, PADDED), *variations(CAUSAL, PADDED)),
    knobs=LAYER,
)
def test_decoder_layer(rng, everywhere=False, **knobs):
    (B, S, T, D, H), scale = knobs.pop("size"), knobs.pop("scale")
    y, memory, mask = randn(rng, B, T, D, scale=scale), randn(rng, B, S, D), real_tokens(B, S, knobs.pop("padding"))
    made = float_call(y, memory, mask, layer_weights(rng, D, True), H, **knobs)
    return made if everywhere else only(made, "the last position", np.s_[:, -1])


LAYERS = when("there are several layers", 0.4, depths=(2, 2))


@cases(
    "encoder_decoder",
    *(
        LAYERS,
        PADDED,
        ANYWHERE.only_within(PADDED),
        LONG.only_within(PADDED),
        tiny(scale=1e-3),
        *variations(LAYERS, PADDED),
    ),
    edge("the encoder and the decoder differ in depth", 0.15, depths=[(2, 3), (3, 1)], within=LAYERS),
    edge("pad_id is not 0", 0.15, pad_id=[2, 7], within=PADDED),
    edge("the decoder's inputs hold pad_id", pad_in_inputs=True, within=PADDED),
    edge("a sequence is as long as the table of positions", spare=0),
    knobs=NETWORK,
)
def test_encoder_decoder(rng, depths=(1, 1), pad_id=0, pad_in_inputs=False, spare=[1, 3], **knobs):
    (B, S, T, D, H), scale = knobs.pop("size"), knobs.pop("scale")
    weights = {
        "source_embedding": randn(rng, 13, D, scale=scale / D**0.5),
        "target_embedding": randn(rng, 11, D, scale=scale / D**0.5),
        "positions": randn(rng, max(S, T) + spare, D, scale=scale),
        "encoder": [layer_weights(rng, D, False) for _ in range(depths[0])],
        "decoder": [layer_weights(rng, D, True) for _ in range(depths[1])],
    }
    source, inputs = other_tokens(rng, 13, pad_id, B, S), other_tokens(rng, 11, pad_id, B, T)
    source[~real_tokens(B, S, knobs.pop("padding"))] = pad_id
    if pad_in_inputs:
        inputs[0, T // 2] = inputs[-1, 0] = pad_id
    return float_call(source, inputs, weights, H, pad_id, **knobs)


def other_tokens(rng, V, pad_id, B, T):
    """Ids below V, without pad_id. Unless that is 0, the first is 0."""
    tokens = (pad_id + rng.randint(1, V, (B, T))) % V
    tokens[0, 0] *= pad_id == 0
    return torch.from_numpy(tokens)


@question("sequence_loss")
def test_sequence_loss_example(check):
    logits, targets = floats([[[1, 2, 1], [1, 1, 2]], [[5, 1, 2], [1, 6, 1]]]).log(), torch.tensor([[1, 2], [2, 0]])
    check(lambda hw: hw.sequence_loss(logits, targets, 0), example=0.924, within=0.0005)


@cases(
    "sequence_loss",
    PADDED,
    edge("pad_id is not 0", 0.15, pad_id=[2, 6, 1], V=7, within=PADDED),
    edge("padding stands before a real token", padding="anywhere", B=4, within=PADDED),
    edge("a row is all padding", empty_row=[0, 1], within=PADDED),
    edge("an axis has size 1", B=[1, 3, 1], T=[5, 1, 1], within=PADDED),
    *(c.only_within(PADDED) for c in (large(scale=[1000, 2], level=[0, 3000]), GRADIENTS, FLOAT32)),
    SECOND_CALL,
    knobs={"B": [2, 3, 4, 6], "T": [4, 5, 4, 9], "V": [5, 7, 4, 20]},
)
def test_sequence_loss(rng, pad_id=0, padding=None, empty_row=None, scale=2, level=0, float32=False, **sizes):
    B, T, V = sizes.values()
    logits, targets = randn(rng, B, T, V, scale=scale), other_tokens(rng, V, pad_id, B, T)
    logits[0, 0, targets[0, 0]] = logits[0, 0].min() - 1 - level  # So that the loss is never just rounding.
    logits[0] += level
    logits[-1] -= level
    targets[~real_tokens(B, T, padding)] = pad_id
    if empty_row is not None:
        targets[empty_row] = pad_id
    return float_call(logits, targets, pad_id, float32=float32)


def reciter(rng, source, scripts, ties, level):
    """A model that recites a script for each source, and goes astray if any token of its prefix is not the script's."""
    lines, background = dict(zip(map(tuple, source.tolist()), scripts)), rng.uniform(-9, -3, (100, 10))

    def model(source, inputs):
        if inputs.dim() != 2 or inputs.is_floating_point() or source.dim() != 2 or len(source) != len(inputs):
            raise TypeError("the model takes int64 tensors of shapes (B, S) and (B, T)")
        B, T = inputs.shape
        model.longest = max(model.longest, T)
        logits = np.tile(background[:T], (B, 1, 1))
        for b, (row, prefix) in enumerate(zip(source.tolist(), inputs.tolist())):
            line = lines[tuple(row)]
            logits[b, np.arange(T), (line[1 : T + 1] + np.cumsum(line[:T] != prefix)) % 10] = -1
        if ties:
            logits[:, :, -1] = -1
        return torch.from_numpy(logits + level)

    model.longest = 0
    return model


# `ends` holds the number of tokens that come before <e> in each row's script.
ENDS = when("a row generates <e>", 0.35, ends=[(3, 3), (2, 2, 2), (5, 5)], limit=9)
LIMIT = when("a row reaches max_tokens", 0.2, ends=(30, 30), limit=[4, 6, 12])
RAGGED = when("rows end at different steps", 0.25, ends=[(1, 5), (4, 1, 7, 3)], limit=10, within=ENDS)
MIXED = edge("only some rows reach max_tokens", ends=[(3, 4, 5, 8), (5, 2, 3), (3, 0, 1)], limit=[5, 3, 1])


@cases(
    "greedy_translate",
    either(ENDS, LIMIT),
    RAGGED,
    MIXED.only_within(LIMIT, RAGGED),
    edge("a row's first token is <e>", ends=[(0, 0), (1, 7, 0, 4)], within=RAGGED),
    edge(
        "the calls must stop once every row has ended",
        0.15,
        ends=[(1, 4), (1, 5, 2)],
        limit=40,
        counted=True,
        within=RAGGED,
        is_cause=False,
    ),
    edge("a translation is long", ends=(70, 3), limit=80, within=RAGGED),
    edge("there is only one row", ends=[(3,), (5,)], within=ENDS),
    edge("max_tokens is 0", ends=(2, 0), limit=0, within=LIMIT),
    when("start_id equals end_id", 0.1, ids=(2, 2)),
    when("the model generates <s> or token 0", 0.1, odd_words=True),
    edge("several tokens tie", 0.05, ties=True),
    large(level=[1000, -1000], cost=0.1),
    SECOND_CALL,
    knobs={"ids": [(1, 2), (2, 1), (0, 1), (2, 0)], "ends": None, "limit": None},
)
def test_greedy_translate(check, rng, odd_words=False, ties=False, level=0, counted=False, **knobs):
    (start_id, end_id), ends, limit = knobs.values()
    source, scripts = rng.randint(0, 20, (len(ends), 5)), rng.randint(3, 9, (len(ends), 101))
    source[:, 1], scripts[:, 0] = np.arange(len(ends)), start_id
    for script, end in zip(scripts, ends):
        if odd_words:
            script[1:3] = [9 if word == end_id else word for word in (start_id, 0)]
        script[[end + 1, end + 3]] = end_id
    model, source = reciter(rng, source, scripts, ties, level), torch.from_numpy(source)
    if not counted:
        return call(model, source, start_id, end_id, limit)

    def probe(hw):
        translations = hw.greedy_translate(model, source, start_id, end_id, limit)
        return {"result": translations, "stopped when every row had ended": model.longest < 15}

    check(probe)


def vocabulary(rng, kind):
    """Fifty words and twelve sentinels, which count down as T5's do."""
    ids = (1000 + rng.permutation(400)).tolist()
    words, sentinels = ids[:50], sorted(ids[50:62], reverse=True)
    return {
        "strings": ([f"w{n}" for n in words], [f"<{n}>" for n in sentinels]),
        "disguised": ([f"<{n}>" if n % 2 else f"<to be {n}>" for n in words], [f"gap{n}" for n in sentinels]),
        "ints": (words, sentinels),
        "word 0": ([0, *words[1:]], sentinels),
        "sentinel 0": (words, [1, 0, *range(2, 12)]),
    }[kind]


STRINGS, INTS = when("the tokens are strings", 0.35, kind="strings"), when("the tokens are ints", 0.35, kind="ints")
DISGUISED = edge("a word looks like a sentinel", kind="disguised", within=STRINGS)
ZERO = edge("a word or a sentinel is 0", kind=["word 0", "sentinel 0"])
SENTENCE = "Thank you for inviting me to your party last week".split()
CORRUPTED = "Thank you <X> me to your party <Y> week".split(), "<X> for inviting <Y> last <Z>".split()


@question("corrupt_spans")
def test_corrupt_spans_worked_example(check):
    dropped = [token in ("for", "inviting", "last") for token in SENTENCE]
    check(lambda hw: hw.corrupt_spans(SENTENCE, dropped, ["<X>", "<Y>", "<Z>"]), example=CORRUPTED)


RUNS = when("a span has several tokens", 0.5, run=[3, 2])
FIRST, LAST = when("the first token is dropped", 0.15, head="r"), when("the last token is dropped", 0.15, tail="r")
SPARE = edge("there are spare sentinels", 0.15, spare=[1, 5])
REPEATS = edge("tokens repeat", 0.15, repeats=True, within=RUNS)


@cases(
    "corrupt_spans",
    either(STRINGS, INTS),
    *(RUNS, FIRST, LAST, SPARE, REPEATS, DISGUISED, ZERO.only_within(INTS, REPEATS), SECOND_CALL),
    edge("no token is dropped", body=["....", "", ".", "..."], spare=[0, 3, 2, 1], within=SPARE),
    edge("every token is dropped", body="", run=[2, 1], tail=["r", ""]).only_within(FIRST, LAST, RUNS),
    count=3,
    knobs={"kind": None, "run": 1, "spare": 0, "repeats": False},
)
def test_corrupt_spans(rng, head="", body=[".r..x.", "..x.r.r.", ".r..x..." * 5], tail="", **knobs):
    """In a pattern, x is a dropped token and r a run of them."""
    (words, sentinels), pattern = vocabulary(rng, knobs["kind"]), (head + body + tail).replace("r", "x" * knobs["run"])
    tokens = [words[i // 2 % 2 if knobs["repeats"] else i] for i in range(len(pattern))]
    spans = len(pattern.replace(".", " ").split())
    return call(tokens, [mark == "x" for mark in pattern], sentinels[: spans + 1 + knobs["spare"]])


@question("restore_spans")
def test_restore_spans_worked_example(check):
    check(lambda hw: hw.restore_spans(*CORRUPTED, ["<X>", "<Y>", "<Z>"]), example=SENTENCE)


# Each text is a source and a target. Capitals are sentinels, and other letters are words.
SPANS = when("a span has several tokens", 0.5, text=["aAbBc AdeBfghC", "abAcBdeCf AfgBaCiijD"])
DISORDER = edge(
    "the target's sentinels are not the source's, in order",
    0.3,
    text=["aAbBc BdeAfC", "aAbBcCd CeAfgBhD", "aBbAc AdBeC", "aAbBc AdEeBfC"],
    within=SPANS,
)
MISSING = edge("the target lacks a sentinel", 0.15, text=["aAbBc AdeCfD", "aAbBcCd AeCfD", "aAb "], within=DISORDER)


@cases(
    "restore_spans",
    either(STRINGS, INTS),
    *(SPANS, DISORDER, MISSING, DISGUISED, SECOND_CALL),
    edge(ZERO.condition.text, kind=["word 0", "sentinel 0"], text="aAbBc AaBddC").only_within(INTS, SPANS),
    edge("the target repeats a sentinel", text=["aAbBc AdBeAfgC", "aAbBc AAdBeC", "aBbAc AdBeAfBg"], within=DISORDER),
    edge("no sentinel closes the last span", 0.15, text=["aAbBc AdBef", "aAb Acd"], within=SPANS),
    edge("the target has words outside every span", text=["aAbBc deAfBgC", "aAbBc AdBeCfg"]),
    edge("the target has words outside every span", text=["aAb cd"], within=MISSING),
    edge("a sentinel of the source has no word on one side", text=["AabBc AdBeC", "aABbC AcBdCeD"]),
    edge("a span is empty", text=["aAbBc ABdC", "aAbBc AdBC"]),
    edge("the source has no sentinel", text=["aba AcaB", " AaB"], within=DISORDER),
    count=3,
)
def test_restore_spans(rng, kind=None, text=["aAb AcB", "aAbBc AdBeC", "aAbBcCdDeEfFgGhHiIj AkBlCmDnEoFpGqHrIsJ"]):
    words, sentinels = vocabulary(rng, kind)
    tokens = dict(zip("abcdefghijklmnopqrs", words)) | dict(zip("ABCDEFGHIJKL", sentinels))
    return call(*([tokens[letter] for letter in side] for side in text.split(" ")), sentinels)


@question("rms_norm")
def test_rms_norm_example(check):
    x, gain = floats([1, 7]), floats([1, 2])
    check(lambda hw: hw.rms_norm(x, gain), example=[0.2, 2.8], within=1e-6)


MATRIX = when("x has two axes", 0.2, shape=[(3, 4), (4, 3), (5, 5)])
BATCH = when("x has three axes", 0.35, shape=[(2, 5, 4), (3, 2, 6), (4, 4, 4)])
RMS_EPSILON = edge(EPSILON.condition.text, 0.25, eps=[0.4, 0.7])
ZERO_VECTOR = edge("a vector is all zeros", zeros=[1, ...], eps=[0.2, None], within=RMS_EPSILON)


@cases(
    "rms_norm",
    either(BATCH, MATRIX),
    *(RMS_EPSILON, tiny(scale=1e-3, eps=None, within=RMS_EPSILON), ZERO_VECTOR),
    *(GRADIENTS, GRADIENTS.only_within(ZERO_VECTOR), FLOAT32, SECOND_CALL),
    edge("x has one axis, or four", shape=[(5,), (3, 1, 6, 12)]),
    edge("an axis has size 1", shape=[(3, 1), (1, 4)], within=MATRIX),
    edge("an axis has size 1", shape=[(2, 1, 5), (1, 3, 1)], within=BATCH),
    count=3,
)
def test_rms_norm(rng, shape=None, scale=[1, 2, 30], zeros=None, eps=None, float32=False):
    x, gain = randn(rng, *shape) + 0.5, gains(rng, shape[-1])
    x, gain[0] = scale * (x + x.sign() / 2), -gain[0]  # No vector is short by chance.
    if zeros is not None:
        x.view(-1, shape[-1])[zeros] = 0
    return float_call(x, gain, eps=eps, float32=float32)


@question("relative_buckets")
@pytest.mark.parametrize(
    ("bidirectional", "example"),
    [(True, [15, 10, 8, 7, 1, 0, 17, 23, 24, 26, 31]), (False, [31, 17, 8, 7, 1, 0, 0, 0, 0, 0, 0])],
)
def test_relative_buckets_example(check, bidirectional, example):
    offsets = torch.tensor([-500, -20, -8, -7, -1, 0, 1, 7, 8, 20, 500])
    check(lambda hw: hw.relative_buckets(offsets, bidirectional), example=example)


ONE_WAY = when("bidirectional is False", 0.5, bidirectional=False)
FAR = edge("a distance is too large for a bucket of its own", 0.5, far=True)
BEYOND = edge("a distance is max_distance or more", 0.2, beyond=True, within=FAR)
LATER = edge("an offset is above 0 and bidirectional is False", 0.2, later=True, within=ONE_WAY)
OPTIONS = edge(
    "num_buckets and max_distance are given",
    0.3,
    options=[(8, 21), (14, 40), (22, 75), (10, 29)],
    worded="num_buckets or max_distance is given",
)
MORE_OPTIONS = edge(
    OPTIONS.condition.text,
    0.3,
    options=[(14, 40), (8, 21), (10, 29), (22, 75), (4, 7), (4, 7)],
    worded=OPTIONS.condition.worded,
)
WIDE = {"options": [(48, 500), (64, 1000)], "distances": [(3, 130, 200, 450, 900), (5, 17, 41, 140, 530, 950, 1500)]}


@cases(
    "relative_buckets",
    either(when("bidirectional is True", 0.5, bidirectional=True), ONE_WAY),
    *(
        FAR,
        BEYOND,
        LATER,
        LATER.only_within(ONE_WAY, BEYOND),
        OPTIONS.only_within(FAR),
        MORE_OPTIONS.only_within(BEYOND),
    ),
    edge("max_distance is above 128", **WIDE).only_within(OPTIONS, BEYOND),
    edge("an offset is 0", zero=True),
    edge("an axis has size 1", rows=[(1,), (2, 1), ()], columns=[None, 3, 1]),
    SECOND_CALL,
    knobs={"far": False, "beyond": False, "later": False, "zero": False, "rows": [(2,), (), (2, 2)], "columns": None},
    count=3,
    exact_dtype=True,
)
def test_relative_buckets(rng, bidirectional=None, options=(), distances=(), **knobs):
    max_distance = options[1] if options else 128
    stop = max_distance + 30 * knobs["beyond"] if knobs["far"] else 8 if bidirectional else 16
    if not distances:  # Those that are left out lie on a bucket's edge.
        distances = [d for d in range(1, stop) if d not in (16, 32, 64)]
        distances += rng.randint(1000, 100_000, 3 * knobs["beyond"]).tolist()
    offsets = [-d for d in distances] + list(distances) * (bidirectional or knobs["later"]) + [0] * knobs["zero"]
    shuffled = np.array(offsets, dtype=np.int64)[rng.rand(*knobs["rows"], len(offsets)).argsort()]
    return call(torch.from_numpy(shuffled[..., : knobs["columns"]].copy()), bidirectional, *options)


def t5_sides(rng, decoder, size, scale, padding, **options):
    """x, the mask, and the keyword arguments."""
    B, S, T, D, _ = size
    x, memory = randn(rng, B, T if decoder else S, D, scale=scale), randn(rng, B, S, D) if decoder else None
    return x, real_tokens(B, S, padding), options | {"memory": memory}


T5 = either(when("it is a decoder", 0.5, decoder=True), when("it is an encoder", 0.5, decoder=False)), *ENCODING
BIASED = when("the bias is not 0", 0.35, biased=True)


@cases(
    "t5_block",
    *(*T5, BIASED, ACTIVATION, EPSILON, TINY, LONG.only_within(BIASED, PADDED), *variations(BIASED, PADDED)),
    knobs=LAYER,
)
def test_t5_block(rng, decoder=None, biased=False, everywhere=False, **knobs):
    (x, mask, options), H = t5_sides(rng, decoder, **knobs), knobs["size"][-1]
    _, T, D = x.shape
    made = float_call(x, mask, biased * randn(rng, H, T, T), block_weights(rng, D, decoder), H, **options)
    return at_real_tokens(made, mask, everywhere or decoder)


BLOCKS = when("there are several blocks", 0.4, depth=[2, 3])
BUCKETS = edge(
    "the buckets are not the default ones", 0.25, buckets=[(8, 7), (12, 11), (10, 29), (10, 29)], size=(2, 14, 13, 6, 3)
)


@cases(
    "t5_stack",
    *(
        *T5,
        BLOCKS,
        BUCKETS,
        ACTIVATION.only_within(BLOCKS),
        EPSILON.only_within(BLOCKS),
        TINY,
        *variations(BLOCKS, PADDED),
    ),
    edge("max_distance changes between calls", 0.15, buckets=(14, 9), then=31, within=BUCKETS),
    knobs=LAYER | {"size": [*SIZES[:2], (2, 15, 21, 8, 2)]},  # No distance lies on a bucket's edge.
    count=3,
)
def test_t5_stack(check, rng, decoder=None, depth=1, buckets=(32, 128), then=None, everywhere=False, **knobs):
    (x, mask, options), (*_, D, H) = t5_sides(rng, decoder, **knobs), knobs["size"]
    blocks = [block_weights(rng, D, decoder) for _ in range(depth)]
    weights = {"bias_table": randn(rng, buckets[0], H), "blocks": blocks, "final_norm": gains(rng, D)}
    if not then:
        return at_real_tokens(float_call(x, mask, weights, H, buckets[1], **options), mask, everywhere or decoder)
    memory, both = options["memory"], (buckets[1], then)
    check(lambda hw: {f"with max_distance={m}": hw.t5_stack(x, mask, weights, H, m, memory) for m in both})
