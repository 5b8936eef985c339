"""Vectors from a sentence-transformers model, which reads every text to its end."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from fairviz.core.arrays import Array, unit_rows
from fairviz.core.compute.device import explain_full_device
from fairviz.core.errors import InputError
from fairviz.core.progress import Progress, Step
from fairviz.core.text import count

TEXTS_A_STEP = 512
# Room for the model's own tokens, and for a word that was cut and so counts anew.
SPARE_TOKENS = 8
# Likeness is symmetric, so a prompt for questions does not fit, except that E5 asks for its own on both sides.
_PROMPT_NAMES = ("sts", "similarity", "clustering", "document", "passage")
_E5_PROMPT = "query: "


def sentence_vectors(texts: list[str], name: str, device: str, progress: Progress) -> tuple[Array, list[str]]:
    """With notes on how the texts were read."""
    with explain_full_device(device):
        model = _load(name).to(device)
        prompt = _prompt(model, name)
        pieces = _pieces(model, texts, prompt)
        places, distinct = pd.factorize(pieces["text"])
        blocks = []
        for start in range(0, len(distinct), TEXTS_A_STEP):
            progress(Step("Embedding", start / len(distinct)))
            step = distinct[start : start + TEXTS_A_STEP].tolist()
            blocks.append(model.encode(step, prompt=prompt, normalize_embeddings=True, show_progress_bar=False))
    # As with a word in TF-IDF, a piece that many texts share counts for little.
    rarity = np.log((len(texts) + 1) / pieces.groupby("text")["owner"].transform("nunique"))
    weights = sparse.csr_array((rarity * pieces["text"].str.len().clip(lower=1), (pieces["owner"], places)))
    notes = [f"Each text is read after the model's prompt, '{prompt}'."] if prompt else []
    n_long = pieces["owner"][pieces["owner"].duplicated()].nunique()
    if n_long:
        notes.append(
            f"Longer than the model's {model.max_seq_length} tokens, and so read in pieces that are averaged: "
            f"{count(n_long, 'text')}. Wording that such texts share makes them look alike, so prefer short columns."
        )
    return unit_rows(weights @ np.concatenate(blocks)), notes


def _load(name: str) -> Any:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise InputError('--model needs sentence-transformers: pip install ".[embed]" in fairviz\'s folder.') from error

    try:
        folder = _folder_of(name)
        # `use_safetensors` binds the transformer alone, and a Dense layer would fall back on its pickle.
        for weights in folder.rglob("pytorch_model.bin"):
            if not any(weights.parent.glob("model.safetensors*")):
                raise ValueError(f"{weights.relative_to(folder)} is a pickle, which could run code")
        return SentenceTransformer(str(folder), device="cpu", model_kwargs={"use_safetensors": True})
    except Exception as error:  # Each library on the way has its own exception for a damaged file.
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(
            f"The model '{name}' cannot be loaded ({reason}). Name a model on the Hugging Face Hub, or a folder, "
            "with whole safetensors weights for every layer."
        ) from error


def _folder_of(name: str) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import RepositoryNotFoundError

    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    wanted = ["*.json", "*.txt", "*.model", "*.codes", "*.jinja", "*.safetensors"]
    try:
        # As the library does, for a name such as all-MiniLM-L6-v2.
        return Path(snapshot_download(name if "/" in name else f"sentence-transformers/{name}", allow_patterns=wanted))
    except RepositoryNotFoundError:
        return Path(snapshot_download(name, allow_patterns=wanted))


def _prompt(model: Any, name: str) -> str:
    prompts = {key.lower(): prompt for key, prompt in model.prompts.items() if prompt}
    default = prompts.get((model.default_prompt_name or "").lower())
    if default:
        return str(default)
    # E5's files do not declare the prompt that it was trained with.
    if prompts.get("query") == _E5_PROMPT or re.search(
        r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)", name.lower()
    ):
        return _E5_PROMPT
    return next((prompts[key] for key in _PROMPT_NAMES if key in prompts), "")


def _pieces(model: Any, texts: list[str], prompt: str) -> pd.DataFrame:
    """The `text` of each piece that fits the model, and the number of its `owner`."""
    tokenizer, limit = model.tokenizer, model.max_seq_length
    if not getattr(tokenizer, "is_fast", False) or not limit or limit > 10**6:
        return pd.DataFrame({"owner": range(len(texts)), "text": texts})
    room = max(limit - len(tokenizer.tokenize(prompt)) - SPARE_TOKENS, 1)
    pieces = []
    for owner, text in enumerate(texts):
        spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
        cuts = [0, *(start for start, _ in spans[room::room]), len(text)]
        pieces += [(owner, text[start:stop]) for start, stop in pairwise(cuts)]
    return pd.DataFrame(pieces, columns=["owner", "text"])
