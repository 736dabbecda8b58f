"""The process that holds one decoder in one engine. All are fed the same tokens, and sample none.

An engine has `feed`, which appends tokens, `keep`, which cuts them back, and the last `logits`.
"""

import ctypes
import time

import numpy as np

from benchmarks.worker import serve

GRAPHSINK, GENAI, LLAMA = "graphsink", "GenAI", "llama.cpp"
STEPS = 32  # the most that a round generates before it goes back to the prompt's end
FEWEST_STEPS = 4


class Graphsink:
    """What `graphsink generate` runs."""

    def __init__(self, path: str, threads: int, capacity: int, **options):
        from graphsink import text
        from graphsink.text._decoder import Context

        decoder = text.load(path, threads=threads, **options)._decoder
        self._context, self.summary = Context(decoder), decoder.model.summary

    def feed(self, tokens: list[int]) -> None:
        self._logits = self._context.extend(tokens)

    def keep(self, count: int) -> None:
        assert self._context.rewind([*self._context._tokens[:count], 0]) == count

    def logits(self) -> np.ndarray:
        return self._logits


class GenAi:
    def __init__(self, path: str, threads: int, capacity: int):
        import onnxruntime_genai as genai

        config = genai.Config(path)
        session = f'{{"session_options": {{"intra_op_num_threads": {threads}}}}}'
        config.overlay(f'{{"model": {{"decoder": {session}}}}}')
        self._model = genai.Model(config)
        settings = genai.GeneratorParams(self._model)
        settings.set_search_options(max_length=capacity, past_present_share_buffer=True)
        self._generator = genai.Generator(self._model, settings)

    def feed(self, tokens: list[int]) -> None:
        self._generator.append_tokens(np.array(tokens, np.int32))

    def keep(self, count: int) -> None:
        self._generator.rewind_to(count)

    def logits(self) -> np.ndarray:
        return self._generator.get_logits().ravel()


class Llama:
    """Through its C interface, since the Python class copies logits. The cache is float16."""

    def __init__(self, path: str, threads: int, capacity: int, flash_attention: int, batch: int):
        import llama_cpp

        self._c = c = llama_cpp
        c.llama_backend_init()
        model = c.llama_model_load_from_file(path.encode(), c.llama_model_default_params())
        settings = c.llama_context_default_params()
        settings.n_ctx = settings.n_batch = capacity
        settings.n_threads = settings.n_threads_batch = threads
        settings.n_ubatch, settings.flash_attn_type = batch, flash_attention
        self._context = c.llama_init_from_model(model, settings)
        self._vocabulary = c.llama_vocab_n_tokens(c.llama_model_get_vocab(model))

    def feed(self, tokens: list[int]) -> None:
        array = (ctypes.c_int32 * len(tokens))(*tokens)
        if self._c.llama_decode(self._context, self._c.llama_batch_get_one(array, len(tokens))):
            raise RuntimeError("llama_decode failed")

    def keep(self, count: int) -> None:
        assert self._c.llama_memory_seq_rm(self._c.llama_get_memory(self._context), 0, count, -1)

    def logits(self) -> np.ndarray:
        address = self._c.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(address, (self._vocabulary,))


ENGINES = {GRAPHSINK: Graphsink, GENAI: GenAi, LLAMA: Llama}


def load(name: str, path: str, threads: int, capacity: int, settings: dict) -> dict:
    engine = ENGINES[name](path, threads, capacity, **settings)

    def timed(tokens: list[int]) -> float:
        start = time.perf_counter()
        engine.feed(tokens)
        return time.perf_counter() - start

    def prompt(tokens: list[int]) -> float:
        engine.keep(0)
        return timed(tokens)

    def generate(context: int, tokens: list[int], seconds: float) -> float:
        """The mean time of a token. The prompt stays in the cache for the next round."""
        times = []
        while sum(times) < seconds:
            engine.keep(context)
            engine.feed(tokens[:1])  # wakes the threads, and refills the CPU's caches
            for token in tokens[1:STEPS]:
                times.append(timed([token]))
                if sum(times) >= seconds and len(times) >= FEWEST_STEPS:
                    break
        return float(np.mean(times))

    return {
        "prompt": prompt,
        "feed": timed,
        "generate": generate,
        "logits": lambda: engine.logits().tolist(),
        "weight_bytes": lambda: engine.summary()["weight_bytes"],
    }


if __name__ == "__main__":
    serve(load)
