"""The public tests of homework 7. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

question = pytest.mark.question
cases = pytest.mark.parametrize
ALPHABET = "abcXYZ 019\n\t.,_éßЖ字🙂"
DEEP = 1e-4  # The tolerance for whole blocks, which may be computed in float32 from end to end.


def normal(rng, *shape, scale=1.0):
    return torch.from_numpy(scale * rng.randn(*shape))


def tokens(rng, V, *shape):
    return torch.from_numpy(rng.randint(V, size=shape, dtype=np.int64))


def floats(values):
    return torch.tensor(values, dtype=torch.float64)


def random_text(rng, T):
    return "".join(ALPHABET[i] for i in rng.randint(len(ALPHABET), size=T))


def shuffled_vocabulary(rng):
    """The ids follow neither the order of the characters nor that of the entries."""
    order = rng.permutation(len(ALPHABET))
    return {ALPHABET[i]: (7 * place + 3) % len(ALPHABET) for place, i in enumerate(order)}


def large_vocabulary(rng):
    """More ids than a byte can hold, for the first 300 code points."""
    return {chr(code): int(number) for code, number in enumerate(rng.permutation(300))}


def norm_weights(rng, D):
    return 1 + normal(rng, D, scale=0.3), normal(rng, D, scale=0.5)


def network_weights(rng, D, H):
    w1, w2 = normal(rng, D, H, scale=D**-0.5), normal(rng, H, D, scale=H**-0.5)
    return w1, normal(rng, H, scale=0.5), w2, normal(rng, D, scale=0.5)


def block_weights(rng, D, H, scale=1.0):
    """`scale` shrinks what the sublayers add. In a small vector the value of epsilon matters."""
    block = dict(zip(("w1", "b1", "w2", "b2"), network_weights(rng, D, H)))
    block["w_qkv"], block["b_qkv"] = normal(rng, D, 3 * D, scale=D**-0.5), normal(rng, 3 * D, scale=0.5)
    block["w_o"], block["b_o"] = normal(rng, D, D, scale=D**-0.5), normal(rng, D, scale=0.5)
    block["gamma1"], block["beta1"] = norm_weights(rng, D)
    block["gamma2"], block["beta2"] = norm_weights(rng, D)
    return block | {key: scale * block[key] for key in ("w_o", "b_o", "w2", "b2")}


def model_weights(rng, V, P, D, H, depth, scale=1.0):
    params = dict(zip(("final_gamma", "final_beta"), norm_weights(rng, D)))
    params["token_table"], params["position_table"] = normal(rng, V, D, scale=scale), normal(rng, P, D, scale=scale)
    return params | {"blocks": [block_weights(rng, D, H, scale) for _ in range(depth)]}


def by_name(params):
    """Every tensor of a model, in one flat dict."""
    named = {key: value for key, value in params.items() if key != "blocks"}
    for i, block in enumerate(params["blocks"]):
        named |= {f"{key} of block {i}": value for key, value in block.items()}
    return named


def bent(z):
    """An activation that no library has."""
    return z * torch.sigmoid(2 * z) + 0.1


def mixer(w):
    """A sublayer that is not linear, and mixes each position with those before it."""
    return lambda x: torch.sin(x.double().cumsum(dim=1) @ w)


class ToyModel:
    """Its logits depend on the position and on every token so far. Like a GPT, it has a longest input."""

    def __init__(self, rng, V, context, gap=0.0):
        self.table, self.places = normal(rng, V, V), normal(rng, context, V)
        self.offsets = gap * torch.from_numpy(rng.permutation(V) % 2 - 0.5)

    def __call__(self, ids):
        if ids.ndim != 2 or ids.shape[1] > len(self.places):
            raise ValueError("the model takes ids of shape (B, T), with T at most the context")
        return 2 * torch.sin(self.table[ids].cumsum(dim=1) + self.places[: ids.shape[1]]) + self.offsets


def with_gradients(call, inputs, dout):
    """A probe for the output of `call`, and the gradient of each of `inputs`. It is zero where none arrives."""

    def probe(hw):
        for tensor in inputs.values():
            tensor.requires_grad_()
        out = call(hw)
        if torch.is_tensor(out) and out.requires_grad and out.shape == dout.shape:
            (out * dout).sum().backward()
        gradients = {f"gradient of {name}": 0 * x if x.grad is None else x.grad for name, x in inputs.items()}
        return {"output": out} | gradients

    return probe


def in_float32(value):
    if isinstance(value, dict):
        return {key: in_float32(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [in_float32(item) for item in value]
    return value.float() if torch.is_tensor(value) and value.is_floating_point() else value


def run(function, *args, **options):
    """Earlier answers may return float32, which torch will not multiply by float64. Then use float32 throughout."""
    try:
        return function(*args, **options)
    except RuntimeError as error:
        if "float" not in str(error).lower():
            raise
    return function(*in_float32(args), **options)


def upstream(rng, *shape):
    return normal(rng, *shape, scale=0.1)


def dtype_of(ids):
    return str(getattr(ids, "dtype", "int64")).removeprefix("torch.")


@question("build_vocabulary")
def test_build_vocabulary_example(check):
    check(lambda hw: hw.build_vocabulary("to be"), example={" ": 0, "b": 1, "e": 2, "o": 3, "t": 4})


@question("build_vocabulary")
@cases("text", ["banana", "", "z", "🙂ﬁ", " Zebra, zoo\tand Émile 42\n"])
def test_build_vocabulary(check, text):
    check(lambda hw: hw.build_vocabulary(text))


@question("build_vocabulary")
def test_build_vocabulary_of_a_long_text(check, rng):
    text = random_text(rng, 300)
    check(lambda hw: hw.build_vocabulary(text))


@question("encode")
def test_encode_example(check):
    vocabulary = {" ": 0, "b": 1, "e": 2, "o": 3, "t": 4}
    check(lambda hw: hw.encode("beet", vocabulary), example=[1, 2, 2, 4])


@question("encode")
@cases("text", ["c", " Xa\tb éa\n", ALPHABET * 10], ids=["one", "spaces", "long"])
def test_encode(check, rng, text):
    vocabulary = shuffled_vocabulary(rng)
    check(lambda hw: hw.encode(text, vocabulary), exact_dtype=True)


@question("encode")
def test_encode_line_endings(check):
    check(lambda hw: hw.encode("a\r\n", {"\n": 0, "\r": 1, "a": 2}))


@question("encode")
def test_encode_an_empty_text(check):
    check(lambda hw: {"ids": (ids := hw.encode("", {"a": 0})), "dtype": dtype_of(ids)})


@question("encode")
def test_encode_with_a_large_vocabulary(check, rng):
    vocabulary = large_vocabulary(rng)
    text = "".join(vocabulary)
    check(lambda hw: hw.encode(text, vocabulary), exact_dtype=True)


@question("decode")
def test_decode_example(check):
    ids, vocabulary = torch.tensor([1, 2, 2, 4]), {" ": 0, "b": 1, "e": 2, "o": 3, "t": 4}
    check(lambda hw: hw.decode(ids, vocabulary), example="beet")


@question("decode")
@cases("T", [0, 1, 9, 200])
def test_decode(check, rng, T):
    ids, vocabulary = tokens(rng, len(ALPHABET), T), shuffled_vocabulary(rng)
    check(lambda hw: hw.decode(ids, vocabulary))


@question("decode")
def test_decode_keeps_whitespace(check):
    ids, vocabulary = torch.tensor([2, 0, 2, 2, 0, 1]), {"\n": 1, " ": 2, "a": 0}
    check(lambda hw: hw.decode(ids, vocabulary))


@question("decode")
def test_decode_with_a_large_vocabulary(check, rng):
    ids, vocabulary = torch.arange(300), large_vocabulary(rng)
    check(lambda hw: hw.decode(ids, vocabulary))


@question("embed")
def test_embed_example(check):
    ids = torch.tensor([[2, 0, 2]])
    words, places = floats([[1, 2], [3, 4], [5, 6]]), floats([[10, 0], [20, 0], [30, 0], [40, 0]])
    check(lambda hw: hw.embed(ids, words, places), example=[[[15, 6], [21, 2], [35, 6]]])


@question("embed")
@cases(("B", "T", "V", "P", "D"), [(2, 5, 7, 9, 4), (1, 1, 5, 3, 2), (3, 4, 6, 4, 1), (4, 9, 13, 12, 6)])
def test_embed(check, rng, B, T, V, P, D):
    ids, words, places = tokens(rng, V, B, T), normal(rng, V, D), normal(rng, P, D)
    check(lambda hw: hw.embed(ids, words, places))


@question("embed")
def test_embed_gradients(check, rng):
    ids, words, places = torch.tensor([[0, 2, 2], [4, 0, 1]]), normal(rng, 5, 4), normal(rng, 6, 4)
    inputs = {"token_table": words, "position_table": places}
    check(with_gradients(lambda hw: hw.embed(ids, words, places), inputs, upstream(rng, 2, 3, 4)))


@question("layer_norm")
def test_layer_norm_example(check):
    x, gamma, beta = floats([1, 3, 5, 7]), floats([1, 1, 1, 1]), floats([0, 0, 0, 0])
    check(lambda hw: hw.layer_norm(x, gamma, beta), example=[-1.34, -0.45, 0.45, 1.34], within=0.005)


@question("layer_norm")
@cases(("shape", "eps"), [((3, 4), 1e-5), ((2, 3, 4), 0.5), ((1, 3, 1), 1e-5), ((2, 3, 5, 7), 0.01)])
def test_layer_norm(check, rng, shape, eps):
    x, (gamma, beta) = normal(rng, *shape) + 1, norm_weights(rng, shape[-1])
    check(lambda hw: hw.layer_norm(x, gamma, beta, eps))


@question("layer_norm")
def test_layer_norm_of_constant_and_nearly_constant_rows(check, rng):
    x, (gamma, beta) = floats([[0.25] * 4, [0.011, 0.008, 0.013, 0.009]]), norm_weights(rng, 4)
    check(lambda hw: hw.layer_norm(x, gamma, beta))


@question("layer_norm")
def test_layer_norm_gradients(check, rng):
    x, (gamma, beta) = normal(rng, 2, 3, 5), norm_weights(rng, 5)
    inputs = {"x": x, "gamma": gamma, "beta": beta}
    check(with_gradients(lambda hw: hw.layer_norm(x, gamma, beta), inputs, upstream(rng, 2, 3, 5)))


@question("feed_forward")
@cases(("B", "T", "D", "H"), [(2, 3, 4, 5), (1, 1, 3, 6), (3, 2, 1, 4), (2, 5, 6, 9)])
def test_feed_forward(check, rng, B, T, D, H):
    x, weights = normal(rng, B, T, D), network_weights(rng, D, H)
    check(lambda hw: hw.feed_forward(x, *weights))


@question("feed_forward")
def test_feed_forward_with_another_activation(check, rng):
    x, weights = normal(rng, 2, 3, 5), network_weights(rng, 5, 4)
    check(lambda hw: hw.feed_forward(x, *weights, torch.tanh))


@question("feed_forward")
def test_feed_forward_gradients(check, rng):
    x, weights = normal(rng, 2, 3, 4), network_weights(rng, 4, 5)
    inputs = dict(zip(("x", "w1", "b1", "w2", "b2"), (x, *weights)))
    check(with_gradients(lambda hw: hw.feed_forward(x, *weights, bent), inputs, upstream(rng, 2, 3, 4)))


@question("feed_forward")
def test_feed_forward_of_large_values(check, rng):
    """Every term is positive, so no sum loses digits."""
    x, weights = normal(rng, 2, 3, 4, scale=1000).abs(), [w.abs() for w in network_weights(rng, 4, 5)]
    check(lambda hw: hw.feed_forward(x, *weights))


@question("add_and_norm")
@cases("norm_first", [False, True])
@cases(("shape", "eps"), [((3, 5, 6), 1e-5), ((1, 1, 4), 0.5)])
def test_add_and_norm(check, rng, shape, eps, norm_first):
    D = shape[-1]
    x, w, (gamma, beta) = normal(rng, *shape), normal(rng, D, D, scale=0.3), norm_weights(rng, D)
    check(lambda hw: hw.add_and_norm(x, mixer(w), gamma, beta, norm_first, eps))


@question("add_and_norm")
def test_add_and_norm_defaults(check, rng):
    x, w, (gamma, beta) = normal(rng, 2, 3, 4, scale=0.003), normal(rng, 4, 4, scale=0.3), norm_weights(rng, 4)
    check(lambda hw: hw.add_and_norm(x, mixer(w), gamma, beta))


@question("add_and_norm")
@cases("norm_first", [False, True])
def test_add_and_norm_gradients(check, rng, norm_first):
    x, w, (gamma, beta) = normal(rng, 2, 3, 5), normal(rng, 5, 5, scale=0.3), norm_weights(rng, 5)
    inputs, dout = {"x": x, "gamma": gamma, "beta": beta, "the sublayer's weights": w}, upstream(rng, 2, 3, 5)
    check(with_gradients(lambda hw: hw.add_and_norm(x, mixer(w), gamma, beta, norm_first), inputs, dout))


@question("add_and_norm")
@cases("norm_first", [False, True])
def test_add_and_norm_when_autograd_needs_the_sublayers_output(check, rng, norm_first):
    """The gradient of tanh is computed from its output, which must therefore stay as it is."""
    x, (gamma, beta), dout = normal(rng, 2, 3, 4), norm_weights(rng, 4), upstream(rng, 2, 3, 4)
    check(with_gradients(lambda hw: hw.add_and_norm(x, torch.tanh, gamma, beta, norm_first, 0.2), {"x": x}, dout))


@question("decoder_block")
def test_decoder_block_defaults(check, rng):
    x, block = normal(rng, 2, 5, 6, scale=0.003), block_weights(rng, 6, 7, scale=0.003)
    check(lambda hw: run(hw.decoder_block, x, block, 3), rtol=DEEP)


@question("decoder_block")
@cases(
    ("B", "T", "D", "H", "heads", "norm_first"), [(2, 3, 4, 5, 1, False), (1, 1, 4, 3, 2, True), (2, 5, 8, 9, 4, True)]
)
def test_decoder_block(check, rng, B, T, D, H, heads, norm_first):
    x, block = normal(rng, B, T, D), block_weights(rng, D, H)
    check(lambda hw: run(hw.decoder_block, x, block, heads, norm_first, torch.tanh, 0.3), rtol=DEEP)


@question("decoder_block")
@cases("norm_first", [False, True])
def test_decoder_block_gradients(check, rng, norm_first):
    x, block, dout = normal(rng, 2, 4, 6), block_weights(rng, 6, 5), upstream(rng, 2, 4, 6)
    check(
        with_gradients(lambda hw: run(hw.decoder_block, x, block, 3, norm_first, bent), {"x": x} | block, dout),
        rtol=DEEP,
    )


@question("decoder_block")
def test_decoder_block_is_causal(observe, agree, rng):
    """Changing later positions leaves the output at earlier positions as it was."""
    x, block = normal(rng, 2, 5, 4), block_weights(rng, 4, 3)
    other = torch.cat([x[:, :3], normal(rng, 2, 2, 4)], dim=1)
    before, after = observe(lambda hw: [run(hw.decoder_block, inputs, block, 2) for inputs in (x, other)])
    agree(after[:, :3], before[:, :3], rtol=DEEP)


@question("unembed")
def test_unembed_example(check):
    h, words = floats([[[1, -2]]]), floats([[1, 2], [3, 4], [5, 1]])
    check(lambda hw: hw.unembed(h, words), example=[[[-3, -5, 3]]])


@question("unembed")
@cases(("B", "T", "D", "V"), [(2, 3, 4, 7), (1, 2, 5, 3), (3, 1, 1, 4), (2, 5, 6, 13), (2, 3, 4, 4)])
def test_unembed(check, rng, B, T, D, V):
    h, words = normal(rng, B, T, D), normal(rng, V, D)
    check(lambda hw: hw.unembed(h, words))


@question("unembed")
def test_unembed_gradients(check, rng):
    h, words = normal(rng, 2, 3, 4), normal(rng, 5, 4)
    check(with_gradients(lambda hw: hw.unembed(h, words), {"h": h, "token_table": words}, upstream(rng, 2, 3, 5)))


@question("unembed")
def test_unembed_of_large_values(check, rng):
    """Whole numbers keep every sum exact, in float32 too."""
    h, words = normal(rng, 2, 3, 4, scale=100).round(), normal(rng, 5, 4, scale=30).round()
    check(lambda hw: hw.unembed(h, words))


@question("gpt_logits")
def test_gpt_logits_defaults(check, rng):
    ids, params = tokens(rng, 11, 2, 5), model_weights(rng, 11, 8, 6, 7, depth=1, scale=0.003)
    check(lambda hw: run(hw.gpt_logits, ids, params, 3), rtol=DEEP)


@question("gpt_logits")
@cases(("B", "T", "heads", "depth"), [(2, 3, 1, 0), (1, 1, 3, 1), (2, 4, 2, 3)])
def test_gpt_logits(check, rng, B, T, heads, depth):
    ids, params = tokens(rng, 9, B, T), model_weights(rng, 9, 4, 6, 7, depth)
    check(lambda hw: run(hw.gpt_logits, ids, params, heads, torch.tanh, 0.3), rtol=DEEP)


@question("gpt_logits")
def test_gpt_logits_gradients(check, rng):
    ids, params = tokens(rng, 7, 2, 4), model_weights(rng, 7, 8, 6, 5, depth=2)
    check(
        with_gradients(lambda hw: run(hw.gpt_logits, ids, params, 3, bent), by_name(params), upstream(rng, 2, 4, 7)),
        rtol=DEEP,
    )


@question("gpt_logits")
def test_a_future_token_changes_nothing(observe, agree, rng):
    """Changing the last token leaves the logits at all earlier positions as they were."""
    ids, other = torch.tensor([[3, 1, 4, 1, 5]]), torch.tensor([[3, 1, 4, 1, 2]])
    params = model_weights(rng, 7, 8, 6, 4, depth=2)
    before, after = observe(lambda hw: [run(hw.gpt_logits, inputs, params, 3) for inputs in (ids, other)])
    agree(after[:, :-1], before[:, :-1], rtol=DEEP)


@question("gpt_logits")
def test_gradients_reach_every_weight(observe, rng):
    """Every weight of the model gets a gradient that is not zero."""
    ids, params = tokens(rng, 7, 2, 3), model_weights(rng, 7, 8, 4, 5, depth=2)
    probe = with_gradients(lambda hw: run(hw.gpt_logits, ids, params, 2, bent), by_name(params), upstream(rng, 2, 3, 7))
    zero = [name for name, value in observe(probe).items() if not value.any()]
    assert not zero, f"These are zero: {', '.join(zero)}."


@question("gpt_logits")
def test_the_unembedding_is_tied(observe, agree, rng):
    """Doubling the vector of a token that is not in the input doubles its logits, and changes no others."""
    ids, params = torch.tensor([[3, 1, 2], [0, 3, 1]]), model_weights(rng, 5, 8, 6, 4, depth=1)
    factors = floats([1, 1, 1, 1, 2])
    doubled = params | {"token_table": factors[:, None] * params["token_table"]}
    before, after = observe(lambda hw: [run(hw.gpt_logits, ids, weights, 3) for weights in (params, doubled)])
    agree(after, before * factors.numpy(), rtol=DEEP)


def three_quarters(ids):
    """Over the tokens 0 and 1, gives probability 3/4 to a repeat of the current token."""
    return floats([[0.75, 0.25], [0.25, 0.75]]).log()[ids]


@question("gpt_logits")
def test_gpt_logits_of_a_deep_model(check, rng):
    ids, params = tokens(rng, 5, 1, 2), model_weights(rng, 5, 3, 4, 3, depth=12)
    check(lambda hw: run(hw.gpt_logits, ids, params, 2, torch.tanh, 0.4), rtol=DEEP)


@question("next_token_loss")
def test_next_token_loss_example(check):
    ids = torch.tensor([0, 0, 1, 1, 1])
    check(lambda hw: hw.next_token_loss(three_quarters, ids, [0], 3), example=0.654, within=0.0005)


@question("next_token_loss")
@cases(("N", "starts", "context"), [(12, [7, 0, 2], 4), (2, [0], 1), (9, [3, 5, 3], 2), (40, [30, 1, 17, 4, 9], 8)])
def test_next_token_loss(check, rng, N, starts, context):
    ids, model = tokens(rng, 7, N), ToyModel(rng, 7, context)
    check(lambda hw: hw.next_token_loss(model, ids, starts, context))


@question("next_token_loss")
def test_next_token_loss_of_extreme_logits(check, rng):
    ids, model = torch.tensor([0, 1, 2, 3, 4, 0, 2]), ToyModel(rng, 5, 4, gap=1000)
    check(lambda hw: hw.next_token_loss(model, ids, [0, 2], 4))


@question("next_token_loss")
def test_next_token_loss_of_rows_on_different_scales(check, rng):
    ids, table = torch.tensor([0, 1, 2, 2, 0]), normal(rng, 3, 3) + floats([[-1000], [0], [1000]])
    check(lambda hw: hw.next_token_loss(lambda window: table[window], ids, [0], 4), rtol=1e-3)


@question("next_token_loss")
def test_next_token_loss_gradients(check, rng):
    ids, model = tokens(rng, 5, 10), ToyModel(rng, 5, 3)
    inputs = {"the model's weights": model.table}
    check(with_gradients(lambda hw: hw.next_token_loss(model, ids, [6, 1], 3), inputs, floats(0.7)))


@question("perplexity")
def test_perplexity_example(check):
    ids = torch.tensor([0, 0, 1, 1, 1])
    check(lambda hw: hw.perplexity(three_quarters, ids, 3), example=1.755, within=0.0005)


@question("perplexity")
@cases(("N", "context"), [(13, 4), (12, 4), (10, 4), (2, 1), (4, 9)])
def test_perplexity(check, rng, N, context):
    ids, model = tokens(rng, 7, N), ToyModel(rng, 7, context)
    check(lambda hw: hw.perplexity(model, ids, context))


@question("perplexity")
def test_perplexity_of_an_improbable_text(check, rng):
    ids, model = tokens(rng, 23, 260), ToyModel(rng, 23, 32)
    check(lambda hw: hw.perplexity(model, ids, 32), rtol=1e-4)  # The exponential magnifies a long sum's rounding.


@question("perplexity")
def test_perplexity_of_extreme_logits(check, rng):
    ids, table = tokens(rng, 2, 180), normal(rng, 3, 3) + floats([1000, 1000, 0])
    ids[77] = 2
    check(lambda hw: hw.perplexity(lambda window: table[window], ids, 20), rtol=1e-3)


@question("perplexity")
def test_perplexity_of_a_model_that_is_always_wrong(check, rng):
    """The mean loss is about 60, and its exponential still fits in float32."""
    ids, table = tokens(rng, 3, 8), normal(rng, 4, 4) + floats([0, 0, 0, 60])
    check(lambda hw: hw.perplexity(lambda window: table[window], ids, 3), rtol=1e-3)
