#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "tapeless/core/ndarray.h"

namespace tapeless::testing {

/// One case of an entry in one dtype.
struct Case {
  using Argument = std::variant<bool, int64_t, uint64_t, double, std::string, std::vector<int64_t>>;

  struct Input {
    NDArray array;
    bool followsDtype = false;
    bool isIndex = false;  ///< Any integer type will do.
    bool mustBeConstant = false;
    bool mustBeShaped = false;
  };

  int number = 0;
  DataType dtype{};
  std::map<std::string, Argument> arguments;
  std::vector<Input> inputs;
  std::vector<NDArray> outputs;
  std::vector<NDArray> gradients;  ///< None, or one for each floating input.
  std::string errorClass;          ///< Empty unless it must fail.
  std::vector<std::string> errorFragments;
  bool isKink = false;
  bool cancels = false;
  bool allowsEitherZero = false;
};

struct EntryCases {
  std::vector<Case> cases;
  std::vector<DataType> rejected;
};

/// The cases of each entry of a family. The file is read once.
const std::map<std::string, EntryCases>& casesOf(const std::string& family);

}  // namespace tapeless::testing
