"""What ONNX's node tests leave out, against ONNX Runtime."""

import itertools
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from support import CommandCase, normal, parse, runtime_outputs


class ImportCase(CommandCase):
    def check(self, model: Any, **arrays: NDArray[Any]) -> None:
        """It runs as in ONNX Runtime, and does so again once saved, and once exported."""
        path = self.save(model)
        expected = runtime_outputs(path, arrays)
        self.tapeless("convert", path, "saved.tlg")
        self.assert_close(self.outputs("saved.tlg", arrays), expected)
        self.tapeless("convert", "saved.tlg", "again.onnx")
        self.assert_close(runtime_outputs(self.folder / "again.onnx", arrays), expected)


class ControlFlow(ImportCase):
    def test_branches_see_outer_values_and_have_weights(self) -> None:
        model = parse("""(bool[1] p, float[N] x) => (float[M] y) {
            y = If(p) <then_branch = a () => (float[N] t) <float[1] w = {3.0}> { t = Mul(x, w) },
                       else_branch = b () => (float[K] e) { e = Concat<axis = 0>(x, x) }> }""")
        for side in (True, False):
            self.check(model, p=np.array([side]), x=normal(3))

    def test_a_loop_stacks_and_may_stop_early(self) -> None:
        model = parse("""(int64 most, bool go, float[2] x) => (float[2] y, float[T, 2] all) {
            y, all = Loop(most, go, x) <body = b (int64 i, bool c, float[2] v)
                => (bool more, float[2] next, float[2] seen) <float[2] w = {1.0, 2.0}> {
                next = Add(v, w)
                seen = Mul(v, x)
                total = ReduceSum<keepdims = 0>(next)
                bound = Constant<value = float {10.0}>()
                more = Less(total, bound) }> }""")
        for most, go in ((2, True), (99, True), (0, True), (5, False)):
            self.check(model, most=np.array(most), go=np.array(go), x=normal(2))

    def test_a_scan_takes_any_axes_and_directions(self) -> None:
        model = parse("""(float[2] s, float[2, T] x) => (float[2] last, float[2, T] y) {
            last, y = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [-1],
                scan_input_directions = [1], scan_output_axes = [1], scan_output_directions = [1],
                body = b (float[2] a, float[2] b) => (float[2] c, float[2] d) {
                    d = Tanh(a)
                    c = Add(d, b) }> }""")
        self.check(model, s=normal(2), x=normal(2, 5))

    def test_the_inputs_settle_a_rank_that_a_branch_leaves_open(self) -> None:
        model = parse(
            """(float[N, 2, 3] x) => (float[] y) { n = Shape<end = 1>(x) p = Equal(n, one)
            z = If(p) <then_branch = a () => (float[2, 3] t) { t = Squeeze(x, zero) },
                       else_branch = b () => (float[N, 2, 3] e) { e = Identity(x) }>
            y = Flatten(z) }""",
            one=np.array([1]),
            zero=np.array([0]),
        )
        self.assert_refused(["info", self.save(model)], "rank of 'z'")
        for x, rows in ((normal(1, 2, 3), 2), (normal(4, 2, 3), 4)):
            self.assert_close(self.outputs("model.onnx", {"x": x}), {"y": x.reshape(rows, -1)})

    def test_functions_nest_and_hand_on_attributes(self) -> None:
        header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
        functions = f"""
            {header} Leak <slope: float = 0.5> (a) => (b) {{
                b = LeakyRelu<alpha: float = @slope>(a) }}
            {header} Twice <rate> (a) => (b) {{
                t = local.Leak<slope: float = @rate>(a)
                b = local.Leak(t) }}"""
        graph = "(float[N] x) => (float[N] y) { y = local.Twice<rate = 0.1>(x) }"
        self.check(parse(graph, functions=functions), x=normal(9))

    def test_nodes_may_come_in_any_order(self) -> None:
        function = """<domain: "local", opset_import: ["" : 18]>
            F (a) => (b) { b = Neg(t) t = Exp(a) }"""
        graph = """(bool p, float[N] x) => (float[N] y) {
            y = If(p) <then_branch = a () => (float[N] t) { t = Add(u, x) u = Abs(late) },
                       else_branch = b () => (float[N] e) { e = Sin(late) }>
            late = local.F(early)
            early = Cos(x) }"""
        model, x = self.save(parse(graph, functions=function)), normal(3)
        late = -np.exp(np.cos(x))
        for side, y in ((True, abs(late) + x), (False, np.sin(late))):
            self.assert_close(self.outputs(model, {"p": np.array(side), "x": x}), {"y": y})
        cycle = parse("(float x) => (float y) { y = Add(x, t) t = Neg(y) }")
        self.assert_refused(["info", self.save(cycle)], "Add 'y'", "cycle")

    def test_functions_cannot_expand_without_end(self) -> None:
        header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
        graph = "(float x) => (float y) { y = local.F0(x) }"
        doubling = [
            f"F{i} (a) => (b) {{ t = local.F{i + 1}(a) b = local.F{i + 1}(t) }}" for i in range(40)
        ]
        long_list = f"c = Constant<value_ints = {[1] * 100_000}>()"
        for bodies, cause in (
            (["F0 (a) => (b) { b = local.F0(a) }"], "nest too deeply"),
            ([*doubling, "F40 (a) => (b) { b = Identity(a) }"], "too many nodes"),
            # Few nodes, which would hold 26 GB.
            (
                [
                    "F0 (a) => (b) { b = local.F25(a) }",
                    *doubling[25:],
                    f"F40 (a) => (b) {{ {long_list} b = Identity(a) }}",
                ],
                "too many nodes",
            ),
        ):
            model = parse(graph, functions=" ".join(f"{header} {body}" for body in bodies))
            self.assert_refused(["info", self.save(model)], cause)


