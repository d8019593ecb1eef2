"""The public tests of homework 11. Run them with `pytest`; you need not read or change this file.

An operation is tested by calling the rules on its edges, so it needs no `backward`. The graphs for
`topological_order` and `backward` are made with the constructor, so they need no operation.
"""

import re
import sys

import numpy as np
import pytest

from hwkit.testing import call, cases, either, large, size_one, tiny, when

question = pytest.mark.question


def normal(rng, shape):
    return np.asarray(rng.standard_normal(shape))


def data_of(hw, result):
    if not isinstance(result, hw.Tensor):
        raise TypeError(f"a Tensor was expected, not {type(result).__name__}")
    return result.data


ADDED = when("axes were added in front", 0.35, shapes=[((4, 3), (3,)), ((5, 2, 3), (2, 3)), ((3, 3), (3,))])
STRETCHED = when(
    "an axis of size 1 was stretched",
    0.5,
    shapes=[((4, 3), (4, 1)), ((4, 3), (1, 3)), ((3, 3, 3), (3, 1, 3)), ((2, 3, 4), (2, 3, 1))],
)


@question("unbroadcast")
def test_unbroadcast_handout_example(check):
    grad = np.array([[1.0, 2, 3], [4, 5, 6]])
    check(lambda hw: hw.unbroadcast(grad, (3,)), example=[5, 7, 9])
    check(lambda hw: hw.unbroadcast(grad, (2, 1)), example=[[6], [15]])


@cases(
    "unbroadcast",
    either(ADDED, STRETCHED),
    when("several axes were added", 0.2, shapes=[((2, 3, 4), (4,)), ((2, 3, 2, 3, 4), (3, 4))], within=ADDED),
    when("the shape is ()", 0.1, shapes=[((5,), ()), ((), ())], within=ADDED),
    when("an added axis has size 1", 0.05, shapes=[((1, 3), (3,)), ((1, 2, 3), (2, 3))], within=ADDED),
    when(
        "several axes were stretched",
        0.2,
        shapes=[((2, 3, 4), (1, 3, 1)), ((3, 4), (1, 1))],
        within=STRETCHED,
        is_cause=False,
    ),
    when(
        "axes were both added and stretched",
        0.15,
        shapes=[((2, 3, 4), (3, 1)), ((2, 3, 4), (1, 4)), ((3, 3, 3), (3, 1))],
        within=STRETCHED,
    ),
    when("nothing was broadcast", 0.1, shapes=[((3, 4), (3, 4)), ((3, 1), (3, 1))]),
)
def test_unbroadcast(rng, shapes=None):
    return call(normal(rng, shapes[0]), shapes[1])


def shares(hw, result, operands, dout):
    """What the rules of `result` send to each operand: None, if no edge leads to it."""
    found = dict.fromkeys(map(id, operands))
    for edge in result.edges:
        if not (isinstance(edge, tuple | list) and len(edge) == 2 and isinstance(edge[0], hw.Tensor)):
            raise TypeError("each edge must be a pair of a Tensor and a rule")
        if not callable(edge[1]):
            raise TypeError("a rule must be a function of dout, not the result of calling one")
        if isinstance(share := edge[1](dout()), hw.Tensor):
            raise TypeError("a rule must return an array, not a Tensor")
        before = found.get(id(edge[0]))
        found[id(edge[0])] = share if before is None else np.add(before, share)
    return [found[id(operand)] for operand in operands]


def operation(rng, apply, arrays, shape, again=False, constant=False, same=False):
    """A probe for the data of `apply(*tensors)`, whose shape is `shape`, and for the results of its rules."""
    dout, earlier = normal(rng, shape), normal(rng, shape)

    def operands_from(hw, values):
        operands = [x if constant and index else hw.Tensor(np.array(x)) for index, x in enumerate(values)]
        return operands[:1] * 2 if same else operands

    def probe(hw):
        operands = operands_from(hw, arrays)
        result = apply(*operands)
        data = data_of(hw, result)
        if again:
            apply(*operands_from(hw, [x / 2 for x in arrays]))
            shares(hw, result, operands, earlier.copy)
        gradients = shares(hw, result, operands, (lambda: dout) if again else dout.copy)
        found = (data, gradients[0], None) if constant else (data, *gradients)
        if not again:
            return found
        return {"result": found, "dout, after the rules,": dout, "self.data, after the rules,": operands[0].data}

    return probe


