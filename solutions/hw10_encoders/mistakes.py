"""Classic wrong answers to homework 10, model-written, each with the sentence that a student is shown."""

import torch
import torch.nn.functional as F

from autograder.catalog import banned, edit, mistake, reference

edit("mask_tokens", "specials_chosen", {" & ~special": ""}, "special tokens can be chosen, and they never should be.")
edit(
    "mask_tokens",
    "always_mask",
    {"chosen, corrupted, ids": "chosen, mask_id, ids"},
    "every chosen token becomes [MASK]. Some should be replaced at random, and some kept.",
    cost=0.4,
)
edit(
    "mask_tokens",
    "kept_not_chosen",
    {"ids), chosen": "ids), chosen & (u_action < 0.9)"},
    "a token that is chosen and then kept is reported as not chosen. The model must predict it too.",
    cost=0.4,
)
edit(
    "mask_tokens",
    "corrupts_unchosen",
    {"torch.where(chosen, corrupted, ids)": "corrupted"},
    "u_action is applied to every position, and not only to the chosen ones.",
    cost=0.6,
)
edit(
    "mask_tokens",
    "closed_bands",
    {"< rate": "<= rate", "< 0.8": "<= 0.8", "< 0.9": "<= 0.9"},
    "a number that equals a threshold falls on the wrong side. Each band leaves out its upper end.",
)
edit(
    "mask_tokens",
    "in_place",
    {"torch.where(chosen, corrupted, ids)": "ids.copy_(torch.where(chosen, corrupted, ids))"},
    "the corruption is written into ids itself, which destroys the targets. Work on a copy.",
)

edit(
    "masked_loss",
    "summed",
    {" / chosen.sum().clamp(min=1)": ""},
    "the losses of the chosen positions are summed, not averaged.",
)
edit(
    "masked_loss",
    "divided_by_all",
    {"chosen.sum().clamp(min=1)": "chosen.numel()"},
    "the sum is divided by the number of all positions, not of the chosen ones.",
    cost=0.4,
)
edit(
    "masked_loss",
    "empty_mean",
    {".clamp(min=1)": ""},
    "with nothing chosen, the loss is NaN, as a mean of nothing is. That case needs its own treatment.",
)


@mistake("masked_loss", "every position is scored, and only the chosen ones should be.", cost=0.8)
def every_position(logits, targets, chosen):
    return F.cross_entropy(logits.transpose(1, 2), targets)


@mistake(
    "masked_loss", "each row is averaged first, so a chosen position counts for less in a row that has many.", cost=0.4
)
def mean_of_row_means(logits, targets, chosen):
    return torch.stack([reference.masked_loss(*row) for row in zip(logits, targets, chosen)]).mean()


@mistake("masked_loss", "the loss is not finite for logits that lie far apart. Stay with logarithms throughout.")
def log_of_softmax(logits, targets, chosen):
    picked = logits.softmax(-1).gather(2, targets[..., None])[chosen]
    return -picked.log().sum() / max(1, len(picked))


edit("bert_embed", "no_segments", {' + p["segments"][segments]': ""}, "the segment embeddings are not added.", cost=0.4)
edit("bert_embed", "no_positions", {' + p["positions"][:T]': ""}, "the position embeddings are not added.", cost=0.5)
edit(
    "bert_embed",
    "no_norm",
    {'layer_norm(x, p["norm"], eps)': "x"},
    "the sum does not go through the norm layer.",
    cost=0.4,
)
edit(
    "bert_embed",
    "scaled_tokens",
    {'p["tokens"][ids]': 'p["tokens"][ids] * p["tokens"].shape[1] ** 0.5'},
    "the token embeddings are scaled by the root of the width, as in the original transformer. BERT's are not.",
)
edit("bert_embed", "fixed_eps", {'p["norm"], eps': 'p["norm"], 1e-12'}, "a fixed epsilon is used in place of eps.")
edit(
    "bert_embed",
    "whole_table",
    {"[:T]": ""},
    "the whole table of positions is added, but the text may be shorter than the table.",
)

