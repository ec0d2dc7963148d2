"""Colour spaces and adjustments of images, whose last axis has the channels."""

import numpy as np

from ge.ops import Term
from ge_tensorflow.conversion import Conversion, converter


def _hsv(c: Conversion, rgb: Term) -> tuple[Term, Term, Term]:
    """Hue, chroma and value, each with a last axis of 1. The saturation is chroma over value."""
    red, green, blue = rgb.split(3)
    value = rgb.max(-1, keepdims=True)
    chroma = value - rgb.min(-1, keepdims=True)
    others = c.SelectV2(green == value, (blue - red) / chroma + 2, (red - green) / chroma + 4)
    sixths = c.SelectV2(red == value, (green - blue) / chroma, others)
    return c.SelectV2(chroma > 0, c.SelectV2(sixths < 0, sixths + 6, sixths) / 6, 0), chroma, value


def _rgb(c: Conversion, hue: Term, chroma: Term, value: Term) -> Term:
    distances = abs(hue * 6 - c.constant([3, 2, 4], hue.dtype))
    shares = distances * np.array([1, -1, -1], hue.dtype) + np.array([-1, 2, 2], hue.dtype)
    return value - chroma * (1 - c.ClipByValue(shares, 0, 1))


def _saturation(c: Conversion, chroma: Term, value: Term) -> Term:
    return c.SelectV2(value > 0, chroma / value, 0)


@converter("RGBToHSV")
def rgb_to_hsv(c: Conversion) -> Term:
    hue, chroma, value = _hsv(c, c.widened(c.x))
    return c.concat([hue, _saturation(c, chroma, value), value], -1).astype(c.x.dtype)


@converter("HSVToRGB")
def hsv_to_rgb(c: Conversion) -> Term:
    hue, saturation, value = c.widened(c.x).split(3)
    return _rgb(c, hue, saturation * value, value).astype(c.x.dtype)


@converter("AdjustHue")
def adjust_hue(c: Conversion) -> Term:
    hue, chroma, value = _hsv(c, c.widened(c.x))
    return _rgb(c, (hue + c.input(1)) % 1, chroma, value).astype(c.x.dtype)


@converter("AdjustSaturation")
def adjust_saturation(c: Conversion) -> Term:
    hue, chroma, value = _hsv(c, c.widened(c.x))
    saturation = c.ClipByValue(_saturation(c, chroma, value) * c.input(1), 0, 1)
    return _rgb(c, hue, saturation * value, value).astype(c.x.dtype)


@converter("AdjustContrastv2")
def adjust_contrast(c: Conversion) -> Term:
    x = c.widened(c.x)
    means = x.mean([-3, -2], keepdims=True)
    return ((x - means) * c.input(1) + means).astype(c.x.dtype)
