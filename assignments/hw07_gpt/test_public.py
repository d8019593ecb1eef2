"""The public tests of homework 7. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

from hwkit.testing import (
    GRADIENTS,
    SECOND_CALL,
    call,
    cases,
    either,
    empty,
    floats,
    in_float32,
    large,
    long_axis,
    randn,
    size_one,
    tiny,
    when,
    with_gradients,
)

question = pytest.mark.question
THIN = size_one()
DEEP = 1e-4  # The tolerance for whole blocks, which may be computed in float32 from end to end.


def given(**options):
    """The options that a case sets. The others are left out, so that the defaults are tested too."""
    return {name: value for name, value in options.items() if value}


def tokens(rng, V, *shape):
    """Ids that run through the vocabulary in shuffled rounds: none is missing, and long inputs have repeats."""
    count = int(np.prod(shape))
    rounds = np.concatenate([rng.permutation(V) for _ in range(0, count, V)])
    return torch.tensor(rounds[:count]).reshape(shape)


def norm_weights(rng, D):
    return 1 + randn(rng, D, scale=0.3), randn(rng, D, scale=0.5)


def network_weights(rng, D, H):
    w1, w2 = randn(rng, D, H, scale=D**-0.5), randn(rng, H, D, scale=H**-0.5)
    return w1, randn(rng, H, scale=0.5), w2, randn(rng, D, scale=0.5)


def block_weights(rng, D, H, scale):
    """`scale` shrinks what the sublayers add. In a small vector the value of epsilon matters."""
    block = dict(zip(("w1", "b1", "w2", "b2"), network_weights(rng, D, H)))
    block["w_qkv"], block["b_qkv"] = randn(rng, D, 3 * D, scale=D**-0.5), randn(rng, 3 * D, scale=0.5)
    block["w_o"], block["b_o"] = randn(rng, D, D, scale=D**-0.5), randn(rng, D, scale=0.5)
    block["gamma1"], block["beta1"] = norm_weights(rng, D)
    block["gamma2"], block["beta2"] = norm_weights(rng, D)
    return block | {key: scale * block[key] for key in ("w_o", "b_o", "w2", "b2")}


def bent(z):
    """An activation that no library has."""
    return z * torch.sigmoid(2 * z) + 0.1


def mixer(w):
    """A sublayer that is not linear, and mixes each position with those before it."""
    return lambda x: torch.sin(x.double().cumsum(dim=1) @ w)


class DeepCall(type(call())):
    """Earlier answers may return float32, which torch will not multiply by float64. Then use float32 throughout."""

    def made(self, name, hw):
        try:
            return super().made(name, hw)
        except RuntimeError as error:
            if "float" not in str(error).lower():
                raise
        return call(*in_float32(self.args), **self.kwargs).made(name, hw)


class ToyModel:
    """Its logits depend on the position and on every token so far. Like a GPT, it has a longest input.

    `offsets` are added to each token's logit, and `levels` to all the logits where that token is read.
    """

    def __init__(self, rng, V, context, offsets=0, levels=0):
        self.table, self.places = randn(rng, V, V), randn(rng, context, V)
        self.offsets, self.levels = floats(np.resize(offsets, V)), floats(np.resize(levels, (V, 1)))

    def __call__(self, ids):
        if ids.ndim != 2 or ids.shape[1] > len(self.places):
            raise ValueError("the model takes ids of shape (B, T), with T at most the context")
        waves = torch.sin(self.table[ids].cumsum(dim=1) + self.places[: ids.shape[1]])
        return 2 * waves + self.offsets + self.levels[ids]


def three_quarters(ids):
    """Over the tokens 0 and 1, gives probability 3/4 to a repeat of the current token."""
    return floats([[0.75, 0.25], [0.25, 0.75]]).log()[ids]


TO_BE = {" ": 0, "b": 1, "e": 2, "o": 3, "t": 4}
ALPHABET = "\0\t\n\r ,.019ABZ_abcdefghijz\xa0Éßé\u0301Ж字ﬁ🙂"  # In order of code point.
TEXT = {"T": [3, 5, 12, 25], "frame": "{}", "capitals": "", "signs": "", "foreign": "", "rare": 0}
SPACES = when("the text holds whitespace", 0.2, frame=[" {}\t  a\r\n", "\n\r{} "])
FOREIGN = when("some characters are not ASCII", 0.1, foreign="e\u0301éß字🙂ﬁ")
CAPITALS = when("the text holds capitals", 0.2, capitals="bBZaA", alone=True)
TEXTS = (
    *(SPACES, FOREIGN, CAPITALS, empty(T=0), long_axis(T=300), SECOND_CALL),
    when("the text holds digits or signs", 0.2, signs="9.1,0_\0", alone=True),
    FOREIGN.using(foreign="éÉЖ").only_within(CAPITALS),
    FOREIGN.using(foreign="\xa0").only_within(SPACES),
    when("the text has one character", 0.1, T=1, alone=True),
    when("the text has one character", 0.1, T=0, frame="\n", within=SPACES, alone=True),
    when(
        "there are more than 256 different characters",
        0.1,
        rare=270,
        within=FOREIGN,
        alone=True,
        worded="there are very many different characters",
    ),
)
VOCABULARIES = (
    when("the ids are not in the order of the characters", 0.4, renumbered=True),
    when("the vocabulary's entries are not in the order of the ids", 0.3, reordered=True),
)


def rare_characters(count):
    return "".join(chr(0x20000 + code) for code in range(count))


def random_text(rng, T, frame, capitals, signs, foreign, rare):
    """From three letters on, one of them repeats and they are out of order."""
    letters = "".join(rng.choice(list("abcdefghij"), T))
    letters = f"z{letters}z" if T > 1 else letters
    return frame.format(capitals + letters + signs + foreign + rare_characters(rare))


def random_vocabulary(rng, rare, renumbered, reordered):
    """The characters in the order of their ids, and the dict."""
    characters = list(ALPHABET + rare_characters(rare))
    entries = rng.permutation(len(characters)) if reordered else range(len(characters))
    if renumbered:
        rng.shuffle(characters)
    return characters, {characters[i]: int(i) for i in entries}


@question("build_vocabulary")
def test_build_vocabulary_example(check):
    check(lambda hw: hw.build_vocabulary("to be"), example=TO_BE)


@cases("build_vocabulary", *TEXTS, knobs=TEXT)
def test_build_vocabulary(rng, **text):
    return call(random_text(rng, **text))


@question("encode")
def test_encode_example(check):
    check(lambda hw: hw.encode("beet", TO_BE), example=[1, 2, 2, 4])


@cases("encode", *TEXTS, *VOCABULARIES, knobs=TEXT, exact_dtype=True)
def test_encode(rng, renumbered=False, reordered=False, **text):
    string = random_text(rng, **text)
    made = call(string, random_vocabulary(rng, text["rare"], renumbered, reordered)[1])

    def with_dtype(ids):
        """An empty result has no number to show its dtype."""
        dtype = np.asarray(ids).dtype if hasattr(ids, "dtype") else np.int64
        return {"the result": ids, "a zero of the result's dtype": np.zeros(1, dtype)}

    return made if string else made.then(with_dtype)


@question("decode")
def test_decode_example(check):
    ids = torch.tensor([1, 2, 2, 4])
    check(lambda hw: hw.decode(ids, TO_BE), example="beet")


@cases("decode", *TEXTS, *VOCABULARIES, knobs=TEXT)
def test_decode(rng, renumbered=False, reordered=False, **text):
    characters, vocabulary = random_vocabulary(rng, text["rare"], renumbered, reordered)
    places = np.fromiter(map(characters.index, random_text(rng, **text)), np.int64)
    return call(torch.tensor(places), vocabulary)


@question("embed")
def test_embed_example(check):
    ids = torch.tensor([[2, 0, 2]])
    words, places = floats([[1, 2], [3, 4], [5, 6]]), floats([[10, 0], [20, 0], [30, 0], [40, 0]])
    check(lambda hw: hw.embed(ids, words, places), example=[[[15, 6], [21, 2], [35, 6]]])


SPARE = when("P exceeds T", 0.35, spare=[1, 4])


@cases(
    "embed",
    *(SPARE, GRADIENTS, GRADIENTS.only_within(SPARE), SECOND_CALL),
    *(size_one("B", "T", "V", "D"), THIN.using({"B": 1}, {"T": 1}).only_within(SPARE)),
)
def test_embed(rng, B=[2, 3, 3, 4], T=[3, 5, 3, 9], V=[5, 8, 3, 13], D=[4, 2, 3, 6], spare=0):
    return call(tokens(rng, V, B, T), randn(rng, V, D), randn(rng, T + spare, D))


@question("layer_norm")
def test_layer_norm_example(check):
    x, gamma, beta = floats([1, 3, 5, 7]), floats([1, 1, 1, 1]), floats([0, 0, 0, 0])
    check(lambda hw: hw.layer_norm(x, gamma, beta), example=[-1.34, -0.45, 0.45, 1.34], within=0.005)


MATRIX = when("x has two axes", 0.2, leading=[(5,), (4,)])
BATCH = when("x has three axes", 0.3, leading=[(2, 3), (5, 5)])
PRECISE = when("the values must be exact, not within a few per cent", 0.35, D=[4, 5, 7], rtol=1e-5, is_cause=False)
AFFINE = when("gamma is not 1 and beta is not 0", 0.4, affine=True, worded="gamma is not 1 or beta is not 0")
EPSILON = when("eps is not small beside the variance", 0.25, eps=[0.5, 2.0, None], scale=[1, 1, 0.002])
ROWS = (0, 1e-6, 1e-3, 1, 1000)


@cases(
    "layer_norm",
    either(MATRIX, BATCH),
    *(PRECISE, AFFINE, EPSILON, SECOND_CALL.only_within(PRECISE)),
    when("x has one axis", 0.1, leading=(), within=PRECISE, alone=True),
    when("x has four axes", 0.1, leading=(2, 3, 4), within=PRECISE, alone=True),
    when("a vector is constant", 0.1, scale=0, level=[2, -0.5], within=EPSILON, alone=True),
    EPSILON.using(scale=ROWS, eps=[None, 1e-12, 0.01]).only_within(PRECISE),
    GRADIENTS.only_within(AFFINE.only_within(PRECISE)),
    GRADIENTS.only_within(EPSILON.only_within(AFFINE.only_within(PRECISE))),
    THIN.using(leading=(1,)).only_within(PRECISE.only_within(MATRIX)),
    THIN.using(leading=[(1, 1), (3, 1), (1, 3)]).only_within(PRECISE.only_within(BATCH)),
    THIN.using(D=1).only_within(EPSILON.only_within(AFFINE.only_within(PRECISE))),
)
def test_layer_norm(rng, leading=(), D=48, scale=50, level=0, affine=False, eps=None, rtol=0.03):
    """Each vector has its own mean and its own spread, which is near `scale`."""
    vectors = np.argsort(rng.rand(*leading, D)) + rng.uniform(-0.3, 0.3, (*leading, D))
    vectors = (vectors / D + rng.uniform(-1, 0.5, (*leading, 1))) * rng.uniform(2, 4, (*leading, 1))
    x = floats(level + np.resize(scale, (*leading, 1)) * vectors)
    gamma, beta = norm_weights(rng, D) if affine else (floats([1] * D), floats([0] * D))
    gamma[0] *= -1 if affine else 1
    return call(x, gamma, beta, **given(eps=eps)).within(rtol=rtol)


ACTIVATION = when("an activation is given", 0.35, activation=[torch.tanh, bent])
BIASED = when("the biases are not 0", 0.35, bias=1)


@cases(
    "feed_forward",
    *(ACTIVATION, BIASED, GRADIENTS.only_within(BIASED.only_within(ACTIVATION)), large(scale=1000), SECOND_CALL),
    *(
        size_one("B", "T", "D", "H"),
        THIN.using({"B": 1, "T": 1}, {"D": 1}, {"H": 1}).only_within(BIASED.only_within(ACTIVATION)),
    ),
)
def test_feed_forward(rng, B=[2, 3], T=[3, 2, 3, 5], D=[4, 5, 3, 6], H=[5, 4, 3, 9], activation=None, bias=0, scale=1):
    x, (w1, b1, w2, b2) = randn(rng, B, T, D), network_weights(rng, D, H)
    # Each hidden unit is clearly on at one position, and clearly off at another.
    x[0, 0], x[-1, -1], x[0, 0, 0], x[-1, -1, 0] = 0, 0, 3, -3
    w1[0] += w1[0].sign()
    if scale != 1:  # Every term is positive, so no sum loses digits.
        x, w1, w2 = scale * x.abs(), w1.abs(), w2.abs()
    return call(x, w1, bias * b1.clamp(-1, 1), w2, bias * b2, **given(activation=activation))


PLACE = either(when("norm_first is False", 0.5, norm_first=False), when("norm_first is True", 0.5, norm_first=True))
EPS = when("eps is given", 0.2, eps=[0.3, 1.5])
TINY = tiny(scale=0.003)  # So that the default of eps matters.


@cases("add_and_norm", PLACE, EPS, TINY, THIN.using(*({axis: [1, 1]} for axis in "BTD")), SECOND_CALL)
def test_add_and_norm(rng, B=[2, 3], T=[3, 2, 5], D=[5, 6, 5], norm_first=False, eps=None, scale=1):
    x, w = randn(rng, B, T, D, scale=scale), randn(rng, D, D, scale=0.3)
    return call(x, mixer(w), *norm_weights(rng, D), **given(norm_first=norm_first, eps=eps))


@cases("add_and_norm", PLACE, always=GRADIENTS)
def test_add_and_norm_gradients(check, rng, norm_first=False, mixing=[True, False]):
    """The gradient of tanh is computed from its output, which must therefore stay as it is."""
    x, w, (gamma, beta) = randn(rng, 2, 3, 6), randn(rng, 6, 6, scale=0.3), norm_weights(rng, 6)
    sublayer = mixer(w) if mixing else torch.tanh
    inputs = {"x": x, "gamma": gamma, "beta": beta} | ({"the sublayer's weights": w} if mixing else {})
    # With a copy of x, an answer that changes its argument is not charged for the gradients as well.
    check(with_gradients(rng, lambda hw: hw.add_and_norm(x.clone(), sublayer, gamma, beta, norm_first), inputs))


TWO_NORMS = when("the two layer norms have different weights", 0.35, alike=False)
BLOCK = {"B": [2, 3], "T": [3, 4, 2, 5], "D": [6, 6, 8, 8], "H": [5, 7, 3, 9], "heads": [2, 3, 2, 4], "scale": 1}
BLOCK |= {"activation": None, "eps": None}


@cases(
    "decoder_block",
    *(PLACE, ACTIVATION, EPS, TWO_NORMS, TINY, SECOND_CALL, GRADIENTS.only_within(TWO_NORMS.only_within(ACTIVATION))),
    THIN.using({"B": [1, 1]}, {"T": [1, 1]}, {"heads": [1, 1]}, {"B": 1, "T": 1}),
    knobs=BLOCK,
    rtol=DEEP,
)
def test_decoder_block(rng, B, T, D, H, heads, scale, norm_first=False, alike=True, **options):
    x, block = randn(rng, B, T, D, scale=scale), block_weights(rng, D, H, scale)
    if alike:
        block["gamma2"], block["beta2"] = block["gamma1"].clone(), block["beta1"].clone()
    return DeepCall((x, block, heads), given(norm_first=norm_first, **options))


@question("unembed")
def test_unembed_example(check):
    h, words = floats([[[1, -2]]]), floats([[1, 2], [3, 4], [5, 1]])
    check(lambda hw: hw.unembed(h, words), example=[[[-3, -5, 3]]])


@cases("unembed", GRADIENTS, large(whole=True), size_one("B", "T", "D", "V"), SECOND_CALL)
def test_unembed(rng, B=[2, 3, 3, 2], T=[3, 2, 3, 5], D=[4, 5, 3, 6], V=[7, 3, 3, 13], whole=False):
    h, words = randn(rng, B, T, D), randn(rng, V, D)
    # Whole numbers keep every sum exact, in float32 too.
    return call((100 * h).round(), (30 * words).round()) if whole else call(h, words)


BLOCKS = when("there are blocks", 0.6, depth=1)
STACKED = when("there are several blocks", 0.35, depth=[2, 3], within=BLOCKS)
ACTIVATED = ACTIVATION.only_within(BLOCKS)
DOZEN = {"depth": 12, "B": 1, "T": 2, "D": 4, "H": 3, "heads": 2}


@cases(
    "gpt_logits",
    either(when("there are no blocks", 0.1, depth=0), BLOCKS),
    *(STACKED, ACTIVATED, EPS, SPARE, TINY, SECOND_CALL.only_within(BLOCKS)),
    GRADIENTS.using(depth=2).only_within(SPARE.only_within(STACKED.only_within(ACTIVATED))),
    THIN.using({"B": 1}, {"T": 1}, {"heads": 1}, {"B": 1, "T": 1}).only_within(BLOCKS),
    when(
        "there are 12 blocks",
        0.1,
        DOZEN,
        within=EPS.only_within(STACKED.only_within(ACTIVATED)),
        alone=True,
        worded="there are many blocks",
    ),
    knobs=BLOCK,
    rtol=DEEP,
)
def test_gpt_logits(rng, B, T, D, H, heads, scale, V=[9, 7], depth=0, spare=0, **options):
    """With 9 tokens some are not in the input, and their rows of the table learn through the un-embedding alone."""
    params = dict(zip(("final_gamma", "final_beta"), norm_weights(rng, D)))
    params["token_table"] = randn(rng, V, D, scale=scale)
    params["position_table"] = randn(rng, T + spare, D, scale=scale)
    params["blocks"] = [block_weights(rng, D, H, scale) for _ in range(depth)]
    return DeepCall((tokens(rng, V, B, T), params, heads), given(**options))


@question("next_token_loss")
def test_next_token_loss_example(check):
    ids = torch.tensor([0, 0, 1, 1, 1])
    check(lambda hw: hw.next_token_loss(three_quarters, ids, [0], 3), example=0.654, within=0.0005)


WINDOWS = when("there are several windows", 0.5, starts=[(17, 0, 8), (9, 1), (2, 20, 11), (30, 1, 17, 9)])
ONE_WINDOW = when("there is only one window", 0.1, starts=[(2,), (5,), (0,)])
AT_THE_END = when("a window's last target ends the text", 0.15, tail=0)
EXTREME = large(offsets=(-998, 998), V=5, context=8, cost=0.2)
LEVELS = {"offsets": 0, "levels": (-998, 0, 998)}


@cases(
    "next_token_loss",
    *(either(ONE_WINDOW, WINDOWS), AT_THE_END, EXTREME, SECOND_CALL),
    when("windows overlap or repeat", 0.15, starts=[(3, 5, 3), (4, 7, 4, 4)], within=WINDOWS, alone=True),
    when("a target is id 0", 0.15, zero=True, alone=True),
    when("the logits of different positions lie far apart", 0.15, LEVELS, within=EXTREME, alone=True),
    when("the context is 1", 0.1, context=1, alone=True),
    when("the context is 1", 0.1, context=1, starts=(0,), within=AT_THE_END.only_within(ONE_WINDOW), alone=True),
)
def test_next_token_loss(rng, starts=(), context=[3, 4, 2, 8], V=[7, 6], tail=2, zero=False, offsets=0, levels=0):
    ids = 1 + tokens(rng, V - 1, max(starts) + context + 1 + tail)
    if zero:
        ids[starts[0] + 1] = 0
    made = call(ToyModel(rng, V, context, offsets, levels), ids, list(starts), context)
    return made.within(rtol=1e-3) if levels else made


@cases("next_token_loss", either(ONE_WINDOW, WINDOWS), always=GRADIENTS)
def test_next_token_loss_gradients(check, rng, starts=(), context=[3, 4]):
    ids, model = 1 + tokens(rng, 5, 24), ToyModel(rng, 6, context)
    inputs = {"the model's table": model.table, "the model's positions": model.places}
    check(with_gradients(rng, lambda hw: hw.next_token_loss(model, ids, list(starts), context), inputs))


@question("perplexity")
def test_perplexity_example(check):
    ids = torch.tensor([0, 0, 1, 1, 1])
    check(lambda hw: hw.perplexity(three_quarters, ids, 3), example=1.755, within=0.0005)


SEVERAL = when("there are several windows", 0.5, windows=[3, 2, 2, 4])
FULL = when("the last window is full", 0.2, missing=0)
# The exponential magnifies the rounding of a long or large sum, hence the wider tolerances.
IMPROBABLE = {"V": 23, "windows": 9, "context": 30, "rtol": 1e-4}
ONE_SURPRISE = {"V": 3, "windows": 9, "context": 22, "offsets": (998, 998, 998, 0), "surprise": True, "rtol": 1e-3}
ALWAYS_WRONG = {"V": 3, "offsets": (0, 0, 0, 60), "rtol": 1e-3}


@cases(
    "perplexity",
    either(when("there is only one window", 0.1, windows=1), SEVERAL),
    either(FULL, when("the last window is short", 0.3, missing=[1, 4, 1, 1])),
    when("the text is too improbable for a float", 0.15, IMPROBABLE, within=SEVERAL, alone=True),
    large(ONE_SURPRISE, within=SEVERAL),
    when("the perplexity is huge", 0.1, ALWAYS_WRONG, within=SEVERAL, alone=True),
    when("the context is 1", 0.1, context=1, within=FULL, alone=True),
    SECOND_CALL,
)
def test_perplexity(rng, windows=1, missing=0, context=[4, 5, 3, 6], V=[7, 6], offsets=0, surprise=False, rtol=1e-5):
    """With `offsets` the model knows one more token, which the text holds only as a surprise."""
    ids = tokens(rng, V, windows * context - missing + 1)
    if surprise:
        ids[rng.randint(1, len(ids))] = V
    return call(ToyModel(rng, V + bool(offsets), context, offsets), ids, context).within(rtol=rtol)
