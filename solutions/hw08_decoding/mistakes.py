"""Classic wrong answers to homework 8, model-written, each with the sentence that a student is shown."""

import torch

from autograder.catalog import banned, edit, mistake

FIRST_POSITION = "the logits of the first position are read. Those of the last one predict the next token."
LAST_TOKEN_ONLY = "the model is given only the last token. It remembers nothing, so it needs the whole prefix."
ONE_TOO_MANY = "one token too many is generated. With a limit of 0, the prompt comes back as it is."
ZERO_IS_FALSE = "an end token with id 0 is taken for no end token. In an `if`, both 0 and None are false."
END_DROPPED = "the generated end token is left out. It belongs in the result."
END_IN_PROMPT = "an end token in the prompt stops the decoding. Only a generated one should."
PROMPT_CHANGED = "tokens are appended to the caller's prompt. Work on a copy."
HIGHEST_ID = "a tie goes to the highest id, and should go to the lowest."
NOT_RESCALED = "the kept probabilities are not rescaled to sum to 1."
ALL_TIES = "every token that ties with the last kept one is kept too. Decide by rank, not by value."
CROPPED = "the model is given only the end of a long text. Its logits depend on every token so far."
TINY_IS_ZERO = "a tiny probability is treated as 0. Compare with 0 itself, with no allowance."
STOP = "        if tokens[-1] == eos_id:\n            break\n"
STOP_FIRST = "        if tokens[-1] == eos_id:\n            break\n        logits ="
REVERSED_TIES = "order = probs.argsort(dim=-1, stable=True).flip(-1)"

edit("greedy_decode", "first_position", {"[0, -1]": "[0, 0]"}, FIRST_POSITION, cost=0.5)
edit("greedy_decode", "last_token_only", {"[tokens]": "[tokens[-1:]]"}, LAST_TOKEN_ONLY, cost=0.5)
edit("greedy_decode", "one_too_many", {"range(max_new_tokens)": "range(max_new_tokens + 1)"}, ONE_TOO_MANY)
edit(
    "greedy_decode",
    "limit_counts_prompt",
    {"range(max_new_tokens)": "range(max_new_tokens - len(prompt))"},
    "the limit is applied to the whole length. It counts new tokens only.",
    cost=0.4,
)
edit("greedy_decode", "end_dropped", {"break": "return tokens[:-1]"}, END_DROPPED)
edit("greedy_decode", "zero_is_false", {"if tokens[-1]": "if eos_id and tokens[-1]"}, ZERO_IS_FALSE)
edit("greedy_decode", "end_in_prompt", {"tokens[-1] == eos_id": "eos_id in tokens"}, END_IN_PROMPT)
edit(
    "greedy_decode",
    "end_checked_first",
    {STOP: "", "        logits =": STOP_FIRST},
    "a prompt that ends in the end token gets no new tokens. Only a generated end token stops the decoding.",
)
edit("greedy_decode", "highest_id", {"logits.argmax()": "len(logits) - 1 - logits.flip(0).argmax()"}, HIGHEST_ID)
edit("greedy_decode", "prompt_changed", {"list(prompt)": "prompt"}, PROMPT_CHANGED)
edit(
    "greedy_decode",
    "tensors_in_list",
    {"int(logits.argmax())": "logits.argmax()"},
    "the list holds tensors. Turn each chosen token into a Python int.",
)
edit("greedy_decode", "cropped", {"[tokens]": "[tokens[-128:]]"}, CROPPED)

