"""What inference scripts do, over and over, written once."""

import numpy as np
import onnx.parser

import acl
from ge.compiler import compile

HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
GEAR_INPUT = "ascend_mbatch_shape_data"


def ok(returned):
    """The results of a call that must succeed."""
    *results, code = returned if isinstance(returned, tuple) else (returned,)
    assert type(code) is int and code == 0, acl.get_recent_err_msg()
    return results[0] if len(results) == 1 else results


def build(text, options=None, path="model.om"):
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]>' + text)
    for number, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{number}"
    compile(model, options).save(path)
    return path


def to_device(array, size=None):
    ptr = ok(acl.rt.malloc(size or array.nbytes, 0))
    source = acl.util.bytes_to_ptr(array.tobytes())
    ok(acl.rt.memcpy(ptr, size or array.nbytes, source, array.nbytes, HOST_TO_DEVICE))
    return ptr


def from_device(ptr, shape, dtype=np.float32):
    array = np.empty(shape, dtype)
    target = acl.util.numpy_to_ptr(array)
    ok(acl.rt.memcpy(target, array.nbytes, ptr, array.nbytes, DEVICE_TO_HOST))
    return array


def dataset_of(*spans):
    dataset = acl.mdl.create_dataset()
    for ptr, size in spans:
        assert ok(acl.mdl.add_dataset_buffer(dataset, acl.create_data_buffer(ptr, size))) == dataset
    return dataset


def allocated(*sizes):
    return dataset_of(*((ok(acl.rt.malloc(size, 0)), size) for size in sizes))


def holding(*arrays):
    return dataset_of(*((to_device(array), array.nbytes) for array in arrays))


def address(dataset, index=0):
    return acl.get_data_buffer_addr(acl.mdl.get_dataset_buffer(dataset, index))


def describe(dataset, index, shape):
    desc = acl.create_tensor_desc(-1, list(shape), -1)
    assert ok(acl.mdl.set_dataset_tensor_desc(dataset, desc, index)) == dataset
    ok(acl.destroy_tensor_desc(desc))


def shape_in(dataset, index=0):
    desc = acl.mdl.get_dataset_tensor_desc(dataset, index)
    rank = acl.get_tensor_desc_num_dims(desc)
    return [ok(acl.get_tensor_desc_dim_v2(desc, axis)) for axis in range(rank)]


class Net:
    """A loaded model with buffers of the sizes that it asks for."""

    def __init__(self, path=None, model_id=None):
        self.id = model_id or ok(acl.mdl.load_from_file(path))
        self.desc = desc = acl.mdl.create_desc()
        ok(acl.mdl.get_desc(desc, self.id))
        inputs, outputs = range(acl.mdl.get_num_inputs(desc)), range(acl.mdl.get_num_outputs(desc))
        self.input_sizes = [acl.mdl.get_input_size_by_index(desc, i) for i in inputs]
        self.output_sizes = [acl.mdl.get_output_size_by_index(desc, i) for i in outputs]
        self.inputs = allocated(*(size or 4096 for size in self.input_sizes))
        self.outputs = allocated(*(size or 4096 for size in self.output_sizes))

    def feed(self, *arrays):
        for index, array in enumerate(arrays):
            source, size = acl.util.numpy_to_ptr(array), array.nbytes
            ok(acl.rt.memcpy(address(self.inputs, index), size, source, size, HOST_TO_DEVICE))

    def current_shape(self, index=0):
        return ok(acl.mdl.get_cur_output_dims(self.desc, index))["dims"]

    def result(self, index=0, dtype=np.float32):
        return from_device(address(self.outputs, index), self.current_shape(index), dtype)

    def run(self, *arrays):
        self.feed(*arrays)
        ok(acl.mdl.execute(self.id, self.inputs, self.outputs))
        return self.result()
