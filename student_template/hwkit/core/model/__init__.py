"""The nouns that the laptop and the grader share, and the one function that turns results into points."""
