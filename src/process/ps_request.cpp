#include "process/ps_request.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/nearest_names.hpp"
#include "base/strings.hpp"
#include "process/monitor.hpp"
#include "process/ps_layouts.hpp"

namespace schedwhy::process {
namespace {

using Kind = PsSelection::Kind;

// Each long option does what one of these letters does. Those from '0' to '9' have no short form.
struct LongOption {
  std::string_view name;
  char letter;
};
constexpr LongOption kLongOptions[] = {
    {"--pid", 'p'},        {"--quick-pid", 'q'},  {"--ppid", '0'},        {"--sid", 's'},
    {"--tty", 't'},        {"--user", 'u'},       {"--User", 'U'},        {"--group", '1'},
    {"--Group", 'G'},      {"--sort", '2'},       {"--format", '3'},      {"--cols", '4'},
    {"--columns", '4'},    {"--width", '4'},      {"--deselect", 'N'},    {"--forest", '5'},
    {"--no-headers", '6'}, {"--no-heading", '6'}, {"--no-headings", '6'}, {"--no-header", '6'},
    {"--noheaders", '6'},  {"--noheading", '6'},  {"--headers", '7'},     {"--sched", '8'},
};
constexpr std::string_view kLettersWithValue = "pqstuUgGCoO01234";

std::vector<std::string> items_of(std::string list) {
  std::ranges::replace_if(list, [](char c) { return c == ' ' || c == '\t' || c == '\n'; }, ',');
  const std::vector<std::string_view> items = split(list, ',');
  return {items.begin(), items.end()};
}

std::optional<std::uint32_t> find_number(const std::string& text) {
  return parse_number<std::uint32_t>(text);
}

Result<> add_ids(PsSelection::Ids& ids, const std::string& list, std::string_view what,
                 std::optional<std::uint32_t> (*find)(const std::string&) = find_number) {
  for (const std::string& item : items_of(list)) {
    const std::optional<std::uint32_t> id = find(item);
    if (!id) return Error{fmt::format("'{}' is not {}.", item, what)};
    ids.push_back(*id);
  }
  return Ok{};
}

std::string terminal_name(std::string name) {
  if (name.starts_with("/dev/")) name.erase(0, 5);
  if (name == "-" || name == "?") return {};
  return find_number(name) ? "pts/" + name : name;
}

class Parser {
 public:
  // Without `dashes_count`, "-aux" is read as "aux".
  Parser(const std::vector<std::string>& words, bool dashes_count)
      : words_(words), dashes_count_(dashes_count) {}

  Result<PsRequest> parse() {
    while (next_ < words_.size()) {
      const std::string& word = words_[next_++];
      if (word.starts_with("--")) {
        TRY(take_long(word));
      } else if (const std::size_t dash = word.starts_with('-') ? 1 : 0; word.size() == dash) {
        return Error{"'" + word + "' is no option."};
      } else if (std::isdigit(static_cast<unsigned char>(word[dash])) != 0) {
        layout_.bsd = true;
        TRY(apply('p', word.substr(dash)));
      } else {
        TRY(take_letters(std::string_view(word).substr(dash), dash == 1 && dashes_count_));
      }
    }
    TRY(check_every_option_takes_effect());
    TRY(settle_columns());
    settle_selection();
    return std::move(request_);
  }

 private:
  Result<std::string> value_for(std::string_view option, std::string_view attached) {
    std::string value(attached.empty() && next_ < words_.size() ? std::string_view(words_[next_++])
                                                                : attached);
    if (items_of(value).empty()) return Error{fmt::format("{} needs a value.", option)};
    return value;
  }

  Result<> take_long(std::string_view word) {
    const auto [name, attached] = split_once(word, '=');
    const LongOption* option = std::ranges::find(kLongOptions, name, &LongOption::name);
    if (option == std::end(kLongOptions)) {
      std::vector<std::string> names;
      for (const LongOption& known : kLongOptions) names.emplace_back(known.name);
      return Error{
          fmt::format("There is no option {}.{}", name, did_you_mean(nearest_names(name, names, 1)))};
    }
    if (kLettersWithValue.find(option->letter) != std::string_view::npos)
      return apply(option->letter, TRY(value_for(name, attached)));
    if (name != word) return Error{fmt::format("{} takes no value.", name)};
    set(option->letter);
    return Ok{};
  }

