#include "tui/watch/lettering.hpp"

namespace schedwhy::tui {

void Lettering::assign(const TraceOutline& trace, const std::vector<Claim>& claims) {
  constexpr int kReserved = 8;
  assign_colours(claims);
  ++frame_;
  int free = static_cast<int>(owners_.size());
  for (const Claim& claim : claims) {
    if (const char own = letter(claim.id);
        own != kNone && std::exchange(owners_[own - 'A'].last_frame, frame_) != frame_)
      --free;
  }
  for (const Claim& claim : claims) {
    if (free <= (claim.minor ? kReserved : 0) || letter(claim.id) != kNone) continue;
    // One from its name if that was never used, or else the one that has been out of sight longest.
    Owner* chosen = &*std::ranges::min_element(owners_, {}, &Owner::last_frame);
    for (const char character : trace.threads[claim.id].name) {
      const auto place = static_cast<std::size_t>((character | 0x20) - 'a');
      if (place >= owners_.size() || owners_[place].id != kIdle) continue;
      chosen = &owners_[place];
      break;
    }
    *chosen = {claim.id, frame_};
    --free;
  }
}

char Lettering::letter(ThreadId id) const {
  const auto* owner = std::ranges::find(owners_, id, &Owner::id);
  return owner == owners_.end() ? kNone : static_cast<char>('A' + (owner - owners_.begin()));
}

// A newcomer gets the colour that is least in use on screen. None gets red, which means a stall.
void Lettering::assign_colours(const std::vector<Claim>& claims) {
  static constexpr std::array kPalette{Colour::blue, Colour::orange,  Colour::cyan,  Colour::violet,
                                       Colour::lime, Colour::magenta, Colour::sand,  Colour::teal,
                                       Colour::pink, Colour::green,   Colour::yellow};
  std::array<int, kColours> uses{};
  const auto use_of = [&uses](Colour colour) -> int& { return uses[static_cast<std::size_t>(colour)]; };
  const auto weight = [](const Claim& claim) { return claim.minor ? 1 : 4; };
  for (const Claim& claim : claims) use_of(colour(claim.id)) += weight(claim);
  for (const Claim& claim : claims) {
    if (colour(claim.id) != Colour::none) continue;
    if (claim.id >= colours_.size()) colours_.resize(claim.id + 1);
    colours_[claim.id] = *std::ranges::min_element(kPalette, {}, use_of);
    use_of(colours_[claim.id]) += weight(claim);
  }
}

}  // namespace schedwhy::tui
