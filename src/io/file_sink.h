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
  // If true, the file is a draft that gets its final name only at Commit(). Until then an existing
  // file of that name is untouched, and destroying the sink leaves nothing. If false, bytes go
  // straight to the named file.
  bool atomic = true;
  // Whether Commit() waits until the file is on the disk.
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

  // Finishes the file and gives it its final name. If this throws, an existing file of that name is
  // unchanged.
  void Commit();

  // The steps of Commit(), for files that should appear together. Each first runs the steps before
  // it.
  void Finish();                    // writes out all bytes, and syncs if asked to
  void Close();                     // closes the descriptor; a draft gets a hidden name
  void Place(Replacement& change);  // gives a draft its final name

  // Returns whether the file is a draft, which gets its final name only when committed.
  [[nodiscard]] bool is_draft() const { return options_.atomic; }
  // Returns a draft's final name, with links resolved.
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
  std::unique_ptr<Upload> upload_;  // replaces the descriptor for a URL
  Buffer pending_;
  bool is_finished_ = false;
  int failure_ = 0;
  pid_t process_ = getpid();
};

// Writes all of `bytes`. Returns false, with errno set, if a write fails.
bool WriteAll(int descriptor, ByteSpan bytes);

// The process's standard output, unbuffered.
class StandardOutput final : public Sink {
 public:
  void Write(ByteSpan bytes) override;
};

}  // namespace headrace
