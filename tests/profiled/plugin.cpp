volatile unsigned plugin_sink;

extern "C" [[gnu::visibility("default")]] void work_in_plugin() {
  for (unsigned i = 0; i < 1000000; ++i) plugin_sink = i;
}
