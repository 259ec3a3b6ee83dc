#include "fuzz/targets.hpp"
#include "store/input.hpp"
#include "web/routes.hpp"

namespace schedwhy::fuzz {

void requests(std::string_view input) {
  static const store::TraceFile file = [] {
    Result<store::InputFile> fixture = store::InputFile::open(FIXTURES "/version-1-stacks.schedwhy");
    return std::move(*store::open_trace(*fixture));
  }();
  static web::FileModelProvider models(
      std::make_shared<ViewerModel>(file, *select(file.outline(), {}), "", JobOptions()));
  static web::Routes routes(models, true, "secret", "");

  std::optional<web::HttpRequest> request = web::parse_request(input);
  if (!request) return;
  request->is_abandoned = [] { return false; };
  const bool answered = routes.answer(*request).status < 400;
  require(!answered || input.find("token=secret") != std::string_view::npos, "an answer needs the token");
}

}  // namespace schedwhy::fuzz
