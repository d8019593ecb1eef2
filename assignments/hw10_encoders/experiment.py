"""Puts your parts of an encoder to work: `python experiment.py`."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pretrained
import sentiment
import torch
import torch.nn.functional as F
from torch import Tensor

from hwkit import mnist, stand_in
from hwkit.lab import Lab, LabError, run

Params = dict[str, Any]

PATCH, WIDTH, HEADS, DEPTH, EPS = 7, 64, 4, 2, 1e-5
SIDE = 28 // PATCH
STEPS, BATCH, RATE = 1500, 64, 3e-3
BLANKS = ["The [MASK] was barking and wagging its tail.", "The [MASK] rang and she answered it."]
SENTENCES = ["A man is cooking dinner.", "Someone is making a meal in the kitchen.", "Interest rates rose again."]
FIRST, SECONDS = "She went to the shop.", ["She bought a loaf of bread.", "Penguins cannot fly."]
PASSAGE = (
    "The train left the station early in the morning. It crossed a wide river, climbed slowly into the hills, "
    "and stopped at a small town, where most of the passengers got off to buy coffee and bread."
)


def new_vit(width: int = WIDTH, pixels: int = PATCH**2, patches: int = SIDE**2) -> tuple[Params, list[Tensor]]:
    """Random weights for `vit_classify`, and the same tensors as a list for the optimiser."""
    tensors: list[Tensor] = []

    def weight(values: Tensor) -> Tensor:
        tensors.append(values.requires_grad_())
        return values

    def linear(m: int, n: int) -> Params:
        return {"weight": weight(torch.randn(m, n) / (3 * m) ** 0.5), "bias": weight(torch.zeros(n))}

    def norm() -> Params:
        return {"weight": weight(torch.ones(width)), "bias": weight(torch.zeros(width))}

    def block() -> Params:
        attention = {"qkv": linear(width, 3 * width), "out": linear(width, width)}
        feed_forward = {"up": linear(width, 2 * width), "down": linear(2 * width, width)}
        return {"attention": attention, "norm1": norm(), **feed_forward, "norm2": norm()}

    embed = {
        "patch": linear(pixels, width),
        "cls": weight(0.1 * torch.randn(width)),
        "positions": weight(0.1 * torch.randn(patches + 1, width)),
    }
    blocks = [block() for _ in range(DEPTH)]
    return {"embed": embed, "blocks": blocks, "norm": norm(), "classifier": linear(width, 10)}, tensors


def choose_code(lab: Lab, images: Tensor) -> Any:
    """Your ViT, or a library's if yours agrees with it and is too slow."""
    small, full = new_vit(2 * HEADS, 4, 4), new_vit()
    for tensor in small[1]:
        tensor.data += 0.2 * torch.randn_like(tensor)  # So that no bias is 0 and no scale is 1.

    def step(batch: Tensor, patch: int, p: Params, tensors: list[Tensor], code: Any) -> dict[str, Any]:
        return stand_in.with_gradients("the logits", code.vit_classify(batch, patch, p, HEADS, F.gelu, EPS), tensors)

    trial = partial(step, torch.randn(2, 1, 4, 4), 2, *small)
    steps = [trial, *(partial(step, images[:count], PATCH, *full) for count in (1, BATCH))]
    return stand_in.choose(lab, "vit_classify", trial=trial, steps=steps, seconds=70 / STEPS)


