"""Small seeded decoders, as ONNX Runtime GenAI's builder and torch's exporters write them."""

from collections import Counter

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


def kernel_counts(steps):
    return Counter(type(launch.kernel).__name__ for launch in launches_in(steps))


def updated_in_place(steps):
    return sum(isinstance(step, Extend) for step in steps)
