"""Compiles MiniLM and ranks sentences by their similarity to a question. `make demo` runs this."""

import statistics
import time
import timeit

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import graphsink

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
QUESTION = "How can I make my neural network run faster?"
SENTENCES = [
    "The bakery opens at seven on weekdays.",
    "Compiling a deep learning model speeds up inference.",
    "Cheetahs are the fastest runners on land.",
    "Neural networks learn from examples.",
    "It rained all through the night.",
]


def tokenize(texts):
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding()  # to the longest text
    encodings = tokenizer.encode_batch(texts)
    return {
        "input_ids": np.array([e.ids for e in encodings], np.int64),
        "attention_mask": np.array([e.attention_mask for e in encodings], np.int64),
        "token_type_ids": np.array([e.type_ids for e in encodings], np.int64),
    }


def embed(model, feeds):
    """One unit vector for each text: the direction of the mean of its tokens."""
    tokens = model.run(feeds)["last_hidden_state"]
    vectors = (tokens * feeds["attention_mask"][..., None]).sum(axis=1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def main():
    path = hf_hub_download(REPOSITORY, "onnx/model.onnx")
    feeds = tokenize([QUESTION, *SENTENCES])

    start = time.perf_counter()
    model = graphsink.compile(path, input_shape={name: x.shape for name, x in feeds.items()})
    print(f"Compiled {REPOSITORY} in {time.perf_counter() - start:.1f} s\n")

    question, *sentences = embed(model, feeds)
    print(QUESTION)
    for score, sentence in sorted(zip(sentences @ question, SENTENCES, strict=True), reverse=True):
        print(f"  {score:5.2f}  {sentence}")

    median = statistics.median(timeit.repeat(lambda: model.run(feeds), number=1, repeat=50))
    texts, length = feeds["input_ids"].shape
    print(f"\n{texts} texts of {length} tokens: {median * 1e3:.1f} ms on {model.threads} threads")


if __name__ == "__main__":
    main()
