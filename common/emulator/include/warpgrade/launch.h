// `kernel<<<grid, block>>>(arguments)` is rewritten to `__WG_KERNEL(kernel)(grid,
// block)(arguments)`.
#pragma once

#include <type_traits>

#include "../driver_types.h"
#include "abi.h"

namespace __wg {

// Its argument has a type only if the kernel's name picks exactly one function.
struct Probe {
  template <class... Parameters>
  auto operator()(void (*kernel)(Parameters...)) const {
    return kernel;
  }
};

template <class Call, class... Arguments>
void start(Launch launch, Call call, Arguments... arguments) {
  static_assert((sizeof(Arguments) + ... + 0) <= 32764,
                "a kernel takes at most 32,764 bytes of parameters");
  const auto closure = [=] { call(arguments...); };
  launch.run_thread = [](const void* stored) { (*static_cast<decltype(&closure)>(stored))(); };
  launch.closure = &closure;
  launch.closure_bytes = sizeof(closure);
  __wg_launch(launch);
}

// Calls the kernel by name, so that overloads, deduction and default arguments work.
template <class Call, class Pointer>
struct Launcher {
  Launch launch;
  Call call;

  template <class... Arguments>
  auto operator()(Arguments... arguments) const -> decltype(call(arguments...)) {
    start(launch, call, arguments...);
  }
};

// Known parameter types also admit arguments that have none: braces, and 0 for a pointer.
template <class Call, class... Parameters>
struct Launcher<Call, void (*)(Parameters...)> : Launcher<Call, void> {
  using Launcher<Call, void>::operator();
  void operator()(Parameters... arguments) const { start(this->launch, this->call, arguments...); }
};

template <class Find, class Call>
struct Kernel {
  const char* name;
  Find find;
  Call call;

  auto operator()(dim3 grid, dim3 block, size_t shared_bytes = 0, cudaStream_t = nullptr) const {
    Launch launch{name, nullptr, grid, block, shared_bytes, nullptr, nullptr, 0};
    if constexpr (std::is_invocable_v<Find, Probe>) {
      const auto pointer = find(Probe{});
      launch.kernel = reinterpret_cast<const void*>(pointer);
      return Launcher<Call, std::remove_const_t<decltype(pointer)>>{{launch, call}};
    } else {
      return Launcher<Call, void>{launch, call};
    }
  }
};

}  // namespace __wg

template <class Find, class Call>
__wg::Kernel<Find, Call> __wg_kernel(const char* name, Find find, Call call) {
  return {name, find, call};
}

#define __WG_KERNEL(...)                                                               \
  __wg_kernel(                                                                         \
      #__VA_ARGS__,                                                                    \
      [&](auto __wg_probe) -> decltype(__wg_probe(__VA_ARGS__)) {                      \
        return __wg_probe(__VA_ARGS__);                                                \
      },                                                                               \
      [=](const auto&... __wg_arguments) -> decltype(__VA_ARGS__(__wg_arguments...)) { \
        __VA_ARGS__(__wg_arguments...);                                                \
      })
