#pragma once

#include <concepts>
#include <type_traits>
#include <vector>

namespace tapeless::onnx {

/// A function in a table, which gives a node's one `Result`, or a vector of them all.
template <class Node, class Result>
class Rule {
 public:
  template <std::invocable<Node> Function>
  constexpr Rule(Function function) {
    if constexpr (std::same_as<std::invoke_result_t<Function, Node>, Result>) {
      one_ = function;
    } else {
      many_ = function;
    }
  }

  std::vector<Result> operator()(Node node) const {
    return many_ != nullptr ? many_(node) : std::vector<Result>{one_(node)};
  }

 private:
  Result (*one_)(Node) = nullptr;
  std::vector<Result> (*many_)(Node) = nullptr;
};

}  // namespace tapeless::onnx