edit(
    "batch_greedy_decode",
    "first_row_stops_all",
    {"ended.all()": "ended.any()"},
    "the first row to end stops the whole batch. Track the end token for each row.",
)
edit(
    "batch_greedy_decode",
    "end_forgotten",
    {"ended | (best == eos_id)": "column == eos_id"},
    "a row resumes after one pad. Once it has generated the end token, it has ended for good.",
)
edit(
    "batch_greedy_decode",
    "no_padding",
    {"best.masked_fill(ended, pad_id)": "best"},
    "a row that has ended goes on generating. Fill the rest of it with pad_id.",
)
edit(
    "batch_greedy_decode",
    "end_padded_over",
    {"masked_fill(ended, pad_id)": "masked_fill(ended | (best == eos_id), pad_id)"},
    "the end token itself is replaced by padding. Padding starts one step later.",
    cost=0.4,
)
edit(
    "batch_greedy_decode",
    "no_early_stop",
    {"ended.all()": "False"},
    "columns of padding are added after every row has ended.",
)
edit("batch_greedy_decode", "zero_is_false", {"if eos_id is not None": "if eos_id"}, ZERO_IS_FALSE)
edit(
    "batch_greedy_decode",
    "end_in_prompt",
    {"ended | (best == eos_id)": "(tokens == eos_id).any(dim=1)"},
    END_IN_PROMPT,
)
edit(
    "batch_greedy_decode",
    "pad_ends_a_row",
    {"(best == eos_id)": "(best == eos_id) | (best == pad_id)"},
    "a row is ended when it generates the id pad_id, which is also an ordinary token.",
)
edit(
    "batch_greedy_decode",
    "one_byte",
    {".argmax(dim=-1)": ".argmax(dim=-1).byte().long()"},
    "ids above 255 wrap round. Do they pass through a type of one byte?",
)
edit(
    "batch_greedy_decode",
    "bare_squeeze",
    {".argmax(dim=-1)": ".squeeze().argmax(dim=-1).reshape(len(tokens))"},
    "the vocabulary's axis is lost when V is 1. A bare squeeze() drops every axis of size 1.",
)
edit("batch_greedy_decode", "cropped", {"model(tokens)": "model(tokens[:, -128:])"}, CROPPED)

edit(
    "sequence_log_prob",
    "not_shifted",
    {"len(prompt) - 1": "len(prompt)"},
    "each token is scored at its own position. The position before it is the one that predicts it.",
    cost=0.5,
)
edit(
    "sequence_log_prob",
    "prompt_scored",
    {"continuation, start=len(prompt) - 1": "prompt[1:] + continuation"},
    "the prompt's tokens are scored too. They are given, so only the continuation counts.",
    cost=0.5,
)
edit(
    "sequence_log_prob",
    "raw_logits",
    {"torch.log_softmax(logits, dim=-1)": "logits"},
    "logits are added up. They are not log-probabilities until each position is normalised.",
    cost=0.6,
)
edit(
    "sequence_log_prob",
    "log_of_softmax",
    {"torch.log_softmax(logits, dim=-1)": "torch.softmax(logits, dim=-1).log()"},
    "the result is not finite for logits that lie far apart. Stay with logarithms throughout.",
)
edit(
    "sequence_log_prob",
    "mean",
    {"return float": "return 1 / max(1, len(continuation)) * float"},
    "the log-probabilities are averaged. That of the whole continuation is their sum.",
    cost=0.5,
)
edit("sequence_log_prob", "negated", {"return ": "return -"}, "this is the loss, the negative of the log-probability.")

edit(
    "temperature_probs",
    "multiplied",
    {"logits / temperature": "logits * temperature"},
    "the logits are multiplied by the temperature, so a low one flattens the distribution.",
    cost=0.5,
)
edit(
    "temperature_probs",
    "divided_after",
    {"logits / temperature, dim=-1)": "logits, dim=-1) / temperature"},
    "the probabilities are divided by the temperature. It applies to the logits, before the softmax.",
    cost=0.7,
)
edit(
    "temperature_probs",
    "over_batch",
    {"dim=-1": "dim=0"},
    "the softmax runs over the batch, not the vocabulary.",
    cost=0.4,
)
edit(
    "temperature_probs",
    "floored",
    {"/ temperature": "/ max(temperature, 1e-5)"},
    "a tiny temperature is replaced by a larger one. It is above 0, so divide by it as it is.",
)


@mistake("temperature_probs", "the exponential overflows. Shift each row by its maximum, or use torch's softmax.")
def no_shift(logits, temperature):
    weights = (logits / temperature).exp()
    return weights / weights.sum(dim=-1, keepdim=True)


@mistake(
    "temperature_probs",
    "a row of much lower logits than the rest becomes NaN. Each row needs a shift by its own maximum.",
)
def global_maximum(logits, temperature):
    weights = ((logits - logits.max()) / temperature).exp()
    return weights / weights.sum(dim=-1, keepdim=True)


@banned("temperature_probs")
def with_transformers(logits, temperature):
    from transformers import TemperatureLogitsWarper

    return TemperatureLogitsWarper(float(temperature))(None, logits).softmax(dim=-1)


