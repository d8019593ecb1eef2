"""Classic wrong answers to homework 12, model-written, each with the sentence that a student is shown."""

import torch
import torch.nn.functional as F

from autograder.catalog import banned, edit, mistake, reference

edit(
    "xavier_uniform",
    "deviation_as_bound",
    {"6 /": "2 /"},
    "the standard deviation is used as the bound. A uniform number between -a and a has variance a**2 / 3.",
)
edit(
    "xavier_uniform",
    "not_centred",
    {"(2 * u - 1)": "u"},
    "the weights run from 0 to a. They should be centred on 0.",
    cost=0.5,
)
edit(
    "xavier_uniform",
    "half_as_wide",
    {"(2 * u - 1)": "(u - 0.5)"},
    "the weights span a width of a. From -a to a is twice that.",
)
edit(
    "xavier_uniform",
    "filter_ignored",
    {"math.prod(u.shape[2:])": "1"},
    "the fans of a convolution count only its channels. Every position of the filter counts too.",
    cost=0.4,
)
edit(
    "xavier_uniform",
    "square_filter",
    {"math.prod(u.shape[2:])": "u.shape[2] ** 2 if u.ndim == 4 else 1"},
    "the filter is taken to be square. Its height and width may differ.",
)
edit(
    "xavier_uniform",
    "gain_under_root",
    {"gain * math.sqrt(6": "math.sqrt(gain * 6"},
    "the gain multiplies the variance. It should multiply the weights, and so the variance by its square.",
)
edit("xavier_uniform", "no_gain", {"gain * ": ""}, "the gain is never used.")

edit(
    "he_normal",
    "fan_out",
    {"math.prod(z.shape[1:])": "z.numel() // z.shape[1]"},
    "the first axis is taken for the inputs. In torch's layout it holds the outputs.",
)
edit(
    "he_normal",
    "variance_as_factor",
    {"math.sqrt(surviving * fan_in)": "(surviving * fan_in)"},
    "z is multiplied by the variance. The factor is the standard deviation.",
)
edit(
    "he_normal",
    "no_two",
    {"(1 + slope**2) / 2": "1 + slope**2"},
    "the variance is half of what it should be: nothing makes up for what the ReLU removes.",
)
edit(
    "he_normal",
    "filter_ignored",
    {"math.prod(z.shape[1:])": "z.shape[1]"},
    "the fan-in of a convolution counts only its channels. Every position of the filter counts too.",
    cost=0.4,
)
edit("he_normal", "slope_not_squared", {"slope**2": "slope"}, "the slope is not squared.")
edit("he_normal", "no_slope", {"slope**2": "0"}, "the slope is never used.")
edit(
    "he_normal",
    "in_place",
    {"z / math.sqrt(surviving * fan_in)": "z.div_(math.sqrt(surviving * fan_in))"},
    "z itself is scaled. Return a new tensor.",
)