AGAIN = when("a rule is called a second time", 0.15, again=True, alone=True)
SINGLE = when("a tensor has shape ()", 0.1, shape=(), alone=True)
ELEMENTWISE = (
    when(
        "an operand is broadcast",
        0.35,
        *({side: own} for side in ("left", "right") for own in [(4,), (2, 1, 4), ()]),
        {"left": (3, 1), "right": (2, 1, 4)},
        {"left": (2, 3, 1), "right": (1, 4)},
        shape=(2, 3, 4),
        alone=True,
    ),
    when("other is a constant", 0.15, constant=["number", "array", "integer"], alone=True),
    when("other is self", 0.1, same=True, alone=True),
    SINGLE,
    AGAIN,
)
PAIR = {"shape": [(3,), (2, 3), (3, 3), (2, 3, 4)], "left": None, "right": None}
PAIR |= {"constant": "", "again": False, "same": False}


def elementwise(rng, apply, shape, left, right, constant, again, same, zeros=False):
    a, b = (normal(rng, shape if own is None else own) for own in (left, right))
    if zeros:
        a.flat[::2], b.flat[::3] = 0, 0
    b = {"number": float(b.flat[0]), "integer": int(rng.randint(2, 9))}.get(constant, b)
    return operation(rng, apply, [a, b], np.broadcast_shapes(a.shape, np.shape(b)), again, bool(constant), same)


def worked(apply, dout, *values):
    def probe(hw):
        operands = [hw.Tensor(np.array(value, dtype=float)) for value in values]
        result = apply(*operands)
        return data_of(hw, result), *shares(hw, result, operands, lambda: np.array(dout, dtype=float))

    return probe


@question("Tensor.__add__")
def test_add_handout_example(check):
    probe = worked(lambda a, b: a + b, [[1, 2], [3, 4]], [[1], [2]], [10, 20])
    check(probe, example=([[11, 21], [12, 22]], [[3], [7]], [4, 6]))


@cases("Tensor.__add__", *ELEMENTWISE, knobs=PAIR)
def test_add(check, rng, **pair):
    check(elementwise(rng, lambda a, b: a + b, **pair))


@question("Tensor.__mul__")
def test_multiply_handout_example(check):
    probe = worked(lambda a, b: a * b, [[1, 2], [3, 4]], [[1], [2]], [10, 20])
    check(probe, example=([[10, 20], [20, 40]], [[50], [110]], [7, 10]))


@cases("Tensor.__mul__", *ELEMENTWISE, when("some numbers are exactly 0", 0.1, zeros=True, alone=True), knobs=PAIR)
def test_multiply(check, rng, zeros=False, **pair):
    check(elementwise(rng, lambda a, b: a * b, zeros=zeros, **pair))


@question("Tensor.__matmul__")
def test_matmul_handout_example(check):
    probe = worked(lambda a, b: a @ b, [[1, -1]], [[1, 2]], [[3, 4], [5, 7]])
    check(probe, example=([[13, 18]], [[-1, -2]], [[1, -1], [2, -2]]))


STACKS = when("an operand is a stack of matrices", 0.35, stacks=[((5,), (5,)), ((2, 3), (2, 3))], alone=True)


@cases(
    "Tensor.__matmul__",
    STACKS,
    when(
        "the stacks are broadcast",
        0.2,
        stacks=[((5,), ()), ((), (5,)), ((2, 1), (1, 3)), ((3,), (2, 3)), ((2, 3), (1,))],
        within=STACKS,
        alone=True,
    ),
    when("other is a constant", 0.1, constant=True, alone=True),
    size_one("N", "K", "M"),
    AGAIN,
)
def test_matmul(check, rng, N=[2, 3, 4, 6], K=[3, 3, 2, 5], M=[4, 3, 5, 2], stacks=((), ()), constant=False, again=0):
    arrays = [rng.randn(*stacks[0], N, K), rng.randn(*stacks[1], K, M)]
    check(operation(rng, lambda a, b: a @ b, arrays, (*np.broadcast_shapes(*stacks), N, M), again, constant))