edit(
    "encoder_block",
    "causal",
    {
        "num_heads, allowed)": "num_heads, torch.ones(1, x.shape[1], x.shape[1]).tril().bool()"
        " & (True if allowed is None else allowed))"
    },
    "the mask is causal. An encoder's positions also attend to those after them.",
    cost=0.5,
)
edit(
    "encoder_block",
    "padding_seen",
    {"num_heads, allowed)": "num_heads)"},
    "attention is not told about the padding, so real positions attend to it.",
    cost=0.4,
)
edit(
    "encoder_block",
    "queries_hidden",
    {"real[:, None, :]": "real[:, :, None]"},
    "the mask runs along the queries. Padding must be hidden as a key, which is the last axis.",
    cost=0.4,
)
edit(
    "encoder_block",
    "mask_inverted",
    {"real[:, None, :]": "~real[:, None, :]"},
    "the mask is inverted. In both `real` and `allowed`, True marks what may be seen.",
)
edit(
    "encoder_block",
    "residual_from_the_norm",
    {
        'x = x + attend(layer_norm(x, p["norm1"], eps))': 'x = layer_norm(x, p["norm1"], eps); x = x + attend(x)',
        'return x + feed_forward(layer_norm(x, p["norm2"], eps))': 'x = layer_norm(x, p["norm2"], eps); '
        "return x + feed_forward(x)",
    },
    "with the norm first, the residual connection starts from the normalised tensor. It should bypass the norm.",
    cost=0.5,
)
edit(
    "encoder_block",
    "always_norm_after",
    {"if norm_first:": "if False:"},
    "norm_first is ignored: the norm always comes after the sum.",
    cost=0.5,
)
edit(
    "encoder_block",
    "fixed_activation",
    {"activation(linear": "F.gelu(linear"},
    "the feed-forward network always uses GELU, whatever activation is passed in.",
)
edit(
    "encoder_block",
    "mask_required",
    {"None if real is None else ": ""},
    "it fails when `real` is None, which means that there is no padding.",
)


def library_block(x, real, p, num_heads, activation, eps, norm_first):
    layer = torch.nn.TransformerEncoderLayer(x.shape[2], num_heads, batch_first=True, norm_first=norm_first)
    return layer.to(x.dtype)(x)


@banned("encoder_block")
def with_torchs_layer(x, real, p, num_heads, activation, eps, norm_first):
    return library_block(x, real, p, num_heads, activation, eps, norm_first)


edit(
    "bert_encode",
    "norm_first",
    {"norm_first=False": "norm_first=True"},
    "the blocks put the norm first, as in GPT-2 and ViT. BERT's normalise after the sum.",
)
edit(
    "bert_encode", "padding_seen", {"(x, real,": "(x, None,"}, "the blocks are not told where the padding is.", cost=0.4
)
edit(
    "bert_encode",
    "padding_from_ids",
    {"(x, real,": "(x, ids != 0,"},
    "id 0 is taken for padding. Only `real` says where the padding is.",
)
edit(
    "bert_encode",
    "not_chained",
    {"x = encoder_block": "y = encoder_block", "return x": "return y"},
    "every block reads the embeddings. Each should read the output of the one before.",
    cost=0.4,
)
edit(
    "bert_encode",
    "padding_zeroed",
    {"return x": "return x * real[..., None]"},
    "the outputs at padded positions are zeroed. They should be left as the last block gives them.",
)


@banned("bert_encode")
def with_transformers(ids, segments, real, p, num_heads, activation, eps):
    from transformers import BertConfig, BertModel

    return BertModel(BertConfig())(ids, real, segments).last_hidden_state


edit("mlm_logits", "no_bias", {' + p["bias"]': ""}, "the tokens' biases are not added.")
edit(
    "mlm_logits",
    "norm_before_activation",
    {
        "layer_norm(activation(linear(": "activation(layer_norm(linear(",
        'p["dense"])), p["norm"], eps)': 'p["dense"]), p["norm"], eps))',
    },
    "the norm comes before the activation, and it belongs after.",
)
edit("mlm_logits", "no_activation", {"activation(linear": "(linear"}, "the activation is not applied.", cost=0.4)
edit(
    "mlm_logits",
    "probabilities",
    {'h @ tokens.T + p["bias"]': '(h @ tokens.T + p["bias"]).softmax(-1)'},
    "these are probabilities. Return the logits, from before any softmax.",
    cost=0.4,
)
edit(
    "mlm_logits",
    "untied",
    {"tokens.T": "tokens.detach().T"},
    "no gradient reaches the token table. Use the tensor itself, not a detached copy or a new parameter.",
)

