"""Homework 8: decoding.

B is the batch size, T a number of tokens and V the size of the vocabulary. Token ids run from 0 to V - 1.
Floating-point tensors arrive as float64, and no function changes its arguments.

A `model` is a function from token ids, a long tensor of shape (B, T), to finite logits of shape (B, T, V),
for any B and T of at least 1. It is causal: the logits at position t score the token that follows, and
depend on all of that row's tokens up to and including t. It remembers nothing between calls.
"""

import math
from collections.abc import Callable

import torch
from torch import Tensor

Model = Callable[[Tensor], Tensor]


def greedy_decode(model: Model, prompt: list[int], max_new_tokens: int, eos_id: int | None = None) -> list[int]:
    """Extend the prompt, one token at a time, with the token whose logit is largest.

    The lowest id wins a tie.

    Args:
        model: Maps a long tensor of shape (1, T) to logits of shape (1, T, V).
        prompt: At least one token id.
        max_new_tokens: The most tokens to add, 0 or more. The prompt does not count.
        eos_id: The end token, or None if there is none. A generated end token is kept, and stops the
            decoding. One in the prompt does not stop it.

    Returns:
        A new list of Python ints: the prompt, and then the new tokens.
    """
    raise NotImplementedError("greedy_decode")


def batch_greedy_decode(
    model: Model, prompts: Tensor, max_new_tokens: int, eos_id: int | None = None, pad_id: int = 0
) -> Tensor:
    """Decode several prompts greedily. Each step appends to each row the token whose logit is largest.

    The lowest id wins a tie. An end token in a prompt ends nothing.

    Args:
        model: Maps a long tensor of shape (B, T) to logits of shape (B, T, V).
        prompts: Token ids, a long tensor of shape (B, T). No token of a prompt is padding.
        max_new_tokens: The most tokens to add to a row, 0 or more.
        eos_id: The end token, or None. A row ends once it has generated this token, which is kept.
        pad_id: Fills the rest of a row that has ended. It may be any token id: the end token, or one that
            the model also generates.

    Returns:
        Integers of shape (B, T + n), the prompts included, where n is the most tokens that any row generated.
        So n is below max_new_tokens if every row ends early.
    """
    raise NotImplementedError("batch_greedy_decode")


def sequence_log_prob(model: Model, prompt: list[int], continuation: list[int]) -> float:
    """The natural logarithm of the probability that the model continues the prompt with these tokens.

    The prompt's own tokens are not scored. The result is finite even where a probability, of one token or
    of the whole continuation, is too small for floating point.

    Args:
        model: Maps a long tensor of shape (1, T) to logits of shape (1, T, V).
        prompt: At least one token id.
        continuation: The token ids to score. If it is empty, the result is 0.

    Returns:
        A single number.
    """
    raise NotImplementedError("sequence_log_prob")


def temperature_probs(logits: Tensor, temperature: float) -> Tensor:
    """Turn each row of logits into probabilities at the given temperature.

    The result is right even if the logits, or the logits over the temperature, run into the thousands.

    Args:
        logits: Finite, shape (B, V).
        temperature: Above 0. Below 1 it sharpens the distribution, and above 1 it flattens it.

    Returns:
        Shape (B, V): the softmax of logits / temperature, row by row.
    """
    raise NotImplementedError("temperature_probs")


def top_k_filter(probs: Tensor, k: int) -> Tensor:
    """Keep the k most probable tokens of each row.

    Among equal probabilities the lower id ranks first, so a tie never lets more than k tokens through.

    Args:
        probs: Shape (B, V). Each row sums to 1, and may hold zeros.
        k: At least 1. If it is V or more, every token is kept.

    Returns:
        Shape (B, V), in the order of the ids. The kept probabilities are rescaled so that each row sums to 1,
        and the others are exactly 0.
    """
    raise NotImplementedError("top_k_filter")


def top_p_filter(probs: Tensor, p: float) -> Tensor:
    """Keep, in each row, the fewest most probable tokens whose probabilities add up to at least p.

    Among equal probabilities the lower id ranks first. If rounding leaves the total of a whole row just
    below p, every token of that row is kept.

    Args:
        probs: Shape (B, V). Each row sums to 1 up to rounding, and may hold zeros.
        p: Above 0 and at most 1. So the most probable token is always kept.

    Returns:
        Shape (B, V), in the order of the ids. The kept probabilities are rescaled so that each row sums to 1,
        and the others are exactly 0.
    """
    raise NotImplementedError("top_p_filter")


