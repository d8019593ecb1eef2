"""Homework 12: what makes a deep network train.

N is the batch size, C the number of channels, and H and W an image's height and width. Any of them may be 1,
unless a docstring says otherwise. Weights have torch's layout, with the outputs first:

    dense layer    (d_out, d_in)
    convolution    (C_out, C_in, KH, KW)

A tensor of real numbers that you return has the dtype of the input, which is float32 or float64. No function
changes its arguments. Where a docstring says "differentiable", autograd must carry gradients from the result
back to x and to every parameter.
"""

import math
from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def xavier_uniform(u: Tensor, gain: float = 1.0) -> Tensor:
    """Turn uniform numbers into a layer's first weights, with variance gain**2 * 2 / (fan_in + fan_out).

    The weights are uniform between -a and a, for the a that gives this variance. Each is a linear function of
    its own entry of u: 0 becomes -a, and 1 would become a.

    A dense layer has fan_in = d_in and fan_out = d_out. For a convolution they are C_in and C_out, each times
    the number of positions in the filter.

    Args:
        u: Uniform numbers in [0, 1), in the shape of the weight of a dense layer or a convolution.
        gain: A positive factor.

    Returns:
        The weights, in the shape of u.
    """
    # BEGIN SOLUTION
    positions = math.prod(u.shape[2:])  # An empty product is 1, which suits a dense layer.
    fan_out, fan_in = u.shape[0] * positions, u.shape[1] * positions
    bound = gain * math.sqrt(6 / (fan_in + fan_out))  # A uniform number within ±a has variance a**2 / 3.
    return bound * (2 * u - 1)
    # END SOLUTION


def he_normal(z: Tensor, slope: float = 0.0) -> Tensor:
    """Turn normal numbers into a layer's first weights, with variance 2 / ((1 + slope**2) * fan_in).

    Every entry of z is multiplied by the same positive number, which depends on the shape of z and not on its
    values. A dense layer has fan_in = d_in. For a convolution it is C_in times the number of positions in the filter.

    Args:
        z: Standard normal numbers, in the shape of the weight of a dense layer or a convolution.
        slope: The activation's slope for negative inputs, from 0 to 1. A ReLU has 0.

    Returns:
        The weights, in the shape of z.
    """
    # BEGIN SOLUTION
    fan_in = math.prod(z.shape[1:])
    surviving = (1 + slope**2) / 2  # The share of the mean square that the activation lets through.
    return z / math.sqrt(surviving * fan_in)
    # END SOLUTION


class Optimizer:
    """Given. What every optimiser has: a list of the parameters, and the learning rate."""

    def __init__(self, params: Iterable[Tensor], lr: float) -> None:
        self.params = list(params)
        self.lr = lr

    def zero_grad(self) -> None:
        """Forget the gradients, to which the next backward pass would otherwise add."""
        for param in self.params:
            param.grad = None


class Momentum(Optimizer):
    """Gradient descent with momentum.

    Each parameter p has a velocity v of its own, which starts at zero. With g = p.grad, ``step`` does

        v <- momentum * v + g
        p <- p - lr * v

    It changes each parameter in place, and leaves p.grad as it is. A parameter whose grad is None is skipped:
    neither it nor its velocity changes. Between steps the caller may set ``lr``, and may overwrite a gradient in
    place. Parameters can have any shape, also (). The momentum is at least 0 and below 1.
    """

    def __init__(self, params: Iterable[Tensor], lr: float, momentum: float = 0.9) -> None:
        super().__init__(params, lr)
        self.momentum = momentum
        # Make here whatever must last from one step to the next.
        # BEGIN SOLUTION
        self.velocities = [torch.zeros_like(param) for param in self.params]
        # END SOLUTION

    @torch.no_grad()  # An update is no part of the function that autograd differentiates.
    def step(self) -> None:
        # BEGIN SOLUTION
        for param, velocity in zip(self.params, self.velocities, strict=True):
            if param.grad is None:
                continue
            velocity.mul_(self.momentum).add_(param.grad)
            param -= self.lr * velocity
        # END SOLUTION


