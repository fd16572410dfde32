#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace headrace {

// Numbers feature names in the order they are added. It is built for the parser's inner loop:
// finding a name of up to 16 bytes takes no branch that depends on its length.
class KeyTable {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  KeyTable() { Rebuild(); }

  [[nodiscard]] size_t size() const { return names_.size(); }
  [[nodiscard]] const std::string& name(uint32_t number) const { return names_[number]; }

  // Adds `name`, which must not be in the table yet, and returns its number.
  uint32_t Add(std::string_view name);

  // Returns the number of `name`, or kAbsent. It loads 16 bytes at `name`, however short that is.
  [[nodiscard]] uint32_t Find(ByteSpan name) const {
    if (name.size() > 16) return FindLong(name);
    return Probe(ShortKey(name), [](uint32_t) { return true; });
  }

  // Writes Find(item.name) to `numbers` for each item, with the table's members kept in registers.
  template <class Item>
  void FindEach(std::span<const Item> items, uint32_t* numbers) const {
    const uint32_t* const slots = slots_.data();
    const Key* const keys = keys_.data();
    const unsigned shift = shift_;
    for (const Item& item : items) {
      if (item.name.size() <= 16) [[likely]] {
        const Key key = ShortKey(item.name);
        const uint32_t number = slots[Hash(key) >> shift];
        if (number != kAbsent && keys[number] == key) [[likely]] {
          *numbers++ = number;
          continue;
        }
      }
      *numbers++ = FindOutOfLine(item.name);
    }
  }

  // Does what Find() does, but reads nothing past the end of `name`.
  [[nodiscard]] uint32_t FindUnpadded(std::string_view name) const;

 private:
  // A name's first 16 bytes and its size. For a longer name, the other bytes are hashed into
  // `size`.
  struct Key {
    uint64_t head;
    uint64_t tail;
    uint64_t size;

    bool operator==(const Key&) const = default;
  };

  static constexpr uint64_t kOdd = 0x9e3779b97f4a7c15;
  // Sixteen bytes from `16 - n` on are a mask that keeps the first n.
  static constexpr std::array<uint64_t, 4> kMasks = {~uint64_t{0}, ~uint64_t{0}, 0, 0};

  static Key ShortKey(ByteSpan name) {
    const std::byte* mask = reinterpret_cast<const std::byte*>(kMasks.data()) + 16 - name.size();
    return {Load<uint64_t>(name.data()) & Load<uint64_t>(mask),
            Load<uint64_t>(name.data() + 8) & Load<uint64_t>(mask + 8), name.size()};
  }
  static Key LongKey(ByteSpan name);

  template <class Confirm>
  [[nodiscard]] uint32_t Probe(const Key& key, Confirm confirm) const {
    for (uint64_t slot = SlotOf(key);; slot = (slot + 1) & (slots_.size() - 1)) {
      const uint32_t number = slots_[slot];
      if (number == kAbsent || (keys_[number] == key && confirm(number))) [[likely]]
        return number;
    }
  }
  [[nodiscard]] uint32_t FindLong(ByteSpan name) const;

  [[nodiscard]] uint32_t FindOutOfLine(ByteSpan name) const;

  static uint64_t Hash(const Key& key) {
    return (key.head + key.size + std::rotl(key.tail, 21)) * kOdd;
  }
  [[nodiscard]] uint64_t SlotOf(const Key& key) const { return Hash(key) >> shift_; }

  void Rebuild();
  // Puts name `number` in a slot. Returns false if another name already had its first choice.
  bool Insert(uint32_t number);

  std::vector<uint32_t> slots_;
  std::vector<Key> keys_;
  std::vector<std::string> names_;
  unsigned shift_ = 0;
};

}  // namespace headrace
