"""The structs of abi.h and bounds.h that a driver fills. Each field is one word."""

from collections import namedtuple

Program = namedtuple(
    "Program",
    "abi_version instruction_set input_count output_count inputs outputs gear_count gear_width "
    "gears kernel_count slot_count arena_bytes execute facts state_count states",
)
StateTensor = namedtuple("StateTensor", "axis moved start value")
StartDim = namedtuple("StartDim", "size input axis")
Port = namedtuple("Port", "name dtype item_bytes rank lowest highest")
Launch = namedtuple(
    "Launch", "kernel number tiles grain work scratch_bytes buffers sizes messages backward"
)
Task = namedtuple("Task", "launch wait_count waits")
Limits = namedtuple("Limits", "kernel sizes size_count scratch_bytes message buffer_count buffers")
Extent = namedtuple("Extent", "bytes writable")
