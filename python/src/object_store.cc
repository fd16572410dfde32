#include "python/src/object_store.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>

#include "headrace/error.h"
#include "io/object_store.h"
#include "python/src/calls.h"

namespace headrace::python {
namespace {

// Converts a headrace._stores.Info.
ObjectInfo ToInfo(nb::handle info) {
  const auto url = nb::module_::import_("os").attr("fsencode")(info.attr("url"));
  return {std::string(AsText(FromBytes(nb::cast<nb::bytes>(url)))),
          nb::cast<int>(info.attr("errno")), nb::cast<bool>(info.attr("is_folder")),
          nb::cast<uint64_t>(info.attr("size")), nb::cast<std::string>(info.attr("version"))};
}

// Makes the calls concurrently, and returns their results, each passed through `convert`.
template <class Convert, class Result = std::invoke_result_t<Convert, nb::handle>>
std::vector<Result> CallAll(std::vector<Call> calls, Convert convert) {
  const auto results = std::make_shared<std::vector<Result>>(calls.size());
  std::vector<std::shared_ptr<Call>> posted;
  for (size_t i = 0; i < calls.size(); ++i) {
    calls[i].accept = [results, i, convert](nb::handle result) { (*results)[i] = convert(result); };
    posted.push_back(Post(std::move(calls[i])));
  }
  for (const auto& call : posted) Await(*call);
  return std::move(*results);
}

class FsspecUpload final : public Upload {
 public:
  explicit FsspecUpload(std::string url) : url_(std::move(url)) {}
  FsspecUpload(const FsspecUpload&) = delete;
  FsspecUpload& operator=(const FsspecUpload&) = delete;
  ~FsspecUpload() override {
    try {
      if (!is_published_ && getpid() == process_) Step("discard", Patience::kBrief);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // What was sent stays in the store, but not under the object's name.
    }
  }

  void Begin() { Step("begin"); }
  void Write(ByteSpan bytes) override {
    Await(*Post({"write", url_, [number = number_, copy = std::string(AsText(bytes))] {
                   return nb::make_tuple(number, ToBytes(AsBytes(copy)));
                 }}));
  }
  void Finish() override { Step("finish"); }
  void Publish() override {
    Step("publish", Patience::kUntilDone);
    is_published_ = true;
  }

 private:
  void Step(const char* function, Patience patience = Patience::kUntilInterrupted) {
    Await(*Post({function, url_, [number = number_] { return nb::make_tuple(number); }}), patience);
  }

  static inline std::atomic<uint64_t> count = 0;

  std::string url_;
  uint64_t number_ = count++;
  bool is_published_ = false;
  pid_t process_ = getpid();
};

class FsspecStore final : public ObjectStore {
 public:
  std::vector<ObjectInfo> Stat(std::vector<std::string> urls) override {
    std::vector<Call> calls;
    for (std::string& url : urls) calls.push_back({"stat", std::move(url)});
    return CallAll(std::move(calls), ToInfo);
  }

  std::vector<ObjectInfo> List(std::string folder) override { return Find("ls", folder); }
  std::vector<ObjectInfo> Glob(std::string pattern) override { return Find("glob", pattern); }

  std::vector<FetchedBytes> Read(std::vector<ObjectRange> ranges) override {
    struct Reply {
      FetchedBytes bytes = FetchedBytes();
      bool is_of_version = false;
    };
    std::vector<Call> calls;
    for (const ObjectRange& range : ranges) {
      calls.push_back({"read", range.object.url, [range] {
                         return nb::make_tuple(range.object.size, range.object.version,
                                               range.bytes.begin, range.bytes.end);
                       }});
    }
    std::vector<Reply> replies = CallAll(std::move(calls), [](nb::handle result) {
      return Reply{FetchedBytes(FromBytes(nb::cast<nb::bytes>(result[0]))),
                   nb::cast<bool>(result[1])};
    });
    std::map<std::string, const ObjectInfo*> unsure;
    std::vector<FetchedBytes> buffers;
    for (size_t i = 0; i < replies.size(); ++i) {
      if (!replies[i].is_of_version) unsure[ranges[i].object.url] = &ranges[i].object;
      buffers.push_back(std::move(replies[i].bytes));
    }
    CheckUnchanged(unsure);
    return buffers;
  }

  std::unique_ptr<Upload> Create(std::string url) override {
    auto upload = std::make_unique<FsspecUpload>(std::move(url));
    upload->Begin();
    return upload;
  }

  void Remove(std::string url) override {
    Await(*Post({"remove", std::move(url)}), Patience::kUntilDone);
  }

 private:
  static std::vector<ObjectInfo> Find(const char* function, const std::string& url) {
    std::vector<Call> calls;
    calls.push_back({function, url});
    return CallAll(std::move(calls), [](nb::handle found) {
      std::vector<ObjectInfo> objects;
      for (const nb::handle info : found) objects.push_back(ToInfo(info));
      return objects;
    })[0];
  }

  // Throws IoError with ESTALE if an object has changed. If none has, the bytes read before this
  // check belong to the expected versions.
  void CheckUnchanged(const std::map<std::string, const ObjectInfo*>& objects) {
    std::vector<std::string> urls;
    for (const auto& entry : objects) urls.push_back(entry.first);
    for (const ObjectInfo& now : Stat(std::move(urls))) {
      const ObjectInfo& then = *objects.at(now.url);
      if (now.errnum != 0 || now.size != then.size || now.version != then.version)
        throw IoError({now.url}, ESTALE);
    }
  }
};

}  // namespace

void BindObjectStore(nb::module_& module) {
  SetObjectStore(new FsspecStore);
  BindCalls(module);
  module.def("is_url", IsUrl);
}

nb::tuple WithStorageOptions(std::string_view serialized) {
  const nb::bytes bytes = ToBytes(AsBytes(serialized));
  return nb::make_tuple(bytes, nb::module_::import_("headrace._urls").attr("options_in")(bytes));
}

std::string_view RestoreStorageOptions(const nb::tuple& state) {
  nb::module_::import_("headrace._urls").attr("OPTIONS").attr("update")(state[1]);
  return AsText(FromBytes(nb::cast<nb::bytes>(state[0])));
}

}  // namespace headrace::python
