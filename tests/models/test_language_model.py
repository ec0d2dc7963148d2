"""SmolLM2 in int4, as onnxruntime-genai's builder writes it, through the chat example."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.benchmarks.language import MODEL, built

pytestmark = pytest.mark.models


def test_the_chat_example_answers():
    chat = Path(__file__).parents[2] / "examples/chat.py"
    command = [sys.executable, chat, built(MODEL, "int4"), "What is the capital of France?"]
    printed = subprocess.check_output([*command, "--tokens=12"], text=True)
    assert "Paris" in printed and "tokens/s" in printed
