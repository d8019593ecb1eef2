"""The hidden tests of homework 7."""

import pytest
import torch
from test_public import (
    ALPHABET,
    DEEP,
    ToyModel,
    bent,
    block_weights,
    by_name,
    dtype_of,
    floats,
    large_vocabulary,
    mixer,
    model_weights,
    network_weights,
    norm_weights,
    normal,
    random_text,
    run,
    shuffled_vocabulary,
    tokens,
    upstream,
    with_gradients,
)

question = pytest.mark.question
cases = pytest.mark.parametrize


def every_token(rng, V, *shape):
    """Ids that run through the vocabulary in shuffled rounds: none is missing, and long inputs have repeats."""
    count = torch.Size(shape).numel()
    rounds = [torch.from_numpy(rng.permutation(V)) for _ in range(0, count, V)]
    return torch.cat(rounds)[:count].long().reshape(shape).clone()


def both_signs(rng, B, T, D, H):
    """A network and an input for which each hidden unit is clearly on at one position, and clearly off at another."""
    x, (w1, b1, w2, b2) = normal(rng, B, T, D), network_weights(rng, D, H)
    x[0, 0], x[-1, -1] = 0, 0
    x[0, 0, 0], x[-1, -1, 0] = 3, -3
    w1[0] += w1[0].sign()
    return x, (w1, b1.clamp(-1, 1), w2, b2)


@question("build_vocabulary")
@cases("text", ["", "\n", "mississippi", "\tbB aA\r\n", "e\u0301é\u00a0🙂ﬁ\0"], ids=range(5))
def test_build_vocabulary(check, text):
    check(lambda hw: hw.build_vocabulary(text))


@question("build_vocabulary")
@cases("T", [6, 15, 250])
def test_build_vocabulary_of_random_text(check, rng, T):
    text = random_text(rng, T) + "🙂a"
    check(lambda hw: hw.build_vocabulary(text))


@question("encode")
@cases("T", [1, 2, 17, 150])
def test_encode(check, rng, T):
    text, vocabulary = random_text(rng, T), shuffled_vocabulary(rng)
    check(lambda hw: hw.encode(text, vocabulary), exact_dtype=True)


@question("encode")
def test_encode_every_character(check, rng):
    text, vocabulary = f"\n {ALPHABET}  aa\t", shuffled_vocabulary(rng)
    check(lambda hw: hw.encode(text, vocabulary), exact_dtype=True)


@question("encode")
def test_encode_takes_characters_as_they_are(check):
    text, vocabulary = "e\u0301\r\né\n\r", {"\r": 3, "é": 0, "e": 4, "\n": 1, "\u0301": 2}
    check(lambda hw: hw.encode(text, vocabulary), exact_dtype=True)


@question("encode")
def test_encode_an_empty_text(check, rng):
    vocabulary = shuffled_vocabulary(rng)
    check(lambda hw: {"ids": (ids := hw.encode("", vocabulary)), "dtype": dtype_of(ids)})


@question("encode")
def test_encode_with_a_large_vocabulary(check, rng):
    vocabulary = large_vocabulary(rng)
    text = "".join(reversed(vocabulary))
    check(lambda hw: hw.encode(text, vocabulary), exact_dtype=True)


@question("decode")
@cases("T", [0, 1, 2, 25, 150])
def test_decode(check, rng, T):
    V = len(ALPHABET)
    ids, vocabulary = every_token(rng, V, T) if T else tokens(rng, V, 0), shuffled_vocabulary(rng)
    check(lambda hw: hw.decode(ids, vocabulary))


@question("decode")
def test_decode_keeps_whitespace_and_repeats(check):
    ids, vocabulary = torch.tensor([3, 1, 0, 0, 1, 1, 2, 0, 1, 3]), {"Q": 2, " ": 1, "\n": 3, "k": 0}
    check(lambda hw: hw.decode(ids, vocabulary))
    check(lambda hw: hw.decode(ids[1:-1], vocabulary))


