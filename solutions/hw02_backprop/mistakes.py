"""Classic wrong answers to homework 2, model-written, each with the sentence that a student is shown."""

import numpy as np

from autograder.catalog import banned, edit, mistake, reference

edit(
    "train_perceptron",
    "tie_is_right",
    {"<= 0": "< 0"},
    "a score of exactly 0 is taken as right, so weights that start at zero never move.",
)
edit(
    "train_perceptron",
    "tie_is_positive",
    {"label * (x @ w + b) <= 0": "(1 if x @ w + b >= 0 else -1) != label"},
    "a score of exactly 0 is taken to predict +1. It is a mistake for either label.",
)
edit(
    "train_perceptron",
    "tie_is_negative",
    {"label * (x @ w + b) <= 0": "(1 if x @ w + b > 0 else -1) != label"},
    "a score of exactly 0 is taken to predict -1. It is a mistake for either label.",
)
edit(
    "train_perceptron",
    "tolerance",
    {"<= 0": "<= 1e-9"},
    "a score near 0 counts as a mistake even when its sign is right. Compare with 0 itself.",
)
edit("train_perceptron", "bias_rate", {"b + lr * label": "b + label"}, "the bias moves without the learning rate.")
edit(
    "train_perceptron",
    "in_place",
    {"w = w + lr": "w += lr"},
    "w0 itself is changed. Giving an array a second name does not copy it.",
)


@mistake(
    "train_perceptron",
    "a whole epoch is scored at once. Each update must come before the next example's score.",
    cost=0.6,
)
def batch_update(X, y, w0, b0, lr, epochs):
    w, b = w0, b0
    for _ in range(epochs):
        wrong = y * (X @ w + b) <= 0
        w, b = w + lr * y[wrong] @ X[wrong], b + lr * y[wrong].sum()
    return w, b


@mistake(
    "sigmoid",
    "a large z gives NaN. If e^z overflows, infinity over infinity is NaN, even where a mask multiplies it by 0.",
)
def overflows(z):
    return np.exp(z) / (1 + np.exp(z))


@mistake(
    "sigmoid",
    "this is the sigmoid of -z, so the curve falls where it should rise. Check the exponent's sign.",
    cost=0.5,
)
def mirrored(z):
    return 1 / (1 + np.exp(z))


@mistake("sigmoid", "z is clipped to a range so narrow that the tails never get near enough to 0 and 1.")
def clipped(z):
    return 1 / (1 + np.exp(-np.clip(z, -10, 10)))


@mistake(
    "sigmoid",
    "an array of several elements raises an error. Does one `if` decide for all? Each needs its own choice.",
    cost=0.6,
)
def one_branch(z):
    if z >= 0:
        return 1 / (1 + np.exp(-z))
    return np.exp(z) / (1 + np.exp(z))


@mistake("sigmoid", "this is 1 + e^-z, which is never below 1. Does your denominator need parentheses?", cost=0.6)
def precedence(z):
    return 1 / 1 + np.exp(-z)


edit(
    "sigmoid",
    "one_side",
    {"np.where(z >= 0, 1, small)": "1"},
    "this is the sigmoid of |z|. A negative z needs another numerator.",
    cost=0.5,
)


@mistake("sigmoid", "the elements are read in memory order, which for a transposed array is not the order of its rows.")
def memory_order(z):
    return reference.sigmoid(z.ravel("K")).reshape(z.shape)


@banned("sigmoid")
def with_expit(z):
    from scipy.special import expit

    return expit(z)


BINARY_LOSSES = "np.logaddexp(0, logits) - targets * logits"
edit(
    "binary_cross_entropy",
    "log_of_probability",
    {BINARY_LOSSES: "-(targets * np.log(sigmoid(logits)) + (1 - targets) * np.log(1 - sigmoid(logits)))"},
    "the loss is not finite for a large logit, whose sigmoid rounds to 0 or 1. Work from the logit itself.",
)
edit(
    "binary_cross_entropy",
    "overflows",
    {"np.logaddexp(0, logits)": "np.log(1 + np.exp(logits))"},
    "the loss is infinite for a large positive logit, where e^z overflows. Keep every exponent at or below 0.",
)
edit(
    "binary_cross_entropy",
    "minus_on_one_term",
    {BINARY_LOSSES: "targets * np.logaddexp(0, -logits) - (1 - targets) * np.logaddexp(0, logits)"},
    "the losses of the examples with target 0 have the wrong sign. The minus sign belongs to both terms.",
)
edit("binary_cross_entropy", "summed", {"losses.mean()": "losses.sum()"}, "the losses are summed, not averaged.")
edit(
    "binary_cross_entropy",
    "gradient_of_sum",
    {" / len(logits)": ""},
    "dlogits is the gradient of the summed losses, and the loss is their mean.",
)
edit(
    "binary_cross_entropy",
    "broadcast_square",
    {"sigmoid(logits) - targets": "sigmoid(logits)[:, None] - targets"},
    "dlogits is an N x N square. A column minus a flat vector broadcasts to that; keep both of them flat.",
)

