"""Prints a picture's five likeliest classes: python classify.py MODEL.om PICTURE.rgb

The picture is raw RGB bytes, of the size that the model's AIPP takes.
"""

import sys
from contextlib import contextmanager
from pathlib import Path

import acl
import numpy as np

ACL_MEM_MALLOC_HUGE_FIRST = 0
ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEVICE_TO_HOST = 1, 2


def check(result):
    """Gives a call's output, if it has one."""
    output, code = result if isinstance(result, tuple) else (None, result)
    if code:
        sys.exit(f"error {code}: {acl.get_recent_err_msg()}")
    return output


@contextmanager
def tensor(size):
    """Memory on the device, and a dataset of it."""
    data = check(acl.rt.malloc(size, ACL_MEM_MALLOC_HUGE_FIRST))
    buffer = acl.create_data_buffer(data, size)
    dataset = check(acl.mdl.add_dataset_buffer(acl.mdl.create_dataset(), buffer))
    yield data, dataset
    check(acl.mdl.destroy_dataset(dataset))
    check(acl.destroy_data_buffer(buffer))
    check(acl.rt.free(data))


def infer(model, desc, picture):
    size = acl.mdl.get_input_size_by_index(desc, 0)
    if not picture.is_file() or len(pixels := picture.read_bytes()) != size:
        sys.exit(f"{picture} must be a file of {size} bytes of RGB")
    scores = np.empty(acl.mdl.get_output_size_by_index(desc, 0) // 4, np.float32)
    source, result = acl.util.bytes_to_ptr(pixels), acl.util.numpy_to_ptr(scores)
    with tensor(size) as (x, inputs), tensor(scores.nbytes) as (y, outputs):
        check(acl.rt.memcpy(x, size, source, size, ACL_MEMCPY_HOST_TO_DEVICE))
        check(acl.mdl.execute(model, inputs, outputs))
        check(acl.rt.memcpy(result, scores.nbytes, y, scores.nbytes, ACL_MEMCPY_DEVICE_TO_HOST))
    return scores


def main(path, picture):
    check(acl.init())
    check(acl.rt.set_device(0))
    model, desc = check(acl.mdl.load_from_file(path)), acl.mdl.create_desc()
    check(acl.mdl.get_desc(desc, model))

    scores = infer(model, desc, Path(picture))
    odds = np.exp(scores - scores.max())
    for best in np.argsort(-scores, kind="stable")[:5]:
        print(f"class {best}: {odds[best] / odds.sum():.4f}")

    check(acl.mdl.destroy_desc(desc))
    check(acl.mdl.unload(model))
    check(acl.rt.reset_device(0))
    check(acl.finalize())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
