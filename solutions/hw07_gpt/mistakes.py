"""Classic wrong answers to homework 7, model-written, each with the sentence that a student is shown."""

import math

import torch
import torch.nn.functional as F

from autograder.catalog import banned, edit, mistake, reference

edit(
    "build_vocabulary",
    "first_appearance",
    {"sorted(set(text))": "dict.fromkeys(text)"},
    "the characters are numbered in order of first appearance, and not in sorted order.",
    cost=0.4,
)
edit("build_vocabulary", "from_one", {"(characters)": "(characters, 1)"}, "the ids start at 1; they should start at 0.")
edit(
    "build_vocabulary",
    "repeats_kept",
    {"set(text)": "text"},
    "repeated characters are numbered too, which leaves gaps between the ids.",
    cost=0.5,
)
edit("build_vocabulary", "lower_case", {"set(text)": "set(text.lower())"}, "capitals are merged with small letters.")
edit(
    "build_vocabulary",
    "no_whitespace",
    {"set(text)": "set(''.join(text.split()))"},
    "whitespace is dropped. Spaces and line breaks are tokens too.",
)
edit(
    "build_vocabulary",
    "reversed_dict",
    {"character: number": "number: character"},
    "the dict leads from ids to characters, and should lead from characters to ids.",
    cost=0.4,
)
edit(
    "build_vocabulary",
    "utf16_order",
    {"set(text))": "set(text), key=lambda c: c.encode('utf-16-be'))"},
    "the characters are not in order of code point: an emoji comes too early.",
)

edit("encode", "float_ids", {"torch.int64": "torch.float32"}, "the ids are floats, which cannot index a table.")
edit("encode", "int32", {"torch.int64": "torch.int32"}, "the ids are int32. torch's losses need int64 targets.")
edit(
    "encode",
    "guessed_dtype",
    {", dtype=torch.int64": ""},
    "an empty text gives floats. Without a dtype, torch guesses a float for an empty list.",
)
edit(
    "encode",
    "ids_by_sorting",
    {"vocabulary[character]": "sorted(vocabulary).index(character)"},
    "the characters are numbered afresh in sorted order. Use the ids that the vocabulary holds.",
    cost=0.4,
)
edit("encode", "stripped", {"in text]": "in text.strip()]"}, "whitespace at the ends of the text is dropped.")
edit(
    "encode",
    "line_endings",
    {"in text]": r"in text.replace('\r\n', '\n')]"},
    "line endings are rewritten. A carriage return is a character like any other.",
)
edit(
    "encode",
    "one_byte",
    {"torch.int64)": "torch.int64).byte().long()"},
    "ids above 255 wrap round. Do they pass through a type of one byte?",
)

edit(
    "decode",
    "entry_order",
    {"character_of[number]": "list(vocabulary)[number]"},
    "an id is taken for a position among the dict's entries, which may be in any order.",
)
edit(
    "decode",
    "sorted_order",
    {"character_of[number]": "sorted(vocabulary)[number]"},
    "an id is taken for a position among the sorted characters. Use the ids that the vocabulary holds.",
    cost=0.4,
)
edit("decode", "spaces_between", {'"".join': '" ".join'}, "the characters are joined with spaces between them.")
edit("decode", "not_joined", {'"".join': "list"}, "the characters are returned as a list, and not joined to a string.")
edit(
    "decode",
    "tensor_keys",
    {"ids.tolist()": "ids"},
    "an id is not found in the dict. The elements of a tensor are tensors, which do not match int keys.",
    cost=0.7,
)
edit(
    "decode",
    "last_newline_dropped",
    {"ids.tolist())": "ids.tolist()).rstrip('\\n')"},
    "a line break at the end of the text is dropped.",
)

edit("embed", "no_positions", {" + position_table[:length]": ""}, "the position vectors are not added.", cost=0.7)
edit("embed", "last_positions", {"[:length]": "[-length:]"}, "the last rows of the position table are used.")
edit(
    "embed",
    "positions_by_id",
    {"position_table[:length]": "position_table[ids % len(position_table)]"},
    "the position table is indexed by the token ids, and not by where the tokens stand.",
    cost=0.6,
)
edit(
    "embed",
    "whole_table",
    {"position_table[:length]": "position_table"},
    "the whole position table is added, which works only when T equals P.",
    cost=0.4,
)
edit(
    "embed",
    "scaled",
    {"token_table[ids]": "token_table[ids] * token_table.shape[1] ** 0.5"},
    "the token vectors are scaled by the root of D. The first transformer did that, but GPT does not.",
)
edit(
    "embed",
    "padding_row",
    {"token_table[ids]": "F.embedding(ids, token_table, padding_idx=0)"},
    "row 0 of the token table gets no gradient. Id 0 is an ordinary token here, and not padding.",
)
edit(
    "embed",
    "copied_table",
    {"token_table[ids]": "token_table.detach()[ids]"},
    "no gradient reaches the token table. Copying it into a new tensor or an nn.Embedding cuts it off.",
)

