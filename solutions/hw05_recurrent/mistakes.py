"""Classic wrong answers to homework 5, model-written, each with the sentence that a student is shown."""

import numpy as np

from autograder.catalog import banned, edit, mistake, reference

OVERFLOW = "a large argument gives NaN, as it does when tanh is built from exponentials. numpy has its own."

edit(
    "embedding_forward",
    "time_first",
    {"table[tokens]": "table[tokens.T]"},
    "the result has time as its first axis. The batch comes first.",
    cost=0.5,
)
edit(
    "embedding_forward",
    "ids_from_one",
    {"table[tokens]": "table[tokens - 1]"},
    "each token gets the row before its own. Ids start at 0, like the rows.",
    cost=0.5,
)
edit(
    "embedding_forward",
    "zero_is_padding",
    {"table[tokens]": "table[tokens] * (tokens > 0)[:, :, None]"},
    "token 0 is treated as padding. Here it has a vector like any other token.",
)
edit(
    "embedding_forward",
    "squeezed",
    {"table[tokens]": "table[tokens].squeeze()"},
    "an axis of size 1 is dropped. The result always has three axes.",
)
edit(
    "embedding_forward",
    "flattened",
    {"table[tokens]": "table[tokens.ravel()]"},
    "the batch and time axes are merged into one, and not parted again.",
    cost=0.5,
)
edit(
    "embedding_forward",
    "ids_in_one_byte",
    {"table[tokens]": "table[tokens.astype(np.uint8)]"},
    "ids above 255 wrap round. Do they pass through a type of one byte?",
)

ADD_AT = "np.add.at(dtable, tokens, dout)"
edit(
    "embedding_backward",
    "repeats_lost",
    {ADD_AT: "dtable[tokens] += dout"},
    "a repeated token keeps only its last gradient. With an array of indices, both = and += write each row once.",
    cost=0.5,
)
edit(
    "embedding_backward",
    "repeats_lost_within_a_step",
    {ADD_AT: "for t in range(tokens.shape[1]): dtable[tokens[:, t]] += dout[:, t]"},
    "when two sequences have the same token at the same step, only one counts: += acts once on a repeated index.",
)
edit(
    "embedding_backward",
    "averaged",
    {"return dtable": "return dtable / np.maximum(np.bincount(tokens.ravel(), minlength=len(table)), 1)[:, None]"},
    "the gradients of a repeated token are averaged. They add up.",
    cost=0.5,
)
edit(
    "embedding_backward",
    "starts_from_the_table",
    {"np.zeros_like(table)": "table.copy()"},
    "the gradients are added to the table's own values. The sum should start from zero.",
    cost=0.5,
)
edit(
    "embedding_backward",
    "size_from_the_tokens",
    {"np.zeros_like(table)": "np.zeros((tokens.max() + 1, table.shape[1]))"},
    "the number of rows is taken from the highest token that occurs. The table may have more.",
)

edit(
    "rnn_step_forward",
    "state_first",
    {"[x, h_prev], axis": "[h_prev, x], axis"},
    "h_prev meets the first rows of W. Those rows belong to x.",
)
edit("rnn_step_forward", "no_tanh", {"np.tanh(joined @ W + b)": "joined @ W + b"}, "tanh is not applied.", cost=0.5)
edit("rnn_step_forward", "no_bias", {"joined @ W + b": "joined @ W"}, "the bias is not added.", cost=0.4)
edit(
    "rnn_step_forward",
    "bias_outside",
    {"np.tanh(joined @ W + b)": "np.tanh(joined @ W) + b"},
    "the bias is added after tanh. It belongs inside.",
    cost=0.4,
)
edit(
    "rnn_step_forward",
    "sigmoid",
    {"np.tanh(joined @ W + b)": "1 / (1 + np.exp(-(joined @ W + b)))"},
    "the activation is the logistic sigmoid, and this network uses tanh.",
    cost=0.4,
)


edit(
    "rnn_step_forward",
    "state_clipped",
    {"[x, h_prev], axis": "[x, h_prev.clip(-1, 1)], axis"},
    "h_prev is limited to the range of tanh. Use it as given.",
)