  Result<> take_letters(std::string_view letters, bool dashed) {
    // The BSD letters that take a value, and the ones that they stand for.
    constexpr std::string_view kBsd = "pqtUoOk";
    constexpr std::string_view kMeant = "pqtuoO2";
    layout_.bsd |= !dashed;
    for (std::size_t i = 0; i < letters.size(); ++i) {
      const char letter = letters[i];
      const std::string option = (dashed ? "-" : "") + std::string(1, letter);
      const bool is_letter = std::isalpha(static_cast<unsigned char>(letter)) != 0;
      const std::size_t place = (dashed ? kLettersWithValue : kBsd).find(letter);
      if (is_letter && place != std::string_view::npos)
        return apply(dashed ? letter : kMeant[place], TRY(value_for(option, letters.substr(i + 1))));
      if (is_letter && (dashed ? set(letter) : set_bsd(letter))) continue;
      return Error{fmt::format("There is no option {}.{}", option, near_letter(letter, dashed))};
    }
    return Ok{};
  }

  std::string near_letter(char letter, bool dashed) const {
    const char other = static_cast<char>(letter ^ 0x20);
    Parser trial(words_, true);
    if (std::isalpha(static_cast<unsigned char>(letter)) == 0) return {};
    if (dashed ? trial.set_bsd(letter) : trial.set(letter))
      return did_you_mean({(dashed ? "" : "-") + std::string(1, letter)});
    if (dashed ? trial.set(other) : trial.set_bsd(other))
      return did_you_mean({(dashed ? "-" : "") + std::string(1, other)});
    return {};
  }

  bool set(char letter) {
    PsSelection& selection = request_.selection;
    switch (letter) {
      case 'A':
      case 'e': selection.kind = Kind::all; break;
      case 'a': selection.kind = std::max(selection.kind, Kind::with_terminal_not_leader); break;
      case 'd': selection.kind = std::max(selection.kind, Kind::not_leader); break;
      case 'N': selection.negated = true; break;
      case 'F': layout_.extra_full = layout_.full = true; break;
      case 'f': layout_.full = true; break;
      case 'l': layout_.long_form = true; break;
      case 'y': layout_.resident = true; break;
      case 'j': layout_.jobs = true; break;
      case 'c': layout_.classes = true; break;
      case 'P': layout_.processor = true; break;
      case 'L': layout_.lwp = request_.threads = true; break;
      case 'T': layout_.spid = request_.threads = true; break;
      case 'H': request_.tree = TreeStyle::indented; break;
      case 'w': ++request_.widenings; break;
      case '5': request_.tree = TreeStyle::lines; break;
      case '6': request_.headings = false; break;
      case '7': wants_headings_ = true; break;
      case '8': adds_scheduling_ = true; break;
      default: return false;
    }
    return true;
  }

  bool set_bsd(char letter) {
    switch (letter) {
      case 'a': any_user_ = true; break;
      case 'x': any_terminal_ = true; break;
      case 'T': request_.selection.kind = std::max(request_.selection.kind, Kind::on_this_terminal); break;
      case 'r': request_.only_running = true; break;
      case 'u':
      case 'l':
      case 'j':
      case 'v':
        has_two_bsd_forms_ |= layout_.bsd_form != 0 && layout_.bsd_form != letter;
        layout_.bsd_form = letter;
        break;
      case 'c': names_for_commands_ = true; break;
      case 'f': request_.tree = TreeStyle::lines; break;
      case 'H': request_.threads = true; break;
      case 'h': request_.headings = false; break;
      case 'w': ++request_.widenings; break;
      case 'L': request_.lists_columns = true; break;
      default: return false;
    }
    return true;
  }

  Result<> apply(char letter, const std::string& value) {
    PsSelection& lists = request_.selection;
    constexpr std::string_view kUser = "a known user, or a user's id";
    constexpr std::string_view kGroup = "a known group, or a group's id";
    switch (letter) {
      case 'q': request_.in_order_of_pids = true; [[fallthrough]];
      case 'p': return add_ids(lists.pids, value, "a process id");
      case '0': return add_ids(lists.parents, value, "a process id");
      case 's': return add_ids(lists.sessions, value, "a session id");
      case 'u': return add_ids(lists.users, value, kUser, find_user);
      case 'U': return add_ids(lists.real_users, value, kUser, find_user);
      case 'g': return apply(find_number(items_of(value).front()) ? 's' : '1', value);
      case '1': return add_ids(lists.groups, value, kGroup, find_group);
      case 'G': return add_ids(lists.real_groups, value, kGroup, find_group);
      case 'O': return add_columns("pid," + value + ",state,tname,time,command");
      case '2': return add_order(value);
      case '3':
        if (value != "text" && value != "json" && value != "csv") return add_columns(value);
        if (std::exchange(has_format_, true) && request_.format != value)
          return Error{"--format takes one of text, json and csv, and was given two."};
        request_.format = value;
        return Ok{};
      case '4':
        if (request_.width && request_.width != parse_number<std::uint16_t>(value))
          return Error{"--cols takes one width, and was given two."};
        request_.width = parse_number<std::uint16_t>(value);
        return request_.width > 0 ? Result<>(Ok{})
                                  : Error{"'" + value + "' is not a width. Give one like 120."};
      case 'C':
        for (const std::string& name : items_of(value)) lists.names.push_back(name);
        return Ok{};
      case 't':
        for (const std::string& name : items_of(value)) lists.terminals.push_back(terminal_name(name));
        return Ok{};
      default: return add_columns(value);
    }
  }

