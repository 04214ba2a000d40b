"""The command, and the array files of NumPy and the safetensors package."""

import json
import os
import re
import signal
import subprocess
import sys
import zipfile

import numpy as np
import safetensors.numpy
from support import BUILD, ROOT, Arrays, CommandCase, normal, parse

TYPES = {"?": "bool", "f2": "float16", "f4": "float", "f8": "double"}
TYPES |= {code: np.dtype(code).name for code in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")}


class ArrayFiles(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.arrays = {name: abs(9 * normal(2, 3, 4)).astype(code) for code, name in TYPES.items()}
        self.arrays = {f"a_{name}": array for name, array in self.arrays.items()}
        values = ", ".join(f"{name}[2, 3, 4] a_{name}" for name in TYPES.values())
        self.model = self.save(parse(f"({values}) => ({values}) {{}}"))

    def check(self, file: str) -> None:
        for output in ("out.npz", "out.safetensors"):
            self.tapeless("run", self.model, "--inputs", file, "--output", output)
        self.assert_close(dict(np.load(self.folder / "out.npz")), self.arrays)
        self.assert_close(safetensors.numpy.load_file(self.folder / "out.safetensors"), self.arrays)

    def test_npz_in_every_order_and_compressed(self) -> None:
        turned: Arrays = {
            name: np.asfortranarray(array.astype(array.dtype.newbyteorder(">")))
            for name, array in self.arrays.items()
        }
        for save in (np.savez, np.savez_compressed):
            for arrays in (self.arrays, turned):
                save(self.folder / "in.npz", allow_pickle=False, **arrays)
                self.check("in.npz")

    def test_npy_of_later_versions(self) -> None:
        for version in ((2, 0), (3, 0)):
            with zipfile.ZipFile(self.folder / "in.npz", "w") as archive:
                for name, array in self.arrays.items():
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.lib.format.write_array(member, array, version)
            self.check("in.npz")

    def test_safetensors(self) -> None:
        safetensors.numpy.save_file(self.arrays, self.folder / "in.safetensors", {"format": "pt"})
        self.check("in.safetensors")

    def test_shards(self) -> None:
        shards = {name: f"{i % 3}.safetensors" for i, name in enumerate(self.arrays)}
        for shard in set(shards.values()):
            arrays = {name: each for name, each in self.arrays.items() if shards[name] == shard}
            safetensors.numpy.save_file(arrays, self.folder / shard)
        (self.folder / "index.json").write_text(json.dumps({"weight_map": shards}, indent=2))
        self.check("index.json")

    def test_info_lists_the_arrays(self) -> None:
        arrays: Arrays = {"w": normal(2, 3), "n": np.array(7)}
        np.savez_compressed(self.folder / "a.npz", allow_pickle=False, **arrays)
        safetensors.numpy.save_file(arrays, self.folder / "a.safetensors")
        expected = "arrays:\n  n  int64[]\n  w  float32[2, 3]\nnumbers: 7 in 2 arrays, 32 bytes\n"
        for name in ("a.npz", "a.safetensors"):
            self.assertEqual(self.tapeless("info", name), expected)
        np.save(self.folder / "w.npy", arrays["w"])
        self.assertIn("\n  float32[2, 3]\n", self.tapeless("info", "w.npy"))

    def test_pipes_are_read(self) -> None:
        np.savez(self.folder / "in.npz", allow_pickle=False, **self.arrays)
        os.mkfifo(self.folder / "pipe")
        with subprocess.Popen(["cp", "in.npz", "pipe"], cwd=self.folder):
            self.tapeless("run", self.model, "--inputs", "pipe", "--output", "out.npz")
        self.assert_close(dict(np.load(self.folder / "out.npz")), self.arrays)

    def test_pickles_are_refused(self) -> None:
        np.savez(self.folder / "in.npz", a_bool=np.array([{}]))
        self.assert_refused(["run", self.model, "-i", "in.npz"], "in.npz", "'a_bool'", "'|O'")


class Commands(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.weight = normal(3, 2)
        graph = "(float[N, 3] x) => (float[N, 2] y) { h = MatMul(x, w) y = Tanh(h) }"
        self.model = self.save(parse(graph, w=self.weight))

    def test_help_version_and_usage(self) -> None:
        self.assertIn("convert", self.tapeless("--help"))
        self.assertRegex(self.tapeless("--version"), r"^tapeless \d+\.\d+\.\d+\n$")
        for arguments in ([], ["run"], ["info", "a", "--bad"]):
            done = self.start(*arguments)
            self.assertEqual((done.returncode, done.stdout), (2, ""))

    def test_info(self) -> None:
        expected = "inputs: x float32[?, 3] outputs: y float32[?, 2] ops: MatMul 1 Tanh 1"
        found = self.tapeless("info", self.model)
        self.assertEqual(" ".join(found.split()), expected + " parameters: 6 in 1 variables")

    def test_run_fetches_inner_values_and_gradients(self) -> None:
        x = normal(4, 3)
        product = x @ self.weight
        self.assert_close(self.outputs(self.model, {"x": x}, "--fetch", "h"), {"h": product})
        slope = x.T @ (1 - np.tanh(product) ** 2)
        self.assert_close(self.outputs(self.model, {"x": x}, "--gradients"), {"w": slope})

    def test_a_failed_run_writes_nothing(self) -> None:
        np.savez(self.folder / "wide.npz", x=normal(4, 5))
        np.savez(self.folder / "typo.npz", xx=normal(4, 3))
        run = ["run", "model.onnx", "-o", "out.npz"]
        self.assert_refused(run, "'x'")
        self.assert_refused([*run, "-i", "wide.npz"], "'x'", "[4, 5]")
        self.assert_refused([*run, "-i", "typo.npz"], "'xx'")
        self.assert_refused(["run", self.model, "-o", "out.txt"], ".npz or .safetensors")
        self.assert_refused(["run", self.model, "-i", "wide.npz", "-o", "wide.npz"], "the inputs")
        self.assert_refused(["info", "none.tlg"], "none.tlg")

    def test_convert_draw_and_profile(self) -> None:
        self.tapeless("convert", self.model, "w.npz")
        self.assert_close(dict(np.load(self.folder / "w.npz")), {"w": self.weight})
        self.tapeless("draw", self.model, "-o", "graph.dot")
        self.assertEqual((self.folder / "graph.dot").read_text().count(" -> "), 3)
        np.savez(self.folder / "in.npz", x=normal(4, 3))
        self.assertIn("MatMul 'h'", self.tapeless("profile", self.model, "--inputs", "in.npz"))

    def test_the_docs_list_the_supported_ops(self) -> None:
        self.assertIn(self.tapeless("ops"), (ROOT / "docs/onnx.md").read_text())

    def test_the_python_in_the_docs_reads_a_saved_graph(self) -> None:
        self.tapeless("convert", self.model, "model.tlg")
        schemas = ROOT / "include/tapeless/serialization"
        protoc = ["protoc", f"-I{schemas}", f"--python_out={self.folder}", "tapeless.proto"]
        subprocess.run(protoc, check=True)
        page = (ROOT / "docs/file-format.md").read_text()
        code = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0] + "np.savez('w', **weights)"
        subprocess.run([sys.executable, "-c", code], cwd=self.folder, check=True)
        self.assert_close(dict(np.load(self.folder / "w.npz")), {"w": self.weight})


class Training(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.save_demo("start.tlg")
        self.data: Arrays = {
            "pixels": np.round(8 + 4 * normal(40, 64)),
            "labels": np.arange(40) % 10,
        }
        np.savez(self.folder / "data.npz", allow_pickle=False, **self.data)

    def train(self, start: str, data: str, epochs: int, *options: str) -> bytes:
        self.tapeless(
            "train", start, "--data", data, f"--epochs={epochs}", "-o", "end.tlg", *options
        )
        return (self.folder / "end.tlg").read_bytes()

    def write_csv(self, label: str) -> None:
        table = np.column_stack([self.data["labels"], self.data["pixels"]])
        header = ";".join([label, *(f"p{i}" for i in range(64))])
        np.savetxt(self.folder / "data.csv", table, "%d", ";", header=header, comments="")

    def test_it_learns_and_goes_on_where_it_stopped(self) -> None:
        at_once = self.train("start.tlg", "data.npz", 6)
        before, after = (self.outputs(each, self.data)["loss"] for each in ("start.tlg", "end.tlg"))
        self.assertLess(after, 0.8 * before)
        self.train("start.tlg", "data.npz", 2)
        self.assertEqual(self.train("end.tlg", "data.npz", 4), at_once)

    def test_a_signal_saves_a_run_that_goes_on_as_an_unbroken_one(self) -> None:
        status = self.tapeless("train", "start.tlg", "-d", "data.npz", "--epochs=0", "-o", "x.tlg")
        before = int(re.findall(r"epochs (\d+)", status)[0])
        for number in (signal.SIGINT, signal.SIGTERM):
            arguments = [
                "train",
                "start.tlg",
                "-d",
                "data.npz",
                "--epochs=9999999",
                "-o",
                "cut.tlg",
            ]
            command = [str(BUILD / "cli/tapeless"), *arguments]
            with subprocess.Popen(
                command, cwd=self.folder, stderr=subprocess.PIPE, text=True
            ) as process:
                assert process.stderr is not None
                process.stderr.readline()  # The first epoch is done.
                process.send_signal(number)
                epochs = int(re.findall(r"stopped after (\d+) epochs", process.stderr.read())[0])
            self.assertEqual(process.returncode, 128 + number)
            unbroken = self.train("start.tlg", "data.npz", epochs - before + 1)
            self.assertEqual(self.train("cut.tlg", "data.npz", 1), unbroken)

    def test_a_step_that_fails_loses_none_before_it(self) -> None:
        self.data["pixels"][7] = np.nan
        np.savez(self.folder / "spoilt.npz", allow_pickle=False, **self.data)
        done = self.start("train", "start.tlg", "-d", "spoilt.npz", "--batch=1", "-o", "x.tlg")
        self.assertEqual(done.returncode, 1)
        self.assertIn("x.partial.tlg", done.stderr)
        self.assertFalse((self.folder / "x.tlg").exists())
        failed = int(re.findall(r"step (\d+) of the trainer", done.stderr)[0])
        status = self.tapeless(
            "train", "x.partial.tlg", "-d", "data.npz", "--epochs=0", "-o", "x.tlg"
        )
        self.assertIn(f"steps {failed - 1}", status)

    def test_an_output_that_cannot_be_written_is_refused_before_training(self) -> None:
        (self.folder / "kept.tlg").touch(0o444)
        (self.folder / "folder.tlg").mkdir()
        train = ["train", "start.tlg", "-d", "data.npz", "--epochs=9999999999", "-o"]
        self.assert_refused([*train, "kept.tlg"], "read-only")
        self.assert_refused([*train, "folder.tlg"], "not a regular file")

    def test_csv_columns_find_their_inputs(self) -> None:
        expected = self.train("start.tlg", "data.npz", 1)
        self.write_csv("labels")
        self.assertEqual(self.train("start.tlg", "data.csv", 1), expected)
        self.write_csv("digit")
        self.assertEqual(self.train("start.tlg", "data.csv", 1, "--column=labels=digit"), expected)
        self.assert_refused(["train", "start.tlg", "-d", "data.csv", "-o", "x.tlg"], "--column")