@mistake("rnn_step_forward", OVERFLOW)
def tanh_overflows(x, h_prev, W, b):
    z = np.hstack([x, h_prev]) @ W + b
    return (np.exp(z) - np.exp(-z)) / (np.exp(z) + np.exp(-z))


edit(
    "rnn_step_backward",
    "no_slope",
    {"dh * (1 - h**2)": "dh"},
    "the gradient passes through tanh unchanged. It must be multiplied by the slope of tanh.",
    cost=0.6,
)
edit(
    "rnn_step_backward",
    "tanh_twice",
    {"1 - h**2": "1 - np.tanh(h) ** 2"},
    "the slope applies tanh to the new state, which has already been through tanh.",
    cost=0.4,
)
edit(
    "rnn_step_backward",
    "slope_at_the_old_state",
    {"1 - h**2": "1 - h_prev**2"},
    "the slope of tanh is taken from h_prev. It depends on this step's output, which you must compute again.",
    cost=0.5,
)
edit(
    "rnn_step_backward",
    "mean_over_the_batch",
    {"joined.T @ dz, dz.sum(axis=0)": "joined.T @ dz / len(x), dz.mean(axis=0)"},
    "dW and db are averaged over the batch. They are sums: any averaging is already in dh.",
)
edit(
    "rnn_step_backward",
    "bias_before_the_slope",
    {"dz.sum(axis=0)": "dh.sum(axis=0)"},
    "db is summed from dh. The bias is inside tanh, so its gradient includes the slope.",
    cost=0.4,
)
edit(
    "rnn_step_backward",
    "cut_in_the_wrong_order",
    {"djoined[:, :D], djoined[:, D:]": "djoined[:, -D:], djoined[:, :-D]"},
    "the joined gradient is cut as if h_prev came first. Its first D columns belong to x.",
)
edit(
    "rnn_step_backward",
    "tanh_overflows",
    {"rnn_step_forward(x, h_prev, W, b)": "np.sinh(z := np.hstack([x, h_prev]) @ W + b) / np.cosh(z)"},
    OVERFLOW,
)
edit(
    "rnn_step_backward",
    "slope_never_zero",
    {"1 - h**2": "1 - h.clip(-0.9999, 0.9999) ** 2"},
    "the slope of tanh is kept above 0. Where tanh is flat, no gradient passes.",
)

edit(
    "rnn_forward",
    "state_not_passed_on",
    {"x[:, t], h, W": "x[:, t], h0, W"},
    "every step starts from h0. Each should start from the state that the step before it made.",
    cost=0.7,
)
edit(
    "rnn_forward",
    "starts_from_zero",
    {"h, states = h0, []": "h, states = np.zeros_like(h0), []"},
    "the first step starts from zeros and not from h0.",
)
edit(
    "rnn_forward",
    "includes_h0",
    {"h, states = h0, []": "h, states = h0, [h0]"},
    "h0 is included in the result, which holds only the T states that follow it.",
)
edit(
    "rnn_forward",
    "recorded_too_early",
    {"np.stack(states,": "np.stack([h0, *states[:-1]],"},
    "each state is recorded before its step, so h0 is in the result and the last state is not.",
)
edit("rnn_forward", "time_first", {"axis=1": "axis=0"}, "the states are stacked with time first, and not the batch.")
edit(
    "rnn_forward",
    "h0_clipped",
    {"h, states = h0, []": "h, states = h0.clip(-1, 1), []"},
    "h0 is limited to the range of tanh. Use it as given.",
)
edit(
    "rnn_forward",
    "last_state_only",
    {"np.stack(states, axis=1)": "h"},
    "only the last state is returned. The result holds the state after every step.",
    cost=0.5,
)
edit(
    "rnn_forward",
    "squeezed",
    {"axis=1)": "axis=1).squeeze()"},
    "an axis of size 1 is dropped. The result always has three axes.",
)
edit(
    "rnn_forward",
    "tanh_overflows",
    {"rnn_step_forward(x[:, t], h, W, b)": "np.sinh(z := np.hstack([x[:, t], h]) @ W + b) / np.cosh(z)"},
    OVERFLOW,
)
BUFFERS = {}


