"""Right answers to homework 5 written in other ways, model-written."""

import math

import numpy as np

from autograder.catalog import alternative, reference


def affine(row, W, b):
    return [b[j] + sum(value * W[i][j] for i, value in enumerate(row)) for j in range(len(b))]


def step(x, h, W, b):
    """One step of one sequence."""
    return [math.tanh(z) for z in affine([*x, *h], W, b)]


def states_of(x, h0, W, b):
    """All states of one sequence, h0 included."""
    states = [list(h0)]
    for row in x:
        states.append(step(row, states[-1], W, b))
    return states


def step_back(dh, x, h_prev, W, b, dW, db):
    """dx and dh_prev for one step of one sequence. Adds that step's share to dW and db."""
    joined = [*x, *h_prev]
    djoined = [0.0] * len(joined)
    for j, h in enumerate(step(x, h_prev, W, b)):
        dz = dh[j] * (1 - h) * (1 + h)
        db[j] += dz
        for i, value in enumerate(joined):
            dW[i, j] += value * dz
            djoined[i] += W[i, j] * dz
    return djoined[: len(x)], djoined[len(x) :]


@alternative("embedding_forward")
def lookup_by_loops(tokens, table):
    return [[list(table[token]) for token in row] for row in tokens]


@alternative("embedding_forward")
def lookup_by_one_hot(tokens, table):
    return np.eye(len(table))[tokens] @ table


@alternative("embedding_backward")
def scatter_by_loops(dout, tokens, table):
    dtable = np.zeros(table.shape)
    for n, t, d in np.ndindex(dout.shape):
        dtable[tokens[n, t], d] += dout[n, t, d]
    return dtable


@alternative("embedding_backward")
def scatter_by_one_hot(dout, tokens, table):
    return np.einsum("ntv,ntd->vd", np.eye(len(table))[tokens], dout)


@alternative("embedding_backward")
def gathered_row_by_row(dout, tokens, table):
    return np.array([dout[tokens == v].sum(axis=0) for v in range(len(table))])


@alternative("rnn_step_forward")
def step_by_loops(x, h_prev, W, b):
    return [step(row, h, W, b) for row, h in zip(x, h_prev)]


@alternative("rnn_step_forward")
def step_with_two_matrices(x, h_prev, W, b):
    W_x, W_h = np.split(W, [x.shape[1]])
    return 2 / (1 + np.exp(-2 * (x.dot(W_x) + h_prev.dot(W_h) + b))) - 1


@alternative("rnn_step_backward")
def step_back_by_loops(dh, x, h_prev, W, b):
    dW, db = np.zeros(W.shape), np.zeros(b.shape)
    dx, dh_prev = zip(*(step_back(*rows, W, b, dW, db) for rows in zip(dh, x, h_prev)))
    return np.array(dx), np.array(dh_prev), dW, db


@alternative("rnn_step_backward")
def step_back_with_cosh(dh, x, h_prev, W, b):
    W_x, W_h = np.split(W, [x.shape[1]])
    dz = dh / np.cosh(x @ W_x + h_prev @ W_h + b) ** 2
    dW = np.vstack([np.einsum("ni,nj->ij", part, dz) for part in (x, h_prev)])
    return [np.inner(dz, W_x), np.inner(dz, W_h), dW, np.ones(len(dz)) @ dz]


@alternative("rnn_forward")
def sequence_by_loops(x, h0, W, b):
    return [states_of(rows, h, W, b)[1:] for rows, h in zip(x, h0)]


@alternative("rnn_forward")
def inputs_projected_at_once(x, h0, W, b):
    _, T, D = x.shape
    h = x @ W[:D] + b
    for t in range(T):
        h[:, t] = np.tanh(h[:, t] + (h[:, t - 1] if t else h0) @ W[D:])
    return h


@alternative("rnn_backward")
def through_time_by_loops(dout, x, h0, W, b):
    dx, dh0, dW, db = (np.zeros(array.shape) for array in (x, h0, W, b))
    for n in range(len(x)):
        states = states_of(x[n], h0[n], W, b)
        for t in range(x.shape[1] - 1, -1, -1):
            dx[n, t], dh0[n] = step_back(dout[n, t] + dh0[n], x[n, t], states[t], W, b, dW, db)
    return dx, dh0, dW, db


@alternative("rnn_backward")
def weights_after_the_loop(dout, x, h0, W, b):
    _, T, D = x.shape
    h = np.concatenate([h0[:, None], reference.rnn_forward(x, h0, W, b)], axis=1)
    dz = dout.copy()
    for t in range(T)[::-1]:
        if t + 1 < T:
            dz[:, t] += dz[:, t + 1] @ W[D:].T
        dz[:, t] *= 1 - h[:, t + 1] ** 2
    dW = np.einsum("nti,ntj->ij", np.dstack([x, h[:, :-1]]), dz)
    return dz @ W[:D].T, dz[:, 0] @ W[D:].T, dW, dz.sum(axis=(0, 1))


