"""Checks the comparison's arithmetic, and that a wrong or failed engine's time never counts."""

import json
import math
import os
import unittest
from unittest.mock import patch

from compare import (
    OURS,
    REFERENCE,
    Comparison,
    Engine,
    Measurement,
    compare,
    output_of,
    report,
    speedup,
    summary,
)


def script(name: str, text: str) -> Engine:
    return Engine(name, ["sh", "-c", text])


def answering(name: str, step_us: float, **changes: object) -> Engine:
    line = {"workload": "pinn", "step_us": step_us, "first_step_ms": 4, "checks": [2, 1]}
    return script(name, f"echo '{json.dumps(line | {'peak_mb': 9} | changes)}'")


def report_on(*engines: Engine) -> str:
    return report([compare("pinn", engines, rounds=2)], [engine.name for engine in engines])


class CompareTest(unittest.TestCase):
    def test_ratio_is_of_best_rounds_and_its_range_of_single_rounds(self) -> None:
        times = {OURS: [10, 8, 20], REFERENCE: [50, 24, 60], "JAX": [20, 40, 30]}
        rounds = {name: [Measurement(t, 1, (2, 1), 9) for t in ts] for name, ts in times.items()}
        self.assertEqual(speedup(Comparison("pinn", rounds)), "2.50 (1.50 to 3.00)")

    def test_the_mean_is_geometric_and_says_how_many_workloads_it_covers(self) -> None:
        def against(workload: str, peer_us: float) -> Comparison:
            times = {OURS: 10, REFERENCE: peer_us, "JAX": 1000}
            return Comparison(workload, {e: [Measurement(t, 1, (2,), 9)] for e, t in times.items()})

        text = summary([against("pinn", 80), against("unet", 5), Comparison("lstm")])
        self.assertIn("over 2 of 3 workloads is 2.00", text)
        self.assertIn("worst is 0.50 (`unet`), and the best 8.00 (`pinn`)", text)

    def test_an_engine_can_be_held_to_one_core(self) -> None:
        engine = Engine(OURS, ["sh", "-c", "nproc"], has_one_core=True)
        with patch.dict(os.environ, OMP_NUM_THREADS=""):
            self.assertEqual(output_of(engine, "pinn"), "1\n")

    def test_losses_within_the_tolerance_count(self) -> None:
        engines = [
            answering(OURS, 500, checks=[2, 1.0009], extra_key=1),
            answering(REFERENCE, 1500),
        ]
        text = report([compare("pinn", engines, rounds=2)], [OURS, REFERENCE, "JAX"])
        self.assertIn("| `pinn` | 500 | 1,500 | not run | 3.00 (3.00 to 3.00) |", text)
        self.assertNotIn("Invalid", text)

    def test_a_fault_of_ours_gives_no_time_and_no_ratio(self) -> None:
        for ours, cause in [
            (answering(OURS, 5, checks=[2.003, 1]), "has the results (2.003, 1.0)"),
            (answering(OURS, 5, checks=[2, math.nan]), "has the results (2.0, nan)"),
            (answering(OURS, 5, checks=[2]), "has the results (2.0,)"),
            (answering(OURS, 5, checks=[2, None]), "printed no valid result"),
            (answering(OURS, 5, workload="resnet"), "printed no valid result"),
            (script(OURS, "true"), "printed no valid result"),
            (script(OURS, "exit 3"), "ended with status 3"),
        ]:
            with self.subTest(command=ours.command):
                text = report_on(ours, answering(REFERENCE, 15))
                self.assertIn("| `pinn` | invalid | 15.0 | none |", text)
                self.assertIn(f"{OURS} {cause}", text)

    def test_a_wrong_peer_is_not_the_fastest(self) -> None:
        wrong = answering("JAX", 1, checks=[2, 7])
        text = report_on(answering(OURS, 5), answering(REFERENCE, 15), wrong)
        self.assertIn("| 5.00 | 15.0 | invalid | 3.00 ", text)

    def test_nothing_counts_without_the_reference(self) -> None:
        text = report_on(answering(OURS, 5), script(REFERENCE, "exit 1"), answering("JAX", 9))
        self.assertIn("| invalid | invalid | invalid | none |", text)

    def test_openblas_overrides_do_not_reach_an_engine(self) -> None:
        engine = Engine(OURS, ["sh", "-c", 'echo "$OPENBLAS_CORETYPE,$OWN"'], {"OWN": "1"})
        with patch.dict(os.environ, OPENBLAS_CORETYPE="Prescott"):
            self.assertEqual(output_of(engine, "pinn"), ",1\n")