@question("decode")
def test_decode_with_a_large_vocabulary(check, rng):
    ids, vocabulary = every_token(rng, 300, 300), large_vocabulary(rng)
    check(lambda hw: hw.decode(ids, vocabulary))


@question("embed")
@cases(
    ("B", "T", "V", "P", "D"),
    [(3, 5, 8, 7, 4), (1, 4, 6, 9, 3), (4, 1, 3, 2, 5), (2, 6, 4, 6, 1), (1, 1, 1, 1, 2), (3, 3, 3, 3, 3)],
)
def test_embed(check, rng, B, T, V, P, D):
    ids, words, places = every_token(rng, V, B, T), normal(rng, V, D), normal(rng, P, D)
    check(lambda hw: hw.embed(ids, words, places))


@question("embed")
def test_embed_gradients(check, rng):
    ids, words, places = every_token(rng, 4, 2, 5), normal(rng, 6, 3), normal(rng, 7, 3)
    inputs = {"token_table": words, "position_table": places}
    check(with_gradients(lambda hw: hw.embed(ids, words, places), inputs, upstream(rng, 2, 5, 3)))


@question("layer_norm")
@cases(
    ("shape", "eps"),
    [((6,), 0.1), ((5, 4), 1e-5), ((3, 2, 4), 2.0), ((1, 1, 5), 0.01), ((3, 1), 1e-5), ((2, 4, 3, 6), 0.3)],
)
def test_layer_norm(check, rng, shape, eps):
    x, (gamma, beta) = 2 * normal(rng, *shape) - 1, norm_weights(rng, shape[-1])
    gamma[0] *= -1
    check(lambda hw: hw.layer_norm(x, gamma, beta, eps))


@question("layer_norm")
@cases("options", [{}, {"eps": 1e-12}], ids=["default", "tiny"])
def test_layer_norm_of_rows_on_different_scales(check, rng, options):
    scales = floats([0, 1e-6, 1e-3, 1, 1000])[:, None]
    x, (gamma, beta) = scales * (normal(rng, 5, 4, scale=0.3) + floats([3, -1, 0, 2])), norm_weights(rng, 4)
    check(lambda hw: hw.layer_norm(x, gamma, beta, **options))


@question("layer_norm")
def test_layer_norm_of_a_constant_row(check, rng):
    x, (gamma, beta) = floats([[[2] * 4, [-0.5] * 4]]), norm_weights(rng, 4)
    check(lambda hw: hw.layer_norm(x, gamma, beta))


@question("layer_norm")
def test_layer_norm_gradients(check, rng):
    x, (gamma, beta) = normal(rng, 3, 2, 6), norm_weights(rng, 6)
    inputs = {"x": x, "gamma": gamma, "beta": beta}
    check(with_gradients(lambda hw: hw.layer_norm(x, gamma, beta, 0.1), inputs, upstream(rng, 3, 2, 6)))


@question("feed_forward")
@cases(("B", "T", "D", "H"), [(3, 2, 4, 7), (1, 4, 5, 3), (2, 3, 4, 1), (3, 3, 3, 3)])
def test_feed_forward(check, rng, B, T, D, H):
    x, weights = both_signs(rng, B, T, D, H)
    check(lambda hw: hw.feed_forward(x, *weights))


@question("feed_forward")
@cases(("B", "T", "D", "H"), [(2, 4, 5, 8), (3, 1, 2, 4), (1, 1, 1, 3)])
def test_feed_forward_with_another_activation(check, rng, B, T, D, H):
    x, weights = normal(rng, B, T, D), network_weights(rng, D, H)
    check(lambda hw: hw.feed_forward(x, *weights, bent))


