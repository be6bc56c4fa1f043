"""Runs episodb against a real server: llama.cpp's, on the loopback address, with a tiny model.

    python tests/llama_server.py target/debug/episodb

It needs `llama-server` on the PATH, and the packages gguf and huggingface_hub. The model is too weak
for its states to be right, so this checks only that the two programs understand each other.
"""

import json
import os
import secrets
import shlex
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
START_SECONDS = 60
EPISODES = [
    {
        "id": "mug",
        "task": "Wash a mug.",
        "steps": [
            {"observation": "The mug 2 is dirty.", "action": "wash mug 2"},
            {"observation": "The mug 2 is clean."},
        ],
    },
    {"id": "door", "task": "Open the door.", "steps": [{"observation": "The door is closed."}]},
]


def convert(folder: Path, destination: Path) -> None:
    """Writes a Llama model with bf16 weights and SmolLM's tokenizer as GGUF."""
    config, tokenizer, chat = (json.loads((folder / name).read_text()) for name in FILES if "json" in name)
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(destination, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with gguf.utility.SafetensorsLocal(folder / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            weights = gguf.dequantize(tensor.mmap_bytes(), gguf.GGMLQuantizationType.BF16).reshape(
                tensor.shape
            )
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp rotates neighbouring rows of a head, where transformers pairs its two halves.
                weights = (
                    weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
                )
            kind = gguf.GGMLQuantizationType.Q8_0 if weights.ndim == 2 else gguf.GGMLQuantizationType.F32
            stored = gguf.quantize(np.ascontiguousarray(weights), kind)
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]) or name, stored, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(model: Path, key: str) -> Iterator[str]:
    """Yields the server's address, and stops it afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = (
        f"--host 127.0.0.1 --port {port} --threads 1 --parallel 2 --ctx-size 8192 --embeddings --pooling mean"
    )
    command = ["llama-server", "--model", str(model), "--log-verbosity", "1", *options.split()]
    with subprocess.Popen(command, env={**os.environ, "LLAMA_API_KEY": key}) as server:
        try:
            wait_until_ready(server, f"http://127.0.0.1:{port}/health")
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def wait_until_ready(server: subprocess.Popen[bytes], health: str) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        try:
            direct.open(health, timeout=5).close()
            return
        except OSError:
            time.sleep(0.5)
    sys.exit("llama-server did not start")


def check(episodb: Path, folder: Path, url: str, key: str) -> None:
    environment = os.environ | {"EPISODB_LLM": "smollm", "EPISODB_MODEL": "server:smollm"}
    for service in ("LLM", "EMBED"):
        environment |= {f"EPISODB_{service}_URL": url, f"EPISODB_{service}_KEY": key}

    def run(words: str, status: int = 0, complaint: str = "", **changes: str) -> list[Any]:
        command = [str(episodb), "--json", *shlex.split(words)]
        done = subprocess.run(command, cwd=folder, env=environment | changes, capture_output=True, text=True)
        print(f"$ episodb {words}\n{done.stdout}{done.stderr}", flush=True)
        assert done.returncode == status and complaint in done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    (folder / "episodes").write_text("\n".join(map(json.dumps, EPISODES)))
    assert run("import db episodes")[0]["model"] == "server:smollm"
    assert run("similar db --task 'Open the gate.'")[0]["hits"][0]["episode"] == "door"
    run("factorize db", 1, "the API key is missing or wrong", EPISODB_LLM_KEY="wrong")
    assert len(run("factorize db --max-tokens 3", 1, "cut off")[0]["failed"]) == len(EPISODES)
    assert run("factorize db --max-tokens 400")[0]["factorized"] == len(EPISODES)
    assert all("state" in step for episode in run("export db") for step in episode["steps"])
    assert run("factorize db")[0]["skipped"] == len(EPISODES)
    # A kilobyte of this is more tokens than the server takes at once.
    dense = json.dumps([[n % 7, n % 3] for n in range(200)], separators=(",", ":"))
    (folder / "dense").write_text(json.dumps({"task": dense, "steps": []}))
    assert run("import db dense")[0]["episodes"] == 1
    assert key.encode() not in (folder / "db").read_bytes()


def main() -> None:
    episodb, key = Path(sys.argv[1]).resolve(), secrets.token_hex(16)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        convert(Path(snapshot_download(MODEL, allow_patterns=FILES)), folder / "model.gguf")
        with serving(folder / "model.gguf", key) as url:
            check(episodb, folder, url, key)
    print("All is well.")


if __name__ == "__main__":
    main()
