"""Downloads a model's files from Hugging Face."""

import hashlib
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download


def download(repository: str, checksums: dict[str, str], cache: str) -> dict[str, Path]:
    """Fetches each named file. The checksums pin the model, whichever revision the hub serves."""
    files = {}
    for name, expected in checksums.items():
        files[name] = Path(hf_hub_download(repository, name, cache_dir=cache))
        with files[name].open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if checksum != expected:
            sys.exit(f"{name} of {repository} has the SHA-256 {checksum}, not {expected}.")
    return files
