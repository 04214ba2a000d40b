#include "tapeless/serialization/atomic_file.h"

#include <cerrno>
#include <optional>
#include <random>
#include <system_error>
#include <utility>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "serialization/placed_writes.h"
#include "tapeless/core/errors.h"

namespace tapeless {
namespace {

namespace fs = std::filesystem;

void requireSuccess(bool succeeded) {
  if (!succeeded) throw FileError(std::generic_category().message(errno));
}

class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags)
      : number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {}
  ~Descriptor() {
    if (number_ >= 0) ::close(number_);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  int number() const { return number_; }

  void writeAt(uint64_t offset, std::string_view bytes) const {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t written = ::pwrite(number_, bytes.data() + done, bytes.size() - done,
                                       static_cast<off_t>(offset + done));
      requireSuccess(written >= 0 || errno == EINTR);
      if (written > 0) done += written;
    }
  }

 private:
  int number_;
};

/// Where the system can, a new file has no name until it is whole, so that a process which is
/// killed leaves nothing behind.
class NewFile {
 public:
  explicit NewFile(const fs::path& folder)
      : name_(folder / message(".tapeless-", std::random_device()(), ".tmp")) {
#ifdef O_TMPFILE
    file_.emplace(folder, O_WRONLY | O_TMPFILE);
    if (file_->number() >= 0 && ::access(handle().c_str(), F_OK) == 0) return;
#endif
    file_.emplace(name_, O_WRONLY | O_CREAT | O_EXCL);
    requireSuccess(file_->number() >= 0);
    hasName_ = true;
  }
  ~NewFile() {
    if (hasName_) ::unlink(name_.c_str());
  }
  NewFile(const NewFile&) = delete;
  NewFile& operator=(const NewFile&) = delete;

  const Descriptor& descriptor() const { return *file_; }

  void moveTo(const fs::path& target) {
    requireSuccess(::fsync(file_->number()) == 0);
    if (!hasName_) {
      requireSuccess(
          ::linkat(AT_FDCWD, handle().c_str(), AT_FDCWD, name_.c_str(), AT_SYMLINK_FOLLOW) == 0);
      hasName_ = true;
    }
    requireSuccess(::rename(name_.c_str(), target.c_str()) == 0);
    hasName_ = false;
  }

 private:
  std::string handle() const { return message("/proc/self/fd/", file_->number()); }

  fs::path name_;
  std::optional<Descriptor> file_;
  bool hasName_ = false;
};

/// The file behind any symbolic links.
fs::path targetOf(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code failure;
  fs::path target = fs::absolute(path, failure);
  std::error_code isAbsent;
  for (int links = 0; !failure && links < kMostLinks && fs::is_symlink(target, isAbsent); ++links) {
    target = target.parent_path() / fs::read_symlink(target, failure);
  }
  if (!failure) target = fs::weakly_canonical(target, failure);
  if (failure) throw FileError(failure.message());
  if (!target.has_filename()) throw FileError("that is not the name of a file");
  return target;
}

/// None if there is no such file yet.
std::optional<struct stat> requireReplaceable(const fs::path& target) {
  struct stat old{};
  if (::stat(target.c_str(), &old) != 0) {
    requireSuccess(errno == ENOENT);
    return std::nullopt;
  }
  if (!S_ISREG(old.st_mode)) throw FileError("it exists and is not a regular file");
  if (isWriteProtected(target)) throw FileError("it is read-only");
  return old;
}

template <class Action>
void atTargetOf(const fs::path& path, const Action& action) {
  try {
    action(targetOf(path));
  } catch (Error& error) {
    error.addContext(message("cannot write '", path.string(), "'"));
    throw;
  }
}

void replaceFile(const fs::path& target, const std::function<void(const PlacedSink&)>& write) {
  const std::optional<struct stat> old = requireReplaceable(target);
  const fs::path folder = target.parent_path();
  NewFile file(folder);
  // Not every file system has modes.
  if (old) ::fchmod(file.descriptor().number(), old->st_mode & 0777);
  write([&](uint64_t offset, std::string_view bytes) { file.descriptor().writeAt(offset, bytes); });
  file.moveTo(target);
  // Makes the rename outlast a power cut. If it cannot, one whole file or the other is still there.
  ::fsync(Descriptor(folder, O_RDONLY | O_DIRECTORY).number());
}

}  // namespace

void writePlacesAtomically(const fs::path& path,
                           const std::function<void(const PlacedSink&)>& write) {
  atTargetOf(path, [&](const fs::path& target) { replaceFile(target, write); });
}

void writeFileAtomically(const fs::path& path, const std::function<void(const ByteSink&)>& write) {
  writePlacesAtomically(path, [&](const PlacedSink& sink) {
    uint64_t end = 0;
    write([&](std::string_view bytes) { sink(std::exchange(end, end + bytes.size()), bytes); });
  });
}

void requireWritable(const fs::path& path) {
  atTargetOf(path, [](const fs::path& target) {
    requireReplaceable(target);
    const NewFile trial(target.parent_path());
  });
}

bool isWriteProtected(const fs::path& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 &&
         ((status.st_mode & 0222) == 0 ||
          (::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0 && errno == EACCES));
}

}  // namespace tapeless
