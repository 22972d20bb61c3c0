"""The public models that the pack downloads on first use. No input can name another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError

REPOSITORIES = {
    "dinov2-small": "facebook/dinov2-small",
    "dinov2-base": "facebook/dinov2-base",
    "dinov2-large": "facebook/dinov2-large",
    "dinov2-giant": "facebook/dinov2-giant",
    "sam2.1-hiera-tiny": "facebook/sam2.1-hiera-tiny",
}


def local_folder(name: str, folders: Sequence[Path] = ()) -> Path | None:
    """`name` in one of `folders`, else in the Hugging Face cache."""
    from huggingface_hub import try_to_load_from_cache

    for folder in folders:
        if (folder / name / "model.safetensors").is_file():
            return folder / name
    cached = try_to_load_from_cache(REPOSITORIES[name], "model.safetensors")
    return Path(cached).parent if isinstance(cached, str) else None


def model_folder(name: str, folders: Sequence[Path] = ()) -> Path:
    """The local folder, after a download if there is none."""
    from huggingface_hub import constants, hf_hub_download, snapshot_download

    if folder := local_folder(name, folders):
        return folder
    repository = REPOSITORIES[name]
    # A timeout of years, which some set to mean none, overflows the hub's HTTP client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 86400)
    try:
        snapshot_download(repository, allow_patterns=["*.json"])
        return Path(hf_hub_download(repository, "model.safetensors")).parent
    except Exception as error:  # the hub raises its own, its HTTP client's and the system's
        by_hand = f", or put its files in {folders[0] / name}" if folders else ""
        raise InputError(
            f"Cannot download {repository} from huggingface.co ({type(error).__name__}). Connect once{by_hand}."
        ) from error
