#pragma once

// Only what mark.h shares with a recorder, which makes no markers itself.
#define SCHEDWHY_NO_MARKS
#include <schedwhy/mark.h>

#include <optional>

#include "decode/reports.hpp"

namespace schedwhy {

using MarkSlot = schedwhy_slot_;
using MarkHeader = schedwhy_header_;
using MarkHello = schedwhy_hello_;

// Whether a private copy of a slot is all of one marker, and the one with this ticket.
bool is_whole(const MarkSlot& slot, std::uint32_t ticket);

// Of a whole slot, on the writer's clock and with no pid. Nothing if no program could have meant it.
std::optional<MarkReport> decode_mark(const MarkSlot& slot);

}  // namespace schedwhy
