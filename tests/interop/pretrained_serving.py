"""Deployed models against ONNX Runtime, and the generating example against transformers.

`./dev interop --pretrained` runs these.
"""

import pydoc_data.topics
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import torch
import transformers
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from support import BUILD, Arrays, CommandCase, runtime_outputs

import served_models as served

ROUNDING_OPS = {"DynamicQuantizeLinear", "DynamicQuantizeLSTM", "Round"}


def distance(found: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
    return float(np.linalg.norm(found - expected)) / max(float(np.linalg.norm(expected)), 1e-30)


def phrase() -> Arrays:
    request = served.kokoro_phrases(np.random.default_rng(0))[1]
    return {name: request[name] for name in ("input_ids", "style", "speed")}


def with_outputs(model: onnx.ModelProto, names: list[str]) -> onnx.ModelProto:
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return model


def add_inputs(model: onnx.ModelProto, values: Arrays) -> Arrays:
    """Declares an input "given NAME" for each, and returns their feeds."""
    given = {f"given {name}": array for name, array in values.items()}
    model.graph.input.extend(
        onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, array.shape)
        for name, array in given.items()
    )
    return given


class Deployed(CommandCase):
    def test_piper(self) -> None:
        path = Path(hf_hub_download(*served.PIPER))
        for request in served.piper_phrases(np.random.default_rng(0))[:3]:
            found, expected = self.outputs(path, request), runtime_outputs(path, request)
            self.assertLess(distance(found["output"], expected["output"]), 1e-3)

    def test_kokoro_on_both_sides_of_its_stft(self) -> None:
        """That reads sines of summed frequencies, which ONNX Runtime's own settings move by 3e-3.

        The phases of its faintest bins are then noise, so the waveform gets a given STFT.
        """
        model = onnx.load(hf_hub_download(served.KOKORO, "onnx/model.onnx"))
        stft = next(node for node in model.graph.node if node.op_type == "STFT")
        signal, spectra = stft.input[0], stft.output[0]
        expected = runtime_outputs(
            self.save(with_outputs(model, [signal, spectra, "waveform"])), phrase()
        )
        for node in model.graph.node:
            node.input[:] = [f"given {x}" if x in (signal, spectra) else x for x in node.input]
        given = add_inputs(model, {name: expected[name] for name in (signal, spectra)})
        found = self.outputs(self.save(model), phrase() | given)
        for name, tolerance in ((signal, 1e-2), (spectra, 1e-5), ("waveform", 1e-3)):
            print(f"{name}: off by {distance(found[name], expected[name]):.1e}")
            self.assertLess(distance(found[name], expected[name]), tolerance)

    def check_between_roundings(self, file: str, arrays: Arrays) -> None:
        """After a rounding a last bit can become a whole step, which spreads. So each rounding gets
        the values that ONNX Runtime has there, and what comes to the next one is compared."""
        model = onnx.load(file)
        cuts = [node for node in model.graph.node if node.op_type in ROUNDING_OPS]
        chaotic: set[str] = set()
        for node in model.graph.node:
            follows = node.op_type not in ROUNDING_OPS and not chaotic.isdisjoint(node.input)
            if follows or node.op_type == "STFT":
                chaotic.update(node.output)
        names = sorted({node.input[0] for node in cuts})
        expected = runtime_outputs(self.save(with_outputs(model, names)), arrays)
        for node in cuts:
            node.input[0] = f"given {node.input[0]}"
        given = add_inputs(model, expected)
        found = self.outputs(self.save(model), arrays | given)
        errors = [distance(found[name], expected[name]) for name in names if name not in chaotic]
        print(f"{len(errors)} of {len(names)} values: off by {np.median(errors):.1e} in the median")
        print(f"and by {max(errors):.1e} at most")
        self.assertLess(np.median(errors), 1e-6)
        self.assertLess(max(errors), 1e-3)  # An LSTM also rounds its own states.

    def test_quantised_minilm(self) -> None:
        file = hf_hub_download(served.MINILM, "onnx/model_quantized.onnx")
        self.check_between_roundings(file, served.sentences(np.random.default_rng(0))[0])

    def test_quantised_kokoro(self) -> None:
        file = hf_hub_download(served.KOKORO, "onnx/model_quantized.onnx")
        self.check_between_roundings(file, phrase())


class Generating(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        for name in ("config.json", "tokenizer.json", "model.safetensors"):
            self.model = Path(hf_hub_download(served.SMOLLM, name)).parent
        # AutoTokenizer would leave out the step of tokenizer.json that sets digits apart.
        self.tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(served.SMOLLM)
        self.theirs = transformers.AutoModelForCausalLM.from_pretrained(
            served.SMOLLM, dtype=torch.float32
        )

    def generate(self, *options: str | Path) -> str:
        command: list[str | Path] = [BUILD / "examples/generate", "--model", self.model, *options]
        return subprocess.check_output(command, text=True)

    def test_greedy_tokens(self) -> None:
        for weights, prompt in (
            ("float32", "Why is the sky blue?"),
            ("float32", "I've 1,234 apples &  56 pears.\n\n  Who'll count them?\t"),
            ("stored", "Übersetze „naïve café“ ins 日本語 🙂"),
        ):
            turns = [
                {"role": "system", "content": "Be brief."},
                {"role": "user", "content": prompt},
            ]
            chat = self.tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
            whole = self.theirs.generate(**chat, do_sample=False, max_new_tokens=100)[0].tolist()
            expected = [
                t for t in whole[chat["input_ids"].shape[1] :] if t != self.tokenizer.eos_token_id
            ]
            options = ["--system", "Be brief.", "--tokens", "100", "--ids", "--weights", weights]
            found = self.generate("--prompt", prompt, *options)
            self.assertEqual(list(map(int, found.split())), expected)

    def test_perplexity(self) -> None:
        """On the start of Python's language reference, as Python ships it (PSF licence)."""
        topics = pydoc_data.topics.topics
        text = "\n".join(topics[name] for name in sorted(topics))[:40000]
        path = self.folder / "reference.txt"
        path.write_text(text)
        windows = torch.tensor(self.tokenizer.encode(text)).split(512)
        with torch.no_grad():
            total = sum(self.theirs(w[None], labels=w[None]).loss * (len(w) - 1) for w in windows)
        count = sum(len(window) - 1 for window in windows)
        found = {}
        for weights in ("float32", "int8", "int4"):
            printed = self.generate("--perplexity", path, "--weights", weights)
            print(f"{weights}: {printed}", end="")
            found[weights], tokens = map(float, re.findall(r"[\d.]+", printed))
            self.assertEqual(tokens, count)
        np.testing.assert_allclose(found["float32"], np.exp(float(total) / count), 1e-4)
        self.assertLess(found["int8"], 1.02 * found["float32"])
        self.assertLess(found["int4"], 1.4 * found["float32"])
