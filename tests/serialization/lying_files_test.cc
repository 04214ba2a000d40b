// Files whose checksum is right, but whose content is not.

#include <functional>
#include <sstream>

#include "serialization/records.h"
#include "tests/support/checks.h"
#include "tests/support/resource_cap.h"

namespace tapeless {
namespace {

/// Values: 0 is x, 1 is w, and then come their product and a scan over it.
Records honestRecords() {
  const SameDiff sd;
  const SDVariable x = sd.placeHolder("x", DataType::FLOAT, {2, 3});
  const SDVariable y = sd.mmul("y", x, sd.var("w", NDArray::ones({3, 4})));
  sd.vmap({y}, [](const Vars& v) { return tanh(v[0]); })[0].markAsLoss();
  sd.trainer("t", {.updater = Adam()}).step({{x, NDArray::ones({2, 3})}});
  std::stringstream bytes;
  sd.save(bytes);
  return readRecords(bytes);
}

SameDiff loaded(const Records& records) {
  std::stringstream bytes;
  writeRecords(records, [&](std::string_view part) { bytes << part; });
  return SameDiff::load(bytes);
}

struct Lie {
  file::Node& nodeOf(std::string_view op) {
    return *std::ranges::find_if(*main.mutable_nodes(),
                                 [&](const file::Node& node) { return node.op() == op; });
  }
  file::Attribute& attributeOf(std::string_view op, std::string_view name) {
    return *std::ranges::find_if(*nodeOf(op).mutable_attributes(),
                                 [&](const file::Attribute& each) { return each.name() == name; });
  }

  Records records = honestRecords();
  file::Graph& body = *records.structure.mutable_graphs(0);
  file::Graph& main = *records.structure.mutable_graphs()->rbegin();
  file::Node& product = *main.mutable_nodes(0);
  file::TrainerState& trainer = *records.structure.mutable_trainers(0);
};

/// The start of a file, up to one tensor's dtype and shape.
std::string declaring(const std::string& dtype, const std::vector<int64_t>& shape) {
  file::File start;
  start.mutable_header()->set_magic("tapeless");
  start.mutable_header()->set_version(1);
  file::Tensor& tensor = *start.add_tensors();
  tensor.set_dtype(dtype);
  tensor.mutable_shape()->Add(shape.begin(), shape.end());
  start.add_tensors();
  return start.SerializeAsString();
}

SameDiff loaded(const std::string& bytes) {
  std::istringstream in(bytes);
  return SameDiff::load(in);
}

}  // namespace

TEST_CASE("a file whose graph is not one is refused, with the cause") {
  using Row = std::pair<std::string_view, std::function<void(Lie&)>>;
  const std::vector<Row> rows = {
      {"does not come before", [](Lie& f) { f.product.set_inputs(0, f.main.leaves_size()); }},
      {"does not come before", [](Lie& f) { f.product.set_inputs(0, f.main.leaves_size() + 1); }},
      {"value -1", [](Lie& f) { f.product.set_inputs(1, -1); }},
      {"value 1000", [](Lie& f) { f.main.add_outputs(1000); }},
      {"columns", [](Lie& f) { f.main.mutable_leaves(0)->mutable_placeholder()->set_shape(1, 5); }},
      {"negative",
       [](Lie& f) { f.main.mutable_leaves(0)->mutable_placeholder()->set_shape(0, -2); }},
      {"int8", [](Lie& f) { f.main.mutable_leaves(0)->mutable_placeholder()->set_dtype("int8"); }},
      {"floating",
       [](Lie& f) {
         f.records.tensors[f.main.leaves(1).variable()] = NDArray::zeros({3, 4}, DataType::INT8);
       }},
      {"used twice",
       [](Lie& f) { f.main.mutable_leaves(0)->set_variable(f.main.leaves(1).variable()); }},
      {"is missing", [](Lie& f) { f.main.mutable_leaves(1)->set_variable(1000); }},
      {"'x'", [](Lie& f) { f.main.mutable_leaves(1)->set_name("x"); }},
      {"'absent'", [](Lie& f) { f.product.set_op("absent"); }},
      {"not 3", [](Lie& f) { f.product.add_inputs(0); }},
      {"outputs", [](Lie& f) { f.product.add_outputs(""); }},
      {"is missing", [](Lie& f) { f.nodeOf("scan").mutable_attributes()->RemoveLast(); }},
      {"wrong kind", [](Lie& f) { f.attributeOf("scan", "carries").set_text("1"); }},
      {"carries", [](Lie& f) { f.attributeOf("scan", "carries").set_integer(9); }},
      {"'body'", [](Lie& f) { f.attributeOf("scan", "body").set_subgraph(1); }},
      {"placeholders", [](Lie& f) { f.body.mutable_inputs()->RemoveLast(); }},
      {"no graph", [](Lie& f) { f.records.structure.clear_graphs(); }},
      {"does not suit", [](Lie& f) { f.trainer.mutable_slots(0)->set_variable(0); }},
      {"value 1000", [](Lie& f) { f.trainer.mutable_lists(0)->add_values(1000); }},
      {"trainer 't'", [](Lie& f) { f.trainer.clear_attributes(); }},
  };
  CHECK(loaded(honestRecords()).hasVariable("y"));
  for (const auto& [cause, tell] : rows) {
    Lie lie;
    tell(lie);
    CHECK_ERROR(FileError, loaded(lie.records), cause);
  }
}

TEST_CASE("sizes that a file declares, but has no data for, are refused") {
  const ResourceCap cap;
  CHECK_ERROR(FileError, loaded(declaring("float32", {1000})), "less data");
  CHECK_ERROR(FileError, loaded(declaring("utf8", {int64_t{1} << 40})), "less data");
  CHECK_ERROR(FileError, loaded(declaring("float64", {int64_t{1} << 60})), "too large");
  CHECK_ERROR(FileError, loaded(declaring("bool", {int64_t{1} << 40, int64_t{1} << 40})), "2^63");
  CHECK_ERROR(FileError, loaded(declaring("bool", {-1})), "[?]");
  CHECK_ERROR(FileError, loaded(declaring("bool", std::vector<int64_t>(1'000'000, 1))),
              "at most 64 axes");
}

TEST_CASE("a small file cannot stand for a graph of any depth or size") {
  const ResourceCap cap;
  const auto nested = [](int depth, int uses) {
    Records records;
    for (int level = 0; level <= depth; ++level) {
      file::Graph& graph = *records.structure.add_graphs();
      graph.add_leaves()->mutable_placeholder()->set_dtype("float32");
      graph.add_inputs(0);
      for (int i = 0; level > 0 && i < uses; ++i) {
        file::Node& node = *graph.add_nodes();
        node.set_op("recompute");
        node.add_inputs(i);
        node.add_inputs(i);
        node.add_outputs("");
        file::Attribute& body = *node.add_attributes();
        body.set_name("subgraph");
        body.set_subgraph(level - 1);
      }
      graph.add_outputs(graph.nodes_size());
    }
    return records;
  };
  CHECK_NOTHROW(loaded(nested(16, 1)));
  CHECK_ERROR(FileError, loaded(nested(10000, 1)), "more than 16 deep");
  CHECK_ERROR(FileError, loaded(nested(16, 10)), "at most 16777216 nodes");
}

}  // namespace tapeless
