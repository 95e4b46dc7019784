"""Downloads a GPT-2 model and writes it as GGUF: `to_gguf.py REPOSITORY OUTPUT`.

llama.cpp's own converter would need PyTorch.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
from huggingface_hub import snapshot_download  # type: ignore[import-not-found]
from safetensors.numpy import load_file  # type: ignore[import-not-found]

FILES = ["config.json", "model.safetensors", "tokenizer.json"]


def convert(folder: Path, output: str) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "gpt2")
    add_shape(writer, config)
    add_tokenizer(writer, config, folder / "tokenizer.json")
    add_weights(writer, config, folder / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["n_layer"])
    writer.add_context_length(config["n_positions"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])


def add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], file: Path) -> None:
    tokenizer = json.loads(file.read_bytes())
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for name, weights in load_file(file).items():
        # The causal mask, which llama.cpp makes itself.
        if name.endswith(".attn.bias"):
            continue
        # GPT-2 keeps the matrices of its blocks transposed.
        stored = np.ascontiguousarray(weights.T) if ".h." in name else weights
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), stored)


if __name__ == "__main__":
    repository, output = sys.argv[1:]
    convert(Path(snapshot_download(repository, allow_patterns=FILES)), output)
