"""Build the toy trial model once, and print the path of its GGUF file.

Usage: python scripts/trial_model.py [FOLDER]

It needs the `local` and `trial` extras. The folder is the program's cache unless one is given.
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gptcompact.config import find_paths

OWNER = "HuggingFaceTB"
FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
NAME = "SmolLM2-360M-Instruct"


def main(arguments: list[str]) -> None:
    if len(arguments) > 1 or any(argument.startswith("-") for argument in arguments):
        sys.exit(__doc__)
    folder = Path(arguments[0]) if arguments else find_paths().cache
    target = (folder / f"{NAME}.gguf").absolute()
    if not target.is_file():
        try:
            build(target)
        except KeyboardInterrupt:
            sys.exit(130)
        except ImportError as problem:
            sys.exit(f"{problem}. In a clone: pip install '.[local,trial]'")
        except Exception as problem:  # The hub, the network and the disk each have their own.
            cause = " ".join(str(problem).split())[:300]
            sys.exit(f"Cannot build the trial model: {cause}. Check the network and free space.")
    print(target)


def build(target: Path, template: str = "") -> None:
    """The file's name is the model's. `template` takes the place of its own chat template."""
    from huggingface_hub import hf_hub_download

    target.parent.mkdir(parents=True, exist_ok=True)
    repository = f"{OWNER}/{target.stem}"
    print(f"Fetching {repository}, once.", file=sys.stderr)
    files = {name: Path(hf_hub_download(repository, name)) for name in FILES}
    print(f"Converting it to {target}", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        partial = Path(scratch, target.name)
        convert(files, partial, template)
        partial.replace(target)


def convert(files: dict[str, Path], target: Path, template: str) -> None:
    import gguf

    config, tokenizer, extras = (json.loads(files[name].read_bytes()) for name in FILES[:3])
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_name(target.stem)
    describe(writer, config)
    add_vocabulary(writer, config, tokenizer)
    writer.add_chat_template(template or extras["chat_template"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in tensors(files["model.safetensors"]):
        if count := heads.get(name.split(".")[-2]):
            weights = interleave(weights, count)
        kind = gguf.GGMLQuantizationType["Q8_0" if weights.ndim == 2 else "F32"]
        new_name = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(new_name, gguf.quantize(weights, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def describe(writer, config: dict) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    # At llama.cpp's usual temperature a model this small rambles; at a low one it repeats itself.
    writer.add_sampling_temp(0.2)
    writer.add_sampling_penalty_repeat(1.05)


def add_vocabulary(writer, config: dict, tokenizer: dict) -> None:
    from gguf import TokenType

    ids = tokenizer["model"]["vocab"]
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([TokenType["CONTROL" if t in special else "NORMAL"] for t in tokens])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def tensors(file: Path) -> Iterator[tuple]:
    """Each tensor as float32. numpy has no bfloat16, which is a float32's upper half."""
    import numpy as np
    from gguf.utility import SafetensorsLocal

    with SafetensorsLocal(file) as stored:
        for name, tensor in stored.items():
            if tensor.dtype != "BF16":
                raise ValueError(f"{name} is {tensor.dtype}, not BF16")
            halves = tensor.mmap_bytes().view("<u2")
            yield name, (halves.astype("<u4") << 16).view(np.float32).reshape(tensor.shape)


def interleave(weights, heads: int):
    """llama.cpp rotates neighbouring rows of a head; the original rotates its two halves."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)


if __name__ == "__main__":
    main(sys.argv[1:])