ONE = {"shape": [(3,), (2, 3), (3, 3), (2, 3, 4), (4, 1), (7,)], "again": False}


@question("Tensor.exp")
def test_exp_example(check):
    check(worked(lambda x: x.exp(), [3, 2], [0, 1]), example=([1, 2.718], [3, 5.437]), within=0.001)


@cases("Tensor.exp", SINGLE, AGAIN, large(ends=[(60, 80), (-1000, 5)]), knobs=ONE)
def test_exp(check, rng, ends=None, **one):
    x = np.asarray(rng.uniform(-2, 2, one["shape"]))
    if ends:
        x.flat[:2] = ends
    check(operation(rng, lambda x: x.exp(), [x], **one))


@question("Tensor.log")
def test_log_example(check):
    check(worked(lambda x: x.log(), [3, 2], [1, 4]), example=([0, 1.386], [3, 0.5]), within=0.001)


@cases("Tensor.log", SINGLE, AGAIN, tiny(scale=[1e-10, 1e-29], cost=0.15), knobs=ONE)
def test_log(check, rng, scale=1, **one):
    x = np.asarray(scale * rng.uniform(1.5, 3, one["shape"]) ** rng.choice([-1, 1], one["shape"]))
    check(operation(rng, lambda x: x.log(), [x], **one))


@question("Tensor.tanh")
def test_tanh_example(check):
    check(worked(lambda x: x.tanh(), [3, 2], [0, 1]), example=([0, 0.762], [3, 0.840]), within=0.001)


@cases("Tensor.tanh", SINGLE, AGAIN, large(ends=[(1000, -30), (-1000, 30)]), knobs=ONE)
def test_tanh(check, rng, ends=None, **one):
    x = np.asarray(rng.uniform(-1.5, 1.5, one["shape"]))
    if ends:
        x.flat[:2] = ends
    check(operation(rng, lambda x: x.tanh(), [x], **one))


@question("Tensor.sum")
def test_sum_handout_example(check):
    probe = worked(lambda x: x.sum(1), [10, 20], [[1, 2, 3], [4, 5, 6]])
    check(probe, example=([6, 15], [[10, 10, 10], [20, 20, 20]]))
    check(worked(lambda x: x.sum(), 1, [4, 5, 6]), example=(15, [1, 1, 1]))


ALONG = when("an axis is given", 0.55, axis=[0, 1, 1, 2])


@cases(
    "Tensor.sum",
    either(when("all the axes are summed", 0.3, axis=None), ALONG),
    when("keepdims is true", 0.2, keepdims=True),
    when("an axis is negative", 0.1, axis=[-1, -2], shape=(2, 3, 4), within=ALONG),
    when("the axes come as a tuple", 0.15, axis=[(0, 2), (2, 1), (1, 0, 2)], shape=(2, 3, 4), within=ALONG),
    when("an axis has size 1", 0.1, {"shape": (1, 3, 1), "axis": 2}, {"shape": (3, 2, 1), "axis": 1}, within=ALONG),
    SINGLE,
    AGAIN,
)
def test_sum(check, rng, shape=[(2, 3), (3, 3), (2, 3, 4), (3, 3, 3)], axis=None, keepdims=False, again=False):
    if not shape and axis is not None:
        shape, axis = (4,), 0  # The result is the tensor of shape ().
    x = normal(rng, shape)
    options = ({} if axis is None else {"axis": axis}) | ({"keepdims": True} if keepdims else {})
    check(operation(rng, lambda x: x.sum(**options), [x], x.sum(**options).shape, again))


@question("Tensor.reshape")
def test_reshape_example(check):
    probe = worked(lambda x: x.reshape((3, 2)), [[7, 8], [9, 10], [11, 12]], [[1, 2, 3], [4, 5, 6]])
    check(probe, example=([[1, 2], [3, 4], [5, 6]], [[7, 8, 9], [10, 11, 12]]))
    check(worked(lambda x: x.reshape((2,)), [1, 1], [[4, 5]]), example=([4, 5], [[1, 1]]))