@question("feed_forward")
def test_feed_forward_gradients(check, rng):
    x, weights = normal(rng, 3, 2, 5), network_weights(rng, 5, 4)
    inputs = dict(zip(("x", "w1", "b1", "w2", "b2"), (x, *weights)))
    check(with_gradients(lambda hw: hw.feed_forward(x, *weights, torch.tanh), inputs, upstream(rng, 3, 2, 5)))


@question("feed_forward")
def test_feed_forward_of_large_values(check, rng):
    """Every term is positive, so no sum loses digits."""
    x, weights = normal(rng, 3, 2, 5, scale=1000).abs(), [w.abs() for w in network_weights(rng, 5, 4)]
    check(lambda hw: hw.feed_forward(x, *weights))


@question("add_and_norm")
@cases("norm_first", [False, True])
@cases(("shape", "eps"), [((2, 4, 5), 0.2), ((1, 1, 3), 1.5), ((3, 2, 1), 0.1)])
def test_add_and_norm(check, rng, shape, eps, norm_first):
    D = shape[-1]
    x, w, (gamma, beta) = normal(rng, *shape), normal(rng, D, D, scale=0.3), norm_weights(rng, D)
    check(lambda hw: hw.add_and_norm(x, mixer(w), gamma, beta, norm_first, eps))


@question("add_and_norm")
@cases("options", [{}, {"norm_first": True}], ids=["after", "before"])
def test_add_and_norm_defaults(check, rng, options):
    x, w, (gamma, beta) = normal(rng, 3, 2, 5, scale=0.003), normal(rng, 5, 5, scale=0.3), norm_weights(rng, 5)
    check(lambda hw: hw.add_and_norm(x, mixer(w), gamma, beta, **options))


@question("add_and_norm")
@cases("norm_first", [False, True])
def test_add_and_norm_gradients(check, rng, norm_first):
    x, w, (gamma, beta) = normal(rng, 3, 2, 4), normal(rng, 4, 4, scale=0.3), norm_weights(rng, 4)
    inputs, dout = {"x": x, "gamma": gamma, "beta": beta, "the sublayer's weights": w}, upstream(rng, 3, 2, 4)
    check(with_gradients(lambda hw: hw.add_and_norm(x, mixer(w), gamma, beta, norm_first, 0.2), inputs, dout))


@question("add_and_norm")
@cases("norm_first", [False, True])
def test_add_and_norm_when_autograd_needs_the_sublayers_output(check, rng, norm_first):
    """The gradient of tanh is computed from its output, which must therefore stay as it is."""
    x, (gamma, beta), dout = normal(rng, 3, 2, 4), norm_weights(rng, 4), upstream(rng, 3, 2, 4)
    check(with_gradients(lambda hw: hw.add_and_norm(x, torch.tanh, gamma, beta, norm_first, 0.2), {"x": x}, dout))


@question("decoder_block")
@cases("options", [{}, {"norm_first": True}], ids=["after", "before"])
def test_decoder_block_defaults(check, rng, options):
    x, block = normal(rng, 3, 4, 6, scale=0.003), block_weights(rng, 6, 7, scale=0.003)
    check(lambda hw: run(hw.decoder_block, x, block, 2, **options), rtol=DEEP)


@question("decoder_block")
@cases("norm_first", [False, True])
@cases(("B", "T", "D", "H", "heads"), [(1, 5, 8, 3, 4), (3, 1, 5, 4, 1)])
def test_decoder_block(check, rng, B, T, D, H, heads, norm_first):
    x, block = normal(rng, B, T, D), block_weights(rng, D, H)
    check(lambda hw: run(hw.decoder_block, x, block, heads, norm_first, bent, 0.4), rtol=DEEP)


@question("decoder_block")
@cases("norm_first", [False, True])
def test_decoder_block_gradients(check, rng, norm_first):
    x, block, dout = normal(rng, 2, 5, 6), block_weights(rng, 6, 4), upstream(rng, 2, 5, 6)
    inputs = {"x": x} | block
    check(
        with_gradients(lambda hw: run(hw.decoder_block, x, block, 3, norm_first, torch.tanh, 0.2), inputs, dout),
        rtol=DEEP,
    )


