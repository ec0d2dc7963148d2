"""Posts pictures of several sizes at once, and a blank one: python client.py URL"""

import contextlib
import io
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np


def post(url, image):
    """The status and the answer."""
    body = io.BytesIO()
    np.save(body, image)
    with contextlib.closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request("POST", "/detect", body.getvalue())
        response = connection.getresponse()
        return response.status, json.load(response)


def pictures():
    rng = np.random.default_rng(0)
    sizes = [(64, 64), (97, 131), (240, 320), (33, 200), (1, 1)]
    noise = [rng.integers(0, 256, (*size, 3), np.uint8) for size in sizes]
    return [*noise, np.zeros((48, 80, 3), np.uint8)]


if __name__ == "__main__":
    images = pictures()
    with ThreadPoolExecutor(len(images)) as pool:
        answers = pool.map(lambda image: post(sys.argv[1], image), images)
        for image, (_, answer) in zip(images, answers, strict=True):
            print(image.shape, answer.get("error") or f"{len(answer['detections'])} detections")
