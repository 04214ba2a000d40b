"""An import and an export keep what the users of a model rely on."""

import numpy as np
import onnx
from support import Arrays, CommandCase, normal, parse, runtime_outputs


class Interface(CommandCase):
    def exported(self, model: onnx.ModelProto, *options: str) -> onnx.ModelProto:
        self.tapeless("convert", self.save(model), "saved.tlg")
        self.tapeless("convert", "saved.tlg", "again.onnx", *options)
        onnx.checker.check_model(self.folder / "again.onnx", full_check=True)
        return onnx.load(self.folder / "again.onnx")

    def test_inputs_outputs_and_metadata_stay(self) -> None:
        model = parse(
            """(float[batch, 2] x, int64[batch, ?] unused, float[2] w, float low, bool[?] a)
                => (float[batch, two] y, bool[?] a, float[batch, 2] h, float[2] fixed) {
                h = Mul(x, w) y = Max(h, low) fixed = Constant<value = float[2] {1.0, 2.0}>() }""",
            w=normal(2),
            low=np.array(0, "f4"),
        )
        model.doc_string, model.domain, model.model_version = "Größe", "org.example", 7
        model.graph.name, model.graph.doc_string = "scorer", "It scores."
        model.graph.input[0].doc_string, model.graph.input[0].type.denotation = "pixels", "IMAGE"
        onnx.helper.set_model_props(model, {"labels": "cat, dog", "licence": ""})
        again = self.exported(model)
        for field in ("doc_string", "domain", "model_version", "metadata_props"):
            self.assertEqual(getattr(again, field), getattr(model, field))
        for field in ("name", "doc_string", "input", "output"):
            self.assertEqual(getattr(again.graph, field), getattr(model.graph, field))
        given: Arrays = {"x": normal(3, 2), "unused": np.zeros((3, 1), "i8"), "a": np.ones(1, "?")}
        for arrays in (given, given | {"w": normal(2, seed=1), "low": np.array(0.5, "f4")}):
            expected = runtime_outputs(self.folder / "model.onnx", arrays)
            self.assert_close(runtime_outputs(self.folder / "again.onnx", arrays), expected)
            self.assert_close(self.outputs("model.onnx", arrays), expected)
        part = self.exported(model, "--fetch=h")
        self.assertEqual([each.name for each in part.graph.input], ["x", "w"])

    def test_an_input_replaces_an_initializer_of_sizes(self) -> None:
        graph = "(float[6] x, int64[2] sizes) => (float[A, B] y) { y = Reshape(x, sizes) }"
        model, x = self.save(parse(graph, sizes=np.array([2, 3]))), normal(6)
        self.assert_close(self.outputs(model, {"x": x}), {"y": x.reshape(2, 3)})
        found = self.outputs(model, {"x": x, "sizes": np.array([3, 2])})
        self.assert_close(found, {"y": x.reshape(3, 2)})

    def test_an_unknown_rank_is_refused_unless_it_is_declared(self) -> None:
        graph = "(float[N, M] x) => (float[{}] y) {{ y = Squeeze(x) }}"
        self.assert_refused(
            ["convert", self.save(parse(graph.format(""))), "a.onnx"], "rank", "'y'"
        )
        model = parse(graph.format("K"))
        self.assertEqual(self.exported(model).graph.output, model.graph.output)
