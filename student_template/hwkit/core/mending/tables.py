"""What may have been written for what. The order within a table is the order in which edits are tried."""

import ast

ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.MatMult, ast.Mod)
BITWISE = (ast.BitAnd, ast.BitOr)
# The operators that may have been meant, and that would bind more tightly.
TIGHTER: dict[type[ast.operator], tuple[type[ast.operator], ...]] = {
    ast.Add: (ast.Mult, ast.Div),
    ast.Sub: (ast.Mult, ast.Div),
    ast.Mult: (ast.Pow,),
}
UPDATES = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv)  # As in `+=`.
COMPARISONS: list[tuple[type[ast.cmpop], ...]] = [
    (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
]

# An operator, and what people type in its place.
MISTYPED = {
    "+": ["-"],
    "-": ["+"],
    "*": ["/", "+"],
    "/": ["*", "//"],
    "//": ["%", "*"],
    "%": ["//"],
    "**": ["*"],
    "&": ["|"],
    "|": ["&"],
    ">>": ["<<"],
    "<<": [">>"],
    "<": ["<=", ">"],
    "<=": ["<", ">="],
    ">": [">=", "<"],
    ">=": [">", "<="],
    "==": ["!="],
    "!=": ["=="],
    "is": ["is not"],
    "is not": ["is"],
    "and": ["or"],
    "or": ["and"],
}

# Functions, methods and attributes that are taken for one another.
FAMILIES = [
    ("sum", "mean", "max", "min", "amax"),
    ("argmax", "argmin"),
    ("maximum", "minimum", "max", "min"),
    ("floor", "ceil", "round", "int"),
    ("zeros", "ones", "empty"),
    ("any", "all"),
    ("zeros_like", "ones_like"),
    ("view", "reshape", "permute", "transpose"),
    ("sin", "cos"),
    ("exp", "log", "log2", "log10", "sqrt", "abs"),
    ("softmax", "log_softmax"),
    ("triu", "tril"),
    ("append", "extend"),
    ("relu", "gelu", "tanh", "sigmoid"),
    ("var", "std"),
    ("cat", "stack"),
    ("concatenate", "stack", "hstack", "vstack"),
    ("cumsum", "cumprod"),
    ("squeeze", "unsqueeze"),
    ("repeat", "repeat_interleave", "tile", "expand"),
    ("dot", "outer", "matmul", "multiply"),
    ("sort", "argsort"),
    ("values", "indices"),
    ("long", "float", "bool", "double"),
    ("keys", "values", "items"),
    ("shape", "size"),
    ("sqrt", "rsqrt"),
    ("relu", "silu", "gelu", "leaky_relu"),
    ("sigmoid", "logsigmoid", "softplus"),
    ("append", "add", "update"),
]
OPPOSITE_PAIRS = [
    ("sum", "mean"),
    ("max", "min"),
    ("amax", "amin"),
    ("argmax", "argmin"),
    ("maximum", "minimum"),
    ("sin", "cos"),
    ("tril", "triu"),
    ("any", "all"),
    ("zeros", "ones"),
    ("zeros_like", "ones_like"),
]
OPPOSITES = dict(OPPOSITE_PAIRS) | {second: first for first, second in OPPOSITE_PAIRS}
BUILTINS_WITH_OPPOSITES = {"max", "min", "any", "all"}

# What people leave out.
LOST_KEYWORDS = {"axis", "dim", "keepdims", "keepdim", "descending", "correction", "unbiased", "diagonal"}
LOST_FUNCTIONS = {"sqrt", "exp", "log", "abs", "tanh", "relu", "reversed", "sorted"}
LOST_METHODS = {"transpose", "permute", "swapaxes", "copy", "clone", "sqrt", "exp", "log", "abs"}
LOST_ATTRIBUTES = {"T", "mT"}

# Functions whose arguments nobody swaps, or in which the order does not matter.
UNSWAPPED = {"max", "min", "maximum", "minimum", "logaddexp", "hypot", "isinstance"}
UNSWAPPED_IF_TWO = {"transpose", "swapaxes"}

# Functions and methods that no second argument can be missing from.
OF_ONE_ARGUMENT = {"len", "abs", "float", "reversed", "append", "extend", "exp", "sqrt", "tanh", "relu", "item"}

# Functions, and the keyword arguments that a call of one may lack.
MISSING_KEYWORDS = [
    (
        ("sum", "mean", "max", "min", "amax", "var", "std", "norm", "logsumexp", "any", "all"),
        ("keepdims=True", "keepdim=True", "axis=-1", "axis=0", "axis=1"),
    ),
    (
        ("argmax", "argmin", "cat", "stack", "concatenate", "cumsum", "sort", "argsort", "squeeze"),
        ("axis=-1", "axis=0", "axis=1"),
    ),
    (
        ("var", "std"),
        ("unbiased=False", "ddof=1"),
    ),
    (
        ("sort", "argsort", "sorted"),
        ("descending=True", "reverse=True", "stable=True"),
    ),
    (
        ("triu", "tril"),
        ("diagonal=1", "diagonal=-1"),
    ),
    (
        ("gelu",),
        ("approximate='tanh'",),
    ),
    (
        ("zeros", "ones", "empty", "full", "array", "arange", "tensor", "zeros_like"),
        ("dtype=float", "dtype=int", "dtype=bool"),
    ),
]

# What may be missing around a value X. N stands for a local name, an attribute or a number from the docstring.
AROUND_A_TEST = ["not X", "X is not None"]
AROUND_A_COUNT = ["X + 1", "X - 1", "int(X)"]
FACTORS = ["X * N", "X / N"]
TERMS = ["X + N", "X - N"]
LIKELIER = ["X * N", "X + N"]
AVERAGES = ["X / len(N)", "X / N ** 0.5"]
APPLICATIONS = ["X @ N", "N(X)"]
SCALINGS = ["X ** 2", "X ** 0.5", "1 - X", "X * 2", "X / 2"]
AROUND_AN_ARRAY = [
    "X.T",
    "X[:, None]",
    "X[..., None]",
    "X[None]",
    "X[0]",
    "X[-1]",
    "X[:, -1]",
    "-X",
    "~X",
    "abs(X)",
]
AROUND_IN_NUMPY = [
    "X.copy()",
    "X.sum()",
    "X.mean()",
    "X.sum(axis=0)",
    "X.ravel()",
    "X[::-1]",
    "np.exp(X)",
    "np.log(X)",
    "X - X.max(-1, keepdims=True)",
]
AROUND_IN_TORCH = [
    "X.transpose(-2, -1)",
    "X.transpose(1, 2)",
    "X.squeeze(-1)",
    "X.unsqueeze(1)",
    "X.long()",
    "X.bool()",
    "X.double()",
    "X.item()",
    "X.clone()",
    "X.contiguous()",
    "X.tolist()",
    "X.mean()",
    "X.sum()",
    "X.exp()",
    "X.log()",
    "X.flatten()",
    "X.flatten(0, 1)",
]
AROUND_AN_ITERABLE = [
    "reversed(X)",
    "reversed(list(X))",
    "range(X)",
    "range(len(X))",
    "enumerate(X)",
    "sorted(X)",
    "list(X)",
    "X.items()",
    "X.values()",
    "X[1:]",
    "X[:-1]",
]
AROUND_WITH_A_SIZE = ["X / N.shape[-1] ** 0.5", "X / N.shape[-1]", "X / (1 - N)", "X * (1 - N)", "X * len(N)", "X @ N"]

# Steps that may be missing. One whose name the docstring mentions is likelier.
STEPS_IN = {
    "numpy": {
        "tanh": "np.tanh(X)",
        "relu": "np.maximum(X, 0)",
        "root": "np.sqrt(X)",
        "sorted": "sorted(X)",
        "mean": "X.mean(axis=0)",
        "sum": "X.sum(axis=-1)",
    },
    "torch": {
        "tanh": "X.tanh()",
        "relu": "X.relu()",
        "sigmoid": "X.sigmoid()",
        "gelu": "torch.nn.functional.gelu(X)",
        "softmax": "X.softmax(-1)",
        "logarithm": "X.log_softmax(-1)",
        "gradient": "X.detach()",
        "sorted": "sorted(X)",
        "mean": "X.mean(-1)",
        "sum": "X.sum(-1)",
    },
}

# What may be missing around a value of the wrong type.
CONVERSIONS = ["len(X)", "list(X)", "tuple(X)", "[X]", "X.shape", "X.data", "float(X)"]
CONVERSIONS_IN = {
    "numpy": ["np.array(X)", "X.astype(int)", "X.astype(float)"],
    "torch": ["torch.tensor(X)", "torch.stack(X)", "X.float()", "X.values", "X.unsqueeze(-1)", "X.detach()"],
}

# What another library, or another type, calls the same thing.
SYNONYM_GROUPS = [
    ("axis", "dim", "axes", "dims"),
    ("keepdim", "keepdims"),
    ("copy", "clone"),
    ("cat", "concatenate"),
    ("astype", "to"),
    ("permute", "transpose", "swapaxes"),
    ("expand_dims", "unsqueeze"),
    ("max", "maximum", "amax"),
    ("min", "minimum", "amin"),
    ("size", "shape", "numel"),
    ("append", "add", "push"),
    ("array", "tensor"),
    ("clip", "clamp"),
    ("pow", "power"),
    ("reverse", "descending"),
]
SYNONYMS: dict[str, list[str]] = {}
for _group in SYNONYM_GROUPS:
    for _name in _group:
        SYNONYMS[_name] = [other for other in _group if other != _name]

# Methods of a tensor that have a twin which works in place, with `_` after its name.
IN_PLACE = {"add", "sub", "mul", "div", "clamp", "masked_fill", "index_add", "scatter", "scatter_add", "addcdiv"}
# Attributes that a library reads. Python lets a misspelt one be set, and says nothing.
SET_ATTRIBUTES = ["requires_grad", "grad", "data", "weight", "bias", "training"]

MODULES = ["F", "math", "nn", "np", "torch"]  # By their usual names.
IMPORTS = {
    "np": "import numpy as np",
    "F": "import torch.nn.functional as F",
    "nn": "from torch import nn",
    "Counter": "from collections import Counter",
    "defaultdict": "from collections import defaultdict",
    "deque": "from collections import deque",
    "pairwise": "from itertools import pairwise",
    "product": "from itertools import product",
    "deepcopy": "from copy import deepcopy",
}
for _name in ("numpy", "torch", "math", "re", "copy", "heapq", "itertools", "functools", "collections"):
    IMPORTS[_name] = f"import {_name}"

# Functions that only make a blank, a copy or a size. An answer that calls nothing else has computed nothing.
IDLE_FUNCTIONS = {
    *("zeros", "ones", "empty", "full", "zeros_like", "ones_like", "empty_like", "full_like", "new_zeros", "eye"),
    *("array", "asarray", "tensor", "as_tensor", "copy", "deepcopy", "clone", "detach", "astype", "to"),
    *("list", "tuple", "dict", "set", "float", "int", "str", "repr", "len", "size", "print", "super", "__init__"),
}
