from autograder.classes.output.console import say

__all__ = ["say"]
