#pragma once

// Take only the shared layout from mark.h. A recorder writes no markers itself.
#define SCHEDWHY_NO_MARKS
#include <schedwhy/mark.h>

#include <optional>

#include "decode/reports.hpp"

namespace schedwhy {

using MarkSlot = schedwhy_slot_;
using MarkHeader = schedwhy_header_;
using MarkHello = schedwhy_hello_;

// Whether a private copy of a slot holds one complete marker, and that marker has this ticket.
bool is_whole(const MarkSlot& slot, std::uint32_t ticket);

// Decodes a complete slot. The time is on the writer's clock, and the pid is not set. Returns nullopt if a
// field is invalid.
std::optional<MarkReport> decode_mark(const MarkSlot& slot);

}  // namespace schedwhy
