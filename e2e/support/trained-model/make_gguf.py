"""Downloads SmolLM2 and converts it to a GGUF file for llama-server.

Usage: python make_gguf.py FOLDER

conda-forge's llama.cpp comes without its converter. This script converts only this one model.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from download import download
from safetensors_file import read_tensors

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"

CHECKSUMS = {
    "config.json": "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a",
    "model.safetensors": "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
    "tokenizer.json": "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c",
    "tokenizer_config.json": "4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df",
}

TEMPLATE = Path(__file__).with_name("chat_template.jinja")

# Greedy sampling is the model's default, so that a request that sets no temperature is repeatable.
TEMPERATURE = 0.0


def interleave_rotary_rows(weights: np.ndarray, head_size: int) -> np.ndarray:
    """Transformers pairs row i of a head with row i + half, and llama.cpp pairs adjacent rows."""
    rows = np.arange(len(weights)).reshape(-1, 2, head_size // 2)
    return weights[rows.transpose(0, 2, 1).ravel()]


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_vocabulary(writer: gguf.GGUFWriter, config: dict, tokenizer: dict) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer: gguf.GGUFWriter, config: dict, tensors: dict[str, np.ndarray]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]

    for name, weights in tensors.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights = interleave_rotary_rows(weights, head_size)
        # llama.cpp needs the normalisation weights, which have one dimension, as float32.
        is_matrix = weights.ndim == 2
        kind = gguf.GGMLQuantizationType.Q8_0 if is_matrix else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]),
            gguf.quantize(weights, kind),
            raw_dtype=kind,
        )


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        files = download(REPOSITORY, CHECKSUMS, cache)
        config = json.loads(files["config.json"].read_bytes())

        writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
        add_architecture(writer, config)
        add_vocabulary(writer, config, json.loads(files["tokenizer.json"].read_bytes()))
        writer.add_chat_template(TEMPLATE.read_text())
        writer.add_sampling_temp(TEMPERATURE)
        add_weights(writer, config, read_tensors(files["model.safetensors"]))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()

        # Callsign reads these itself when it renders prompts for a token-level protocol.
        for path in [files["tokenizer.json"], files["tokenizer_config.json"], TEMPLATE]:
            shutil.copyfile(path, folder / path.name)
        (folder / "generation_config.json").write_text(json.dumps({"temperature": TEMPERATURE}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