  Result<> add_columns(const std::string& list) {
    for (TaskColumn& column : TRY(parse_columns(list))) request_.columns.push_back(std::move(column));
    return Ok{};
  }

  Result<> add_order(const std::string& list) {
    for (const std::string& item : items_of(list)) {
      const bool has_sign = item.front() == '+' || item.front() == '-';
      request_.order.push_back({TRY(find_column(item.substr(has_sign ? 1 : 0))).field, item.front() == '-'});
    }
    return Ok{};
  }

  Result<> check_every_option_takes_effect() const {
    const bool is_text = request_.format == "text";
    const std::pair<bool, const char*> conflicts[] = {
        {request_.lists_columns && words_ != std::vector<std::string>{"L"},
         "L lists the columns, and goes with no other argument. For threads, use -L."},
        {has_two_bsd_forms_ || (layout_.bsd_form != 0 && (layout_.full || layout_.long_form)),
         "-f, -F or -l, and the letters u, l, j and v, each pick a set of columns: give one."},
        {layout_.resident && !layout_.long_form, "-y changes the columns of -l: add -l, or leave out -y."},
        {(layout_.classes || layout_.processor) && !request_.columns.empty(),
         "-o names the columns itself: leave out -c and -P, and name class, pri or psr."},
        {wants_headings_ && !request_.headings, "--headers contradicts --no-headers: give one of them."},
        {!is_text && !request_.headings, "--no-headers is for text: JSON and CSV always name their columns."},
        {!is_text && request_.width, "--cols is for text: JSON and CSV cut no line."},
        {request_.widenings > 1 && request_.width, "-ww lifts the limit that --cols sets: give one of them."},
    };
    for (const auto& [applies, reason] : conflicts) {
      if (applies) return Error{reason};
    }
    return Ok{};
  }

  Result<> settle_columns() {
    TaskColumns& columns = request_.columns;
    if (!columns.empty() && layout_.is_chosen())
      return Error{"-o names the columns itself: leave out -f, -F, -l, -j and the letters u, l, j and v."};
    if (request_.tree && request_.threads)
      return Error{
          "A tree has a row for each process: leave out the option for threads, or that for the tree."};
    if (columns.empty()) columns = layout_.columns();
    for (TaskColumn& column : columns) {
      if (names_for_commands_ && column.is_command()) column.field = find_column("comm")->field;
    }
    if (adds_scheduling_) insert_columns(columns, columns_named(TopSettings::kSchedulingColumns));
    return Ok{};
  }

  void settle_selection() {
    Kind& kind = request_.selection.kind;
    if (any_user_ || any_terminal_)
      kind = std::max(kind, !any_terminal_ ? Kind::with_terminal : any_user_ ? Kind::all : Kind::own);
    if (kind == Kind::none && !request_.selection.has_lists())
      kind = layout_.bsd ? Kind::own_with_terminal : Kind::own_on_this_terminal;
  }

  const std::vector<std::string>& words_;
  bool dashes_count_;
  std::size_t next_ = 0;
  PsRequest request_;
  PsLayout layout_;
  bool any_user_ = false;
  bool any_terminal_ = false;
  bool names_for_commands_ = false;
  bool adds_scheduling_ = false;
  bool has_two_bsd_forms_ = false;
  bool has_format_ = false;
  bool wants_headings_ = false;
};

}  // namespace

Result<PsRequest> PsRequest::parse(const std::vector<std::string>& words) {
  Result<PsRequest> request = Parser(words, true).parse();
  if (request) return request;
  // As in procps, try again without the dashes, so that "ps -aux" and "ps -ax" work. This is done only if an
  // x shows that the BSD style is meant.
  const auto has_x = [](const std::string& word) {
    return word.starts_with('-') && !word.starts_with("--") && word.find('x') != std::string::npos;
  };
  Result<PsRequest> again =
      std::ranges::any_of(words, has_x) ? Parser(words, false).parse() : request.error();
  return again ? std::move(again) : std::move(request);
}

}  // namespace schedwhy::process
