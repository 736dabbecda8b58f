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
