"""Homework 13: a chat model.

B is the batch size, T the number of positions, D the model's width and V the size of the vocabulary. B and T
may be 1. Tensors of ids are int64. The others are mostly float64 in the tests, and float32 in the experiment.
The rotation of positions and each part of the Llama model must work in both, and keep the one that they are given.
No function changes the values of its arguments.

Tokens 0 to 255 are the 256 bytes. A list of merges defines the rest: token 256 + i is the two tokens of
merges[i], one after the other. Both of those are below 256 + i, and no pair is listed twice.

Where a docstring says "differentiable", autograd must carry gradients from the result back to every
floating-point argument, and to every weight of the module.
"""

import math
import re
from collections import Counter
from collections.abc import Callable
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Pair = tuple[int, int]
WORD = re.compile(r"'(?:[stmd]|re|ve|ll)| ?[^\W\d_]+|\d| ?(?:[^\s\w]|_)+|\s+(?![^\s\d])|\s+")


def split_words(text: str) -> list[str]:
    """Given. Cut a text into words, losing nothing: "It's 42, Al" gives "It", "'s", " ", "4", "2", ",", " Al"."""
    return WORD.findall(text)


def merge_pair(ids: list[int], pair: Pair, new_id: int) -> list[int]:
    """Replace each occurrence of two neighbouring tokens by one new token.

    Work from left to right, and use no token twice: merging (7, 7) into 9 turns [7, 7, 7] into [9, 7].

    Args:
        ids: Token ids, perhaps none.
        pair: The left token and the right one. It may not occur at all.
        new_id: An id that is in neither ids nor pair.

    Returns:
        A list of ints.
    """
    raise NotImplementedError("merge_pair")


def learn_merges(word_counts: dict[str, int], num_merges: int) -> list[Pair]:
    """Learn a vocabulary by byte-pair encoding.

    Each word starts as its UTF-8 bytes. In round i = 0, 1, ..., find the commonest pair of neighbouring tokens,
    and merge it into token 256 + i in every word, as `merge_pair` does.

    A pair counts once for each place where it stands in a word, times that word's count. Places may overlap:
    [7, 7, 7] holds (7, 7) twice. No pair spans two words. Of equally common pairs the smallest wins, as Python
    compares tuples.

    Args:
        word_counts: How often each word occurs, 1 or more. The words are split already. There may be none.
        num_merges: The number of rounds, 0 or more. Stop sooner only if no word has two tokens left.

    Returns:
        The merged pairs, in the order in which they were learned.
    """
    raise NotImplementedError("learn_merges")


def bpe_encode(text: str, merges: list[Pair]) -> list[int]:
    """Turn a text into tokens.

    Cut it with `split_words`. Each word starts as its UTF-8 bytes, and the merges are applied to it in the
    order of the list, each as `merge_pair` does. No merge joins two words.

    Args:
        text: Any text, perhaps empty.
        merges: As described at the top of this file. There may be none.

    Returns:
        One flat list of ints: the tokens of the first word, then those of the second, and so on.
    """
    raise NotImplementedError("bpe_encode")


def bpe_decode(ids: list[int], merges: list[Pair]) -> str:
    """Turn tokens back into text: read all their bytes, in order, as UTF-8.

    The bytes of one character may lie in several tokens. Bytes that are not valid UTF-8 become the replacement
    character, as they do with errors="replace" in `bytes.decode`.

    Args:
        ids: Token ids below 256 + len(merges), perhaps none.
        merges: As described at the top of this file. There may be none.
    """
    raise NotImplementedError("bpe_decode")


def rotary(x: Tensor, positions: Tensor, base: float) -> Tensor:
    """Rotate each vector by angles that grow with its position.

    For i = 0, ..., d / 2 - 1, the elements i and i + d / 2 of a vector are the coordinates of a point in a
    plane. That point turns anticlockwise about the origin by position * base ** (-2 i / d) radians, and its
    new coordinates go back to the same two elements.

    Args:
        x: Shape (B, H, T, d): H heads, 1 or more, of even size d.
        positions: Integers of shape (T,), each 0 or more, in any order. x[:, :, t] stands at positions[t].
        base: A number above 1.

    Returns:
        The shape and dtype of x. Differentiable. Angles in float32 are precise enough.
    """
    raise NotImplementedError("rotary")


