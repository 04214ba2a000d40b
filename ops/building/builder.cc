#include "tapeless/ops/builder.h"

#include <algorithm>

#include "tapeless/graph/graph.h"
#include "tapeless/ops/sd_base.h"

namespace tapeless {

Builders::Builders(Graph& graph) : graph_(graph.shared_from_this()) {}

BuilderCall::Argument::Argument(const SDVariable& variable) : variables{variable} {}
BuilderCall::Argument::Argument(const Vars& list) : variables(list) {}

BuilderCall::BuilderCall(Graph& graph, std::string_view builder, std::span<const Name> names,
                         std::initializer_list<Argument> arguments, SourceLine line)
    : graph_(graph), firstValue_(graph.valueCount()) {
  if (graph.currentCall) return;
  call_ = std::make_shared<Call>(Call{std::string(builder)});
  const SourceLine known = names.empty() ? line : names[0].line;
  if (known.file != nullptr) {
    const std::string_view file = known.file;
    graph.lastLine = message(file.substr(file.rfind('/') + 1), ":", known.line);
  }
  if (names.empty() && !graph.lastLine.empty()) {
    call_->place = (known.file != nullptr ? "at " : "after ") + graph.lastLine;
  }
  try {
    for (const Name& name : names) {
      const std::string qualified = graph.names().qualify(name.text);
      graph.names().requireFree(qualified);
      if (std::ranges::count(names_, qualified) > 0) {
        throw ValueError("the name '", qualified, "' is given twice");
      }
      names_.push_back(qualified);
    }
    if (!names_.empty()) call_->result = std::make_shared<std::string>(names_[0]);
    for (const Argument& argument : arguments) {
      for (const SDVariable& variable : argument.variables) {
        if (&variable.graph() != &graph) {
          throw ValueError("the variable ", variable, " belongs to another graph");
        }
        graph.requireLive(variable.id());
        const SharedName& name = graph.value(variable.id()).name;
        if (name) call_->arguments.push_back(name);
      }
    }
  } catch (Error& error) {
    explain(error);
    throw;
  }
  graph.currentCall = call_;
}

BuilderCall::~BuilderCall() {
  if (!call_) return;
  graph_.currentCall = nullptr;
  if (finished_) return;
  for (ValueId id = firstValue_; id < graph_.valueCount(); ++id) graph_.retire(id);
}

SDVariable BuilderCall::finish(const SDVariable& result) {
  return call_ ? finish(Vars{result})[0] : result;
}

Vars BuilderCall::finish(Vars results) {
  if (!call_) return results;
  if (!names_.empty() && names_.size() != results.size()) {
    throw ValueError("it has ", results.size(), " results, but ", names_.size(), " names");
  }
  for (size_t i = 0; i < results.size(); ++i) {
    SDVariable& result = results[i];
    const Node* producer = graph_.producer(result.id());
    if (result.id() < firstValue_ || !result.name().empty() ||
        (producer != nullptr && producer->call != call_)) {
      result = result.sd().identity(result);
    }
    graph_.setName(result.id(),
                   names_.empty() ? graph_.names().generate(call_->builder) : names_[i]);
  }
  if (!results.empty()) call_->result = graph_.value(results[0].id()).name;
  finished_ = true;
  return results;
}

void BuilderCall::explain(Error& error) const {
  if (call_) call_->explain(error);
}

}  // namespace tapeless
