#include "capture/names/containers.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "base/strings.hpp"
#include "event/group_names.hpp"
#include "sys/privileges.hpp"
#include "sys/proc_thread.hpp"
#include "sys/worker.hpp"

namespace schedwhy {
namespace {

struct ContainerFile {
  const char* folder;
  bool is_below_id;  // The file is in a folder that has the container's id as its name.
  const char* name;
};

constexpr ContainerFile kContainerFiles[] = {
    {"/var/lib/docker/containers", true, "config.v2.json"},
    {"/var/snap/docker/common/var-lib-docker/containers", true, "config.v2.json"},
    {"/run/containerd/io.containerd.runtime.v2.task/k8s.io", true, "config.json"},
    {"/run/containerd/io.containerd.runtime.v2.task/default", true, "config.json"},
    {"/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io", true, "config.json"},
    {"/run/containers/storage/overlay-containers", true, "userdata/config.json"},  // CRI-O
    {"/var/lib/containers/storage/overlay-containers", false, "containers.json"},  // Podman
};

// Only root can make a link on the way to `folder`. Below it, no link is followed.
Descriptor open_container_file(const std::string& folder, std::string_view path) {
  Descriptor held(open(folder.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  for (const std::string_view level : split(path, '/')) {
    if (!held) return {};
    held = Descriptor(openat(held.get(), std::string(level).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  struct stat status{};
  if (!held || fstat(held.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const std::string again = "/proc/thread-self/fd/" + std::to_string(held.get());
  return Descriptor(open(again.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

const nlohmann::json& json_member(const nlohmann::json& object, const char* key) {
  static const nlohmann::json kNone;
  const auto found = object.find(key);
  return found == object.end() ? kNone : *found;
}

std::string first_json_text(const nlohmann::json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    if (const nlohmann::json& value = json_member(object, key); value.is_string())
      return value.get<std::string>();
  }
  return {};
}

std::string name_in_container_list(const nlohmann::json& list, const std::string& id) {
  for (const nlohmann::json& entry : list) {
    const nlohmann::json& names = json_member(entry, "names");
    if (first_json_text(entry, {"id"}) == id && names.is_array() && !names.empty() && names[0].is_string())
      return names[0].get<std::string>();
  }
  return {};
}

ProcessNames names_in_container_file(const std::string& text, const std::string& id) {
  const nlohmann::json file = nlohmann::json::parse(text, nullptr, false);
  if (file.is_array()) return {.container = name_in_container_list(file, id)};
  const nlohmann::json& labels = file.contains("annotations")
                                     ? json_member(file, "annotations")
                                     : json_member(json_member(file, "Config"), "Labels");
  ProcessNames names{
      .container = first_json_text(
          labels, {"io.kubernetes.cri.container-name", "io.kubernetes.container.name", "nerdctl/name"}),
      .pod = first_json_text(labels, {"io.kubernetes.cri.sandbox-name", "io.kubernetes.pod.name"})};
  if (names.container.empty()) names.container = first_json_text(file, {"Name"});
  if (names.container.starts_with('/')) names.container.erase(0, 1);
  return names;
}

bool close_descriptors_except(int first, int second) {
  const std::vector<std::uint32_t> open_ones = list_ids("/proc/self/fd");
  for (const std::uint32_t id : open_ones) {
    if (const int fd = static_cast<int>(id); fd != first && fd != second) close(fd);
  }
  return !open_ones.empty();
}

// The parser is forked in the middle of a capture, so it inherits the trace, the BPF maps and the memory of
// targets.
bool confine_container_parser(int file, int channel, pid_t parent) {
  for (const int number : {SIGABRT, SIGSEGV, SIGBUS, SIGFPE}) std::signal(number, SIG_DFL);
  // A change of user resets both of these settings, so they come after it.
  return close_descriptors_except(file, channel) && drop_privileges(std::nullopt) &&
         prctl(PR_SET_DUMPABLE, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent;
}

ProcessNames read_container_file(const Descriptor& file, const std::string& id) {
  const auto parse = [&](std::string_view) -> Result<Worker::Answer> {
    // The environment in such a file cannot be much longer than the 2 MiB that exec usually allows.
    constexpr std::size_t kLongestFile = 4 << 20;
    std::string text;
    TRY(read_at(file.get(), 0, kLongestFile, text));
    const ProcessNames names = names_in_container_file(text, id);
    return Worker::Answer{(is_container_name(names.container) ? names.container : "") + " " + names.pod};
  };
  const pid_t parent = getpid();
  const Result<Worker> worker =
      Worker::fork("reads a container's name", [&](const Worker::Requests& requests) {
        if (confine_container_parser(file.get(), requests.fd(), parent)) requests.answer_next(parse);
      });
  if (!worker) return {};
  const Result<Worker::Answer> answer = worker->ask({});
  if (!answer) return {};
  const auto [container, pod] = split_once(answer->bytes, ' ');
  const auto checked = [](std::string_view name) { return std::string(is_container_name(name) ? name : ""); };
  return {.container = checked(container), .pod = checked(pod)};
}

}  // namespace

ProcessNames look_up_container(const std::string& id, const std::string& root) {
  if (!is_hex_container_id(id)) return {.container = id};
  ProcessNames names;
  for (const ContainerFile& place : kContainerFiles) {
    const Descriptor file =
        open_container_file(root + place.folder, (place.is_below_id ? id + "/" : "") + place.name);
    if (!file) continue;
    names = read_container_file(file, id);
    break;
  }
  if (names.container.empty()) names.container = short_container_id(id);
  return names;
}

}  // namespace schedwhy
