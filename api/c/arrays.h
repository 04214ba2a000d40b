#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/c.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/ndarray.h"

/// Between the arguments of the C interface and our own types.
namespace tapeless::c {

template <class T>
T* notNull(T* pointer, std::string_view what) {
  if (pointer == nullptr) throw ValueError(what, " is NULL");
  return pointer;
}

std::span<const tapeless_array> listOf(const tapeless_array* first, size_t count,
                                       std::string_view what);

std::string nameOf(const tapeless_array& array);

/// A view of the caller's memory. Errors call it `name`.
NDArray viewOf(const tapeless_array& array, std::string_view name);

/// Zeros of its dtype and shape.
NDArray zerosLike(const tapeless_array& array);

/// Whether it has data, in the dtype and shape of `other`. This allocates nothing.
bool hasLayoutOf(const tapeless_array& array, const NDArray& other);

/// A list for the caller, with all that it points to.
class OwnedList {
 public:
  struct Entry {
    std::string name;
    DataType dtype;
    Shape shape;
    std::optional<NDArray> data = {};
  };

  explicit OwnedList(std::vector<Entry> entries = {});
  OwnedList(OwnedList&&) = default;
  OwnedList& operator=(OwnedList&&) = default;
  ~OwnedList() = default;

  void lend(const tapeless_array** list, size_t* count) const;

 private:
  std::vector<Entry> entries_;
  std::vector<std::vector<int64_t>> sizes_;
  std::vector<tapeless_array> arrays_;
};

}  // namespace tapeless::c
