"""The C interface through ctypes, in a process that has PyTorch's own libraries and threads."""

import contextlib
import ctypes
import re
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from support import BUILD, ROOT, CommandCase
from torch.nn import functional

ROWS = 4096  # Enough to share out among the workers.


class BesidePyTorch(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        torch.manual_seed(0)
        self.pixels = torch.rand(ROWS, 64) * 16
        self.labels = torch.randint(10, (ROWS,))
        (self.pixels.T @ self.pixels).sum()  # Starts PyTorch's threads first.
        self.threads = torch.get_num_threads()
        self.save_demo("digits.tlg")
        self.enterContext(contextlib.chdir(self.folder))

        block = re.search(r"```python\n(.*?)```", (ROOT / "docs/c.md").read_text(), re.DOTALL)
        assert block is not None
        self.page: dict[str, Any] = {}
        exec(block[1].replace("libtapeless.so", str(BUILD / "libtapeless.so")), self.page)

    def call(self, name: str, *arguments: Any) -> None:
        self.page["check"](getattr(self.page["library"], f"tapeless_{name}")(*arguments))

    def our_logits(self, pixels: NDArray[Any]) -> NDArray[np.float32]:
        logits = np.empty((len(pixels), 10), np.float32)
        listed = self.page["listed"]
        self.call("run", self.page["function"], *listed(pixels=pixels), *listed(logits=logits))
        return logits

    def their_logits(self, model: str) -> torch.Tensor:
        self.tapeless("convert", model, "weights.npz")
        w = {name: torch.from_numpy(array) for name, array in np.load("weights.npz").items()}
        return (self.pixels / 16 @ w["w1"] + w["b1"]).relu() @ w["w2"] + w["b2"]

    def test_a_run_on_the_memory_of_a_tensor_matches_pytorch(self) -> None:
        ours = self.our_logits(self.pixels.numpy())
        np.testing.assert_allclose(ours, self.their_logits("digits.tlg"), 1e-4, 1e-4)
        self.assertEqual(torch.get_num_threads(), self.threads)

    def test_a_training_step_has_the_loss_of_pytorch_and_lowers_it(self) -> None:
        loss = ctypes.c_double()
        feeds = self.page["listed"](pixels=self.pixels.numpy(), labels=self.labels.numpy())
        self.call("train_step", self.page["model"], None, *feeds, ctypes.byref(loss))
        self.call("save", self.page["model"], b"trained.tlg")
        self.call("refresh", self.page["function"])

        before, after = self.their_logits("digits.tlg"), self.their_logits("trained.tlg")
        self.assertAlmostEqual(loss.value, float(functional.cross_entropy(before, self.labels)), 4)
        self.assertLess(float(functional.cross_entropy(after, self.labels)), loss.value - 1e-3)
        np.testing.assert_allclose(self.our_logits(self.pixels.numpy()), after, 1e-4, 1e-4)

    def test_an_error_comes_back_as_a_message(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "'pixels'"):
            self.our_logits(np.zeros((2, 63), np.float32))
