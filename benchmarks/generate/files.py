"""The decoders in each engine's format. Each file is made once, from one checkpoint."""

import ctypes
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.harness import Failure
from benchmarks.models import CACHE

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS = ("smollm2", "llama1b")
TYPES = ("int4", "int8", "float32")
PAGE = Path(__file__).with_name("page.txt")
CHECKED_TOKENS = 64
GREEDY_TOKENS = 64
QUESTION = "Explain in detail how a canal lock lifts a boat."
LLAMA_1B = {  # the layers of Llama 3.2 1B, with SmolLM2's vocabulary: 1.07e9 parameters
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 64,
}
GGUF_NAMES = {
    "model.embed_tokens": "token_embd",
    "model.norm": "output_norm",
    "model.layers": "blk",
    "input_layernorm": "attn_norm",
    "post_attention_layernorm": "ffn_norm",
    "self_attn.o_proj": "attn_output",
    **{f"self_attn.{x}_proj": f"attn_{x}" for x in "qkv"},
    **{f"mlp.{x}_proj": f"ffn_{x}" for x in ("gate", "up", "down")},
}


def fetch(kind: str, model: str, type_: str = "float32") -> Path:
    """`kind` is one of `MAKERS`. A process of its own makes it, and takes torch's memory along."""
    path = CACHE / "generate" / f"{model}-{type_}.{kind}"
    if not path.exists():
        print(f"making {path}", file=sys.stderr)
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{path.name}")
        shutil.rmtree(partial, ignore_errors=True)
        _python(__spec__.name, kind, model, type_, partial)
        partial.rename(path)
    return path


def page_tokens(model: str) -> list[int]:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(fetch("checkpoint", model) / "tokenizer.json"))
    return tokenizer.encode(PAGE.read_text()).ids


def _python(module: str, *arguments) -> None:
    command = [sys.executable, "-m", module, *map(str, arguments)]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    if result.returncode:
        raise Failure(f"{result.stderr[-2000:]}{' '.join(command[1:])} failed")


def _checkpoint(model: str, _: str, path: Path) -> None:
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

    if model == "smollm2":
        network = AutoModelForCausalLM.from_pretrained(SMOLLM2)
    else:
        torch.manual_seed(0)
        config = AutoConfig.from_pretrained(SMOLLM2, initializer_range=0.01, **LLAMA_1B)
        network = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(path)
    AutoTokenizer.from_pretrained(SMOLLM2).save_pretrained(path)


def _reference(model: str, _: str, path: Path) -> None:
    """transformers' logits on the page, and of a trained model also its greedy answer."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    folder, trained = fetch("checkpoint", model), model == "smollm2"
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    tokens = page_tokens(model)[: None if trained else CHECKED_TOKENS]
    with torch.no_grad():
        arrays = {"tokens": tokens, "logits": network(torch.tensor([tokens])).logits[0].numpy()}
    if trained:
        prompt = AutoTokenizer.from_pretrained(folder).apply_chat_template(
            [{"role": "user", "content": QUESTION}], add_generation_prompt=True, return_tensors="pt"
        )
        whole = network.generate(**prompt, do_sample=False, max_new_tokens=GREEDY_TOKENS)
        arrays["greedy"] = whole[0, prompt["input_ids"].shape[1] :].numpy()
    with open(path, "wb") as file:
        np.savez(file, **arrays)


def _onnx(model: str, type_: str, path: Path) -> None:
    """A folder of GenAI's builder. On a CPU, it asks for accuracy_level 4."""
    source, precision = fetch("checkpoint", model), type_.replace("float", "fp")
    flags = "-i", source, "-o", path, "-p", precision, "-e", "cpu", "-c", path / "cache"
    _python("onnxruntime_genai.models.builder", *flags, "--extra_options", "hf_token=false")


def _pruned(model: str, type_: str, path: Path) -> None:
    """GenAI's best: like the other engines, it then computes only the last position's logits.

    These are the nodes of the builder's `prune_lm_head`. Running it again would copy the weights.
    """
    import onnx
    from onnx.helper import make_node

    shutil.copytree(fetch("onnx", model, type_), path, copy_function=os.link)
    proto = onnx.load(file := path / "model.onnx", load_external_data=False)
    *nodes, head = proto.graph.node
    assert head.output == ["logits"]
    nodes += [
        make_node("Constant", [], ["last_position"], value_int=-1),
        make_node("Constant", [], ["position_axis"], value_ints=[1]),
        make_node("Gather", [head.input[0], "last_position"], ["last_row"], axis=1),
        make_node("Unsqueeze", ["last_row", "position_axis"], ["last_rows"]),
    ]
    head.input[0] = "last_rows"
    del proto.graph.node[:]
    proto.graph.node.extend([*nodes, head])
    proto.graph.output[0].type.tensor_type.shape.dim[1].dim_value = 1
    file.unlink()  # or its link would change too
    onnx.save(proto, file)


def _gguf(model: str, type_: str, path: Path) -> None:
    if type_ == "float32":
        _write_gguf(fetch("checkpoint", model), path)
        return
    import llama_cpp

    settings = llama_cpp.llama_model_quantize_default_params()
    name = {"int4": "Q4_0", "int8": "Q8_0"}[type_]
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{name}")
    settings.pure = True  # or it would keep wider embeddings than the ONNX file, and be slower
    names = bytes(fetch("gguf", model)), bytes(path)
    if llama_cpp.llama_model_quantize(*names, ctypes.byref(settings)):
        sys.exit("llama.cpp cannot quantise the model")


def _write_gguf(checkpoint: Path, path: Path) -> None:
    import gguf
    from safetensors.torch import load_file

    config = json.loads((checkpoint / "config.json").read_text())
    writer, head = gguf.GGUFWriter(path, "llama"), config["head_dim"]
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(head)
    writer.add_rope_freq_base(config["rope_parameters"]["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    for name, tensor in load_file(checkpoint / "model.safetensors").items():
        array = tensor.float().numpy()
        if "q_proj" in name or "k_proj" in name:  # llama.cpp rotates neighbours, not halves
            halves = array.reshape(-1, 2, head // 2, array.shape[1])
            array = halves.swapaxes(1, 2).reshape(array.shape)
        for old, new in GGUF_NAMES.items():
            name = name.replace(old, new)
        writer.add_tensor(name, array)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


MAKERS = {
    "checkpoint": _checkpoint,
    "reference": _reference,
    "onnx": _onnx,
    "pruned": _pruned,
    "gguf": _gguf,
}

if __name__ == "__main__":
    MAKERS[sys.argv[1]](*sys.argv[2:4], Path(sys.argv[4]))
