"""The public tests of homework 13. Run them with `pytest`; you need not read or change this file."""

import numpy as np
import pytest
import torch

from hwkit.testing import (
    FLOAT32,
    GRADIENTS,
    SECOND_CALL,
    call,
    cases,
    either,
    empty,
    floats,
    large,
    load,
    randn,
    size_one,
    when,
    with_gradients,
)

question = pytest.mark.question


def edge(text, cost=0.1, /, **knobs):
    """A condition that is not paired with the others."""
    return when(text, cost, alone=True, **knobs)


@question("merge_pair")
def test_merge_pair_example(check):
    check(lambda hw: hw.merge_pair([1, 2, 3, 1, 2, 1], (1, 2), 9), example=[9, 3, 9, 1])


AGAIN = when("the pair occurs several times", 0.35, pattern=["cabdabc", "cababd", "dabcabbabaabc"])
AT_END = edge("the pair stands at an end", 0.2, pattern=["abcd", "cdab", "ab"])
TWINS = edge("the pair is one token twice", 0.2, pair="aa", pattern=["caadac", "cadaab"])


@cases(
    "merge_pair",
    AGAIN,
    AT_END,
    TWINS,
    edge("occurrences overlap", 0.15, pattern=["caaad", "caaaaad"], within=TWINS),
    edge("the pair does not occur", pattern=["cbadacb", "bca", "a"]),
    edge("a token is 0", lowest=0),
    empty(pattern=""),
    SECOND_CALL,
)
def test_merge_pair(rng, pattern=["cabd", "acbaabbc", "bdcabca", "bacabdba"], pair="ab", lowest=1):
    """Each letter of the pattern stands for one token. Their digits overlap, as in 12, 112 and 123."""
    a, b = int(rng.randint(1, 60)) * lowest, int(rng.randint(60, 100))
    token = {"a": a, "b": b, "c": 100 + a, "d": 10 * b + int(rng.randint(10))}
    return call([token[x] for x in pattern], (token[pair[0]], token[pair[1]]), int(rng.randint(1000, 2000)))


def other_letters(rng, first=None):
    """A table that swaps a to e for random letters. They keep their order, so a tie has the same winner."""
    letters = sorted(rng.choice([*range(65, 91), *range(97, 123)], 5, replace=False).tolist())
    return bytes.maketrans(b"abcde", bytes([first or letters[0], *letters[1:]]))


@question("learn_merges")
def test_learn_merges_example(check):
    counts = {"hat": 5, "that": 2, "at": 1, "the": 3, "he": 1}
    check(lambda hw: hw.learn_merges(counts, 3), example=[(97, 116), (104, 256), (104, 101)])


# A corpus is its words, each with its count unless that is 1, and a number of rounds. Only TIED has a tie.
PLAIN = [
    ("ad cdbb ccdbb cd aba dcdba da dcdac", 3),
    ("cd dabc dcd bcbab ccda ccdca adb dbc", 3),
    ("dba abdaa dd aad abddb bdad bd bcbad dbca adda ac ada", 4),
    ("bd ad bcabd ca badbd dadca abdc daa ccd cca bdcb", 4),
]
COUNTED = [("aab5 decb3 baab4 cba7 dabe ccea2", 4), ("eccb9 cbbec6 db9 cbdda2 dbee3 dec8 cadd", 5)]
TWICE = [("bd baee cada badcb ba dccdce dcdcce cbacbc", 3), ("eecbe bebece ecea cadbde bebeed ecd bc", 3)]
RUNS = [("cccb babbb aacac abbb cabba aab", 2), ("cc acc ba ab caaaa aaac baa acbb acacc", 3)]
TIED = [("cbac bc de dcad ca cd bacb bbec", 4), ("addb ac ebe cdcbe aa eba dcebe bb eecdd", 4)]
ACCENTED = [("aé aéb baé éb é ab", 2), ("жa жab bжa ж éж é", 3)]
WIDE = "a character takes several bytes"
REPEATED = edge("a pair stands twice in one word", 0.25, corpus=TWICE)


