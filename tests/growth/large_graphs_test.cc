#include <functional>
#include <sstream>

#include "tests/growth/linear_growth.h"
#include "tests/support/checks.h"

namespace tapeless {
namespace {

struct Model {
  SDVariable layer(const SDVariable& h) const {
    return tanh(sd.mmul(h, sd.var(NDArray::ones({4, 4}))));
  }
  SDVariable branch(const SDVariable& h) const {
    return sd.ifCond(sd.sum(h) > 0, [&] { return layer(h); }, [&] { return -h; });
  }
  SDVariable elseIfs(int count) const {
    if (count == 0) return x;
    return sd.ifCond(
        sd.eq(sd.sizeAt(x, 0), count), [&] { return layer(x); },
        [&] { return elseIfs(count - 1); });
  }

  SameDiff sd;
  SDVariable x = sd.placeHolder("x", DataType::FLOAT, {-1, 4});
};

using Block = std::function<SDVariable(const Model&, const SDVariable&)>;

const std::vector<std::pair<std::string, Block>>& blocks() {
  using V = const SDVariable&;
  static const std::vector<std::pair<std::string, Block>> all = {
      {"branch", &Model::branch},
      {"recompute",
       [](const Model& m, V h) {
         return m.sd.recompute({h}, [&](const Vars& in) { return m.layer(in[0]); })[0];
       }},
      {"customGradient",
       [](const Model& m, V h) {
         return m.sd.customGradient(
             {h}, [&](const Vars& in) { return m.layer(in[0]); },
             [&](const Vars&, const Vars&, const Vars& dys) { return dys[0] * h; })[0];
       }},
      {"loop around a branch",
       [](const Model& m, V h) {
         return m.sd.whileLoop(
             {h}, [&](const Vars& v) { return m.sd.sum(v[0] * h) < 1; },
             [&](const Vars& v) { return m.branch(v[0]); })[0];
       }},
      {"gradient after a branch",
       [](const Model& m, V h) {
         const SDVariable position = m.branch(h);
         return position - m.sd.gradients(m.layer(position), {position})[0];
       }},
      {"a size that depends on data",
       [](const Model& m, V h) { return m.layer(h) + m.sd.sum(m.sd.where(h, h > 0.1)) * 0.01; }},
      {"attention",
       [](const Model& m, V h) {
         const SDVariable rows = m.sd.expandDims(h, 0);
         return m.sd.squeeze(m.sd.nn().dotProductAttention(rows, rows, rows), 0);
       }},
  };
  return all;
}

SDVariable inARow(const Model& model, const Block& block, int count) {
  SDVariable y = model.x;
  for (int i = 0; i < count; ++i) y = block(model, y);
  return y;
}

}  // namespace

TEST_CASE("blocks in a row are built and differentiated in linear work") {
  for (const auto& named : blocks()) {
    CAPTURE(named.first);
    checkLinear(
        [&](int size) { return bytesAllocatedBy([&] { inARow({}, named.second, size); }); });
    checkLinear([&](int size) {
      const Model model;
      const SDVariable y = inARow(model, named.second, size);
      return bytesAllocatedBy([&] { model.sd.gradients(y, {model.x}); });
    });
  }
}

TEST_CASE("blocks in a row are planned and trained in linear work, the first step and the next") {
  for (const auto& named : blocks()) {
    for (const bool isFirst : {true, false}) {
      CAPTURE(named.first, isFirst);
      checkLinear([&](int size) {
        const Model model;
        const SDVariable y = model.layer(inARow(model, named.second, size));
        const Trainer trainer = model.sd.trainer("sgd", {.updater = Sgd(0), .losses = {y}});
        const auto step = [&] { trainer.step({{model.x, NDArray::ones({3, 4})}}); };
        if (!isFirst) step();
        return bytesAllocatedBy(step);
      });
    }
  }
}

TEST_CASE("branches that were exported and imported run in linear work") {
  checkLinear([](int size) {
    const Model model;
    std::stringstream file;
    model.sd.exportOnnx(file, {inARow(model, &Model::branch, size).rename("y")});
    const SameDiff imported = SameDiff::importOnnx(file);
    const Feeds feeds = {{"x", NDArray::ones({2, 4})}};
    CHECK(imported.schedule(feeds, {"y"}).find("runs alone") == std::string::npos);
    return bytesAllocatedBy([&] { imported.outputSingle(feeds, "y"); });
  });
}

TEST_CASE("a chain of else-ifs is built in linear work, and its files have linear sizes") {
  checkLinear([](int size) { return bytesAllocatedBy([&] { Model().elseIfs(size); }); });
  checkLinear([](int size) {
    const Model model;
    const SDVariable y = model.elseIfs(size);
    model.sd.gradients(y, model.sd.trainableVariables());
    std::stringstream file;
    model.sd.save(file);
    return file.str().size();
  });
}

TEST_CASE("branches in a row are saved, loaded, exported and imported in linear work") {
  checkLinear([](int size) {
    const Model model;
    const SDVariable y = inARow(model, &Model::branch, size);
    return bytesAllocatedBy([&] {
      std::stringstream file;
      reloaded(model.sd).exportOnnx(file, {y.name()});
      SameDiff::importOnnx(file);
    });
  });
}

TEST_CASE("many feeds are set, and many results found, in linear work") {
  checkLinear([](int size) {
    const SameDiff sd;
    std::vector<Values::Entry> entries;
    for (int i = 0; i < size; ++i) {
      // A name of this length is allocated whenever it is copied for a comparison.
      entries.push_back(
          {sd.placeHolder(message("a column with a long name ", i), DataType::FLOAT, {}), {}});
    }
    return bytesAllocatedBy([&] {
      const Values values(entries);
      Feeds feeds;
      for (const auto& [column, array] : entries) {
        feeds.set(column, array).set(column.name(), values.at(column.name()));
      }
    });
  });
}

}  // namespace tapeless