edit(
    "layer_norm",
    "sample_variance",
    {"(centred**2).mean(": "x.var("},
    "the variance divides by D - 1, as torch's var and std do by default. It should divide by D.",
)
edit(
    "layer_norm",
    "eps_outside",
    {"torch.sqrt(variance + eps)": "(torch.sqrt(variance) + eps)"},
    "eps is added to the standard deviation. It belongs under the square root.",
)
edit(
    "layer_norm",
    "sample_std_plus_eps",
    {"torch.sqrt(variance + eps)": "(x.std(dim=-1, keepdim=True) + eps)"},
    "there are two slips: the variance divides by D - 1, as torch's std does, and eps is outside the root.",
)
edit(
    "layer_norm",
    "batch_axis",
    {"x.mean(dim=-1": "x.mean(dim=0", "2).mean(dim=-1": "2).mean(dim=0"},
    "the statistics are taken over the first axis, as in batch norm, and not over the features.",
    cost=0.6,
)
edit(
    "layer_norm",
    "axis_one",
    {"x.mean(dim=-1": "x.mean(dim=min(1, x.ndim - 1)", "2).mean(dim=-1": "2).mean(dim=min(1, x.ndim - 1)"},
    "the statistics are taken over axis 1, which holds the features only when x has two axes.",
    cost=0.5,
)
edit("layer_norm", "fixed_eps", {"variance + eps": "variance + 1e-5"}, "the argument eps is ignored.")
edit(
    "layer_norm",
    "detached_variance",
    {"variance + eps": "variance.detach() + eps"},
    "the variance is treated as a constant, so part of the gradient of x is lost. Keep it a tensor throughout.",
)


@banned("layer_norm")
def with_layer_norm(x, gamma, beta, eps=1e-5):
    return F.layer_norm(x, gamma.shape, gamma, beta, eps)


@banned("layer_norm")
def with_the_module(x, gamma, beta, eps=1e-5):
    return torch.nn.LayerNorm(len(gamma), eps, elementwise_affine=False)(x) * gamma + beta


@banned("layer_norm")
def with_group_norm(x, gamma, beta, eps=1e-5):
    return F.group_norm(x.reshape(-1, len(gamma)), 1, gamma, beta, eps).reshape(x.shape)


@banned("layer_norm")
def with_instance_norm(x, gamma, beta, eps=1e-5):
    return F.instance_norm(x.reshape(1, -1, len(gamma)), eps=eps).reshape(x.shape) * gamma + beta


@banned("layer_norm")
def with_batch_norm(x, gamma, beta, eps=1e-5):
    columns = F.batch_norm(x.reshape(-1, len(gamma)).T, None, None, training=True, eps=eps)
    return columns.T.reshape(x.shape) * gamma + beta


edit(
    "feed_forward", "always_relu", {"activation(x": "torch.relu(x"}, "ReLU is used whatever `activation` is.", cost=0.4
)
edit(
    "feed_forward",
    "no_activation",
    {"activation(x": "(x"},
    "no activation is applied between the two layers.",
    cost=0.6,
)
edit(
    "feed_forward",
    "activated_output",
    {"hidden @ w2 + b2": "activation(hidden @ w2 + b2)"},
    "the activation is applied to the output too. The second layer is linear.",
    cost=0.4,
)
edit(
    "feed_forward",
    "bias_after_activation",
    {"w1 + b1)": "w1) + b1"},
    "b1 is added after the activation; it belongs before it.",
    cost=0.4,
)
edit("feed_forward", "no_second_bias", {"w2 + b2": "w2"}, "b2 is never added.", cost=0.4)
edit(
    "feed_forward",
    "own_residual",
    {"hidden @ w2": "x + hidden @ w2"},
    "x is added to the output. This function has no residual connection.",
    cost=0.4,
)
edit(
    "feed_forward",
    "clipped",
    {"w1 + b1)": "w1 + b1).clamp(max=50)"},
    "large hidden values are clipped. Apply the activation and nothing else.",
)

