#include "records/block.h"

namespace headrace {

void RecordBlock::Clear() {
  bytes.Clear();
  records.clear();
}

void RecordBlock::Unwrap(const Framing& framing) {
  payloads.clear();
  checks.clear();
  std::byte* at = bytes.data();
  try {
    for (const Record& record : records) {
      const Payload payload = framing.unwrap({std::exchange(at, at + record.size), record.size});
      payloads.push_back(payload.bytes);
      checks.push_back(payload.check);
    }
  } catch (const DataError& error) {
    throw error.Within(Locate(payloads.size()));
  }
}

Location RecordBlock::Locate(size_t index) const {
  const Record& record = records[index];
  return {*record.file, record.offset, record.number};
}

}  // namespace headrace
