"""Downloads all-MiniLM-L6-v2 and converts it to a GGUF file for llama-server.

Usage: python make_embedding_gguf.py FOLDER
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
from download import download
from safetensors_file import read_tensors

REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"

CHECKSUMS = {
    "config.json": "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41",
    "model.safetensors": "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
    "tokenizer.json": "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
}


def add_architecture(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    writer.add_token_type_count(config["type_vocab_size"])


def add_vocabulary(writer: gguf.GGUFWriter, tokenizer: dict) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}

    def spell(token: str) -> str:
        """WordPiece marks a piece that continues a word, and llama.cpp one that begins a word."""
        if token in special:
            return token
        return token[2:] if token.startswith("##") else f"\u2581{token}"

    writer.add_tokenizer_model("bert")
    writer.add_token_list([spell(token) for token in tokens])
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_bos_token_id(ids["[CLS]"])
    writer.add_sep_token_id(ids["[SEP]"])
    writer.add_unk_token_id(ids["[UNK]"])
    writer.add_pad_token_id(ids["[PAD]"])


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        files = download(REPOSITORY, CHECKSUMS, cache)
        config = json.loads(files["config.json"].read_bytes())
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])

        writer = gguf.GGUFWriter(folder / "model.gguf", "bert")
        add_architecture(writer, config)
        add_vocabulary(writer, json.loads(files["tokenizer.json"].read_bytes()))
        for name, weights in read_tensors(files["model.safetensors"]).items():
            # An embedding is the mean of the tokens' states, so BERT's own pooler is not used.
            if not name.startswith("pooler."):
                writer.add_tensor(names.get_name(name, try_suffixes=[".weight", ".bias"]), weights)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
