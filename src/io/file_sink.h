#pragma once

#include <sys/types.h>

#include <filesystem>
#include <memory>
#include <string>

#include "headrace/sink.h"
#include "io/descriptor.h"

namespace headrace {

class Replacement;
class Upload;

struct FileSinkOptions {
  // The file takes its name only at Commit(); until then an earlier file of that name is untouched,
  // and destroying the sink leaves nothing. Otherwise bytes go straight to the named file.
  bool atomic = true;
  // Commit() waits for the disk.
  bool sync = true;
};

// A buffered output file, or for a URL an object, which is always atomic. Every method throws
// IoError; after one has, the file cannot be committed.
class FileSink final : public Sink {
 public:
  explicit FileSink(const std::filesystem::path& path, FileSinkOptions options = {});
  FileSink(const FileSink&) = delete;
  FileSink& operator=(const FileSink&) = delete;
  ~FileSink() override;

  void Write(ByteSpan bytes) override;
  void Flush() override;

  // If it throws, an earlier file is as it was.
  void Commit();

  // The steps of Commit(), for files that should appear together. Each takes those before it.
  void Finish();                    // all bytes are safe
  void Close();                     // it holds no descriptor, and a draft has a hidden name
  void Place(Replacement& change);  // a draft has its own name

  // Whether it takes its name only when committed; if so, that name with links resolved.
  [[nodiscard]] bool is_draft() const { return options_.atomic; }
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  void WriteThrough(ByteSpan bytes);
  void Check(bool succeeded);
  void Rename();
  template <class Step>
  void Send(Step step);

  std::string name_;
  std::filesystem::path path_;
  std::filesystem::path temporary_;  // empty while the file has no name, and once it is committed
  FileSinkOptions options_;
  Descriptor descriptor_;
  std::unique_ptr<Upload> upload_;  // in place of a descriptor
  Buffer pending_;
  bool is_finished_ = false;
  int failure_ = 0;
  pid_t process_ = getpid();
};

// Returns false, with errno set, if the system refuses.
bool WriteAll(int descriptor, ByteSpan bytes);

// The process's standard output, unbuffered.
class StandardOutput final : public Sink {
 public:
  void Write(ByteSpan bytes) override;
};

}  // namespace headrace
