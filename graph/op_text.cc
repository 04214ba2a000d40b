#include "graph/op_text.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "graph/program.h"

namespace tapeless {
namespace {

struct AttributeText {
  std::string operator()(bool value) const { return value ? "1" : "0"; }
  std::string operator()(int64_t value) const { return absl::StrCat(value); }
  std::string operator()(double value) const { return absl::StrFormat("%.17g", value); }
  std::string operator()(const std::string& value) const { return value; }
  std::string operator()(const std::vector<int64_t>& values) const {
    return absl::StrCat("[", absl::StrJoin(values, ","), "]");
  }
  std::string operator()(const Subgraph& body) const { return absl::StrCat("#", body->id); }
};

}  // namespace

std::string textOf(const Op& op) {
  std::string text(op.name());
  const Attributes attributes = op.attributes();
  for (size_t i = 0; i < attributes.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "{" : " ", attributes[i].name, "=",
                    std::visit(AttributeText{}, attributes[i].value));
  }
  return attributes.empty() ? text : text + "}";
}

std::string contentOf(const NDArray& array, uint64_t otherwise) {
  constexpr size_t kMostBytes = 4096;
  if (array.dataType() == DataType::UTF8 || array.byteSize() > kMostBytes) {
    return absl::StrCat("#", otherwise);
  }
  return absl::StrCat(static_cast<int>(array.dataType()), AttributeText{}(array.shape().dims()))
      .append(static_cast<const char*>(array.rawData()), array.byteSize());
}

}  // namespace tapeless
