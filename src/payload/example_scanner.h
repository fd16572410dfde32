// Finds the features of a tf.train.Example or SequenceExample, with protobuf's meaning for every
// legal encoding. It checks and counts their values but does not decode them.
#pragma once

#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "payload/value_list.h"
#include "payload/wire.h"

namespace headrace {

// Lists the features of one record at a time. Records must be under 2 GiB and followed by
// Buffer::kSlack readable bytes. Callers must check that a new name is UTF-8, and let a later entry
// replace an earlier one of the same name. Entries are valid until the next scan, and their values
// until the record is freed or Reset() is called.
class ExampleScanner {
 public:
  struct Entry {
    ByteSpan name;
    ValueList values;
  };

  // Returns an Example's features, or a SequenceExample's context. Throws DataError.
  std::span<const Entry> ScanFeatures(ByteSpan record);

  // Returns the feature lists of the record last scanned. Throws DataError.
  std::span<const Entry> ScanFeatureLists();

  // Reads one entry of the map of features. Throws DataError.
  Entry ReadEntry(ByteSpan entry);

  // Whether the record last scanned has top-level fields that neither message defines.
  [[nodiscard]] bool has_unknown_fields() const { return has_unknown_fields_; }

  void Reset() { arena_.release(); }

 private:
  void ScanMap(ByteSpan map);
  ByteSpan ScanSingleValues(ByteSpan map);
  Entry ReadListEntry(ByteSpan entry);
  void MergeFeature(ByteSpan feature);
  void MergeList(ByteSpan list);
  ValueList FinishFeature();

  // The feature being read. Joining `pieces_` gives its values in the form that ValueList holds.
  Kind kind_ = Kind::kNone;
  std::vector<ByteSpan> pieces_;
  size_t count_ = 0;

  Buffer entries_;
  std::vector<ValueList> steps_;
  std::vector<ByteSpan> lists_;
  bool has_unknown_fields_ = false;
  std::pmr::monotonic_buffer_resource arena_;
};

// Returns the error message for a record that the scanner refused.
std::string NotAnExample(bool with_lists, std::string_view problem);

// Throws DataError unless `name` is UTF-8.
void CheckFeatureName(ByteSpan name);

}  // namespace headrace
