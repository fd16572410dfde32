#include "io/read_plan.h"

#include <algorithm>

#include "io/file_source.h"

namespace headrace {
namespace {

const RemoteObject* ObjectOf(const Source& source) {
  const auto* file = dynamic_cast<const FileSource*>(&source);
  return file != nullptr ? file->object() : nullptr;
}

}  // namespace

bool IsRemote(const Source& source) { return ObjectOf(source) != nullptr; }

void ReadPlan::Add(const Source& source, Range bytes) {
  bytes.end = std::min(bytes.end, source.size());
  if (const RemoteObject* object = ObjectOf(source); object != nullptr && bytes.begin < bytes.end)
    wanted_.push_back({object, bytes});
}

void ReadPlan::Fetch() {
  if (!wanted_.empty()) held_.push_back(RemoteObject::Fetch(std::exchange(wanted_, {})));
}

}  // namespace headrace
