#include "tapeless/graph/attributes.h"

#include <algorithm>
#include <bit>

#include "tapeless/core/errors.h"

namespace tapeless {

bool Attribute::operator==(const Attribute& other) const {
  if (name != other.name) return false;
  const auto* a = std::get_if<double>(&value);
  const auto* b = std::get_if<double>(&other.value);
  if (a == nullptr || b == nullptr) return value == other.value;
  return std::bit_cast<uint64_t>(*a) == std::bit_cast<uint64_t>(*b);
}

void FieldVisitor::operator()(std::string_view name, DataType& field) {
  std::string text(toString(field));
  (*this)(name, text);
  field = parseDataType(text);
}

const Attribute::Value& FieldVisitor::find(std::string_view name, size_t kind) {
  const auto found = std::ranges::find(*source_, name, &Attribute::name);
  if (found == source_->end()) throw ValueError("the attribute '", name, "' is missing");
  if (found->value.index() != kind) {
    throw ValueError("the attribute '", name, "' holds the wrong kind of value");
  }
  read_.emplace_back(name);
  return found->value;
}

void FieldVisitor::requireAllRead() const {
  for (const Attribute& attribute : *source_) {
    if (std::ranges::find(read_, attribute.name) == read_.end()) {
      throw ValueError("there is no attribute '", attribute.name, "'");
    }
  }
  if (read_.size() != source_->size()) throw ValueError("an attribute is given twice");
}

}  // namespace tapeless
