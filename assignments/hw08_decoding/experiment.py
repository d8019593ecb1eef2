"""Tries out your answers on decoding, and shows the results: `python experiment.py`."""

import argparse
import functools
import io
import re
import sys
import textwrap
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from hwkit import hub
from hwkit.lab import Lab, LabError, read_own_text, run

Model = Callable[[Tensor], Tensor]
PRETRAINED = "distilbert/distilgpt2"
REVISION = "2290a62682d06624634c1f46a6ad5be0f47f38aa"
FILES = ["config.json", "model.safetensors", "tokenizer.json"]
VOCABULARY, PROMPTS, STEPS = 2000, 20, 40
BEAMS, TOP_K, TOP_P = 4, 10, 0.9
# The temperature, top_k and top_p of each way to sample.
SAMPLERS = {
    "temperature 0.5": (0.5, None, None),
    f"top-k {TOP_K}": (1.0, TOP_K, None),
    f"top-p {TOP_P}": (1.0, None, TOP_P),
    "temperature 1": (1.0, None, None),
    "temperature 1.5": (1.5, None, None),
}
STRATEGIES = [f"{BEAMS} beams", "greedy", *SAMPLERS]


def read_words(path: Path | None) -> list[str]:
    """The lower-case words and punctuation of a text file, or else of the prose of Python's language reference."""
    if path:
        text = read_own_text(path)
    else:
        from pydoc_data.topics import topics

        paragraphs = dict.fromkeys("\n\n".join(topics.values()).split("\n\n"))
        text = " ".join(part for part in paragraphs if part[:1].isalpha() and part.endswith("."))
    words = re.findall(r"\w+(?:['’-]\w+)*|[.,?!](?!\w)", text.lower())
    if len(words) < 1000 or len(set(words)) < 50:
        raise LabError(f"{path} is too short: it needs 1,000 words, 50 of them different.")
    return words


class Trigrams:
    """Predicts a word from counts of what followed the last two words, mixed with those for one word and none."""

    WEIGHTS = (0.02, 0.18, 0.8)

    def __init__(self, words: list[str]) -> None:
        self.words = [word for word, _ in Counter(words).most_common(VOCABULARY)]
        index = {word: i for i, word in enumerate(self.words)}
        self.ids = [index[word] for word in words if word in index]
        self.counts: dict[tuple[int, ...], Counter[int]] = defaultdict(Counter)
        for t, word in enumerate(self.ids):
            for length in range(min(t, 2) + 1):
                self.counts[tuple(self.ids[t - length : t])][word] += 1
        self.logits = functools.lru_cache(2000)(self._logits)

    def _logits(self, context: tuple[int, ...]) -> Tensor:
        mixture = np.zeros(len(self.words))
        for length, weight in enumerate(self.WEIGHTS[: len(context) + 1]):
            if seen := self.counts.get(context[len(context) - length :]):
                mixture[list(seen)] += weight * np.array(list(seen.values())) / seen.total()
        return torch.from_numpy(np.log(mixture))

    def __call__(self, ids: Tensor) -> Tensor:
        rows = [self.logits(tuple(row[max(0, t - 1) : t + 1])) for row in ids.tolist() for t in range(len(row))]
        return torch.stack(rows).view(*ids.shape, -1)

    def common_pairs(self, count: int) -> list[list[int]]:
        """The most frequent pairs of words that hold no punctuation."""
        pairs = [pair for pair in self.counts if len(pair) == 2 and all(self.words[i] not in ".,?!" for i in pair)]
        if len(pairs) < PROMPTS:
            raise LabError("The text has too few pairs of words without punctuation between them.")
        return [list(pair) for pair in sorted(pairs, key=lambda pair: -self.counts[pair].total())[:count]]

    def text(self, ids: list[int]) -> str:
        return re.sub(r" ([.,?!])", r"\1", " ".join(self.words[i] for i in ids))


def count_trigrams(path: Path | None) -> Trigrams:
    model = Trigrams(read_words(path))
    print(f"A trigram model of {len(model.ids):,} words of text, with a vocabulary of {len(model.words):,}.")
    return model


def decode(lab: Lab, model: Model, strategy: str, prompt: list[int], steps: int, seed: int = 0) -> list[int]:
    if strategy in SAMPLERS:
        uniforms = np.random.RandomState(seed).rand(steps).tolist()
        return list(lab.hw.sample_decode(model, prompt, uniforms, *SAMPLERS[strategy]))
    if strategy == "greedy":
        return list(lab.hw.greedy_decode(model, prompt, steps))
    return list(lab.hw.beam_search(model, prompt, steps, BEAMS)[0])


def repeated_share(tokens: list[int]) -> float:
    """The share of the runs of three tokens that have already occurred."""
    runs = [tuple(tokens[t : t + 3]) for t in range(len(tokens) - 2)]
    return 1 - len(set(runs)) / len(runs) if runs else 0.0


