"""Embeddings for the benchmarks: drawn ones, those of real sentences, and ones that defeat a filter."""

import re
import sysconfig
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench

SENTENCES = 25_000
MODEL = "Xenova/all-MiniLM-L6-v2"


def embeddings(bench: Bench, rows: int, dimensions: int) -> Any:
    """Unit vectors round 1,000 centres, with a falling spectrum, in single precision. For a GPU, a tensor on it."""
    random = np.random.default_rng(1)
    spectrum = np.arange(1, dimensions + 1) ** -0.5
    turn = (spectrum[:, None] * np.linalg.qr(random.normal(size=(dimensions, dimensions)))[0]).astype("f4")
    centres, chosen = random.standard_normal((1000, dimensions), "f4"), random.integers(1000, size=rows)
    if not bench.gpu:
        x = (centres[chosen] + random.standard_normal((rows, dimensions), "f4")) @ turn
        return x / np.linalg.norm(x, axis=1, keepdims=True)
    torch = bench.peer("torch")
    torch.manual_seed(1)
    turn, centres, chosen = (torch.as_tensor(array, device="cuda") for array in (turn, centres, chosen))
    return torch.nn.functional.normalize((centres[chosen] + torch.randn(rows, dimensions, device="cuda")) @ turn)


def prose_lines() -> list[str]:
    """Distinct lines of English from the comments and docstrings of Python's library and its packages."""
    sentence = re.compile(r"^[\s#]*([A-Za-z][a-z]*(?:,? [A-Za-z'-]+){6,}\.?)$", re.MULTILINE)
    lines: dict[str, None] = {}
    for folder in ("stdlib", "purelib"):
        for path in sorted(Path(sysconfig.get_path(folder)).rglob("*.py")):
            lines.update(dict.fromkeys(sentence.findall(path.read_text(errors="replace"))))
            if len(lines) >= SENTENCES:
                return list(lines)[:SENTENCES]
    return list(lines)


def sentence_embeddings(bench: Bench) -> Any:
    """The mean of all-MiniLM-L6-v2's token vectors, at length 1. The model comes from Hugging Face."""
    path = bench.work / "sentences.npy"
    if not path.exists():
        download = bench.peer("huggingface_hub").hf_hub_download
        tokenizer = bench.peer("tokenizers").Tokenizer.from_file(download(MODEL, "tokenizer.json"))
        tokenizer.enable_padding()
        model = bench.peer("onnxruntime").InferenceSession(download(MODEL, "onnx/model.onnx"))
        lines = prose_lines()
        x = np.empty((len(lines), 384), "f4")
        for batch in np.array_split(np.argsort([len(line) for line in lines]), len(lines) // 32):
            tokens = tokenizer.encode_batch([lines[n] for n in batch])
            ids, mask = np.array([one.ids for one in tokens]), np.array([one.attention_mask for one in tokens])
            states = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
            x[batch] = (states * mask[:, :, None]).sum(axis=1)
        np.save(path, x / np.linalg.norm(x, axis=1, keepdims=True))
    return on_device(bench, np.load(path))


def awkward(rows: int, dimensions: int) -> dict[str, Any]:
    """In single precision."""
    x = np.random.default_rng(1).standard_normal((rows, dimensions), "f4")
    outlier = x.copy()
    outlier[rows // 2] *= 1e20
    return {
        "all rows equal": np.broadcast_to(x[0], x.shape).copy(),
        "sorted along a line": np.linspace(0, 1, rows, dtype="f4")[:, None] * x[0],
        "a far outlier": outlier,
        "a large offset": x + np.float32(1e5),
        "two tight clumps": x * np.float32(1e-4) + x[np.arange(rows) % 2],
    }


def on_device(bench: Bench, x: Any) -> Any:
    return bench.peer("torch").as_tensor(x, device="cuda") if bench.gpu else x
