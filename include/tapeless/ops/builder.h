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
              std::initializer_list<Argument> arguments, SourceLine line = TAPELESS_HERE);
  ~BuilderCall();
  BuilderCall(const BuilderCall&) = delete;
  BuilderCall& operator=(const BuilderCall&) = delete;

  /// A result that has a name already, or comes from another call, is replaced by an identity of
  /// it.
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
#define TAPELESS_BUILDER_BODY(Call, fn, names, args, line)                 \
  {                                                                        \
    Call builderCall(graph(), #fn, names, {TAPELESS_EXPAND args}, line);   \
    try {                                                                  \
      return builderCall.finish(fn##Impl args);                            \
    } catch (Error& error) {                                               \
      builderCall.explain(error);                                          \
      throw;                                                               \
    }                                                                      \
  }

/// A call without a name takes the overload that notes the caller's line. The template beside it
/// is there for pointers to members.
#define TAPELESS_UNNAMED_BUILDER(Result, fn, params, args)                 \
 private:                                                                  \
  Result fn##Impl params const;                                            \
 public:                                                                   \
  Result fn(TAPELESS_HEAD params SourceLine line = TAPELESS_HERE) const    \
      TAPELESS_BUILDER_BODY(BuilderCall, fn, {}, args, line)               \
  template <class Line = SourceLine>                                       \
  Result fn params const { return fn(TAPELESS_HEAD args Line::unknown()); }

/// Declares the builder `fn` with and without a leading name for its result. Both run `fnImpl`,
/// which a source file defines. `args` repeats the names of `params`, in order. The named one is a
/// template only so that a program compiles just those that it calls.
#define TAPELESS_BUILDER(fn, params, args)                                 \
  TAPELESS_UNNAMED_BUILDER(SDVariable, fn, params, args)                   \
  template <class Scope = BuilderCall>                                     \
  SDVariable fn(Name name TAPELESS_TAIL params) const                      \
      TAPELESS_BUILDER_BODY(Scope, fn, std::span(&name, 1), args, name.line)

/// The same for a builder with several results, and a leading list of names.
#define TAPELESS_LIST_BUILDER(fn, params, args)                            \
  TAPELESS_UNNAMED_BUILDER(Vars, fn, params, args)                         \
  template <class Scope = BuilderCall>                                     \
  Vars fn(const NameList& names TAPELESS_TAIL params) const                \
      TAPELESS_BUILDER_BODY(Scope, fn, names.values, args, SourceLine::unknown())
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on