VELOCITY = "velocity.mul_(self.momentum).add_(param.grad)"
edit(
    "Momentum",
    "velocity_lost",
    {VELOCITY: "velocity = self.momentum * velocity + param.grad"},
    "every step starts from a velocity of zero. Is the new one stored? Assigning to a loop's variable is not enough.",
    cost=0.7,
)
edit(
    "Momentum",
    "averaged",
    {"add_(param.grad)": "add_((1 - self.momentum) * param.grad)"},
    "the gradient is scaled by 1 - momentum, as in an average. Here it is added whole.",
)
edit(
    "Momentum",
    "not_in_place",
    {"param -= ": "param = param - "},
    "the parameters never move. Change them in place: a new tensor under the same name leaves the model's as it was.",
    is_priced=False,
)
edit(
    "Momentum",
    "stale_velocity",
    {"param -= self.lr * velocity": "pass", VELOCITY: f"param -= self.lr * velocity; {VELOCITY}"},
    "the parameter moves by the old velocity. Update the velocity first.",
)
edit(
    "Momentum",
    "rate_in_velocity",
    {"add_(param.grad)": "add_(self.lr * param.grad)", "self.lr * velocity": "velocity"},
    "the rate is folded into the velocity, so old gradients keep the rate of their own step.",
)
edit(
    "Momentum",
    "rate_remembered",
    {"self.momentum = momentum": "self.momentum, self.rate = momentum, lr", "self.lr *": "self.rate *"},
    "every step uses the constructor's rate. Read self.lr each time, since a schedule changes it.",
)
edit("Momentum", "fixed_momentum", {"mul_(self.momentum)": "mul_(0.9)"}, "the momentum is always 0.9.")
edit(
    "Momentum",
    "none_as_zero",
    {"if param.grad is None:": "if False:", "add_(param.grad)": "add_(0 if param.grad is None else param.grad)"},
    "a parameter without a gradient coasts on its velocity. It should be skipped.",
)
edit(
    "Momentum",
    "stops_at_none",
    {"continue": "return"},
    "the step ends at the first parameter without a gradient. The later ones must still move.",
)
edit(
    "Momentum",
    "clears_gradients",
    {"param -= self.lr * velocity": "param -= self.lr * velocity; param.grad.zero_()"},
    "step clears the gradients. That is the job of zero_grad.",
)


@mistake("Momentum", "the first velocity is the gradient's own tensor, and changes when that does. Copy it.")
class Aliased(reference.Optimizer):
    def __init__(self, params, lr, momentum=0.9):
        super().__init__(params, lr)
        self.momentum, self.kept = momentum, {}

    def step(self):
        for i, p in enumerate(self.params):
            if p.grad is not None:
                self.kept[i] = self.momentum * self.kept[i] + p.grad if i in self.kept else p.grad
                p.data -= self.lr * self.kept[i]


@banned("Momentum")
class WrapsSGD:
    def __init__(self, params, lr, momentum=0.9):
        self.step = torch.optim.SGD(params, lr, momentum).step


@banned("Momentum")
class InheritsSGD(torch.optim.SGD):
    def __init__(self, params, lr, momentum=0.9):
        super().__init__(params, lr, momentum)


SHRINK, MOVE = "param *= 1 - self.lr * self.weight_decay", "param -= self.lr * mean / (square.sqrt() + self.eps)"
edit(
    "AdamW",
    "uncorrected",
    {" / (1 - beta1 ** self.counts[i])": "", " / (1 - beta2 ** self.counts[i])": ""},
    "the averages are not corrected for having started at zero.",
    cost=0.4,
)
edit(
    "AdamW",
    "count_stuck",
    {"self.counts[i] += 1": "self.counts[i] = 1"},
    "the count is 1 in every step, so the correction never fades.",
)
edit(
    "AdamW",
    "one_count_for_all",
    {"self.counts[i] += 1": "self.counts = [self.counts[0] + 1] * len(self.params)"},
    "one count is shared, and grows with every parameter. Each parameter counts its own steps.",
    cost=0.4,
)
edit(
    "AdamW",
    "counts_skipped_steps",
    {
        "self.counts[i] += 1": "pass",
        "continue": "self.counts[i] += 1; continue",
        "grad = param.grad": "grad = param.grad; self.counts[i] += 1",
    },
    "a parameter's count also grows in the steps that skip it.",
)
edit(
    "AdamW",
    "correction_kept",
    {
        "mean = self.means[i]": "mean = self.means[i] = self.means[i]",
        "square = self.squares[i]": "square = self.squares[i] = self.squares[i]",
    },
    "the corrected averages are stored, and corrected again at the next step. Keep the uncorrected ones.",
    cost=0.4,
)
edit(
    "AdamW",
    "coupled",
    {"grad = param.grad": "grad = param.grad + self.weight_decay * param", SHRINK: "pass"},
    "the decay is added to the gradient, which is Adam with an L2 penalty. AdamW shrinks the parameter directly.",
)
edit("AdamW", "no_decay", {SHRINK: "pass"}, "the weight decay is never applied.")
edit(
    "AdamW",
    "decay_without_rate",
    {"self.lr * self.weight_decay": "self.weight_decay"},
    "the decay is not multiplied by the learning rate.",
)
edit(
    "AdamW",
    "decay_last",
    {SHRINK: "pass", MOVE: f"{MOVE}; {SHRINK}"},
    "the decay comes after the move, and so shrinks the move too. It comes first.",
)
edit(
    "AdamW",
    "decays_skipped",
    {"continue": f"{SHRINK}; continue"},
    "a parameter without a gradient still decays. It should be skipped altogether.",
)
edit(
    "AdamW",
    "eps_under_root",
    {"(square.sqrt() + self.eps)": "(square + self.eps).sqrt()"},
    "eps is added under the square root. In Adam it is added after it.",
)
edit(
    "AdamW",
    "correction_in_the_step_size",
    {"+ self.eps)": "+ self.eps / math.sqrt(1 - beta2 ** self.counts[i]))"},
    "eps is added to the root of v, not of v_hat, as when the corrections are folded into the step size.",
)
edit("AdamW", "no_root", {"square.sqrt()": "square"}, "the step is divided by v_hat, not by its square root.")
edit("AdamW", "betas_swapped", {"beta1, beta2 = ": "beta2, beta1 = "}, "the two betas have changed places.")