edit(
    "add_and_norm",
    "normalised_residual",
    {"return x + sublayer": "return layer_norm(x, gamma, beta, eps) + sublayer"},
    "with norm_first, the output is added to the normalised x. The residual path carries x itself.",
    cost=0.5,
)
edit(
    "add_and_norm",
    "norm_before_the_sum",
    {"layer_norm(x + sublayer(x)": "x + layer_norm(sublayer(x)"},
    "without norm_first, only the sublayer's output is normalised. Add first, and normalise the sum.",
    cost=0.5,
)
edit("add_and_norm", "swapped", {"if norm_first": "if not norm_first"}, "the two cases of norm_first are swapped.")
edit(
    "add_and_norm",
    "no_residual",
    {"return x + sublayer": "return sublayer", "(x + sublayer(x)": "(sublayer(x)"},
    "x is not added to the sublayer's output, so there is no residual connection.",
    cost=0.7,
)
edit(
    "add_and_norm",
    "eps_dropped",
    {"(x, gamma, beta, eps)": "(x, gamma, beta)", "(x), gamma, beta, eps)": "(x), gamma, beta)"},
    "the layer norm uses 1e-5 whatever eps is.",
)
edit(
    "add_and_norm",
    "onto_the_output",
    {"(x + sublayer(x),": "(sublayer(x).add_(x),"},
    "x is added to the sublayer's output in place, as `+=` does. Autograd may still need that output.",
)


@mistake("add_and_norm", "the sum is made in place, as `+=` does, which overwrites the caller's x.")
def in_place(x, sublayer, gamma, beta, norm_first=False, eps=1e-5):
    x += sublayer(reference.layer_norm(x, gamma, beta, eps) if norm_first else x)
    return x if norm_first else reference.layer_norm(x, gamma, beta, eps)


edit(
    "decoder_block",
    "attention_on_x",
    {"attention(h,": "attention(x,"},
    "with norm_first, attention reads the block's x and misses the layer norm.",
)
edit(
    "decoder_block",
    "attention_discarded",
    {"add_and_norm(attended,": "add_and_norm(x,"},
    "the second sublayer starts from the block's input. It should start from the result of the first.",
    cost=0.5,
)
edit(
    "decoder_block",
    "one_norm",
    {'block["gamma2"], block["beta2"]': 'block["gamma1"], block["beta1"]'},
    "both layer norms use gamma1 and beta1. Each has weights of its own.",
    cost=0.4,
)
edit(
    "decoder_block",
    "activation_dropped",
    {'["b2"], activation)': '["b2"])'},
    "the feed-forward network uses ReLU whatever `activation` is.",
    cost=0.4,
)
edit(
    "decoder_block",
    "eps_dropped",
    {'1"], norm_first, eps)': '1"], norm_first)', '2"], norm_first, eps)': '2"], norm_first)'},
    "the layer norms use 1e-5 whatever eps is.",
)
edit(
    "decoder_block",
    "norm_first_dropped",
    {'1"], norm_first,': '1"], False,', '2"], norm_first,': '2"], False,'},
    "the block normalises after the sum whatever norm_first is.",
    cost=0.5,
)


@banned("decoder_block")
def with_torchs_layer(x, block, num_heads, norm_first=False, activation=torch.relu, eps=1e-5):
    layer = torch.nn.TransformerEncoderLayer(
        x.shape[-1], num_heads, len(block["b1"]), 0.0, activation, eps, True, norm_first, dtype=x.dtype
    )
    return layer(x)


edit(
    "unembed",
    "softmax",
    {"h @ token_table.T": "torch.softmax(h @ token_table.T, -1)"},
    "these are probabilities. Return the logits: the loss applies the softmax.",
    cost=0.5,
)
edit(
    "unembed",
    "reshaped",
    {"token_table.T": "token_table.reshape(h.shape[-1], -1)"},
    "the table is read as (D, V) without being transposed. Reshaping it does not swap its axes.",
    cost=0.8,
)
edit(
    "unembed",
    "scaled",
    {"token_table.T": "token_table.T / h.shape[-1] ** 0.5"},
    "the scores are divided by the root of D, as in attention. Logits are not scaled.",
)
edit(
    "unembed",
    "untied",
    {"token_table.T": "token_table.detach().T"},
    "no gradient reaches the token table. Use the tensor itself, not a copy, so that the weights are tied.",
)
edit(
    "unembed",
    "clipped",
    {"h @ token_table.T": "(h @ token_table.T).clamp(-100, 100)"},
    "large logits are clipped. Return the dot products as they are.",
)

edit(
    "gpt_logits",
    "norm_after",
    {"num_heads, norm_first=True": "num_heads, norm_first=False"},
    "the blocks normalise after the sum, which is their default. This model normalises first.",
    cost=0.4,
)
edit(
    "gpt_logits",
    "no_final_norm",
    {'layer_norm(h, params["final_gamma"], params["final_beta"], eps)': "h"},
    "the final layer norm is missing.",
    cost=0.4,
)
edit(
    "gpt_logits",
    "last_block_only",
    {'in params["blocks"]': 'in params["blocks"][-1:]'},
    "only the last block has any effect. Each block should read the output of the one before it.",
    cost=0.5,
)
edit("gpt_logits", "final_eps", {'beta"], eps)': 'beta"])'}, "the final layer norm uses 1e-5 whatever eps is.")
edit("gpt_logits", "block_eps", {", eps=eps": ""}, "the blocks use 1e-5 whatever eps is.")
edit("gpt_logits", "always_relu", {" activation=activation,": ""}, "the blocks use ReLU whatever `activation` is.")
edit(
    "gpt_logits",
    "untied",
    {'unembed(h, params["token_table"])': 'unembed(h, params["token_table"].detach())'},
    "the token table gets only the embedding's gradient. Un-embed with the tensor itself, not with a copy.",
)
edit(
    "gpt_logits",
    "first_blocks_only",
    {'in params["blocks"]': 'in params["blocks"][:4]'},
    "the later blocks of a deep model are skipped. There may be any number.",
)


