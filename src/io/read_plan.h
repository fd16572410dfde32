#pragma once

#include "io/remote_object.h"
#include "io/source.h"

namespace headrace {

// Whether each read of `source` may cost a round trip.
bool IsRemote(const Source& source);

// Lets a reader say what it is about to read, so that it comes in one round of requests. It only
// saves time: the bytes are read as ever, and must be checked then. For one thread at a time.
class ReadPlan {
 public:
  // Ignores a source that is not remote, and bytes past its end. It must outlive the plan.
  void Add(const Source& source, Range bytes);

  // Fetches what was added since the last call, and holds it as long as the plan lasts. Throws as
  // Source::Read() does.
  void Fetch();

 private:
  std::vector<RemoteObject::Part> wanted_;
  std::vector<RemoteObject::Pieces> held_;
};

}  // namespace headrace
