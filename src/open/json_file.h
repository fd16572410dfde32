// The small JSON files by which libraries describe their folders.
#pragma once

#include <simdjson.h>

#include <filesystem>

#include "base/text.h"
#include "headrace/error.h"
#include "io/file_source.h"
#include "io/text_lines.h"

namespace headrace {

// Returns what `read` makes of the file's root. Errors name the file, and `writer` as the library
// whose JSON was expected.
template <class Read>
auto ReadJsonFile(const std::filesystem::path& path, std::string_view writer, Read read) {
  Buffer scratch;
  const std::shared_ptr<const FileSource> file = FileSource::Open(path);
  const std::string_view text = WithoutByteOrderMark(AsText(file->View(0, file->size(), scratch)));
  simdjson::dom::parser parser;
  try {
    return read(simdjson::dom::element(parser.parse(simdjson::padded_string(text))));
  } catch (const simdjson::simdjson_error& error) {
    throw DataError({path},
                    fmt::format("this is not the JSON that {} writes: {}", writer, error.what()));
  } catch (const DataError& error) {
    throw error.Within({path});
  }
}

}  // namespace headrace
