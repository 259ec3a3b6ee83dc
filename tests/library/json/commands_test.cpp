// The library's answers about a file are those that the commands give as JSON.
#include <gtest/gtest.h>
#include <schedwhy/schedwhy.hpp>
#include <unistd.h>

#include <filesystem>

#include "support/process.hpp"

namespace schedwhy::test {
namespace {

Json json_of(const Words& arguments) {
  const Outcome outcome = run(Words{SCHEDWHY_BINARY} + arguments + Words{"--format", "json"});
  if (outcome.status != 0) throw std::runtime_error(outcome.err);
  return outcome.json();
}

std::string fixture(const std::string& name) { return FIXTURES "/" + name + ".schedwhy"; }

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}
Json or_null(const std::optional<Duration>& time) { return time ? Json(time->count()) : Json(); }

Json who(const std::optional<Actor>& actor) {
  if (!actor) return {{"pid", nullptr}, {"tid", nullptr}, {"name", nullptr}};
  return {{"pid", or_null(actor->pid)}, {"tid", or_null(actor->tid)}, {"name", actor->name}};
}

Json as_json(const std::vector<Finding>& findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    Json json = who(finding.thread);
    json["kind"] = finding.kind;
    json["text"] = finding.text;
    json["severity"] = finding.severity == Severity::problem ? "problem" : "note";
    json["start_ns"] = finding.range ? Json(finding.range->start.time_since_epoch().count()) : Json();
    json["duration_ns"] = or_null(finding.duration);
    json["count"] = or_null(finding.count);
    json["by"] = finding.by ? who(finding.by) : Json();
    json["object"] = nullptr;
    if (finding.object)
      json["object"] = {{"kind", finding.object->kind}, {"name", or_null(finding.object->name)}};
    json["victims"] = Json::array();
    for (const Victim& victim : finding.victims) {
      json["victims"].push_back(who(victim.thread));
      json["victims"].back()["duration_ns"] = victim.duration.count();
    }
    list.push_back(json);
  }
  return list;
}

// The library has no titles of processes, and no steps of a critical path.
Json as_in_library(Json json) {
  for (const char* key : {"title", "steps", "most_gain_ns"}) {
    if (json.is_object()) json.erase(key);
  }
  if (json.is_structured()) std::ranges::transform(json, json.begin(), as_in_library);
  return json;
}

Json findings_of(const Words& command) { return as_in_library(json_of(command)["findings"]); }

// Returns how many places it compared.
std::size_t expect_places(const std::optional<std::vector<CodePlace>>& places, const Json& expected) {
  EXPECT_EQ(places.has_value(), !expected.is_null());
  if (!places) return 0;
  EXPECT_EQ(places->size(), expected.size());
  for (std::size_t i = 0; i < places->size(); ++i) {
    const CodePlace& place = (*places)[i];
    const Json& json = expected.at(i);
    EXPECT_EQ(json["function"], place.function);
    EXPECT_EQ(Json(place.stack), json["stack"]);
    EXPECT_EQ(or_null(place.call), json.value("call", Json()));
    EXPECT_EQ(place.preempted, json.value("preempted", false));
    EXPECT_EQ(or_null(place.duration), json.value("duration_ns", Json()));
    EXPECT_EQ(or_null(place.samples), json.value("samples", Json()));
    EXPECT_NEAR(place.share.value_or(-1), json.value("share", -1.0), 0.001);
  }
  return places->size();
}

const Words kFixtures{"version-1",       "version-1-marks",  "version-1-stacks", "version-2",
                      "version-2-marks", "version-2-stacks", "version-3",        "at-once/trace"};

TEST(LibraryAndCommands, HaveTheSameFindings) {
  std::size_t compared = 0;
  for (const std::string& name : kFixtures) {
    SCOPED_TRACE(name);
    const Trace trace(fixture(name));
    const Json summary = json_of({"summary", fixture(name)});
    EXPECT_EQ(as_json(trace.summary().findings), as_in_library(summary["findings"]));
    EXPECT_EQ(as_json(trace.summary({.all = true}).findings),
              findings_of({"summary", fixture(name), "--all"}));
    compared += summary["findings"].size();
    // A thread that is asked for by name or tid has more that counts as a stall.
    for (const Json& thread : summary["threads"]) {
      const Json of_tid = json_of({"summary", fixture(name), "--thread", thread["tid"].dump()});
      EXPECT_EQ(as_json(trace.summary({.tid = thread["tid"]}).findings), as_in_library(of_tid["findings"]));
    }
    const std::string busiest = summary["threads"][0]["name"];
    EXPECT_EQ(as_json(trace.summary({.name = busiest}).findings),
              findings_of({"summary", fixture(name), "--thread", busiest}));
  }
  EXPECT_GT(compared, 0U);
}

