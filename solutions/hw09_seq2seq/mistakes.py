"""Classic wrong answers to homework 9, model-written, each with the sentence that a student is shown."""

import torch
from torch import nn

from autograder.catalog import banned, edit, mistake, reference

edit(
    "teacher_forcing",
    "end_after_padding",
    {"end_id, *padding": "*padding, end_id"},
    "<e> comes after the padding. It belongs right after each row's own last token.",
    cost=0.4,
)
edit(
    "teacher_forcing",
    "end_in_inputs",
    {"[start_id, *sequence, *padding]": "[start_id, *sequence, end_id, *padding][:-1]"},
    "the shorter rows of the inputs hold an <e>. It belongs in the targets alone.",
    cost=0.4,
)
edit("teacher_forcing", "zero_padding", {"[pad_id]": "[0]"}, "the rows are padded with 0, whatever pad_id is.")
edit(
    "teacher_forcing",
    "not_shifted",
    {"[*sequence, end_id, *padding]": "[start_id, *sequence, *padding]"},
    "the targets equal the inputs, so the decoder would learn to copy what it reads.",
    cost=0.6,
)
edit(
    "teacher_forcing",
    "floats",
    {"torch.tensor(inputs), torch.tensor(targets)": "torch.Tensor(inputs), torch.Tensor(targets)"},
    "the tensors hold floats. Token ids are used as indices, so they must be int64.",
)
edit(
    "teacher_forcing",
    "appends_in_place",
    {"targets.append([*sequence, end_id, *padding])": "sequence.append(end_id); targets.append(sequence + padding)"},
    "<e> is appended to the caller's own lists. Build new ones.",
)

edit(
    "encoder_layer",
    "no_mask",
    {"num_heads, real_keys)": "num_heads)"},
    "attention gets no mask, so real tokens read the padding.",
    cost=0.4,
)
edit(
    "encoder_layer",
    "causal",
    {"source_mask[:, None]": "source_mask[:, None] & _causal_mask(x.shape[1])"},
    "the mask is causal. An encoder reads in both directions.",
    cost=0.5,
)
edit(
    "encoder_layer",
    "inverted_mask",
    {"source_mask[:, None]": "~source_mask[:, None]"},
    "the mask is inverted. For the given attention, True means may attend.",
)
edit(
    "encoder_layer",
    "hides_queries",
    {"source_mask[:, None]": "source_mask[:, :, None]"},
    "the mask lies along the queries. Padding is hidden as a key, and the keys are the last axis.",
    cost=0.4,
)
edit(
    "encoder_layer",
    "stale_residual",
    {"x = layer_norm(": "h = layer_norm(", "_feed_forward(x,": "_feed_forward(h,"},
    "the feed-forward output is added to the layer's input, not to the result of the first sublayer.",
    cost=0.4,
)
edit(
    "encoder_layer",
    "always_relu",
    {'"], activation)': '"], torch.relu)'},
    "ReLU is used whatever the activation argument is.",
)