@alternative("rnn_backward")
def one_pass_for_each_loss(dout, x, h0, W, b):
    h = [h0, *reference.rnn_forward(x, h0, W, b).swapaxes(0, 1)]
    dx, dh0, dW, db = (np.zeros(array.shape) for array in (x, h0, W, b))
    for last in range(x.shape[1]):
        dh = dout[:, last]
        for t in range(last, -1, -1):
            dx_step, dh, dW_step, db_step = reference.rnn_step_backward(dh, x[:, t], h[t], W, b)
            dx[:, t] += dx_step
            dW, db = dW + dW_step, db + db_step
        dh0 += dh
    return dx, dh0, dW, db


@alternative("gradient_norms")
def norms_by_loops(dh_last, x, h0, W, b):
    T = x.shape[1]
    squares, unused = [0.0] * (T + 1), (np.zeros(W.shape), np.zeros(b.shape))
    for dh, rows, h in zip(dh_last, x, h0):
        states = states_of(rows, h, W, b)
        for t in range(T, -1, -1):
            squares[t] += sum(value**2 for value in dh)
            if t:
                _, dh = step_back(dh, rows[t - 1], states[t - 1], W, b, *unused)
    return [math.sqrt(total) for total in squares]


@alternative("gradient_norms")
def norms_from_each_suffix(dh_last, x, h0, W, b):
    h = reference.rnn_forward(x, h0, W, b)
    dout = np.zeros_like(h)
    dout[:, -1] = dh_last
    starts = [h0, *h.swapaxes(0, 1)[:-1]]
    grads = [reference.rnn_backward(dout[:, t:], x[:, t:], start, W, b)[1] for t, start in enumerate(starts)]
    return np.sqrt(np.square([*grads, dh_last]).sum(axis=(1, 2)))


@alternative("clip_gradients")
def clip_by_loops(grads, max_norm):
    total = 0.0
    for grad in grads.values():
        for value in grad.flat:
            total += value * value
    if total <= max_norm**2:
        return grads
    return {name: grads[name] / math.sqrt(total) * max_norm for name in sorted(grads)}


@alternative("clip_gradients")
def clip_with_an_epsilon(grads, max_norm):
    norm = np.linalg.norm([np.linalg.norm(grad) for grad in grads.values()])
    return {name: grad * min(1.0, max_norm / (norm + 1e-6)) for name, grad in grads.items()}


@alternative("read_out")
def read_out_by_loops(h, lengths, W_out, b_out):
    return [affine(states[length - 1], W_out, b_out) for states, length in zip(h, lengths)]


@alternative("read_out")
def every_step_scored(h, lengths, W_out, b_out):
    is_last = np.arange(1, h.shape[1] + 1) == lengths[:, None]
    return (h @ W_out + b_out)[is_last]


@alternative("masked_cross_entropy")
def loss_by_loops(logits, targets, lengths):
    loss, dlogits, count = 0.0, np.zeros(logits.shape), sum(lengths)
    for n, length in enumerate(lengths):
        for t in range(length):
            top = max(logits[n, t])
            total = sum(math.exp(z - top) for z in logits[n, t])
            loss += top + math.log(total) - logits[n, t, targets[n, t]]
            for v, z in enumerate(logits[n, t]):
                dlogits[n, t, v] = (math.exp(z - top) / total - (v == targets[n, t])) / count
    return loss / count, dlogits


@alternative("masked_cross_entropy")
def real_steps_as_a_batch(logits, targets, lengths):
    real = lengths[:, None] > np.arange(logits.shape[1])
    rows, labels = logits[real], targets[real]
    log_probs = rows - np.logaddexp.reduce(rows, axis=1)[:, None]
    dlogits = np.zeros_like(logits)
    dlogits[real] = (np.exp(log_probs) - np.eye(rows.shape[1])[labels]) / len(rows)
    return -np.take_along_axis(log_probs, labels[:, None], 1).mean(), dlogits


@alternative("greedy_caption")
def caption_by_loops(feature, params, start_id, end_id, max_length):
    h = [math.tanh(z) for z in affine(feature, params["W_image"], params["b_image"])]
    tokens = [start_id]
    while len(tokens) <= max_length:
        h = step(params["table"][tokens[-1]], h, params["W"], params["b"])
        scores = affine(h, params["W_out"], params["b_out"])
        if (best := scores.index(max(scores))) == end_id:
            break
        tokens.append(best)
    return tokens[1:]


@alternative("greedy_caption")
def whole_prefix_in_float32(feature, params, start_id, end_id, max_length):
    p = {name: array.astype(np.float32) for name, array in params.items()}
    h0 = np.tanh(feature[None].astype(np.float32) @ p["W_image"] + p["b_image"])
    tokens = np.full((1, max_length + 1), start_id)
    for t in range(1, max_length + 1):
        h = reference.rnn_forward(reference.embedding_forward(tokens[:, :t], p["table"]), h0, p["W"], p["b"])
        tokens[0, t] = reference.read_out(h, np.array([t]), p["W_out"], p["b_out"]).argmax()
    winners = list(tokens[0, 1:])
    return winners[: winners.index(end_id)] if end_id in winners else winners