@banned("AdamW")
class WrapsAdamW:
    def __init__(self, params, lr, **options):
        self.step = torch.optim.AdamW(params, lr).step


edit(
    "warmup_cosine",
    "counted_from_one",
    {"peak * step / warmup": "peak * (step + 1) / warmup"},
    "the rise is one step ahead. Step 0 has the rate 0.",
)
edit(
    "warmup_cosine",
    "cosine_from_zero",
    {"(min(step, total) - warmup) / (total - warmup)": "min(step, total) / total"},
    "the cosine starts at step 0. It should start where the warm-up ends.",
    cost=0.4,
)
edit(
    "warmup_cosine",
    "too_long",
    {"/ (total - warmup)": "/ total"},
    "the cosine is given total steps. The warm-up has already used some of them.",
)
edit(
    "warmup_cosine",
    "rises_again",
    {"min(step, total)": "step"},
    "after the last step the cosine goes on, and the rate rises again.",
)
edit(
    "warmup_cosine",
    "floor_on_top",
    {"(peak - floor)": "peak"},
    "the floor is added to the whole curve, which then starts above the peak.",
)
edit(
    "warmup_cosine",
    "floor_as_clip",
    {"floor + (peak - floor) * (": "max(floor, peak * (", "elapsed)) / 2": "elapsed)) / 2)"},
    "the cosine heads for 0 and is cut off at the floor. It should span just the range from the peak to the floor.",
)
edit(
    "warmup_cosine",
    "rise_from_floor",
    {"peak * step / warmup": "floor + (peak - floor) * step / warmup"},
    "the rise starts at the floor. It starts at 0.",
)
edit(
    "warmup_cosine",
    "divides_by_zero",
    {"step < warmup": "step <= warmup"},
    "step 0 fails when there is no warm-up. It has the rate peak then.",
)

