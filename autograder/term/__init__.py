"""`gradework term`: the outputs of `grade-class`, added up."""
