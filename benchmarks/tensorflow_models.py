"""Freezes one model with real TensorFlow: python -P tensorflow_models.py NAME FOLDER.

It runs in TensorFlow's own environment, so it imports nothing of this project. Weights are seeded,
and set so that activations stay near unit scale: a model whose signal dies would match anything.
"""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

random = np.random.default_rng(0)


def _randomise(model: keras.Model) -> None:
    """Keras starts these at exactly 0 or 1, which would hide a lost or misplaced operand."""
    for weight in model.weights:
        if (centre := {"gamma": 1, "beta": 0.5, "bias": 0}.get(weight.name)) is not None:
            weight.assign(random.normal(centre, 0.1, weight.shape))


def application(name: str):
    model = getattr(keras.applications, name)(weights=None, classifier_activation=None)
    _randomise(model)
    rescales = any("rescaling" in x.name or "prestem" in x.name for x in model.layers)
    shape = (6, *(size or 224 for size in model.input_shape[1:]))
    images = random.uniform(*((0, 255) if rescales else (-1, 1)), shape).astype(np.float32)
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images[2:], training=True)  # sets the moving statistics

    def forward(images):
        return {"logits": model(images, training=False)}

    return forward, {"images": images[:2]}, 1


def bert(layers=12, width=768, heads=12, words=30522):
    """BERT-base from Keras's layers, with an open batch and an open length."""
    ids, types, mask = (keras.Input((None,), dtype="int32") for _ in range(3))
    unit = keras.initializers.RandomNormal(stddev=1.0)
    x = sum(
        keras.layers.Embedding(count, width, embeddings_initializer=unit)(index)
        for count, index in ((words, ids), (2, types), (512, keras.ops.cumsum(mask, 1)))
    )
    x = keras.layers.LayerNormalization(epsilon=1e-12)(x)
    visible = keras.ops.expand_dims(keras.ops.cast(mask, "bool"), 1)
    for _ in range(layers):
        attention = keras.layers.MultiHeadAttention(heads, width // heads)
        x = keras.layers.LayerNormalization(epsilon=1e-12)(
            x + attention(x, x, attention_mask=visible)
        )
        inner = keras.layers.Dense(4 * width, activation="gelu")(x)
        x = keras.layers.LayerNormalization(epsilon=1e-12)(x + keras.layers.Dense(width)(inner))
    pooled = keras.layers.Dense(width, activation="tanh")(x[:, 0])
    model = keras.Model([ids, types, mask], {"sequence": x, "pooled": pooled})
    _randomise(model)
    positions = np.arange(128)
    feeds = {
        "input_ids": random.integers(0, words, (2, 128)),
        "token_type_ids": positions >= np.array([[40], [64]]),
        "attention_mask": positions < np.array([[128], [90]]),
    }

    def forward(*tensors):
        return model(list(tensors), training=False)

    return forward, {name: array.astype(np.int32) for name, array in feeds.items()}, 2


def main(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    forward, feeds, open_dims = bert() if name == "BERT" else application(name)
    signature = [
        tf.TensorSpec([None] * open_dims + list(array.shape[open_dims:]), array.dtype, key)
        for key, array in feeds.items()
    ]
    frozen = convert_variables_to_constants_v2(
        tf.function(forward).get_concrete_function(*signature)
    )
    results = frozen(*map(tf.constant, feeds.values()))
    outputs = {y.op.name: array.numpy() for y, array in zip(frozen.outputs, results, strict=True)}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pb").write_bytes(frozen.graph.as_graph_def().SerializeToString())
    (folder / "version").write_text(tf.__version__)
    np.savez(folder / "inputs.npz", **feeds)
    np.savez(folder / "outputs.part.npz", **outputs)
    (folder / "outputs.part.npz").rename(folder / "outputs.npz")  # marks the folder as complete


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
