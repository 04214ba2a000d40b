"""Real models against ONNX Runtime and PyTorch. `./dev interop --pretrained` runs these."""

import itertools
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from support import BUILD, Arrays, CommandCase, normal, runtime_outputs

from onnx_models import images, prepare, pretrained_resnet, sentences, write_resnet

MODELS = BUILD / "models"


def setUpModule() -> None:
    prepare(MODELS)


class Pretrained(CommandCase):
    def check_outputs(self, ours: Path, theirs: Path, arrays: Arrays) -> None:
        found = self.outputs(ours, arrays)
        for name, expected in runtime_outputs(theirs, arrays).items():
            print(
                f"{theirs.name}, {expected.shape}: off by {abs(found[name] - expected).max():.1e}"
            )
            np.testing.assert_allclose(found[name], expected, 0, 1e-4, strict=True)

    def test_minilm(self) -> None:
        for shape in ((1, 1), (1, 7), (3, 33), (8, 128), (2, 512)):
            self.check_outputs(MODELS / "minilm.onnx", MODELS / "minilm.onnx", sentences(*shape))

    def test_resnet(self) -> None:
        for shape in ((1, 224), (3, 97), (8, 224)):
            self.check_outputs(MODELS / "resnet18.onnx", MODELS / "resnet18.onnx", images(*shape))

    def test_fine_tuning(self) -> None:
        for name, arrays in (("minilm", sentences(3, 64)), ("resnet18", images(3, 64))):
            tuned = self.folder / f"{name}.onnx"
            example, model = BUILD / "examples/finetune_onnx", MODELS / tuned.name
            printed = subprocess.check_output(
                [example, "--model", model, "--output", tuned], text=True
            )
            print(printed)
            alone, with_block = map(float, re.findall(r"accuracy ([\d.]+)", printed))
            self.assertGreater(with_block, max(alone, 0.6))
            onnx.checker.check_model(tuned, full_check=True)
            self.check_outputs(tuned.with_suffix(".tlg"), tuned, arrays)

    def test_adapters(self) -> None:
        for file in ("onnx/model.onnx", "onnx/model_quantized.onnx"):
            model = hf_hub_download("Xenova/all-MiniLM-L6-v2", file)
            command: list[str | Path] = [BUILD / "examples/finetune_onnx", "--model", model]
            printed = subprocess.check_output([*command, "--lora"], text=True, cwd=self.folder)
            print(printed)
            alone, with_adapters = map(float, re.findall(r"accuracy ([\d.]+)", printed))
            self.assertGreater(with_adapters, max(alone, 0.6))
            saved = load_file(self.folder / "adapters.safetensors")
            self.assertEqual(sum(x.size for x in saved.values()), 24 * 384 * 8 + 385 * 10)

    def check_gradients(self, module: torch.nn.Module, path: Path, arrays: Arrays) -> None:
        found = self.outputs(path, arrays, "--gradients")
        module.double()(*(torch.from_numpy(x).double() for x in arrays.values())).sum().backward()
        worst = 0.0
        for name, weight in module.named_parameters():
            expected = weight.grad.numpy()
            worst = max(worst, abs(found[name] - expected).max() / abs(expected).max())
        print(f"{path.name}: gradients are off by {worst:.1e} of their largest")
        self.assertLess(worst, 1e-4)

    def test_gradients_of_the_quantised_minilm(self) -> None:
        """They point where those of the float model do, for each weight that is still a float."""
        path = Path(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"))
        quantised = self.folder / "quantised.onnx"
        quantised.write_bytes(path.read_bytes())
        arrays = sentences(4, 32)
        found = self.outputs(quantised, arrays, "--gradients")
        expected = self.outputs(MODELS / "minilm.onnx", arrays, "--gradients")
        cosines = {
            name: np.sum(found[name] * slopes)
            / np.linalg.norm(found[name])
            / np.linalg.norm(slopes)
            for name, slopes in expected.items()
            if name in found and "key.bias" not in name  # Softmax cancels that, and leaves noise.
        }
        worst = min(cosines, key=lambda name: cosines[name])
        print(f"of {len(cosines)} weights, {worst} has the least cosine, {cosines[worst]:.3f}")
        self.assertIn("embeddings.LayerNorm.weight", cosines)
        self.assertGreater(cosines[worst], 0.9)

    def test_gradients_of_the_resnet(self) -> None:
        write_resnet(self.folder / "resnet.onnx", optimize=False)  # Its weights keep their names.
        self.check_gradients(pretrained_resnet(), self.folder / "resnet.onnx", images(2, 64))

    def test_gradients_of_a_transformer_layer(self) -> None:
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(32, 4, 64, 0, "gelu", batch_first=True)
        module, x = torch.nn.Sequential(layer, torch.nn.Linear(32, 3)), normal(2, 9, 32)
        path = self.folder / "layer.onnx"
        torch.onnx.export(module, (torch.from_numpy(x),), path, input_names=["x"], optimize=False)
        self.check_gradients(module, path, {"x": x})


class Resizing(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, settings: list[dict[str, object]]) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, x: torch.Tensor) -> list[torch.Tensor]:
        return [torch.nn.functional.interpolate(x, **each) for each in self.settings]


class ExportsOfPyTorch(CommandCase):
    def test_interpolate(self) -> None:
        """Wherever ONNX Runtime runs the export as PyTorch does the module, so do we."""
        modes: list[dict[str, object]] = [{"mode": "nearest"}]
        for mode, option in itertools.product(
            ("bilinear", "bicubic"), ("align_corners", "antialias")
        ):
            modes += [{"mode": mode, option: True}] + [{"mode": mode}] * (option == "antialias")
        scales = (0.3, 0.5, 0.6, 2 / 3, 0.7, 0.9, 1.05, 1.1, 1.2, 1.3, 1.5, 2.0, 2.2, 3.0)
        amounts: list[dict[str, object]] = [{"scale_factor": scale} for scale in scales]
        amounts += [{"size": size} for size in ((1, 4), (7, 34), (14, 3), (20, 46))]
        module = Resizing([mode | amount for mode in modes for amount in amounts]).eval()
        path, free = self.folder / "resizing.onnx", torch.export.Dim.AUTO
        compared = total = 0
        for shape in ((10, 14), (6, 5), (16, 33)):
            x = normal(2, 2, *shape)
            given = (torch.from_numpy(x),)
            torch.onnx.export(
                module, given, path, input_names=["x"], dynamic_shapes=[{0: free}], verbose=False
            )
            found, runtime = self.outputs(path, {"x": x}), runtime_outputs(path, {"x": x})
            for name, y, setting in zip(runtime, module(*given), module.settings, strict=True):
                total += 1
                if y.shape == runtime[name].shape and np.allclose(y, runtime[name], 1e-4, 1e-4):
                    compared += 1
                    with self.subTest(shape, **setting):
                        np.testing.assert_allclose(found[name], y, 1e-4, 1e-4, strict=True)
        print(f"interpolate: ONNX Runtime equals PyTorch in {compared} of {total} cases")
        self.assertGreater(compared, total / 2)
