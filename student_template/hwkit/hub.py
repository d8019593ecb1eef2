"""Finds a published model's files: in a folder of the student's, in the cache, or by downloading them."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

from hwkit.lab import LabError

FOLDER_HELP = "a folder that holds the model's files, instead of downloading them"


def fetch(
    model: str, files: Sequence[str], megabytes: int, folder: Path | None = None, revision: str | None = None
) -> Path:
    """The folder that holds `files` of `model`, which weigh about `megabytes` together.

    `revision` is a commit's full hash, so that a change by the publisher changes no result. Without it, the files
    are those of the main branch. A `folder` is taken as it is.
    """
    if folder:
        missing = [name for name in files if not (folder / name).is_file()]
        if missing:
            page = f"{model}/tree/{revision}" if revision else model
            raise LabError(f"{folder} lacks {', '.join(missing)}. Copy them from huggingface.co/{page}.")
        return folder
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    found = [try_to_load_from_cache(model, name, revision=revision) for name in files]
    cached = [path for path in found if isinstance(path, str)]
    if len(cached) == len(files):
        return Path(cached[0]).parent
    print(f"Downloading {model}, about {megabytes} MB. It is kept for the next run.", flush=True)
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # Or it logs each retry when offline.
    try:
        paths = [hf_hub_download(model, name, revision=revision) for name in files]
    except Exception as error:  # The hub's errors share no base class across its versions.
        raise LabError(
            f"Could not download {model} ({type(error).__name__}): go online, or pass --model-dir with its files."
        ) from None
    return Path(paths[0]).parent
