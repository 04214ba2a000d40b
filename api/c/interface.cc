// The functions of tapeless/c.h.

#include <algorithm>
#include <cstring>
#include <exception>
#include <memory>
#include <new>

#include "api/c/arrays.h"
#include "tapeless/api/same_diff.h"

namespace tapeless::c {
namespace {

/// Keeping the exception, and not a copy of its message, cannot fail in turn.
struct LastFailure {
  std::exception_ptr exception;
  const char* text = "";
};
thread_local LastFailure lastFailure;

tapeless_status noteFailure() noexcept {
  const auto note = [](tapeless_status status, const char* text) {
    lastFailure = {std::current_exception(), text};
    return status;
  };
  try {
    throw;
  } catch (const ValueError& error) {
    return note(TAPELESS_VALUE_ERROR, error.what());
  } catch (const ShapeError& error) {
    return note(TAPELESS_SHAPE_ERROR, error.what());
  } catch (const TypeError& error) {
    return note(TAPELESS_TYPE_ERROR, error.what());
  } catch (const IndexError& error) {
    return note(TAPELESS_INDEX_ERROR, error.what());
  } catch (const FileError& error) {
    return note(TAPELESS_FILE_ERROR, error.what());
  } catch (const MemoryError& error) {
    return note(TAPELESS_MEMORY_ERROR, error.what());
  } catch (const std::bad_alloc&) {
    return note(TAPELESS_MEMORY_ERROR, "there is not enough memory");
  } catch (const NonFiniteError& error) {
    return note(TAPELESS_NON_FINITE_ERROR, error.what());
  } catch (const std::exception& error) {
    return note(TAPELESS_OTHER_ERROR, error.what());
  } catch (...) {
    return note(TAPELESS_OTHER_ERROR, "an exception of an unknown type was thrown");
  }
}

template <class Work>
tapeless_status guarded(const Work& work) noexcept {
  try {
    work();
    return TAPELESS_OK;
  } catch (...) {
    return noteFailure();
  }
}

bool isOnnx(const char* path) {
  return std::filesystem::path(notNull(path, "the path")).extension() == ".onnx";
}

OwnedList describe(const SameDiff& sd, const std::vector<std::string>& names) {
  std::vector<OwnedList::Entry> entries;
  for (const std::string& name : names) {
    const SDVariable x = sd.getVariable(name);
    entries.push_back({name, x.dataType(), x.getShape()});
  }
  return OwnedList(std::move(entries));
}

/// The inputs or the outputs of a function.
struct Ports {
  Ports(const tapeless_array* first, size_t count, std::string_view side, bool isRealtime)
      : what(side) {
    for (const tapeless_array& array : listOf(first, count, what)) {
      names.push_back(nameOf(array));
      if (isRealtime) staged.push_back(zerosLike(array));
    }
  }

  std::span<const tapeless_array> checked(const tapeless_array* first, size_t count) const {
    if (count != names.size()) {
      throw ValueError(what, " must have ", names.size(), " arrays, not ", count);
    }
    const std::span<const tapeless_array> given = listOf(first, count, what);
    for (size_t i = 0; i < count; ++i) {
      if (given[i].name == nullptr || names[i] == given[i].name) continue;
      throw ValueError("in ", what, ", array ", i, " must be '", names[i], "', not '",
                       given[i].name, "'");
    }
    return given;
  }

  bool canStage(std::span<const tapeless_array> given) const {
    return std::ranges::equal(given, staged, hasLayoutOf);
  }

  std::vector<NDArray> viewsOf(std::span<const tapeless_array> given) const {
    std::vector<NDArray> views;
    for (size_t i = 0; i < given.size(); ++i) views.push_back(viewOf(given[i], names[i]));
    return views;
  }

  std::string_view what;
  std::vector<std::string> names;
  /// Making a view allocates, so a call in real time copies through these.
  std::vector<NDArray> staged;
};

void copyElements(void* to, const void* from, const NDArray& like) {
  if (like.size() > 0) std::memcpy(to, from, like.size() * sizeOf(like.dataType()));
}

}  // namespace
}  // namespace tapeless::c

using namespace tapeless;
using namespace tapeless::c;

// NOLINTBEGIN(readability-identifier-naming): these are the names of the C header.
struct tapeless_model {
  SameDiff sd;
  OwnedList inputs = describe(sd, sd.inputs());
  OwnedList outputs = describe(sd, sd.outputs());
};

struct tapeless_function {
  Ports inputs, outputs;
  Function function;
  OwnedList results{};
};

const char* tapeless_last_error() { return lastFailure.text; }