class Options(ImportCase):
    def test_one_hot_gives_nan_no_class(self) -> None:
        model = parse(
            "(float[N] x) => (float[N, 2] y) { y = OneHot(x, depth, values) }",
            depth=np.array(2),
            values=np.array([0, 1], np.float32),
        )
        found = self.outputs(self.save(model), {"x": np.array([np.nan, 0, -1], np.float32)})
        self.assert_close(found, {"y": np.array([[0, 0], [1, 0], [0, 1]], np.float32)})

    def test_recurrent_layers(self) -> None:
        kinds = (
            ("RNN", 1, 'activations = ["LeakyRelu", "Tanh"], activation_alpha = [0.3]'),
            ("GRU", 3, "linear_before_reset = 0"),
            ("GRU", 3, "linear_before_reset = 1"),
            ("LSTM", 4, "clip = 0.8"),
            ("LSTM", 4, "input_forget = 1"),
        )
        for op, gates, options in kinds:
            model = parse(
                f"""(float[T, N, 3] x, int32[N] n, float[2, N, 4] h)
                    => (float[T, 2, N, 4] y, float[2, N, 4] last) {{
                y, last = {op}<hidden_size = 4, direction = "bidirectional", {options}>
                    (x, w, r, b, n, h) }}""",
                w=normal(2, 4 * gates, 3),
                r=normal(2, 4 * gates, 4) / 2,
                b=normal(2, 8 * gates),
            )
            with self.subTest(op=op, options=options):
                self.check(model, x=normal(5, 3, 3), n=np.array([5, 2, 1], "i4"), h=normal(2, 3, 4))

    def test_pools_of_unknown_size_round_up(self) -> None:
        ops = ("MaxPool<", "AveragePool<", "AveragePool<count_include_pad = 1, ")
        for op, size in itertools.product(ops, (5, 6, 7)):
            model = parse(
                f"""(float[N, 2, H, W] x) => (float[N, 2, A, B] y) {{ y = {op}ceil_mode = 1,
                kernel_shape = [3, 2], strides = [2, 3], pads = [1, 0, 1, 1]>(x) }}""",
                opset=19,
            )
            with self.subTest(op=op, size=size):
                self.check(model, x=normal(1, 2, size, size))

    def test_single_ops(self) -> None:
        lists = {"sizes": [2, 4, 9, 4], "keep": [0, -1], "pads": [0, 0, -1, 2, 0, 0, 3, -2]}
        lists |= {"far": [-99], "two": [2], "back": [-1], "picks": [-1, 0, 2]}
        weights: dict[str, NDArray[Any]] = {name: np.array(each) for name, each in lists.items()}
        weights |= {"scales": np.array([1, 1, 2, 1.5], "f4"), "w": normal(4, 2, 3, 2)}
        for opset, node in (
            (7, "Softmax(x)"),
            (7, 'Upsample<scales = [1.0, 1.0, 2.0, 3.0], mode = "linear">(x)'),
            (7, "Clip<min = -0.5>(x)"),
            (7, 'Pad<pads = [0, 0, 1, 2, 0, 0, 3, 0], mode = "reflect">(x)'),
            (9, "Slice<starts = [1, -3], ends = [99, -1], axes = [3, 1]>(x)"),
            (10, "Resize(x, scales)"),
            (11, "LogSoftmax<axis = 2>(x)"),
            (11, "ReduceL2<axes = [-1, 1], keepdims = 0>(x)"),
            (13, 'Resize<mode = "linear">(x, , , sizes)'),
            (13, "Reshape(x, keep)"),
            (13, "Pad(x, pads)"),
            (13, 'Pad<mode = "edge">(x, pads)'),
            (13, "Slice(x, far, far, two, back)"),
            (13, "Gather<axis = -1>(x, picks)"),
            (13, 'Conv<group = 2, strides = [2, 3], auto_pad = "SAME_LOWER">(x, w)'),
            (13, "ConvTranspose<group = 2, strides = [2, 3], output_padding = [1, 2]>(x, w)"),
            (13, 'ConvTranspose<strides = [2, 2], auto_pad = "SAME_UPPER">(x, w)'),
            (13, "LRN<size = 3, alpha = 0.5>(x)"),
        ):
            used = {name: each for name, each in weights.items() if f", {name}" in node}
            model = parse(
                f"(float[N, 4, H, W] x) => (float[] y) {{ y = {node} }}", opset, "", **used
            )
            with self.subTest(node=node):
                self.check(model, x=normal(2, 4, 5, 6))

    def test_gelu_is_recognised_and_a_near_miss_is_not(self) -> None:
        for root, is_gelu in ((2**0.5, True), (1.4142, False)):
            numbers = {"root": root, "one": 1, "half": 0.5}
            model = parse(
                """(float[N] x) => (float[N] y) { a = Div(x, root) b = Erf(a) c = Add(b, one)
                d = Mul(half, c) y = Mul(x, d) }""",
                18,
                "",
                **{name: np.array(number, "f4") for name, number in numbers.items()},
            )
            self.check(model, x=normal(20))
            self.assertEqual(
                "erf" in self.tapeless("profile", "saved.tlg", "-i", "in.npz"), not is_gelu
            )


