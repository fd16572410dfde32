// Highway 1.0 dispatches plain functions only. These macros extend that to kernels that are
// templates over the four unsigned types.
#pragma once

#include <cstdint>

// Names a kernel's four instances. Use it in the per-target namespace, after `template <class T>
// ... Kernel(...)`.
#define HEADRACE_EACH_WIDTH(Kernel)                     \
  inline constexpr auto& Kernel##8 = Kernel<uint8_t>;   \
  inline constexpr auto& Kernel##16 = Kernel<uint16_t>; \
  inline constexpr auto& Kernel##32 = Kernel<uint32_t>; \
  inline constexpr auto& Kernel##64 = Kernel<uint64_t>

// Defines `BestKernel<T>()`, which returns the kernel for this CPU. Use it under HWY_ONCE.
#define HEADRACE_EXPORT_EACH_WIDTH(Kernel)                                 \
  HWY_EXPORT(Kernel##8);                                                   \
  HWY_EXPORT(Kernel##16);                                                  \
  HWY_EXPORT(Kernel##32);                                                  \
  HWY_EXPORT(Kernel##64);                                                  \
  template <class T>                                                       \
  auto* Best##Kernel() {                                                   \
    if constexpr (sizeof(T) == 1) return HWY_DYNAMIC_DISPATCH(Kernel##8);  \
    if constexpr (sizeof(T) == 2) return HWY_DYNAMIC_DISPATCH(Kernel##16); \
    if constexpr (sizeof(T) == 4) return HWY_DYNAMIC_DISPATCH(Kernel##32); \
    if constexpr (sizeof(T) == 8) return HWY_DYNAMIC_DISPATCH(Kernel##64); \
  }

#define HEADRACE_FOR_EACH_UNSIGNED(Macro) \
  Macro(uint8_t) Macro(uint16_t) Macro(uint32_t) Macro(uint64_t)