@cases(
    "Tensor.reshape",
    when("a size is -1", 0.2, shapes=[((2, 3, 4), (-1, 4)), ((3, 4), (-1,))]),
    when("a tensor has shape ()", 0.1, shapes=[((), (1, 1)), ((1,), ())]),
    when("an axis has size 1", 0.1, shapes=[((2, 3), (3, 1, 2)), ((4, 1), (2, 2))]),
    AGAIN,
)
def test_reshape(
    check, rng, shapes=[((2, 3), (6,)), ((2, 3), (3, 2)), ((12,), (2, 2, 3)), ((2, 3, 4), (4, 6))], again=False
):
    x = normal(rng, shapes[0])
    check(operation(rng, lambda x: x.reshape(shapes[1]), [x], x.reshape(shapes[1]).shape, again))


@question("Tensor.__getitem__")
def test_index_handout_example(check):
    probe = worked(lambda x: x[np.array([2, 0, 2])], [1, 2, 4], [10, 20, 30, 40])
    check(probe, example=([30, 10, 30], [2, 0, 5, 0]))


AT, ints = np.s_, np.array
ARRAYS = when("the index holds a list or an array", 0.4, index=[ints([3, 0]), (ints([0, 1, 3]), ints([4, 0, 4]))])
MASK = np.arange(20).reshape(4, 5) % 3 == 1


@cases(
    "Tensor.__getitem__",
    ARRAYS,
    when(
        "an element is picked several times",
        0.3,
        {"index": ints([1, 3, 1, 1])},
        {"index": [[2, -2, 0]]},
        {"index": (ints([0, 2, 0]), ints([4, 1, 4]))},
        {"index": AT[1:, ints([[0, 2], [2, 2]])]},
        within=ARRAYS,
    ),
    when("the index is a boolean array", 0.1, index=[MASK, AT[:, MASK[0]]], within=ARRAYS),
    when("the index holds an integer", 0.15, index=[2, AT[:, -1], AT[1, 3, 0]]),
    when("the index holds None or ...", 0.1, index=[AT[..., :1], AT[:, None, 1:3]]),
    AGAIN,
)
def test_index(check, rng, index=[AT[1:3], AT[:, 2:], AT[::2, 1:4], AT[::-1, :-2]], again=False):
    x = rng.randn(4, 5, 2)
    check(operation(rng, lambda x: x[index], [x], np.shape(x[index]), again))


# "c(a,b)" is a tensor c whose parents are a and b. The last one is the root.
TREES = ["c(a,b)", "b(a) c(b) d(c)", "c(a,b) e(d) f(c,e)", "b(a) d(c,b) g(e,d,f) h(g)"]
CHAIN = " ".join(f"t{k + 1}(t{k})" for k in range(1999))
LADDER = " ".join(f"a{k + 1}(a{k},b{k}) b{k + 1}(b{k},a{k})" for k in range(23)) + " root(a23,b23)"
DIAMONDS = ["b(a) c(a) d(b,c)", "b(a) c(b) d(b) e(c,d)", "c(a,b) d(b,a) e(c,d) f(e)"]
SHARED = when("a tensor is used more than once", 0.45, graph=DIAMONDS)
GRAPHS = (
    SHARED,
    when(
        "paths of different lengths lead to one tensor",
        0.3,
        graph=["b(a) c(b) d(b,c)", "b(a) c(b) d(c,b)", "b(a) c(b) d(c) e(d,b) f(b,e)", "random", "random"],
        within=SHARED,
    ),
    when("a tensor has the same parent twice", 0.15, graph=["b(a,a)", "b(a) c(b,b) d(c,c)"], within=SHARED),
    when(
        "the graph has millions of paths",
        0.2,
        {"graph": LADDER},
        within=SHARED,
        alone=True,
        worded="the graph has very many paths",
    ),
    when("the graph is 2,000 tensors deep", 0.25, graph=CHAIN, alone=True, worded="the graph is very deep"),
    when("the graph is a single leaf", 0.05, graph="a()", alone=True),
    when("different tensors hold equal data", 0.1, equal=True, alone=True),
)
READS = 10_000  # Of the edges of LADDER, which has 49 tensors.


