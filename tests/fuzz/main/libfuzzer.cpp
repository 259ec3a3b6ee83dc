// libFuzzer's entry points, for the target in $SCHEDWHY_FUZZ_TARGET.
#include <cstring>
#include <random>

#include "fuzz/targets.hpp"
#include "store/blocks.hpp"
#include "store/compression.hpp"
#include "store/schema.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t most);

namespace schedwhy::fuzz {
namespace {

std::string mutated(std::string bytes, bool keeps_size = false) {
  const std::size_t size = bytes.size();
  bytes.resize(size + (keeps_size && size > 0 ? 0 : 64));
  const std::size_t new_size = LLVMFuzzerMutate(bytes.data(), size, bytes.size());
  bytes.resize(keeps_size ? size : new_size);
  return bytes;
}

std::string mutated_frame(std::string_view frame, bool keeps_size) {
  static store::Compressor compressor;
  static store::Decompressor decompressor;
  std::string plain;
  if (!decompressor.decompress(frame, 1 << 20, plain)) plain.clear();
  return compressor.compress(mutated(plain, keeps_size));
}

std::string mutated_chunk(const std::string& payload, std::minstd_rand& random) {
  store::StoredChunk chunk;
  if (random() % 8 == 0 || !store::decode(payload, chunk)) return mutated(payload, true);
  std::string section;
  if (!chunk.planes.empty() && random() % 2 == 0) {
    std::string_view& plane = chunk.planes[random() % chunk.planes.size()].data;
    plane = section = mutated_frame(plane, random() % 8 != 0);
  } else {
    std::string_view* chosen = std::array{&chunk.ids,   &chunk.identities, &chunk.checkpoint,
                                          &chunk.notes, &chunk.extras,     &chunk.cores}[random() % 6];
    *chosen = section = mutated_frame(*chosen, random() % 2 == 0);
  }
  return store::encode(chunk);
}

// Checksums and compression would stop nearly every change to a trace of ours, so it is made beneath them.
std::optional<std::string> mutated_trace(std::string_view trace, std::minstd_rand& random) {
  if (!trace.starts_with(store::kSignature) || random() % 16 == 0) return std::nullopt;
  const Descriptor file = file_with(trace);
  store::BlockScanner scanner(file.get(), trace.size());
  std::vector<std::pair<store::BlockKind, std::string>> blocks;
  for (std::string payload; const auto place = *scanner.next(payload);)
    blocks.emplace_back(place->kind, payload);
  if (blocks.empty()) return std::nullopt;
  auto& [kind, payload] = blocks[random() % blocks.size()];
  payload = kind == store::BlockKind::chunk    ? mutated_chunk(payload, random)
            : kind == store::BlockKind::stacks ? mutated_frame(payload, random() % 2 == 0)
                                               : mutated(payload, random() % 2 == 0);
  std::string result = store::file_header();
  for (const auto& block : blocks) result += store::make_block(block.first, block.second);
  return result;
}

}  // namespace
}  // namespace schedwhy::fuzz

#pragma GCC visibility push(default)

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t most,
                                               unsigned seed) {
  std::minstd_rand random(seed);
  const std::optional<std::string> trace = schedwhy::fuzz::mutated_trace({data, size}, random);
  if (!trace || trace->size() > most) return LLVMFuzzerMutate(data, size, most);
  return trace->copy(data, most);
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const char* const name = std::getenv("SCHEDWHY_FUZZ_TARGET");
  static const schedwhy::fuzz::Target target = schedwhy::fuzz::find_target(name != nullptr ? name : "");
  target({data, size});
  return 0;
}

#pragma GCC visibility pop