def compare(
    lab: Lab, name: str, model: Model, prompts: list[list[int]], steps: int, text: Callable[[list[int]], str]
) -> None:
    """Run every strategy on every prompt, print the first prompt's texts, and chart the averages."""
    samples, log_probs, repeats = {}, {}, {}
    for strategy in lab.progress(STRATEGIES, name):
        outputs = [decode(lab, model, strategy, prompt, steps, seed) for seed, prompt in enumerate(prompts)]
        parts = [(prompt, output[len(prompt) :]) for prompt, output in zip(prompts, outputs, strict=True)]
        samples[strategy] = text(outputs[0])
        log_probs[strategy] = np.mean([float(lab.hw.sequence_log_prob(model, *part)) for part in parts]) / steps
        repeats[strategy] = np.mean([repeated_share(new) for _, new in parts])
    for strategy in STRATEGIES:
        result = {"log_prob": log_probs[strategy], "repeated": repeats[strategy], "text": samples[strategy]}
        heading = f"{strategy}: log-probability {log_probs[strategy]:.2f} a token, {repeats[strategy]:.0%} repeated"
        sample = textwrap.fill(samples[strategy], 100, initial_indent="    ", subsequent_indent="    ")
        lab.result(f"{name}, {strategy}", result, f"{heading}\n{sample}")
    figure, (left, right) = lab.figure(1, 2, figsize=(10, 3.8), sharey=True)
    left.bar_label(left.barh(STRATEGIES, [-value for value in log_probs.values()]), fmt="%.2f", padding=3)
    right.bar_label(right.barh(STRATEGIES, [100 * x for x in repeats.values()], color="C1"), fmt="%.0f%%", padding=3)
    left.set(xlabel="negative log-probability of a token, on average", title="How much the text surprises the model")
    right.set(xlabel="runs of three tokens that occurred before (%)", title="How much it repeats itself", xlim=(0, 100))
    left.margins(x=0.1)
    left.invert_yaxis()
    figure.suptitle(f"{name}: {steps} new tokens after {len(prompts)} prompt{'s' if len(prompts) > 1 else ''}")
    lab.save(figure, f"strategies_{name}")


def write_greedily(lab: Lab, model: Trigrams) -> None:
    outputs = [list(lab.hw.greedy_decode(model, prompt, STEPS)) for prompt in model.common_pairs(3)]
    texts = [model.text(output) for output in outputs]
    lines = [textwrap.fill(text, 100, initial_indent="    ", subsequent_indent="        ") for text in texts]
    heading = f"Greedy decoding adds {STEPS} words to each of the three commonest pairs:"
    lab.result("greedy_texts", texts, "\n".join([heading, *lines]))


def compare_strategies(lab: Lab, model: Trigrams) -> None:
    prompts = model.common_pairs(PROMPTS)
    # Slow code gets fewer prompts, and never shorter texts, which would leave greedy decoding no room to loop.
    count = lab.affordable(PROMPTS, lambda: [decode(lab, model, name, prompts[0], STEPS) for name in STRATEGIES], 30, 5)
    compare(lab, "trigrams", model, prompts[:count], STEPS, model.text)


def show_distributions(lab: Lab, model: Trigrams) -> None:
    pairs = torch.tensor(model.common_pairs(100))
    logits = model(pairs)[:, -1]
    entropy = torch.distributions.Categorical(logits=logits).entropy()
    extremes = [int(entropy.argmin()), int(entropy.argmax())]
    figure, grid = lab.figure(2, 4, figsize=(12, 7), sharex="row", sharey="row")
    for row, index, kind in zip(grid, extremes, ("peaked", "flat"), strict=True):
        plain = torch.as_tensor(lab.hw.temperature_probs(logits[[index]], 1.0)).double()
        versions = {
            "temperature 1": plain,
            "temperature 0.5": lab.hw.temperature_probs(logits[[index]], 0.5),
            f"top-k {TOP_K}": lab.hw.top_k_filter(plain, TOP_K),
            f"top-p {TOP_P}": lab.hw.top_p_filter(plain, TOP_P),
        }
        shown = np.argsort(-plain[0].numpy(), kind="stable")[:12]
        context, kept = model.text(pairs[index].tolist()), {}
        for axes, (label, version) in zip(row, versions.items(), strict=True):
            probs = np.asarray(version)[0]
            kept[label] = int(np.count_nonzero(probs))
            bars = axes.barh(range(13), [*probs[shown], np.delete(probs, shown).sum()], color=["C0"] * 12 + ["gray"])
            axes.bar_label(
                bars, fmt=lambda p: f"{p:.3f}" if p >= 0.001 else "< 0.001" if p else "", padding=2, fontsize=8
            )
            axes.set(title=f"{label}: {kept[label]} kept", xlabel="probability")
            axes.margins(x=0.2)
        row[0].set_yticks(range(13), [*(model.words[i] for i in shown), "(all others)"])
        row[0].set_ylabel(f'the word after "{context}"')
        row[0].invert_yaxis()
        nucleus = kept[f"top-p {TOP_P}"]
        lab.result(f"{kind}_nucleus", nucleus, f'After "{context}", top-p keeps {nucleus} of {len(model.words)} words.')
    lab.save(figure, "distributions")


