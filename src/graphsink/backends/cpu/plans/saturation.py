"""Finds the weights on which x86's pairwise multiplication of bytes could saturate.

Without VNNI, vpmaddubsw adds neighbouring products in 16 bits. Whether that can overflow follows
from the two weights alone, since an activation is at most 255.
"""

from typing import NamedTuple

import numpy as np

from graphsink.ir import Array

LARGEST_SAFE_PAIR = 32767 // 255  # the sum of two weights of one sign; others never pass it


class Saturation(NamedTuple):
    """The vectors of words in which some pair could saturate, as flags and as sparse rows."""

    flags: Array  # [group, vector, run, step]
    starts: Array  # of each run's part of `steps`, and the end of the last
    steps: Array

    @classmethod
    def of(cls, weights: Array, lanes: int, run_steps: int) -> "Saturation":
        """For int8 [groups, depth, columns], whose depth is read in runs of `run_steps` words."""
        pairs = weights[:, ::2].astype(np.int16) + weights[:, 1::2]
        beyond = np.abs(pairs, out=pairs) > LARGEST_SAFE_PAIR
        firsts = np.arange(0, weights.shape[-1], lanes)
        flags = np.logical_or.reduceat(beyond[:, ::2] | beyond[:, 1::2], firsts, axis=-1)
        flags = flags.swapaxes(1, 2).reshape(len(weights), len(firsts), -1, run_steps)
        starts = np.append(0, flags.sum(-1).cumsum()).astype(np.int32)
        return cls(flags.astype(np.uint8), starts, np.nonzero(flags)[-1].astype(np.uint16))
