#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "tapeless/core/ndarray.h"
#include "tapeless/serialization/atomic_file.h"
#include "tapeless/serialization/tapeless.pb.h"

/// The framing of a .tlg file: its header, the chunks of its tensors, and its checksum.
namespace tapeless {

/// Owns messages. One on the heap crashes when it is destroyed after a failed allocation.
class Messages {
 public:
  template <class Message>
  Message& make() const {
    // Under protobuf 3.21, `Arena::Create` would not tell the message of its arena.
    return *Message::default_instance().New(arena_.get());
  }

 private:
  std::unique_ptr<google::protobuf::Arena> arena_ = std::make_unique<google::protobuf::Arena>();
};

struct Records {
  Messages messages;
  file::File& structure = messages.make<file::File>();  ///< The graphs and trainers alone.
  std::vector<NDArray> tensors;
  uint32_t version = 0;
};

/// Throws FileError for more nodes than a file may have. Planning costs a subgraph's nodes for
/// each use of it, so that is how they count: a small file could otherwise stand for 10^16.
void requireBoundedSize(const file::File& structure);

void writeRecords(const Records& records, const ByteSink& sink);

/// Returns only once the checksum has been found right.
Records readRecords(std::istream& in);

}  // namespace tapeless