@question("decoder_block")
@cases("norm_first", [False, True])
def test_decoder_block_is_causal(observe, agree, rng, norm_first):
    """Changing later positions, or another sequence, leaves the output at a position as it was."""
    x, other, block = normal(rng, 2, 4, 6), normal(rng, 2, 4, 6), block_weights(rng, 6, 5)
    other[1, :2] = x[1, :2]
    before, after = observe(lambda hw: [run(hw.decoder_block, inputs, block, 3, norm_first) for inputs in (x, other)])
    agree(after[1, :2], before[1, :2], rtol=DEEP)


@question("unembed")
@cases(("B", "T", "D", "V"), [(3, 2, 5, 9), (1, 4, 6, 3), (2, 1, 3, 5), (2, 3, 1, 4), (1, 1, 4, 1), (3, 3, 3, 3)])
def test_unembed(check, rng, B, T, D, V):
    h, words = normal(rng, B, T, D), normal(rng, V, D)
    check(lambda hw: hw.unembed(h, words))


@question("unembed")
def test_unembed_gradients(check, rng):
    h, words = normal(rng, 3, 2, 5), normal(rng, 7, 5)
    check(with_gradients(lambda hw: hw.unembed(h, words), {"h": h, "token_table": words}, upstream(rng, 3, 2, 7)))


@question("unembed")
def test_unembed_of_large_values(check, rng):
    """Whole numbers keep every sum exact, in float32 too."""
    h, words = normal(rng, 3, 2, 5, scale=100).round(), normal(rng, 6, 5, scale=30).round()
    check(lambda hw: hw.unembed(h, words))


@question("gpt_logits")
def test_gpt_logits_defaults(check, rng):
    ids, params = every_token(rng, 9, 3, 4), model_weights(rng, 9, 5, 6, 7, depth=2, scale=0.003)
    check(lambda hw: run(hw.gpt_logits, ids, params, 2), rtol=DEEP)


@question("gpt_logits")
@cases(
    ("B", "T", "D", "heads", "depth"),
    [(3, 2, 4, 1, 0), (1, 1, 4, 2, 1), (3, 1, 6, 1, 2), (1, 5, 8, 4, 1), (2, 3, 4, 2, 4)],
)
def test_gpt_logits(check, rng, B, T, D, heads, depth):
    ids, params = every_token(rng, 7, B, T), model_weights(rng, 7, 5, D, 9, depth)
    check(lambda hw: run(hw.gpt_logits, ids, params, heads, bent, 0.4), rtol=DEEP)


@question("gpt_logits")
def test_gradients_reach_every_weight(check, rng):
    """Tokens 5 and 6 are not in the input, so their rows of the table learn through the un-embedding alone."""
    ids, params, dout = every_token(rng, 5, 2, 4), model_weights(rng, 7, 8, 6, 5, depth=2), upstream(rng, 2, 4, 7)
    check(
        with_gradients(lambda hw: run(hw.gpt_logits, ids, params, 3, torch.tanh, 0.2), by_name(params), dout), rtol=DEEP
    )


@question("gpt_logits")
def test_a_future_token_changes_nothing(observe, agree, rng):
    """Changing later tokens, or another sequence, leaves the logits at a position as they were."""
    ids, params = tokens(rng, 7, 2, 4), model_weights(rng, 7, 8, 6, 5, depth=1)
    other = (ids + 1) % 7
    other[1, :2] = ids[1, :2]
    before, after = observe(lambda hw: [run(hw.gpt_logits, inputs, params, 3) for inputs in (ids, other)])
    agree(after[1, :2], before[1, :2], rtol=DEEP)


