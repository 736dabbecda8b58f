"""Seeded mutations of bytes, text and protobuf messages. $FUZZ_SCALE lengthens every search."""

import os
import random
from contextlib import suppress

import graphsink
from graphsink import passes
from graphsink.backends.selection import backend_for
from graphsink.build import pipeline
from graphsink.options import Options
from graphsink.schedule import schedule

SCALE = int(os.environ.get("FUZZ_SCALE", 1))
NUMBERS = [0, 1, 2, 3, 5, 7, 64, -1, -2, -9, 2**31 - 1, -(2**31), 2**40, 2**63 - 1, -(2**63)]
WORDS = [
    *[
        "-1",
        "0",
        "1e9",
        "nan",
        "~",
        ",",
        ";",
        ":",
        "::",
        "=",
        "{",
        "}",
        "[",
        "]",
        '"',
        "'",
        "#",
        "//",
        "\\",
        "²",
        "٣",
        "\uff0c",
        "\x00",
        "\ufeff",
    ],
    " ",
    "\n",
    "9" * 5000,
]


def generate(source, **keywords):
    """Every stage but the C compiler."""
    module, options = pipeline.read(source, Options.parse(keywords))
    module = module.transformed(lambda graph: passes.optimize(graph, options))
    backend = backend_for(options.target)
    backend.generate(schedule(module, options, backend.machine), options, {})


def survives(attempt, mutate, original, count):
    """Each mutant gives a result or one of our errors. Some must do each."""
    outcomes = set()
    attempt(original)
    for seed in range(count * SCALE):
        mutant = mutate(original, random.Random(seed))
        try:
            attempt(mutant)
            outcomes.add("result")
        except graphsink.Error:
            outcomes.add("error")
        except Exception as error:
            error.add_note(f"seed {seed}: {str(mutant)[:3000]}")
            raise
    assert outcomes == {"result", "error"}


def mutated_text(text, chance):
    for _ in range(chance.randint(1, 3)):
        start = chance.randint(0, len(text))
        end, other = start + chance.choice([0, 0, 1, 2, 9]), chance.randint(0, len(text))
        piece = chance.choice(["", text[other : other + 6], *chance.choices(WORDS, k=2)])
        text = text[:start] + piece + text[end:]
    return text


def mutated_message(message, chance):
    """Changes, drops or repeats one or two fields, at any depth."""
    mutant = type(message).FromString(message.SerializeToString())
    for _ in range(chance.randint(1, 2)):
        places = list(_places(mutant))
        owner, field, value = chance.choice(places)
        kin = [x for _, other, item in places if other.type == field.type for x in _items(item)]
        with suppress(ValueError, TypeError):  # protobuf itself refuses some values
            _change(owner, field, value, kin, chance)
    return mutant


def _items(value):
    if hasattr(value, "keys"):
        return [value[key] for key in sorted(value)]
    return list(value) if hasattr(value, "extend") else [value]


def _places(message):
    for field, value in message.ListFields():
        yield message, field, value
        for item in _items(value) if field.message_type else ():
            yield from _places(item) if hasattr(item, "ListFields") else ()


def _change(owner, field, value, kin, chance):
    new = chance.choice(kin)
    if isinstance(new, int | float):
        new = chance.choice([new, *NUMBERS])
    if hasattr(value, "keys"):
        del value[chance.choice(sorted(value))]
    elif hasattr(value, "extend"):
        at, action = chance.randrange(len(value)), chance.random()
        if action < 0.25:
            del value[at]
        elif action < 0.5 or field.message_type:
            value.append(value[at])
        else:
            value[at] = new
    elif field.message_type or chance.random() < 0.15:
        owner.ClearField(field.name)
    else:
        setattr(owner, field.name, new)
