#include "decode/atrace.hpp"

#include <gmock/gmock.h>

#include "event/names.hpp"

namespace schedwhy {
namespace {

std::string said(AtraceReader& reader, std::string_view text, Tid tid = 7) {
  const MarkReport mark = reader.read(tid, text);
  return std::string(name_of(mark.kind)) + " " + mark.text;
}

TEST(Atrace, AnEndTakesTheNameOfItsThreadsInnermostSpan) {
  AtraceReader reader;
  EXPECT_EQ(said(reader, "B|7|frame\n"), "begin frame");
  EXPECT_EQ(said(reader, "B|7|a|b"), "begin a|b");
  EXPECT_EQ(said(reader, "B|7|audio", 8), "begin audio");
  EXPECT_EQ(said(reader, "E|7\n"), "end a|b");
  EXPECT_EQ(said(reader, "E"), "end frame");
  EXPECT_EQ(said(reader, "E|"), "end ");
  EXPECT_EQ(said(reader, "E|7|earlier"), "end earlier");
  reader.forget();
  EXPECT_EQ(said(reader, "E", 8), "end ");
}

TEST(Atrace, SpansThatAreTooDeepDoNotUpsetTheOthers) {
  AtraceReader reader;
  said(reader, "B|7|outer");
  for (int i = 0; i < 1000; ++i) said(reader, "B|7|inner");
  for (int i = 0; i < 1000; ++i) EXPECT_NE(said(reader, "E"), "end outer");
  EXPECT_EQ(said(reader, "E"), "end outer");
}

TEST(Atrace, ReadsCountersAndInstants) {
  AtraceReader reader;
  EXPECT_EQ(said(reader, "C|7|queue|17"), "counter queue");
  EXPECT_EQ(reader.read(7, "C|7|queue|-1.5|category\n").value, -1.5);
  EXPECT_EQ(said(reader, "I|7|vsync"), "instant vsync");
}

TEST(Atrace, AnyOtherTextIsAnInstantAsItStands) {
  AtraceReader reader;
  for (const std::string text : {"hello", "", "B", "B|x|name", "End", "E|x", "C|7|queue", "C|7|queue|nan",
                                 "C|7|queue|1e999", "C|7||3", "I|7", "S|7|load|3"}) {
    EXPECT_EQ(said(reader, text), "instant " + text);
  }
  EXPECT_EQ(said(reader, std::string_view("text\n\0junk", 10)), "instant text");
  EXPECT_EQ(reader.read(7, std::string(5000, 'x')).text.size(), 255U);
}

}  // namespace
}  // namespace schedwhy
