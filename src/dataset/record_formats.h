// The record formats as rows of the table of formats.
#pragma once

#include "dataset/formats.h"

namespace headrace {

class RecordTable;

// For both formats. The options name which.
RecordFile RecordFileOf(const Opening& opening, size_t i);
std::shared_ptr<const RecordTable> OpenRecordTable(Opening opening);
std::shared_ptr<const Table> OpenRecords(Opening opening);

bool IsTfRecord(const FileSource& file, ByteSpan head);
void WriteTfRecord(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& options, Outputs& outputs);

bool IsRecordIo(const FileSource& file, ByteSpan head);
void WriteRecordIo(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& options, Outputs& outputs);

}  // namespace headrace