NORM = "BatchNorm.forward"
VARIANCE = "var = centred.square().mean(dim=others)"
edit(
    NORM,
    "sample_variance",
    {VARIANCE: "var = columns.var(dim=others)", " * n / (n - 1)": ""},
    "the batch is normalised with a variance that divides by n - 1, as torch's var does by default.",
)
edit(
    NORM,
    "sample_variance_of_images",
    {VARIANCE: "var = columns.var(dim=others, correction=int(x.ndim == 4))", "(n - 1)": "(n - 1 + (x.ndim == 4))"},
    "images are normalised with a variance that divides by n - 1. As with two axes, it should divide by n.",
)
edit(
    NORM,
    "running_var_uncorrected",
    {" * n / (n - 1)": ""},
    "running_var is updated with the variance that divides by n. It takes the one that divides by n - 1.",
)
edit(
    NORM,
    "n_counts_images",
    {"x.numel() // x.shape[1]": "max(2, len(x))"},
    "n counts the images only. Every position of every image is one of a channel's values.",
)
edit(
    NORM,
    "momentum_reversed",
    {"self.momentum * (mean": "(1 - self.momentum) * (mean", "self.momentum * (var": "(1 - self.momentum) * (var"},
    "momentum weighs the old statistics. Here it is the share of the new batch.",
)
edit(
    NORM,
    "never_updated",
    {"self.momentum * (mean": "0 * (mean", "self.momentum * (var": "0 * (var"},
    "the running statistics are never updated.",
)
edit(
    NORM,
    "history_kept",
    {"mean.detach()": "mean", "var.detach()": "var"},
    "autograd records the update of the running statistics, which then hold on to every batch.",
)
edit(
    NORM,
    "always_training",
    {"if self.training:": "if True:", "(n - 1)": "max(1, n - 1)"},
    "the batch's own statistics are used in evaluation mode too.",
)
edit(
    NORM,
    "always_running",
    {"else:": "if True:"},
    "the running statistics normalise the batch in training mode too. There it uses its own.",
    cost=0.6,
)
edit(
    NORM,
    "statistics_detached",
    {"columns.mean(dim=others)": "columns.detach().mean(dim=others)", "centred.square()": "centred.detach().square()"},
    "autograd takes the batch's mean and variance for constants. They depend on x, and gradients flow through them.",
)
edit(
    NORM,
    "eps_outside_root",
    {"torch.sqrt(var + self.eps)": "(torch.sqrt(var) + self.eps)"},
    "eps is added after the square root. Here it is added to the variance.",
)
edit(
    NORM,
    "no_affine",
    {"self.weight /": "1 /", " + self.bias": ""},
    "weight and bias are never applied.",
)
edit(
    NORM,
    "no_root",
    {"torch.sqrt(var + self.eps)": "(var + self.eps)"},
    "x is divided by the variance, not by its square root.",
)
edit(
    NORM,
    "each_position_apart",
    {"centred = columns - mean": "centred = columns - columns.mean(dim=0)"},
    "each position of an image has a mean of its own. A channel has one, over all images and positions.",
)


@banned(NORM)
def with_functional(self, x):
    return F.batch_norm(x, self.running_mean, self.running_var, self.weight, self.bias, self.training)


@banned(NORM)
def with_module(self, x):
    return torch.nn.BatchNorm1d(x.shape[1]).to(x.dtype)(x)


BLOCK = "ResidualBlock.forward"
edit(BLOCK, "no_shortcut", {"shortcut + branch": "branch"}, "the shortcut is never added.", cost=0.7)
edit(BLOCK, "no_last_relu", {"torch.relu(shortcut + branch)": "shortcut + branch"}, "no ReLU follows the sum.")
edit(
    BLOCK,
    "relu_before_sum",
    {"torch.relu(shortcut + branch)": "shortcut + torch.relu(branch)"},
    "the last ReLU is applied to the branch. It belongs after the sum.",
)
edit(
    BLOCK,
    "three_relus",
    {"shortcut + branch": "shortcut + torch.relu(branch)"},
    "the branch ends in a ReLU of its own, so it can only ever raise the shortcut.",
)
edit(
    BLOCK,
    "no_middle_relu",
    {"torch.relu(self.norm1(self.conv1(x)))": "self.norm1(self.conv1(x))"},
    "no ReLU stands between the two convolutions.",
    cost=0.4,
)
edit(BLOCK, "one_norm", {"self.norm2": "self.norm1"}, "norm1 is used twice, and norm2 never.")
edit(
    BLOCK,
    "x_overwritten",
    {"shortcut = x if": "shortcut = hidden if"},
    "the shortcut starts from the middle of the branch. Was the name x given to something else?",
    cost=0.5,
)
edit(
    BLOCK,
    "no_projection",
    {"x if self.projection is None else self.projection(x)": "x"},
    "x is added as it is, even when the branch has changed its shape.",
    cost=0.4,
)
edit(
    BLOCK,
    "shortcut_detached",
    {"shortcut + branch": "shortcut.detach() + branch"},
    "no gradient flows through the shortcut, and that flow is what it is for.",
)

