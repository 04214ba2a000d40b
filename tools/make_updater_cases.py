"""Writes tests/training/updater_cases.h: where ten steps of each of PyTorch's optimisers lead.

Run it with the Python of benchmarks/environment.yml.
"""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import optim

OUTPUT = Path(__file__).resolve().parents[1] / "tests" / "training" / "updater_cases.h"
START = [1.0, -0.5]
STEPS = 10

Weights = list[torch.Tensor]
Stepper = Callable[[], object]
Recipe = Callable[[Weights], Stepper]


def plain(kind: Callable[..., optim.Optimizer], **options: object) -> Recipe:
    return lambda weights: kind(weights, **options).step


def annealed_adamw(weights: Weights) -> Stepper:
    optimizer = optim.AdamW(weights, lr=0.1, weight_decay=0.3)
    schedule = optim.lr_scheduler.CosineAnnealingLR(optimizer, STEPS, 0.01)
    return lambda: (optimizer.step(), schedule.step())


def changing_momentum(weights: Weights) -> Stepper:
    optimizer = optim.SGD(weights, lr=0.1, momentum=0.9)

    def step() -> None:
        optimizer.step()
        optimizer.param_groups[0]["momentum"] *= 0.8

    return step


def ada_belief(weights: Weights) -> Stepper:
    """Algorithm 2 of Zhuang et al., 2020, which PyTorch lacks."""
    rate, beta1, beta2, epsilon = 0.1, 0.8, 0.7, 1e-3
    w = weights[0]
    m, s, t = torch.zeros_like(w), torch.zeros_like(w), 0

    def step() -> None:
        nonlocal m, s, t
        t += 1
        m = beta1 * m + (1 - beta1) * w.grad
        s = beta2 * s + (1 - beta2) * (w.grad - m) ** 2 + epsilon
        w.sub_(rate * m / (1 - beta1**t) / ((s / (1 - beta2**t)).sqrt() + epsilon))

    return step


def sparse_adam(weights: Weights) -> Stepper:
    optimizer = optim.SparseAdam(weights, lr=0.1, betas=(0.8, 0.7), eps=1e-3)

    def step() -> None:
        weights[0].grad = weights[0].grad.to_sparse()
        optimizer.step()

    return step


MOMENTS = {"lr": 0.1, "betas": (0.8, 0.7), "eps": 1e-3}

# Each TrainingConfig, in C++, with its counterpart.
CASES: dict[str, Recipe] = {
    "Sgd()": plain(optim.SGD, lr=1e-3),
    "Sgd(0.1, 0.8)": plain(optim.SGD, lr=0.1, momentum=0.8),
    "Sgd(0.1, ExponentialSchedule(ScheduleType::ITERATION, 0.9, 0.8))": changing_momentum,
    "Nesterovs()": plain(optim.SGD, lr=0.1, momentum=0.9, nesterov=True),
    "AdaGrad()": plain(optim.Adagrad, lr=0.1, eps=1e-6),
    "RmsProp()": plain(optim.RMSprop, lr=0.1, alpha=0.95, eps=1e-8),
    "AdaDelta()": plain(optim.Adadelta, rho=0.95, eps=1e-6),
    "NoOp()": plain(optim.SGD, lr=1),
    "Adam()": plain(optim.Adam),
    "Adam(0.1, 0.8, 0.7, 1e-3)": plain(optim.Adam, **MOMENTS),
    "LazyAdam(0.1, 0.8, 0.7, 1e-3)": sparse_adam,
    "AdaMax(0.1, 0.8, 0.7, 1e-3)": plain(optim.Adamax, **MOMENTS),
    "Nadam(0.1, 0.8, 0.7, 1e-3)": plain(optim.NAdam, **MOMENTS),
    "AMSGrad(0.1, 0.8, 0.7, 1e-3)": plain(optim.Adam, amsgrad=True, **MOMENTS),
    "AdaBelief(0.1, 0.8, 0.7, 1e-3)": ada_belief,
    "Adam(0.1), .l2 = 0.3": plain(optim.Adam, lr=0.1, weight_decay=0.3),
    "Adam(CosineSchedule(ScheduleType::ITERATION, 0.1, 10, 0.01)), .weightDecay = 0.3": (
        annealed_adamw
    ),
}


def trajectory(recipe: Recipe) -> list[float]:
    """The weights after each step t, whose loss is the sum of sin(t * w) / t."""
    w = torch.tensor(START)
    step = recipe([w])
    visited: list[float] = []
    for t in range(1, STEPS + 1):
        w.grad = torch.cos(t * w)
        step()
        visited += w.tolist()
    return visited


def main() -> None:
    torch.set_default_dtype(torch.float64)
    rows = ""
    for config, recipe in CASES.items():
        numbers = [f"{value:.13g}" for value in trajectory(recipe)]
        lines = (", ".join(numbers[i : i + 4]) for i in range(0, len(numbers), 4))
        rows += f"  {{{{.updater = {config}}}, {{\n    " + ",\n    ".join(lines) + "}},\n"
    OUTPUT.write_text(
        f"""// Written by tools/make_updater_cases.py.
#pragma once

#include <utility>
#include <vector>

#include <tapeless/tapeless.h>

namespace tapeless {{

// clang-format off
inline const std::vector<std::pair<TrainingConfig, std::vector<double>>> kUpdaterCases = {{
{rows}}};
// clang-format on

}}  // namespace tapeless
""",
        encoding="utf-8",
    )


if __name__ == "__main__":
    main()