@mistake("rnn_forward", "one array is reused between calls, so a later call overwrites an earlier result.")
def buffer_reused(x, h0, W, b):
    h = reference.rnn_forward(x, h0, W, b)
    buffer = BUFFERS.setdefault(h.shape, h)
    buffer[:] = h
    return buffer


edit(
    "rnn_backward",
    "nothing_carried",
    {"dout[:, t] + carried": "dout[:, t]"},
    "each state gets only its slice of dout. It also gets a gradient from the step after it.",
    cost=0.7,
)
edit(
    "rnn_backward",
    "last_slice_only",
    {"dout[:, t] + carried": "dout[:, t] if t == x.shape[1] - 1 else carried"},
    "only the last slice of dout is used. Every step's slice is added to the gradient that is carried back.",
    cost=0.4,
)
edit(
    "rnn_backward",
    "weights_overwritten",
    {"dW += dW_step": "dW = dW_step", "db += db_step": "db = db_step"},
    "dW and db hold one step's share only. Every step uses the same weights, so the shares add up.",
    cost=0.5,
)
edit(
    "rnn_backward",
    "wraps_round",
    {"h[:, t - 1] if t > 0 else h0": "h[:, t - 1]"},
    "the first step is given the last state as its h_prev, but it read h0. An index of -1 wraps round.",
)
edit(
    "rnn_backward",
    "own_state_as_previous",
    {"h[:, t - 1] if t > 0 else h0": "h[:, t]"},
    "each step is given the state that it made as its h_prev. It needs the state that it read.",
    cost=0.4,
)
edit(
    "rnn_backward",
    "forwards_in_time",
    {"reversed(range(x.shape[1]))": "range(x.shape[1])"},
    "the loop runs from the first step to the last. A state's gradient needs the later steps to be done first.",
    cost=0.6,
)


edit(
    "rnn_backward",
    "stops_at_a_zero",
    {"reversed(range(x.shape[1]))": "reversed(range(x.shape[1] if dout[:, -1].any() else 0))"},
    "the loop stops at a gradient of zero. Earlier steps may still get one from dout.",
)
edit(
    "rnn_backward",
    "skips_steps_without_a_loss",
    {"reversed(range(x.shape[1]))": "np.flatnonzero(dout.any(axis=(0, 2)))[::-1]"},
    "a step whose slice of dout is zero is skipped. The carried gradient must still go through it.",
)


@mistake("rnn_backward", "the carried gradient is added into dout itself. A slice is a view, so += on it changes dout.")
def adds_into_dout(dout, x, h0, W, b):
    gradients = reference.rnn_backward(dout, x, h0, W, b)
    for t in range(1, x.shape[1]):
        h_prev = reference.rnn_forward(x[:, :t], h0, W, b)[:, -1]
        dout[:, t - 1] += reference.rnn_backward(dout[:, t:], x[:, t:], h_prev, W, b)[1]
    return gradients


@banned("rnn_backward")
def with_autograd(dout, x, h0, W, b):
    import torch

    leaves = x, h, W, b = [torch.tensor(array, requires_grad=True) for array in (x, h0, W, b)]
    loss = 0
    for t in range(x.shape[1]):
        h = torch.tanh(torch.cat([x[:, t], h], 1) @ W + b)
        loss = loss + (h * torch.tensor(dout[:, t])).sum()
    loss.backward()
    return tuple(leaf.grad.numpy() for leaf in leaves)


STEP_BACK = "_, dh, _, _ = rnn_step_backward(dh, x[:, t], h_prev, W, b)"
edit(
    "gradient_norms",
    "last_first",
    {"norms[::-1]": "norms"},
    "the norms are in the order in which they were found. Entry 0 belongs to h0.",
)
edit(
    "gradient_norms",
    "h0_left_out",
    {"norms[::-1]": "norms[::-1][1:]"},
    "the norm for h0 is missing. T steps have T + 1 states.",
)
edit(
    "gradient_norms",
    "squared",
    {"np.array(norms[::-1])": "np.array(norms[::-1]) ** 2"},
    "these are the sums of squares. A norm is the square root of that.",
)
edit(
    "gradient_norms",
    "spectral_norm",
    {"norm(dh_last)": "norm(dh_last, 2)", "norm(dh)": "norm(dh, 2)"},
    "these are the largest singular values, which ord=2 gives for a matrix. Take the root of the sum of squares.",
)
edit(
    "gradient_norms",
    "mean_of_rows",
    {"norm(dh_last)": "norm(dh_last, axis=1).mean()", "norm(dh)": "norm(dh, axis=1).mean()"},
    "the norms of the sequences are averaged. Take one norm of all N * H entries.",
)
edit(
    "gradient_norms",
    "no_slope",
    {STEP_BACK: "dh = dh @ W[x.shape[2] :].T"},
    "the gradient goes back through the recurrent weights but not through the slope of tanh.",
)
edit(
    "gradient_norms",
    "slope_never_zero",
    {STEP_BACK: "dh = dh * np.maximum(1 - h[:, t] ** 2, 1e-7) @ W[x.shape[2] :].T"},
    "the slope of tanh is kept above 0. Where tanh is flat, no gradient passes.",
)

