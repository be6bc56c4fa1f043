"""MiniLM on one new text at a time, beside onnxruntime."""

import json
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from harness import engine, in_turns, real_episodes, seconds
from onnx_embedder import OnnxEmbedder

TEXTS = 40
LONG_TOKENS = 200


def run(folder: Path) -> None:
    texts, peer = real_episodes()[0], OnnxEmbedder()

    def tokens(text: str) -> int:
        return len(peer.tokenizer.encode(text).ids)

    def long_text(start: int) -> str:
        words = " ".join(texts[start : start + 60]).split()
        return next(text for end in range(len(words)) if tokens(text := " ".join(words[:end])) >= LONG_TOKENS)

    sentences = [text for text in texts if 10 <= tokens(text) <= 30]
    kinds = [sentences[:: len(sentences) // TEXTS][:TEXTS], [long_text(60 * n) for n in range(TEXTS)]]
    for sample in kinds:
        (folder / "texts.json").write_text(json.dumps(sample))
        distance = np.linalg.norm(engine("embed", folder)["vectors"] - peer.embed(sample), axis=1).max()
        if distance > 1e-5:
            raise SystemExit(f"episodb's and onnxruntime's vectors are {distance} apart")
        ours, theirs = in_turns(
            lambda: engine("embed", folder)["median_us"] / 1e3,
            partial(lambda asked: 1e3 * median(seconds(peer.embed, [text]) for text in asked), sample),
        )
        print(
            f"a text of {median(map(tokens, sample)):.0f} tokens: {ours:.2f} ms;"
            f" onnxruntime {theirs:.2f} ms; {theirs / ours:.2f}x as fast"
        )