@question("gpt_logits")
def test_the_unembedding_is_tied(observe, agree, rng):
    """Scaling the vector of a token that is not in the input scales its logits alike, and changes no others."""
    ids, params = 1 + tokens(rng, 4, 2, 3), model_weights(rng, 5, 7, 4, 6, depth=1)
    factors = floats([-2, 1, 1, 1, 1])
    scaled = params | {"token_table": factors[:, None] * params["token_table"]}
    before, after = observe(lambda hw: [run(hw.gpt_logits, ids, weights, 2) for weights in (params, scaled)])
    agree(after, before * factors.numpy(), rtol=DEEP)


@question("gpt_logits")
def test_gpt_logits_of_a_deep_model(check, rng):
    ids, params = tokens(rng, 5, 1, 2), model_weights(rng, 5, 3, 4, 2, depth=12)
    check(lambda hw: run(hw.gpt_logits, ids, params, 2, torch.tanh, 0.4), rtol=DEEP)


@question("next_token_loss")
@cases(
    ("N", "starts", "context"),
    [(15, [9, 0, 3], 5), (2, [0], 1), (8, [6, 2, 1], 1), (7, [0], 6), (11, [4, 7, 4, 4], 3), (35, [26, 2, 11, 5], 7)],
)
def test_next_token_loss(check, rng, N, starts, context):
    ids, model = every_token(rng, 7, N), ToyModel(rng, 7, context)
    check(lambda hw: hw.next_token_loss(model, ids, starts, context))


@question("next_token_loss")
def test_next_token_loss_of_extreme_logits(check, rng):
    ids, model = every_token(rng, 4, 12), ToyModel(rng, 4, 7, gap=1000)
    check(lambda hw: hw.next_token_loss(model, ids, [3, 0], 7))


@question("next_token_loss")
def test_next_token_loss_of_rows_on_different_scales(check, rng):
    ids, table = every_token(rng, 3, 9), normal(rng, 3, 3) + floats([[0], [1000], [-1000]])
    check(lambda hw: hw.next_token_loss(lambda window: table[window], ids, [0, 3], 5), rtol=1e-3)


@question("next_token_loss")
def test_next_token_loss_gradients(check, rng):
    ids, model = every_token(rng, 6, 13), ToyModel(rng, 6, 4)
    inputs = {"the model's table": model.table, "the model's positions": model.places}
    check(with_gradients(lambda hw: hw.next_token_loss(model, ids, [8, 0, 2], 4), inputs, floats(-1.3)))


@question("perplexity")
@cases(("N", "context"), [(16, 5), (15, 5), (17, 5), (9, 6), (4, 3), (2, 4), (5, 8), (7, 1)])
def test_perplexity(check, rng, N, context):
    ids, model = every_token(rng, 6, N), ToyModel(rng, 6, context)
    check(lambda hw: hw.perplexity(model, ids, context))


@question("perplexity")
def test_perplexity_of_extreme_logits(check, rng):
    """One target in 199 has a probability that underflows, and the perplexity is still an ordinary number."""
    ids, table = tokens(rng, 3, 200), normal(rng, 4, 4) + floats([1000, 1000, 1000, 0])
    ids[rng.randint(1, 200)] = 3
    check(lambda hw: hw.perplexity(lambda window: table[window], ids, 24), rtol=1e-3)


@question("perplexity")
def test_perplexity_of_an_improbable_text(check, rng):
    ids, model = every_token(rng, 23, 255), ToyModel(rng, 23, 30)
    check(lambda hw: hw.perplexity(model, ids, 30), rtol=1e-4)  # The exponential magnifies a long sum's rounding.


@question("perplexity")
def test_perplexity_of_a_model_that_is_always_wrong(check, rng):
    """The mean loss is about 60, and its exponential still fits in float32."""
    ids, table = tokens(rng, 3, 10), normal(rng, 4, 4) + floats([0, 0, 0, 60])
    check(lambda hw: hw.perplexity(lambda window: table[window], ids, 4), rtol=1e-3)