edit(
    "clip_gradients",
    "each_array_alone",
    {"scale * grad": "max_norm / max(np.linalg.norm(grad), max_norm) * grad"},
    "each array is clipped by its own norm, which turns the gradient. All share one norm and one factor.",
    cost=0.4,
)
edit(
    "clip_gradients",
    "each_entry_alone",
    {"scale * grad": "np.clip(grad, -max_norm, max_norm)"},
    "each entry is cut off at the limit, which turns the gradient. All are multiplied by one factor.",
    cost=1,
)
edit(
    "clip_gradients",
    "always_rescaled",
    {"max(norm, max_norm)": "(norm or max_norm)"},
    "a gradient that is within the limit is stretched up to it. It should be left as it is.",
)
edit(
    "clip_gradients",
    "sum_of_norms",
    {"np.sqrt(sum(np.sum(grad**2) for": "(sum(np.linalg.norm(grad) for"},
    "the arrays' norms are added. Add their squares, and take one root at the end.",
)
edit("clip_gradients", "no_root", {"np.sqrt": ""}, "the sum of squares is used as the norm, without its square root.")


@mistake("clip_gradients", "the caller's arrays are scaled in place. A copy of the dict still holds the same arrays.")
def scaled_in_place(grads, max_norm):
    norm = np.sqrt(sum(np.sum(grad**2) for grad in grads.values()))
    for grad in grads.values():
        grad *= max_norm / max(norm, max_norm)
    return dict(grads)


LAST = "h[np.arange(len(h)), lengths - 1]"
edit(
    "read_out",
    "reads_the_padding",
    {LAST: "h[:, -1]"},
    "the state at the very end is read, which for a short sequence is padding.",
    cost=0.6,
)
edit(
    "read_out",
    "one_step_late",
    {"lengths - 1": "lengths"},
    "the index is one step late. Indices start at 0, so a length is one more than the last real index.",
)
edit(
    "read_out",
    "every_length_for_every_row",
    {LAST: "h[:, lengths - 1]"},
    "every length is taken from every sequence. Pair each row with its own length.",
    cost=0.4,
)
edit(
    "read_out",
    "mean_state",
    {LAST: "np.array([row[:n].mean(axis=0) for row, n in zip(h, lengths)])"},
    "the real states are averaged. Only the last one is read.",
    cost=0.7,
)
edit(
    "read_out",
    "zeros_are_padding",
    {"lengths - 1": "np.minimum(lengths, h.any(axis=2).sum(axis=1)) - 1"},
    "a state of zeros is taken for padding. Only lengths says which steps are real.",
)
edit("read_out", "no_bias", {"last @ W_out + b_out": "last @ W_out"}, "b_out is not added.", cost=0.4)

