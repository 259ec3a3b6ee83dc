namespace {
volatile int sink = 0;
}

extern "C" [[gnu::visibility("default")]] void library_tick() { sink = 1; }
extern "C" [[gnu::visibility("default"), gnu::constructor]] void library_loaded() { sink = 2; }
