"""The entry point of a Gradework autograder zip. It finds the other folders from its own location."""

import sys
from pathlib import Path

if __name__ == "__main__":
    source = Path(__file__).resolve().parent
    sys.path.insert(0, str(source / "files" / "gradework"))

    from autograder.gradescope.entry import main

    main(source)