def sample_tokens(probs: Tensor, uniforms: Tensor) -> Tensor:
    """Pick one token for each row, using that row's given random number u. Draw no random numbers yourself.

    The pick is the lowest id i for which the total of the probabilities of ids 0 to i is strictly greater
    than u. If rounding leaves no such id, it is the highest id whose probability is above 0. So a token of
    probability 0 is never picked.

    Args:
        probs: Shape (B, V). Each row sums to 1 up to rounding, and may hold zeros.
        uniforms: Shape (B,). Each is at least 0 and below 1.

    Returns:
        Token ids: integers of shape (B,).
    """
    raise NotImplementedError("sample_tokens")


def sample_decode(
    model: Model,
    prompt: list[int],
    uniforms: list[float],
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float | None = None,
    eos_id: int | None = None,
) -> list[int]:
    """Extend the prompt by sampling, one token for each given random number.

    Each step applies `temperature_probs`, `top_k_filter`, `top_p_filter` and `sample_tokens`, in that
    order, each to the result of the one before.

    Args:
        model: Maps a long tensor of shape (1, T) to logits of shape (1, T, V).
        prompt: At least one token id.
        uniforms: Numbers that are at least 0 and below 1, used in order. The list may be empty.
        temperature: Above 0.
        top_k: The k of `top_k_filter`, or None to skip that filter.
        top_p: The p of `top_p_filter`, or None to skip that filter.
        eos_id: The end token, or None. A generated end token is kept, and stops the decoding. One in the
            prompt does not stop it.

    Returns:
        A new list of Python ints: the prompt, and then the new tokens.
    """
    raise NotImplementedError("sample_decode")


def beam_step(scores: Tensor, log_probs: Tensor, num_beams: int) -> tuple[Tensor, Tensor, Tensor]:
    """Choose the best one-token extensions of K beams.

    Each pair of a beam and a token is a candidate, whose score is the beam's score plus the token's
    log-probability. All K * V candidates compete together. Among equal scores the lower beam index ranks
    first, and within one beam the lower token id.

    Args:
        scores: The log-probability of each beam so far, shape (K,), finite and in any order.
        log_probs: The log-probability of each next token for each beam, shape (K, V), finite.
        num_beams: How many candidates to choose, at least 1. It need not equal K.

    Returns:
        (new_scores, parents, tokens), each of shape (min(num_beams, K * V),), the best candidate first: its
        score, the index of the beam that it extends, and its token. parents and tokens hold integers.
    """
    raise NotImplementedError("beam_step")


def beam_search(
    model: Model, prompt: list[int], max_new_tokens: int, num_beams: int, eos_id: int | None = None
) -> tuple[list[int], float]:
    """Search for a probable continuation by extending several beams at once.

    A beam's score is the total log-probability of its new tokens, with no allowance for length. Start with
    one live beam: the prompt, with score 0. Each step chooses `num_beams` extensions of the live beams, as
    `beam_step` does. The chosen ones that end in the end token are set aside as finished, for good, and the
    others are the new live beams. Stop after `max_new_tokens` steps, or when no beam is live.

    You may assume that no two scores tie, and that the best beam's score is above -700. The score is finite even
    where a probability is too small for floating point.

    Args:
        model: Maps a long tensor of shape (B, T) to logits of shape (B, T, V).
        prompt: At least one token id. An end token in it finishes nothing.
        max_new_tokens: The most tokens to add, 0 or more.
        num_beams: At least 1. It may exceed V, and it stays the same however many beams have finished.
        eos_id: The end token, or None.

    Returns:
        (tokens, score) of the best of all the finished beams and those still live at the stop. tokens is a
        new list of Python ints: the prompt, and then the new tokens, with the end token if there is one.
    """
    raise NotImplementedError("beam_search")


def cached_attention(
    q: Tensor, k: Tensor, v: Tensor, k_cache: Tensor, v_cache: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Causal scaled dot-product attention for T new positions that follow P cached ones, in H heads.

    New position i attends to every cached position and to the new positions 0 to i. Scores are divided by
    the square root of d_k. T is at least 1, and P may be 0. The result is right even if the scores run into
    the tens of thousands, of either sign.

    Args:
        q: Queries of the new positions, shape (B, H, T, d_k).
        k: Their keys, shape (B, H, T, d_k).
        v: Their values, shape (B, H, T, d_v).
        k_cache: Keys of the earlier positions, shape (B, H, P, d_k).
        v_cache: Their values, shape (B, H, P, d_v).

    Returns:
        (output, keys, values). output has shape (B, H, T, d_v). keys, (B, H, P + T, d_k), and values,
        (B, H, P + T, d_v), are the cache for the next call: the earlier positions, and then the new ones.
    """
    raise NotImplementedError("cached_attention")
