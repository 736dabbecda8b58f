import numpy as np
import pytest
from support import assert_close, check, model, node, run_compiled

POOL = {
    "pool_int64s": [1, 2, 1, 2, 2, 2, 0, 1, 2],
    "ngram_counts": [0, 2, 6],
    "min_gram_length": 1,
    "max_gram_length": 3,
    "max_skip_count": 2,
    "weights": [0.5, 2.0, 3.0, 5.0, 7.0],
}


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
def test_n_grams_in_texts_of_any_length(mode):
    generator = np.random.default_rng(0)
    feeds = [{"x": generator.integers(0, 3, (2, length))} for length in (1, 4, 30)]
    nodes = [node("TfIdfVectorizer", "x", mode=mode, ngram_indexes=range(5), **POOL)]
    check(model(nodes, feeds[0], shapes={"x": [2, "length"]}), *feeds)


def test_weights_follow_the_pool_and_not_the_output():
    feeds = {"x": np.int32([1, 2, 2])}
    nodes = [node("TfIdfVectorizer", "x", mode="TFIDF", ngram_indexes=[5, 3, 2, 1, 0], **POOL)]
    assert_close(run_compiled(model(nodes, feeds), feeds), {"y": np.float32([0, 5, 6, 4, 0, 0.5])})


def test_a_large_pool_of_any_integers():
    generator = np.random.default_rng(0)
    words = np.append(generator.integers(-(2**63), 2**63, 60), range(-20, 20))
    pairs = generator.permutation([(a, b) for a in words for b in words])[:3000]
    attributes = {
        "pool_int64s": [*words[::2].tolist(), *pairs.ravel().tolist()],
        "ngram_counts": [0, 50],
        "ngram_indexes": generator.permutation(3100)[:3050].tolist(),
        "min_gram_length": 1,
        "max_gram_length": 2,
        "max_skip_count": 1,
    }
    feeds = {"x": generator.choice(words, (3, 5000))}
    check(model([node("TfIdfVectorizer", "x", mode="TF", **attributes)], feeds), feeds)


def test_n_grams_that_repeat_in_the_pool_or_share_an_output():
    feeds = {"x": np.int64([1, 2, 2, 3])}
    pool = POOL | {"pool_int64s": [2, 1, 2, 3], "ngram_counts": [0, 4], "weights": None}
    nodes = [node("TfIdfVectorizer", "x", mode="TF", ngram_indexes=[0, 1, 2, 1], **pool)]
    assert_close(run_compiled(model(nodes, feeds), feeds), {"y": np.float32([2, 2, 2])})
