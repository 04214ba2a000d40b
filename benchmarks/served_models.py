"""Pretrained models as people deploy them, and requests of varying lengths for each.

`python served_models.py FOLDER TAPELESS FILE...` writes those files, unless they are there.
TAPELESS is the command, which narrows the models of our own.
"""

import functools
import itertools
import logging
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

from onnx_models import Arrays

# All have the licence Apache 2.0, but for the voice. It is under the MIT licence, and was trained
# on LJ Speech, which is in the public domain.
MINILM = "Xenova/all-MiniLM-L6-v2"
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
PIPER = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
LAYERS, KEY_HEADS, HEAD_SIZE = 30, 3, 64  # of SmolLM2


def link(repository: str, name: str, path: Path) -> None:
    path.symlink_to(hf_hub_download(repository, name))


def write_kokoro(name: str, path: Path) -> None:
    """Its waveform is chaotic, so a first output is added: the features that it is made from.

    A last bit can change how long it finds a sound to be. So that all engines do the same work, it
    still gives those durations, but speaks by those of a new input.
    """
    model = onnx.load(hf_hub_download(KOKORO, name))
    (found,) = next(node for node in model.graph.node if node.op_type == "Round").output
    for node in model.graph.node:
        node.input[:] = ["durations" if each == found else each for each in node.input]
    for values, each in ((model.graph.input, "durations"), (model.graph.output, found)):
        values.append(onnx.helper.make_tensor_value_info(each, onnx.TensorProto.FLOAT, [1, "time"]))
    reader = next(node for node in model.graph.node if node.name.endswith("generator/LeakyRelu"))
    shape = ["batch", 512, "frames"]
    model.graph.output.insert(
        0, onnx.helper.make_tensor_value_info(reader.input[0], onnx.TensorProto.FLOAT, shape)
    )
    onnx.save(model, path)


class Decoder(torch.nn.Module):  # type: ignore[misc]
    """SmolLM2 with its cache of keys and values as plain tensors."""

    def __init__(self) -> None:
        super().__init__()
        self.model = transformers.AutoModelForCausalLM.from_pretrained(SMOLLM, dtype=torch.float32)

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, past: list[torch.Tensor]) -> Any:
        cache = transformers.DynamicCache()
        for layer in range(LAYERS):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        result = self.model(input_ids=ids, attention_mask=mask, past_key_values=cache)
        layers = result.past_key_values.layers
        return result.logits, *(part for each in layers for part in (each.keys, each.values))


def write_smollm(path: Path) -> None:
    free, count = torch.export.Dim.DYNAMIC, 2 * LAYERS
    past = [torch.zeros(1, KEY_HEADS, 5, HEAD_SIZE) for _ in range(count)]
    torch.onnx.export(
        Decoder().eval(),
        (torch.ones(1, 3, dtype=torch.long), torch.ones(1, 8, dtype=torch.long), past),
        path,
        input_names=["ids", "mask", *(f"past{i}" for i in range(count))],
        output_names=["logits", *(f"present{i}" for i in range(count))],
        dynamic_shapes=({1: free}, {1: free}, [{2: free}] * count),
        verbose=False,
    )


def write_smollm_nbits(path: Path) -> None:
    """By ONNX Runtime's quantiser, at the accuracy level that it runs fastest."""
    model = onnx.load(provide(path.with_name("smollm.onnx")))
    # It would leave the last product in float32, as that reads the embedding through a Transpose.
    weights = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in list(model.graph.node):
        if node.op_type == "Transpose" and node.input[0] in weights:
            turned = onnx.numpy_helper.to_array(weights[node.input[0]]).T
            model.graph.initializer.append(onnx.numpy_helper.from_array(turned, node.output[0]))
            model.graph.node.remove(node)
    quantizer = MatMulNBitsQuantizer(
        model,
        block_size=32,
        is_symmetric=True,
        accuracy_level=4,
        op_types_to_quantize=("MatMul", "Gather"),
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(path), use_external_data_format=True)


def write_narrowed(weights: str, path: Path) -> None:
    source = provide(path.with_name("smollm.onnx"))
    subprocess.run([sys.argv[2], "convert", source, path, "--weights", weights], check=True)


