// Runs a grid one block after another. Each thread is a fiber that runs until it must meet others.
// The order of the fibers keeps changing, so that a missing barrier gives wrong values.
#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <mutex>

#include "cuda_runtime.h"

namespace headrace::cuda {
alignas(128) uint4 shared_memory[(64 << 10) / sizeof(uint4)];
}

namespace emulation {
namespace {

constexpr unsigned kWarp = 32;
constexpr unsigned kMostThreads = 256;
constexpr size_t kStackSize = 128 << 10;

using Place = std::array<void*, 5>;  // what __builtin_setjmp() saves

struct Fiber {
  Place place{};
  char* stack = nullptr;
  bool is_done = true;
  Meeting meeting{};
  uint64_t given = 0;
};

std::array<Fiber, kMostThreads> fibers;
std::array<uint64_t, kMostThreads> shown_to_warps;
std::array<uint64_t, kMostThreads> shown_to_block;
Place scheduler;
unsigned block_size;
const std::function<void()>* running;
uint32_t chance;

// swapcontext() makes a system call, and ASan clears a whole stack's shadow for each: far too slow
// for a switch at every shuffle.
[[gnu::noinline, gnu::no_sanitize_address]] void Resume(Place& place) {
  __builtin_longjmp(place.data(), 1);
}
[[gnu::noipa, gnu::no_sanitize_address]] void Switch(Place& from, Place& to) {
  if (__builtin_setjmp(from.data()) == 0) Resume(to);
}

void RunFiber() {
  Fiber& fiber = fibers[threadIdx.x];
  while (true) {
    fiber.is_done = true;
    Switch(fiber.place, scheduler);
    (*running)();
  }
}

[[gnu::noipa, gnu::no_sanitize_address]] void StartFiber(Fiber& fiber) {
  static ucontext_t context;
  getcontext(&context);
  fiber.stack = new char[kStackSize];
  context.uc_stack.ss_sp = fiber.stack;
  context.uc_stack.ss_size = kStackSize;
  makecontext(&context, RunFiber, 0);
  if (__builtin_setjmp(scheduler.data()) == 0) setcontext(&context);
}

[[noreturn]] void Fail(const char* problem) {
  std::fprintf(stderr, "block (%u, %u): %s\n", blockIdx.x, blockIdx.y, problem);
  std::abort();
}

// Shows those threads each other's values, or returns false if they have all ended.
bool Release(unsigned first, unsigned count, std::array<uint64_t, kMostThreads>& shown) {
  const Fiber& leader = fibers[first];
  for (unsigned i = first; i < first + count; ++i) {
    if (fibers[i].is_done != leader.is_done ||
        (!leader.is_done && fibers[i].meeting != leader.meeting))
      Fail("threads that must meet have gone different ways");
    shown[i] = fibers[i].given;
  }
  return !leader.is_done;
}

// Until it ends or comes to the block's barrier.
void RunWarp(unsigned first) {
  do {
    chance = chance * 1664525 + 1013904223;
    for (unsigned lane = 0; lane < kWarp; ++lane) {
      threadIdx.x = first + (lane ^ chance >> 27);
      Switch(scheduler, fibers[threadIdx.x].place);
    }
  } while (Release(first, kWarp, shown_to_warps) &&
           fibers[first].meeting != Meeting::kBlockBarrier);
}

}  // namespace

const uint64_t* Meet(Meeting meeting, uint64_t value) {
  Fiber& fiber = fibers[threadIdx.x];
  fiber.is_done = false;
  fiber.meeting = meeting;
  fiber.given = value;
  Switch(fiber.place, scheduler);
  if (meeting == Meeting::kBlockBarrier) return shown_to_block.data();
  return &shown_to_warps[threadIdx.x - threadIdx.x % kWarp];
}

unsigned BlockSize() { return block_size; }

void RunGrid(dim3 blocks, unsigned threads, size_t shared_bytes,
             const std::function<void()>& kernel) {
  using headrace::cuda::shared_memory;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  if (threads % kWarp != 0 || threads > kMostThreads || shared_bytes > sizeof(shared_memory))
    Fail("the launch is out of bounds");
  for (threadIdx.x = 0; threadIdx.x < threads; ++threadIdx.x) {
    if (fibers[threadIdx.x].stack == nullptr) StartFiber(fibers[threadIdx.x]);
  }
  ASAN_POISON_MEMORY_REGION(shared_memory, sizeof(shared_memory));
  ASAN_UNPOISON_MEMORY_REGION(shared_memory, shared_bytes);
  gridDim = blocks;
  block_size = threads;
  running = &kernel;
  for (blockIdx.x = 0; blockIdx.x < blocks.x; ++blockIdx.x) {
    for (blockIdx.y = 0; blockIdx.y < blocks.y; ++blockIdx.y) {
      std::memset(shared_memory, static_cast<int>(chance >> 24), shared_bytes);
      do {
        for (unsigned first = 0; first < threads; first += kWarp) RunWarp(first);
      } while (Release(0, threads, shown_to_block));
    }
  }
}

}  // namespace emulation