tapeless_status tapeless_load(const char* path, tapeless_model** model) {
  return guarded([&] {
    notNull(model, "the place for the model");
    *model = new tapeless_model{isOnnx(path) ? SameDiff::importOnnx(path) : SameDiff::load(path)};
  });
}

tapeless_status tapeless_save(const tapeless_model* model, const char* path) {
  return guarded([&] {
    const SameDiff& sd = notNull(model, "the model")->sd;
    isOnnx(path) ? sd.exportOnnx(path) : sd.save(path);
  });
}

void tapeless_free_model(tapeless_model* model) { delete model; }

tapeless_status tapeless_inputs(const tapeless_model* model, const tapeless_array** list,
                                size_t* count) {
  return guarded([&] { notNull(model, "the model")->inputs.lend(list, count); });
}

tapeless_status tapeless_outputs(const tapeless_model* model, const tapeless_array** list,
                                 size_t* count) {
  return guarded([&] { notNull(model, "the model")->outputs.lend(list, count); });
}

tapeless_status tapeless_set_threads(tapeless_model* model, int threads) {
  return guarded([&] { notNull(model, "the model")->sd.setThreads(threads); });
}

tapeless_status tapeless_train_step(tapeless_model* model, const char* trainer,
                                    const tapeless_array* feeds, size_t count, double* loss) {
  return guarded([&] {
    const SameDiff& sd = notNull(model, "the model")->sd;
    std::vector<Feeds::Feed> views;
    for (const tapeless_array& feed : listOf(feeds, count, "the list of feeds")) {
      const std::string name = nameOf(feed);
      views.push_back({name, viewOf(feed, name)});
    }
    const double before =
        sd.trainer(trainer == nullptr ? "default" : trainer).step(std::move(views)).loss;
    if (loss != nullptr) *loss = before;
  });
}

tapeless_status tapeless_compile(const tapeless_model* model, const tapeless_array* inputs,
                                 size_t input_count, const tapeless_array* outputs,
                                 size_t output_count, int realtime, tapeless_function** function) {
  return guarded([&] {
    notNull(function, "the place for the function");
    CompileOptions options{.realtime = realtime != 0};
    Ports in(inputs, input_count, "the list of inputs", options.realtime);
    Ports out(outputs, output_count, "the list of outputs", options.realtime);
    for (const NDArray& array : in.staged) options.shapes.push_back(array.shape());
    Function compiled = notNull(model, "the model")->sd.compile(in.names, out.names, options);
    *function = new tapeless_function{std::move(in), std::move(out), std::move(compiled)};
  });
}

void tapeless_free_function(tapeless_function* function) { delete function; }

tapeless_status tapeless_run(tapeless_function* function, const tapeless_array* inputs,
                             size_t input_count, const tapeless_array* outputs,
                             size_t output_count) {
  return guarded([&] {
    auto& [in, out, compiled, results] = *notNull(function, "the function");
    const std::span given = in.checked(inputs, input_count);
    const std::span wanted = out.checked(outputs, output_count);
    if (!in.canStage(given) || !out.canStage(wanted)) {
      return compiled.run(in.viewsOf(given), out.viewsOf(wanted));
    }
    for (size_t i = 0; i < given.size(); ++i) {
      copyElements(in.staged[i].mutableRawData(), given[i].data, in.staged[i]);
    }
    compiled.run(in.staged, out.staged);
    for (size_t i = 0; i < wanted.size(); ++i) {
      copyElements(wanted[i].data, out.staged[i].rawData(), out.staged[i]);
    }
  });
}

tapeless_status tapeless_evaluate(tapeless_function* function, const tapeless_array* inputs,
                                  size_t input_count, const tapeless_array** outputs,
                                  size_t* output_count) {
  return guarded([&] {
    auto& [in, out, compiled, results] = *notNull(function, "the function");
    std::vector<OwnedList::Entry> entries;
    for (const NDArray& array : compiled.run(in.viewsOf(in.checked(inputs, input_count)))) {
      const std::string& name = out.names[entries.size()];
      if (array.dataType() == DataType::UTF8) {
        throw TypeError("'", name, "' is text, which cannot pass through the C interface");
      }
      entries.push_back({name, array.dataType(), array.shape(), array.contiguous()});
    }
    OwnedList made(std::move(entries));
    made.lend(outputs, output_count);
    results = std::move(made);  // Only now, since the inputs may be the last results.
  });
}

tapeless_status tapeless_refresh(tapeless_function* function) {
  return guarded([&] { notNull(function, "the function")->function.refresh(); });
}
// NOLINTEND(readability-identifier-naming)
