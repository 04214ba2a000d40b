#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "tapeless/core/data_type.h"

namespace [[gnu::visibility("default")]] tapeless {

struct Program;
using Subgraph = std::shared_ptr<const Program>;

struct Attribute {
  using Value = std::variant<bool, int64_t, double, std::string, std::vector<int64_t>, Subgraph>;

  std::string name;
  Value value;

  /// Doubles compare by their bits, and subgraphs by identity.
  bool operator==(const Attribute& other) const;
};

using Attributes = std::vector<Attribute>;

/// Passed to a `fields` method, which calls it once for each field: `v("axis", axis)`.
/// Saving, loading, printing and comparing all go through that one list.
class FieldVisitor {
 public:
  template <class T>
  static Attributes write(T object) {
    FieldVisitor visitor(nullptr);
    object.fields(visitor);
    return std::move(visitor.written_);
  }

  /// Throws ValueError unless `attributes` are exactly the fields of `object`.
  template <class T>
  static void read(const Attributes& attributes, T& object) {
    FieldVisitor visitor(&attributes);
    object.fields(visitor);
    visitor.requireAllRead();
  }

  template <class T>
  void operator()(std::string_view name, T& field) {
    if (source_ == nullptr) {
      written_.push_back({std::string(name), field});
    } else {
      field = std::get<T>(find(name, Attribute::Value(T{}).index()));
    }
  }

  void operator()(std::string_view name, DataType& field);

 private:
  explicit FieldVisitor(const Attributes* source) : source_(source) {}
  const Attribute::Value& find(std::string_view name, size_t kind);
  void requireAllRead() const;

  const Attributes* source_;
  std::vector<std::string> read_;
  Attributes written_;
};

}  // namespace tapeless
