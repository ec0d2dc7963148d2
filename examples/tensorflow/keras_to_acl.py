"""A Keras model through `atc` and the sample pass that moves ReLU before Concat, then `acl`.

Needs `pip install tensorflow-cpu`, only to make the model. It writes to `output/`.
"""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

import acl

SAMPLE = Path(__file__).resolve().parents[1] / "fusion_pass" / "move_relu_before_concat"
HOST_TO_DEVICE, DEVICE_TO_HOST = 1, 2
HUGE_PAGES_FIRST = 0


def inception_block():
    image = keras.Input((32, 32, 3))
    branches = [keras.layers.Conv2D(8, size, padding="same")(image) for size in (1, 3, 5)]
    joined = keras.layers.Concatenate()([keras.layers.BatchNormalization()(x) for x in branches])
    features = keras.layers.GlobalAveragePooling2D()(keras.layers.ReLU()(joined))
    return keras.Model(image, keras.layers.Dense(10, activation="softmax")(features))


def freeze(model):
    spec = tf.TensorSpec([None, 32, 32, 3], tf.float32, "image")
    function = tf.function(lambda image: model(image, training=False)).get_concrete_function(spec)
    graph = convert_variables_to_constants_v2(function).graph.as_graph_def()
    tf.io.write_graph(graph, "output", "block.pb", as_text=False)


def compile_with_the_pass():
    flags = [
        "--framework=3",
        "--model=output/block.pb",
        "--output=output/block",
        "--soc_version=Ascend310",
        "--input_shape=image:1,32,32,3",
        "--out_nodes=Identity:0",
        "--verify",
    ]
    plugins = {"ASCEND_GE_PY_PASS_PATH": str(SAMPLE / "move_relu_before_concat_pass.py")}
    subprocess.run([sys.executable, "-m", "ge.pyatc", *flags], env=os.environ | plugins, check=True)


def checked(result):
    """acl reports failure by a code, which comes alone or after the value."""
    value, code = result if isinstance(result, tuple) else (None, result)
    if code != 0:
        sys.exit(f"acl failed with code {code}: {acl.get_recent_err_msg()}")
    return value


def dataset_for(array, cleanup):
    """A dataset with one buffer of the array's size, and that buffer's address."""
    address = checked(acl.rt.malloc(array.nbytes, HUGE_PAGES_FIRST))
    cleanup.callback(acl.rt.free, address)
    buffer, dataset = acl.create_data_buffer(address, array.nbytes), acl.mdl.create_dataset()
    cleanup.callback(acl.destroy_data_buffer, buffer)
    cleanup.callback(acl.mdl.destroy_dataset, dataset)
    checked(acl.mdl.add_dataset_buffer(dataset, buffer))
    return dataset, address


def run(x):
    y = np.empty((1, 10), np.float32)
    with contextlib.ExitStack() as cleanup:
        checked(acl.init())
        cleanup.callback(acl.finalize)
        checked(acl.rt.set_device(0))
        cleanup.callback(acl.rt.reset_device, 0)
        model = checked(acl.mdl.load_from_file("output/block.om"))
        cleanup.callback(acl.mdl.unload, model)
        (inputs, x_address), (outputs, y_address) = dataset_for(x, cleanup), dataset_for(y, cleanup)
        checked(acl.rt.memcpy(x_address, x.nbytes, x.ctypes.data, x.nbytes, HOST_TO_DEVICE))
        checked(acl.mdl.execute(model, inputs, outputs))
        checked(acl.rt.memcpy(y.ctypes.data, y.nbytes, y_address, y.nbytes, DEVICE_TO_HOST))
    return y


def main():
    model = inception_block()
    freeze(model)
    compile_with_the_pass()
    x = np.random.default_rng(0).standard_normal((1, 32, 32, 3), np.float32)
    np.testing.assert_allclose(run(x), model(x, training=False), rtol=1e-4)
    print("The output of acl matches Keras.")


if __name__ == "__main__":
    main()