def train(lab: Lab) -> None:
    torch.manual_seed(0)
    (images, labels), (test_images, test_labels) = (
        (torch.from_numpy(digits.images).float()[:, None], torch.from_numpy(digits.labels))
        for digits in mnist.load(lab.args.mnist)
    )
    p, tensors = new_vit()
    with torch.random.fork_rng():
        code = choose_code(lab, images)

    def logits(batch: Tensor, weights: Params) -> Tensor:
        return code.vit_classify(batch, PATCH, weights, HEADS, F.gelu, EPS)

    def backward() -> float:
        """The loss and gradients of a random batch, shifted by up to a pixel each way."""
        rows, (down, right) = torch.randint(len(images), (BATCH,)), torch.randint(-1, 2, (2,)).tolist()
        loss = F.cross_entropy(logits(images[rows].roll((down, right), (2, 3)), p), labels[rows])
        if not loss.requires_grad:
            raise LabError("No gradient flows through your vit_classify. Run its tests first.")
        loss.backward()
        return loss.item()

    print(f"A ViT with {sum(t.numel() for t in tensors):,} weights learns from {len(images):,} digits.")
    held_out = len(test_images)

    @torch.no_grad()
    def evaluate(weights: Params, count: int) -> tuple[float, float]:
        """The loss and the accuracy on the first `count` held-out digits."""
        scores = torch.cat([logits(batch, weights) for batch in test_images[:count].split(250)])
        truth = test_labels[:count]
        return F.cross_entropy(scores, truth).item(), (scores.argmax(1) == truth).double().mean().item()

    optimiser = torch.optim.AdamW(tensors, RATE, weight_decay=0.1)
    losses, checks = [], {}
    for step in lab.progress(range(STEPS), "training"):
        if step % 100 == 0:
            checks[step] = evaluate(p, min(held_out, 1000))
        optimiser.param_groups[0]["lr"] = RATE * min((step + 1) / (0.1 * STEPS), 1) * (1 - step / STEPS)
        optimiser.zero_grad()
        losses.append(backward())
        optimiser.step()
    checks[STEPS] = loss, accuracy = evaluate(p, held_out)
    lab.result("steps", STEPS, f"Trained for {STEPS} steps of {BATCH} digits.")
    lab.result("losses", [checks[0][0], loss], f"The held-out loss went from {checks[0][0]:.2f} to {loss:.2f}.")
    lab.result("accuracy", accuracy, f"Accuracy on {held_out:,} held-out digits: {accuracy:.1%}")
    places = np.random.RandomState(0).permutation(SIDE**2)  # Patch i is told that it stands at places[i].
    positions = p["embed"]["positions"][[0, *(1 + places).tolist()]]
    _, shuffled = evaluate(p | {"embed": p["embed"] | {"positions": positions}}, held_out)
    lab.result("shuffled_accuracy", shuffled, f"With the patches shuffled: {shuffled:.1%}")
    draw_training(lab, losses, checks)
    patches = lab.hw.patchify(test_images[:1], PATCH).reshape(-1, PATCH, PATCH)
    mixed = patches[places.argsort().tolist()]
    draw_patches(lab, {f"In order: {accuracy:.1%} of digits right": patches, f"Shuffled: {shuffled:.1%}": mixed})


def draw_training(lab: Lab, losses: list[float], checks: dict[int, tuple[float, float]]) -> None:
    figure, (left, right) = lab.figure(1, 2, figsize=(10, 3.8))
    left.plot(losses, linewidth=0.5, alpha=0.7, label="training batch")
    left.plot(list(checks), [loss for loss, _ in checks.values()], marker="o", label="held-out digits")
    left.set(xlabel="step", ylabel="cross-entropy", title="Loss of a small ViT on MNIST", ylim=(0, None))
    left.legend()
    right.plot(list(checks), [100 * accuracy for _, accuracy in checks.values()], marker="o", color="C1")
    right.set(xlabel="step", ylabel="digits right (%)", title="Held-out accuracy", ylim=(0, 100))
    right.grid(axis="y", alpha=0.3)
    lab.save(figure, "training")


def draw_patches(lab: Lab, panels: dict[str, Tensor]) -> None:
    figure, blank = lab.figure(figsize=(7.6, 3.9))
    blank.remove()
    for panel, (title, patches) in zip(figure.subfigures(1, 2, wspace=0.1), panels.items(), strict=True):
        panel.suptitle(title, fontsize="medium")
        for patch, axes in zip(patches, panel.subplots(SIDE, SIDE).flat, strict=True):
            axes.imshow(patch, cmap="gray", vmin=0, vmax=1)
            axes.set_axis_off()
    lab.save(figure, "patches")


def draw_bars(axes: Any, names: list[str], probabilities: list[float], title: str) -> None:
    axes.bar_label(axes.barh(range(len(names)), probabilities), fmt="%.3f", padding=3)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="probability", xlim=(0, 1.15))
    axes.set_title(title, parse_math=False)
    axes.invert_yaxis()


