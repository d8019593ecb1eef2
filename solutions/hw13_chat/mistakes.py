"""Classic wrong answers to homework 13, model-written, each with the sentence that a student is shown."""

from collections import Counter
from itertools import pairwise

import torch
import torch.nn.functional as F

from autograder.catalog import banned, edit, mistake, reference


@mistake("merge_pair", "the last token is lost unless it is part of a pair. Does your loop stop one token early?")
def loses_the_last(ids, pair, new_id):
    merged = reference.merge_pair(ids, pair, new_id)
    return merged if merged[-1:] == [new_id] else merged[:-1]


@mistake("merge_pair", "only the first occurrence is replaced.", cost=0.5)
def first_only(ids, pair, new_id):
    for i, found in enumerate(pairwise(ids)):
        if found == pair:
            return [*ids[:i], new_id, *ids[i + 2 :]]
    return list(ids)


@mistake("merge_pair", "the pair's second token is kept. A match uses up two tokens.", cost=0.5)
def keeps_the_second(ids, pair, new_id):
    return [new_id if tuple(ids[i : i + 2]) == pair else token for i, token in enumerate(ids)]


@mistake("merge_pair", "overlapping occurrences are merged from the right. Work from the left.")
def from_the_right(ids, pair, new_id):
    return reference.merge_pair(ids[::-1], pair[::-1], new_id)[::-1]


@mistake("merge_pair", "a pair at the very end of the list is missed. Check the bound on your index.")
def misses_the_end(ids, pair, new_id):
    return reference.merge_pair(ids[:-1], pair, new_id) + ids[-1:]


@mistake("merge_pair", "the list that was passed in is changed. Build a new one.")
def merges_in_place(ids, pair, new_id):
    ids[:] = reference.merge_pair(ids, pair, new_id)
    return ids


edit(
    "learn_merges",
    "counts_ignored",
    {"+= word_counts[word]": "+= 1"},
    "each word counts once, however often it occurs.",
    cost=0.4,
)
edit(
    "learn_merges",
    "once_a_word",
    {"in pairwise(tokens)": "in set(pairwise(tokens))"},
    "a pair counts once in a word, even if it stands there several times.",
)
edit(
    "learn_merges",
    "no_overlap",
    {
        "in pairwise(tokens)": "in set(pairwise(tokens))",
        "+= word_counts[word]": "+= word_counts[word] * merge_pair(tokens, pair, -1).count(-1)",
    },
    "overlapping places are not all counted. Three equal tokens in a row hold their pair twice.",
)
edit(
    "learn_merges",
    "first_seen_wins",
    {"sorted(pair_counts)": "pair_counts"},
    "a tie goes to the pair that was seen first, and not to the smallest.",
)
edit(
    "learn_merges",
    "largest_wins",
    {"sorted(pair_counts)": "sorted(pair_counts)[::-1]"},
    "a tie goes to the largest pair, and not to the smallest.",
)
edit(
    "learn_merges",
    "learns_code_points",
    {"list(word.encode())": "list(map(ord, word))"},
    "words start as characters' code points. They should start as UTF-8 bytes.",
)
edit(
    "learn_merges",
    "never_stops",
    {"if not pair_counts:": "if False:"},
    "it fails when no pair is left. Stop early then.",
)
edit(
    "learn_merges",
    "stops_at_singles",
    {"if not pair_counts:": "if max(pair_counts.values(), default=0) < 2:"},
    "learning stops when no pair occurs twice. A pair that occurs once is merged too.",
)
edit(
    "learn_merges",
    "ids_from_257",
    {"256 + len(merges)": "257 + len(merges)"},
    "the new ids are one too high. The first merge makes token 256.",
)


@mistake(
    "learn_merges",
    "the pairs are counted only once. Each merge changes the words, so count again every round.",
    cost=0.6,
)
def counted_once(word_counts, num_merges):
    counts = Counter(pair for word, n in word_counts.items() for pair in list(pairwise(word.encode())) * n)
    return sorted(counts, key=lambda pair: (-counts[pair], pair))[:num_merges]


