"""PyTorch on steps of LoRA inside MiniLM: `python peer_lora.py eager|compile ARRAYS NAME`.

Two steps make an update. The first update is timed apart, and the losses of all steps are checked.
"""

import json
import os
import sys
import time
from typing import Any

import numpy as np
import torch
import transformers

from timing import resident_megabytes

UNTIMED = ACCUMULATED = 2


class Adapted(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, base: torch.nn.Module, a: torch.Tensor, b: torch.Tensor) -> None:
        super().__init__()
        self.base, self.a, self.b = base, torch.nn.Parameter(a), torch.nn.Parameter(b)

    def forward(self, x: torch.Tensor) -> Any:
        return self.base(x) + x @ self.a @ self.b


class Classifier(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, arrays: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.encoder = transformers.AutoModel.from_pretrained(
            "sentence-transformers/all-MiniLM-L6-v2", add_pooling_layer=False
        ).requires_grad_(False)
        for layer in (name.removesuffix(".lora_a") for name in arrays if name.endswith(".lora_a")):
            a, b = arrays[f"{layer}.lora_a"], arrays[f"{layer}.lora_b"]
            self.encoder.set_submodule(layer, Adapted(self.encoder.get_submodule(layer), a, b))
        self.w, self.b = torch.nn.Parameter(arrays["head/w"]), torch.nn.Parameter(arrays["head/b"])

    def forward(self, ids: torch.Tensor, labels: torch.Tensor) -> Any:
        features = self.encoder(input_ids=ids).last_hidden_state.mean(1)
        return torch.nn.functional.cross_entropy(features @ self.w + self.b, labels)


def main(mode: str, array_file: str, name: str) -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    arrays = {key: torch.from_numpy(array) for key, array in np.load(array_file).items()}
    megabytes_before = resident_megabytes("VmRSS")
    model = Classifier(arrays).eval()
    adapters = [weight for weight in model.encoder.parameters() if weight.requires_grad]
    groups = [{"params": adapters}, {"params": [model.w, model.b], "lr": 6e-3}]
    optimizer = torch.optim.Adam(groups, 2e-3, fused=True)
    loss_of = torch.compile(model) if mode == "compile" else model
    losses, times = [], [time.perf_counter()]
    for step, batch in enumerate(zip(arrays["ids"], arrays["labels"], strict=True), 1):
        loss = loss_of(*batch)
        (loss / ACCUMULATED).backward()
        if step % ACCUMULATED == 0:
            optimizer.step()
            optimizer.zero_grad()
        losses.append(loss.item())
        times.append(time.perf_counter())
    line = {
        "workload": name,
        "engine": mode,
        "step_us": round((times[-1] - times[UNTIMED]) * 1e6 / (len(losses) - UNTIMED)),
        "first_step_ms": round((times[UNTIMED] - times[0]) * 1e3),
        "peak_mb": round(resident_megabytes("VmHWM") - megabytes_before),
        "checks": losses,
    }
    print(json.dumps(line))


if __name__ == "__main__":
    main(*sys.argv[1:])
