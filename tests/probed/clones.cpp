// Symbols as compilers and linkers name them, whether or not this compiler would.
static volatile int sink = 0;

#define FUNCTION(name, symbol, value) \
  void name() __asm__(symbol);        \
  [[gnu::used]] void name() { sink = value; }

FUNCTION(whole, "copied", 1)
FUNCTION(constant, "copied.constprop.0", 2)
FUNCTION(scalars, "copied.isra.0", 3)
FUNCTION(cold, "copied.cold", 4)
FUNCTION(start, "split", 5)
FUNCTION(rest, "split.part.0", 6)
FUNCTION(only_rest, "inlined.part.0", 7)
FUNCTION(destroy, "_ZN4GameD1Ev", 8)
FUNCTION(destroy_and_free, "_ZN4GameD0Ev", 9)