edit(
    "bpe_encode",
    "leftmost_first",
    {"min(applicable, key=id_of.__getitem__)": "applicable[0]"},
    "the leftmost pair of the word is merged first. The order of the list of merges decides.",
    cost=0.5,
)
edit(
    "bpe_encode",
    "latest_first",
    {"min(applicable": "max(applicable"},
    "the merge that was learned last is applied first.",
    cost=0.5,
)
edit(
    "bpe_encode",
    "unsplit",
    {"split_words(text)": "[text]"},
    "the text is not cut into words, so merges join one word to the next.",
)
edit(
    "bpe_encode",
    "split_at_spaces",
    {"split_words(text)": "text.split()"},
    "the text is cut at its whitespace, which is lost. Use the given split_words.",
)
edit(
    "bpe_encode",
    "encodes_code_points",
    {"list(word.encode())": "list(map(ord, word))"},
    "words start as characters' code points, and not as UTF-8 bytes.",
)
edit(
    "bpe_encode",
    "ids_from_0",
    {", start=256": ""},
    "a merge's place in the list is used as its id. The first 256 ids belong to the bytes.",
)

edit(
    "bpe_decode",
    "token_by_token",
    {
        'b"".join(bytes_of[token] for token in ids).decode(errors="replace")': (
            '"".join(bytes_of[token].decode(errors="replace") for token in ids)'
        )
    },
    "each token is decoded alone, which breaks a character that lies in several. Join the bytes first.",
)
edit(
    "bpe_decode",
    "strict",
    {'.decode(errors="replace")': ".decode()"},
    "invalid bytes raise an error. They should become the replacement character.",
)
edit(
    "bpe_decode",
    "dropped",
    {'.decode(errors="replace")': '.decode(errors="ignore")'},
    "invalid bytes are dropped. They should become the replacement character.",
)
edit(
    "bpe_decode",
    "byte_as_character",
    {'.decode(errors="replace")': '.decode("latin-1")'},
    "each byte is read as one character. In UTF-8 a character may take up to four.",
)
edit(
    "bpe_decode",
    "one_level",
    {"bytes_of[left] + bytes_of[right]": "bytes([left, right])"},
    "the two halves of a merge are taken for bytes, but either may be a merged token itself.",
    cost=0.4,
)
edit(
    "bpe_decode",
    "halves_swapped",
    {"bytes_of[left] + bytes_of[right]": "bytes_of[right] + bytes_of[left]"},
    "the two halves of a merge come out in the wrong order.",
)


@mistake("rotary", "neighbouring elements form the points. Here element i goes with element i + d / 2.", cost=0.5)
def neighbours(x, positions, base):
    order = torch.arange(x.shape[-1]).view(-1, 2).T.flatten()
    return reference.rotary(x[..., order], positions, base)[..., order.argsort()]


edit(
    "rotary", "clockwise", {"angles.sin()": "-angles.sin()"}, "the points turn clockwise. Check the signs of the sines."
)
edit(
    "rotary",
    "exponent_halved",
    {"dtype=x.dtype) / half": "dtype=x.dtype) / (2 * half)"},
    "the exponent is -i / d, and it should be -2 i / d.",
)
edit(
    "rotary",
    "exponent_positive",
    {"(-torch.arange": "(torch.arange"},
    "the exponent has the wrong sign, so later planes turn faster and not slower.",
)
edit(
    "rotary",
    "positions_ignored",
    {"positions[:, None]": "torch.arange(len(positions))[:, None]"},
    "the angles use 0 to T - 1, and not the positions that were passed in.",
)
edit("rotary", "fixed_base", {"= base **": "= 10000 **"}, "the base is always 10,000, whatever is passed in.")
edit(
    "rotary",
    "always_float64",
    {"dtype=x.dtype": "dtype=torch.float64"},
    "the result is float64 even when x is float32. Are the angles float64?",
)
edit(
    "rotary",
    "overwritten",
    {"across * sin + up * cos": "(across * cos - up * sin) * sin + up * cos"},
    "the second coordinate is computed from the new first coordinate, and not from the old one.",
)

