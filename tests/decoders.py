"""Small seeded decoders, as ONNX Runtime GenAI's builder and torch's exporters write them."""

import pytest

from graphsink import prepare
from graphsink.backends.selection import backend_for
from graphsink.options import Options
from graphsink.passes import optimize
from graphsink.schedule import schedule
from graphsink.schedule.program import Extend, Task

VOCABULARY, LAYERS, SHARED, WIDTH = 96, 2, 2, 32
SIZES = {
    "vocab_size": VOCABULARY,
    "hidden_size": 4 * WIDTH,
    "intermediate_size": 192,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 4,
    "num_key_value_heads": SHARED,
    "head_dim": WIDTH,
    "max_position_embeddings": 256,
    "initializer_range": 0.1,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}


def seeded(family, **settings):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES | settings)
    network = transformers.AutoModelForCausalLM.from_config(config).eval()
    for parameter in network.parameters():
        if parameter.ndim == 1:  # norms and biases start as ones and zeros, which hide mistakes
            parameter.data += 0.1 * torch.randn_like(parameter)
    return network


def built_by_genai(folder, family, precision, *options, **settings):
    """The path of the model. `options` are the builder's extra ones."""
    builder = pytest.importorskip("onnxruntime_genai.models.builder")
    tokenizers, transformers = map(pytest.importorskip, ("tokenizers", "transformers"))
    seeded(family, **settings).save_pretrained(folder / "source")
    words = tokenizers.models.BPE({chr(0x100 + i): i for i in range(VOCABULARY)}, [])
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizers.Tokenizer(words))
    tokenizer.save_pretrained(folder / "source")
    arguments = None, str(folder / "source"), str(folder), precision, "cpu", str(folder / "cache")
    parsed = builder.parse_extra_options(*arguments, ["hf_token=false", *options])
    builder.create_model(*arguments, **parsed)
    return folder / "model.onnx"


def steps_of(source, **keywords):
    """Those of the variant that knows the most."""
    options = Options.parse(keywords)
    module = prepare.read(source, options).transformed(lambda graph: optimize(graph, options))
    return schedule(module, options, backend_for("native").machine).routines[0].steps


def launches_in(steps):
    for step in steps:
        if isinstance(step, Task):
            yield from step.launches
        else:
            yield from (launch for block in step.blocks for launch in launches_in(block))


def updated_in_place(steps):
    return sum(isinstance(step, Extend) for step in steps)


def exported_by_torch(path, *, dynamo, attention="sdpa"):
    """A Llama in ONNX's own operators, with the usual names for its cache."""
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")

    class WithCache(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.network = seeded("llama", attn_implementation=attention)

        def forward(self, ids, mask, positions, past):
            cache = transformers.DynamicCache()
            for layer in range(LAYERS):
                cache.update(*(x[:, :, :0] for x in past[2 * layer : 2 * layer + 2]), layer)
                cache.layers[layer].keys, cache.layers[layer].values = past[2 * layer :][:2]
            logits = self.network(ids, mask, positions, past_key_values=cache).logits
            return logits, *(x for layer in cache.layers for x in (layer.keys, layer.values))

    ends = [f"{layer}.{kind}" for layer in range(LAYERS) for kind in ("key", "value")]
    inputs = ["input_ids", "attention_mask", "position_ids"]
    inputs += [f"past_key_values.{end}" for end in ends]
    axes = [{0: "batch", 1: "new"}, {0: "batch", 1: "total"}, {0: "batch", 1: "new"}]
    axes += [{0: "batch", 2: "past"}] * len(ends)
    example = [torch.ones(2, length, dtype=torch.int64) for length in (3, 8, 3)]
    example.append([torch.zeros(2, SHARED, 5, WIDTH) for _ in ends])
    if dynamo:
        pytest.importorskip("onnxscript")
        keywords = {"dynamic_shapes": [*axes[:3], axes[3:]]}
    else:
        keywords = {"dynamic_axes": dict(zip(inputs, axes, strict=True))}
    keywords |= {"input_names": inputs, "output_names": ["logits", *(f"present.{x}" for x in ends)]}
    torch.onnx.export(WithCache().eval(), tuple(example), path, dynamo=dynamo, **keywords)
    return path