edit(
    "fill_mask",
    "renormalised",
    {"return best_ids, probabilities": "return best_ids, probabilities / probabilities.sum(-1, keepdim=True)"},
    "the softmax covers only the k best tokens. It should cover the whole vocabulary.",
    cost=0.4,
)
edit(
    "fill_mask", "logits", {".softmax(dim=-1)": ""}, "the best logits are returned, not their probabilities.", cost=0.5
)
edit(
    "fill_mask",
    "previous_position",
    {"logits[ids": "logits.roll(1, 1)[ids"},
    "the logits come from the position before the blank, as in GPT. BERT predicts at the blank itself.",
    cost=0.5,
)
edit(
    "fill_mask",
    "first_blank_only",
    {"ids == mask_id]": "(ids == mask_id) & ((ids == mask_id).cumsum(1) == 1)]"},
    "only the first blank of each row is filled.",
)
edit(
    "fill_mask",
    "swapped",
    {"probabilities, best_ids =": "best_ids, probabilities ="},
    "the two results are swapped. The ids come first, whereas topk gives the values first.",
)
edit(
    "fill_mask",
    "unshifted_softmax",
    {"at_blanks.softmax(dim=-1)": "(at_blanks.exp() / at_blanks.exp().sum(-1, keepdim=True))"},
    "the exponential of a large logit overflows. Use a stable softmax, such as torch's.",
)
edit(
    "fill_mask",
    "mask_excluded",
    {"at_blanks.softmax(dim=-1)": "at_blanks.softmax(dim=-1).index_fill(1, torch.tensor([mask_id]), 0)"},
    "[MASK] is left out of the ranking, but every token is a candidate.",
)
edit(
    "fill_mask",
    "one_maximum",
    {"at_blanks.softmax(dim=-1)": "((e := (at_blanks - at_blanks.max()).exp()) / e.sum(-1, keepdim=True))"},
    "a blank with far lower logits than the rest becomes NaN. Each needs a shift by its own maximum.",
)

edit(
    "mean_pool",
    "plain_mean",
    {"(hidden * keep).sum(dim=1) / keep.sum(dim=1)": "hidden.mean(dim=1)"},
    "the padded positions are averaged in with the real ones.",
    cost=0.8,
)
edit(
    "mean_pool",
    "divided_by_length",
    {"keep.sum(dim=1)  #": "hidden.shape[1]  #"},
    "padding is left out of the sum but is still counted in the divisor.",
    cost=0.4,
)
edit(
    "mean_pool",
    "divided_by_batch_count",
    {"keep.sum(dim=1)  #": "keep.sum()  #"},
    "the divisor counts the real positions of the whole batch. Each row has its own count.",
    cost=0.4,
)
edit(
    "mean_pool",
    "padding_summed",
    {"(hidden * keep)": "hidden"},
    "padding is left out of the count but is still added to the sum.",
    cost=0.4,
)


@mistake("mean_pool", "large numbers in the padding spoil the mean. Keep them out of the sum from the start.")
def padding_subtracted(hidden, real):
    return (hidden.sum(1) - (hidden * ~real[..., None]).sum(1)) / real.sum(1, keepdim=True)


@mistake("mean_pool", "a vector of zeros is taken for padding. Only real says where the padding is.")
def zeros_as_padding(hidden, real):
    return reference.mean_pool(hidden, real & (hidden != 0).any(-1))


@mistake("mean_pool", "the real positions are assumed to come first, but padding may stand anywhere.")
def prefix_only(hidden, real):
    return torch.stack([row[: keep.sum()].mean(0) for row, keep in zip(hidden, real)])


edit(
    "classify_cls",
    "last_position",
    {"[:, 0]": "[:, -1]"},
    "the last position is read, as in a causal model. [CLS] is the first.",
    cost=0.5,
)
edit(
    "classify_cls",
    "mean",
    {"[:, 0]": ".mean(1)"},
    "the positions are averaged. Only the [CLS] vector is used.",
    cost=0.6,
)
edit(
    "classify_cls",
    "first_row",
    {"[:, 0]": "[0]"},
    "the first row of the batch is selected, not the first position.",
    cost=0.6,
)
edit("classify_cls", "no_tanh", {"torch.tanh": ""}, "the tanh after the pooler is missing.")
edit(
    "classify_cls",
    "probabilities",
    {'p["classifier"])': 'p["classifier"]).softmax(-1)'},
    "these are probabilities. Return the logits, from before any softmax.",
    cost=0.4,
)
edit(
    "classify_cls",
    "squeezed",
    {"[:, 0]": "[:, :1].squeeze()"},
    "a batch of one loses its batch axis. Without an argument, squeeze removes every axis of size 1.",
)

edit(
    "patchify",
    "reshape_only",
    {"grid.flatten(3).flatten(1, 2)": "images.reshape(B, -1, C * P * P)"},
    "the pixels keep their order, as after a reshape alone, which cuts strips and not squares. Axes must move too.",
    cost=0.8,
)
edit(
    "patchify",
    "channels_last",
    {"0, 2, 4, 1, 3, 5": "0, 2, 4, 3, 5, 1"},
    "the channels are interleaved inside a patch. All of channel 0 should come first.",
    cost=0.4,
)
edit(
    "patchify",
    "column_order",
    {"0, 2, 4, 1, 3, 5": "0, 4, 2, 1, 3, 5"},
    "the patches are listed column by column, not in reading order.",
)
edit(
    "patchify",
    "strided",
    {"H // P, P, W // P, P": "P, H // P, P, W // P", "0, 2, 4, 1, 3, 5": "0, 3, 5, 1, 2, 4"},
    "a patch gathers pixels from all over the image. When you split an axis, the index of the patch comes first.",
    cost=0.6,
)
edit(
    "patchify",
    "sides_swapped",
    {"H // P, P, W // P, P": "W // P, P, H // P, P"},
    "height and width are mixed up, which shows only when the image is not square.",
)