edit(
    "Attention.forward",
    "heads_take_turns",
    {"// (self.num_heads // self.num_kv_heads)": "% self.num_kv_heads"},
    "the key heads are repeated in the order 0 1 0 1. Neighbouring query heads share one: 0 0 1 1.",
)
edit(
    "Attention.forward",
    "no_sharing",
    {"keys[:, shared]": "keys.view(queries.shape)"},
    "the keys are split into H heads, but there are only G of them.",
    cost=0.5,
)
edit(
    "Attention.forward",
    "no_rotation",
    {"rotary(queries, places, self.base), rotary(keys, places, self.base)": "queries, keys"},
    "the queries and keys are not rotated.",
    cost=0.4,
)
edit(
    "Attention.forward",
    "keys_not_rotated",
    {"rotary(keys, places, self.base)": "keys"},
    "only the queries are rotated. A score depends on the distance only if the keys turn too.",
    cost=0.4,
)
edit(
    "Attention.forward",
    "values_rotated",
    {"values[:, shared]": "rotary(values, places, self.base)[:, shared]"},
    "the values are rotated too. Only the queries and the keys should be.",
    cost=0.4,
)
edit(
    "Attention.forward",
    "base_not_passed",
    {"queries, places, self.base": "queries, places, 1e4", "keys, places, self.base": "keys, places, 1e4"},
    "the rotation uses a base of 10,000, and not the module's own.",
)
edit(
    "Attention.forward",
    "scaled_by_width",
    {"math.sqrt(self.head_size)": "math.sqrt(x.shape[-1])"},
    "the scores are divided by the square root of the width D, and not of the head size d.",
)
edit(
    "Attention.forward",
    "sees_the_future",
    {".masked_fill(is_later, -math.inf)": ""},
    "there is no causal mask, so a position attends to later ones.",
    cost=0.5,
)
edit(
    "Attention.forward",
    "heads_not_moved_back",
    {"heads.transpose(1, 2)": "heads"},
    "the heads are merged by a reshape alone. Move the position axis back in front of the head axis first.",
    cost=0.4,
)
edit(
    "Attention.forward",
    "own_softmax",
    {".softmax(dim=-1)": ".exp().div(scores.exp().tril().sum(-1, keepdim=True))"},
    "the exponential of a large score overflows. Torch's softmax avoids that.",
)
edit(
    "Attention.forward",
    "reads_projections",
    {"layer(x)": "(x @ layer.weight.T)"},
    "a projection's weight is read. Call the layer, so that it can be replaced.",
)


@banned("Attention.forward")
def with_torchs_attention(self, x):
    q, k, v = (f(x).unflatten(-1, (-1, self.head_size)).transpose(1, 2) for f in (self.q, self.k, self.v))
    q, k = (reference.rotary(z, torch.arange(x.shape[1]), self.base) for z in (q, k))
    return self.out(F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True).transpose(1, 2).flatten(2))


edit(
    "FeedForward.forward",
    "sigmoid_gate",
    {"F.silu": "torch.sigmoid"},
    "the gate is a plain sigmoid. The SiLU multiplies the sigmoid by its own input.",
)
edit(
    "FeedForward.forward",
    "gate_and_up_swapped",
    {"self.gate(x)": "self.up(x)", "* self.up(x)": "* self.gate(x)"},
    "the SiLU is applied to the output of self.up. It belongs on the gate's.",
)
edit(
    "FeedForward.forward",
    "silu_of_the_product",
    {"F.silu(self.gate(x))": "self.gate(x)", "opening * self.up(x)": "F.silu(opening * self.up(x))"},
    "the SiLU is applied to the product. It belongs on the gate's output alone.",
    cost=0.4,
)
edit(
    "FeedForward.forward",
    "sigmoid_overflows",
    {"F.silu(self.gate(x))": "(z := self.gate(x)) * z.exp() / (1 + z.exp())"},
    "a large input gives NaN, as it does when an exponential in the sigmoid overflows.",
)
edit(
    "FeedForward.forward",
    "reads_a_weight",
    {"self.gate(x)": "x @ self.gate.weight.T"},
    "a layer's weight is read. Call the layer, so that it can be replaced.",
)

edit("Block.forward", "one_norm", {"self.norm2(": "self.norm1("}, "self.norm1 is used for both sublayers.")
edit(
    "Block.forward",
    "side_by_side",
    {"self.norm2(informed)": "self.norm2(x)"},
    "the feed-forward network reads the block's input. It should read the result of the attention step.",
    cost=0.4,
)
edit(
    "Block.forward",
    "residual_from_the_input",
    {"return informed +": "return x +"},
    "the second residual connection starts at the block's input, so attention's output is left out of the sum.",
    cost=0.5,
)
edit(
    "Block.forward",
    "normalised_residual",
    {"= x +": "= self.norm1(x) +", "return informed +": "return self.norm2(informed) +"},
    "the residual connections carry the normalised vectors. Only the sublayers should see those.",
    cost=0.5,
)


@mistake(
    "Block.forward", "each norm comes after the sum. Here it comes first, on the sublayer's input alone.", cost=0.5
)
def norm_after(self, x):
    x = self.norm1(x + self.attention(x))
    return self.norm2(x + self.feed_forward(x))


