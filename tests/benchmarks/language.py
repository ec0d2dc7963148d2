"""Tokens a second of a language model, beside ONNX Runtime and onnxruntime-genai.

Each contender has a process of its own, so that its peak memory is its own, and they take turns. A
turn reads a prompt of random tokens and then decodes 32 more, greedily. Figures are medians over
the turns, and ratios are to the better peer. onnxruntime-genai takes only its builder's models, so
beside an export of `torch.onnx` it runs the builder's float32 one.
"""

import argparse
import functools
import json
import multiprocessing
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.zoo.exports import CACHE, cached, decoder, exported

MODEL, LENGTHS, DECODED = "HuggingFaceTB/SmolLM2-135M-Instruct", (128, 1024), 32
TORCH_OPSETS = {"torch": None, "torch-opset23": 23}  # the second has ONNX's Attention
RANDOM_MODELS = {  # width, width of the MLP, heads, heads of keys, head size; with four layers
    "qwen2": (896, 4864, 14, 2, 64),
    "qwen3": (1024, 3072, 16, 8, 128),
    "phi3": (1536, 4096, 16, 16, 96),
    "gemma2": (1152, 6912, 4, 1, 256),
}


class Files(NamedTuple):
    folder: Path  # the builder's
    onnx: Path
    om: Path


def random_model(architecture):
    """A folder with such a model in Hugging Face's format, with random weights."""

    def write(path):
        import torch
        import transformers

        torch.manual_seed(0)
        names = "hidden_size intermediate_size num_attention_heads num_key_value_heads head_dim"
        sizes = dict(zip(names.split(), RANDOM_MODELS[architecture], strict=True))
        tokens = {"vocab_size": 16000, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
        config = transformers.AutoConfig.for_model(
            architecture, num_hidden_layers=4, **sizes, **tokens
        )
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(path.parent)
        transformers.AutoTokenizer.from_pretrained(MODEL).save_pretrained(path.parent)

    return cached(f"random-{architecture}", write).parent


def built(model, precision, options=()):
    """The folder that onnxruntime-genai's builder writes, with its defaults but for `options`."""

    def write(path):
        source = ["-i", random_model(model)] if model in RANDOM_MODELS else ["-m", model]
        command = [sys.executable, "-m", "onnxruntime_genai.models.builder", *source, "-e", "cpu"]
        command += ["-p", precision, "-o", path.parent, "-c", CACHE / "downloads"]
        command += ["--extra_options", "hf_token=false", *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    return cached("-".join([model.rpartition("/")[2], precision, *options]), write).parent


def sources(model, export, options):
    """The builder's folder, and the ONNX file to time."""
    if export not in TORCH_OPSETS:
        folder = built(model, export, options)
        return folder, folder / "model.onnx"
    name = model.rpartition("/")[2] + export.removeprefix("torch")
    weights = random_model(model) if model in RANDOM_MODELS else model
    build = functools.partial(decoder, name=weights)
    return built(model, "fp32"), exported(name, "dynamo", build, TORCH_OPSETS[export])


def decoder_sizes(files):
    return json.loads((files.folder / "genai_config.json").read_text())["model"]["decoder"]


def feeds(tokens, total, names):
    given = {
        "input_ids": np.array([tokens]),
        "attention_mask": np.ones((1, total), np.int64),
        "position_ids": np.arange(total - len(tokens), total)[None],
    }
    return {name: array for name, array in given.items() if name in names}


def ours(files, threads):
    import ge.runtime

    model = ge.runtime.load(files.om, threads=threads)
    names = {entry.name for entry in model.inputs}

    def conversation():
        state = model.stateful()
        return lambda tokens, total: state.run(feeds(tokens, total, names))[0][0, -1].copy()

    return conversation


def onnx_runtime(files, threads):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(files.onnx, options)
    names = [entry.name for entry in session.get_inputs()]
    sizes = decoder_sizes(files)
    sliding = sizes.get("sliding_window", {})

    def first_cache(name):
        """Empty, but for a sliding window's, which has one length throughout."""
        slides = int(name.split(".")[1]) in sliding.get("layers", ())
        length = sliding["window_size"] if slides else 0
        return np.zeros((1, sizes["num_key_value_heads"], length, sizes["head_size"]), np.float32)

    def conversation():
        presents = [entry.name for entry in session.get_outputs()][1:]
        cache = {name.replace("present", "past_key_values"): first_cache(name) for name in presents}

        def step(tokens, total):
            logits, *grown = session.run(None, feeds(tokens, total, names) | cache)
            cache.update(zip(cache, grown, strict=True))
            return logits[0, -1].copy()

        return step

    return conversation


def genai(files, threads):
    import onnxruntime_genai

    config = onnxruntime_genai.Config(str(files.folder))
    options = {"session_options": {"intra_op_num_threads": threads}}
    config.overlay(json.dumps({"model": {"decoder": options}}))
    model = onnxruntime_genai.Model(config)
    window = decoder_sizes(files).get("sliding_window", {}).get("window_size", 0)

    def conversation():
        parameters = onnxruntime_genai.GeneratorParams(model)
        parameters.set_search_options(max_length=max(max(LENGTHS) + 2 * DECODED, window))
        generator = onnxruntime_genai.Generator(model, parameters)

        def step(tokens, total):
            generator.append_tokens(np.array(tokens, np.int32))
            return generator.get_logits()[0, -1]

        return step

    return conversation


CONTENDERS = {"GE": ours, "ONNX Runtime": onnx_runtime, "onnxruntime-genai": genai}


def peak_mebibytes():
    """From Linux, as `getrusage` would count what the parent process had."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def serve(pipe, name, *arguments):
    conversation = CONTENDERS[name](*arguments)
    while length := pipe.recv():
        step, prompt = conversation(), np.random.default_rng(0).integers(0, 4000, length).tolist()
        start = time.perf_counter()
        first = logits = step(prompt, length)
        read = time.perf_counter()
        for total in range(length + 1, length + DECODED + 1):
            logits = step([int(logits.argmax())], total)
        speeds = length / (read - start), DECODED / (time.perf_counter() - read)
        pipe.send((*speeds, first, peak_mebibytes()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL, help=f"or one of {', '.join(RANDOM_MODELS)}")
    parser.add_argument("--export", default="int4", choices=["int4", "fp32", *TORCH_OPSETS])
    parser.add_argument(
        "--options", nargs="+", default=[], help="for the builder, such as block_size=128"
    )
    parser.add_argument("--om", type=Path, help="that model, compiled beforehand")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    (folder, source), pipes = sources(args.model, args.export, args.options), {}
    with tempfile.TemporaryDirectory() as scratch:
        if args.om is None:
            atc = [sys.executable, "-m", "ge.pyatc", f"--model={source}", "--output=model"]
            subprocess.run(atc, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        files = Files(folder, source, args.om or Path(scratch, "model.om"))
        for name in CONTENDERS:
            pipes[name], theirs = multiprocessing.Pipe()
            context = multiprocessing.get_context("spawn")
            arguments = theirs, name, files, args.threads
            context.Process(target=serve, args=arguments, daemon=True).start()
            theirs.close()  # so that a contender's failure ends the wait for it
        print("| |", *(f"{name} |" for name in pipes), "Ratio |\n|---|---|---|---|---|")
        for length in LENGTHS:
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
