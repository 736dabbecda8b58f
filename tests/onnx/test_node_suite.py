"""ONNX's own node cases, judged by ONNX's own comparison, and the table that reports them.

Run this file as a script to rewrite the table in docs/operators.md.
"""

import math
import re
import tomllib
import warnings
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

import numpy as np
import onnx.backend.test
import pytest
from onnx import compose, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

import graphsink
from graphsink import onnx_backend
from graphsink.frontends.onnx import OLDEST_OPSET, registry, schemas

EXCEPTIONS = tomllib.loads(Path(__file__).with_name("node_suite.toml").read_text())
PAGE = Path(__file__).parents[2] / "docs" / "operators.md"
MARKER = "<!-- The rest is written by `python tests/onnx/test_node_suite.py`. -->\n"
SHARES = 32  # making the cases takes seconds, so collection does not list them
QUICK_SHARES = 8
CASES_IN_A_BUILD = 12


@cache
def cases():
    np.random.seed(0)  # some cases draw their inputs from the global generator
    with warnings.catch_warnings(action="ignore"):
        found = {case.name.removeprefix("test_"): case for case in load_model_tests(kind="node")}
    return dict(sorted(found.items()))


@cache
def runner():
    return onnx.backend.test.BackendTest(onnx_backend).test_cases["OnnxBackendNodeModelTest"]()


def matching(group):
    return [name for name in cases() if any(fnmatchcase(name, p) for p in group["cases"])]


@cache
def expected():
    """The outcome and a pattern for the message, for each case that does not pass."""
    return {
        name: (outcome, group["message"])
        for outcome, groups in EXCEPTIONS.items()
        for group in groups
        for name in matching(group)
    }


def outcome_of(name):
    try:
        getattr(runner(), f"test_{name}_cpu")()
    except graphsink.UnsupportedError as error:
        return "refused", str(error)
    except AssertionError as error:
        return "differs", str(error)
    except Exception as error:
        return "incomparable" if "Unable to compare" in str(error) else "crashes", repr(error)
    return "passes", ""


def can_share_a_build(name):
    """Other inputs than fixed tensors would change how the back end specialises the whole model."""
    model = cases()[name].model
    types = [x.type.tensor_type for x in model.graph.input]
    fixed = all(
        t.HasField("shape") and all(d.HasField("dim_value") for d in t.shape.dim) for t in types
    )
    return fixed and name not in expected()


@cache
def batches():
    """Neighbouring cases go to different batches, so that a few batches are a wide sample."""
    found, by_opsets = [], defaultdict(list)
    for name, case in cases().items():
        if can_share_a_build(name):
            by_opsets[str(case.model.opset_import)].append(name)
        else:
            found.append([name])
    for names in by_opsets.values():
        count = math.ceil(len(names) / CASES_IN_A_BUILD)
        found += [names[k::count] for k in range(count)]
    return found


def arrays(items):
    return [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in items]


def wrong_in_one_build(names):
    """Runs the cases side by side in one model."""
    graph, feeds = onnx.GraphProto(), []
    for name in names:
        ((inputs, _),) = cases()[name].data_sets
        graph.MergeFrom(compose.add_prefix_graph(cases()[name].model.graph, f"{name}/"))
        feeds += arrays(inputs)
    model = helper.make_model(graph, opset_imports=cases()[names[0]].model.opset_import)
    try:
        results = iter(onnx_backend.run_model(model, feeds))
    except Exception as error:
        yield f"the one build of {', '.join(names)} fails: {error!r}"
        return
    for name in names:
        case = cases()[name]
        got, want = [next(results) for _ in case.model.graph.output], arrays(case.data_sets[0][1])
        try:
            onnx.backend.test.BackendTest.assert_similar_outputs(want, got, case.rtol, case.atol)
        except AssertionError as error:
            yield f"{name}: differs in a build with other cases: {str(error)[:400]}"


