"""Run the compiled ThresholdedRelu through acl, and check its answer."""

import argparse
import contextlib
import sys

import numpy as np

import acl

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
HUGE_PAGES_FIRST = 0

X = np.array([[-1, 0.5, 1.5], [2, -2, 3]], np.float32)
EXPECTED = np.array([[0, 0, 1.5], [2, 0, 3]], np.float32)


def checked(result):
    """acl reports failure by a code, which comes alone or after the value."""
    value, code = result if isinstance(result, tuple) else (None, result)
    if code != 0:
        sys.exit(f"acl failed with code {code}: {acl.get_recent_err_msg()}")
    return value


def dataset_of_one(size, cleanup):
    """A dataset with one buffer of `size` bytes, and that buffer's address."""
    address = checked(acl.rt.malloc(size, HUGE_PAGES_FIRST))
    cleanup.callback(acl.rt.free, address)
    buffer = acl.create_data_buffer(address, size)
    cleanup.callback(acl.destroy_data_buffer, buffer)
    dataset = acl.mdl.create_dataset()
    cleanup.callback(acl.mdl.destroy_dataset, dataset)
    checked(acl.mdl.add_dataset_buffer(dataset, buffer))
    return dataset, address


def run(path, x):
    with contextlib.ExitStack() as cleanup:
        checked(acl.init())
        cleanup.callback(acl.finalize)
        checked(acl.rt.set_device(0))
        cleanup.callback(acl.rt.reset_device, 0)
        model = checked(acl.mdl.load_from_file(path))
        cleanup.callback(acl.mdl.unload, model)

        y = np.empty_like(x)
        inputs, x_address = dataset_of_one(x.nbytes, cleanup)
        outputs, y_address = dataset_of_one(y.nbytes, cleanup)
        checked(acl.rt.memcpy(x_address, x.nbytes, x.ctypes.data, x.nbytes, HOST_TO_DEVICE))
        checked(acl.mdl.execute(model, inputs, outputs))
        checked(acl.rt.memcpy(y.ctypes.data, y.nbytes, y_address, y.nbytes, DEVICE_TO_HOST))
        return y


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="output/thresholded_relu.om")
    y = run(parser.parse_args().model, X)
    print(f"Input:  {X.tolist()}")
    print(f"Output: {(y + 0.0).tolist()}")  # adding zero turns -0.0 into 0.0
    if not np.array_equal(y, EXPECTED):
        sys.exit(f"Expected {EXPECTED.tolist()}")
    print("The output is as expected.")


if __name__ == "__main__":
    main()
