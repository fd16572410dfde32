#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace headrace {

// Recycles objects whose memory is worth keeping. Safe on many threads, and it never waits: when
// the lock is busy an object is made or freed instead, so a fork cannot leave it stuck.
template <class T>
class Pool {
 public:
  using Make = std::function<std::unique_ptr<T>()>;

  // Keeps at most `capacity` idle objects.
  Pool(size_t capacity, Make make) : make_(std::move(make)) { shelf_->idle.reserve(capacity); }

  // Returns an idle object, as its last user left it, or else a new one. The object goes back to
  // the pool when released, and may outlive the pool.
  [[nodiscard]] std::shared_ptr<T> Lease() const {
    std::unique_ptr<T> object = TakeIdle();
    if (!object) object = make_();
    return {object.release(), GiveBack{shelf_}};
  }

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<std::unique_ptr<T>> idle;
  };

  struct GiveBack {
    void operator()(T* released) const {
      std::unique_ptr<T> object(released);
      const std::shared_ptr<Shelf> shelf = home.lock();
      if (!shelf) return;
      const std::unique_lock lock(shelf->mutex, std::try_to_lock);
      if (lock && shelf->idle.size() < shelf->idle.capacity()) {
        shelf->idle.push_back(std::move(object));
      }
    }

    std::weak_ptr<Shelf> home;
  };

  [[nodiscard]] std::unique_ptr<T> TakeIdle() const {
    const std::unique_lock lock(shelf_->mutex, std::try_to_lock);
    if (!lock || shelf_->idle.empty()) return nullptr;
    std::unique_ptr<T> object = std::move(shelf_->idle.back());
    shelf_->idle.pop_back();
    return object;
  }

  Make make_;
  std::shared_ptr<Shelf> shelf_ = std::make_shared<Shelf>();
};

}  // namespace headrace