edit("Llama.forward", "no_final_norm", {"self.norm(stream)": "stream"}, "the final norm is missing.")
edit(
    "Llama.forward",
    "blocks_not_chained",
    {"block(stream)": "block(self.embedding(ids))"},
    "every block reads the embeddings. Each should read the output of the one before.",
    cost=0.4,
)
edit(
    "Llama.forward",
    "second_residual",
    {"= block(stream)": "= stream + block(stream)"},
    "a block's input is added to its output, but the block has done that already.",
    cost=0.4,
)
edit(
    "Llama.forward",
    "norm_in_the_loop",
    {"= block(stream)": "= self.norm(block(stream))", "return self.norm(stream)": "return stream"},
    "self.norm is applied after every block, and not once at the end.",
    cost=0.4,
)
edit(
    "Llama.forward",
    "table_detached",
    {"weight.T": "weight.data.T"},
    "the table is cut off from autograd where it scores the tokens.",
)

edit(
    "chat_template",
    "end_not_marked",
    {
        ", end_id], message": "], message",
        'parts.append((encode("\\n"), False))': 'parts.append(([end_id, *encode("\\n")], False))',
    },
    "the end_id of a reply is not marked, so a model would never learn to stop.",
    cost=0.4,
)
edit(
    "chat_template",
    "header_marked",
    {'+ "\\n")], False': '+ "\\n")], message["role"] == "assistant"'},
    "the start_id and the role of a reply are marked. The template writes those, and not the assistant.",
    cost=0.4,
)
edit(
    "chat_template",
    "newline_marked",
    {'(encode("\\n"), False)': '(encode("\\n"), message["role"] == "assistant")'},
    "the newline after a reply is marked. The assistant stops at the end_id.",
    cost=0.4,
)
edit(
    "chat_template",
    "system_marked",
    {'== "assistant"': '!= "user"'},
    "a system message is marked as if the assistant had written it.",
)
edit(
    "chat_template",
    "last_reply_only",
    {'== "assistant"': '== "assistant" and all(m["role"] != "assistant" for m in messages[len(parts) // 3 + 1 :])'},
    "only the assistant's last message is marked. All of them should be.",
)
edit("chat_template", "no_prompt", {"if add_prompt:": "if False:"}, "add_prompt is ignored.")
edit(
    "chat_template",
    "stripped",
    {'message["content"]': 'message["content"].strip()'},
    "whitespace is stripped from a content. Encode it exactly as it is.",
)
edit(
    "chat_template",
    "no_last_newline",
    {'(encode("\\n"), False)': "([], False)"},
    "the newline after each end_id is missing.",
)

edit(
    "reply_log_probs",
    "not_shifted",
    {"logits[:, :-1]": "logits[:, 1:]"},
    "a token is scored by the logits at its own position. Those of the position before it predict it.",
    cost=0.5,
)
edit(
    "reply_log_probs",
    "marks_not_shifted",
    {"is_reply[:, 1:]": "is_reply[:, :-1]"},
    "the marks are lined up with the logits. They describe the ids, and must move with them.",
)
edit(
    "reply_log_probs",
    "raw_logits",
    {".log_softmax(dim=-1)": ""},
    "the logits are summed as they are. Turn them into log-probabilities first.",
    cost=0.6,
)
edit(
    "reply_log_probs",
    "mean_of_a_row",
    {".sum(dim=-1)": ".sum(dim=-1) / is_reply.sum(dim=-1).clamp(min=1)"},
    "a row's log-probabilities are averaged. The probability of a whole reply needs their sum.",
)
edit(
    "reply_log_probs",
    "log_of_softmax",
    {".log_softmax(dim=-1)": ".softmax(dim=-1).log()"},
    "the result is not finite for logits that lie far apart. Stay with logarithms throughout.",
)
edit(
    "reply_log_probs",
    "to_the_end",
    {"is_reply[:, 1:]": "is_reply[:, 1:].cummax(dim=-1).values"},
    "everything from the first marked token on is scored, even tokens that are not marked.",
)

edit(
    "assistant_loss", "sign", {"return -": "return "}, "the minus sign is missing. A loss falls as probabilities rise."
)
edit(
    "assistant_loss",
    "over_all_positions",
    {"is_reply.sum().clamp(min=1)": "is_reply[:, 1:].numel()"},
    "the total is divided by the number of all predictions, and not of the marked tokens.",
    cost=0.4,
)
edit(
    "assistant_loss",
    "over_rows",
    {"is_reply.sum().clamp(min=1)": "len(ids)"},
    "the total is divided by the number of conversations, and not of marked tokens.",
)
edit(
    "assistant_loss",
    "empty_mean",
    {".clamp(min=1)": ""},
    "with nothing marked, the loss is NaN, as a mean of nothing is. That case needs its own treatment.",
)


