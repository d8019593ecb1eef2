"""Common exceptions of Python, numpy and torch, in plain words. Their texts choose a wording, and never a score."""

from __future__ import annotations

import re

from hwkit.core.model.outcome import Fault

MEANINGS = {
    r"\b(cuda|nvidia|mps)\b": "The grader has no GPU: leave tensors on the device that they came on.",
    "modified by an inplace|leaf Variable that requires grad": (
        "A tensor that the gradient needs was changed in place, as by += or /=. Make a new tensor instead."
    ),
    "does not require grad": "No gradient flows through the result. Look for .detach(), .item(), .numpy() or no_grad.",
    "on Tensor that requires grad": "A tensor that carries a gradient was handed to numpy. Use torch's own functions.",
    "^RecursionError": "The function calls itself without end.",
    "^SystemExit": "Do not call exit() or sys.exit() in an answer.",
    "^EOFError": "There is no keyboard to read from: do not call input().",
    "^PermissionError": "On the grader an answer cannot use the network, other programs or other files.",
    "^ModuleNotFoundError": "`python -m hwkit submit` lists the packages that the grader lacks.",
    "matmul: |shapes cannot be multiplied|not aligned|size mismatch, got|batch2 tensor": (
        "In a matrix product, the last axis of the left factor must be as long as the second last of the right one."
    ),
    r"einsum|einstein": "An einsum needs one letter for each axis, and equal letters need equal sizes.",
    "could not broadcast input|non-broadcastable output|expanded size of|doesn't match the broadcast shape": (
        "A value is written into a place of another shape."
    ),
    "not be broadcast|must match the size of tensor": (
        "Two arrays are combined element by element, and their shapes do not fit. Axes are paired from the right, "
        "and each pair must be equal or hold a 1."
    ),
    "cannot reshape|is invalid for input of size": "A reshape must keep the number of elements.",
    "view size is not compatible": "view cannot follow a transpose or a slice with gaps; reshape can.",
    "concatenation axis|same number of dimensions|must match except in dim|equal size|must have the same shape": (
        "Arrays that are joined must agree on every other axis."
    ),
    "Dimension out of range|^AxisError|too many indices": "An axis is used that this array does not have.",
    "out of bounds|index out of range": "An index lies past the end of its axis. The last one is the length less 1.",
    "indices must be|cannot be interpreted as an integer|valid indices|used as indices|must be of integral|for index": (
        "An index or a size must be an integer, and this one is not. `/` always gives a float."
    ),
    r"bitwise_xor|for \^": "In Python ^ is not a power: ** is.",
    "truth value of an array|Boolean value of Tensor": (
        "An array stands where one True or False is needed, as after `if` or `and`, or in Python's own max."
    ),
    "converted to (a )?(Python )?scalar|converted to Scalar|array element with a sequence": (
        "An array stands where one number is needed. The functions of `math` take only single numbers."
    ),
    "boolean masks|condition to be a boolean|only implemented on integer and Boolean|ufunc 'invert'": (
        "A mask must hold booleans, and this one holds numbers."
    ),
    "same dtype|expected scalar type|Cannot cast ufunc|can't be cast to": (
        "Two dtypes clash. A new array has a default dtype, which need not be that of the inputs."
    ),
    "'NoneType'": "A value is None here: an optional argument, or the result of a call that returns nothing.",
    "values to unpack": "There are more or fewer names on the left of = than values on its right.",
    "object is not callable": "Something is called that is not a function.",
    "required positional argument|positional arguments? but|unexpected keyword|multiple values for": (
        "The arguments of a call do not fit the function's parameters."
    ),
    "zero-size array|empty sequence|non-zero size|non-empty": "Something is taken over no elements at all.",
    "^UnboundLocalError": "A variable is read before any line has set it, as when a loop runs no times.",
    "^KeyError: tensor": "A tensor is used as a dictionary's key. It is not equal to the number that it holds.",
    "^KeyError": "A dictionary has no such key.",
}


def meaning(fault: Fault) -> str:
    """The words for the first pattern that fits the exception, or nothing."""
    text = f"{fault.name}: {fault.text}"
    for pattern, words in MEANINGS.items():
        if re.search(pattern, text, re.IGNORECASE):
            return words
    return ""
