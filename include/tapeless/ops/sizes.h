#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <vector>

#include "tapeless/ops/sd_variable.h"

/// Integer arguments that are given either while building or by variables.
namespace [[gnu::visibility("default")]] tapeless {

/// A number, or a scalar variable of any integer dtype.
class SDInteger {
 public:
  template <Integer T>
  SDInteger(T number) : number_(saturated(number)) {}
  SDInteger(SDVariable variable) : variable_(std::move(variable)) {}

  /// None for a variable.
  std::optional<int64_t> number() const { return number_; }
  std::span<const SDVariable> variables() const;
  /// As an INT64 scalar of `graph`.
  SDVariable toVariable(Graph& graph) const;

 private:
  /// A huge value must not wrap round to a negative one, which may have a meaning.
  template <Integer T>
  static int64_t saturated(T number) {
    const auto value = static_cast<int64_t>(number);
    return number > 0 && value < 0 ? INT64_MAX : value;
  }

  std::optional<int64_t> number_;
  SDVariable variable_;
};

/// A list of integers: a brace list, a vector, a `Shape`, or an integer variable of rank 1.
/// A list may mix numbers and variables, as in `{sd.sizeAt(x, 0), 3}`. A variable of rank 1 in it
/// stands for all its elements.
class Sizes {
 public:
  Sizes() = default;
  Sizes(std::initializer_list<SDInteger> list);
  template <std::convertible_to<SDInteger> T>
  Sizes(const std::vector<T>& list) {
    for (const T& entry : list) append(entry);
  }
  Sizes(const Shape& shape);
  Sizes(const SDVariable& list);

  std::span<const SDVariable> variables() const;
  /// As an INT64 list of `graph`. Throws RankError if it is a variable of another rank.
  SDVariable toVariable(Graph& graph) const;
  /// The same, but such a variable may have any shape.
  SDVariable toIndices(Graph& graph) const;

 private:
  void append(const SDInteger& entry);

  /// Each gap stands for the next of the variables. If the list is one variable, there is no gap.
  std::vector<std::optional<int64_t>> numbers_;
  Vars variables_;
};

}  // namespace tapeless
