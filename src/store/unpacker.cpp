#include "store/unpacker.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/c_handle.hpp"

namespace schedwhy::store {

struct Unpacker::State {
  z_stream zlib{};
  CHandle<ZSTD_DCtx, ZSTD_freeDCtx> zstd;
};

Unpacker::Unpacker(Method method) : state_(std::make_unique<State>()) {
  constexpr int kEitherHeader = MAX_WBITS + 32;
  if (method == Method::zstd) state_->zstd.reset(ZSTD_createDCtx());
  if (method == Method::zstd ? !state_->zstd : inflateInit2(&state_->zlib, kEitherHeader) != Z_OK)
    throw std::bad_alloc();
}

Unpacker::~Unpacker() {
  if (!state_->zstd) inflateEnd(&state_->zlib);
}

bool Unpacker::run(std::string_view& packed, std::span<char>& room) {
  if (packed.empty() && at_end_) return true;
  if (state_->zstd) {
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    const std::size_t left = ZSTD_decompressStream(state_->zstd.get(), &out, &in);
    packed.remove_prefix(in.pos);
    room = room.subspan(out.pos);
    at_end_ = left == 0;
    return ZSTD_isError(left) == 0;
  }
  constexpr std::size_t kMostAtOnce = 1 << 30;
  z_stream& zlib = state_->zlib;
  if (at_end_) inflateReset(&zlib);
  zlib.next_in = reinterpret_cast<const Bytef*>(packed.data());
  zlib.avail_in = static_cast<uInt>(std::min(packed.size(), kMostAtOnce));
  zlib.next_out = reinterpret_cast<Bytef*>(room.data());
  zlib.avail_out = static_cast<uInt>(std::min(room.size(), kMostAtOnce));
  const int outcome = inflate(&zlib, Z_NO_FLUSH);
  packed.remove_prefix(reinterpret_cast<const char*>(zlib.next_in) - packed.data());
  room = room.subspan(reinterpret_cast<char*>(zlib.next_out) - room.data());
  at_end_ = outcome == Z_STREAM_END;
  return outcome == Z_OK || outcome == Z_STREAM_END || outcome == Z_BUF_ERROR;
}

}  // namespace schedwhy::store