ROW_MAXIMUM = "logits.max(axis=1, keepdims=True)"
edit(
    "softmax_cross_entropy",
    "no_shift",
    {ROW_MAXIMUM: "0"},
    "the exponential of a large logit overflows. Shift each row first, which leaves its softmax as it is.",
)
edit(
    "softmax_cross_entropy",
    "global_maximum",
    {ROW_MAXIMUM: "logits.max()"},
    "a row far below the rest of the batch is not finite. Each row needs a shift by its own maximum.",
)
edit(
    "softmax_cross_entropy",
    "log_of_probability",
    {"-log_probs[rows, labels]": "-np.log(np.exp(log_probs)[rows, labels])"},
    "the loss is infinite when the label's logit is far below another. Look for an exp that overflows or gives 0.",
)
edit(
    "softmax_cross_entropy",
    "epsilon",
    {"-log_probs[rows, labels]": "-np.log(np.exp(log_probs)[rows, labels] + 1e-12)"},
    "the loss is capped, as it is when a small constant keeps a probability off 0. Take the logarithm on paper.",
)
edit("softmax_cross_entropy", "summed", {"losses.mean()": "losses.sum()"}, "the losses are summed, not averaged.")
edit(
    "softmax_cross_entropy",
    "gradient_of_sum",
    {"dlogits / N": "dlogits"},
    "dlogits is the gradient of the summed losses, and the loss is their mean.",
)


@banned("softmax_cross_entropy")
def with_log_softmax(logits, labels):
    import scipy.special

    log_probs, chosen = scipy.special.log_softmax(logits, axis=1), np.eye(logits.shape[1])[labels]
    return -(log_probs * chosen).sum() / len(labels), (np.exp(log_probs) - chosen) / len(labels)


edit("linear_forward", "no_bias", {" + b": ""}, "the bias is left out.", cost=0.4)
edit(
    "linear_forward", "transposed", {"@ W": "@ W.T"}, "W is transposed, but here it is already (D_in, D_out).", cost=0.5
)
edit(
    "linear_forward",
    "column_bias",
    {"+ b": "+ b[:, None]"},
    "the bias is added by example; it belongs to an output.",
    cost=0.4,
)
edit(
    "linear_forward",
    "activated",
    {"x @ W + b": "np.maximum(x @ W + b, 0)"},
    "a ReLU is applied; this layer has none.",
    cost=0.4,
)

edit(
    "linear_backward",
    "averaged",
    {"x.T @ dout": "x.T @ dout / len(x)", "dout.sum": "dout.mean"},
    "dW and db are divided by N. If the loss is a mean, that factor is already in dout.",
    cost=0.4,
)
edit(
    "linear_backward",
    "mean_bias",
    {"dout.sum": "dout.mean"},
    "db averages over the examples, but the contributions of a shared parameter add up.",
)
edit(
    "linear_backward",
    "bias_axis",
    {"axis=0": "axis=1"},
    "db sums over the outputs. Each output has its own bias, which the examples share.",
)
edit(
    "linear_backward",
    "clipped",
    {"x.T @ dout": "np.clip(x.T @ dout, -1000, 1000)"},
    "large entries of dW are clipped. Return the gradient as it is.",
)
edit("linear_backward", "bias_row", {"axis=0": "axis=0, keepdims=True"}, "db keeps the summed axis, but b is flat.")
edit("linear_backward", "dw_transposed", {"x.T @ dout": "dout.T @ x"}, "dW is transposed; it has the layout of W.")
edit("linear_backward", "no_transpose", {"W.T": "W"}, "dx uses W as the forward pass does, so it sums the wrong axis.")


