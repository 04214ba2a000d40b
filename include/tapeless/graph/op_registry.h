#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/graph/op_adapter.h"

namespace [[gnu::visibility("default")]] tapeless {

/// The ops that a file may name, and how to make each from its attributes. Thread-safe.
class OpRegistry {
 public:
  using Factory = std::function<OpPtr(const Attributes&)>;

  /// Registers one of the library's own ops, whose attributes are read into a copy of `blank`.
  template <class T>
  void add(const T& blank = {}) {
    OpAdapter<T>::builtIn = true;
    addCustom(blank);
  }

  /// The same for a user's op. Throws ValueError if another op has its name.
  template <class T>
  void addCustom(const T& blank = {}) {
    add(OpAdapter<T>(blank).name(), [blank](const Attributes& attributes) {
      T op = blank;
      if constexpr (requires { &T::fields; }) {
        FieldVisitor::read(attributes, op);
      } else if (!attributes.empty()) {
        throw ValueError("there is no attribute '", attributes[0].name, "'");
      }
      return makeOp(std::move(op));
    });
  }

  bool has(std::string_view name) const;
  /// Throws ValueError, naming the op, if it is not registered.
  OpPtr make(std::string_view name, const Attributes& attributes) const;
  /// Sorted.
  std::vector<std::string> names() const;

 private:
  void add(std::string_view name, Factory factory);

  mutable std::mutex mutex_;
  std::map<std::string, Factory, std::less<>> factories_;
};

}  // namespace tapeless
