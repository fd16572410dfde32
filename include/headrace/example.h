#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

// Serializes tf.train.Example and SequenceExample messages, one after another, on one thread.
// Names must be UTF-8 and distinct within a message. If a method throws, Clear() the builder.
class ExampleBuilder {
 public:
  ExampleBuilder();
  ExampleBuilder(ExampleBuilder&&) noexcept;
  ExampleBuilder& operator=(ExampleBuilder&&) noexcept;
  ~ExampleBuilder();

  void Add(std::string_view name, std::span<const int64_t> values) {
    Add(name, DType::kInt64, std::as_bytes(values));
  }
  void Add(std::string_view name, std::span<const float> values) {
    Add(name, DType::kFloat32, std::as_bytes(values));
  }
  void Add(std::string_view name, std::span<const std::string_view> values);

  // Adds numbers of any dtype: floats become a float list and the rest an int64 list. Throws
  // DataError if the conversion would change a value.
  void Add(std::string_view name, DType dtype, ByteSpan numbers);

  // Adds a feature with no kind set, which reads back as missing.
  void AddUnset(std::string_view name);

  // Starts a feature list. Until EndList(), each Add() appends one step to it, and the name passed
  // to Add() is ignored.
  void BeginList(std::string_view name);
  void EndList();

  // Returns the serialized message, valid until the next call. The builder is then ready for
  // another.
  ByteSpan Finish();

  // Drops what was added since the last message.
  void Clear();

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace headrace
