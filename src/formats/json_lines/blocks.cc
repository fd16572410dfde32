#include "formats/json_lines/blocks.h"

#include <algorithm>

#include "base/expansion.h"
#include "base/text.h"
#include "base/threads.h"
#include "formats/spool/loose_writer.h"
#include "io/text_lines.h"

namespace headrace {
namespace {

constexpr uint64_t kLongestRow = uint64_t{1} << 31;

uint64_t LinesIn(std::string_view text) {
  return static_cast<uint64_t>(std::ranges::count(text, '\n'));
}

}  // namespace

void ThrowAtLine(uint64_t line, std::string_view problem) {
  throw DataError(fmt::format("line {}: {}", line, problem));
}

// Each of the files that were joined into one may have begun with a mark.
std::string_view ContentOf(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n\v\f";
  text = WithoutByteOrderMark(text);
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

void JsonBlock::ForEachRow(const std::function<void(const Row&)>& visit) const {
  const std::string_view all = AsText(text.bytes());
  uint64_t line = first_line;
  for (size_t start = 0, row = 0; ends ? row < ends->size() : start < all.size(); ++row) {
    const size_t end = ends ? (*ends)[row] : std::min(all.find('\n', start), all.size());
    const std::string_view written = all.substr(start, end - start);
    if (const std::string_view content = ContentOf(written); !content.empty()) {
      visit({content,
             line + LinesIn({written.begin(), content.begin()}),
             {offset + start, offset + std::min(end + 1, all.size())}});
    }
    line += ends ? LinesIn(written) : 1;
    start = end + 1;
  }
}

JsonBlock BlockCutter::Next() {
  constexpr size_t kReadSize = 1 << 20;
  JsonBlock block{std::exchange(rest_, {}), line_, offset_};
  Buffer& text = block.text;
  size_t end = 0;
  while (stream_ && (end == 0 || text.size() < LooseWriter::kBatchBytes)) {
    CheckInterrupt();
    if (end == 0) {
      if (text.size() > kLongestRow) ThrowAtLine(line_, "the line is over the limit of 2 GiB");
      CheckExpansion(text.size(), file_size_, fmt::format("line {}", line_));
    }
    const size_t start = text.size();
    const size_t got = stream_->Read({text.Extend(kReadSize), kReadSize});
    text.Resize(start + got);
    end = std::max(end, FindEnds(block, start));
    if (got == 0) stream_.reset();
  }
  if (stream_) {
    rest_.Append(text.bytes().subspan(end));
    text.Resize(end);
  }
  line_ += LinesIn(AsText(text.bytes()));
  offset_ += text.size();
  if (!stream_ && layout_ == Layout::kArray)
    ThrowAtLine(line_, "the file is cut short: its JSON array has no end");
  if (layout_ == Layout::kAfterArray && !block.ends) block.ends.emplace();
  return block;
}

size_t BlockCutter::FindEnds(JsonBlock& block, size_t start) {
  const std::string_view text = AsText(block.text.bytes());
  if (layout_ == Layout::kUnknown) {
    const std::string_view content = ContentOf(text);
    if (content.empty()) return 0;
    layout_ = content.starts_with('[') ? Layout::kArray : Layout::kLines;
    if (layout_ == Layout::kArray) {
      start = static_cast<size_t>(content.data() - text.data());
      block.text.As<char>()[start] = ' ';
    }
  }
  if (layout_ != Layout::kLines) return FindArrayEnds(block, start);
  const size_t last = text.substr(start).rfind('\n');
  return last == std::string_view::npos ? 0 : start + last + 1;
}

size_t BlockCutter::FindArrayEnds(JsonBlock& block, size_t start) {
  const std::string_view text = AsText(block.text.bytes());
  if (!block.ends) block.ends.emplace();
  for (; start < text.size() && layout_ == Layout::kArray; ++start) {
    const char c = text[start];
    if (in_string_) {
      in_string_ = in_escape_ || c != '"';
      in_escape_ = !in_escape_ && c == '\\';
    } else if (depth_ == 0 && (c == ',' || c == ']')) {
      block.ends->push_back(start);
      if (c == ']') layout_ = Layout::kAfterArray;
    } else {
      in_string_ = c == '"';
      if (c == '{' || c == '[') ++depth_;
      if ((c == '}' || c == ']') && depth_ > 0) --depth_;
    }
  }
  if (const std::string_view after = ContentOf(text.substr(start)); !after.empty()) {
    ThrowAtLine(block.first_line + LinesIn({text.begin(), after.begin()}),
                "more follows the end of a JSON array; a file holds one array of objects, or an "
                "object on each line");
  }
  return block.ends->empty() ? 0 : block.ends->back() + 1;
}

}  // namespace headrace
