"""Right answers to homework 2 written in other ways, model-written."""

import math

import numpy as np

from autograder.catalog import alternative, reference


def single(array):
    return np.asarray(array, dtype=np.float32)


@alternative("train_perceptron")
def perceptron_by_loops(X, y, w0, b0, lr, epochs):
    w, b = list(w0), b0
    for _ in range(epochs):
        for n in range(len(X)):
            score = b
            for j in range(len(w)):
                score += w[j] * X[n][j]
            if np.sign(score) != y[n]:
                b += lr * y[n]
                for j in range(len(w)):
                    w[j] += lr * y[n] * X[n][j]
    return w, b


@alternative("train_perceptron")
def bias_as_a_weight(X, y, w0, b0, lr, epochs):
    signed, w = single(y[:, None] * np.c_[np.ones(len(X)), X]), single(np.r_[b0, w0])
    for _ in range(epochs):
        mistakes = 0
        for row in signed:
            if not row.dot(w) > 0:
                w += lr * row
                mistakes += 1
        if not mistakes:
            break
    return w[1:], w[0]


def scalar_sigmoid(z):
    return 1 / (1 + math.exp(-z)) if z > 0 else math.exp(z) / (1 + math.exp(z))


@alternative("sigmoid")
def sigmoid_by_loops(z):
    return np.array([scalar_sigmoid(value) for value in z.flat]).reshape(z.shape)


@alternative("sigmoid")
def as_defined(z):
    return 1 / (1 + np.exp(-z))


@alternative("sigmoid")
def by_tanh(z):
    return (1 + np.tanh(z / 2)) / 2


@alternative("sigmoid")
def clipped_harmlessly(z):
    return 1 / (1 + np.exp(-np.clip(single(z), -50, 50)))


@alternative("binary_cross_entropy")
def binary_by_loops(logits, targets):
    total, gradient = 0.0, []
    for z, t in zip(logits, targets):
        against = -z if t == 1 else z
        total += max(against, 0) + math.log1p(math.exp(-abs(against)))
        gradient.append((scalar_sigmoid(z) - t) / len(logits))
    return total / len(logits), gradient


@alternative("binary_cross_entropy")
def binary_as_two_classes(logits, targets):
    loss, dlogits = reference.softmax_cross_entropy(np.c_[np.zeros(len(logits)), logits], targets.astype(int))
    return loss, dlogits[:, 1]


@alternative("binary_cross_entropy")
def binary_with_a_rounded_sigmoid(logits, targets):
    losses = np.maximum(logits, 0) - logits * targets + np.log(1 + np.exp(-abs(logits)))
    return losses.mean(), (single(reference.sigmoid(logits)) - targets) / targets.size


@alternative("softmax_cross_entropy")
def softmax_by_loops(logits, labels):
    loss, gradient = 0.0, []
    for row, label in zip(logits.tolist(), labels):
        top = max(row)
        total = sum(math.exp(z - top) for z in row)
        loss += top + math.log(total) - row[label]
        gradient.append([(math.exp(z - top) / total - (c == label)) / len(labels) for c, z in enumerate(row)])
    return loss / len(labels), gradient


@alternative("softmax_cross_entropy")
def softmax_by_one_hot(logits, labels):
    chosen = np.eye(logits.shape[1], dtype=np.float32)[labels]
    log_probs = logits - np.logaddexp.reduce(logits, axis=-1)[:, None]
    return -np.einsum("nc,nc->", chosen, log_probs) / len(labels), (single(np.exp(log_probs)) - chosen) / len(labels)


@alternative("linear_forward")
def forward_by_loops(x, W, b):
    out = np.zeros((len(x), len(b)))
    for n in range(len(x)):
        for j in range(len(b)):
            out[n, j] = b[j] + sum(x[n, i] * W[i, j] for i in range(len(W)))
    return out


@alternative("linear_forward")
def bias_as_a_row(x, W, b):
    return np.einsum("ni,io->no", np.c_[x, np.ones(len(x))], np.vstack([W, b]))