def parents_in(rng, graph):
    """The names of each tensor's parents, by its own name."""
    if graph == "random":  # Each tensor uses the one before it, and up to two earlier ones.
        earlier = [[k - 1, *rng.permutation(k - 1)[:2]] for k in range(1, 14)]
        graph = " ".join(f"t{k}({','.join(f't{p}' for p in rng.permutation(x))})" for k, x in enumerate(earlier, 1))
    found = {}
    for name, inside in re.findall(r"(\w+)\((.*?)\)", graph):
        parents = re.findall(r"\w+", inside)
        found.update({parent: [] for parent in parents if parent not in found})
        found[name] = parents
    return found


def builder(rng, graph, equal=False, returned="new"):
    """A function that makes the graph's tensors, by name. A rule multiplies dout by an array of its own."""
    parents = parents_in(rng, graph)
    root, count = list(parents)[-1], len(parents)
    values, factors = rng.randn(count, 2, 3), np.exp(rng.randn(count, 3, 2, 3) / np.sqrt(count))
    values = values[:1].repeat(count, axis=0) if equal else values
    if returned == "reshaped":
        values = [value.reshape([(2, 3), (3, 2), (6, 1)][k % 3]) for k, value in enumerate(values)]
    factors *= rng.choice([-1, 1], factors.shape) if count < 10 else 1

    def rule(name, parent, factor):
        if returned == "dout" and name != root:
            return lambda dout: dout
        if returned == "view":
            return lambda dout: np.broadcast_to(dout * factor, parent.shape)
        if returned == "by a method":
            return lambda dout: dout.copy() * factor
        if returned == "reshaped":
            return lambda dout: (np.ravel(dout) * factor.ravel()).reshape(parent.shape)
        return lambda dout: dout * factor

    def build(hw):
        sys.setrecursionlimit(1000)  # Python's own, which a notebook may have raised.
        tensors, reads = {}, iter(range(READS))

        class Edges(list):
            def __iter__(self):
                if next(reads, None) is None:
                    raise RuntimeError(f"the edges of {count} tensors were read {READS:,} times, path by path")
                return super().__iter__()

        for name, value, own in zip(parents, values, factors):
            edges = [(tensors[parent], rule(name, tensors[parent], x)) for parent, x in zip(parents[name], own)]
            tensors[name] = hw.Tensor(np.array(value[0, 0] if name == root else value), edges)
            if graph == LADDER:
                tensors[name].edges = Edges(edges)
        return tensors, tensors[root]

    return build, parents, f" in the graph {graph}" if "(" in graph and len(graph) < 50 else " in a large graph"


@cases("topological_order", *GRAPHS, when("the same graph is listed again", 0.15, again=True, alone=True))
def test_order(check, rng, graph=TREES, equal=False, again=False):
    build, parents, where = builder(rng, graph, equal)

    def probe(hw):
        tensors, root = build(hw)
        if again:
            hw.topological_order(root)
        order = hw.topological_order(root)
        if not isinstance(order, list | tuple) or not all(isinstance(item, hw.Tensor) for item in order):
            raise TypeError("a list of Tensors was expected")
        listed = {id(tensor): place for place, tensor in reversed(list(enumerate(order)))}
        places = {name: listed[id(tensor)] for name, tensor in tensors.items() if id(tensor) in listed}
        early = [name for name in places if any(places.get(parent, -1) > places[name] for parent in parents[name])]
        return {
            f"the list's length{where}": len(order),
            f"what is missing from the list{where}": ",".join([name for name in tensors if name not in places][:9]),
            f"what is listed before one of its parents{where}": ",".join(early[:9]),
            "the data of the last tensor": order[-1].data if order else None,
        }

    check(probe)


@question("Tensor.backward")
def test_backward_handout_example(check):
    def probe(hw):
        a, b = hw.Tensor(3.0), hw.Tensor(2.0)
        c = hw.Tensor(6.0, [(a, lambda dout: 2 * dout), (b, lambda dout: 3 * dout)])
        d = hw.Tensor(9.0, [(c, lambda dout: 1 * dout), (a, lambda dout: 1 * dout)])
        hw.Tensor(54.0, [(c, lambda dout: 9 * dout), (d, lambda dout: 6 * dout)]).backward()
        return {"the grad of a": a.grad, "the grad of b": b.grad}

    check(probe, example={"the grad of a": 36, "the grad of b": 45})


