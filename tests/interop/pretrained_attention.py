"""Attention as PyTorch exports it, and as ONNX Runtime's optimiser fuses it.

`./dev interop --pretrained` runs these, since they need PyTorch and SymPy.
"""

import itertools
import math
from pathlib import Path

import numpy as np
import torch
from onnxruntime.transformers import fusion_options, optimizer
from support import BUILD, CommandCase, normal, runtime_outputs

from onnx_models import prepare, sentences

MODELS = BUILD / "models"


class GroupedBlock(torch.nn.Module):  # type: ignore[misc]
    """An RMS norm, and four heads of queries over two of keys."""

    def __init__(self, is_spelled: bool) -> None:
        super().__init__()
        self.is_spelled = is_spelled
        self.projection = torch.nn.Linear(16, 64)

    def forward(self, x: torch.Tensor, keeps: torch.Tensor) -> torch.Tensor:
        batch, time, _ = x.shape
        x = x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5)
        q, *shared = self.projection(x).view(batch, time, 8, 8).transpose(1, 2).split([4, 2, 2], 1)
        k, v = (y[:, :, None].expand(batch, 2, 2, time, 8).reshape(q.shape) for y in shared)
        if not self.is_spelled:
            return torch.nn.functional.scaled_dot_product_attention(q, k, v, keeps)
        scores = q @ k.transpose(2, 3) / math.sqrt(8)
        return scores.masked_fill(~keeps, torch.finfo(x.dtype).min).softmax(-1) @ v


class FusedAttention(CommandCase):
    def count_of(self, primitive: str, model: Path) -> int:
        self.tapeless("convert", model, "model.tlg")
        return (self.folder / "model.tlg").read_bytes().count(primitive.encode())

    def test_both_exporters_of_pytorch(self) -> None:
        path, free = self.folder / "block.onnx", torch.export.Dim.AUTO
        sample = (torch.zeros(2, 5, 16), torch.ones(2, 1, 1, 5, dtype=torch.bool))
        keeps = np.arange(9) < np.reshape([9, 4, 0], (3, 1, 1, 1))
        arrays = {"x": normal(3, 9, 16), "keeps": keeps}
        for is_spelled, dynamo in itertools.product((False, True), repeat=2):
            module = GroupedBlock(is_spelled).eval()
            sizes = (
                {"dynamic_shapes": [{0: free, 1: free}, {0: free, 3: free}]}
                if dynamo
                else {"dynamic_axes": {"x": {0: "n", 1: "t"}, "keeps": {0: "n", 3: "t"}}}
            )
            names = {"input_names": list(arrays), "output_names": ["y"]}
            torch.onnx.export(module, sample, path, dynamo=dynamo, verbose=False, **names, **sizes)
            with self.subTest(is_spelled=is_spelled, dynamo=dynamo):
                self.assert_close(self.outputs(path, arrays), runtime_outputs(path, arrays))
                self.assertEqual(self.count_of("biased_attention", path), 1)
                self.assertEqual(self.count_of("normalize", path), 1)

    def test_minilm_as_optimum_exports_it(self) -> None:
        prepare(MODELS)
        self.assertEqual(self.count_of("biased_attention", MODELS / "minilm.onnx"), 6)
        self.assertEqual(self.count_of("normalize", MODELS / "minilm.onnx"), 13)

    def test_minilm_after_the_optimiser(self) -> None:
        prepare(MODELS)
        path, arrays = self.folder / "fused.onnx", sentences(3, 33)
        for op in ("Attention", "MultiHeadAttention"):
            options = fusion_options.FusionOptions("bert")
            options.use_multi_head_attention = op == "MultiHeadAttention"
            for other in ("gelu", "bias_gelu", "skip_layer_norm", "embed_layer_norm"):
                setattr(options, f"enable_{other}", False)
            fused = optimizer.optimize_model(
                str(MODELS / "minilm.onnx"), "bert", 12, 384, options, 0
            )
            self.assertEqual(fused.get_fused_operator_statistics()[op], 6)
            fused.save_model_to_file(str(path))
            self.assert_close(self.outputs(path, arrays), runtime_outputs(path, arrays))
