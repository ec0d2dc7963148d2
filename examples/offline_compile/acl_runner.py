"""Running a loaded model of float32 inputs and one float32 output through `acl`."""

import contextlib

import numpy as np

import acl

HOST_TO_DEVICE = 1


def check(returned):
    """The result of a call, whose code comes last."""
    *results, code = returned if isinstance(returned, tuple) else (returned,)
    if code != 0:
        raise SystemExit(acl.get_recent_err_msg())
    return results[0] if results else None


@contextlib.contextmanager
def device():
    check(acl.init())
    check(acl.rt.set_device(0))
    yield
    check(acl.rt.reset_device(0))
    check(acl.finalize())


def run(model_id, arrays, batch=None):
    with contextlib.ExitStack() as cleanup:
        desc = acl.mdl.create_desc()
        cleanup.callback(acl.mdl.destroy_desc, desc)
        check(acl.mdl.get_desc(desc, model_id))
        indexes = range(acl.mdl.get_num_inputs(desc))
        sizes = [acl.mdl.get_input_size_by_index(desc, index) for index in indexes]
        inputs, addresses = _dataset(sizes, cleanup)
        outputs, (result,) = _dataset([acl.mdl.get_output_size_by_index(desc, 0)], cleanup)

        for array, address, size in zip(arrays, addresses, sizes, strict=False):
            data = np.float32(array).tobytes()
            check(
                acl.rt.memcpy(address, size, acl.util.bytes_to_ptr(data), len(data), HOST_TO_DEVICE)
            )
        if batch is not None:
            gear_input = check(acl.mdl.get_input_index_by_name(desc, "ascend_mbatch_shape_data"))
            check(acl.mdl.set_dynamic_batch_size(model_id, inputs, gear_input, batch))
        check(acl.mdl.execute(model_id, inputs, outputs))

        shape = check(acl.mdl.get_cur_output_dims(desc, 0))["dims"]
        data = acl.util.ptr_to_bytes(result, 4 * int(np.prod(shape)))
        return np.frombuffer(data, np.float32).reshape(shape)


def _dataset(sizes, cleanup):
    dataset, addresses = acl.mdl.create_dataset(), []
    cleanup.callback(acl.mdl.destroy_dataset, dataset)
    for size in sizes:
        addresses.append(check(acl.rt.malloc(size, 0)))
        cleanup.callback(acl.rt.free, addresses[-1])
        buffer = acl.create_data_buffer(addresses[-1], size)
        cleanup.callback(acl.destroy_data_buffer, buffer)
        check(acl.mdl.add_dataset_buffer(dataset, buffer))
    return dataset, addresses
