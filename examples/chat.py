"""Stream a language model's answer, with its key-value cache growing in place.

    pip install onnxruntime-genai transformers torch
    python -m onnxruntime_genai.models.builder -m HuggingFaceTB/SmolLM2-135M-Instruct \\
        -p int4 -e cpu -o smollm2 --extra_options hf_token=false
    python examples/chat.py smollm2 "Why is the sky blue?"

The first run compiles the folder's model.onnx into model.om beside it.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

import ge.compiler
import ge.runtime
from ge.error import GeError


def open_model(folder):
    source, compiled = folder / "model.onnx", folder / "model.om"
    if not compiled.exists() or compiled.stat().st_mtime < source.stat().st_mtime:
        ge.compiler.compile(source).save(compiled)
    return ge.runtime.load(compiled)


def last_tokens(folder, tokenizer):
    """Those that end an answer. Some models end a turn with another token than a text."""
    settings = folder / "genai_config.json"
    listed = json.loads(settings.read_bytes())["model"]["eos_token_id"] if settings.exists() else []
    return {tokenizer.eos_token_id, *np.ravel(listed).tolist()}


def generate(model, prompt):
    """The likeliest next token, again and again."""
    state, names = model.stateful(), {entry.name for entry in model.inputs}
    tokens, total = prompt, len(prompt)
    while True:
        inputs = {
            "input_ids": np.array([tokens]),
            "attention_mask": np.ones((1, total), np.int64),
            "position_ids": np.arange(total - len(tokens), total)[None],
        }
        (logits,) = state.run({name: array for name, array in inputs.items() if name in names})
        tokens, total = [int(logits[0, -1].argmax())], total + 1
        yield tokens[0]


def main():
    parser = argparse.ArgumentParser(description="Stream a language model's answer.")
    parser.add_argument("folder", type=Path, help="with model.onnx and the tokenizer's files")
    parser.add_argument("question")
    parser.add_argument("--tokens", type=int, default=200, help="the longest answer")
    args = parser.parse_args()
    if not (args.folder / "model.onnx").is_file():
        parser.error(f"{args.folder} has no model.onnx; the top of this file says how to make one")
    model, tokenizer = open_model(args.folder), AutoTokenizer.from_pretrained(args.folder)
    message = {"role": "user", "content": args.question}
    text = tokenizer.apply_chat_template([message], add_generation_prompt=True, tokenize=False)
    prompt = tokenizer.encode(text, add_special_tokens=False)

    ends = last_tokens(args.folder, tokenizer)
    answer, shown, times = [], "", [time.perf_counter()]
    for token in generate(model, prompt):
        times.append(time.perf_counter())
        if token in ends or len(answer) >= args.tokens:
            break
        answer.append(token)
        whole = tokenizer.decode(answer).rstrip("\ufffd")  # a character may span several tokens
        print(whole[len(shown) :], end="", flush=True)
        shown = whole
    print(f"\n\nPrompt: {len(prompt) / (times[1] - times[0]):.0f} tokens/s.", end=" ")
    print(f"Answer: {len(answer) / (times[-1] - times[1]):.0f} tokens/s." if answer else "")


if __name__ == "__main__":
    try:
        main()
    except GeError as error:  # such as a text beyond the model's longest
        raise SystemExit(f"\n{error}") from None
