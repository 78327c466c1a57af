"""Loading a Hugging Face model, without sending anything or running any code of its own."""

import functools
import os
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InputError

FILES = ("*.safetensors", "*.json", "*.txt", "*.model", "*.codes", "*.spm")
OTHER_COPIES = ("*/*", "consolidated*", "adapter_*")
FILL_A_BLANK = ("xlm", "xlnet")  # they generate by predicting a token that is put after the text


class Pretrained(NamedTuple):
    tokenizer: Any
    network: Any


def saved_at(name: str) -> int:
    """When a folder's files last changed, or 0 for a model on the Hub."""
    folder = _as_path(name)
    if not os.path.isdir(folder):  # noqa: PTH112  (Path's raises on a name that is too long)
        return 0
    return max((each.lstat().st_mtime_ns for each in folder.glob("*")), default=0)


@functools.lru_cache(maxsize=2)
def load(name: str, saved: int) -> Pretrained:
    """`saved` is from `saved_at`, so that a folder is read again once it has changed."""
    try:
        import torch  # noqa: F401
        import transformers  # noqa: F401
    except ImportError as error:
        raise InputError(
            "language_model needs torch and transformers. In a clone of the project, run: "
            'pip install ".[text]"'
        ) from error
    try:
        folder = _fetch(name)
        network = _network(folder)
        return Pretrained(_tokenizer(folder), network)
    except Exception as error:  # damaged files raise many types, and a bare Exception among them
        raise refusal(name, error) from error


def refusal(name: str, error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:300] or type(error).__name__
    return InputError(f"Cannot load the language model {name}: {cause}")


def _as_path(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111  (Path's raises on an unknown user)


def _fetch(name: str) -> Path:
    """The model's folder, downloaded if need be.

    transformers only ever gets a folder. Given a name, it may post that to a service that converts
    weights, and open a pull request on the model's repository.
    """
    from huggingface_hub import snapshot_download

    if (folder := _as_path(name)).is_dir():
        return folder
    if folder.exists() or folder.anchor or name.startswith((".", "~")) or name.count("/") > 1:
        raise InputError("There is no such folder.")
    return Path(snapshot_download(name, allow_patterns=[*FILES], ignore_patterns=[*OTHER_COPIES]))


def _network(folder: Path) -> Any:
    import torch
    from safetensors import SafetensorError
    from transformers import AutoModelForCausalLM

    config = _config(folder)
    if not any(folder.glob("*.safetensors")):
        raise InputError(
            "It has no safetensors weights, and other formats can run code. If you trust it, load "
            "it with transformers, and give the folder that save_pretrained writes."
        )
    try:
        network, report = AutoModelForCausalLM.from_pretrained(
            folder,
            config=config,
            dtype=torch.float32,
            local_files_only=True,
            trust_remote_code=False,
            use_kernels=False,  # these would be code from the Hub
            use_safetensors=True,
            output_loading_info=True,
        )
    except SafetensorError as error:
        raise InputError(f"Its weights are damaged or cut short ({error}).") from error
    if missing := report["missing_keys"]:  # transformers has filled them with random numbers
        raise InputError(
            f"It lacks weights that a causal language model needs, such as {min(missing)}."
        )
    return network.eval()


def _config(folder: Path) -> Any:
    """The settings, without those that would have transformers fetch code or unpickle a file."""
    from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig

    if (folder / "adapter_config.json").exists():
        raise InputError("It is an adapter. Merge it into its base model, and save that.")
    if not (folder / "config.json").exists():
        raise InputError("It has no config.json.")
    config = AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    causal = type(config) in MODEL_FOR_CAUSAL_LM_MAPPING and config.model_type not in FILL_A_BLANK
    if config.is_encoder_decoder or not causal:
        raise InputError(f"Its type is {config.model_type}, which is not a causal language model.")
    if any(getattr(x, "quantization_config", None) for x in (config, config.get_text_config())):
        raise InputError("It is quantised. Give the model that it was made from.")
    if "safetensors" not in (getattr(config, "transformers_weights", None) or "safetensors"):
        raise InputError("Its config.json names weights that are not safetensors.")
    if config._attn_implementation != "eager":
        config._attn_implementation = None
    config._experts_implementation = None
    return config


def _tokenizer(folder: Path) -> Any:
    from transformers import AutoTokenizer

    advice = "Its tokenizer is missing or damaged. Save that in the same folder"
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            folder, local_files_only=True, trust_remote_code=False
        )
    except Exception as error:
        raise InputError(f"{advice} ({error})") from error
    # Without its files, transformers makes up a tokenizer that has only the special tokens.
    if len(tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()) < 2:
        raise InputError(f"{advice}.")
    return tokenizer
