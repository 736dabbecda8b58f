"""Replies and chats, against ONNX Runtime without a cache."""

import numpy as np
import onnx
import pytest
from support import node, run_onnxruntime
from tiny_language_model import (
    CONTEXT,
    END,
    VOCABULARY,
    byte_tokenizer,
    decoder,
    feeds_for,
    greedy,
    write_folder,
    write_json,
)
from tokenizers import processors

import graphsink
from graphsink import text
from graphsink.text import _decoder

TOKENIZER = byte_tokenizer()


def rendered(messages):
    return "".join(f"<s>{x['role']}:{x['content']}</s>" for x in messages) + "<s>assistant:"


def favouring(characters):
    """A bias that leaves only these, whose text gives the same tokens again."""
    bias = np.full(VOCABULARY, -100.0)
    bias[TOKENIZER.encode(characters).ids] = 0
    return bias


@pytest.mark.parametrize("piece", [512, 5, 1])
def test_greedy_tokens_do_not_depend_on_the_pieces_of_the_prompt(folder, monkeypatch, piece):
    monkeypatch.setattr(_decoder, "PIECE", piece)
    reply = text.load(folder).generate("Où ça?", system="Be brief.", max_tokens=20)
    pieces = list(reply)
    want = greedy("<s>system:Be brief.</s><s>user:Où ça?</s><s>assistant:", 20)
    assert (reply.tokens, reply.stop_reason) == (want, "max_tokens")
    assert "".join(pieces) == reply.text == TOKENIZER.decode(want) and all(pieces)
    assert reply.prompt_rate > 0 and reply.generation_rate > 0


def branching(value, condition, otherwise):
    """The decoder with an If, which gives `value` as it was only if `condition` holds."""
    proto, result = decoder(), [onnx.helper.make_tensor_value_info("chosen", 1, None)]
    nodes = list(proto.graph.node)
    at = next(i for i, each in enumerate(nodes) if each.output == [value])
    nodes[at].output[0] = "plain"
    branches = {
        f"{name}_branch": onnx.helper.make_graph([only], name, [], result)
        for name, only in (("then", node("Identity", "plain", "chosen")), ("else", otherwise))
    }
    nodes[at + 1 : at + 1] = [*condition, node("If", "condition", value, **branches)]
    del proto.graph.node[:]
    proto.graph.node.extend(nodes)
    return proto


def test_a_model_that_branches_on_the_length_gets_its_prompt_whole(folder, monkeypatch):
    monkeypatch.setattr(_decoder, "PIECE", 2)
    long = [node("Size", "attention_mask", "size"), node("Greater", "size two", "condition")]
    write_folder(folder, proto=branching("key", long, node("Neg", "plain", "chosen")))
    for _ in "built", "cached":
        (reply := text.load(folder).generate("Hey", raw=True, max_tokens=20)).read()
        assert reply.tokens == greedy("Hey", 20)


def test_a_merged_decoder_has_a_mask_only_without_a_past(folder):
    first = [node("Not", "use_cache_branch", "condition")]
    proto = branching("masked", first, node("Identity", "scores", "chosen"))
    proto.graph.input.append(onnx.helper.make_tensor_value_info("use_cache_branch", 9, [1]))
    # With one layer, only the last position counts. So let it depend on all the others.
    next(each for each in proto.graph.node if each.output == ["remembered"]).CopyFrom(
        node("CumSum", "read axis", "remembered")
    )
    context = _decoder.Context(text.load(write_folder(folder, proto=proto))._decoder)
    feeds = feeds_for([5, 6, 7]) | {"use_cache_branch": np.array([False])}
    want = run_onnxruntime(proto, feeds)
    np.testing.assert_allclose(context.extend([5, 6, 7]), want["logits"][0, -1], atol=1e-4)
    for position, token in enumerate([8, 9], 3):
        feeds = {"input_ids": np.array([[token]]), "position_ids": np.array([[position]])}
        feeds["attention_mask"] = np.ones((1, position + 1), np.int64)
        feeds |= {
            "past_key_values.0.key": want["present.0.key"],
            "use_cache_branch": np.ones(1, "?"),
        }
        want = run_onnxruntime(proto, feeds)
    np.testing.assert_allclose(context.extend([8, 9]), want["logits"][0, -1], atol=1e-4)


def test_only_a_raw_prompt_gets_the_tokenizers_special_tokens_and_none_is_cut(folder):
    tokenizer = byte_tokenizer()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", None, [("<s>", 256)])
    tokenizer.enable_truncation(3)
    tokenizer.enable_padding(length=50)
    tokenizer.save(str(folder / "tokenizer.json"))
    model = text.load(folder)
    for raw, prompt in (True, "<s>Hello"), (False, "<s>user:Hello</s><s>assistant:"):
        (reply := model.generate("Hello", raw=raw, max_tokens=8)).read()
        assert reply.tokens == greedy(prompt, 8)
        assert reply.prompt_tokens == len(TOKENIZER.encode(prompt))


