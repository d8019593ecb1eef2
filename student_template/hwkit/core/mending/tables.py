"""What may have been written for what. The order within a table is the order in which edits are tried."""

import ast

ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.MatMult, ast.Mod)
BITWISE = (ast.BitAnd, ast.BitOr)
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

# What may be missing around a value X. N stands for each local name.
AROUND_A_TEST = ["not X", "X is not None"]
AROUND_A_COUNT = ["X + 1", "X - 1", "int(X)"]
AROUND_WITH_A_NAME = ["X * N", "X / N", "X + N", "X - N", "X / len(N)", "X / N ** 0.5"]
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
    "X ** 2",
    "X ** 0.5",
    "1 - X",
    "X * 2",
    "X / 2",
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
