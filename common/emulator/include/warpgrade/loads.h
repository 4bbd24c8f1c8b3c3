// Loads and stores with cache hints, and asynchronous copies to shared memory.
#pragma once

#include "abi.h"

namespace __wg {

// Keeps a parameter out of deduction, so that `__stcs(floats, 0)` converts its value.
template <class T>
struct Exactly {
  using type = T;
};

}  // namespace __wg

#define WARPGRADE_CACHED_LOAD(name) \
  template <class T>                \
  inline T name(const T* address) { \
    return *address;                \
  }
#define WARPGRADE_CACHED_STORE(name)                                    \
  template <class T>                                                    \
  inline void name(T* address, typename __wg::Exactly<T>::type value) { \
    *address = value;                                                   \
  }
WARPGRADE_CACHED_LOAD(__ldg)
WARPGRADE_CACHED_LOAD(__ldca)
WARPGRADE_CACHED_LOAD(__ldcs)
WARPGRADE_CACHED_LOAD(__ldlu)
WARPGRADE_CACHED_STORE(__stwb)
WARPGRADE_CACHED_STORE(__stcs)
#undef WARPGRADE_CACHED_LOAD
#undef WARPGRADE_CACHED_STORE

template <class T>
inline T __ldcg(const T* address) {
  T value;
  __wg_uncached_load(&value, address, sizeof(T));
  return value;
}
template <class T>
inline T __ldcv(const T* address) {
  return __ldcg(address);
}
template <class T>
inline void __stcg(T* address, typename __wg::Exactly<T>::type value) {
  __wg_uncached_store(address, &value, sizeof(T));
}
template <class T>
inline void __stwt(T* address, typename __wg::Exactly<T>::type value) {
  __stcg(address, value);
}

inline void __pipeline_memcpy_async(void* to, const void* from, size_t bytes,
                                    size_t zero_bytes = 0) {
  __wg_copy_async(to, from, bytes, zero_bytes);
}
inline void __pipeline_commit() {
  __wg_commit_copies();
}
inline void __pipeline_wait_prior(size_t batches_left) {
  __wg_wait_for_copies(batches_left);
}