@cases(
    "learn_merges",
    edge("a word's count is above 1", 0.4, corpus=COUNTED),
    REPEATED,
    edge("a token stands three times in a row", corpus=RUNS, within=REPEATED),
    edge("pairs are equally common", corpus=TIED),
    edge(WIDE, 0.2, corpus=ACCENTED),
    edge("the pairs run out", 0.15, corpus=[("cba b ba", 9), ("cb a cbc", 3), ("a b", 2), ("", 1)]),
    edge("no merge is asked for", 0.05, corpus=("ab abc", 0)),
    edge("a word holds a space", first=ord(" ")),
    SECOND_CALL,
)
def test_learn_merges(rng, corpus=PLAIN, first=None):
    table = other_letters(rng, first)
    words = [word.encode().translate(table).decode() for word in corpus[0].split()]
    return call({word.rstrip("23456789"): int(word[-1]) if word[-1].isdigit() else 1 for word in words}, corpus[1])


def numbered(merges):
    """b"a+b,ab+c" as pairs of ids, and the id of each token by its bytes."""
    ids, pairs = {bytes([n]): n for n in range(256)}, []
    for merge in filter(None, merges.split(b",")):
        pairs.append(tuple(ids[part] for part in merge.split(b"+")))
        ids[merge.replace(b"+", b"")] = len(ids)
    return pairs, ids


@question("bpe_encode")
def test_bpe_encode_example(check):
    merges = [(97, 116), (104, 256), (104, 101)]
    check(lambda hw: hw.bpe_encode("the hat", merges), example=[116, 258, 32, 257])


# A sample is a text and its merges.
ONE_WORD = [
    ("abcd", b"a+b,ab+c"),
    ("eabcda", b"c+d,e+e,b+cd"),
    ("abcdeb", b"d+e,a+b,b+a,c+de,ab+cde"),
    ("badcea", b"c+c,b+a,c+e,ba+d,cc+a"),
]
RIVALS = [("abcd", b"b+c,a+b,ab+c"), ("eabcd", b"a+b,e+a,b+c,c+d,ea+b"), ("abcde", b"a+b,c+d,cd+e,ab+cd")]
WORDS = [("abc de", b"c+ ,a+b, +d"), ("ab  cd\nea!", b"b+ ,d+\n,a+!,c+d, +cd"), (" ab12 c ", b"1+2, +a,c+ ")]
RECURRING = [("abcabd", b"a+b,ab+d"), ("abababc", b"a+b,ab+ab"), ("baaac", b"a+a,a+c")]
FOREIGN = [("aéb", b"\xc3+\xa9,a+\xc3\xa9"), ("ж語ab", b"\xe8+\xaa,a+b"), ("🙂", b"\xf0+\x9f")]


@cases(
    "bpe_encode",
    edge("two merges want the same token", 0.5, sample=RIVALS),
    edge("the text has several words", 0.3, sample=WORDS, worded="the text holds whitespace, digits or signs"),
    edge("a merge applies twice in one word", 0.2, sample=RECURRING),
    edge(WIDE, 0.2, sample=FOREIGN),
    edge("no merge applies", sample=[("abc", b""), ("a", b"a+b"), ("abc", b"c+a")]),
    empty(sample=("", b"a+b")),
    SECOND_CALL,
)
def test_bpe_encode(rng, sample=ONE_WORD):
    table = other_letters(rng)
    return call(sample[0].encode().translate(table).decode(), numbered(sample[1].translate(table))[0])


@question("bpe_decode")
def test_bpe_decode_example(check):
    merges = [(97, 116), (104, 256), (104, 101)]
    check(lambda hw: hw.bpe_decode([116, 258, 32, 257], merges), example="the hat")


# A sample is some tokens, with bars between them, and the merges.
FLAT = [(b"ab|c", b"a+b"), (b"e|cd|ba", b"b+a,c+d"), (b"de|a|de|bc", b"a+a,b+c,d+e"), (b"a|b|ca|dd", b"d+d,c+a,a+b")]
NESTED = [(b"abc|d", b"a+b,ab+c"), (b"e|cab", b"a+b,c+ab"), (b"abcde|ab", b"d+e,a+b,c+de,ab+cde")]
WHOLE = edge(WIDE, 0.3, sample=[(b"ab|\xc3\xa9", b"\xc3+\xa9,a+b"), (b"\xd0\xb6|c", b"\xd0+\xb6")])
SPLIT = [(b"a\xc3|\xa9|b", b"a+\xc3"), (b"c|\xf0\x9f|\x99|\x82", b"\xf0+\x9f")]
BROKEN = [(b"ab|\xc3", b"a+b"), (b"\xff|ab|\xa9|c", b"a+b"), (b"a|\xe8\xaa|b", b"\xe8+\xaa")]


