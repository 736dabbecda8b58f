"""The description of a machine, from which the schedule makes its estimates."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Machine:
    """A back end supplies this. Rates and the cache are those of one thread."""

    threads: int
    most_threads: int  # a SuperKernel with fewer slices would leave some of them idle
    lanes: int  # results that a vector holds
    operations_per_cycle: int  # elementwise ones, over all lanes
    products_per_cycle: int
    cache_bytes: int
    near_bytes_per_cycle: int  # from that cache
    far_bytes_per_cycle: int  # from beyond it
    launch_cycles: int
    barrier_cycles: int  # over all threads, with the wait for the slowest
    event_cycles: int  # for a task to wait for another stream
