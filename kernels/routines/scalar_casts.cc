// Conversions as plain loops.

#include "core/visit_data_type.h"
#include "kernels/routines/scalar_loop.h"
#include "kernels/routines/tables.h"
#include "tapeless/core/scalar_convert.h"

namespace tapeless::kernels {
namespace {

/// Pairs of types that give the same bits share one loop.
template <class From, class To>
constexpr MapRoutine castLoop() {
  if constexpr (!scalar::Convertible<From, To> || std::same_as<From, std::string>) {
    return nullptr;
  } else if constexpr (std::same_as<From, bool>) {
    return castLoop<uint8_t, To>();
  } else if constexpr (Integer<From> && std::integral<To>) {
    using Source = std::conditional_t<sizeof(To) <= sizeof(From), SameBits<From>, From>;
    return kScalarLoop<scalar::convert<SameBits<To>, Source>, Source>;
  } else {
    return kScalarLoop<scalar::convert<To, From>, From>;
  }
}

}  // namespace

MapRoutine findScalarCast(DataType from, DataType to) {
  return visitDataType(from, [&]<class From>() {
    return visitDataType(to, []<class To>() { return castLoop<From, To>(); });
  });
}

}  // namespace tapeless::kernels