class Refusals(CommandCase):
    def test_all_unsupported_ops_are_listed_at_once(self) -> None:
        model = parse("""(bool p, float[4] x) => (float[4] y) {
            a = ImageDecoder(x) b = other.Thing(a)
            y = If(p) <then_branch = t () => (float[4] u) { u = StringSplit(b) },
                       else_branch = e () => (float[4] v) { v = Neg(b) }> }""")
        self.assert_refused(["info", self.save(model)], "ImageDecoder, StringSplit, other.Thing")

    def test_the_cause_is_named(self) -> None:
        for opset, node, fragments in (
            (0, "Neg(x)", ["opset 0"]),
            (99, "Neg(x)", ["opset 99"]),
            (18, "Relu<slope = 1>(x)", ["Relu 'y'", "attribute 'slope'"]),
            (18, "Relu(x, x)", ["input 1"]),
            (18, "Add(x, z)", ["'z'"]),
            (18, "Softmax<axis = 1.0>(x)", ["'axis'", "wrong kind"]),
            (18, 'Pad<mode = "mirror">(x, axes)', ["'mirror'"]),
            (18, "Cast<to = 8>(x)", ["strings"]),
            (18, "ReduceSum(x, axes)", ["'axes'", "must be known"]),
        ):
            graph = f"(float[4] x, int64[1] axes) => (float[] y) {{ y = {node} }}"
            with self.subTest(node=node):
                self.assert_refused(["info", self.save(parse(graph, opset))], *fragments)

    def test_an_image_cannot_have_more_pixels_than_can_be_numbered(self) -> None:
        graph = "(float[1, 1, N] x) => (float[] y) { y = Col2Im(x, image, block) }"
        model = parse(graph, image=np.array([2**63 - 1]), block=np.array([1]))
        self.assert_refused(["info", self.save(model)], "Col2Im 'y'", "the image cannot")

    def test_a_tensor_cannot_claim_more_than_it_holds(self) -> None:
        model = parse("() => (float[] y) { y = Neg(w) }", w=normal(2))
        model.graph.initializer[0].dims[0] = 2**40
        self.assert_refused(["info", self.save(model)], "'w'", "8 bytes")


