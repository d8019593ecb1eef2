"""Part of the kit: lets `python -m hwkit` and `import hwkit` find it from inside this folder."""

import importlib
import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
sys.modules.pop("hwkit", None)
importlib.import_module("hwkit")
if __name__ == "__main__":
    runpy.run_module("hwkit", run_name="__main__")
