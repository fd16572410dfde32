// Types, summaries and columns as bytes. The readers throw DataError.
#pragma once

#include "base/byte_cursor.h"
#include "headrace/batch.h"

namespace headrace {

// The encodings of types and summaries are part of the pack format. A type's default is not stored.
void AppendType(const Feature& type, Buffer& out);
Feature ReadType(ByteCursor& in);
void AppendSummary(const ColumnSummary& column, Buffer& out);
ColumnSummary ReadSummary(ByteCursor& in);

// The functions below only carry objects from one process to another, and their encodings may
// change with any release. So a message starts with a mark of the release, which CheckRelease()
// checks; `what` names the object in its error.
void AppendRelease(Buffer& out);
void CheckRelease(ByteCursor& in, std::string_view what);
void AppendDefault(const Default& values, Buffer& out);
Default ReadDefault(ByteCursor& in);
void AppendSchema(const Schema& schema, Buffer& out);
Schema ReadSchema(ByteCursor& in);
void AppendColumn(const Column& column, Buffer& out);
Column ReadColumn(ByteCursor& in);

}  // namespace headrace