@mistake("assistant_loss", "with nothing marked, the 0 is not connected to the logits, so backward() raises.")
def constant_zero(logits, ids, is_reply):
    if not is_reply.any():
        return torch.tensor(0.0)
    return reference.assistant_loss(logits, ids, is_reply)


@mistake("assistant_loss", "each row is averaged first, so a token counts for less in a long reply.")
def mean_of_row_means(logits, ids, is_reply):
    return -(reference.reply_log_probs(logits, ids, is_reply) / is_reply.sum(-1).clamp(min=1)).mean()


edit(
    "LoRALinear",
    "not_frozen",
    {"base.requires_grad_(False)": "base"},
    "the base layer is not frozen. Each of its parameters has its own requires_grad.",
)
edit(
    "LoRALinear",
    "bias_not_frozen",
    {"self.base = base.requires_grad_(False)": "self.base, base.weight.requires_grad = base, False"},
    "the base's weight is frozen, but its bias is not.",
)
edit(
    "LoRALinear",
    "b_not_zero",
    {"a.new_zeros": "a.new_ones"},
    "b does not start at zero, so the new layer differs from the base before any training.",
)
edit(
    "LoRALinear",
    "plain_tensor",
    {"nn.Parameter(a)": "a"},
    "a is kept as a plain tensor, which an optimiser never finds. Make it an nn.Parameter.",
)
edit(
    "LoRALinear",
    "alpha_alone",
    {"= alpha / rank": "= alpha"},
    "the correction is scaled by alpha, and not by alpha / r.",
)
edit(
    "LoRALinear",
    "merged_unscaled",
    {"self.scale * (self.b @ self.a)": "self.b @ self.a"},
    "merging leaves out the factor alpha / r.",
)
edit(
    "LoRALinear",
    "sizes_swapped",
    {"self.base.in_features, self.base.out_features": "*self.base.weight.shape"},
    "the new layer is made with its two sizes swapped. An nn.Linear takes n_in first, unlike its weight's shape.",
)
edit(
    "LoRALinear",
    "bias_lost",
    {"if self.base.bias is not None:": "if False:"},
    "the merged layer has lost the base's bias.",
)
edit(
    "LoRALinear",
    "merged_into_the_base",
    {"self.base.weight + self.scale * (self.b @ self.a)": "self.base.weight.data.add_(self.scale * self.b @ self.a)"},
    "merging adds the correction to the base's own weight, so this layer would then apply it twice.",
)
edit(
    "LoRALinear",
    "correction_alone",
    {"self.base(x) + ": ""},
    "forward returns the correction alone. It should be added to the base's output.",
    cost=0.4,
)
edit(
    "LoRALinear",
    "base_without_gradient",
    {"self.base(x) +": "self.base(x).detach() +"},
    "no gradient flows through the base to x. Its weights are frozen, but earlier layers still need that path.",
)

edit(
    "dpo_loss",
    "prefers_the_rejected",
    {"chosen_reward - rejected_reward": "rejected_reward - chosen_reward"},
    "the margin has the wrong sign, so training would favour the rejected replies.",
)
edit(
    "dpo_loss",
    "no_frozen_model",
    {"(chosen - frozen_chosen)": "chosen", "(rejected - frozen_rejected)": "rejected"},
    "the frozen model's log-probabilities have no effect on the result.",
    cost=0.5,
)
edit(
    "dpo_loss",
    "beta_outside",
    {"F.logsigmoid(chosen_reward - rejected_reward)": "beta * F.logsigmoid((chosen_reward - rejected_reward) / beta)"},
    "beta multiplies the loss. It belongs inside the sigmoid.",
)
edit("dpo_loss", "summed", {".mean()": ".sum()"}, "the pairs' losses are summed, and not averaged.")
edit(
    "dpo_loss",
    "log_of_sigmoid",
    {"F.logsigmoid(chosen_reward - rejected_reward)": "(chosen_reward - rejected_reward).sigmoid().log()"},
    "the loss is infinite for a very negative margin, whose sigmoid rounds to 0. Stay with logarithms.",
)
edit(
    "dpo_loss",
    "kink_at_zero",
    {
        "-F.logsigmoid(chosen_reward - rejected_reward)": (
            "((z := rejected_reward - chosen_reward).relu() + (-z.abs()).exp().log1p())"
        )
    },
    "the formula has the right value, but autograd gets its slope wrong at a margin of 0, where training starts.",
)
