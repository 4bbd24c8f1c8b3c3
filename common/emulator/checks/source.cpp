#include "source.h"

#include <warpgrade/abi.h>

#include <cctype>
#include <string_view>
#include <vector>

namespace emulator::checks {
namespace {

struct Source {
  std::string_view file, text;
};
std::vector<Source> sources;

std::string_view line_of(std::string_view file, unsigned line) {
  for (auto [name, text] : sources) {
    if (name != file) continue;
    for (; line > 1; --line) text.remove_prefix(text.find('\n') + 1);
    return text.substr(0, text.find('\n'));
  }
  return {};
}

}  // namespace

std::string array_at(const char* file, unsigned line, unsigned column) {
  const std::string_view text = line_of(file, line).substr(0, column);
  size_t end = text.size();
  for (int depth = 0; end > 0 && (depth > 0 || text[end - 1] == ']'); --end) {
    depth += text[end - 1] == ']' ? 1 : text[end - 1] == '[' ? -1 : 0;
  }
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  size_t start = end;
  while (start > 0 && in_name(text[start - 1])) --start;
  if (end == text.size() || start == end) return "an array";
  return "`" + std::string(text.substr(start, end - start)) + "`";
}

}  // namespace emulator::checks

bool __wg_declare_source(const char* file, const char* text) {
  emulator::checks::sources.push_back({file, text});
  return true;
}
