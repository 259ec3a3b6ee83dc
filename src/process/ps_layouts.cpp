#include "process/ps_layouts.hpp"

#include <algorithm>

#include "base/strings.hpp"

namespace schedwhy::process {
namespace {

std::string_view first_list(const PsLayout& layout) {
  switch (layout.bsd_form) {
    case 'u': return "user,pid,pcpu,pmem,vsz,rss,tname,stat,start_time,bsdtime,args";
    case 'l': return "f,uid,pid,ppid,priority,ni,vsz,rss,wchan,stat,tname,bsdtime,args";
    case 'j': return "ppid,pid,pgid,sid,tname,tpgid,stat,uid,bsdtime,args";
    case 'v': return "pid,tname,stat,bsdtime,maj_flt,trs,drs,rss,pmem,args";
    default: break;
  }
  if (layout.long_form && layout.full)
    return "f,s,user=UID,pid,ppid,c,opri,ni,addr,sz,wchan,stime,tname,time,cmd";
  if (layout.long_form) return "f,s,uid,pid,ppid,c,opri,ni,addr,sz,wchan,tname,time,ucmd";
  if (layout.full) return "user=UID,pid,ppid,c,stime,tname,time,cmd";
  return layout.bsd && !layout.jobs ? "pid,tname,stat,bsdtime,args" : "pid,tname,time,ucmd";
}

class NameList {
 public:
  explicit NameList(std::string_view list) : names_(split(list, ',')) {}

  // Inserts the names after the first of `places` that is in the list. If none is, it does nothing.
  void add(std::string_view list, std::initializer_list<std::string_view> places) {
    for (const std::string_view place : places) {
      const auto found = std::ranges::find(names_, place);
      if (found == names_.end()) continue;
      const std::vector<std::string_view> more = split(list, ',');
      names_.insert(found + 1, more.begin(), more.end());
      return;
    }
  }
  void remove(std::string_view list) {
    for (const std::string_view name : split(list, ',')) std::erase(names_, name);
  }
  TaskColumns columns() const {
    TaskColumns all;
    for (const std::string_view name : names_) all.push_back(columns_named(name).front());
    return all;
  }

 private:
  std::vector<std::string_view> names_;
};

}  // namespace

TaskColumns PsLayout::columns() const {
  NameList list(first_list(*this));
  if (extra_full) list.add(long_form ? "rss,psr" : "sz,rss,psr", {"wchan", "c"});
  if (resident && long_form) {
    list.add("rss", {"addr"});
    list.remove("f,addr");
  }
  if (processor && !extra_full) list.add("psr", {"ppid", "pid"});
  if (jobs) list.add("pgid,sid", {"ppid", "pid"});
  if (spid) list.add("spid", {"pid"});
  if (lwp) list.add("lwp", {"sid", "ppid", "pid"});
  if (lwp && (full || bsd_form == 'u')) list.add("nlwp", {"c", "pcpu"});
  if (classes) {
    list.add("class,pri", {"c", "lwp", "sid", "pid"});
    list.remove("c,opri,ni");
  }
  return list.columns();
}

}  // namespace schedwhy::process