@banned("gpt_logits")
def with_transformers(ids, params, num_heads, activation=torch.relu, eps=1e-5):
    import transformers

    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_head=num_heads))(ids).logits


LOSS = "F.cross_entropy(logits.flatten(end_dim=1), targets.flatten())"
edit(
    "next_token_loss",
    "not_shifted",
    {"windows[:, 1:]": "windows[:, :-1]"},
    "each target is the token that the model has just read. It should be the next one.",
    cost=0.7,
)
edit(
    "next_token_loss",
    "last_position_only",
    {LOSS: "F.cross_entropy(logits[:, -1], targets[:, -1])"},
    "only the last position of each window is scored. Every position has a target.",
    cost=0.5,
)
edit(
    "next_token_loss",
    "short_windows",
    {"context + 1]": "context]"},
    "each window is one target short. Its last target is the token just after the window.",
)
edit(
    "next_token_loss",
    "zero_ignored",
    {"targets.flatten())": "targets.flatten(), ignore_index=0)"},
    "some targets are left out of the mean. Every position of a window counts, and id 0 is not padding.",
)
edit(
    "next_token_loss",
    "sum_for_mean",
    {"targets.flatten())": "targets.flatten(), reduction='sum')"},
    "the losses are summed, and not averaged.",
)
edit(
    "next_token_loss",
    "softmax_twice",
    {"logits.flatten(": "logits.softmax(-1).flatten("},
    "the softmax is applied twice: cross_entropy expects raw logits.",
    cost=0.4,
)
edit("next_token_loss", "no_minus", {LOSS: f"-{LOSS}"}, "this is the log-likelihood. The loss is its negative.")
edit(
    "next_token_loss",
    "log_of_softmax",
    {"F.cross_entropy(logits.": "F.nll_loss(logits.softmax(-1).log()."},
    "the loss is not finite for logits that lie far apart. Work with log-probabilities throughout.",
)
edit(
    "next_token_loss",
    "no_shift",
    {LOSS: "F.nll_loss((logits - logits.exp().sum(-1, True).log()).mT, targets)"},
    "the logits are exponentiated as they are, which overflows. Subtract each position's maximum first.",
)
edit(
    "next_token_loss",
    "one_maximum",
    {LOSS: "F.nll_loss(((z := logits - logits.max()) - z.exp().sum(-1, True).log()).mT, targets)"},
    "a position with much lower logits than the rest is not finite. Each needs a shift by its own maximum.",
)
edit(
    "next_token_loss",
    "plain_number",
    {LOSS: f"{LOSS}.detach()"},
    "the loss is cut off from the model, as .item() does, so no gradient can flow back.",
)

edit(
    "perplexity",
    "short_window_dropped",
    {"range(0, count, context)": "range(0, count - context + 1, context)", "/ count)": "/ (count - count % context))"},
    "the last window is left out when it is short.",
)
edit(
    "perplexity",
    "windows_weigh_alike",
    {"length * next": "next", "/ count)": "/ math.ceil(count / context))"},
    "the windows' means are averaged, so the targets of a short last window weigh too much.",
)
edit("perplexity", "over_n", {"/ count)": "/ len(ids))"}, "the total is divided by N, but there are N - 1 targets.")
edit("perplexity", "no_exp", {"math.exp(": "("}, "this is the mean loss. Perplexity is its exponential.", cost=0.5)
edit(
    "perplexity",
    "base_two",
    {"math.exp(": "2 ** ("},
    "this is 2 to the power of a loss in natural logarithms. The two bases must match.",
)
edit(
    "perplexity",
    "capped",
    {"total / count)": "min(total / count, 20))"},
    "the result is capped. A bad model's perplexity may be huge.",
)


@mistake("perplexity", "the windows' perplexities are averaged. Average the losses, and exponentiate once.", cost=0.5)
def mean_of_perplexities(model, ids, context):
    count = len(ids) - 1
    lengths = {start: min(context, count - start) for start in range(0, count, context)}
    losses = [reference.next_token_loss(model, ids, [start], length) for start, length in lengths.items()]
    return sum(math.exp(loss) for loss in losses) / len(losses)