@cases(
    "bpe_decode",
    edge("a merge is made of earlier merges", 0.4, sample=NESTED),
    WHOLE,
    edge("a character lies in several tokens", 0.2, sample=SPLIT, within=WHOLE),
    edge("the bytes are not valid UTF-8", 0.15, sample=BROKEN, within=WHOLE),
    edge("the text holds whitespace or byte 0", sample=[(b" a|b|\n", b" +a"), (b"\0|ab| | ", b"a+b")]),
    empty(sample=[(b"", b"a+b"), (b"a|b", b"")]),
    SECOND_CALL,
)
def test_bpe_decode(rng, sample=FLAT):
    table = other_letters(rng)
    merges, ids = numbered(sample[1].translate(table))
    return call([ids[token] for token in sample[0].translate(table).split(b"|") if token], merges)


@question("rotary")
def test_rotary_example(check):
    x, expected = floats([[[[1, 0, 0, 2]]]]), [[[[-0.416, -0.397, 0.909, 1.960]]]]
    check(lambda hw: hw.rotary(x, torch.tensor([2]), 100.0), example=expected, within=0.0005, rtol=1e-4)


PLANES = when("d is above 2", 0.5, d=[4, 6, 10])
MOVED = when("the positions are not 0 to T - 1", 0.3, reach=[12, 20])
ANOTHER_BASE = "the base is not 10,000"


@cases(
    "rotary",
    PLANES,
    MOVED,
    edge(ANOTHER_BASE, 0.2, base=[50.0, 100000], within=PLANES),
    edge("the positions are in the thousands", reach=[3000, 8000], within=MOVED, worded="the positions are large"),
    size_one("B", "H", "T"),
    GRADIENTS.only_within(PLANES),
    FLOAT32,
    SECOND_CALL,
    exact_dtype=True,
)
def test_rotary(rng, B=[2, 3, 2, 4], H=[3, 2, 4, 3], T=[5, 4, 4, 7], d=2, base=10000.0, reach=None):
    """The tolerance allows for angles in float32."""
    positions = np.arange(T) if reach is None else np.roll(np.sort(reach - rng.permutation(10)[:T]), 2)
    made = call(randn(rng, B, H, T, d), torch.from_numpy(positions).long(), base)
    return made.within(rtol=1e-4 if (reach or 0) < 100 else 1e-2)


def layers(rng, **shapes):
    """The weights of linear layers, from the shape (out, in) of each."""
    return {f"{name}.weight": randn(rng, *shape, scale=shape[1] ** -0.5) for name, shape in shapes.items()}


def attention_weights(rng, H, G, d):
    return layers(rng, q=(H * d, H * d), k=(G * d, H * d), v=(G * d, H * d), out=(H * d, H * d))


def feed_forward_weights(rng, D, hidden):
    return layers(rng, gate=(hidden, D), up=(hidden, D), down=(D, hidden))


def inside(name, weights):
    return {f"{name}.{key}": weight for key, weight in weights.items()}


def with_replaced_layers(name, arguments, weights, x):
    """A probe in which each layer is a module that has no `weight`."""

    def probe(hw):
        module = load(getattr(hw, name)(*arguments), weights)
        for key, layer in list(module.named_children()):
            setattr(module, key, torch.nn.Sequential(layer))
        return module.forward(x)

    return probe


REPLACED = edge("the layers are replaced by other modules", replaced=True)
BASE = edge(ANOTHER_BASE, 0.2, base=[30.0, 500.0])
STILL = when(
    "the test switches the rotation off with a huge base", 0.4, base=1e30, still=True, within=BASE, is_cause=False
)
TURNING = when("queries and keys must be rotated by their positions", 0.4, still=False, is_cause=False)
SHARED = when("query heads share a key head", 0.5, heads=[(2, 1), (3, 1)])
GROUPS = edge("there are several groups of several heads", 0.3, heads=[(4, 2), (6, 2), (6, 3)], within=SHARED)


