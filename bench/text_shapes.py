"""Models with the shapes of the LangMol paper's Table 2 and random weights, as LLaMA folders and as GGUF."""

import itertools
import json
import string
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The table gives no feed-forward width, so that is the multiple of 32 that gives its count of parameters.
SHAPES = {
    "100M": (512, 8, 8, 4, 2560),
    "170M": (768, 8, 16, 8, 3072),
    "380M": (1024, 16, 16, 8, 3936),
    "1B": (2048, 16, 32, 8, 5824),
}
VOCABULARY = 128_260  # Llama 3's and the four tags
TAGS = ["[SMILES]", "[/SMILES]", "[CONFORMER]", "[/CONFORMER]"]
LLAMA3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
GGUF_NAMES = {
    "input_layernorm": "attn_norm",
    "self_attn.q_proj": "attn_q",
    "self_attn.k_proj": "attn_k",
    "self_attn.v_proj": "attn_v",
    "self_attn.o_proj": "attn_output",
    "post_attention_layernorm": "ffn_norm",
    "mlp.gate_proj": "ffn_gate",
    "mlp.up_proj": "ffn_up",
    "mlp.down_proj": "ffn_down",
}


def tensor_sizes(shape: str) -> dict[str, tuple[int, ...]]:
    width, layers, heads, memories, feed = SHAPES[shape]
    memory = width // heads * memories
    square, raised = (width, width), (feed, width)
    block = [
        (width,),
        square,
        (memory, width),
        (memory, width),
        square,
        (width,),
        raised,
        raised,
        (width, feed),
    ]
    sizes: dict[str, tuple[int, ...]] = {"model.embed_tokens": (VOCABULARY, width), "model.norm": (width,)}
    for layer in range(layers):
        sizes |= {f"model.layers.{layer}.{name}": size for name, size in zip(GGUF_NAMES, block, strict=True)}
    return sizes


NOISE = np.random.default_rng(1).normal(0, 0.02, 1_000_003).astype(np.float32)


def weights(size: tuple[int, ...], precision: str) -> NDArray[Any]:
    values = NOISE if len(size) == 2 else np.ones(1, np.float32)
    if precision == "BF16":
        return np.resize((values.view(np.uint32) >> 16).astype(np.uint16), size)
    return np.resize(values.astype(np.float16 if precision == "F16" else np.float32), size)


def tokenizer() -> dict[str, Any]:
    """Cuts embedded SMILES as Llama 3's does: up to three digits are a token, and so are "<-" and ">C"."""
    words = [chr(code) for code in range(ord("!"), ord("~") + 1)]
    words += ["".join(digits) for n in (2, 3) for digits in itertools.product(string.digits, repeat=n)]
    words += ["<-", ",-", ">(", ">)", ">=", ">/", ">[", "]<", *(f">{symbol}" for symbol in "CNOSFcnos")]
    return {
        "added_tokens": [{"id": VOCABULARY - 4 + t, "content": tag} for t, tag in enumerate(TAGS)],
        "pre_tokenizer": {
            "type": "Sequence",
            "pretokenizers": [
                {"type": "Split", "pattern": {"Regex": LLAMA3_SPLIT}, "behavior": "Isolated"},
                {"type": "ByteLevel", "use_regex": False},
            ],
        },
        "model": {
            "type": "BPE",
            "vocab": {word: index for index, word in enumerate(words)},
            "merges": [[word[:-1], word[-1]] for word in words if len(word) > 1],
        },
    }


def write_folder(folder: Path, shape: str, precision: str) -> None:
    width, layers, heads, memories, feed = SHAPES[shape]
    folder.mkdir(exist_ok=True)
    scaling = {
        "factor": 32,
        "low_freq_factor": 1,
        "high_freq_factor": 4,
        "original_max_position_embeddings": 8192,
    }
    config = {
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": width,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": memories,
        "intermediate_size": feed,
        "tie_word_embeddings": True,
        "rms_norm_eps": 1e-5,
        "rope_theta": 500_000,
        "rope_scaling": {"rope_type": "llama3", **scaling},
        "langmol_brackets": False,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer()))
    header, end = {}, 0
    for name, size in tensor_sizes(shape).items():
        begin, end = end, end + int(np.prod(size)) * (4 if precision == "F32" else 2)
        header[f"{name}.weight"] = {"dtype": precision, "shape": size, "data_offsets": [begin, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for size in tensor_sizes(shape).values():
            weights(size, precision).tofile(file)


def write_gguf(path: Path, shape: str, precision: str) -> None:
    """F32 or F16. It has no tokenizer, since llama-batched-bench draws token numbers."""
    import gguf

    width, layers, heads, memories, feed = SHAPES[shape]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(2048)
    writer.add_embedding_length(width)
    writer.add_block_count(layers)
    writer.add_feed_forward_length(feed)
    writer.add_head_count(heads)
    writer.add_head_count_kv(memories)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_vocab_size(VOCABULARY)
    writer.add_tokenizer_model("no_vocab")
    for name, size in tensor_sizes(shape).items():
        parts = name.split(".", 3)
        own = {"model.embed_tokens": "token_embd", "model.norm": "output_norm"}.get(name)
        own = own or f"blk.{parts[2]}.{GGUF_NAMES[parts[3]]}"
        writer.add_tensor(f"{own}.weight", weights(size, precision if len(size) == 2 else "F32"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
