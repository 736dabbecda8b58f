"""The operator that carries `npu_wait_tensor` through torch's tracers and into `.pt2` files."""

import torch

_LIBRARY = torch.library.Library("graphsink", "DEF")
_LIBRARY.define("wait_tensor(Tensor x, Tensor dependency) -> ()")
_LIBRARY.impl("wait_tensor", lambda x, dependency: None, "CompositeExplicitAutograd")
_LIBRARY.impl("wait_tensor", torch.library.fallthrough_kernel, "Autograd")

WAIT = torch.ops.graphsink.wait_tensor.default
torch.fx.node.has_side_effect(WAIT)  # it has no result, and must not count as dead