@cases(
    "Attention.forward",
    either(TURNING, STILL),
    SHARED,
    GROUPS,
    edge(ANOTHER_BASE, 0.2, base=[30.0, 500.0], within=TURNING),
    REPLACED,
    edge("the scores are large", 0.15, scale=60, within=STILL),
    edge("an axis has size 1", B=[1, 3, 2], T=[4, 1, 3], heads=[(2, 2), (2, 2), (1, 1)]),
    GRADIENTS.only_within(GROUPS, TURNING),
    FLOAT32,
    SECOND_CALL,
    knobs={"B": [2, 3, 2, 3], "T": [5, 4, 3, 6], "heads": [(3, 3), (2, 2), (3, 3), (2, 2)], "d": [4, 6, 4, 8]},
)
def test_attention(check, rng, base=10000.0, still=False, replaced=False, scale=1, **sizes):
    B, T, (H, G), d = sizes.values()
    x, weights, arguments = randn(rng, B, T, H * d, scale=scale), attention_weights(rng, H, G, d), (H * d, H, G, base)
    weights["v.weight"] /= scale
    if still:  # With such a base only the first plane of a head turns, so it is left empty.
        for name in ("q.weight", "k.weight", "v.weight"):
            weights[name][:: d // 2] = 0
    if replaced:
        return check(with_replaced_layers("Attention", arguments, weights, x), rtol=1e-4)
    return call(x).on(*arguments, weights=weights).within(rtol=1e-4 if scale == 1 else 1e-2)


@question("FeedForward.forward")
def test_feed_forward_example(check):
    weights = {"gate.weight": floats([[1], [-1]]), "up.weight": floats([[3], [3]]), "down.weight": floats([[1, 1]])}
    x = floats([[[2]]])
    check(lambda hw: load(hw.FeedForward(1, 2), weights).forward(x), example=[[[9.14]]], within=0.005)


@cases("FeedForward.forward", REPLACED, large(level=2000), size_one("B", "T"), GRADIENTS, FLOAT32, SECOND_CALL)
def test_feed_forward(
    check, rng, B=[2, 3, 2, 4], T=[3, 5, 4, 6], D=[4, 6, 5, 8], hidden=[7, 4, 5, 20], level=0, replaced=False
):
    x, weights = randn(rng, B, T, D), feed_forward_weights(rng, D, hidden)
    if level:  # Two gates lie near +level and -level at every position.
        x[..., 0] = 1
        weights["gate.weight"][:2, 0] = floats([level, -level])
        weights["down.weight"][:, 0] /= level
    if replaced:
        return check(with_replaced_layers("FeedForward", (D, hidden), weights, x))
    return call(x).on(D, hidden, weights=weights)


def gains(rng, D):
    return floats(rng.uniform(0.5, 1.5, D))


def block_weights(rng, H, G, d, hidden):
    weights = inside("attention", attention_weights(rng, H, G, d))
    weights |= inside("feed_forward", feed_forward_weights(rng, H * d, hidden))
    return weights | {"norm1.weight": gains(rng, H * d), "norm2.weight": gains(rng, H * d)}


MODEL = {"B": [2, 3, 2, 3], "T": [5, 4, 3, 6], "heads": [(2, 1, 4), (4, 2, 4), (2, 2, 6), (3, 1, 4)], "hidden": [5, 9]}
BOTH = when("attention and the feed-forward layer both add something", 0.4, silent=None)
TWO_GAINS = when("the two norms have different gains", 0.3, same_gains=False)


@cases(
    "Block.forward",
    BOTH,
    TWO_GAINS,
    size_one("B", "T"),
    GRADIENTS.only_within(BOTH, TWO_GAINS),
    FLOAT32,
    SECOND_CALL,
    knobs=MODEL,
    rtol=1e-4,
)
def test_block(rng, silent=["attention.out", "feed_forward.down"], same_gains=True, **sizes):
    B, T, (H, G, d), hidden = sizes.values()
    weights = block_weights(rng, H, G, d, hidden)
    if silent:
        weights[f"{silent}.weight"] *= 0
    if same_gains:
        weights["norm2.weight"] = weights["norm1.weight"].clone()
    return call(randn(rng, B, T, H * d, scale=2)).on(H * d, hidden, H, G, 100.0, 0.01, weights=weights)


DEEP = when("there are several blocks", 0.4, depth=[2, 3, 4])


@cases(
    "Llama.forward", DEEP, size_one("B", "T"), GRADIENTS.only_within(DEEP), FLOAT32, SECOND_CALL, knobs=MODEL, rtol=2e-4
)
def test_llama(rng, depth=1, V=[11, 7, 12, 13], **sizes):
    B, T, (H, G, d), hidden = sizes.values()
    weights = {"embedding.weight": randn(rng, V, H * d, scale=2), "norm.weight": gains(rng, H * d) / (H * d)}
    for index in range(depth):
        weights |= inside(f"blocks.{index}", block_weights(rng, H, G, d, hidden))
    ids = torch.from_numpy(rng.permutation(np.arange(B * T) % V).reshape(B, T)).long()
    return call(ids).on(V, depth, H * d, hidden, H, G, 100.0, 0.01, weights=weights)


def toy_encode(text):
    """A token is up to three characters of one line, or a run of newlines."""
    chunks = []
    for character in text:
        if chunks and len(chunks[-1]) < 3 and (character == "\n") == (chunks[-1][0] == "\n"):
            chunks[-1] += character
        else:
            chunks.append(character)
    return [10 + int.from_bytes(chunk.encode(), "big") % 887 for chunk in chunks]


@question("chat_template")
def test_chat_template_example(check):
    messages = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello there"}]
    table = {"user": [5], "assistant": [6], "\n": [7], "user\n": [5, 7], "assistant\n": [6, 7]}
    table |= {"Hi": [20], "Hello there": [21, 22]}
    expected = [1, 5, 7, 20, 2, 7, 1, 6, 7, 21, 22, 2, 7], [False] * 9 + [True] * 3 + [False]
    check(lambda hw: hw.chat_template(messages, lambda text: list(table[text]), 1, 2), example=expected)


ROLES = {"s": "system", "u": "user", "a": "assistant"}
PROMPTED = when("add_prompt is True", 0.3, add_prompt=True)


@cases(
    "chat_template",
    PROMPTED,
    when(
        "the assistant speaks several times",
        0.3,
        roles=["uaua", "uauaua"],
        worded="the user or the assistant speaks several times",
    ),
    when("there is a system message", 0.2, roles=["sua", "usua"]),
    edge("the conversation is not a question and its reply", 0.2, roles=["u", "uau", "a", "uua"]),
    edge("a content starts or ends with whitespace", form=["\n{}\n", " {} "]),
    edge("a content is empty", form=""),
    edge("a content holds the name of a role", form="assistant\n{}"),
    edge("a special id is 0", special=[(0, 1), (1, 0)]),
    empty(roles=""),
    edge("an input is empty", roles="", within=PROMPTED),
    SECOND_CALL,
)
def test_chat_template(rng, roles="ua", form="{}", add_prompt=False, special=[(1, 2), (901, 900), (4, 7), (3, 950)]):
    texts = ["".join(rng.choice(list("abcdefgh"), 4 + 3 * (index % 3))) for index in range(len(roles))]
    messages = [{"role": ROLES[role], "content": form.format(text)} for role, text in zip(roles, texts)]
    return call(messages, toy_encode, *special, *[True] * add_prompt)


def example_batch():
    """The marked tokens get the probabilities 1/2 and 1/4 in the first row, and 1/8 in the second."""
    logits = floats([[[1, 1], [3, 1], [1, 9]], [[1, 4], [1, 7], [1, 1]]]).log()
    return logits, torch.tensor([[0, 0, 1], [1, 1, 0]]), torch.tensor([[False, True, True], [False, False, True]])


@question("reply_log_probs")
def test_reply_log_probs_example(check):
    batch = example_batch()
    check(lambda hw: hw.reply_log_probs(*batch), example=[-2.08, -2.08], within=0.005)


def scored_batch(rng, rows, V, lowest, level):
    """In `rows`, an x stands for a marked token."""
    is_reply = torch.tensor([[mark == "x" for mark in row] for row in rows.split()])
    B, T = is_reply.shape
    ids = torch.from_numpy(rng.randint(1, V, (B, T))).long()
    ids[:, -1] *= lowest
    logits = randn(rng, B, T, V, scale=2)
    rivals = (ids.roll(-1, 1)[..., None] + 1) % V
    logits.scatter_(2, rivals, logits.amax(2, keepdim=True) + 0.5)  # No marked token is nearly certain.
    if level:
        logits[0].scatter_(1, rivals[0], level)
        logits[0] -= level * (logits[0] < level)
    return call(logits, ids, is_reply)


BATCH = {"rows": ["..xx ..xx", "...xxx ...xxx ...xxx", "..xxx ..xxx", "....xxx ....xxx"], "V": [5, 7, 5, 11]}
BATCH |= {"lowest": 1, "level": 0}
UNEVEN = when("rows differ in how many tokens are marked", 0.35, rows=["....x ..xxx", "..xxxx .....x ...xxx"])
SCORED = (
    UNEVEN,
    edge("unmarked tokens follow marked ones", 0.3, rows=["..xx.. ...xx.", "..x..xx ..xx.x."]),
    edge("a row has no marked token", 0.15, rows=["..xx ....", "..... ...xx ...xx"], within=UNEVEN),
    edge("the token at position 1 is marked", rows=[".xxx .xxx", ".x .x .x"]),
    edge("a marked token has id 0", lowest=0),
    edge("an axis has size 1", rows=["..xx", "...x"]),
    large(level=1000),
    GRADIENTS,
    SECOND_CALL,
)


@cases("reply_log_probs", *SCORED, knobs=BATCH)
def test_reply_log_probs(rng, **batch):
    return scored_batch(rng, **batch)


@question("assistant_loss")
def test_assistant_loss_example(check):
    batch = example_batch()
    check(lambda hw: hw.assistant_loss(*batch), example=1.39, within=0.005)


UNMARKED = edge("nothing is marked", 0.15, rows=["... ...", ".... .... ...."])


@cases("assistant_loss", *SCORED, UNMARKED, knobs=BATCH)
def test_assistant_loss(rng, **batch):
    return scored_batch(rng, **batch)


@UNMARKED
@cases("assistant_loss", always=GRADIENTS, count=1)
def test_assistant_loss_can_be_trained_on_with_nothing_marked(check, rng):
    logits = randn(rng, 2, 3, 5).requires_grad_()
    ids = torch.from_numpy(rng.randint(1, 5, (2, 3))).long()
    is_reply = torch.zeros(2, 3, dtype=torch.bool)

    def probe(hw):
        loss = hw.assistant_loss(logits, ids, is_reply)
        can_go_back = torch.is_tensor(loss) and loss.requires_grad
        if can_go_back:
            loss.backward()
        gradient = torch.zeros_like(logits) if logits.grad is None else logits.grad
        return {"whether backward() can be called on the loss": can_go_back, "gradient of logits": gradient}

    check(probe)


SCALED = when("the rank or alpha is not 1", 0.35, scaling=[(2, 6.0), (3, 1), (4, 2), (1, 0.5)])
BIASED = when("the base layer has a bias", 0.2, biased=True)
LAYER = {"n_in": [4, 6, 5, 9], "n_out": [3, 7, 5, 6], "scaling": (1, 1.0), "biased": False}
THIN = edge("an axis has size 1", n_in=[1, 5], n_out=[4, 1])


def adapter(rng, n_in, n_out, scaling, biased):
    """A function that makes the student's layer around a new base, and values of a and b as if after training."""
    rank, alpha = scaling
    frozen = layers(rng, base=(n_out, n_in)) | ({"base.bias": randn(rng, n_out)} if biased else {})
    start, trained = randn(rng, rank, n_in), {"a": randn(rng, rank, n_in, scale=0.3), "b": randn(rng, n_out, rank)}

    def make(hw):
        base = torch.nn.Linear(n_in, n_out, bias=biased)
        return hw.LoRALinear(load(base, {key[5:]: value for key, value in frozen.items()}), start.clone(), alpha)

    return make, trained


@cases("LoRALinear", SCALED, BIASED, knobs=LAYER, always=when("the starting values are read", 0.25, is_cause=False))
def test_lora_start(check, rng, **layer):
    make, _ = adapter(rng, **layer)

    def probe(hw):
        new = make(hw)
        return {"the new layer's a": new.a, "the new layer's b": new.b, "the base's weight": new.base.weight}

    check(probe)


@cases("LoRALinear", BIASED, knobs=LAYER, always=when("the trainable parameters are listed", 0.25, is_cause=False))
def test_lora_freezing(check, rng, **layer):
    make, _ = adapter(rng, **layer)

    def probe(hw):
        names = [name for name, parameter in make(hw).named_parameters() if parameter.requires_grad]
        return {"the list of trainable parameters": ", ".join(sorted(names))}

    check(probe)


@cases("LoRALinear", SCALED, BIASED, THIN, edge("x does not have two axes", 0.15, leading=[(2, 3), ()]), knobs=LAYER)
def test_lora_forward(check, rng, leading=[(2,), (3,), (5,)], **layer):
    (make, trained), x = adapter(rng, **layer), randn(rng, *leading, layer["n_in"])
    check(lambda hw: load(make(hw), trained).forward(x))


@cases("LoRALinear", knobs=LAYER, always=GRADIENTS)
def test_lora_gradients(check, rng, **layer):
    (make, trained), x = adapter(rng, **layer), randn(rng, 3, layer["n_in"])
    check(with_gradients(rng, lambda hw: load(make(hw), trained).forward(x), trained | {"x": x}))


AFTERWARDS = edge("the base is read after merging", 0.15, afterwards=True, is_cause=False)
SIZES = edge("the merged layer's sizes are read", 0.05, sizes=True, is_cause=False)


@cases("LoRALinear", SCALED, BIASED, THIN, AFTERWARDS, SIZES, knobs=LAYER)
def test_lora_merged(check, rng, afterwards=False, sizes=False, **layer):
    make, trained = adapter(rng, **layer)

    def probe(hw):
        tuned = load(make(hw), trained)
        plain = tuned.merged()
        found = {"the merged layer's type": type(plain).__name__}
        found |= {"the merged layer's weight": plain.weight, "the merged layer's bias": plain.bias}
        found |= {"in_features": plain.in_features, "out_features": plain.out_features} if sizes else {}
        return found | ({"the layer itself, afterwards,": [tuned.base.weight, tuned.a, tuned.b]} if afterwards else {})

    check(probe)


@question("dpo_loss")
def test_dpo_loss_example(check):
    log_probs = floats([-10]), floats([-9]), floats([-12]), floats([-7])
    check(lambda hw: hw.dpo_loss(*log_probs, 0.5), example=0.127, within=0.0005)


def preferences(rng, B, biased, level=0):
    """Log-probabilities that float32 holds exactly. The margins have both signs, and the first is negative."""

    def some(low, high):
        return floats(rng.randint(16 * low, 16 * high, B) / 16)

    frozen_chosen, gain, margins = some(-30, -15), some(1, 3), some(1, 3) * floats([-1, 1] * B)[:B]
    frozen_rejected = frozen_chosen + biased * some(1, 4)
    margins[:2] += floats([-level, level])[:B]
    chosen, rejected = frozen_chosen + gain + margins.clamp(max=0), frozen_rejected + gain - margins.clamp(min=0)
    return {"chosen": chosen, "rejected": rejected}, (frozen_chosen, frozen_rejected)


@cases(
    "dpo_loss",
    when("the frozen model prefers one reply", 0.5, biased=True),
    when("beta is not 1", 0.35, beta=[0.1, 0.5, 2.0]),
    large(level=[1000, 4000]),
    size_one("B"),
    SECOND_CALL,
)
def test_dpo_loss(rng, B=[2, 3, 5, 8], biased=False, beta=1.0, level=0):
    policy, frozen = preferences(rng, B, biased, level)
    return call(*policy.values(), *frozen, beta)


UNTRAINED = edge("the model equals the frozen one", 0.15, untrained=True, within=GRADIENTS)


@cases("dpo_loss", UNTRAINED, always=GRADIENTS)
def test_dpo_loss_gradients(check, rng, B=[2, 5], untrained=False):
    policy, frozen = preferences(rng, B, False)
    if untrained:
        policy = {name: values.clone() for name, values in zip(policy, frozen)}
    check(with_gradients(rng, lambda hw: hw.dpo_loss(*policy.values(), *frozen, 1.0), policy))