def finish_sentences(lab: Lab, model: Trigrams) -> None:
    if "." not in model.words:
        return
    stop = model.words.index(".")
    batch = lab.hw.batch_greedy_decode(model, torch.tensor(model.common_pairs(6)), 12, stop, stop)
    lines = [model.text(row) for row in torch.as_tensor(batch).tolist()]
    heading = "One greedy batch, with the full stop as both end token and padding:"
    lab.result("batch", lines, "\n    ".join([heading, *lines]))


def time_cache(lab: Lab) -> None:
    rng = np.random.RandomState(0)
    q, k, v = (torch.from_numpy(rng.randn(1, 4, 512, 32)) for _ in range(3))

    def cached(n: int) -> Tensor:
        new, old = (x[:, :, n - 1 : n].contiguous() for x in (q, k, v)), (x[:, :, : n - 1].contiguous() for x in (k, v))
        return torch.as_tensor(lab.hw.cached_attention(*new, *old)[0])

    def afresh(n: int) -> Tensor:
        return scaled_dot_product_attention(q[:, :, :n], k[:, :, :n], v[:, :, :n], is_causal=True)[:, :, -1:]

    def last_query(n: int) -> Tensor:
        return scaled_dot_product_attention(q[:, :, n - 1 : n], k[:, :, :n], v[:, :, :n])

    def milliseconds(step: Callable[[int], Tensor], n: int) -> float:
        started, calls = time.process_time(), 0
        while (elapsed := time.process_time() - started) < 0.1:
            step(n)
            calls += 1
        return 1000 * elapsed / calls

    lengths = [16, 32, 64, 128, 256, 512]
    gap = max(float((cached(n) - afresh(n)).abs().max()) for n in lengths)
    lab.result("cache_gap", gap, f"Attention with your cache is within {gap:.1e} of torch's on the whole prefix.")
    figure, axes = lab.figure(figsize=(6, 4))
    ways = {"the whole prefix again (torch)": afresh, "with the cache (yours)": cached}
    if milliseconds(cached, lengths[-1]) > milliseconds(afresh, lengths[-1]) / 3:
        print("Your cached_attention is too slow to show the saving, so the figure also times torch with a cache.")
        ways["with the cache (torch)"] = last_query
    for label, step in ways.items():
        axes.loglog(lengths, [milliseconds(step, n) for n in lengths], marker="o", label=label)
    axes.set_xticks(lengths, map(str, lengths))
    axes.tick_params(axis="x", which="minor", bottom=False, labelbottom=False)
    axes.set(xlabel="tokens so far", ylabel="CPU milliseconds for a token", title="One attention layer of 4 heads")
    axes.legend()
    lab.save(figure, "cache")


def try_pretrained(lab: Lab) -> None:
    from tokenizers import Tokenizer
    from transformers import GPT2LMHeadModel

    folder = hub.fetch(PRETRAINED, FILES, 355, lab.args.model_dir, REVISION)
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        network = GPT2LMHeadModel.from_pretrained(folder).eval()
    except Exception as error:  # The three files' readers share no class of error.
        raise LabError(f"{folder} does not hold a readable {PRETRAINED} ({type(error).__name__}).") from None
    prompt = tokenizer.encode(lab.args.prompt).ids
    if not 1 <= len(prompt) <= 50:
        raise LabError(f"--prompt must have 1 to 50 tokens, and has {len(prompt)}.")

    def model(ids: Tensor) -> Tensor:
        return network(ids, use_cache=False).logits.double()

    def text(ids: list[int]) -> str:
        return tokenizer.decode(ids, skip_special_tokens=False).replace("\n", "\\n")

    # A step costs more as the text grows, so time one at the middle length.
    middle = prompt + prompt[-1:] * 12
    steps = lab.affordable(24, lambda: [decode(lab, model, strategy, middle, 1) for strategy in STRATEGIES], 50)
    compare(lab, "distilgpt2", model, [prompt], steps, text)


def experiment(lab: Lab) -> None:
    with torch.no_grad():
        model = count_trigrams(lab.args.text)
        write_greedily(lab, model)
        show_distributions(lab, model)
        compare_strategies(lab, model)
        finish_sentences(lab, model)
        time_cache(lab)
        if lab.args.pretrained or lab.args.model_dir:
            try_pretrained(lab)


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Generated text may hold characters that the terminal lacks.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="your own UTF-8 text file, to count the trigrams in")
    parser.add_argument("--pretrained", action="store_true", help=f"also decode with {PRETRAINED} (355 MB)")
    parser.add_argument("--prompt", default="The best way to learn is", help="the prompt for the pretrained model")
    parser.add_argument("--model-dir", type=Path, help=hub.FOLDER_HELP)
    run(experiment, Path(__file__).with_name("decoding.py"), parser)