def read_with_bert(lab: Lab, bert: pretrained.Bert, ids: Tensor, segments: Tensor, real: Tensor) -> Tensor:
    return lab.hw.bert_encode(ids, segments, real, bert.body, bert.num_heads, F.gelu, bert.eps)


def predict_tokens(lab: Lab, bert: pretrained.Bert, *text: Tensor) -> Tensor:
    hidden = read_with_bert(lab, bert, *text)
    return lab.hw.mlm_logits(hidden, bert.body["embed"]["tokens"], bert.mlm_head, F.gelu, bert.eps)


@torch.no_grad()
def fill_blanks(lab: Lab, bert: pretrained.Bert, texts: list[str]) -> None:
    word = bert.tokenizer.id_to_token
    ids, segments, real = bert.encode(texts)
    best_ids, probabilities = lab.hw.fill_mask(predict_tokens(lab, bert, ids, segments, real), ids, bert.mask_id, 5)
    titles = texts if len(texts) == len(best_ids) and len(texts[0]) < 50 else [""] * len(best_ids)
    shown = min(len(best_ids), 4)
    figure, grid = lab.figure(1, shown, figsize=(4.5 * shown, 2.8), squeeze=False)
    for i, (row, chances) in enumerate(zip(best_ids.tolist(), probabilities.tolist(), strict=True)):
        words, title = [word(token) for token in row], titles[i] or f"Blank {i + 1}"
        listed = ", ".join(f"{name} {chance:.2f}" for name, chance in zip(words, chances, strict=True))
        lab.result(f"blank_{i + 1}", words, f"{title}  ->  {listed}")
        if i < shown:
            draw_bars(grid[0, i], words, chances, title)
    lab.save(figure, "fill_mask")


@torch.no_grad()
def score_masking(lab: Lab, bert: pretrained.Bert) -> None:
    ids, segments, real = bert.encode([PASSAGE] * 8)
    rng, size = np.random.RandomState(0), bert.tokenizer.get_vocab_size()
    u_choose, u_action = torch.from_numpy(rng.rand(2, *ids.shape))
    others = torch.from_numpy(rng.randint(size, size=ids.shape)).long()
    special = [bert.tokenizer.token_to_id(name) for name in ("[PAD]", "[CLS]", "[SEP]")]
    inputs, chosen = lab.hw.mask_tokens(ids, u_choose, u_action, others, special, bert.mask_id)
    print("A corrupted passage:", " ".join(map(bert.tokenizer.id_to_token, inputs[0].tolist())))
    loss = float(lab.hw.masked_loss(predict_tokens(lab, bert, inputs, segments, real), ids, chosen))
    lab.result("masked_loss", loss, f"Masked loss on 8 such copies: {loss:.2f}. Guessing gives {np.log(size):.2f}.")


@torch.no_grad()
def compare_sentences(lab: Lab, bert: pretrained.Bert) -> None:
    ids, segments, real = bert.encode(SENTENCES)
    vectors = lab.hw.mean_pool(read_with_bert(lab, bert, ids, segments, real), real)
    for i, similarity in enumerate(F.cosine_similarity(vectors[:1], vectors[1:]).tolist(), 1):
        lab.result(f"similarity_{i}", similarity, f"Cosine {similarity:.2f}: {SENTENCES[0]} / {SENTENCES[i]}")


@torch.no_grad()
def follow_sentences(lab: Lab, bert: pretrained.Bert) -> None:
    pairs = bert.encode([(FIRST, second) for second in SECONDS])
    logits = lab.hw.classify_cls(read_with_bert(lab, bert, *pairs), bert.cls_head)
    for i, chance in enumerate(logits.softmax(-1)[:, 0].tolist()):
        lab.result(f"follows_{i + 1}", chance, f"Follows with probability {chance:.3f}: {FIRST} / {SECONDS[i]}")