def changed_alone(names):
    for name in names:
        outcome, message = outcome_of(name)
        recorded, pattern = expected().get(name, ("passes", ""))
        if outcome != recorded or not re.search(pattern, message):
            yield f"{name}: recorded as '{recorded}', but is '{outcome}': {message[:400]}"


@pytest.mark.parametrize(
    "share",
    [k if k < QUICK_SHARES else pytest.param(k, marks=pytest.mark.long) for k in range(SHARES)],
)
def test_outcomes_are_the_recorded_ones(share):
    changes = []
    for names in batches()[share::SHARES]:
        together = list(wrong_in_one_build(names)) if len(names) > 1 else []
        if together or len(names) == 1:  # running each alone finds the one that breaks a build
            changes += [*changed_alone(names), *together]
    assert not changes, "\n".join(changes)


def test_every_case_is_in_one_batch():
    assert sorted(name for names in batches() for name in names) == list(cases())


def test_sequences_match_item_by_item():
    """ONNX's runner does not count a sequence's items, and cannot compare scalar ones."""
    for case in cases().values():
        inputs, outputs = case.data_sets[0]
        if any(isinstance(y, list) for y in outputs) and "expanded" not in case.name:
            for got, want in zip(onnx_backend.run_model(case.model, inputs), outputs, strict=True):
                items = [np.asarray(item) for item in want]
                onnx.backend.test.BackendTest.assert_similar_outputs(
                    items, got, case.rtol, case.atol
                )


def test_every_recorded_pattern_names_a_case():
    patterns = [p for groups in EXCEPTIONS.values() for group in groups for p in group["cases"]]
    assert [p for p in patterns if not matching({"cases": [p]})] == []


def test_the_operator_table_is_current():
    written = PAGE.read_text().partition(MARKER)[2]
    assert written == report(), "run `python tests/onnx/test_node_suite.py`"


def report():
    counts = Counter(outcome for outcome, _ in expected().values())
    lines = [
        "\n## ONNX's node test suite\n",
        f"Of the {len(cases())} cases, {len(cases()) - len(expected())} pass, "
        f"{counts['refused']} are refused with an `UnsupportedError`, "
        f"{counts['differs']} give another answer,\n"
        f"and ONNX's runner cannot compare {counts['incomparable']}. "
        "The comparison and the tolerances are ONNX's own.\n",
        "| Cases | Number | Outcome | Reason |\n|---|---|---|---|",
    ]
    for outcome, groups in EXCEPTIONS.items():
        for group in groups:
            names = ", ".join(f"`{pattern}`" for pattern in group["cases"])
            lines.append(f"| {names} | {len(matching(group))} | {outcome} | {group['reason']} |")
    return "\n".join([*lines, *operator_table(), ""])


def operator_table():
    passed = defaultdict(list)
    for name in cases():
        nodes = cases()[name.partition("_expanded")[0]].model.graph.node
        for key in {(node.domain, node.op_type) for node in nodes}:
            passed[key].append(name not in expected())
    versions = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        versions[schema.domain, schema.name].append(schema)
    yield "\n## Operators\n"
    yield (
        "An operator runs from the opset shown up to the newest. A case counts for each operator "
        "that its\ngraph names, and so do its expanded forms.\n"
    )
    yield "| Operator | From opset | Cases that pass |\n|---|---|---|"
    missing = []
    for (domain, name), history in sorted(versions.items()):
        label, results = f"{domain}.{name}".lstrip("."), passed[domain, name]
        own = registry.versions(domain, name)
        defined = [schema.since_version for schema in history if schemas.has_body(schema)]
        if not own + defined:
            missing.append(label)
            continue
        first = min(schema.since_version for schema in history)
        since = max(min(own + defined), first, 1 if domain else OLDEST_OPSET)
        score = f"{sum(results)} of {len(results)}" if results else "no cases"
        yield f"| {label} | {since} | {score} |"
    yield f"\nNot supported: {', '.join(missing)}."


if __name__ == "__main__":
    PAGE.write_text(PAGE.read_text().partition(MARKER)[0] + MARKER + report())
