#include "capture/objects/proc_sockets.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <functional>
#include <unordered_map>

#include "base/descriptor.hpp"
#include "base/strings.hpp"

namespace schedwhy {
namespace {

// A table in /proc lists every socket of its namespace, and takes a millisecond even if it is empty. So the
// reading of one stops after this time, and all together get a twentieth of the time, after a burst.
constexpr Nanos kLongestSocketTable = 10 * kMillisecond;
constexpr Nanos kSocketTableShare = 20;
constexpr Nanos kSocketTableBurst = kSecond;
// A socket can be connected after we have seen it, so the answers are dropped this often.
constexpr Nanos kSocketCacheLife = 5 * kSecond;

struct SocketCache {
  std::unordered_map<std::uint64_t, ProcSocket> sockets;  // by inode
  Nanos expires = 0;
  Nanos tables_paid_until = 0;
};

// Passes on the fields of each line. Returns false if the table was not read to its end.
bool read_socket_table(const std::string& path, SocketCache& cache,
                       const std::function<void(const std::vector<std::string_view>&)>& take) {
  const Nanos start = monotonic_now();
  if (cache.tables_paid_until - start > kSocketTableBurst) return false;
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 4096> room;
  std::string text;
  ssize_t size = 0;
  while (file && (size = read(file.get(), room.data(), room.size())) > 0) {
    text.append(room.data(), static_cast<std::size_t>(size));
    const std::size_t whole = text.rfind('\n') + 1;
    for (const std::string_view line : split(std::string_view(text).substr(0, whole), '\n'))
      take(split(line, ' '));
    text.erase(0, whole);
    if (monotonic_now() - start > kLongestSocketTable) break;
  }
  const Nanos cost = std::min(monotonic_now() - start, kLongestSocketTable);
  cache.tables_paid_until = std::max(cache.tables_paid_until, start) + kSocketTableShare * cost;
  return size <= 0;
}

// An address is written as 32-bit words in the machine's byte order, as in "0100007F:0050".
std::uint16_t parse_endpoint(std::string_view text, std::array<std::uint8_t, 16>& address) {
  constexpr std::size_t kDigits = 8;
  const auto [words, port] = split_once(text, ':');
  for (std::size_t i = 0; i < std::min(words.size() / kDigits, address.size() / sizeof(std::uint32_t)); ++i) {
    const auto word = parse_number<std::uint32_t>(words.substr(i * kDigits, kDigits), 16).value_or(0);
    std::memcpy(&address[i * sizeof word], &word, sizeof word);
  }
  return parse_number<std::uint16_t>(port, 16).value_or(0);
}

bool list_network_sockets(const std::string& folder, const SocketFacts& like, SocketCache& cache) {
  constexpr std::size_t kLocal = 1, kRemote = 2, kInode = 9;
  const std::string path = fmt::format("{}/net/{}{}", folder, like.protocol == IPPROTO_UDP ? "udp" : "tcp",
                                       like.family == AF_INET6 ? "6" : "");
  return read_socket_table(path, cache, [&](const std::vector<std::string_view>& fields) {
    if (fields.size() <= kInode) return;
    SocketFacts facts{parse_number<std::uint64_t>(fields[kInode]).value_or(0), like.family, like.protocol};
    facts.local_port = parse_endpoint(fields[kLocal], facts.peer);
    facts.peer_port = parse_endpoint(fields[kRemote], facts.peer);
    if (facts.inode != 0) cache.sockets[facts.inode] = {facts};
  });
}

// This table has no peers, so it names only the server's end of a connection.
bool find_listed_unix_socket(const std::string& folder, SocketCache& cache, SocketFacts& facts) {
  constexpr std::size_t kInode = 6, kPath = 7;
  return read_socket_table(
      folder + "/net/unix", cache, [&facts](const std::vector<std::string_view>& fields) {
        if (fields.size() > kPath && parse_number<std::uint64_t>(fields[kInode]) == facts.inode)
          facts.unix_address.assign(fields[kPath].data(), fields.back().data() + fields.back().size());
      });
}

// A netlink socket answers for the namespace in which it was made. Only root can make it in another one.
Descriptor open_sock_diag(const std::string& folder) {
  const auto make = [] {
    return Descriptor(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  };
  constexpr const char* kOwnNamespace = "/proc/thread-self/ns/net";
  const std::string path = folder + "/ns/net";
  struct stat own_status{}, status{};
  if (stat(kOwnNamespace, &own_status) != 0 || stat(path.c_str(), &status) != 0 ||
      own_status.st_ino == status.st_ino)
    return make();
  const Descriptor own(open(kOwnNamespace, O_RDONLY | O_CLOEXEC));
  const Descriptor other(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  // The first call proves that this thread can come back.
  if (setns(own.get(), CLONE_NEWNET) != 0 || setns(other.get(), CLONE_NEWNET) != 0) return {};
  Descriptor made = make();
  setns(own.get(), CLONE_NEWNET);
  return made;
}

std::optional<ProcSocket> ask_sock_diag(const Descriptor& diag, std::uint64_t inode) {
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } request{
      {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
      {AF_UNIX, 0, 0, ~0U, static_cast<std::uint32_t>(inode), UDIAG_SHOW_NAME | UDIAG_SHOW_PEER, {~0U, ~0U}}};
  std::array<char, 512> room{};
  if (!diag || send(diag.get(), &request, sizeof request, MSG_DONTWAIT) < 0) return std::nullopt;
  const ssize_t size = recv(diag.get(), room.data(), room.size(), MSG_DONTWAIT);
  nlmsghdr header{};
  std::memcpy(&header, room.data(), sizeof header);
  std::string_view rest(room.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
  constexpr std::size_t kHeaders = sizeof header + sizeof(unix_diag_msg);
  if (rest.size() < kHeaders || header.nlmsg_type != SOCK_DIAG_BY_FAMILY) return std::nullopt;
  ProcSocket found{{inode, AF_UNIX}};
  for (rest.remove_prefix(kHeaders); rest.size() >= sizeof(nlattr);) {
    nlattr attribute{};
    std::memcpy(&attribute, rest.data(), sizeof attribute);
    if (attribute.nla_len < sizeof attribute) break;
    const std::string_view value = rest.substr(sizeof attribute, attribute.nla_len - sizeof attribute);
    if (attribute.nla_type == UNIX_DIAG_NAME) found.facts.unix_address = value;
    if (std::uint32_t peer = 0; attribute.nla_type == UNIX_DIAG_PEER && value.size() == sizeof peer) {
      std::memcpy(&peer, value.data(), sizeof peer);
      found.peer_inode = peer;
    }
    rest.remove_prefix(std::min<std::size_t>(NLA_ALIGN(attribute.nla_len), rest.size()));
  }
  return found;
}

// Returns false if a later call may find more.
bool find_unix_socket(const std::string& folder, SocketCache& cache, ProcSocket& socket) {
  const Descriptor diag = open_sock_diag(folder);
  const std::optional<ProcSocket> own = ask_sock_diag(diag, socket.facts.inode);
  if (!own) return find_listed_unix_socket(folder, cache, socket.facts);
  socket = *own;
  const auto peer = own->peer_inode != 0 ? ask_sock_diag(diag, own->peer_inode) : std::nullopt;
  if (peer && !peer->facts.unix_address.empty()) socket.facts.unix_address = peer->facts.unix_address;
  return true;
}

// The kernel gives the name of a socket's protocol, such as "TCPv6", as an extended attribute.
SocketFacts protocol_of_socket(const std::string& folder, int fd, std::uint64_t inode) {
  std::array<char, 64> room{};
  getxattr(fmt::format("{}/fd/{}", folder, fd).c_str(), "system.sockprotoname", room.data(), room.size() - 1);
  const std::string_view name = room.data();
  const int family = name.ends_with("v6") ? AF_INET6 : AF_INET;
  if (name.starts_with("TCP")) return {inode, family, IPPROTO_TCP};
  if (name == "UDP" || name == "UDPv6") return {inode, family, IPPROTO_UDP};
  return {inode, name.starts_with("UNIX") ? AF_UNIX : name == "NETLINK" ? AF_NETLINK : AF_UNSPEC};
}

}  // namespace

ProcSocket socket_of(const std::string& folder, int fd, std::uint64_t inode) {
  thread_local SocketCache cache;
  if (const Nanos now = monotonic_now(); now >= cache.expires) {
    cache.sockets.clear();
    cache.expires = now + kSocketCacheLife;
  }
  if (const auto known = cache.sockets.find(inode); known != cache.sockets.end()) return known->second;
  ProcSocket socket{protocol_of_socket(folder, fd, inode)};
  bool is_final = true;
  if (socket.facts.family == AF_UNIX) is_final = find_unix_socket(folder, cache, socket);
  if (socket.facts.protocol != 0) is_final = list_network_sockets(folder, socket.facts, cache);
  if (is_final) cache.sockets.try_emplace(inode, socket);
  const auto known = cache.sockets.find(inode);
  return known != cache.sockets.end() ? known->second : socket;
}

}  // namespace schedwhy