edit(
    "masked_cross_entropy",
    "divides_by_all_steps",
    {"real.sum()": "real.size"},
    "the sum is divided by N * T, which counts the padding. Divide by the number of real steps.",
    cost=0.4,
)
edit(
    "masked_cross_entropy",
    "mean_of_means",
    {"real.sum()": "(len(lengths) * lengths[:, None, None])"},
    "each sequence is averaged first, so the steps of a short one weigh more. Take one mean over all real steps.",
    cost=0.4,
)
edit(
    "masked_cross_entropy",
    "sum_for_mean",
    {" / real.sum()": " * 1.0"},
    "the real steps' losses are summed, and the loss is their mean.",
)
edit(
    "masked_cross_entropy",
    "mask_one_too_long",
    {"np.arange(T) <": "np.arange(T) <="},
    "the first step of padding counts as real. A sequence of length 2 has the steps 0 and 1.",
)
edit(
    "masked_cross_entropy",
    "mask_inverted",
    {"np.arange(T) <": "np.arange(T) >=", "real.sum()": "lengths.sum()"},
    "the mask is inverted: it keeps the padding and drops the real steps.",
    cost=0.4,
)
edit(
    "masked_cross_entropy",
    "gradient_not_masked",
    {"weights * (np.exp(log_probs) - one_hot)": "(np.exp(log_probs) - one_hot) / real.sum()"},
    "the loss is masked but dlogits is not. The padding has no effect on the loss, so its gradient is zero.",
    cost=0.5,
)
edit(
    "masked_cross_entropy",
    "no_shift",
    {"logits - logits.max(axis=2, keepdims=True)": "logits"},
    "a large logit overflows in the exponential. Shift each step's logits first.",
)
edit(
    "masked_cross_entropy",
    "one_global_maximum",
    {"logits.max(axis=2, keepdims=True)": "logits.max()"},
    "a step with much lower logits than the rest is not finite. Each step needs a shift by its own maximum.",
)
edit(
    "masked_cross_entropy",
    "log_of_an_underflow",
    {"-np.sum(weights * one_hot * log_probs)": "-np.log(np.exp(log_probs)[one_hot & real[:, :, None]]).mean()"},
    "the loss is infinite when a target's logit is far below another. Look for an exp that overflows or gives 0.",
)
edit(
    "masked_cross_entropy",
    "size_from_the_targets",
    {"np.arange(V)": "np.arange(targets.max() + 1)"},
    "the number of tokens is taken from the highest target. The logits may score more.",
)

edit(
    "greedy_caption",
    "end_token_kept",
    {"break": "return [*caption, token]"},
    "the end token is put into the caption. It stops the caption and is not part of it.",
)
edit(
    "greedy_caption",
    "start_token_kept",
    {"return caption": "return [start_id, *caption]"},
    "the caption begins with the start token, which is only the first input.",
)
edit(
    "greedy_caption",
    "never_stops",
    {"break": "continue"},
    "the caption goes on after the end token has won.",
    cost=0.4,
)
edit(
    "greedy_caption",
    "one_too_many",
    {"range(max_length)": "range(max_length + 1)"},
    "the caption can have one token more than max_length.",
)
edit(
    "greedy_caption",
    "one_too_few",
    {"range(max_length)": "range(max_length - 1)"},
    "the caption stops one token short of max_length. The start token does not count towards it.",
)
edit(
    "greedy_caption",
    "winner_not_fed_back",
    {'["table"][token]': '["table"][start_id]'},
    "every step reads the start token. Each should read the token that has just won.",
    cost=0.5,
)
edit(
    "greedy_caption",
    "state_not_passed_on",
    {"h = np.tanh(": "h0 = np.tanh(", "(x, h, params": "(x, h0, params"},
    "every step starts from the image's state. Each should start from the state that the step before it made.",
    cost=0.5,
)
edit(
    "greedy_caption",
    "scores_the_old_state",
    {"h = rnn_step_forward(": "old, h = h, rnn_step_forward(", "argmax(h @": "argmax(old @"},
    "the tokens are scored from the state before the step. Update the state first.",
    cost=0.4,
)
edit(
    "greedy_caption",
    "scores_rounded",
    {'argmax(h @ params["W_out"] + params["b_out"])': 'argmax((h @ params["W_out"] + params["b_out"]).round(3))'},
    "scores that are merely close count as a tie. Only equal ones do.",
)
edit(
    "greedy_caption",
    "first_state_without_tanh",
    {"np.tanh(feature": "(feature"},
    "the first state is not passed through tanh.",
)
edit(
    "greedy_caption",
    "softmax_overflows",
    {"argmax(h @": "argmax((e := np.exp(h @", '["b_out"])': '["b_out"])) / e.sum())'},
    "the wrong token wins when the scores are far from 0. Compare the scores themselves, not their exponentials.",
)