TEST(LibraryAndCommands, HaveTheSameTotals) {
  for (const std::string& name : kFixtures) {
    const Trace trace(fixture(name));
    const Json summary = json_of({"summary", fixture(name)});
    for (const Json& thread : summary["threads"]) {
      SCOPED_TRACE(name + " " + thread["tid"].dump());
      const Usage usage = trace.summary({.tid = thread["tid"]}).processes.at(0).threads.at(0);
      const Json ours{{"lifetime_ns", usage.lifetime.count()},
                      {"running_ns", or_null(usage.running)},
                      {"queued_ns", or_null(usage.queued)},
                      {"sleeping_ns", or_null(usage.sleeping)},
                      {"blocked_ns", or_null(usage.blocked)},
                      {"stopped_ns", or_null(usage.stopped)},
                      {"unknown_ns", usage.unknown.count()},
                      {"throttled_ns", or_null(usage.throttled)},
                      {"idle_ns", or_null(usage.idle)},
                      {"iowait_ns", or_null(usage.iowait)},
                      {"queued_max_ns", or_null(usage.queued_max)},
                      {"voluntary", or_null(usage.voluntary)},
                      {"involuntary", or_null(usage.involuntary)},
                      {"migrations", or_null(usage.migrations)}};
      for (const auto& [key, value] : ours.items()) EXPECT_EQ(value, thread[key]) << key;
    }
  }
}

TEST(LibraryAndCommands, HaveTheSameCausesAndStacks) {
  std::size_t waits = 0;
  std::size_t runs = 0;
  for (const std::string& name : kFixtures) {
    const Trace trace(fixture(name));
    Json stalls = json_of({"explain", fixture(name)})["stalls"];
    // The threads that run at this moment add stalls with samples.
    const std::string middle = std::to_string(trace.info().range.length().count() / 2000) + "us";
    const Json at_middle = json_of({"explain", fixture(name), "--at", middle});
    stalls.insert(stalls.end(), at_middle["stalls"].begin(), at_middle["stalls"].end());
    for (const Json& stall : stalls) {
      SCOPED_TRACE(name + " " + stall["start_ns"].dump());
      const TimePoint start{Duration(stall["start_ns"].get<std::int64_t>())};
      const Explanation explanation =
          trace.explain({.tid = stall["tid"],
                         .range = {start, start + Duration(stall["duration_ns"].get<std::int64_t>())}});
      ASSERT_EQ(explanation.causes.size(), stall["causes"].size());
      for (std::size_t i = 0; i < explanation.causes.size(); ++i) {
        EXPECT_EQ(stall["causes"][i]["text"], explanation.causes[i].text);
        EXPECT_EQ(explanation.causes[i].duration.count(), stall["causes"][i]["duration_ns"]);
      }
      // The command judges a job against a typical one, and the library is given only a range.
      if (stall["job"].is_null()) EXPECT_EQ(stall["text"], explanation.sentence);
      waits += expect_places(explanation.waited_in, stall["waited_in"]);
      runs += expect_places(explanation.ran, stall["ran"]);
    }
  }
  EXPECT_GT(waits, 0U);
  EXPECT_GT(runs, 0U);
}

Json as_json(const std::vector<Move>& moves) {
  Json list = Json::array();
  for (const Move& move : moves)
    list.push_back({{"from", move.from_cpu}, {"to", move.to_cpu}, {"count", move.count}});
  return list;
}

TEST(LibraryAndCommands, HaveTheSameMoves) {
  const Json processes = json_of({"cores", fixture("version-3"), "--all"})["processes"];
  const Summary summary = Trace(fixture("version-3")).summary({.all = true});
  ASSERT_EQ(summary.processes.size(), processes.size());
  std::size_t compared = 0;
  for (std::size_t i = 0; i < processes.size(); ++i) {
    EXPECT_EQ(as_json(summary.processes[i].moves.value()), processes[i]["moves"]);
    compared += processes[i]["moves"].size();
  }
  EXPECT_GT(compared, 0U);
}

TEST(LibraryAndCommands, HaveTheSameWarnings) {
  const std::string cut = ::testing::TempDir() + "schedwhy-cut-" + std::to_string(getpid());
  std::filesystem::copy_file(fixture("version-2"), cut);
  std::filesystem::resize_file(cut, std::filesystem::file_size(cut) - 1);
  const Info info = Trace(cut).info();
  const Json summary = json_of({"summary", cut});
  std::filesystem::remove(cut);

  std::string warnings;
  for (const Json& warning : summary["trace"]["warnings"]) warnings += warning.get<std::string>() + "\n";
  EXPECT_NE(warnings.find("cut short"), std::string::npos);
  EXPECT_EQ(info.warnings, warnings);
  // The missing part may have told of a loss.
  EXPECT_EQ(info.lost_events, SCHEDWHY_UNKNOWN);
  EXPECT_EQ(Trace(fixture("version-2")).info().lost_events, 0);
}

TEST(LibraryAndCommands, TheShortFormOfEachFindingMatchesItsDetails) {
  const Trace trace(fixture("version-2"));
  const schedwhy_summary* summary = nullptr;
  ASSERT_EQ(schedwhy_trace_summary(trace.get(), nullptr, &summary), SCHEDWHY_OK);
  EXPECT_GT(summary->finding_count, 0U);
  for (std::size_t i = 0; i < summary->finding_count; ++i) {
    EXPECT_STREQ(summary->findings[i]->kind, summary->finding_details[i]->kind);
    EXPECT_STREQ(summary->findings[i]->text, summary->finding_details[i]->text);
  }
  schedwhy_summary_free(summary);
}

}  // namespace
}  // namespace schedwhy::test
