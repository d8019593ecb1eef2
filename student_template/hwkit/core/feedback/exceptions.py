"""Common exceptions of Python, numpy and torch, in plain words. Their texts choose a wording, and never a score."""

from __future__ import annotations

import re

from hwkit.core.model.outcome import Fault

# Each sentence must hold for every exception that its pattern fits. A usual cause is offered as an example only.
MEANINGS = {
    "The grader lets": "",  # A refusal explains itself.
    "^KeyError: tensor": "A tensor is used as a dictionary's key. It is not equal to the number that it holds.",
    "^KeyError": "A dictionary or a set has no such key.",
    r"\b(cuda|nvidia|mps)\b": "The grader has no GPU: leave tensors on the device that they came on.",
    "^AssertionError": "",  # Its text is the student's own.
    "leaf Variable that requires grad": (
        "A tensor that requires a gradient is changed in place while autograd is recording. Make a new tensor or, "
        "if this is the update of a parameter, do it under torch.no_grad()."
    ),
    "modified by an inplace": (
        "A tensor that the gradient needs was changed in place, as by += or /=. Make a new tensor instead."
    ),
    "does not require grad": (
        "A gradient is asked of a tensor that is cut off from the graph, as after .detach(), .item(), .numpy(), "
        "no_grad or torch.tensor(...)."
    ),
    "on Tensor that requires grad": "A tensor that carries a gradient was handed to numpy. Use torch's own functions.",
    "^RecursionError": (
        "The calls are nested too deep: Python allows about 1,000. If the input is that deep, use a loop in place "
        "of recursion. If it is not, check that the recursion comes to an end."
    ),
    "^SystemExit": "Do not call exit() or sys.exit() in an answer.",
    "^EOFError: EOF when reading a line": "There is no keyboard to read from: do not call input().",
    "^PermissionError": "On the grader an answer cannot use the network, other programs or other files.",
    "^ModuleNotFoundError": "The grader has only Python's own modules and the packages that the handout names.",
    "NoneType": (
        "A value is None here. It may be an optional argument, something that is not set yet, or the result of a "
        "function that has no return statement."
    ),
    "does not support ufuncs|loop of ufunc does not support": (
        "A function of numpy was given an object that is not an array of numbers. If you are writing this "
        "operation itself, give numpy the array that the object holds. If you are only using it, call the object's "
        "own method or operator: x.exp() for np.exp(x)."
    ),
    "does not have enough dimensions|arguments to matmul need to be": "A single number has no matrix product: use *.",
    "matmul: |shapes cannot be multiplied|not aligned|size mismatch, got|batch2 tensor": (
        "The shapes in a matrix product do not fit. The last axis of the left factor must be as long as the second "
        "last of the right one, or as its only one."
    ),
    r"einsum\(\): |einstein": "An einsum needs one letter for each axis, and equal letters need equal sizes.",
    "could not broadcast input|non-broadcastable output|expanded size of|doesn't match the broadcast shape": (
        "An array does not fit the shape that it must take, as when it is written into a place of another shape."
    ),
    "not be broadcast|must match the size of tensor": (
        "Two shapes cannot be broadcast together. Axes are paired from the right, and each pair must be equal or "
        "hold a 1."
    ),
    "cannot reshape|is invalid for input of size": "A reshape must keep the number of elements.",
    "view size is not compatible": "view cannot follow a transpose or a slice with gaps; reshape can.",
    "stack expects each tensor|input arrays must have the same shape": "Arrays that are stacked must have one shape.",
    "concatenation axis|(arrays|Tensors) must have same number of dimensions|must match except in dim": (
        "Arrays that are joined must have the same axes, and agree on all but the one along which they are joined."
    ),
    "Dimension out of range|^AxisError|too many indices": "An axis is used that this array does not have.",
    "(index|target).* out of (bounds|range)": (
        "An index lies outside its axis or its list. The first is 0, and the last is the length less 1."
    ),
    "indices must be integers or slices, not tuple": "A list or a tuple takes one index, and only an array several.",
    "indices must be|cannot be interpreted as an integer|valid indices|used as indices|must be of integral": (
        "An index or a size must be an integer, and this one is not."
    ),
    r"bitwise_xor|for \^": "In Python ^ is not a power: ** is.",
    "truth value of an array|Boolean value of Tensor": (
        "An array stands where one True or False is needed, as after `if` or `and`, or in Python's own max."
    ),
    "inhomogeneous shape": "An array is made from parts that differ in shape.",
    "converted to (a )?(Python )?scalar|converted to Scalar|array element with a sequence": (
        "Several values stand where one number is needed, as in float(), .item() or a function of `math`."
    ),
    "boolean masks|condition to be a boolean|only implemented on integer and Boolean|ufunc 'invert'": (
        "A mask must hold booleans, and this one holds numbers."
    ),
    "same dtype|(expected|same) scalar type|dtypes match|dtype to be equal|Cannot cast ufunc|can't be cast to": (
        "Two dtypes clash. Check that of each operand: a new array, for one, need not have that of the inputs."
    ),
    "values to unpack": "There are more or fewer names to assign to than there are values.",
    "object is not callable": "Something is called that is not a function.",
    "required positional argument|positional arguments? but|unexpected keyword|multiple values for": (
        "The arguments of a call do not fit the function's parameters."
    ),
    "zero-size array|empty sequence|iterable argument is empty|non-zero size|non-empty": (
        "Something is taken over no elements at all."
    ),
    "^UnboundLocalError": "A variable is read before any line of its function has set it.",
}

# The operations that commonly make a NaN or an infinity, by numpy's and torch's names. Only these words are shown
# for a hidden case.
OPERATIONS = {
    **dict.fromkeys(["divide", "div", "truediv", "rtruediv", "rdiv", "itruediv", "idiv"], "a division"),
    **dict.fromkeys(["multiply", "mul", "rmul", "imul"], "a multiplication"),
    **dict.fromkeys(["subtract", "sub", "rsub", "isub"], "a subtraction"),
    **dict.fromkeys(["add", "radd", "iadd"], "an addition"),
    **dict.fromkeys(["power", "pow", "rpow", "square"], "a power"),
    **dict.fromkeys(["sqrt", "rsqrt"], "a square root"),
    **dict.fromkeys(["log", "log2", "log10", "log1p"], "a logarithm"),
    **dict.fromkeys(["exp", "expm1"], "an exponential"),
    **dict.fromkeys(["matmul", "dot"], "a matrix product"),
    "reduce": "a sum, a product or the like",
    "softmax": "a softmax",
    "mean": "a mean",
}


def meaning(fault: Fault) -> str:
    """The words for the first pattern that fits the exception, or nothing."""
    text = f"{fault.name}: {fault.text}"
    for pattern, words in MEANINGS.items():
        if re.search(pattern, text, re.IGNORECASE):
            return words
    return ""
