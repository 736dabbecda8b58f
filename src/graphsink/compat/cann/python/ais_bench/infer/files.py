"""Input files to batches, and batches to output files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphsink import FileError, InputError
from graphsink.runtime.npz import read_array
from graphsink.runtime.tensors import Array

from .interface import TensorDesc

Sample = tuple[Path, ...]  # a file for each input


def find_samples(listed: str, input_count: int) -> list[Sample]:
    """`listed` has a folder for each input, or the files of the first input, then the next's."""
    paths = [Path(item.strip()) for item in listed.split(",") if item.strip()]
    if missing := [path for path in paths if not path.exists()]:
        raise FileError(f"there is no file or folder '{missing[0]}'")
    if not paths or not input_count or len(paths) % input_count:
        raise InputError(f"--input has {len(paths)} entries, but the model {input_count} inputs")
    share = len(paths) // input_count
    columns = [
        [file for path in paths[start : start + share] for file in _files_in(path)]
        for start in range(0, len(paths), share)
    ]
    if len(set(map(len, columns))) > 1:
        counts = ", ".join(str(len(column)) for column in columns)
        raise InputError(f"the inputs have different numbers of files: {counts}")
    return list(zip(*columns, strict=True))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    visible = (file for file in path.iterdir() if not file.name.startswith("."))
    if files := sorted(file for file in visible if file.suffix.lower() in (".bin", ".npy")):
        return files
    raise FileError(f"the folder '{path}' has no .bin or .npy files")


def output_stems(samples: Sequence[Sample]) -> list[str]:
    """The first input's name up to its first dot, or more of it where results would collide."""
    names = [sample[0] for sample in samples]
    for stems in [path.name.split(".")[0] for path in names], [path.stem for path in names]:
        if len(set(stems)) == len(stems):
            return stems
    twice = next(stem for stem in stems if stems.count(stem) > 1)
    raise InputError(f"two input files are named '{twice}', so their results would share a file")


def read(path: Path, port: TensorDesc) -> Array:
    if path.suffix.lower() != ".npy":
        if path.stat().st_size % port.datatype.itemsize:
            raise InputError(f"'{path}' does not hold whole {port.datatype} values")
        return np.fromfile(path, port.datatype)
    array = read_array(str(path))
    if array.dtype.newbyteorder("=") != port.datatype:
        raise InputError(f"'{path}' is {array.dtype}, but input '{port.name}' is {port.datatype}")
    return array


def samples_per_run(path: Path, port: TensorDesc) -> int:
    size = read(path, port).nbytes
    if not size or port.realsize % size:
        message = f"'{path}' has {size} bytes, which do not divide the {port.realsize} of input"
        raise InputError(f"{message} '{port.name}'", hint="check the file's shape and dtype")
    return port.realsize // size


def joined(paths: Sequence[Path], port: TensorDesc, per_run: int) -> Array:
    """The files end to end. A last, short batch is filled up with zeros."""
    batch = np.zeros(port.realsize // port.datatype.itemsize, port.datatype)
    for path, part in zip(paths, np.array_split(batch, per_run), strict=False):
        if (array := read(path, port)).nbytes * per_run != port.realsize:
            message = f"'{path}' has {array.nbytes} bytes, but input '{port.name}' has"
            raise InputError(f"{message} {port.realsize} for {per_run} such files")
        part[:] = array.ravel()
    return batch


def parts(result: Array, count: int, axis: int) -> list[Array]:
    if count == 1:
        return [result]
    if axis >= result.ndim or result.shape[axis] % count:
        message = f"an output of shape {list(result.shape)} does not split into {count} samples"
        raise InputError(f"{message} on axis {axis}", hint="set --output_batchsize_axis")
    return np.split(result, count, axis)


def write(path: Path, array: Array) -> None:
    if path.suffix == ".npy":
        np.save(path, array)
    elif path.suffix == ".bin":
        array.tofile(path)
    else:
        rows = array.reshape(-1, array.shape[-1] if array.ndim and array.size else 1)
        np.savetxt(path, rows, "%d" if array.dtype.kind in "biu" else "%.9g")
