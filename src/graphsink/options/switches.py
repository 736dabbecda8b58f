"""The optimisations that can be switched by name, and the readers of such switches."""

import json
import os
from collections.abc import Mapping
from typing import Any

from graphsink.options import settings

Switches = Mapping[str, bool]

# Our names, each with those of GE's passes that do the same job.
GROUPS: dict[str, dict[str, tuple[str, ...]]] = {
    "GraphFusion": {
        "merge_reshapes": (),
        "merge_transposes": (),
        "merge_casts": ("CastCastFusionPass",),
        "broadcast_last": (),
        "drop_identity": (),
        "settle_where": (),
        "multiply_by_reciprocal": ("RealDiv2MulsFusionPass",),
        "expand_power": ("Pow2SquareFusionPass",),
        "layer_norm": ("LayerNormFusionPass", "LayerNormONNXFusionPass"),
        "gelu": ("GeluFusionPass", "GeluONNXFusionPass"),
        "attention": (),
        "skip_masked_keys": (),
        "unsigned_codes": (),
        "integer_products": (),
        "look_up_codes": (),
        "sink_through_many": (),
        "sink_through_one": (),
        "sink_through_reshape": ("ReshapeTransposeFusionPass", "TransposeReshapeFusionPass"),
        "place_padding": ("PadConv2dFusionPass",),
        "scale_weights": ("ConvBatchnormFusionPass",),
        "merge_biases": (),
        "unstack_weights": (),
        "merge_scales": (),
        "keep_codes": (),
        "winograd": (),
    },
    "UBFusion": {
        "loop_fusion": ("AutomaticUbFusion", "TbeEltwiseFusionPass"),
        "conv_epilogue": ("TbeConvCommonRules0FusionPass",),
        "matmul_epilogue": (
            "ATbeMatmulElemwiseFusionPass",
            "MatMulBiasAddFusionPass",
            "TbeBatchMatmulElementWiseFusionPass",
            "TbeMatmulElemwiseFusionPass",
        ),
        "super_kernels": (),
    },
}
OWN_NAMES = {
    name: own
    for group in GROUPS.values()
    for own, aliases in group.items()
    for name in (own, *aliases)
}
_JSON_EXAMPLE = '{"Switch": {"GraphFusion": {"ALL": "off", "gelu": "on"}, "UBFusion": {}}}'


def resolved(switches: Switches) -> Switches:
    """Under graphsink's own names. A name overrides ALL; if two aliases clash, off wins."""
    states: dict[str, bool] = {}
    for name, on in switches.items():
        if own := OWN_NAMES.get(name):
            states[own] = on and states.get(own, True)
    wide = {
        own: switches[key]
        for title, group in GROUPS.items()
        for key in ("ALL", f"{title}/ALL")
        for own in group
        if key in switches
    }
    return wide | states


def unknown(switches: Switches) -> list[str]:
    known = {*OWN_NAMES, "ALL", *(f"{title}/ALL" for title in GROUPS)}
    return [name for name in switches if name not in known]


def _add(switches: dict[str, bool], name: str, state: Any) -> None:
    name, state = name.strip(), state.strip().lower() if isinstance(state, str) else state
    if not name or not (isinstance(state, bool) or state in ("on", "off")):
        raise ValueError(f"'{name[:80]}' needs a name, a colon, and on or off")
    if switches.setdefault(name, state in ("on", True)) != (state in ("on", True)):
        raise ValueError(f"'{name[:80]}' is both on and off")


def switch_list(value: Any) -> Switches:
    """`PassA:on;PassB:off`, or a dict."""
    switches: dict[str, bool] = {}
    if isinstance(value, str):
        for item in filter(str.strip, value.split(";")):
            _add(switches, *item.partition(":")[::2])
    else:
        for name, state in dict(value).items():
            _add(switches, str(name), state)
    return switches


def switch_file(path: Any) -> Switches:
    """Lines of `PassName:off`, or GE's JSON."""
    text, switches = settings.read_text(path), dict[str, bool]()
    if text.lstrip().startswith("{"):
        return _from_json(os.fsdecode(path), text)
    for place, line in settings.lines(path, text):
        try:
            _add(switches, *line.partition(":")[::2])
        except ValueError as error:
            raise settings.refusal(place, str(error), "ConvBatchnormFusionPass:off") from None
    return switches


def _from_json(name: str, text: str) -> Switches:
    switches: dict[str, bool] = {}
    try:
        groups = json.loads(text).get("Switch")
        if not isinstance(groups, dict):
            raise ValueError('there is no object "Switch"')
        for title, group in groups.items():
            if title not in GROUPS or not isinstance(group, dict):
                raise ValueError(f"'{title[:80]}' is not an object named GraphFusion or UBFusion")
            for key, state in group.items():
                _add(switches, f"{title}/ALL" if key.strip() == "ALL" else key, state)
    except json.JSONDecodeError as error:
        raise settings.refusal(f"{name}, line {error.lineno}", error.msg, _JSON_EXAMPLE) from None
    except (ValueError, RecursionError) as error:
        raise settings.refusal(name, str(error), _JSON_EXAMPLE) from None
    return switches