@banned("linear_backward")
def with_autograd(dout, x, W):
    import torch

    leaves = [torch.tensor(array, requires_grad=True) for array in (x, W, np.zeros(W.shape[1]))]
    (leaves[0] @ leaves[1] + leaves[2]).backward(torch.tensor(dout))
    return tuple(leaf.grad.numpy() for leaf in leaves)


edit(
    "relu_backward",
    "gated_on_gradient",
    {"z > 0": "dout > 0"},
    "the sign of dout decides what passes. It is z that says whether a unit was on.",
    cost=0.7,
)
edit("relu_backward", "passes_at_zero", {"z > 0": "z >= 0"}, "the gradient passes at z = 0, where the slope is 0.")
edit(
    "relu_backward",
    "slope_alone",
    {"dout, 0.0": "1.0, 0.0"},
    "this is the slope alone, not yet multiplied by dout.",
    cost=0.8,
)
edit(
    "relu_backward",
    "times_output",
    {"dout, 0.0": "dout * z, 0.0"},
    "dout is multiplied by the ReLU's output, where the chain rule needs its slope.",
    cost=0.7,
)
edit(
    "relu_backward",
    "gated_on_both",
    {"z > 0": "(z > 0) & (dout > 0)"},
    "negative gradients are blocked too. A unit that is on passes dout whatever its sign.",
    cost=0.5,
)


@mistake("relu_backward", "the zeros are written into dout itself: giving an array a second name does not copy it.")
def zeroes_dout(dout, z):
    dz = dout
    dz[z <= 0] = 0
    return dz


edit("numerical_gradient", "lost_two", {"(2 * h)": "h"}, "the difference is divided by h, but the points are 2h apart.")
edit(
    "numerical_gradient",
    "precedence",
    {"(2 * h)": "2 * h"},
    "the difference is multiplied by h. Does your denominator need parentheses?",
)
edit(
    "numerical_gradient",
    "one_sided",
    {"f(x - step)) / (2 * h)": "f(x)) / h"},
    "this is a one-sided difference. A central one steps both ways.",
    cost=0.5,
)


@mistake(
    "numerical_gradient",
    "an entry stays lowered after its turn, so later entries are measured at another point.",
    cost=0.4,
)
def never_restored(f, x, h=1e-5):
    point, gradient = x.copy(), np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        point[index] += h
        above = f(point)
        point[index] -= 2 * h
        gradient[index] = (above - f(point)) / (2 * h)
    return gradient


@mistake("numerical_gradient", "x itself is nudged and not put back exactly: undoing a step by arithmetic rounds.")
def restored_by_arithmetic(f, x, h=1e-5):
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        x[index] += h
        above = f(x)
        x[index] -= 2 * h
        gradient[index] = (above - f(x)) / (2 * h)
        x[index] += h
    return gradient


@mistake(
    "numerical_gradient",
    "the result is wrong for a transposed x. Flattening such an array makes a copy, so writes into it are lost.",
)
def writes_into_a_flat_copy(f, x, h=1e-5):
    gradient = np.zeros_like(x)
    for i, step in enumerate(h * np.eye(x.size)):
        gradient.ravel()[i] = (f(x + step.reshape(x.shape)) - f(x - step.reshape(x.shape))) / (2 * h)
    return gradient


@mistake("numerical_gradient", "a tiny h is replaced by a larger one. Use the step as given.")
def step_has_a_floor(f, x, h=1e-5):
    return reference.numerical_gradient(f, x, max(h, 1e-6))


@mistake("numerical_gradient", "the default of h has been changed. Keep the one in the stub, 1e-5.")
def other_default(f, x, h=1e-4):
    return reference.numerical_gradient(f, x, h)


@mistake("numerical_gradient", "the default of h is too small. Keep the one in the stub, 1e-5.")
def smaller_default(f, x, h=1e-6):
    return reference.numerical_gradient(f, x, h)


@mistake("numerical_gradient", "tiny slopes come back as 0. Return them as they are, with no rounding or threshold.")
def small_slopes_zeroed(f, x, h=1e-5):
    gradient = reference.numerical_gradient(f, x, h)
    return np.where(abs(gradient) < 1e-7, 0, gradient)