@cases(
    "Tensor.backward",
    *GRAPHS,
    when("grad is read on a tensor that is not a leaf", 0.15, inner=True, alone=True, is_cause=False),
    when("the tensors have different shapes", 0.3, returned="reshaped", alone=True),
    when("a rule uses a method of dout, which a Python number lacks", 0.1, returned="by a method", alone=True),
    when("it is called again", 0.2, again=["on the same loss", "after another loss"], alone=True),
    when(
        "a rule returns dout itself or a read-only view",
        0.15,
        returned=["dout", "view"],
        graph=DIAMONDS[2],
        within=SHARED,
        alone=True,
    ),
)
def test_backward(check, rng, graph=TREES, equal=False, inner=False, again="", returned="new"):
    build, parents, where = builder(rng, graph, equal, returned)

    def probe(hw):
        tensors, root = build(hw)
        if again:
            (root if again == "on the same loss" else hw.Tensor(0.0, [(root, lambda dout: 3 * dout)])).backward()
        root.backward()
        found = {f"{name}.grad{where}": x.grad for name, x in tensors.items() if inner or not parents[name]}
        return found | ({"the data of a, afterwards,": tensors["a"].data} if again else {})

    check(probe)


def gradients(hw, results, douts, leaves):
    """Run backward on a loss for which the results have the gradients `douts`."""
    hw.Tensor(0.0, [(x, lambda one, dout=dout: np.asarray(one * dout)) for x, dout in zip(results, douts)]).backward()
    return {f"gradient of {name}": leaf.grad for name, leaf in leaves.items()}


def is_multiple(share, gradient):
    """Whether one array is the other times a number that is not 0."""
    if np.size(share) != np.size(gradient) or not np.any(share) or not np.any(gradient):
        return False
    first = np.ravel(share) / np.linalg.norm(share)
    second = np.ravel(gradient) / np.linalg.norm(gradient)
    return min(np.linalg.norm(first - second), np.linalg.norm(first + second)) < 1e-5


def one_rule_gives(results, whole_gradients):
    """Whether any one rule in the graph of `results` turns a dout of ones into a multiple of one of these gradients.

    The rule of a small operation cannot, since it knows only its own step.
    """
    known = [gradient for gradient in whole_gradients if gradient is not None]
    waiting = list(results)
    seen = set(results)
    while waiting:
        tensor = waiting.pop()
        for parent, rule in tensor.edges:
            share = rule(np.ones(tensor.shape))
            if any(is_multiple(share, gradient) for gradient in known):
                return True
            if parent not in seen:
                seen.add(parent)
                waiting.append(parent)
    return False


def loss_has_one_rule(hw, scores, labels):
    """Whether one rule gives the gradient of all the logits, or of a row of them."""
    logits = hw.Tensor(scores)
    gradients(hw, [hw.cross_entropy(logits, labels)], [1.0], {})
    if logits.grad is None:
        return False
    fresh_loss = hw.cross_entropy(hw.Tensor(scores), labels)
    return one_rule_gives([fresh_loss], [logits.grad, *logits.grad])


def step_has_one_rule(hw, arrays):
    """Whether one rule gives the gradient of Wx: for h_next, for c_next, or for an array that holds both."""
    ones = np.ones(arrays["c"].shape)
    whole_gradients = []
    for douts in [(ones, 0 * ones), (0 * ones, ones), (ones, ones)]:
        leaves = {name: hw.Tensor(array) for name, array in arrays.items()}
        gradients(hw, hw.lstm_cell(*leaves.values()), douts, {})
        whole_gradients.append(leaves["Wx"].grad)
    fresh_results = hw.lstm_cell(*map(hw.Tensor, arrays.values()))
    return one_rule_gives(fresh_results, whole_gradients)


BACKWARD = when("backward is called on the result", 0.5, backward=True)
COMPOSED = when(
    "the result must be built from your Tensor operations",
    0.4,
    composed=True,
    within=BACKWARD,
    alone=True,
    is_cause=False,
)