class Attention(nn.Module):
    """Causal self-attention with H query heads, which share G key heads and G value heads. All have size d."""

    def __init__(self, width: int, num_heads: int, num_kv_heads: int, base: float) -> None:
        """Given. G divides H, H divides D, and d = D / H is even."""
        super().__init__()
        self.num_heads, self.num_kv_heads, self.head_size = num_heads, num_kv_heads, width // num_heads
        self.base = base
        self.q = nn.Linear(width, width, bias=False)
        self.k = nn.Linear(width, num_kv_heads * self.head_size, bias=False)
        self.v = nn.Linear(width, num_kv_heads * self.head_size, bias=False)
        self.out = nn.Linear(width, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """Grouped-query attention, with rotary positions.

        1. Project x with self.q, self.k and self.v. In each result, head h is columns h * d to (h + 1) * d - 1.
        2. Apply `rotary` to the queries and the keys, with positions 0 to T - 1 and self.base.
        3. Query head h uses key head and value head h // (H / G). Each position attends to itself and to
           earlier ones. Scores are divided by the square root of d, and may run into the thousands.
        4. Put the H heads' outputs side by side, in order, and apply self.out.

        Call the four layers, and do not read their weights: any of them may be replaced by another module.

        Args:
            x: Shape (B, T, D).

        Returns:
            Shape (B, T, D). Differentiable.
        """
        raise NotImplementedError("Attention.forward")


class FeedForward(nn.Module):
    """The gated feed-forward network known as SwiGLU."""

    def __init__(self, width: int, hidden: int) -> None:
        """Given."""
        super().__init__()
        self.gate = nn.Linear(width, hidden, bias=False)
        self.up = nn.Linear(width, hidden, bias=False)
        self.down = nn.Linear(hidden, width, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        """Multiply the SiLU of self.gate's output by self.up's output, element by element, and apply self.down.

        The SiLU of z is z * sigmoid(z), and z may run into the thousands, of either sign. Call the three
        layers, and do not read their weights: any of them may be replaced by another module.

        Args:
            x: Shape (B, T, D).

        Returns:
            Shape (B, T, D). Differentiable.
        """
        raise NotImplementedError("FeedForward.forward")


class Block(nn.Module):
    """One block of a Llama model."""

    def __init__(self, width: int, hidden: int, num_heads: int, num_kv_heads: int, base: float, eps: float) -> None:
        """Given."""
        super().__init__()
        self.norm1 = nn.RMSNorm(width, eps)
        self.attention = Attention(width, num_heads, num_kv_heads, base)
        self.norm2 = nn.RMSNorm(width, eps)
        self.feed_forward = FeedForward(width, hidden)

    def forward(self, x: Tensor) -> Tensor:
        """Apply self.attention and then self.feed_forward, each with its norm first and a residual connection.

        A sublayer reads a normalised copy of the vectors so far, and its output is added to those vectors
        themselves. self.norm1 goes with attention, and self.norm2 with the feed-forward network.

        Args:
            x: Shape (B, T, D).

        Returns:
            Shape (B, T, D). Differentiable.
        """
        raise NotImplementedError("Block.forward")


class Llama(nn.Module):
    """A language model of `depth` blocks, 1 or more."""

    def __init__(
        self, size: int, depth: int, width: int, hidden: int, num_heads: int, num_kv_heads: int, base: float, eps: float
    ) -> None:
        """Given. `size` is V."""
        super().__init__()
        self.embedding = nn.Embedding(size, width)
        self.blocks = nn.ModuleList(Block(width, hidden, num_heads, num_kv_heads, base, eps) for _ in range(depth))
        self.norm = nn.RMSNorm(width, eps)

    def forward(self, ids: Tensor) -> Tensor:
        """Embed the tokens, apply the blocks in order and then self.norm, and score every token.

        A token's score is the dot product of a position's final vector with that token's row of the embedding
        table. Nothing is scaled, and no position vector is added.

        Args:
            ids: Shape (B, T), each from 0 to V - 1.

        Returns:
            Logits of shape (B, T, V). Differentiable, through both uses of the table.
        """
        raise NotImplementedError("Llama.forward")


def chat_template(
    messages: list[dict[str, str]],
    encode: Callable[[str], list[int]],
    start_id: int,
    end_id: int,
    add_prompt: bool = False,
) -> tuple[list[int], list[bool]]:
    """Lay a conversation out as one sequence of tokens, and mark those that the assistant has to write.

    Each message becomes five parts. Each of the three texts is encoded by itself, exactly as it is:

        start_id, the text role + newline, the text content, end_id, a text that is one newline

    Args:
        messages: Perhaps none. Each has a "content", which may be empty, and a "role": "system", "user" or
            "assistant". The roles may come in any order.
        encode: Turns a text into a list of ids.
        start_id: The special token that opens a message.
        end_id: The special token that closes one.
        add_prompt: If True, finish with the first two parts of one more message, whose role is "assistant".

    Returns:
        ids: A list of ints.
        is_reply: A list of as many bools. True at the content and the end_id of each of the assistant's
            messages, and nowhere else.
    """
    raise NotImplementedError("chat_template")


def reply_log_probs(logits: Tensor, ids: Tensor, is_reply: Tensor) -> Tensor:
    """For each conversation, the natural logarithm of the probability that the model writes its marked tokens.

    That is the sum of their log-probabilities, each given all the tokens before it. It is 0 if none is marked.

    Args:
        logits: The model's output for ids, shape (B, T, V). Those at position t score the token at t + 1.
            They may be as large as 1000, of either sign.
        ids: Shape (B, T), with T at least 2, each from 0 to V - 1.
        is_reply: Bools of shape (B, T). True where the token of ids is to be scored, which is never at t = 0.

    Returns:
        Shape (B,). Differentiable, if any token of the batch is marked.
    """
    raise NotImplementedError("reply_log_probs")


def assistant_loss(logits: Tensor, ids: Tensor, is_reply: Tensor) -> Tensor:
    """The mean negative log-probability of the marked tokens. Each one in the batch has the same weight.

    The arguments are those of `reply_log_probs`.

    Returns:
        A tensor of shape (), which is 0 if no token is marked. Differentiable, even then: a training loop
        calls backward() on the loss of every batch.
    """
    raise NotImplementedError("assistant_loss")


class LoRALinear(nn.Module):
    """A frozen linear layer, with a trainable correction of low rank.

    If the base layer has the weight W, of shape (n_out, n_in), this one acts as if it had the weight
    W + (alpha / r) b a, and the same bias, if there is one. Any of n_in, n_out and r may be 1.

    Attributes:
        base: The layer that was passed in. None of its parameters requires a gradient any more.
        a: An nn.Parameter of shape (r, n_in). It starts with the values that were passed in.
        b: An nn.Parameter of shape (n_out, r). It starts at zero.

    Those two are the only trainable parameters. Both methods use the values that they have at the time.
    """

    def __init__(self, base: nn.Linear, a: Tensor, alpha: float) -> None:
        """`a` holds random numbers, shape (r, n_in), and so sets the rank r. `alpha` is above 0."""
        super().__init__()
        raise NotImplementedError("LoRALinear")

    def forward(self, x: Tensor) -> Tensor:
        """Map shape (..., n_in) to (..., n_out), with any leading axes or none. Gradients flow to x, a and b."""
        raise NotImplementedError("LoRALinear")

    def merged(self) -> nn.Linear:
        """A new, plain nn.Linear that computes what this layer does.

        It has the base's in_features and out_features, and a bias only if the base has one. This layer and its
        base stay as they are.
        """
        raise NotImplementedError("LoRALinear")


def dpo_loss(chosen: Tensor, rejected: Tensor, frozen_chosen: Tensor, frozen_rejected: Tensor, beta: float) -> Tensor:
    """The loss of direct preference optimisation, as a mean over B pairs of replies.

    A reply's reward is beta times the amount by which its log-probability under the model in training exceeds
    that under the frozen model. A pair's margin is the chosen reply's reward minus the rejected one's, and its
    loss is minus the natural logarithm of the margin's sigmoid. A margin may run into the thousands, of either
    sign.

    Args:
        chosen: Log-probabilities of the better replies under the model in training, shape (B,).
        rejected: Those of the worse replies, shape (B,).
        frozen_chosen: Log-probabilities of the better replies under the frozen model, shape (B,).
        frozen_rejected: Those of the worse replies, shape (B,).
        beta: Above 0.

    Returns:
        A tensor of shape (). Gradients flow to chosen and rejected, also where a margin is exactly 0.
    """
    raise NotImplementedError("dpo_loss")