def sentences(random: np.random.Generator) -> list[Arrays]:
    words = [random.integers(1000, 30000, (1, length)) for length in random.integers(6, 61, 500)]
    return [
        {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        for ids in words
    ]


def kokoro_phrases(random: np.random.Generator) -> list[Arrays]:
    style = (0.1 * random.standard_normal((1, 256))).astype(np.float32)
    phrases = [np.pad(random.integers(43, 69, length), 1)[None] for length in (9, 20, 48, 31, 14)]
    return [
        {
            "input_ids": ids,
            "style": style,
            "speed": np.ones(1, np.float32),
            "durations": random.integers(1, 6, ids.shape).astype(np.float32),
        }
        for ids in phrases
    ]


def piper_phrases(random: np.random.Generator) -> list[Arrays]:
    scales = np.array([0, 1, 0], np.float32)  # The usual speed, with no noise.
    lengths = random.permutation(np.arange(30, 150, 4))
    return [
        {"input": random.integers(14, 39, (1, n)), "input_lengths": np.array([n]), "scales": scales}
        for n in lengths
    ]


def conversation(_: np.random.Generator) -> list[Arrays]:
    """A prompt of 16 tokens, and then 128 tokens one by one. All engines get the same ones."""
    prompt, total = 16, 144
    text = (Path(__file__).parents[1] / "docs/architecture.md").read_text()
    tokens = np.array([transformers.AutoTokenizer.from_pretrained(SMOLLM).encode(text[:2000])])
    empty = np.zeros((1, KEY_HEADS, 0, HEAD_SIZE), np.float32)
    requests = [
        {"ids": tokens[:, begin:end], "mask": np.ones((1, end), np.int64)}
        for begin, end in zip([0, *range(prompt, total)], range(prompt, total + 1), strict=True)
    ]
    requests[0] |= {f"past{i}": empty for i in range(2 * LAYERS)}
    return requests


def write_requests(make: Callable[[np.random.Generator], list[Arrays]], path: Path) -> None:
    requests = enumerate(make(np.random.default_rng(0)))
    arrays = {f"{i}/{name}": array for i, request in requests for name, array in request.items()}
    np.savez(path, allow_pickle=False, **arrays)


def write_lora(path: Path) -> None:
    """20 batches of 16 sentences, whose first word gives the class, and the first weights."""
    random, width, rank, classes = np.random.default_rng(0), 384, 8, 10
    ids = random.integers(1000, 1020, (20, 16, 64))
    weights = {
        "head/w": 0.05 * random.standard_normal((width, classes)),
        "head/b": np.zeros(classes),
    }
    for layer, part in itertools.product(range(6), ("query", "value")):
        name = f"encoder.layer.{layer}.attention.self.{part}"
        weights[f"{name}.lora_a"] = 0.05 * random.standard_normal((width, rank))
        weights[f"{name}.lora_b"] = np.zeros((rank, width))
    arrays = {name: weight.astype(np.float32) for name, weight in weights.items()}
    np.savez(path, allow_pickle=False, ids=ids, labels=ids[:, :, 0] % classes, **arrays)


WRITERS: dict[str, Callable[[Path], None]] = {
    "minilm.onnx": functools.partial(link, MINILM, "onnx/model.onnx"),
    "minilm_quantized.onnx": functools.partial(link, MINILM, "onnx/model_quantized.onnx"),
    "kokoro.onnx": functools.partial(write_kokoro, "onnx/model.onnx"),
    "kokoro_quantized.onnx": functools.partial(write_kokoro, "onnx/model_quantized.onnx"),
    "piper.onnx": functools.partial(link, *PIPER),
    "lora.npz": write_lora,
    "smollm.onnx": write_smollm,
    "smollm_nbits.onnx": write_smollm_nbits,
    "smollm_int8.tlg": functools.partial(write_narrowed, "int8"),
    "smollm_int4.tlg": functools.partial(write_narrowed, "int4"),
    **{
        f"{make.__name__}.npz": functools.partial(write_requests, make)
        for make in (sentences, kokoro_phrases, piper_phrases, conversation)
    },
}


def provide(path: Path) -> Path:
    if not path.exists():
        WRITERS[path.name](path)
    return path


if __name__ == "__main__":
    logging.disable(logging.WARNING)  # The quantiser reports on every node.
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for file in sys.argv[3:]:
        provide(folder / file)