class AdamW(Optimizer):
    """Adam with decoupled weight decay.

    Each parameter p has two averages m and v and a count t of its own, which all start at zero. With g = p.grad
    and (beta1, beta2) = betas, ``step`` does, entry by entry and in this order,

        t <- t + 1
        m <- beta1 * m + (1 - beta1) * g          m_hat = m / (1 - beta1**t)
        v <- beta2 * v + (1 - beta2) * g**2       v_hat = v / (1 - beta2**t)
        p <- p * (1 - lr * weight_decay)
        p <- p - lr * m_hat / (sqrt(v_hat) + eps)

    It changes each parameter in place, and leaves p.grad as it is. A parameter whose grad is None is skipped: it
    does not decay, and its m, v and t stay. Between steps the caller may set ``lr``, and may overwrite a gradient
    or a parameter in place. Parameters can have any shape, also ().
    """

    def __init__(
        self,
        params: Iterable[Tensor],
        lr: float,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        super().__init__(params, lr)
        self.betas, self.eps, self.weight_decay = betas, eps, weight_decay
        # Make here whatever must last from one step to the next.
        # BEGIN SOLUTION
        self.means = [torch.zeros_like(param) for param in self.params]
        self.squares = [torch.zeros_like(param) for param in self.params]
        self.counts = [0] * len(self.params)
        # END SOLUTION

    @torch.no_grad()  # An update is no part of the function that autograd differentiates.
    def step(self) -> None:
        # BEGIN SOLUTION
        beta1, beta2 = self.betas
        for i, param in enumerate(self.params):
            if param.grad is None:
                continue
            grad = param.grad
            self.counts[i] += 1
            self.means[i] = beta1 * self.means[i] + (1 - beta1) * grad
            self.squares[i] = beta2 * self.squares[i] + (1 - beta2) * grad**2
            # After t steps, the weights in an average that began at zero add up to only 1 - beta**t.
            mean = self.means[i] / (1 - beta1 ** self.counts[i])
            square = self.squares[i] / (1 - beta2 ** self.counts[i])
            param *= 1 - self.lr * self.weight_decay
            param -= self.lr * mean / (square.sqrt() + self.eps)
        # END SOLUTION


def warmup_cosine(step: int, peak: float, warmup: int, total: int, floor: float = 0.0) -> float:
    """The learning rate at one step of a run.

    It rises in a straight line from 0 at step 0 to ``peak`` at step ``warmup``. From there it falls along half a
    period of a cosine, to ``floor`` at step ``total``, and then it stays at ``floor``.

    Args:
        step: Counted from 0. It may lie beyond ``total``.
        peak: The highest rate.
        warmup: The length of the rise, with 0 <= warmup < total. If it is 0, step 0 has the rate ``peak``.
        total: The length of the run, the rise included.
        floor: The last rate, from 0 to ``peak``. It plays no part in the rise.
    """
    # BEGIN SOLUTION
    if step < warmup:
        return peak * step / warmup
    elapsed = (min(step, total) - warmup) / (total - warmup)  # From 0 to 1.
    return floor + (peak - floor) * (1 + math.cos(math.pi * elapsed)) / 2
    # END SOLUTION


class BatchNorm(nn.Module):
    """Batch normalisation. The constructor is given; each of its four tensors has shape (C,)."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, channels: int, momentum: float = 0.1, eps: float = 1e-5) -> None:
        super().__init__()
        self.momentum, self.eps = momentum, eps
        self.weight = nn.Parameter(torch.ones(channels))
        self.bias = nn.Parameter(torch.zeros(channels))
        self.register_buffer("running_mean", torch.zeros(channels))
        self.register_buffer("running_var", torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        """Map each channel of x to (x - mean) / sqrt(var + eps) * weight + bias. Differentiable in both modes.

        If ``self.training`` is true, mean and var are those of the channel's n values in x, over all examples
        and positions. Then n is at least 2, and var divides by n. The call also updates the running statistics:

            running_mean <- (1 - momentum) * running_mean + momentum * mean
            running_var  <- (1 - momentum) * running_var  + momentum * var * n / (n - 1)

        They must stay outside autograd's record: neither may come to require a gradient. You may change them in
        place, or assign new tensors.

        If ``self.training`` is false, mean and var are the running statistics, and nothing is updated.

        Args:
            x: Shape (N, C) or (N, C, H, W).

        Returns:
            The shape of x.
        """
        # BEGIN SOLUTION
        columns = x.movedim(1, -1)  # With the channels last, a tensor of shape (C,) broadcasts.
        if self.training:
            others = tuple(range(x.ndim - 1))
            mean = columns.mean(dim=others)
            centred = columns - mean
            var = centred.square().mean(dim=others)
            n = x.numel() // x.shape[1]
            self.running_mean += self.momentum * (mean.detach() - self.running_mean)
            self.running_var += self.momentum * (var.detach() * n / (n - 1) - self.running_var)
        else:
            centred, var = columns - self.running_mean, self.running_var
        stretch = self.weight / torch.sqrt(var + self.eps)
        return (centred * stretch + self.bias).movedim(-1, 1)
        # END SOLUTION


class ResidualBlock(nn.Module):
    """Two 3 x 3 convolutions and a way around them. The constructor is given, and uses BatchNorm."""

    def __init__(self, c_in: int, c_out: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(c_in, c_out, 3, stride, padding=1, bias=False)
        self.norm1 = BatchNorm(c_out)
        self.conv2 = nn.Conv2d(c_out, c_out, 3, padding=1, bias=False)
        self.norm2 = BatchNorm(c_out)
        self.projection: nn.Module | None = None
        if stride != 1 or c_in != c_out:
            self.projection = nn.Sequential(nn.Conv2d(c_in, c_out, 1, stride, bias=False), BatchNorm(c_out))

    def forward(self, x: Tensor) -> Tensor:
        """Add a branch to a shortcut, and apply a ReLU to the sum. Differentiable.

        The branch takes x through conv1, norm1, a ReLU, conv2 and norm2. The shortcut is x itself, or x taken
        through ``projection`` if that is not None.

        Args:
            x: Shape (N, c_in, H, W).

        Returns:
            Shape (N, c_out, ceil(H / stride), ceil(W / stride)).
        """
        # BEGIN SOLUTION
        hidden = torch.relu(self.norm1(self.conv1(x)))
        branch = self.norm2(self.conv2(hidden))
        shortcut = x if self.projection is None else self.projection(x)
        return torch.relu(shortcut + branch)
        # END SOLUTION


def dropout(x: Tensor, u: Tensor, p: float, training: bool = True) -> Tensor:
    """Inverted dropout, using the random numbers that are passed in. Differentiable in x, in both modes.

    In training, an entry of x becomes 0 if its entry of u is strictly below p. The others are all multiplied by
    the one factor that makes the expected result, over all u, equal to x. If p is 1, the result is all zeros.
    Outside training the result equals x, whatever p is.

    Args:
        x: Any shape.
        u: Uniform numbers in [0, 1), in the shape of x.
        p: The probability of dropping an entry, from 0 to 1.
        training: Whether to drop anything.

    Returns:
        The shape of x.
    """
    # BEGIN SOLUTION
    if not training:
        return x
    survivors = x * (u >= p)
    return survivors if p == 1 else survivors / (1 - p)
    # END SOLUTION


def crop_and_flip(images: Tensor, corners: Tensor, size: tuple[int, int], flips: Tensor) -> Tensor:
    """Cut a window out of each image, each at its own place, and mirror some of the windows. Use no loop.

    Args:
        images: Shape (N, C, H, W).
        corners: Integers of shape (N, 2): the row and the column of the top left pixel of each image's window.
            Every window lies inside its image.
        size: The height h and the width w of all the windows.
        flips: Bools of shape (N,). Where True, the window's left and right are exchanged after it is cut out.

    Returns:
        Shape (N, C, h, w).
    """
    # BEGIN SOLUTION
    down, across = torch.arange(size[0]), torch.arange(size[1])
    rows = corners[:, 0, None] + down  # (N, h)
    columns = corners[:, 1, None] + torch.where(flips[:, None], across.flip(0), across)  # (N, w)
    which = torch.arange(len(images))
    # The three indices broadcast to (N, h, w). A slice stands between them, so its axis comes last.
    windows = images[which[:, None, None], :, rows[:, :, None], columns[:, None, :]]
    return windows.permute(0, 3, 1, 2).contiguous()
    # END SOLUTION


def classify_glyphs(images: Tensor, labels: Tensor, new_images: Tensor) -> Tensor:
    """Learn an unknown alphabet of 10 glyphs from labelled images, and read new images. Only the accuracy counts.

    Each image shows one glyph of 7 x 7 pixels, anywhere inside the frame, and mirrored left to right half of the
    time. A stray stroke and noise lie on top. Every test invents its own alphabet.

    Any model and any part of torch are allowed here, and so are your earlier answers. You may draw from torch's
    random generator, which the tests seed. One call may take 20 seconds of CPU time.

    Args:
        images: float32 of shape (1000, 1, 14, 14). The background is about 0, and ink about 1.
        labels: Their glyphs, integers from 0 to 9 of shape (1000,).
        new_images: Other images of the same alphabet, float32 of shape (2000, 1, 14, 14).

    Returns:
        A label for each new image: integers of shape (2000,).
    """
    # BEGIN SOLUTION
    steps, batch_size, width = 250, 32, 24
    stem = nn.Sequential(nn.Conv2d(1, width, 7, padding=3, bias=False), nn.MaxPool2d(2), BatchNorm(width), nn.ReLU())
    # The maximum over all positions asks whether a pattern is present, and forgets where.
    head = nn.Sequential(nn.AdaptiveMaxPool2d(1), nn.Flatten(), BatchNorm(width), nn.Linear(width, 10))
    network = nn.Sequential(stem, ResidualBlock(width, width), head)
    adam = AdamW(network.parameters(), lr=0.0, weight_decay=0.1)

    framed = F.pad(images, (1, 1, 1, 1))  # A 14 x 14 window of this is the image, moved by up to a pixel.
    for step, chosen in enumerate(torch.randint(len(images), (steps, batch_size))):
        corners, flips = torch.randint(3, (batch_size, 2)), torch.rand(batch_size) < 0.5
        batch = crop_and_flip(framed[chosen], corners, (14, 14), flips)
        adam.lr = warmup_cosine(step, 0.03, steps // 10, steps)
        adam.zero_grad()
        F.cross_entropy(network(batch), labels[chosen], label_smoothing=0.1).backward()
        adam.step()

    network.eval().requires_grad_(False)
    # In pieces, so that the maps of all the images are never in memory at once.
    return torch.cat([network(piece).argmax(dim=1) for piece in new_images.split(100)])
    # END SOLUTION