@mistake("encoder_layer", "each norm comes before its sublayer, as in GPT-2. Here it comes after the sum.", cost=0.5)
def norm_first(x, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    h = reference.layer_norm(x, weights["norm1"], eps)
    x = x + reference.attention(h, h, weights["self_attention"], num_heads, source_mask[:, None])
    return x + reference._feed_forward(
        reference.layer_norm(x, weights["norm2"], eps), weights["feed_forward"], activation
    )


@banned("encoder_layer")
def with_torch_encoder(x, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    return nn.TransformerEncoderLayer(x.shape[-1], num_heads, 4, batch_first=True, dtype=x.dtype)(x)


edit(
    "decoder_layer",
    "sees_the_future",
    {"num_heads, past)": "num_heads)"},
    "self-attention has no causal mask, so a position can read the token that it should predict.",
    cost=0.5,
)
edit(
    "decoder_layer",
    "mask_off_by_one",
    {"_causal_mask(y.shape[1])": "_causal_mask(y.shape[1]).tril(-1)"},
    "the causal mask hides the diagonal. A position may see itself.",
)
edit(
    "decoder_layer",
    "mask_transposed",
    {"_causal_mask(y.shape[1])": "_causal_mask(y.shape[1]).T"},
    "the causal mask is the wrong triangle, so it shows the future and hides the past.",
    cost=0.5,
)
edit(
    "decoder_layer",
    "reads_padding",
    {"num_heads, real_keys)": "num_heads)"},
    "cross-attention gets no mask, so it reads the source's padding.",
    cost=0.4,
)
edit(
    "decoder_layer",
    "causal_cross_attention",
    {"source_mask[:, None]": "source_mask[:, None].expand(-1, y.shape[1], -1).tril()"},
    "cross-attention is causal too. The whole source is known from the start.",
    cost=0.5,
)
edit(
    "decoder_layer",
    "shared_weights",
    {'"cross_attention"], num': '"self_attention"], num'},
    "cross-attention uses the weights of self-attention.",
    cost=0.4,
)
edit(
    "decoder_layer",
    "detached_memory",
    {"attention(y, memory,": "attention(y, memory.detach(),"},
    "no gradient reaches the memory, so the encoder would never learn.",
)


@banned("decoder_layer")
def with_torch_decoder(y, memory, source_mask, weights, num_heads, activation=torch.relu, eps=1e-5):
    return nn.TransformerDecoderLayer(y.shape[-1], num_heads, 4, batch_first=True, dtype=y.dtype)(y, memory)


edit(
    "encoder_decoder",
    "unscaled",
    {" * math.sqrt(table.shape[1])": ""},
    "the embeddings are not multiplied by the square root of D.",
)
edit(
    "encoder_decoder",
    "positions_scaled",
    {"[: tokens.shape[1]]": "[: tokens.shape[1]] * math.sqrt(table.shape[1])"},
    "the positions are scaled along with the embeddings. Scale first, then add.",
)
edit(
    "encoder_decoder",
    "pad_is_zero",
    {"source != pad_id": "source != 0"},
    "token 0 is taken for padding, whatever pad_id is.",
)
edit(
    "encoder_decoder",
    "decoder_reads_padding",
    {"y, memory, source_mask,": "y, memory, torch.ones_like(source_mask),"},
    "the decoder layers are not told where the source is padded.",
    cost=0.4,
)
edit(
    "encoder_decoder",
    "last_layer_only",
    {"encoder_layer(memory,": 'encoder_layer(embed(source, weights["source_embedding"]),'},
    "every encoder layer reads the embeddings. Each should read the output of the one before.",
    cost=0.4,
)
edit(
    "encoder_decoder",
    "probabilities",
    {'y @ weights["target_embedding"].T': '(y @ weights["target_embedding"].T).softmax(-1)'},
    "these are probabilities. Return the logits, and leave the softmax to the loss.",
)


@banned("encoder_decoder")
def with_torch_transformer(source, inputs, weights, num_heads, pad_id):
    x, y = weights["source_embedding"][source], weights["target_embedding"][inputs]
    return nn.Transformer(x.shape[-1], num_heads, 1, 1, 4, batch_first=True, dtype=x.dtype)(x, y)


edit(
    "sequence_loss",
    "counts_padding",
    {"[targets != pad_id]": ""},
    "the padded positions count towards the loss.",
    cost=0.4,
)
edit(
    "sequence_loss",
    "divides_by_all",
    {".mean()": ".sum() / targets.numel()"},
    "padding is left out of the sum but not out of the count that divides it.",
    cost=0.4,
)
edit(
    "sequence_loss",
    "mean_of_rows",
    {"of_targets[targets != pad_id]": "((of_targets * (targets != pad_id)).sum(1) / (targets != pad_id).sum(1))"},
    "each row is averaged by itself first, so a token of a short row weighs more than one of a long row.",
    cost=0.4,
)
edit("sequence_loss", "summed", {".mean()": ".sum()"}, "the tokens' losses are summed, not averaged.")
edit("sequence_loss", "not_negated", {"return -": "return "}, "this is the log-likelihood itself, not its negative.")
edit("sequence_loss", "pad_is_zero", {"!= pad_id": "!= 0"}, "token 0 is taken for padding, whatever pad_id is.")
edit(
    "sequence_loss",
    "log_of_softmax",
    {"log_softmax(dim=-1)": "softmax(dim=-1).log()"},
    "the loss is not finite for logits that lie far apart. Stay with logarithms throughout.",
)


@banned("sequence_loss")
def with_cross_entropy(logits, targets, pad_id):
    return nn.CrossEntropyLoss(ignore_index=pad_id)(logits.mT, targets)


edit(
    "greedy_translate",
    "first_position",
    {"inputs)[:, -1]": "inputs)[:, 0]"},
    "the next token is read from the first position's logits, not from the last.",
    cost=0.5,
)
edit(
    "greedy_translate",
    "last_token_only",
    {"model(source, inputs)[": "model(source, inputs[:, -1:])["},
    "the model gets only the newest token. It keeps no state, so it needs the whole prefix.",
    cost=0.5,
)
edit(
    "greedy_translate",
    "first_end_stops_all",
    {"ended.all()": "ended.any()"},
    "the whole batch stops as soon as one row ends.",
)
edit(
    "greedy_translate",
    "end_not_remembered",
    {"ended |=": "ended ="},
    "the model is still called after every row has ended. Rows end at different steps, so remember which have.",
)
edit(
    "greedy_translate",
    "keeps_end",
    {"row.index(end_id)]": "row.index(end_id) + 1]"},
    "the closing <e> is kept. This function leaves it out.",
)
edit(
    "greedy_translate",
    "start_counts",
    {"range(max_tokens)": "range(max_tokens - 1)"},
    "the limit is reached one token early. The opening <s> does not count towards it.",
)
edit(
    "greedy_translate",
    "exponentiated",
    {".argmax(dim=-1)": ".exp().argmax(dim=-1)"},
    "the wrong token wins when the logits are far from 0. Compare the logits themselves, not their exponentials.",
)
edit(
    "greedy_translate",
    "highest_id",
    {".argmax(dim=-1)": ".argsort(dim=-1, stable=True)[:, -1]"},
    "the highest id wins a tie; it should be the lowest.",
)

edit(
    "corrupt_spans",
    "sentinel_per_token",
    {" and not in_span": "", "iter(sentinels)": "iter(sentinels * len(tokens) + sentinels)"},
    "each dropped token gets a sentinel. Neighbouring ones form one span, and share one.",
    cost=0.5,
)
edit(
    "corrupt_spans",
    "no_closing_sentinel",
    {"[*target, next(unused)]": "target"},
    "the target lacks its closing sentinel.",
)
edit(
    "corrupt_spans",
    "closes_with_the_last",
    {"[*target, next(unused)]": "[*target, sentinels[-1]]"},
    "the target closes with the list's last sentinel, not with the first unused one.",
)
edit(
    "corrupt_spans",
    "wraps_round",
    {"iter(sentinels), False": "iter(sentinels), dropped[-1:] == [True]"},
    "a span at the very start is missed when the last token is dropped too. Index -1 is the end of a list.",
)
edit(
    "corrupt_spans",
    "pops_sentinels",
    {"sentinel = next(unused)": "sentinel = sentinels.pop(0)"},
    "the sentinels are removed from the caller's list as they are used.",
)

edit(
    "restore_spans",
    "last_occurrence",
    {"spans.setdefault(token, span)": "spans[token] = span"},
    "a repeated sentinel's later span replaces the first one.",
)
edit(
    "restore_spans",
    "keeps_unanswered",
    {"spans.get(token, [])": "spans.get(token, [token])"},
    "a sentinel that the target lacks stays in the text.",
)
edit(
    "restore_spans",
    "first_token_only",
    {"spans.get(token, [])": "spans.get(token, [])[:1]"},
    "only the first token of each span is put back.",
    cost=0.5,
)
edit(
    "restore_spans",
    "by_order",
    {
        "spans.setdefault(token, span)": "spans[len(spans)] = span",
        "spans.get(token, [])": "spans.get(sentinels.index(token), [])",
    },
    "spans are matched by their order in the target, not by their sentinels.",
)
edit(
    "restore_spans",
    "loses_the_open_span",
    {"    text: list[Token] = []": "    span.clear()\n    text = []"},
    "the last span is lost when no sentinel closes it.",
)

edit(
    "rms_norm",
    "centred",
    {"    mean_square =": "    x = x - x.mean(-1, keepdim=True)\n    mean_square ="},
    "the mean is subtracted, as in layer norm. RMS norm only rescales.",
    cost=0.4,
)
edit(
    "rms_norm",
    "eps_outside",
    {"mean_square + eps)": "mean_square).add(eps)"},
    "epsilon is added after the square root; it belongs under it.",
)
edit("rms_norm", "summed", {".mean(": ".sum("}, "the squares are summed, not averaged.")
edit(
    "rms_norm",
    "one_divisor",
    {"dim=-1, keepdim=True": ""},
    "the mean is over the whole tensor. Each vector has its own, over the last axis.",
    cost=0.5,
)
edit(
    "rms_norm",
    "sample_mean",
    {"mean(dim=-1, keepdim=True)": "sum(dim=-1, keepdim=True) / (x.shape[-1] - 1)"},
    "the sum of the squares is divided by D - 1; a mean divides by D.",
)


@banned("rms_norm")
def with_torch_rms_norm(x, gain, eps=1e-6):
    return nn.functional.rms_norm(x, gain.shape, gain, eps)


edit(
    "relative_buckets",
    "mirrored",
    {"    if bidirectional:": "    offsets = -offsets\n    if bidirectional:"},
    "the directions are swapped. A positive offset is a key that comes after the query.",
)
edit(
    "relative_buckets",
    "zero_is_later",
    {"offsets > 0": "offsets >= 0"},
    "offset 0 is put with the later keys. Its bucket is 0.",
)
edit(
    "relative_buckets",
    "rounded",
    {"(n - e)).long()": "(n - e)).round().long()"},
    "the logarithmic part is rounded to the nearest whole number; it should be rounded down.",
)
edit(
    "relative_buckets",
    "no_cap",
    {".clamp(max=n - 1)": ""},
    "nothing caps the bucket, so far offsets run past the last one.",
)
edit(
    "relative_buckets",
    "capped_at_the_default",
    {"distance.clamp(min=e)": "distance.clamp(min=e, max=128)"},
    "distances are capped at 128, whatever max_distance is.",
)
edit(
    "relative_buckets",
    "future_by_distance",
    {"(-offsets).clamp(min=0)": "offsets.abs()"},
    "in the decoder a later key gets the bucket of its distance; it counts as distance 0.",
)
edit(
    "relative_buckets",
    "always_halved",
    {"        n = num_buckets\n": "        n = num_buckets // 2\n"},
    "the decoder uses only half of the buckets. With one direction, it has them all.",
)

edit(
    "t5_block",
    "scaled",
    {"bias, scaled=False": "bias", "real_keys, scaled=False": "real_keys"},
    "the attention scores are divided by the root of the head's width. T5 leaves them unscaled.",
)
edit(
    "t5_block",
    "cross_scaled",
    {"real_keys, scaled=False": "real_keys"},
    "the scores of cross-attention are still scaled. T5 scales neither attention.",
)
edit("t5_block", "no_bias", {"visible, bias,": "visible,"}, "the position bias never reaches self-attention.", cost=0.4)
edit(
    "t5_block",
    "normed_residual",
    {
        "x = x + attention(normed, normed": "x = normed + attention(normed, normed",
        "x = x + attention(normed, memory": "x = normed + attention(normed, memory",
        "return x +": "return normed +",
    },
    "each sublayer's output is added to the normed copy, not to the input from before the norm.",
    cost=0.5,
)
edit(
    "t5_block",
    "normed_memory",
    {"attention(normed, memory,": 'attention(normed, rms_norm(memory, weights["cross_norm"], eps),'},
    "the memory is normed too. Only the queries' side is.",
)
edit(
    "t5_block",
    "sees_the_future",
    {"_causal_mask(x.shape[1])": "None"},
    "the decoder block has no causal mask. The bias does not hide the future.",
    cost=0.5,
)
edit(
    "t5_block",
    "encoder_reads_padding",
    {"visible = real_keys": "visible = None"},
    "the encoder block's self-attention gets no mask, so real tokens read the padding.",
    cost=0.4,
)

edit(
    "t5_stack",
    "query_minus_key",
    {"positions - positions[:, None]": "positions[:, None] - positions"},
    "the bias is transposed. An offset is the key's position minus the query's, and the keys are the last axis.",
)
edit(
    "t5_stack",
    "always_bidirectional",
    {"offsets, memory is None": "offsets, True"},
    "the decoder uses bidirectional buckets.",
)
edit(
    "t5_stack",
    "reshaped",
    {".permute(2, 0, 1)": ".reshape(num_heads, *buckets.shape)"},
    "the bias is reshaped to (H, T, T), which mixes heads with positions. Its axes must be reordered.",
    cost=0.4,
)
edit(
    "t5_stack",
    "first_block_only",
    {"memory, activation, eps)\n": "memory, activation, eps)\n        bias = 0 * bias\n"},
    "only the first block gets the bias. They all share it.",
    cost=0.4,
)
edit(
    "t5_stack",
    "no_final_norm",
    {'rms_norm(x, weights["final_norm"], eps)': "x"},
    "the norm after the last block is missing.",
)
edit(
    "t5_stack",
    "default_distance",
    {"len(table), max_distance)": "len(table))"},
    "the buckets use a max_distance of 128, whatever is passed in.",
)


@banned("t5_stack")
def with_transformers(x, source_mask, weights, num_heads, max_distance, memory=None, activation=torch.relu, eps=1e-6):
    from transformers import T5Config, T5EncoderModel

    return T5EncoderModel(T5Config(d_model=x.shape[-1]))(inputs_embeds=x)


FIXED_MASK = "a long target fails. Is the causal mask cut from one of a fixed size?"
edit(
    "decoder_layer",
    "fixed_mask",
    {"_causal_mask(y.shape[1])": "_causal_mask(64)[: y.shape[1], : y.shape[1]]"},
    FIXED_MASK,
)
edit("t5_block", "fixed_mask", {"_causal_mask(x.shape[1])": "_causal_mask(64)[: x.shape[1], : x.shape[1]]"}, FIXED_MASK)
edit(
    "encoder_decoder",
    "last_position_refused",
    {"    source_mask =": '    assert source.shape[1] < len(weights["positions"])\n    source_mask ='},
    "a source as long as the table of positions is refused, but it fits.",
)
edit(
    "greedy_translate",
    "limited_by_the_source",
    {"range(max_tokens)": "range(min(max_tokens, 2 * source.shape[1] + 10))"},
    "a long translation is cut short. Only <e> and max_tokens end a row.",
)
edit(
    "rms_norm",
    "root_then_square",
    {"mean_square + eps": "mean_square.sqrt().square() + eps"},
    "the gradient at a zero vector is not finite. Is a square root or a norm taken before epsilon is added?",
)
edit(
    "t5_stack",
    "stale_buckets",
    {
        "    bias = table": "    buckets = vars(t5_stack).setdefault(str((x.shape, len(table), memory is None)), "
        "buckets)\n    bias = table"
    },
    "the buckets of an earlier call are reused, although max_distance has changed.",
)
