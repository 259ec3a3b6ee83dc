#include <schedwhy/schedwhy.h>
#include <stdio.h>

int main(void) {
  schedwhy_thread* self;
  schedwhy_split frame = {.size = sizeof frame};
  const schedwhy_summary* summary;
  if (schedwhy_thread_open(NULL, &self) || schedwhy_frame_begin(self) ||
      schedwhy_cores(0, 10000000, NULL, &summary) || schedwhy_frame_end(self, &frame)) {
    puts(schedwhy_last_error());
    return 1;
  }
  const int right = frame.end_ns - frame.start_ns >= 10000000 && summary->process_count == 1;
  schedwhy_summary_free(summary);
  schedwhy_thread_close(self);
  return !right;
}