edit(
    "dropout", "not_scaled", {"survivors / (1 - p)": "survivors"}, "the surviving entries are not scaled up.", cost=0.6
)
edit(
    "dropout",
    "divided_by_p",
    {"/ (1 - p)": "/ (p or 1)"},
    "the survivors are divided by the probability of dropping, not by that of surviving.",
)
edit(
    "dropout",
    "p_is_kept",
    {"u >= p": "u < p"},
    "the entries whose u is below p are kept. Those are the ones to drop.",
)
edit(
    "dropout",
    "scaled_by_count",
    {"/ (1 - p)": "/ (u >= p).to(x.dtype).mean()"},
    "the factor comes from how many entries happened to survive. It depends on p alone.",
    cost=0.4,
)
edit("dropout", "always_drops", {"if not training:": "if False:"}, "entries are dropped outside training too.")
edit(
    "dropout",
    "scaled_outside_training",
    {"return x\n": "return x * (1 - p)\n"},
    "x is scaled outside training. Inverted dropout does all its scaling during training.",
)
edit(
    "dropout",
    "divides_by_zero",
    {"survivors if p == 1 else ": ""},
    "when p is 1 the result is NaN, as 0 / 0 is. It should be all zeros.",
)
edit("dropout", "tie_dropped", {"u >= p": "u > p"}, "an entry whose u equals p is dropped. It should survive.")
edit(
    "dropout",
    "in_place",
    {"x * (u >= p)": "(x.clone() if x.requires_grad else x).mul_(u >= p)"},
    "the zeros are written into x itself.",
)


@banned("dropout")
def with_torch(x, u, p, training=True):
    return F.dropout(x, p, training)


CROP = "crop_and_flip"
MIRROR = "torch.where(flips[:, None], across.flip(0), across)"
edit(CROP, "never_mirrored", {MIRROR: "across"}, "no window is ever mirrored.")
edit(
    CROP,
    "all_mirrored",
    {"flips[:, None]": "flips.any()"},
    "all the windows are mirrored if one is. Each has its own entry of flips.",
)
edit(
    CROP,
    "mirrored_first",
    {MIRROR: "across", "which = ": "images = torch.where(flips.view(-1, 1, 1, 1), images.flip(3), images); which = "},
    "the whole image is mirrored before the cut, so the window shows another part of it.",
)
edit(
    CROP,
    "upside_down",
    {MIRROR: "across", "None] + down": "None] + torch.where(flips[:, None], down.flip(0), down)"},
    "top and bottom are exchanged, instead of left and right.",
)
edit(
    CROP,
    "corner_swapped",
    {"rows = corners[:, 0, None]": "corners = corners.flip(1); rows = corners[:, 0, None]"},
    "a corner is read as a column and a row. The row comes first.",
)
edit(
    CROP,
    "one_corner",
    {"corners[:, 0, None]": "corners[:1, 0, None]", "corners[:, 1, None]": "corners[:1, 1, None]"},
    "every window is cut at the first image's corner.",
    cost=0.5,
)
edit(
    CROP,
    "reshaped",
    {"permute(0, 3, 1, 2)": "reshape(len(images), -1, *size)"},
    "the channels are mixed with the pixels, as when a reshape is used to move an axis. Use permute.",
)
edit(CROP, "square_window", {"size[1]": "size[0]"}, "the window's height is used as its width too.")


@banned(CROP)
def image_by_image(images, corners, size, flips):
    windows = [image[:, r : r + size[0], c : c + size[1]] for image, (r, c) in zip(images, corners)]
    return torch.stack([window.flip(2) if flip else window for window, flip in zip(windows, flips)])


@mistake(
    "classify_glyphs",
    "this is what comparing images pixel by pixel achieves. A glyph that has moved then looks like another.",
    cost=1,
)
def nearest_image(images, labels, new_images):
    return labels[torch.cdist(new_images.flatten(1), images.flatten(1)).argmin(dim=1)]