@torch.no_grad()
def run_vit(lab: Lab, vit: pretrained.Vit, pixels: Tensor) -> None:
    logits = lab.hw.vit_classify(vit.normalise(pixels), vit.patch_size, vit.params, vit.num_heads, F.gelu, vit.eps)
    chances, classes = logits[0].softmax(-1).topk(min(5, len(vit.labels)))
    names = [vit.labels[i] for i in classes.tolist()]
    lab.result("labels", names, f"ViT labels the photograph: {names[0]}, with probability {chances[0]:.2f}")
    figure, (left, right) = lab.figure(1, 2, figsize=(8, 2.8), width_ratios=[1, 1.6])
    left.imshow(pixels.permute(1, 2, 0))
    for edge in np.arange(vit.patch_size, vit.image_size, vit.patch_size) - 0.5:
        left.axhline(edge, color="white", linewidth=0.4)
        left.axvline(edge, color="white", linewidth=0.4)
    left.set_title(f"{(vit.image_size // vit.patch_size) ** 2} patches")
    left.set_axis_off()
    draw_bars(right, names, chances.tolist(), "The most probable classes")
    lab.save(figure, "photograph")


def choose_blanks(own: str | None) -> list[str]:
    if own is None:
        return BLANKS
    if "[MASK]" not in own:
        raise LabError('--text needs a blank, written in capitals: "Paris is the [MASK] of France."')
    return [own]


def choose_photograph(own: Path | None) -> Path:
    from matplotlib import get_data_path

    if own:
        pretrained.read_image(own, 1)
        return own
    return Path(get_data_path(), "sample_data", "grace_hopper.jpg")


def judge_reviews(lab: Lab, critic: pretrained.Bert) -> None:
    sentiment.run(lab, critic, lab.args.review or [])


def bert_if_asked(args: argparse.Namespace) -> pretrained.Bert | None:
    if args.pretrained not in ("bert", "both") and args.text is None:
        return None
    bert = pretrained.load_bert(args.model_dir)
    if args.text:
        bert.encode([args.text])
    return bert


def vit_if_asked(args: argparse.Namespace) -> pretrained.Vit | None:
    if args.pretrained not in ("vit", "both") and args.image is None:
        return None
    return pretrained.load_vit(args.model_dir)


def critic_if_asked(args: argparse.Namespace) -> pretrained.Bert | None:
    if args.pretrained != "sentiment" and not args.review:
        return None
    critic = pretrained.load_distilbert(args.model_dir)
    if args.review:
        critic.encode(args.review)
    return critic


def experiment(lab: Lab) -> None:
    args = lab.args
    # Bad input is reported before a download starts, and a bad model before the training.
    texts = choose_blanks(args.text)
    photograph = choose_photograph(args.image)
    bert = bert_if_asked(args)
    vit = vit_if_asked(args)
    critic = critic_if_asked(args)
    if (args.no_training or args.model_dir) and not (bert or vit or critic):
        raise LabError("--no-training and --model-dir need one of --pretrained, --text, --image and --review.")
    if not (bert or vit or critic):
        print("Published models run only if an option asks for them: see the handout.")
    if not args.no_training:
        train(lab)
    if bert:
        fill_blanks(lab, bert, texts)
        score_masking(lab, bert)
        compare_sentences(lab, bert)
        follow_sentences(lab, bert)
    if vit:
        run_vit(lab, vit, pretrained.read_image(photograph, vit.image_size))
    if critic:
        judge_reviews(lab, critic)


# Those that this file has: an assignment with fewer questions has fewer.
MODELS = {"bert": "bert", "vit": "vit", "sentiment": "critic"}
OFFERED = [choice for choice, model in MODELS.items() if f"{model}_if_asked" in globals()]

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, metavar="DIR", help=mnist.FOLDER_HELP)
    parser.add_argument(
        "--pretrained",
        nargs="?",
        const="both",
        choices=[*OFFERED, "both"],
        help="also run a published model. The handout says which there are, and how large their downloads are",
    )
    parser.add_argument("--text", help="your own text for BERT, with one or more [MASK]s")
    parser.add_argument("--image", type=Path, metavar="FILE", help="your own photograph for ViT")
    parser.add_argument("--review", action="append", metavar="TEXT", help="your own review, to judge its sentiment")
    parser.add_argument("--no-training", action="store_true", help="run the published models only")
    parser.add_argument(
        "--model-dir",
        type=Path,
        metavar="DIR",
        help="instead of downloading: a folder with one model's files, or with a subfolder for each, such as "
        "bert-base-uncased",
    )
    run(experiment, Path(__file__).with_name("encoders.py"), parser)