@alternative("linear_backward")
def backward_by_loops(dout, x, W):
    dx, dW, db = np.zeros_like(x), np.zeros_like(W), np.zeros(W.shape[1])
    for n in range(len(x)):
        for j in range(W.shape[1]):
            db[j] += dout[n, j]
            for i in range(len(W)):
                dx[n, i] += dout[n, j] * W[i, j]
                dW[i, j] += dout[n, j] * x[n, i]
    return dx, dW, db


@alternative("linear_backward")
def backward_by_outer_products(dout, x, W):
    return [np.einsum("no,io->ni", dout, W), sum(map(np.outer, x, dout)), np.ones(len(x)) @ dout]


@alternative("relu_backward")
def gate_by_loops(dout, z):
    return np.reshape([d if value > 0 else 0 for d, value in zip(dout.flat, z.flat)], z.shape)


@alternative("relu_backward")
def gate_by_step_function(dout, z):
    return np.heaviside(single(z), 0) * dout


@alternative("numerical_gradient")
def nudged_and_put_back(f, x, h=1e-5):
    gradient, entries = np.zeros_like(x), np.nditer(x, flags=["multi_index"])
    for _ in entries:
        index = entries.multi_index
        saved = x[index]
        x[index] = saved + h
        above = f(x)
        x[index] = saved - h
        gradient[index] = (above - f(x)) / 2 / h
        x[index] = saved
    return gradient


@alternative("numerical_gradient")
def on_flat_copies(f, x, h=1e-5):
    slopes = []
    for i in range(x.size):
        above, below = x.flatten(), x.flatten()
        above[i] += h
        below[i] -= h
        slopes.append((f(above.reshape(x.shape)) - f(below.reshape(x.shape))) / (above[i] - below[i]))
    return np.reshape(slopes, x.shape)


@alternative("mlp_forward")
def network_by_loops(x, weights, biases):
    for k in range(len(weights)):
        x = forward_by_loops(x, weights[k], biases[k])
        if k != len(weights) - 1:
            x = np.array([[max(value, 0.0) for value in row] for row in x])
    return x


@alternative("mlp_forward")
def network_by_recursion(x, weights, biases):
    z = single(x.dot(weights[0]) + biases[0])
    return network_by_recursion(z * (z > 0), weights[1:], biases[1:]) if weights[1:] else z


@alternative("mlp_backward")
def gradients_by_loops(dout, x, weights, biases):
    activations = [x]
    for W, b in zip(weights, biases):
        activations.append(forward_by_loops(activations[-1], W, b).clip(min=0))
    dweights, dbiases = [None] * len(weights), [None] * len(weights)
    for k in range(len(weights) - 1, -1, -1):
        if k < len(weights) - 1:
            dout = gate_by_loops(dout, activations[k + 1])
        dout, dweights[k], dbiases[k] = backward_by_loops(dout, activations[k], weights[k])
    return dout, dweights, dbiases


@alternative("mlp_backward")
def gradients_by_recursion(dout, x, weights, biases):
    dweights = dbiases = ()
    if len(weights) > 1:
        z = single(x @ weights[0] + biases[0])
        da, dweights, dbiases = gradients_by_recursion(dout, z * (z > 0), weights[1:], biases[1:])
        dout = da * (z > 0)
    return single(dout @ weights[0].T), (x.T @ dout, *dweights), (dout.sum(0, dtype=float), *dbiases)


@alternative("sgd_step")
def step_by_loops(params, grads, lr):
    updated = [param.copy() for param in params]
    for k in range(len(params)):
        for index in np.ndindex(params[k].shape):
            updated[k][index] -= lr * grads[k][index]
    return updated


@alternative("sgd_step")
def step_on_one_vector(params, grads, lr):
    flat = np.concatenate(params, axis=None) - lr * np.concatenate(grads, axis=None)
    pieces = np.split(flat, np.cumsum([param.size for param in params])[:-1])
    return tuple(piece.reshape(param.shape) for piece, param in zip(pieces, params))