LAST_LAYER = "linear_forward(a, weights[-1], biases[-1])"
edit(
    "mlp_forward",
    "relu_on_output",
    {LAST_LAYER: f"np.maximum({LAST_LAYER}, 0)"},
    "the last layer has a ReLU too, so no output can be negative.",
    cost=0.4,
)
edit(
    "mlp_forward",
    "no_relu",
    {"np.maximum(linear_forward(a, weights[k], biases[k]), 0)": "linear_forward(a, weights[k], biases[k])"},
    "no ReLU takes effect between the layers, so the whole network is linear.",
    cost=0.6,
)
edit(
    "mlp_forward",
    "capped",
    {"biases[k]), 0)": "biases[k]), 0).clip(max=6)"},
    "large activations are cut off, but a ReLU has no upper limit.",
)
edit(
    "mlp_forward",
    "relu_on_input",
    {"a = x": "a = np.maximum(x, 0)"},
    "a ReLU is applied to x, before any layer.",
    cost=0.4,
)
edit(
    "mlp_forward",
    "stale_input",
    {"(a, weights[k]": "(x, weights[k]"},
    "every hidden layer receives x, not the output of the layer before it.",
    cost=0.4,
)
edit("mlp_forward", "no_last_bias", {"biases[-1])": "0 * biases[-1])"}, "the last layer's bias is left out.")


@mistake("mlp_forward", "a hidden layer is taken for the last one. Tell them apart by position, not by their weights.")
def last_layer_by_identity(x, weights, biases):
    for W, b in zip(weights, biases):
        x = x @ W + b
        if W is not weights[-1]:
            x = np.maximum(x, 0)
    return x


@mistake("mlp_forward", "the weights of an earlier call are reused. An array can change between calls.")
def cached_weights(x, weights, biases):
    cache = vars(cached_weights).setdefault("cache", {})
    _, copies = cache.setdefault(id(weights), (weights, [W.copy() for W in weights]))
    return reference.mlp_forward(x, copies, biases)


edit(
    "mlp_backward",
    "last_layer_first",
    {"dweights[::-1], dbiases[::-1]": "dweights, dbiases"},
    "the gradients are listed as they were computed, last layer first.",
)
edit(
    "mlp_backward",
    "no_gate",
    {"relu_backward(upstream, hidden[k - 1])": "upstream"},
    "the gradient goes back through the linear layers but skips the ReLUs.",
    cost=0.6,
)
edit(
    "mlp_backward",
    "input_before_relu",
    {"upstream, inputs[k]": "upstream, [x, *hidden][k]"},
    "a layer's input is taken from before the ReLU, but the layer received what came out of it.",
    cost=0.4,
)
edit(
    "mlp_backward",
    "gated_output",
    {"= dout, []": "= relu_backward(dout, mlp_forward(x, weights, biases)), []"},
    "dout goes back through a ReLU first, but the last layer has none.",
    cost=0.4,
)
edit(
    "mlp_backward",
    "gated_input",
    {"k > 0": "True", "hidden[k - 1]": "inputs[k]"},
    "dx goes back through a ReLU, but none comes before the first layer.",
    cost=0.4,
)
edit(
    "mlp_backward",
    "passes_at_zero",
    {"relu_backward(upstream, hidden[k - 1])": "upstream * (hidden[k - 1] >= 0)"},
    "the gradient passes through a ReLU whose input is exactly 0, where the slope is 0.",
)

edit("sgd_step", "ascent", {"param - lr": "param + lr"}, "the step goes up the gradient, not down it.", cost=0.5)
edit(
    "sgd_step",
    "small_gradients_skipped",
    {"param - lr * grad": "param if np.allclose(grad, 0) else param - lr * grad"},
    "a parameter with a tiny gradient does not move. Every gradient counts, however small.",
)
edit("sgd_step", "clipped", {"lr * grad": "lr * grad.clip(-100, 100)"}, "a large gradient is clipped. Use it as it is.")
edit("sgd_step", "no_rate", {"lr * grad": "grad"}, "the learning rate is not used.", cost=0.5)


@mistake("sgd_step", "the step is written into params or its arrays. A copy of the list still holds the same arrays.")
def shallow_copy(params, grads, lr):
    updated = list(params)
    for i, grad in enumerate(grads):
        updated[i] -= lr * grad
    return updated


@mistake(
    "sgd_step",
    "the parameters come back as they were. Is each updated array put into the list that you return?",
    cost=1,
)
def rebinds(params, grads, lr):
    for param, grad in zip(params, grads):
        param = param - lr * grad
    return params