edit("top_k_filter", "not_rescaled", {"kept / kept.sum(dim=-1, keepdim=True)": "kept"}, NOT_RESCALED, cost=0.4)
edit(
    "top_k_filter",
    "all_ties",
    {"probs.scatter(-1, order[:, k:], 0.0)": "probs * (probs >= probs.gather(-1, order[:, :k])[:, -1:])"},
    ALL_TIES,
)
edit(
    "top_k_filter",
    "highest_id",
    {"order = probs.argsort(dim=-1, descending=True, stable=True)": REVERSED_TIES},
    HIGHEST_ID,
)
edit("top_k_filter", "one_too_many", {"[:, k:]": "[:, k + 1 :]"}, "k + 1 tokens are kept.")
edit(
    "top_k_filter",
    "batch_total",
    {"kept.sum(dim=-1, keepdim=True)": "kept.sum()"},
    "the rows are divided by the total of the whole batch. Each needs its own total.",
)
edit(
    "top_k_filter",
    "softmax_of_probs",
    {"kept / kept.sum(dim=-1, keepdim=True)": "kept.masked_fill(kept == 0, -torch.inf).softmax(dim=-1)"},
    "a softmax is applied to numbers that are already probabilities. Divide them by their total.",
    cost=0.4,
)
edit("top_k_filter", "tiny_is_zero", {"probs.scatter(": "(probs * (probs > 1e-8)).scatter("}, TINY_IS_ZERO)


@mistake("top_k_filter", "a k above V fails, or ties fall the wrong way, as with torch.topk. Use a stable sort.")
def with_topk(probs, k):
    values, ids = torch.topk(probs, k)
    return torch.zeros_like(probs).scatter(-1, ids, values / values.sum(dim=-1, keepdim=True))


edit(
    "top_p_filter",
    "crossing_token_dropped",
    {"(ahead < p)": "((ahead + ranked <= p) | (ahead == 0))"},
    "the token that carries the total past p is dropped, so the kept tokens total less than p.",
    cost=0.4,
)
edit(
    "top_p_filter",
    "first_token_dropped",
    {"(ahead < p)": "(ahead + ranked <= p)"},
    "tokens are kept only while the total stays within p, which can leave none. The total must reach p.",
    cost=0.4,
)
edit(
    "top_p_filter",
    "exact_total",
    {"ahead < p": "ahead <= p"},
    "one more token is kept when the total is exactly p. Reaching p is enough.",
)
edit(
    "top_p_filter",
    "slack",
    {"ahead < p": "ahead < p - 1e-6"},
    "a total just below p counts as reaching it. Compare with p itself, with no allowance.",
)
edit(
    "top_p_filter",
    "left_sorted",
    {"probs.scatter(-1, order, ranked * (ahead < p))": "ranked * (ahead < p)"},
    "the result is left in ranked order. Put each probability back at its token's id.",
    cost=0.5,
)
edit(
    "top_p_filter",
    "sorted_twice",
    {"probs.scatter(-1, order, ranked * (ahead < p))": "probs * (ahead < p).gather(-1, order)"},
    "the sort's order is applied a second time where it should be undone.",
    cost=0.5,
)
edit("top_p_filter", "not_rescaled", {"kept / kept.sum(dim=-1, keepdim=True)": "kept"}, NOT_RESCALED, cost=0.4)
edit(
    "top_p_filter",
    "all_ties",
    {
        "probs.scatter(-1, order, ranked * (ahead < p))": (
            "probs * (probs >= ranked.masked_fill(ahead >= p, 2).amin(dim=-1, keepdim=True))"
        )
    },
    ALL_TIES,
)
edit(
    "top_p_filter",
    "p_never_reached",
    {"(ahead < p)": "(torch.arange(probs.shape[1]) <= (ranked.cumsum(-1) >= p).int().argmax(-1, keepdim=True))"},
    "only one token is kept when rounding stops the total from ever reaching p. Keep them all.",
)
edit("top_p_filter", "tiny_is_zero", {"(ahead < p)": "(ahead < p) * (ranked > 1e-8)"}, TINY_IS_ZERO)

edit(
    "sample_tokens",
    "closed_on_the_right",
    {"<= uniforms": "< uniforms"},
    "a total equal to u counts as passing it, so u = 0 can pick a token of probability 0.",
)
edit(
    "sample_tokens",
    "no_fallback",
    {"torch.minimum(passed.sum(dim=-1), last_possible)": "passed.sum(dim=-1)"},
    "the result is V, which is no token, when rounding leaves a row's total below u.",
)
edit(
    "sample_tokens",
    "falls_back_to_last_id",
    {" * (probs > 0)": " * (probs >= 0)"},
    "when rounding leaves a row's total below u, the last id is picked even if its probability is 0.",
)
edit(
    "sample_tokens",
    "falls_back_to_zero",
    {"torch.minimum(passed.sum(dim=-1), last_possible)": "(~passed).int().argmax(dim=-1)"},
    "id 0 is picked when rounding leaves a row's total below u. The argmax of a row of False is 0.",
)
edit(
    "sample_tokens",
    "first_uniform",
    {"uniforms[:, None]": "uniforms[0]"},
    "every row uses the first random number. Each has its own.",
)
edit(
    "sample_tokens",
    "u_clipped",
    {"uniforms[:, None]": "uniforms[:, None].clamp(min=1e-9)"},
    "a u at or near 0 is moved up, past tokens of tiny probability. Use it as it is.",
)
edit(
    "sample_tokens",
    "tiny_is_impossible",
    {"(probs > 0)": "(probs > 1e-8)"},
    "tokens of tiny probability at the end of a row are never picked. Any probability above 0 counts.",
)
edit(
    "sample_tokens",
    "tiny_is_zero",
    {"probs.cumsum(": "(probs * (probs > 1e-8)).cumsum(", "(probs > 0)": "(probs > 1e-8)"},
    TINY_IS_ZERO,
)