@question("cross_entropy")
def test_cross_entropy_handout_example(check):
    def probe(hw):
        logits = hw.Tensor(np.log([[1.0, 3.0], [1.0, 1.0]]))
        loss = hw.cross_entropy(logits, np.array([1, 0]))
        return {"the loss": data_of(hw, loss)} | gradients(hw, [loss], [1.0], {"logits": logits})

    check(probe, example={"the loss": 0.490, "gradient of logits": [[0.125, -0.125], [-0.25, 0.25]]}, within=0.001)


@cases(
    "cross_entropy",
    BACKWARD,
    COMPOSED,
    when("the logits are large", 0.25, far=["all", "rows", "columns"], within=BACKWARD, alone=True),
    when("an axis has size 1", 0.1, {"N": 1}, {"C": 1}, within=BACKWARD, alone=True),
    count=5,
)
def test_cross_entropy(check, rng, N=[2, 3, 5, 12], C=[3, 3, 4, 10], backward=False, composed=False, far=""):
    if composed:
        C = 10  # With few classes, a small operation's rule could match a row's gradient by chance.
    scores, labels, dout = rng.randn(N, C), rng.permutation(np.arange(1, N + 1) % C), rng.uniform(1, 2)
    if far == "columns":
        scores[0, labels[0] - 1] += 1000
    elif far:
        scores += 1000 * (-1) ** np.arange(N)[:, None] if far == "rows" else 1000

    def probe(hw):
        logits = hw.Tensor(scores)
        loss = hw.cross_entropy(logits, labels)
        found = {"the loss": data_of(hw, loss)}
        if composed:
            found["the number of edges from the loss straight to the logits"] = loss.parents.count(logits)
            found["whether one rule gives the whole gradient of the logits"] = loss_has_one_rule(hw, scores, labels)
        return found | (gradients(hw, [loss], [dout], {"logits": logits}) if backward else {})

    check(probe)


@question("lstm_cell")
def test_lstm_handout_example(check):
    def probe(hw):
        b = [0, np.log(3), np.arctanh(0.8), -np.log(3)]
        arguments = [[[0.0]], [[0.0]], [[2.0]], np.ones((1, 4)), np.ones((1, 4)), b]
        return tuple(data_of(hw, result) for result in hw.lstm_cell(*map(hw.Tensor, arguments)))

    check(probe, example=([[0.239]], [[1.9]]), within=0.001)


@cases(
    "lstm_cell",
    BACKWARD,
    COMPOSED,
    when("the biases are not 0", 0.25, bias=1),
    when("the input is large", 0.15, scale=1e4, within=BACKWARD, alone=True),
    size_one("N", "D", "H"),
)
def test_lstm(check, rng, N=[2, 3, 4], D=[3, 3, 6], H=[4, 3, 5], bias=0, scale=1, backward=False, composed=False):
    arrays = {"x": rng.randn(N, D), "h": rng.uniform(-1, 1, (N, H)), "c": rng.randn(N, H)}
    arrays |= {"Wx": rng.randn(D, 4 * H) / 2, "Wh": rng.randn(H, 4 * H) / 2, "b": bias * rng.randn(4 * H)}
    douts = rng.randn(2, N, H)
    if scale != 1:  # Every score of the first example is then far from 0, and each block has both signs.
        arrays["Wx"][0] = rng.uniform(0.3, 1, 4 * H) * (-1) ** np.arange(4 * H)
        arrays["x"][0, 0] = scale

    def probe(hw):
        leaves = {name: hw.Tensor(array) for name, array in arrays.items()}
        results = hw.lstm_cell(*leaves.values())
        found = {"result": tuple(data_of(hw, result) for result in results)}
        if composed:
            straight = sum(result.parents.count(leaves["Wx"]) for result in results)
            found["the number of edges from a result straight to Wx"] = straight
            found["whether one rule gives the whole gradient of Wx"] = step_has_one_rule(hw, arrays)
        if not bias:
            del leaves["b"]  # Forgetting the biases costs once, not again for their gradient.
        return found | (gradients(hw, results, douts, leaves) if backward else {})

    check(probe)
