#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tapeless/core/errors.h"
#include "tapeless/ops/sd_variable.h"

namespace [[gnu::visibility("default")]] tapeless {

struct Call;

/// The base of each namespace of builders. It keeps the graph alive.
class Builders {
 public:
  explicit Builders(Graph& graph);
  /// There is no moving, so that one which was moved from still has its graph.
  Builders(const Builders&) = default;
  Builders& operator=(const Builders&) = default;
  ~Builders() = default;

  Graph& graph() const { return *graph_; }

 private:
  std::shared_ptr<Graph> graph_;
};

/// One call of a builder by the user. It checks the names first, puts the nodes that are made down
/// to this call, and names the results. If the call fails, what it added is retired.
/// It does nothing inside another, so builders are free to call builders.
class BuilderCall {
 public:
  /// Picks the variables out of a builder's arguments.
  struct Argument {
    Argument(const SDVariable& variable);
    Argument(const Vars& list);
    template <class T>
    Argument(const T& other) {
      if constexpr (requires { other.variables(); }) {
        for (const SDVariable& variable : other.variables()) variables.push_back(variable);
      }
    }
    Vars variables;
  };

  BuilderCall(Graph& graph, std::string_view builder, std::span<const Name> names,
              std::initializer_list<Argument> arguments);
  ~BuilderCall();
  BuilderCall(const BuilderCall&) = delete;
  BuilderCall& operator=(const BuilderCall&) = delete;

  /// A result that has a name already is replaced by an identity of it.
  SDVariable finish(const SDVariable& result);
  Vars finish(Vars results);
  /// Says in `error` which call failed.
  void explain(Error& error) const;

  /// Builds with `body` as this call, for what is not declared with the macros below.
  template <class Body>
  auto run(const Body& body) {
    try {
      return finish(body());
    } catch (Error& error) {
      explain(error);
      throw;
    }
  }

 private:
  Graph& graph_;
  std::shared_ptr<Call> call_;  ///< Null inside another call.
  std::vector<std::string> names_;
  ValueId firstValue_ = 0;
  bool finished_ = false;
};

}  // namespace tapeless

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are whole parameter and argument lists.
#define TAPELESS_EXPAND(...) __VA_ARGS__
#define TAPELESS_BUILDER_BODY(fn, names, args)                             \
  {                                                                        \
    Scope builderCall(graph(), #fn, names, {TAPELESS_EXPAND args});        \
    try {                                                                  \
      return builderCall.finish(fn##Impl args);                            \
    } catch (Error& error) {                                               \
      builderCall.explain(error);                                          \
      throw;                                                               \
    }                                                                      \
  }

/// Declares the builder `fn` with and without a leading name for its result. Both run `fnImpl`,
/// which a source file defines. `args` repeats the names of `params`, in order. They are templates
/// only so that a program compiles just those that it calls.
#define TAPELESS_BUILDER(fn, params, args)                                 \
 private:                                                                  \
  SDVariable fn##Impl params const;                                        \
 public:                                                                   \
  template <class Scope = BuilderCall>                                     \
  SDVariable fn params const TAPELESS_BUILDER_BODY(fn, {}, args)           \
  template <class Scope = BuilderCall>                                     \
  SDVariable fn(Name name TAPELESS_TAIL params) const                      \
      TAPELESS_BUILDER_BODY(fn, std::span(&name, 1), args)

/// The same for a builder with several results, and a leading list of names.
#define TAPELESS_LIST_BUILDER(fn, params, args)                            \
 private:                                                                  \
  Vars fn##Impl params const;                                              \
 public:                                                                   \
  template <class Scope = BuilderCall>                                     \
  Vars fn params const TAPELESS_BUILDER_BODY(fn, {}, args)                 \
  template <class Scope = BuilderCall>                                     \
  Vars fn(const NameList& names TAPELESS_TAIL params) const                \
      TAPELESS_BUILDER_BODY(fn, names.values, args)
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
