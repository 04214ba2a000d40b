#include "training/sparse_rows.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/movement/checked_index.h"

namespace tapeless {
namespace {

/// (indices) gives a list of the rows that they name, and each index's position in that list. The
/// list is as long as it could ever need to be. It is filled from the back, so that where a row is
/// also part of the padding, its real entry comes later.
struct DistinctRows {
  static constexpr std::string_view kName = "distinct_rows";
  static constexpr size_t kInputs = 1;
  static constexpr bool kIsInternal = true;
  int64_t tableRows = 0;

  void fields(FieldVisitor& v) { v("tableRows", tableRows); }
  static OpTraits traits() { return {.canFail = true}; }
  std::vector<TensorType> infer(const InferContext& c) const {
    const int64_t count = c.shape(0)[0];
    return {{DataType::INT64, {count == Shape::kUnknown ? count : std::min(count, tableRows)}},
            c.input(0)};
  }
  Kernel bind(const BindContext& c) const {
    const int64_t length = c.output(0).shape[0];
    // An open hash table of positions in the list, which is at most half full.
    const uint64_t buckets = std::bit_ceil(2 * static_cast<uint64_t>(length) + 2);
    const auto run = [=, count = c.input(0).shape[0], rows = tableRows,
                      shift = 64 - std::countr_zero(buckets)](const KernelArgs& args) {
      constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
      constexpr int64_t kFree = -1;
      auto* positions = reinterpret_cast<int64_t*>(args.scratch);
      std::fill_n(positions, buckets, kFree);
      auto* list = args.out<int64_t>(0);
      int64_t first = length;
      for (int64_t i = 0; i < count; ++i) {
        const int64_t row = kernels::checkedIndex(args.in<int64_t>(0)[i], rows);
        uint64_t bucket = static_cast<uint64_t>(row) * kGoldenRatio >> shift;
        while (positions[bucket] != kFree && list[positions[bucket]] != row) {
          bucket = (bucket + 1) & (buckets - 1);
        }
        if (positions[bucket] == kFree) list[positions[bucket] = --first] = row;
        args.out<int64_t>(1)[i] = positions[bucket];
      }
      if (first > 0) std::fill_n(list, first, list[first]);
    };
    return {.run = run, .scratchBytes = buckets * sizeof(int64_t)};
  }
};

/// (table, indices, rows), where the indices are known to lie in the table.
struct ReplaceRows {
  static constexpr std::string_view kName = "replace_rows";
  static constexpr size_t kInputs = 3;
  static constexpr bool kIsInternal = true;

  static TensorType infer(const InferContext& c) { return c.input(0); }
  static Kernel bind(const BindContext& c) {
    return kernels::scatterRows(Routine::None, c.input(0), c.input(2).dtype,
                                RowIndexing().picks(c.input(0).shape, c.input(1).shape), c.options);
  }
};

}  // namespace

bool restsWithoutGradient(const Updater& updater) {
  const Sgd* sgd = std::get_if<Sgd>(&updater);
  return sgd != nullptr ? sgd->momentum.isZero() : std::holds_alternative<AdaGrad>(updater);
}

std::optional<PlacedRows> nonZeroRowsOf(const SDVariable& gradient) {
  constexpr int64_t kLeastElements = int64_t{1} << 15;
  const Shape& table = gradient.getShape();
  if (table.size() < kLeastElements) return std::nullopt;
  const std::optional<PlacedRows> terms = termsOfRowSum(gradient);
  // A row that is listed costs a few times as much as one in a pass over the whole table.
  if (!terms || terms->indices.getShape()[0] > table[0] / 4) return std::nullopt;
  const SDBase sd = gradient.sd();
  const Vars list = addNodeOutputs(DistinctRows{table[0]}, {terms->indices});
  const SDVariable shape =
      sd.concat(0, {sd.shape(list[0]), Sizes(table.tail()).toVariable(sd.graph())});
  const SDVariable zeros = broadcastTo(numberLike(gradient, 0), shape);
  return PlacedRows{list[0], scatterRows(Combine::Add, zeros, list[1], terms->rows)};
}

SDVariable maskOfRowsRead(const SDVariable& gradient) {
  const SDBase sd = gradient.sd();
  std::vector<int64_t> rowAxes(std::max<int64_t>(knownRank(gradient) - 1, 0));
  std::iota(rowAxes.begin(), rowAxes.end(), 1);
  if (const std::optional<PlacedRows> terms = termsOfRowSum(gradient)) {
    const SDVariable none = sd.create({gradient.getShape()[0]}, DataType::BOOL);
    const SDVariable picks = filledLike(terms->indices, DataType::BOOL, true);
    return insertAxes(scatterRows(Combine::Replace, none, terms->indices, picks), rowAxes);
  }
  return rowAxes.empty() ? asTruth(gradient) : sd.any(gradient, true, rowAxes);
}

SDVariable withRowsReplaced(const SDVariable& table, const PlacedRows& replacement) {
  return addNode(ReplaceRows{}, {table, replacement.indices, replacement.rows});
}

}  // namespace tapeless
