"""Keras models with seeded weights, and freezing them. This module needs TensorFlow."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def frozen(function, specs, lower_control_flow=True):
    """The GraphDef of a Python function, and the names of its outputs."""
    concrete = tf.function(function).get_concrete_function(*specs)
    constant = convert_variables_to_constants_v2(concrete, lower_control_flow=lower_control_flow)
    return constant.graph.as_graph_def(), [tensor.name for tensor in constant.outputs]


def frozen_model(model, lower_control_flow=True):
    """Its input is `x`, with a free batch."""
    spec = tf.TensorSpec(model.inputs[0].shape, model.inputs[0].dtype, "x")
    return frozen(lambda x: model(x, training=False), [spec], lower_control_flow)[0]


def build(name):
    """Fresh batch norms are the identity and fresh biases zero, which would hide faults in both."""
    keras.utils.set_random_seed(0)
    model, rng = MODELS[name](), np.random.default_rng(0)
    for weight in model.weights:
        if weight.name in ("gamma", "moving_variance"):
            weight.assign(rng.uniform(0.7, 1.3, weight.shape))
        elif weight.name in ("beta", "moving_mean", "bias"):
            weight.assign(rng.normal(0, 0.1, weight.shape))
        elif name in APPLICATIONS and "kernel" in weight.name:  # so the input reaches the output
            is_depthwise = len(weight.shape) == 4 and weight.shape[-1] == 1
            fan_in = np.prod(weight.shape[: 2 if is_depthwise else -1])
            weight.assign(rng.normal(0, np.sqrt(1.3 / fan_in), weight.shape))
    return model


def application(name, size=224):
    make = getattr(keras.applications, name)
    return lambda: make(weights=None, input_shape=(size, size, 3), classifier_activation=None)


def u_net():
    def block(x, channels):
        x = layers.BatchNormalization()(layers.Conv2D(channels, 3, padding="same")(x))
        return layers.ReLU()(x)

    image = keras.Input((None, None, 3))
    top = block(image, 8)
    middle = block(layers.MaxPooling2D()(top), 16)
    bottom = block(layers.SeparableConv2D(16, 3, strides=2, padding="same")(middle), 32)
    up = layers.Conv2DTranspose(16, 3, strides=2, padding="same")(bottom)
    x = block(layers.Concatenate()([layers.BatchNormalization()(up), middle]), 16)
    both = [layers.UpSampling2D()(x), layers.UpSampling2D(interpolation="bilinear")(x), top]
    x = layers.Conv2D(8, 3, padding="same", dilation_rate=2)(layers.Concatenate()(both))
    return keras.Model(image, layers.Conv2D(2, 1, activation="softmax")(x))


def attention():
    tokens = keras.Input((None,), dtype="int32")
    x = layers.Embedding(50, 32, mask_zero=True)(tokens)
    for causal in (False, True):
        attended = layers.MultiHeadAttention(4, 8)(x, x, use_causal_mask=causal)
        x = layers.LayerNormalization()(x + attended)
        x = layers.LayerNormalization()(x + layers.Dense(32)(layers.Dense(64, "gelu")(x)))
    return keras.Model(tokens, layers.Dense(5)(layers.GlobalAveragePooling1D()(x)))


def recurrent():
    steps = keras.Input((None, 6))
    x = layers.Bidirectional(layers.LSTM(8, return_sequences=True))(steps)
    x = layers.SimpleRNN(8, return_sequences=True)(layers.Conv1D(8, 3, padding="causal")(x))
    return keras.Model(steps, layers.Dense(3)(layers.GRU(8)(x)))


def masked_recurrent():
    tokens = keras.Input((9,), dtype="int32")
    x = layers.LSTM(8, return_sequences=True)(layers.Embedding(50, 6, mask_zero=True)(tokens))
    return keras.Model(tokens, layers.GRU(8, return_sequences=True, go_backwards=True)(x))


APPLICATIONS = {
    "MobileNetV2": application("MobileNetV2"),
    "ResNet50": application("ResNet50"),
    "EfficientNetB0": application("EfficientNetB0", 64),
    "MobileNetV3Small": application("MobileNetV3Small", 64),
    "DenseNet121": application("DenseNet121", 64),
}
MODELS = APPLICATIONS | {f.__name__: f for f in (u_net, attention, recurrent, masked_recurrent)}