@banned("patchify")
def with_unfold(images, patch_size):
    return F.unfold(images, patch_size, stride=patch_size).transpose(1, 2)


@banned("patchify")
def with_the_unfold_module(images, patch_size):
    return torch.nn.Unfold(patch_size, stride=patch_size)(images).transpose(1, 2)


edit("vit_embed", "cls_last", {"[cls, x]": "[x, cls]"}, "the class token comes after the patches. It belongs in front.")
edit("vit_embed", "no_positions", {' + p["positions"]': ""}, "the position embeddings are not added.", cost=0.5)
edit(
    "vit_embed",
    "cls_without_position",
    {'[cls, x], dim=1) + p["positions"]': '[cls, x + p["positions"][1:]], dim=1)'},
    "only the patches get a position embedding. The class token gets one too.",
)
edit(
    "vit_embed",
    "cls_detached",
    {'p["cls"].repeat': 'p["cls"].detach().repeat'},
    "no gradient reaches the class token. Making a new tensor from its values cuts it off from autograd.",
)
edit(
    "vit_embed",
    "no_bias",
    {'p["patch"])': 'p["patch"]) - p["patch"]["bias"]'},
    "the projection of the patches lacks its bias.",
)

edit(
    "vit_classify",
    "norm_after",
    {"norm_first=True": "norm_first=False"},
    "the blocks normalise after the sum, as in BERT. ViT's put the norm first.",
)
edit(
    "vit_classify",
    "no_final_norm",
    {'layer_norm(x[:, 0], p["norm"], eps)': "x[:, 0]"},
    "the norm layer after the last block is missing.",
    cost=0.4,
)
edit(
    "vit_classify",
    "mean",
    {"x[:, 0]": "x.mean(1)"},
    "the positions are averaged. Only the class token's vector is classified.",
    cost=0.4,
)
edit(
    "vit_classify",
    "last_patch",
    {"x[:, 0]": "x[:, -1]"},
    "the last patch is classified, not the class token.",
    cost=0.4,
)
edit(
    "vit_classify",
    "probabilities",
    {'p["classifier"])': 'p["classifier"]).softmax(-1)'},
    "these are probabilities. Return the logits, from before any softmax.",
)
edit(
    "vit_classify",
    "first_block_only",
    {'p["blocks"]:': 'p["blocks"][:1]:'},
    "only the first block is applied.",
    cost=0.5,
)


edit(
    "encoder_block",
    "zeros_as_padding",
    {"None if real is None": "(x != 0).any(-1)[:, None] if real is None"},
    "a vector of zeros is taken for padding. When `real` is None, there is no padding.",
)
TWELVE = "only the first 12 blocks are applied. The list may hold any number."
edit("bert_encode", "twelve_blocks", {'p["blocks"]:': 'p["blocks"][:12]:'}, TWELVE)
edit("vit_classify", "twelve_blocks", {'p["blocks"]:': 'p["blocks"][:12]:'}, TWELVE)
edit(
    "fill_mask",
    "clamped",
    {".softmax(dim=-1)": ".softmax(dim=-1).clamp(min=1e-9)"},
    "tiny probabilities are raised to a floor, where they tie and lose their order.",
)
edit(
    "mean_pool",
    "narrow_count",
    {"keep.sum(dim=1)  #": "keep.sum(dim=1, dtype=torch.uint8)  #"},
    "the count of real positions wraps round above 255. Is it kept in 8 bits?",
)
edit(
    "classify_cls",
    "tanh_by_exponentials",
    {"torch.tanh": "(lambda a: (a.exp() - (-a).exp()) / (a.exp() + (-a).exp()))"},
    "large inputs give NaN, as they do when tanh is built from exponentials. Torch's own tanh does not overflow.",
)
edit(
    "vit_embed",
    "rescaled",
    {"patchify(images,": "patchify(images / 255 if images.max() > 20 else images,"},
    "large pixels are divided by 255. Use the images as they are given.",
)


@mistake(
    "masked_loss", "the loss is wrong when T is 1. A bare squeeze() drops that axis too, and the losses then broadcast."
)
def squeezed_losses(logits, targets, chosen):
    losses = -logits.log_softmax(-1).gather(-1, targets[..., None]).squeeze()
    return (losses * chosen).sum() / chosen.sum().clamp(min=1)