def test_an_end_token_stops_it_and_is_not_shown(folder):
    want = greedy("Hello", 12)
    write_json(folder / "generation_config.json", eos_token_id=[END, want[6]])
    want = want[: want.index(want[6]) + 1]
    reply = text.load(folder).generate("Hello", raw=True)
    assert reply.read() == TOKENIZER.decode(want[:-1])
    assert (reply.tokens, reply.stop_reason) == (want, "end")


def test_the_context_length_limits_the_prompt_and_the_reply(folder):
    model = text.load(folder)
    for length, count in (CONTEXT - 3, 4), (CONTEXT, 1):
        (reply := model.generate("a" * length, raw=True)).read()
        assert (reply.tokens, reply.stop_reason) == (greedy("a" * length, count), "context_length")
    with pytest.raises(graphsink.InputError, match="has 201 tokens, but the context length is 200"):
        model.generate("a" * (CONTEXT + 1), raw=True)


def test_a_seed_repeats_a_reply(folder):
    model = text.load(folder)
    samplings = [text.Sampling(seed=seed, top_k=50, top_p=0.95) for seed in (0, 0, 1)]
    a, b, c = (model.generate("Hi", sampling=x, max_tokens=30).read() for x in samplings)
    assert a == b != c


@pytest.mark.parametrize("memory", [None, "window", "recurrent"])
@pytest.mark.parametrize("rewrites", [False, True])
def test_a_chat_reuses_what_its_state_allows(folder, memory, rewrites):
    """Some templates rewrite earlier answers, for instance to drop the reasoning."""
    bias = favouring("abcdefghijklmnopqrstuvwxyz")
    write_folder(folder, proto=decoder(memory, bias=bias))
    content = "x.content | upper if x.role == 'assistant' else x.content"
    (folder / "chat_template.jinja").write_text(
        "{% for x in messages %}<s>{{ x.role }}:{{ CONTENT }}</s>{% endfor %}<s>assistant:".replace(
            "CONTENT", content if rewrites else "x.content"
        )
    )
    chat, messages, reusable = text.load(folder).chat(), [], 0
    for turn in "One", "Two", "Three":
        messages.append({"role": "user", "content": turn})
        answer = (reply := chat.send(turn, max_tokens=10)).read()
        assert reply.tokens == greedy(rendered(messages), 10, memory, bias=bias)
        assert reply.reused_tokens == reusable
        messages.append({"role": "assistant", "content": answer.upper() if rewrites else answer})
        reusable = (0 if memory else reply.prompt_tokens) if rewrites else reply.prompt_tokens + 9


def test_a_chat_outlives_an_unfinished_reply_and_a_refused_turn(folder):
    chat = text.load(folder).chat(system="S")
    first = chat.send("One")
    start = next(first) + next(first)
    with pytest.raises(graphsink.InputError, match="context length"):
        chat.send("a" * CONTEXT)
    second = chat.send("Two", max_tokens=6)
    assert first.read() == start
    answer = second.read()
    assert [x["content"] for x in chat.messages] == ["S", "One", start, "Two", answer]
    assert second.tokens == greedy(rendered(chat.messages[:-1]), 6)


def test_an_interrupt_just_after_a_run_does_not_spoil_the_chat(folder, monkeypatch):
    chat, run = text.load(folder).chat(), graphsink.Model.run
    chat.send("One", max_tokens=3).read()

    def interrupted(*arguments, **keywords):
        run(*arguments, **keywords)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(graphsink.Model, "run", interrupted)
        chat.send("Two").read()
    (reply := chat.send("Three", max_tokens=6)).read()
    assert reply.tokens == greedy(rendered(chat.messages[:-1]), 6)


@pytest.mark.parametrize(
    "keywords, error, message",
    [
        ({"prompt": "", "raw": True}, graphsink.InputError, "the prompt is empty"),
        ({"prompt": b"Hi"}, graphsink.InputError, "must be a str, not bytes"),
        ({"prompt": "\udce9"}, graphsink.InputError, "not valid text"),
        ({"max_tokens": 0}, graphsink.OptionError, "max_tokens must be a count"),
        ({"sampling": {"seed": 1}}, graphsink.OptionError, "must be a Sampling"),
        ({"raw": True, "system": "S"}, graphsink.OptionError, "no system message"),
    ],
)
def test_bad_arguments_are_refused_at_once(folder, keywords, error, message):
    with pytest.raises(error, match=message):
        text.load(folder).generate(**{"prompt": "Hi"} | keywords)


def test_an_input_that_it_cannot_feed_is_refused_before_the_build(folder, cache):
    (proto := decoder()).graph.input.append(onnx.helper.make_tensor_value_info("image", 1, [1]))
    with pytest.raises(graphsink.UnsupportedError, match="nothing to feed to input 'image'"):
        text.load(write_folder(folder, proto=proto))
    assert not list(cache.rglob("*.om"))