class ExternalData(CommandCase):
    def model_with(self, **entries: str) -> str:
        model = parse("() => (float[2] y) { y = Neg(w) }", w=normal(2))
        weight = model.graph.initializer[0]
        weight.ClearField("raw_data")
        weight.data_location = onnx.TensorProto.EXTERNAL
        for key, value in entries.items():
            weight.external_data.add(key=key, value=value)
        (self.folder / "inner/model.onnx").write_bytes(model.SerializeToString())
        return "inner/model.onnx"

    def setUp(self) -> None:
        super().setUp()
        (self.folder / "inner/data").mkdir(parents=True)
        for name in ("outer.bin", "inner/data/w.bin"):
            (self.folder / name).write_bytes(np.array([1, 2, 3], "f4").tobytes())

    def test_it_is_read_from_the_folder_of_the_model(self) -> None:
        model = self.model_with(location="data/w.bin", offset="4", length="8")
        self.assert_close(self.outputs(model, {}), {"y": np.array([-2, -3], "f4")})

    def test_without_a_length_it_has_the_size_of_the_tensor(self) -> None:
        model = self.model_with(location="data/w.bin")
        self.assert_close(self.outputs(model, {}), {"y": np.array([-1, -2], "f4")})
        self.assert_refused(["run", self.model_with(location="data/w.bin", offset="8")], "beyond")

    def test_it_is_read_from_a_cache_of_links(self) -> None:
        model = self.model_with(location="data/w.bin")
        (self.folder / "blobs").mkdir()
        for name, blob in ((model, "blobs/1"), ("inner/data/w.bin", "blobs/2")):
            (self.folder / name).rename(self.folder / blob)
            (self.folder / name).symlink_to(self.folder / blob)
        self.assert_close(self.outputs(model, {}), runtime_outputs(self.folder / model, {}))

    def test_it_is_never_read_from_outside(self) -> None:
        (self.folder / "inner/link").symlink_to(self.folder)
        (self.folder / "inner/linked.bin").symlink_to("../outer.bin")
        (self.folder / "inner2").mkdir()
        (self.folder / "inner2/w.bin").write_bytes(bytes(8))
        (self.folder / "inner/near.bin").symlink_to("../inner2/w.bin")
        for location, cause in (
            ("../outer.bin", "model's folder"),
            ("data/../../outer.bin", "model's folder"),
            (str(self.folder / "outer.bin"), "model's folder"),
            ("link/outer.bin", "symbolic link"),
            ("linked.bin", "symbolic link"),
            ("near.bin", "symbolic link"),
            ("data", "not a regular file"),
        ):
            self.assert_refused(["run", self.model_with(location=location, length="8")], cause)

    def test_its_range_is_checked(self) -> None:
        for offset, cause in (("8", "beyond the end"), ("-4", "'-4'"), (str(2**64 - 4), "beyond")):
            model = self.model_with(location="data/w.bin", offset=offset, length="8")
            self.assert_refused(["run", model], cause)
