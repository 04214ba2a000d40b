#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <tapeless/tapeless.h>

#include "workloads.h"

namespace bench {

using namespace tapeless;
using Layer = std::function<SDVariable(const SDVariable&)>;

/// The array whose elements, in row-major order, are `valueAt(0)`, `valueAt(1)` and so on.
NDArray tabulated(const Shape& shape, DataType dtype,
                  const std::function<double(int64_t)>& valueAt);

/// A sum with fixed weights of both signs, which a wrong sign or order changes.
double digest(const NDArray& array);

/// A graph with its data. Its numbers are those of inputs.py, where parameters and data each take
/// their salts in the order of the calls.
class Model {
 public:
  explicit Model(DataType dtype = DataType::FLOAT);

  SameDiff sd;
  Feeds feeds;
  Vars parameters;

  /// In [-scale, scale), and in [0, count).
  NDArray numbers(const Shape& shape, double scale = 1);
  NDArray integers(const Shape& shape, int64_t count);

  SDVariable fed(const NDArray& values);
  SDVariable data(const Shape& shape, double scale = 1) { return fed(numbers(shape, scale)); }
  SDVariable labels(const Shape& shape, int64_t count) { return fed(integers(shape, count)); }

  SDVariable parameter(const Shape& shape, double scale = 1);
  /// For [..., in, out].
  SDVariable weight(const Shape& shape);
  SDVariable zeros(const Shape& shape);
  SDVariable ones(const Shape& shape);

  Layer dense(int64_t in, int64_t out);
  /// Dense layers of these widths, with `activation` between them.
  Layer network(const std::vector<int64_t>& widths, const Layer& activation);
  SDVariable crossEntropy(const SDVariable& logits, const SDVariable& classes) const;

  /// A step is the loss, its gradients and an update, on `feeds` or on the batches in turn.
  Steps training(const SDVariable& loss, const Updater& updater = Adam(1e-3),
                 std::vector<Feeds> batches = {}) const;
  /// A step is one call of a compiled `Function` on `feeds`, into buffers that are kept.
  Steps computing(const Vars& results);

 private:
  DataType dtype_;
  uint32_t parameterSalt_ = 1;
  uint32_t dataSalt_ = 1000;
};

/// Runs `step` some times while `attach` has a profile in place, and gives its table.
std::string profileOf(const std::function<void(std::shared_ptr<Profile>)>& attach,
                      const std::function<void()>& step);

inline SDVariable relu(const SDVariable& x) { return SDNN(x.graph()).relu(x); }
inline SDVariable swish(const SDVariable& x) { return SDNN(x.graph()).swish(x); }
inline SDVariable squash(const SDVariable& x) { return tanh(x); }
inline SDVariable meanSquare(const SDVariable& x) { return square(x).mean(); }

}  // namespace bench
