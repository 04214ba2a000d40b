// An element's result depends on its inputs alone: not on its position, its neighbours, the length
// of the run, broadcasting or working in place. No routine reaches past its run.

#include <cmath>
#include <random>

#include "core/visit_data_type.h"
#include "fenced_buffer.h"
#include "instruction_set.h"
#include "kernels/routines.h"
#include "routine_runs.h"
#include "tapeless/core/scalar_convert.h"

namespace tapeless::kernels {
namespace {

using Bytes = std::vector<std::byte>;

/// More than four of the widest vectors of floats, and than two of bytes.
constexpr size_t kLongest = 150;

/// Random elements. Integers are positive, so that nothing throws. Every seventh float is one that
/// takes a slow path somewhere.
Bytes randomElements(DataType dtype, unsigned seed) {
  std::mt19937 random(seed);
  const std::vector<double> rare = {0, NAN, INFINITY, -1e10, 1e-42, 1e-320, 100, 800, 1e30};
  Bytes bytes(kLongest * sizeOf(dtype));
  visitDataType(dtype, [&]<class T>() {
    if constexpr (!std::same_as<T, std::string>) {
      for (size_t i = 0; i < kLongest; ++i) {
        double value = i % 7 == 3 ? rare[random() % rare.size()] : random() * 0x1p-30 - 2;
        if (std::integral<T>) value = dtype == DataType::BOOL ? random() % 2 : 1 + random() % 9;
        const T element = scalar::convert<T>(value);
        std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
      }
    }
  });
  return bytes;
}

template <class T>
bool identicalAs(const std::byte* a, const std::byte* b) {
  T values[2];
  std::memcpy(&values[0], a, sizeof(T));
  std::memcpy(&values[1], b, sizeof(T));
  return identical(values[0], values[1]);
}

bool sameElement(DataType dtype, const std::byte* a, const std::byte* b) {
  return std::memcmp(a, b, sizeOf(dtype)) == 0 ||
         (dtype == DataType::FLOAT && identicalAs<float>(a, b)) ||
         (dtype == DataType::DOUBLE && identicalAs<double>(a, b));
}

class LayoutChecker {
 public:
  void check(MapRoutine routine, const std::vector<DataType>& inputs, DataType output) {
    if (routine == nullptr) return;
    ++checked_;
    // Each input is repeated in turn, and then none.
    for (size_t repeated = 0; repeated <= inputs.size(); ++repeated) {
      CAPTURE(repeated);
      checkRepeating(routine, inputs, output, repeated);
    }
  }

  int checked() const { return checked_; }

 private:
  /// Places `count` elements of each input, or the first of input `repeated` many times over.
  void place(const std::vector<DataType>& inputs, size_t repeated, size_t first, size_t count) {
    for (size_t k = 0; k < inputs.size(); ++k) {
      Bytes& elements = elements_[k][static_cast<size_t>(inputs[k])];
      if (elements.empty()) elements = randomElements(inputs[k], k);
      const size_t size = sizeOf(inputs[k]);
      if (k != repeated) {
        in_[k] = {buffers_[k].place(elements.data() + first * size, count * size), 1};
        continue;
      }
      for (size_t at = size; at <= kVectorBytes; at += size) {
        std::memcpy(buffers_[k].last(at), elements.data(), size);
      }
      in_[k] = {buffers_[k].last(kVectorBytes), 0};
    }
  }

  void checkRepeating(MapRoutine routine, const std::vector<DataType>& inputs, DataType output,
                      size_t repeated) {
    const size_t size = sizeOf(output);
    Bytes alone(kLongest * size);
    for (size_t i = 0; i < kLongest; ++i) {
      place(inputs, repeated, i, 1);
      if (repeated < inputs.size()) in_[repeated].step = 1;
      routine(in_, &alone[i * size], 1);
    }
    const size_t last = inputs.size() - 1;
    for (const size_t count : {0, 2, 3, 7, 8, 15, 16, 17, 63, 64, 67, 150}) {
      place(inputs, repeated, kLongest - count, count);
      const bool inPlace = count % 2 == 1 && repeated != last && sizeOf(inputs[last]) == size;
      std::byte* out = (inPlace ? buffers_[last] : output_).last(count * size);
      routine(in_, out, count);
      const std::byte* wanted = alone.data() + (kLongest - count) * size;
      if (std::memcmp(out, wanted, count * size) == 0) continue;
      for (size_t i = 0; i < count; ++i) {
        if (!sameElement(output, out + i * size, wanted + i * size)) {
          FAIL("element " << i << " of " << count << " differs from its result alone");
        }
      }
    }
  }

  Bytes elements_[kMaxArity][kDataTypeCount];
  FencedBuffer buffers_[kMaxArity];
  FencedBuffer output_;
  RoutineInput in_[kMaxArity] = {};
  int checked_ = 0;
};

}  // namespace

TEST_CASE("Element-wise results do not depend on the layout of the run", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  LayoutChecker checker;
  for (const DataTypeInfo& data : kDataTypes) {
    if (data.dtype == DataType::UTF8) continue;
    for (const RoutineInfo& info : kRoutines) {
      CAPTURE(data.name, info.name);
      std::vector<DataType> inputs;
      for (size_t i = 0; i < info.arity(); ++i) inputs.push_back(info.inputType(i, data.dtype));
      checker.check(findMap(info.routine, data.dtype), inputs, info.resultType(data.dtype));
    }
  }
  CHECK(checker.checked() >= std::ssize(kRoutines));
}

TEST_CASE("Casts do not depend on the layout of the run", "[kernels][routines]") {
  const EachInstructionSet instructionSet;
  LayoutChecker checker;
  for (const DataTypeInfo& from : kDataTypes) {
    for (const DataTypeInfo& to : kDataTypes) {
      if (from.dtype == DataType::UTF8 || to.dtype == DataType::UTF8) continue;
      CAPTURE(from.name, to.name);
      checker.check(findCast(from.dtype, to.dtype), {from.dtype}, to.dtype);
    }
  }
  CHECK(checker.checked() == 13 * 15 + 2 * 2);  // Complex numbers stay complex.
}

}  // namespace tapeless::kernels
