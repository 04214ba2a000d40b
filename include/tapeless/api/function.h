#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "tapeless/ops/feeds.h"
#include "tapeless/ops/mode.h"

namespace [[gnu::visibility("default")]] tapeless {

class Profile;
class StopToken;

/// What a `Function` keeps between calls: one call's `present` is the next call's `past`.
struct StateLink {
  VarRef past;  ///< A placeholder that is not among the inputs.
  VarRef present;
};

struct CompileOptions {
  /// A shape for each input, to plan for at once. Needed only for `realtime`, and then only if a
  /// placeholder has an unknown size; otherwise a run plans for the shapes that it is given.
  std::vector<Shape> shapes = {};
  Mode mode = Mode::Inference;
  int threads = 0;  ///< At most this many; 0 for the graph's own limit.
  /// `run` never allocates, locks or wakes a thread, and takes only the planned shapes, in dense
  /// arrays. `compile` throws ValueError, naming any op that would break this.
  bool realtime = false;
  std::vector<StateLink> state = {};
};

/// A list of arrays for one call: braces, or a vector. It refers to them and copies nothing.
class ArrayList : public std::span<const NDArray> {
 public:
  ArrayList(std::initializer_list<NDArray> list);
  ArrayList(const std::vector<NDArray>& list);
};

/// Part of a graph, planned for the hot path: positional, and on your own buffers. It keeps the
/// weights that it was compiled with, and serves one thread at a time. Its random numbers are the
/// graph's next ones, as those of `output` are. It does not keep the graph alive.
class Function {
 public:
  /// Use `SameDiff::compile`.
  Function(Graph& graph, ValueIds inputs, ValueIds outputs, const CompileOptions& options);
  Function(Function&& other) noexcept;
  Function& operator=(Function&& other) noexcept;
  ~Function();

  /// Writes to `outputs`, which must have the results' dtypes and shapes, and overlap neither an
  /// input nor each other.
  void run(ArrayList inputs, ArrayList outputs);
  void run(ArrayList inputs, ArrayList outputs, const StopToken& stop);
  /// Returns new arrays.
  std::vector<NDArray> run(ArrayList inputs);

  /// A copy of what the next call will take as `past`. A call that throws leaves that as it was.
  NDArray state(const VarRef& past) const;
  /// Copies `value` in. A state starts as zeros if all its sizes are known, and else needs this.
  void setState(const VarRef& past, const NDArray& value);

  /// Adds the times of the calls from now on to `profile`, which allocates. Null ends that.
  void setProfile(std::shared_ptr<Profile> profile);

  /// Takes the graph's present weights and edits, or throws and keeps the old ones. Clones keep
  /// theirs. Throws ValueError if the weights had changed, and the graph has been destroyed since.
  void refresh();
  /// The same function with the same weights and a copy of the state, for another thread. It has
  /// random numbers of its own, which follow from the seed and from when it was made.
  Function clone() const;

 private:
  class Impl;
  explicit Function(std::unique_ptr<Impl> impl);
  Impl& impl() const;

  std::unique_ptr<Impl> impl_;
};

}  // namespace tapeless