edit(
    "sample_decode",
    "p_before_k",
    {
        "        if top_k is not None:\n            probs = top_k_filter(probs, top_k)\n": "",
        "        tokens.append": "        probs = top_k_filter(probs, top_k or 999)\n        tokens.append",
    },
    "top-p sees the probabilities from before top-k. It should see those that top-k has rescaled.",
)
edit(
    "sample_decode",
    "temperature_last",
    {
        "(logits, temperature)": "(logits, 1.0)",
        "sample_tokens(probs,": "sample_tokens((probs.log() / temperature).softmax(-1),",
    },
    "the temperature is applied after the filters. It comes first, and changes which tokens top-p keeps.",
)
edit(
    "sample_decode",
    "one_filter_only",
    {"if top_p is not None": "elif top_p is not None"},
    "top-p is skipped whenever top-k is given. Both apply.",
)
edit(
    "sample_decode",
    "first_uniform",
    {"[u]": "uniforms[:1]"},
    "every step uses the first random number. Each has its own.",
    cost=0.4,
)
edit("sample_decode", "last_token_only", {"[tokens]": "[tokens[-1:]]"}, LAST_TOKEN_ONLY, cost=0.5)
edit("sample_decode", "zero_is_false", {"if tokens[-1]": "if eos_id and tokens[-1]"}, ZERO_IS_FALSE)
edit("sample_decode", "end_dropped", {"break": "return tokens[:-1]"}, END_DROPPED)
edit(
    "sample_decode",
    "cold_is_greedy",
    {"(logits, temperature)": "(logits, temperature)\n        top_k = 1 if temperature < 0.01 else top_k"},
    "a low temperature is treated as greedy decoding. Close logits still share the probability.",
)
edit("sample_decode", "cropped", {"[tokens]": "[tokens[-128:]]"}, CROPPED)

edit(
    "beam_step",
    "history_ignored",
    {"scores[:, None] + log_probs": "log_probs"},
    "candidates are scored by their last token alone. Add the score of the beam that they extend.",
    cost=0.7,
)
edit(
    "beam_step",
    "multiplied",
    {"None] + log_probs": "None] * log_probs"},
    "log-probabilities are multiplied. Probabilities multiply, so their logarithms add.",
    cost=0.7,
)
edit(
    "beam_step",
    "divided_by_beams",
    {"log_probs.shape[-1]": "len(scores)"},
    "a place in the flat table is split by the number of beams. A row of the table has V entries.",
)
edit("beam_step", "worst_first", {"descending=True, ": ""}, "the lowest scores are chosen. Higher is better.")
edit(
    "beam_step",
    "ties_reversed",
    {"argsort(descending=True, stable=True)": "argsort(stable=True).flip(0)"},
    "ties go to the higher beam and token. Reversing an ascending sort reverses its ties too.",
)
edit(
    "beam_step",
    "clipped",
    {"None] + log_probs": "None] + log_probs.clamp(min=-100)"},
    "very low log-probabilities are clipped. Add them as they are.",
)


@mistake("beam_step", "each beam offers only its best token. Several of the chosen may extend the same beam.", cost=0.6)
def one_child_each(scores, log_probs, num_beams):
    best, tokens = log_probs.max(dim=-1)
    parents = (scores + best).argsort(descending=True, stable=True)[:num_beams]
    return (scores + best)[parents], parents, tokens[parents]


