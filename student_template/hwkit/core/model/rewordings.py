"""The shipped course's conditions whose names would make "Right except when ..." untrue.

A name cannot be mended in its suite, because it seeds the inputs and is a key in `costs` and in results.json.
"""

# The name is narrower than what sets its cases apart from the ordinary ones. Students read the wider text.
WIDER = {
    "a target lies hundreds of standard deviations away": "a target lies many standard deviations away",
    "there are over a thousand steps": "there are very many steps",
    "the best bias is not 0": "the features or the targets do not have mean 0",
    "all the numbers are negative": "all the numbers of a window or a channel are negative",
    "the pixels differ only slightly": "some pixels differ only slightly",
    "logits differ by thousands": "some logits are far from 0",
    "scores lie thousands apart": "scores lie far apart",
    "gamma is not 1 and beta is not 0": "gamma is not 1 or beta is not 0",
    "there are more than 256 different characters": "there are very many different characters",
    "there are 12 blocks": "there are many blocks",
    "the logits are in the thousands": "the logits are far from 0",
    "the scores are in the tens of thousands": "the scores are far from 0",
    "num_buckets and max_distance are given": "num_buckets or max_distance is given",
    "a chosen token is to be replaced or kept": "some u_action is 0.8 or more",
    "the graph has millions of paths": "the graph has very many paths",
    "the graph is 2,000 tensors deep": "the graph is very deep",
    "the options have their defaults": "betas or weight_decay is left out",
    "weight and bias are not 1 and 0": "weight is not 1 or bias is not 0",
    "the last ReLU has something to remove": "norm2's output, or its sum with the shortcut, has negative numbers",
    "the images and windows are not square": "the images or the windows are not square",
    "the text has several words": "the text holds whitespace, digits or signs",
    "the positions are in the thousands": "the positions are large",
    "the assistant speaks several times": "the user or the assistant speaks several times",
}

# The name says what the test looks at or demands. An answer that fails these cases is wrong in the others too, unseen.
OF_THE_TEST = {
    "the test insists on float64 features",
    "the order of the norms is checked",
    "a hidden key's weight must be exactly 0",
    "the order of the columns and the number of rows are checked",
    "the order of the columns is checked",
    "the values must be exact, not within a few per cent",
    "the result must be a list of Python ints",
    "the dropped probabilities must be exactly 0",
    "the token that carries the total to p is checked",
    "the output at a padded position is read",
    "the calls must stop once every row has ended",
    "grad is read on a tensor that is not a leaf",
    "the result must be built from your Tensor operations",
    "the gradients are read or overwritten after a step",
    "the running statistics are read afterwards",
    "the running statistics must not require gradients",
    "the test switches the rotation off with a huge base",
    "queries and keys must be rotated by their positions",
    "the starting values are read",
    "the trainable parameters are listed",
    "the base is read after merging",
    "the merged layer's sizes are read",
}

# Its cases differ from the ordinary ones in more ways than a short text can name, or only make an error large enough.
STAGED = {
    "the best candidates come close to each other",
    "the inputs are all 0",
    "h is not the usual small step",
    "h is left out",
    "the Gaussian is narrow beside the filter",
    "a flat patch lies beside a strong edge",
    "some outputs are negative",
    "the first beam to finish is not the best",
    "the best beam finishes while others go on",
    "every beam is needed after one finishes",
    "the end token just misses being chosen",
    "the optimizer has taken only a few steps",
    "several axes were stretched",
    "the batch is so small that n and n - 1 differ",
}
