#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "tapeless/core/errors.h"
#include "tapeless/graph/contexts.h"
#include "tapeless/graph/op.h"

namespace [[gnu::visibility("default")]] tapeless {

/// Makes an `Op` of a struct that has only the members it needs.
///
/// Required: `kName` (or `name()`), `infer` (one type or a vector), and one of `bind`, `view` and
/// `decompose`. Optional: `kInputs`, `fields`, `traits`, `knownInts`, `simplify`, `overSteps`,
/// `acceptsStrides`, `gradient` and `reach`. The rules that rewrite take anything that is made from
/// their arguments.
template <class T>
class OpAdapter final : public Op {
 public:
  explicit OpAdapter(T op) : op_(std::move(op)) {}

  const T& get() const { return op_; }

  /// Set once, as the library registers its own ops. Those that no file holds have `kIsInternal`.
  static inline bool builtIn = requires { T::kIsInternal; };
  bool isBuiltIn() const override { return builtIn; }

  std::string_view name() const override {
    if constexpr (requires { T::kName; }) {
      return T::kName;
    } else {
      return op_.name();
    }
  }

  Attributes attributes() const override {
    if constexpr (requires { &T::fields; }) {
      return FieldVisitor::write(op_);
    } else {
      return {};
    }
  }

  OpTraits traits() const override {
    OpTraits all;
    if constexpr (requires { &T::traits; }) all = op_.traits();
    all.spansSteps = requires { &T::overSteps; };
    return all;
  }

  std::vector<TensorType> infer(const InferContext& context) const override {
    if constexpr (requires { T::kInputs; }) context.requireInputCount(T::kInputs);
    return {op_.infer(context)};
  }

  std::optional<KnownInts> knownInts(const InferContext& context) const override {
    if constexpr (requires { &T::knownInts; }) {
      return op_.knownInts(context);
    } else {
      return std::nullopt;
    }
  }

  std::optional<ValueIds> simplify(Graph& graph, std::span<const ValueId> inputs,
                                   std::span<const TensorType> outputs) const override {
    if constexpr (requires { &T::simplify; }) {
      return op_.simplify({graph, inputs, outputs});
    } else {
      return std::nullopt;
    }
  }

  std::optional<ValueIds> decompose(Graph& graph, std::span<const ValueId> inputs,
                                    std::span<const TensorType> outputs) const override {
    if constexpr (requires { &T::decompose; }) {
      return op_.decompose({graph, inputs, outputs});
    } else {
      return std::nullopt;
    }
  }

  std::optional<ValueIds> overSteps(const StepsSite& site) const override {
    if constexpr (requires { &T::overSteps; }) {
      auto results = op_.overSteps({site});
      if constexpr (requires { results.id(); }) {
        return ValueIds{results.id()};
      } else {
        return std::move(results.ids);
      }
    } else {
      return std::nullopt;
    }
  }

  std::optional<View> view(const BindContext& context) const override {
    if constexpr (requires { &T::view; }) {
      return op_.view(context);
    } else {
      return std::nullopt;
    }
  }

  bool acceptsStrides(size_t input, const Operand& layout) const override {
    if constexpr (requires { &T::acceptsStrides; }) {
      return op_.acceptsStrides(input, layout);
    } else {
      return false;
    }
  }

  Kernel bind(const BindContext& context) const override {
    if constexpr (requires { &T::bind; }) {
      return op_.bind(context);
    } else {
      throw ValueError("the op '", name(), "' has no kernel for these inputs");
    }
  }

  void gradient(GradContext& context) const override {
    if constexpr (requires { &T::gradient; }) {
      op_.gradient(context);
    } else {
      throw ValueError("the op '", name(),
                       "' has no derivative rule. If none should flow, use stopGradient");
    }
  }

  bool reach(ReachContext& context) const override {
    if constexpr (requires { &T::reach; }) op_.reach(context);
    return requires { &T::reach; };
  }

 private:
  T op_;
};

template <class T>
OpPtr makeOp(T op) {
  return std::make_shared<const OpAdapter<T>>(std::move(op));
}

/// The struct behind `op` if it is a `T`, else null.
template <class T>
const T* opAs(const Op& op) {
  const auto* adapter = dynamic_cast<const OpAdapter<T>*>(&op);
  return adapter == nullptr ? nullptr : &adapter->get();
}

}  // namespace tapeless
