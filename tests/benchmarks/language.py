"""Tokens a second of a language model, beside ONNX Runtime and onnxruntime-genai.

Each contender has a process of its own, so that its peak memory is its own, and they take turns. A
turn reads a prompt of random tokens and then decodes 32 more, greedily. Figures are medians over
the turns, and ratios are to the better peer.
"""

import argparse
import json
import multiprocessing
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.zoo.exports import CACHE

MODEL, DECODED = "HuggingFaceTB/SmolLM2-135M-Instruct", 32


def built(model, precision):
    """The folder that onnxruntime-genai's builder writes, with its defaults."""
    folder = CACHE / f"{model.rpartition('/')[2]}-{precision}"
    if not (folder / "genai_config.json").exists():
        command = [
            sys.executable,
            "-m",
            "onnxruntime_genai.models.builder",
            "-m",
            model,
            "-e",
            "cpu",
        ]
        command += ["-p", precision, "-o", folder, "-c", CACHE / "downloads"]
        subprocess.run([*command, "--extra_options", "hf_token=false"], check=True)
    return folder


def feeds(tokens, total, names):
    given = {
        "input_ids": np.array([tokens]),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(total - len(tokens), total)[None],
    }
    return {name: array for name, array in given.items() if name in names}


def ours(folder, om, threads):
    import ge.runtime

    model = ge.runtime.load(om, threads=threads)
    names = {entry.name for entry in model.inputs}

    def conversation():
        state = model.stateful()
        return lambda tokens, total: state.run(feeds(tokens, total, names))[0][0, -1].copy()

    return conversation


def onnx_runtime(folder, om, threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)
    names = [entry.name for entry in session.get_inputs()]
    decoder = json.loads((folder / "genai_config.json").read_text())["model"]["decoder"]
    empty = np.zeros((1, decoder["num_key_value_heads"], 0, decoder["head_size"]), np.float32)
    presents = [entry.name for entry in session.get_outputs()][1:]

    def conversation():
        cache = {name.replace("present", "past_key_values"): empty for name in presents}

        def step(tokens, total):
            logits, *grown = session.run(None, feeds(tokens, total, names) | cache)
            cache.update(zip(cache, grown, strict=True))
            return logits[0, -1].copy()

        return step

    return conversation


def genai(folder, om, threads):
    import onnxruntime_genai

    config = onnxruntime_genai.Config(str(folder))
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = onnxruntime_genai.Model(config)

    def conversation():
        parameters = onnxruntime_genai.GeneratorParams(model)
        parameters.set_search_options(max_length=1024 + 2 * DECODED)
        generator = onnxruntime_genai.Generator(model, parameters)

        def step(tokens, total):
            generator.append_tokens(np.array(tokens, np.int32))
            return generator.get_logits()[0, -1]

        return step

    return conversation


CONTENDERS = {"GE": ours, "ONNX Runtime": onnx_runtime, "onnxruntime-genai": genai}


def serve(pipe, name, *arguments):
    import resource  # which Windows lacks

    conversation = CONTENDERS[name](*arguments)
    while length := pipe.recv():
        step, prompt = conversation(), np.random.default_rng(0).integers(0, 4000, length).tolist()
        start = time.perf_counter()
        first = logits = step(prompt, length)
        read = time.perf_counter()
        for total in range(length + 1, length + DECODED + 1):
            logits = step([int(logits.argmax())], total)
        speeds = length / (read - start), DECODED / (time.perf_counter() - read)
        pipe.send((*speeds, first, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--precision", default="int4", help="as the builder names it; or fp32")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    folder, pipes = built(args.model, args.precision), {}
    with tempfile.TemporaryDirectory() as scratch:
        atc = [sys.executable, "-m", "ge.pyatc", f"--model={folder / 'model.onnx'}"]
        subprocess.run([*atc, "--output=model"], cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        for name in CONTENDERS:
            pipes[name], theirs = multiprocessing.Pipe()
            arguments = theirs, name, folder, Path(scratch, "model.om"), args.threads
            context = multiprocessing.get_context("spawn")
            context.Process(target=serve, args=arguments, daemon=True).start()
        print("| |", *(f"{name} |" for name in pipes), "Ratio |\n|---|---|---|---|---|")
        for length in (128, 1024):
            report(length, pipes, args.turns)
        for pipe in pipes.values():
            pipe.send(0)


def report(length, pipes, turns):
    results = {name: [] for name in pipes}
    for _ in range(turns + 1):  # the first warms up
        for name, pipe in pipes.items():
            time.sleep(0.2)  # until the last contender's threads have stopped spinning
            pipe.send(length)
            results[name].append(pipe.recv())
    for column, title in enumerate([f"Prompt of {length}", f"Decoding at {length}"]):
        speeds = [statistics.median(turn[column] for turn in r[1:]) for r in results.values()]
        ratio = speeds[0] / max(speeds[1:])
        print(f"| {title}, tokens/s |", *(f"{s:.0f} |" for s in speeds), f"{ratio:.2f} |")
    lasts = [r[-1] for r in results.values()]
    print(f"| Peak memory at {length}, MiB |", *(f"{last[3]:.0f} |" for last in lasts), "|")
    unit = [last[2] / np.linalg.norm(last[2]) for last in lasts]
    print(
        "| Cosine to ONNX Runtime's logits |",
        *(f"{u @ unit[1]:.4f} |" for u in unit),
        "|",
        flush=True,
    )


if __name__ == "__main__":
    main()
