// What a table's metadata says of rows that are whole Megatron sets, in order. Each set numbers its
// documents from 0, and no row shows a document that has no sequence, so packs keep these counts.
#pragma once

#include <sstream>

#include "base/partition.h"
#include "pack/format.h"

namespace headrace {

struct MegatronSets {
  // The value lists each set's number of rows and then its number of documents.
  static constexpr std::string_view kKey = "megatron.sets";

  // There are no sets if `metadata` lacks the key.
  explicit MegatronSets(PackMetadata metadata) {
    std::istringstream in(metadata[std::string(kKey)]);
    for (uint64_t own_rows = 0, own_documents = 0; in >> own_rows >> own_documents;) {
      rows.Add(own_rows);
      documents.Add(own_documents);
    }
  }

  [[nodiscard]] uint64_t DocumentsBeforeSetOf(uint64_t row) const {
    return row < rows.total() ? documents[rows.Find(row)].begin : 0;
  }

  // Whether documents were split into several sequences, as Megatron's --split-sentences does.
  [[nodiscard]] bool has_sentences() const { return rows.total() > documents.total(); }

  Partition rows;
  Partition documents;
};

}  // namespace headrace
