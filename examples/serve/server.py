"""Serves a compiled detector on loopback. Each request has a thread, and all share one model."""

import argparse
import contextlib
import io
import json
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from ge.error import GeError
from ge.runtime import load

MAX_SIDE = 2048
MAX_BYTES = 3 * MAX_SIDE**2 + 1024


def detect(model, image):
    if image.ndim != 3 or not all(1 <= side <= MAX_SIDE for side in image.shape):
        raise ValueError(
            f"send [height, width, 3] with sides of 1 to {MAX_SIDE}, not {image.shape}"
        )
    columns = (array.tolist() for array in model.run({"image": image[np.newaxis]}))
    return [
        {"box": box, "class": label, "score": score}
        for box, label, score in zip(*columns, strict=True)
    ]


class Handler(BaseHTTPRequestHandler):
    timeout = 30  # seconds that a silent client may hold its thread

    def do_POST(self):
        try:
            body = self.read_body()
            if self.path != "/detect":
                return self.answer(HTTPStatus.NOT_FOUND, {"error": "post to /detect"})
            detections = detect(self.server.model, np.lib.format.read_array(io.BytesIO(body)))
        except (ValueError, MemoryError) as error:  # a model's InputError is a ValueError
            return self.answer(HTTPStatus.BAD_REQUEST, {"error": str(error)})
        return self.answer(HTTPStatus.OK, {"detections": detections})

    def read_body(self):
        length = int(self.headers.get("Content-Length", 0))
        if not 0 <= length <= MAX_BYTES:
            raise ValueError(f"send at most {MAX_BYTES} bytes")
        return self.rfile.read(length)

    def answer(self, status, content):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    daemon_threads = False  # closing waits for the answers that are under way
    request_queue_size = 64

    def __init__(self, model, port):
        super().__init__(("127.0.0.1", port), Handler)
        self.model = model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="the .om file")
    parser.add_argument("--port", type=int, default=8000, help="0 takes a free one")
    parser.add_argument("--requests", type=int, help="stop after this many")
    args = parser.parse_args()
    try:
        server = Server(load(args.model), args.port)
    except (GeError, OSError) as error:
        raise SystemExit(str(error)) from None
    with server, contextlib.suppress(KeyboardInterrupt):
        print(f"http://127.0.0.1:{server.server_port}", flush=True)
        if args.requests is None:
            server.serve_forever()
        else:
            for _ in range(args.requests):
                server.handle_request()


if __name__ == "__main__":
    main()
