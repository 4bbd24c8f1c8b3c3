// Asynchronous copies that the threads of a group share.
#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

inline void memcpy_async(const thread_group& group, void* to, const void* from, size_t bytes) {
  const bool whole_words = (uintptr_t(to) | uintptr_t(from) | bytes) % 4 == 0;
  const size_t piece = whole_words ? 4 : 1;
  for (size_t at = group.thread_rank() * piece; at < bytes; at += group.size() * piece) {
    __wg_copy_async(static_cast<char*>(to) + at, static_cast<const char*>(from) + at, piece, 0);
  }
  __wg_commit_copies();
}

template <class Element>
void memcpy_async(const thread_group& group, Element* to, size_t to_count, const Element* from,
                  size_t from_count) {
  memcpy_async(group, to, from, min(to_count, from_count) * sizeof(Element));
}

template <unsigned BatchesLeft>
void wait_prior(const thread_group& group, int line = __builtin_LINE()) {
  __wg_wait_for_copies(BatchesLeft);
  group.sync(line);
}

inline void wait(const thread_group& group, int line = __builtin_LINE()) {
  wait_prior<0>(group, line);
}

}  // namespace cooperative_groups
