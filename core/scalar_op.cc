#include "tapeless/core/scalar_op.h"

#include <complex>
#include <utility>

#include "core/array_checks.h"
#include "tapeless/core/errors.h"
#include "tapeless/core/indices.h"

namespace tapeless {
namespace {

/// Writes `values` over the first elements of `target`, which has more: whole rows, then the
/// start of the next row in the same way.
void writeLeadingElements(DataBuffer values, NDArray target) {
  while (!target.isContiguous()) {
    const int64_t rows = values.size() / target.shape().tail().size();
    const NDArray written = target.slice({indices::sliceTo(rows)}).copyFrom(values);
    values = values.offset(written.size());
    target = target.get({rows});
  }
  values.copyTo(target.buffer(), values.size());
}

}  // namespace

ScalarOp::ScalarOp(ScalarKind kind, NDArray x, const ScalarValue& s)
    : kind_(kind), x_(std::move(x)), scalar_(s) {}

ScalarOp::ScalarOp(ScalarKind kind, NDArray x, NDArray z, const ScalarValue& s)
    : kind_(kind), x_(std::move(x)), z_(std::move(z)), scalar_(s) {}

ScalarOp::ScalarOp(ScalarKind kind, NDArray x, NDArray z, int64_t n, const ScalarValue& s)
    : kind_(kind), x_(std::move(x)), z_(std::move(z)), n_(n), scalar_(s) {}

std::string ScalarOp::name() const { return message(kind_, "_scalar"); }

NDArray ScalarOp::exec() {
  if (n() < 0 || n() > x_.size()) {
    throw ShapeError(name(), ": an array of shape ", x_.shape(), " has no first ", n(),
                     " elements");
  }
  if (n() == x_.size()) {
    x_.combine(kind_, scalar_, z());
  } else {
    detail::requireSameShape(x_.shape(), z().shape());
    const NDArray leading = NDArray::wrap({n()}, x_.contiguous().buffer());
    writeLeadingElements(leading.combine(kind_, scalar_).buffer(), z());
  }
  numProcessed_ = n();
  return z();
}

ScalarValue ScalarOp::apply(const ScalarValue& value) const {
  const NDArray element = NDArray::zeros({}, x_.dataType()).combine(ScalarKind::Fill, value);
  const NDArray result = element.combine(kind_, scalar_);
  const DataType dtype = result.dataType();
  if (isComplex(dtype)) return result.item<std::complex<double>>();
  if (isFloating(dtype)) return result.item<double>();
  if (isSignedInteger(dtype)) return result.item<int64_t>();
  return result.item<uint64_t>();
}

ScalarOp ScalarOp::opForDimension(int64_t index, int64_t axis) const {
  detail::requireSameShape(x_.shape(), z().shape());
  ScalarOp op(kind_, x_.vectorAlongDimension(index, axis), scalar_);
  if (z_) op.setZ(z_->vectorAlongDimension(index, axis));
  return op;
}

}  // namespace tapeless