edit(
    "beam_search",
    "raw_logits",
    {"torch.log_softmax(logits, dim=-1)": "logits"},
    "beams are scored by their logits, which cannot be compared between prefixes. Use log-probabilities.",
    cost=0.5,
)
edit(
    "beam_search",
    "copies_of_the_prompt",
    {"[(list(prompt), 0.0)]": "[(list(prompt), 0.0)] * num_beams"},
    "this is the result of greedy decoding. Beams that start as several copies of the prompt all stay alike.",
    cost=1,
)
edit(
    "beam_search",
    "stops_at_first_end",
    {"if not live": "if finished"},
    "the search stops when the first beam finishes. A live beam may still do better.",
)
edit(
    "beam_search",
    "stops_at_enough_ends",
    {"if not live": "if not live or len(finished) >= num_beams"},
    "the search stops once num_beams beams have finished. A live beam may still do better.",
)
edit(
    "beam_search",
    "finished_preferred",
    {"finished + live": "finished or live"},
    "beams that are still live at the limit are passed over. They compete with the finished ones.",
)
edit(
    "beam_search",
    "finished_pushed_out",
    {
        "        if not live": (
            "        pool = sorted(finished + live, key=lambda beam: -beam[1])[:num_beams]\n"
            "        finished = [beam for beam in finished if beam in pool]\n"
            "        if not live"
        )
    },
    "a finished beam is lost when live ones outscore it for a while. Set it aside until the end.",
)
edit(
    "beam_search",
    "shrinking",
    {"log_probs, num_beams)": "log_probs, num_beams - len(finished))"},
    "each finished beam narrows the search. Every step chooses num_beams candidates.",
)
edit(
    "beam_search",
    "length_normalised",
    {"beam: beam[1]": "beam: beam[1] / max(1, len(beam[0]) - len(prompt))"},
    "the winner is chosen by its score for each token. Here the total decides.",
)
edit("beam_search", "zero_is_false", {"if int(token)": "if eos_id and int(token)"}, ZERO_IS_FALSE)
edit("beam_search", "cropped", {"torch.tensor(beams)": "torch.tensor(beams)[:, -128:]"}, CROPPED)

edit(
    "cached_attention",
    "mask_from_the_top",
    {"positions[P:, None]": "positions[: q.shape[2], None]"},
    "the mask treats the first new query as position 0, as is_causal=True does. It stands at position P.",
    cost=0.5,
)
edit(
    "cached_attention",
    "no_mask",
    {"scores.masked_fill(future, -math.inf)": "scores"},
    "nothing is masked. When several positions are new, each must not see the later ones.",
    cost=0.4,
)
edit(
    "cached_attention",
    "self_hidden",
    {"positions > positions": "positions >= positions", "-math.inf": "-1e9"},
    "the mask is off by one: a position attends to itself too.",
)
edit(
    "cached_attention",
    "mask_after_softmax",
    {"scores.masked_fill(future, -math.inf), dim=-1)": "scores, dim=-1).masked_fill(future, 0)"},
    "the mask is applied after the softmax, so the weights no longer sum to 1.",
    cost=0.4,
)
edit(
    "cached_attention",
    "cache_last",
    {"[k_cache, k]": "[k, k_cache]", "[v_cache, v]": "[v, v_cache]"},
    "the new positions are put in front of the cache. They belong after it.",
    cost=0.4,
)
edit(
    "cached_attention",
    "cache_not_grown",
    {"values, keys, values": "values, k, v"},
    "only the new keys and values are returned, so the next call would forget the earlier ones.",
    cost=0.4,
)
edit(
    "cached_attention",
    "scaled_by_model_width",
    {"q.shape[-1]": "q.shape[1] * q.shape[-1]"},
    "the scores are scaled by the width of all the heads together. Use d_k, the width of one.",
)
edit(
    "cached_attention",
    "weak_mask",
    {"-math.inf": "-1e4"},
    "the masked scores are not low enough: real scores can be lower still, and the future then gets the weight.",
)
edit(
    "cached_attention",
    "no_shift",
    {
        "torch.softmax(scores.masked_fill(future, -math.inf), dim=-1)": "scores.masked_fill(future, -math.inf).exp()",
        "weights @ values": "weights @ values / weights.sum(dim=-1, keepdim=True)",
    },
    "the exponential overflows. Shift each row of scores by its maximum, or use torch's softmax.",
)
edit(
    "cached_attention",
    "cache_cropped",
    {"    keys = torch": "    k_cache, v_cache = k_cache[:, :, -128:], v_cache[:, :, -128:]\n    keys = torch"},
    "the oldest positions of a long cache are dropped. Keep them all.",
)
edit(
    "cached_attention",
    "weak_penalty",
    {"scores.masked_fill(future, -math.inf)": "scores - 1e4 * future"},
    "the penalty added to future scores is too small: a high enough score overcomes it.",
)
