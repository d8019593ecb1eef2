"""Puts your parts of a chat model to work: `python experiment.py`."""

import argparse
from collections import Counter
from collections.abc import Callable
from itertools import islice, takewhile
from pathlib import Path
from typing import Any

import torch

from hwkit.lab import Lab, LabError, read_own_text, run

SHORTEST, LONGEST, MERGES = 2_000, 60_000, 300
GREEK = "Η γάτα κοιμάται στον κήπο και ο σκύλος κοιτάζει τα πουλιά."
QUESTION = "What is the capital of Australia?"
EXAMPLES = {"What is the capital of Japan?": "Tokyo.", "How many legs has a spider?": "Eight."}
LONGEST_QUESTION, LONGEST_REPLY = 500, 32  # In characters, and in tokens.


def read_text(path: Path | None) -> str:
    if path is None:
        from pydoc_data.topics import topics

        paragraphs = (" ".join(part.split()) for name in sorted(topics) for part in topics[name].split("\n\n"))
        return " ".join(dict.fromkeys(x for x in paragraphs if "--" not in x and "**" not in x))[:LONGEST]
    text = read_own_text(path, LONGEST)
    if len(text) < SHORTEST:
        raise LabError(f"{path} needs at least {SHORTEST:,} characters.")
    return text


def vocabulary(lab: Lab, text: str) -> None:
    hw, cut = lab.hw, len(text) - len(text) // 20
    counts, held_out = dict(Counter(hw.split_words(text[:cut]))), text[cut:]
    if lab.affordable(MERGES // 10, lambda: hw.learn_merges(counts, 1), 2) < MERGES // 10:
        print("So that all the merges can still be learned, only the 250 commonest words are used.")
        commonest = Counter(counts).most_common(250)
        counts = {word: round(count / commonest[-1][1]) for word, count in commonest}
    merges = [(int(first), int(second)) for first, second in hw.learn_merges(counts, MERGES)]
    tokens = [hw.bpe_decode([256 + index], merges) for index in range(len(merges))]
    lab.result("tokens", tokens, f"The first merges make {tokens[:8]!a},\nand the last ones {tokens[-6:]!a}.")
    ids = hw.bpe_encode(held_out, merges)
    if hw.bpe_decode(ids, merges) != held_out:
        raise LabError("Your bpe_decode does not undo your bpe_encode. Run the tests to find the cause.")
    print(f"Held-out text is cut like this: {'|'.join(hw.bpe_decode([token], merges) for token in ids[:30])!a}")
    figure, axes = lab.figure(figsize=(6.5, 3.6))
    amounts = sorted({round(share * len(merges)) for share in (0, 0.03, 0.1, 0.2, 0.4, 0.7, 1)})
    for name, sample in (("held-out text", held_out), ("a Greek sentence", GREEK)):
        ratios = [len(sample.encode()) / len(hw.bpe_encode(sample, merges[:amount])) for amount in amounts]
        lab.result(name, ratios[-1], f"With {len(merges)} merges, a token of {name} holds {ratios[-1]:.2f} bytes.")
        axes.plot(amounts, ratios, marker="o", label=name)
    axes.set(xlabel="merges", ylabel="bytes for each token", title="Merges shorten the kind of text that they saw")
    axes.set_ylim(bottom=0)
    axes.legend(loc="lower right")
    lab.save(figure, "compression")


class Speaker:
    """A published model, with your tokeniser and template around it."""

    def __init__(self, hw: Any, llama: Callable[..., torch.nn.Module], folder: Path) -> None:
        import pretrained

        self.hw, self.checkpoint = hw, pretrained.load(folder)
        self.model = llama(**self.checkpoint.sizes)
        try:
            self.model.load_state_dict(self.checkpoint.weights)
        except RuntimeError:
            raise LabError(
                f"The weights in {folder} do not fit its config.json, or a constructor is changed."
            ) from None
        self.checkpoint.weights.clear()  # The model has its own copy.

    def encode(self, text: str) -> list[int]:
        return [int(token) for token in self.hw.bpe_encode(text, self.checkpoint.merges)]

    def prompt(self, messages: list[dict[str, str]]) -> list[int]:
        from pretrained import END, START, SYSTEM

        start, end = self.checkpoint.special[START], self.checkpoint.special[END]
        return [int(token) for token in self.hw.chat_template([SYSTEM, *messages], self.encode, start, end, True)[0]]

    def write(self, prompt: list[int], length: int) -> list[int]:
        """Up to `length` tokens that follow the prompt. A special token ends them, and is left out."""
        from tuning import likeliest_tokens

        stops = self.checkpoint.to_published(list(self.checkpoint.special.values()))
        written = islice(likeliest_tokens(self.model, self.checkpoint.to_published(prompt)), length)
        return self.checkpoint.from_published(list(takewhile(lambda token: token not in stops, written)))

    def say(self, prompt: list[int], length: int) -> str:
        ids = self.write(prompt, length)
        return self.hw.bpe_decode(ids, self.checkpoint.merges) + " [...]" * (len(ids) == length)


def base_model(lab: Lab, speaker: Speaker) -> None:
    question = lab.args.ask
    shots = "".join(f"Q: {asked}\nA: {answer}\n" for asked, answer in EXAMPLES.items())
    for key, prompt in (("bare", question), ("few_shot", f"{shots}Q: {question}\nA:")):
        text = speaker.say(speaker.encode(prompt), LONGEST_REPLY // 2)
        lab.result(key, text, f"The base model continues {prompt!a}\n  with {text!a}")


def tuned_model(lab: Lab, speaker: Speaker) -> None:
    messages = list[dict[str, str]]()
    for turn, question in enumerate((lab.args.ask, lab.args.then), 1):
        messages.append({"role": "user", "content": question})
        text = speaker.say(speaker.prompt(messages), LONGEST_REPLY)
        messages.append({"role": "assistant", "content": text.removesuffix(" [...]")})
        lab.result(f"reply_{turn}", text, f"User: {question!a}\n  The tuned model: {text!a}")


def fetch_smollm2(args: argparse.Namespace) -> list[Path]:
    """The folders of the base model and the tuned one, if an option asks for them."""
    import pretrained

    wanted = args.pretrained or args.model_dir
    if args.no_training and not wanted:
        raise LabError("--no-training leaves nothing to do without --pretrained.")
    for question in (args.ask, args.then):
        if not question.strip() or len(question) > LONGEST_QUESTION or not question.isprintable():
            raise LabError(f"--ask and --then each take one line of text, of up to {LONGEST_QUESTION} characters.")
    return [pretrained.fetch(name, args.model_dir) for name in (pretrained.BASE, pretrained.TUNED) if wanted]


def tune_tiny_model(lab: Lab, llama: Callable[..., torch.nn.Module]) -> None:
    from tuning import three_stages

    three_stages(lab, llama)


def talk_to_smollm2(lab: Lab, llama: Callable[..., torch.nn.Module], folders: list[Path]) -> None:
    if llama is not lab.hw.Llama:
        print("SmolLM2 runs on the stand-in for your Llama, with your tokeniser and template.")
    torch.set_num_threads(2)
    for talk, folder in zip((base_model, tuned_model), folders, strict=True):
        talk(lab, Speaker(lab.hw, llama, folder))


def choose_model(lab: Lab) -> Callable[..., torch.nn.Module]:
    from tuning import quick_llama

    return quick_llama(lab)


def experiment(lab: Lab) -> None:
    torch.set_num_threads(1)  # Your code is timed on one thread, and tensors this small gain little from more.
    folders = fetch_smollm2(lab.args)  # A missing model should stop the run now, and not after the training.
    if not lab.args.no_training:
        vocabulary(lab, read_text(lab.args.text))
    llama = choose_model(lab)
    if not lab.args.no_training:
        tune_tiny_model(lab, llama)
    if folders:
        talk_to_smollm2(lab, llama, folders)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--text", type=Path, help="learn merges from your own UTF-8 text file")
    parser.add_argument("--pretrained", action="store_true", help="also run both SmolLM2 models, of 270 MB each")
    parser.add_argument("--model-dir", type=Path, help="a folder with a subfolder for each, instead of downloading")
    parser.add_argument("--ask", default=QUESTION, help="the question for both models")
    parser.add_argument("--then", default="And of Canada?", help="a second question, for the tuned model")
    parser.add_argument("--no-training", action="store_true", help="skip the parts that learn from a text")
    run(experiment, Path(__file__).with_name("chat.py"), parser)
